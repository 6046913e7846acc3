//! Places in a log.

use std::fmt;

use tickback_core::{Persist, Tick};

/// A place in a log: the start of a tick, or one of its entries.
///
/// A tick's entries are numbered from 1, and the state at a position is that after its entry.
/// Sequence 0 is the start of the tick. It prints as `tick.sequence`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Persist)]
#[persist(crate = tickback_core, name = "tickback.log_position")]
pub struct Position {
    tick: Tick,
    sequence: u32,
}

impl Position {
    /// Entry number `sequence` of `tick`.
    pub const fn new(tick: Tick, sequence: u32) -> Self {
        Self { tick, sequence }
    }

    /// Before the first entry of `tick`.
    pub const fn start_of(tick: Tick) -> Self {
        Self::new(tick, 0)
    }

    /// The tick.
    pub const fn tick(self) -> Tick {
        self.tick
    }

    /// How many of the tick's entries have been applied.
    pub const fn sequence(self) -> u32 {
        self.sequence
    }

    pub(crate) const fn end_of(tick: Tick) -> Self {
        Self::new(tick, u32::MAX)
    }

    /// Where a log that ends here ends after a record at `tick`, which is not an earlier tick.
    pub(crate) fn then(self, tick: Tick, is_entry: bool) -> Option<Self> {
        let here = self.max(Self::start_of(tick));
        Some(Self::new(tick, here.sequence.checked_add(is_entry.into())?))
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.tick, self.sequence)
    }
}

/// Where to seek. A [`Tick`] and a [`Position`] convert into it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target<'a> {
    /// The state of a tick: after its last outcome, or at its start if it has none. Inputs after
    /// that belong to the tick's step.
    Tick(Tick),
    /// An exact position.
    Position(Position),
    /// The entry that carries this key.
    Event(&'a [u8]),
}

impl<'a> Target<'a> {
    /// The entry that carries `key`.
    pub fn event(key: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self::Event(key.as_ref())
    }
}

impl From<Tick> for Target<'_> {
    fn from(tick: Tick) -> Self {
        Self::Tick(tick)
    }
}

impl From<Position> for Target<'_> {
    fn from(position: Position) -> Self {
        Self::Position(position)
    }
}
