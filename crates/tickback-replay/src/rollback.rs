//! Recording a match under rollback, and playing it with the same step function.

use std::fmt;
use std::marker::PhantomData;

use tickback_core::backend::Backend;
use tickback_core::{Persist, Store, Tick};
use tickback_sync::rollback::{Advance, ConfirmedTick, Inputs, Step};

use crate::{Position, RecordError, Recorder, Replayer, ReplayerError};

impl Recorder {
    /// Records the ticks that a rollback driver or the ggrs glue has just made final. Give it every
    /// report.
    ///
    /// A log that declares [`Inputs<I>`] gets each tick's inputs, and an outcome where a recovery
    /// has replaced the state. Any other gets each tick's state.
    ///
    /// # Errors
    /// As for the calls that add entries. The rest of the report's ticks are then not recorded, and
    /// play like ticks that a recovery has skipped: the state stands still.
    pub fn record_confirmed<B: Backend, I: Persist, E>(
        &mut self,
        advance: &Advance<'_, B, I, E>,
    ) -> Result<(), RecordError> {
        let first =
            advance.confirmed().next().map_or(advance.confirmed_tick(), |first| first.tick());
        if advance.has_recovered() || self.end().is_some_and(|end| first.since(end.tick()) > 1) {
            self.note_jump();
        }
        let recorded = advance.confirmed().try_for_each(|tick| self.record_final(&tick));
        recorded.inspect_err(|_| self.note_jump())
    }

    fn record_final<I: Persist>(
        &mut self,
        confirmed: &ConfirmedTick<'_, I>,
    ) -> Result<(), RecordError> {
        let (tick, has_inputs) =
            (confirmed.tick(), self.log().header().input_fingerprint().is_some());
        match confirmed.snapshot() {
            Some(state) if has_inputs => _ = self.record_tick_from(tick, state)?,
            Some(state) => _ = self.record_outcome_from(tick, state)?,
            // Under ggrs's sparse saving, the log starts with the first tick that was saved.
            None if self.end().is_none() => return Ok(()),
            None => {}
        }
        if has_inputs {
            self.record_input(tick, confirmed.inputs())?;
        }
        Ok(())
    }
}

/// Plays what [`Recorder::record_confirmed`] recorded, with the match's own step function.
/// The effects that it emits can be read inside that function, and are then dropped.
pub struct StepReplayer<I, E, F> {
    step: F,
    inputs: Option<Inputs<I>>,
    effects: PhantomData<fn(E)>,
}

impl<I, E, F> StepReplayer<I, E, F> {
    /// A replayer that runs `step`.
    pub fn new(step: F) -> Self {
        Self { step, inputs: None, effects: PhantomData }
    }
}

impl<B: Backend, I: Persist, E, F> Replayer<B> for StepReplayer<I, E, F>
where
    F: FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>),
{
    type Input = Inputs<I>;

    fn apply(
        &mut self,
        _: &mut Store<B>,
        _: &mut B::World,
        _: Position,
        inputs: Inputs<I>,
    ) -> Result<(), ReplayerError> {
        self.inputs = Some(inputs);
        Ok(())
    }

    fn step(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        tick: Tick,
    ) -> Result<(), ReplayerError> {
        // Every tick that ran has inputs, even with no players.
        if let Some(inputs) = self.inputs.take() {
            (self.step)(store, world, &mut Step::new(tick, inputs));
        }
        Ok(())
    }

    fn restored(&mut self, _: &mut Store<B>, _: &mut B::World) {
        self.inputs = None;
    }
}

impl<I, E, F> fmt::Debug for StepReplayer<I, E, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StepReplayer").finish_non_exhaustive()
    }
}
