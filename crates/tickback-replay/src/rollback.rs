//! Playing a match under rollback with its own step function.

use std::fmt;
use std::marker::PhantomData;

use tickback_core::backend::Backend;
use tickback_core::{Persist, Store, Tick};
use tickback_sync::rollback::{Inputs, Step};

use crate::{Position, Replayer, ReplayerError};

/// Plays what [`record_confirmed`](crate::Recorder::record_confirmed) recorded, with the match's own step function.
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
