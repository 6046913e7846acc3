//! Going on from a state that the driver did not compute.

use tickback_core::backend::Backend;
use tickback_core::{Persist, Snapshot, Store, Tick};

use super::Driver;
use super::departure::Votes;
use crate::rollback::{Advance, AdvanceError, Effect, Step};

impl<B: Backend, I: Persist + Clone, E: Effect> Driver<B, I, E> {
    /// Takes the authority's final `snapshot` of `tick` as the truth, after a desync or to join late.
    ///
    /// From a tick in the past it resimulates to the present with the inputs that it holds, and
    /// repeats no effect. To a tick in the future it skips. Effects of ticks before `tick` that were
    /// not final yet are cancelled.
    ///
    /// # Errors
    /// If the snapshot is older than the input history, too large, or of another world or schema:
    /// nothing has changed then. Otherwise as for [`advance`](Self::advance).
    pub fn recover(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        tick: Tick,
        snapshot: &Snapshot,
        step: impl FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>),
    ) -> Result<Advance<'_, B, I, E>, AdvanceError> {
        let (oldest, confirmed) = (self.oldest_input_tick(), self.confirmed_tick());
        if tick < oldest {
            return Err(AdvanceError::SnapshotTooOld { tick, oldest });
        }
        self.timeline.adopt(store, world, tick, snapshot)?;
        self.timeline.hashes.reset(Tick(0), tick.max(confirmed));
        self.wrong_from = None;
        if tick > confirmed {
            self.start = tick;
        }
        self.settle(store, world, step)
    }

    /// Starts a new match at `tick`, with no players yet, from the world as it is. Effects that were
    /// not final are cancelled. Keep the old match's packets away from the new one.
    ///
    /// # Errors
    /// If the world cannot be captured. The old match is then as it was.
    pub fn restart(
        &mut self,
        store: &mut Store<B>,
        world: &B::World,
        tick: Tick,
    ) -> Result<Advance<'_, B, I, E>, AdvanceError> {
        // Tick 0 replaces all that the arena holds, and fails before it touches anything.
        self.timeline.arena.capture(Tick(0), store, world)?;
        self.timeline.arena.clear();
        self.timeline.arena.capture(tick, store, world)?;
        self.timeline.hashes.reset(Tick(0), tick);
        self.roster.clear();
        self.votes = Votes::default();
        (self.start, self.wrong_from, self.is_interrupted) = (tick, None, false);
        Ok(self.timeline.restart(store, world, tick, false))
    }
}
