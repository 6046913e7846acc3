//! What pacers tell each other.

use tickback_core::{Persist, Tick};

/// Where one peer is in time, for [one other](super::Pacer::note_for).
///
/// Send it with [`encode_value`](tickback_core::encode_value), which gives 36 bytes. It may
/// be lost, late, repeated or damaged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Persist)]
#[persist(crate = tickback_core, name = "tickback.pacing_note")]
pub struct PacingNote {
    /// In microseconds on its sender's clock.
    pub(super) sent_at: u64,
    pub(super) tick: Tick,
    /// In 65,536ths of a tick.
    pub(super) fraction: u16,
    pub(super) echo: Option<Echo>,
}

/// The last note that came the other way, from which its sender learns the round trip.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Persist)]
#[persist(crate = tickback_core, name = "tickback.pacing_echo")]
pub(super) struct Echo {
    pub sent_at: u64,
    /// For how many microseconds it lay with the peer that echoes it.
    pub held: u32,
    /// For how many it had been on its way, by that peer's reckoning.
    pub travelled: Option<u32>,
}

/// A point between two ticks.
#[derive(Debug, Clone, Copy)]
pub(super) struct Position {
    pub tick: Tick,
    pub fraction: f64,
}

impl Position {
    /// Subtracts first, so that large ticks lose no precision.
    pub fn ticks_after(self, other: Self) -> f64 {
        (i128::from(self.tick.0) - i128::from(other.tick.0)) as f64 + self.fraction - other.fraction
    }
}

const FRACTION_STEPS: f64 = 65_536.0;

impl PacingNote {
    pub(super) fn new(sent_at: u64, position: Position, echo: Option<Echo>) -> Self {
        let fraction = (position.fraction * FRACTION_STEPS) as u16;
        Self { sent_at, tick: position.tick, fraction, echo }
    }

    pub(super) fn position(&self) -> Position {
        Position { tick: self.tick, fraction: f64::from(self.fraction) / FRACTION_STEPS }
    }
}
