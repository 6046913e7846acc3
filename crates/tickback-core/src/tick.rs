//! Simulation time.

use std::fmt;
use std::ops::{Add, AddAssign};

use crate::Persist;

/// A step of the simulation. The snapshot of tick `t` is the state before step `t` runs.
///
/// ```
/// use tickback::Tick;
///
/// let fired = Tick(100);
/// let explodes = fired + 90;
/// assert_eq!(explodes.since(fired.next()), 89);
/// assert_eq!(Tick(3).saturating_sub(8), Tick(0));
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Persist)]
pub struct Tick(pub u64);

impl Tick {
    /// The tick after this one.
    #[must_use]
    pub const fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    /// The tick `ticks` earlier, or tick 0.
    #[must_use]
    pub const fn saturating_sub(self, ticks: u64) -> Self {
        Self(self.0.saturating_sub(ticks))
    }

    /// How many ticks have passed since `earlier`; 0 if it is not earlier.
    pub const fn since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}

/// Saturates, so a tick from outside cannot cause an overflow.
impl Add<u64> for Tick {
    type Output = Self;

    fn add(self, ticks: u64) -> Self {
        Self(self.0.saturating_add(ticks))
    }
}

impl AddAssign<u64> for Tick {
    fn add_assign(&mut self, ticks: u64) {
        *self = *self + ticks;
    }
}

impl fmt::Display for Tick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
