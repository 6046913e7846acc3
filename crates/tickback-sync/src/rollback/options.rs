//! The settings and bounds of a driver.

use tickback_core::{OverflowPolicy, SizeBound, Tick, TransientPolicy};

use super::Quiet;

const MAX_WINDOW_TICKS: u32 = 1 << 10;
const MAX_HELD_TICKS: u32 = 1 << 16;
const MAX_EFFECT_CAPACITY: usize = 1 << 20;

/// The settings of a [`Driver`](super::Driver), a [`SyncTest`](super::SyncTest) or a ggrs driver.
///
/// Under ggrs the session sets the window, keeps the inputs and, if its desync detection is on, sets
/// the hash interval.
///
/// ```
/// # use tickback::prelude::*;
/// # let mut store = Store::new(Schema::builder().build()?, WorldId(1));
/// # let mut world = hecs::World::new();
/// use tickback::rollback::{Driver, PlayerId, RollbackOptions};
///
/// let options = RollbackOptions::default().with_window(2).with_hash_interval(60);
/// let mut driver = Driver::<_, u8>::new(&mut store, &mut world, options)?;
/// driver.join(PlayerId(0), Tick(0))?;
///
/// // No input comes, so the driver runs two ticks on guesses and then waits.
/// for _frame in 0..5 {
///     driver.advance(&mut store, &mut world, |_, _, _| {})?;
/// }
/// assert_eq!(driver.tick(), Tick(2));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct RollbackOptions {
    pub(super) start: Tick,
    pub(super) window: u64,
    pub(super) input_lead: u64,
    pub(super) input_history: u64,
    pub(super) max_players: usize,
    pub(super) hash_interval: u64,
    pub(super) retained_snapshots: usize,
    pub(super) bound: Option<SizeBound>,
    pub(super) overflow: Option<OverflowPolicy>,
    pub(super) transients: TransientPolicy,
    pub(super) effect_capacity: usize,
    pub(super) quiet: Quiet,
}

impl Default for RollbackOptions {
    fn default() -> Self {
        Self {
            start: Tick(0),
            window: 8,
            input_lead: 256,
            input_history: 256,
            max_players: 64,
            hash_interval: 30,
            retained_snapshots: 8,
            bound: None,
            overflow: None,
            transients: TransientPolicy::Keep,
            effect_capacity: 256,
            quiet: Quiet::new(),
        }
    }
}

impl RollbackOptions {
    /// Sets the tick that the world is at. It is 0 by default.
    pub fn with_start(self, start: Tick) -> Self {
        Self { start, ..self }
    }

    /// Sets how many ticks may run on predicted inputs: 8 by default, 0 for lockstep, 1,024 at most.
    pub fn with_window(self, ticks: u32) -> Self {
        Self { window: ticks.min(MAX_WINDOW_TICKS).into(), ..self }
    }

    /// Sets how far ahead of the current tick an input or a hash may be: 256 by default, 65,536 at most.
    pub fn with_input_lead(self, ticks: u32) -> Self {
        Self { input_lead: ticks.min(MAX_HELD_TICKS).into(), ..self }
    }

    /// Sets for how many final ticks inputs are kept: 256 by default, 65,536 at most. That is how
    /// old a duplicate may be, and a snapshot to [recover](super::Driver::recover) from.
    pub fn with_input_history(self, ticks: u32) -> Self {
        Self { input_history: ticks.min(MAX_HELD_TICKS).into(), ..self }
    }

    /// Sets how many players one tick may have. It is 64 by default.
    pub fn with_max_players(self, max_players: usize) -> Self {
        Self { max_players, ..self }
    }

    /// Sets which ticks peers compare: the multiples of this. It is 30 by default; 0 compares none.
    pub fn with_hash_interval(self, ticks: u64) -> Self {
        Self { hash_interval: ticks, ..self }
    }

    /// Sets how many compared ticks keep their snapshots for a diff: 8 by default, 256 at most.
    pub fn with_retained_snapshots(self, snapshots: usize) -> Self {
        Self { retained_snapshots: snapshots.min(super::hashes::KEPT_HASHES), ..self }
    }

    /// Sets the size that the store is warmed up for and the slots start at. By default it is the
    /// world as it is, plus 256 entities.
    pub fn with_bound(self, bound: SizeBound) -> Self {
        Self { bound: Some(bound), ..self }
    }

    /// Sets what happens to a world past the bound. By default slots grow up to the store's limit.
    pub fn with_overflow(self, overflow: OverflowPolicy) -> Self {
        Self { overflow: Some(overflow), ..self }
    }

    /// Sets what a rollback does with transients. By default it keeps them.
    pub fn with_transients(self, transients: TransientPolicy) -> Self {
        Self { transients, ..self }
    }

    /// Sets how many effects the ticks of one window may emit before the driver allocates. It is 256
    /// by default. No effect is ever dropped.
    pub fn with_effect_capacity(self, effects: usize) -> Self {
        Self { effect_capacity: effects.min(MAX_EFFECT_CAPACITY), ..self }
    }

    /// Sets the switch that is on during resimulation, in place of one of the driver's own.
    pub fn with_quiet(self, quiet: Quiet) -> Self {
        Self { quiet, ..self }
    }
}
