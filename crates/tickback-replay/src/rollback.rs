//! Playing a match under rollback with its own step function.

use std::fmt;
use std::marker::PhantomData;

use tickback_core::backend::Backend;
use tickback_core::{Persist, Store, Tick};
use tickback_sync::rollback::{Inputs, Step};

use crate::{Position, Replayer, ReplayerError};

/// Plays what [`record_confirmed`](crate::Recorder::record_confirmed) recorded, with the match's own step function.
/// The effects that it emits can be read inside that function, and are then dropped.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// use tickback::replay::{PlayOptions, Player, RecordOptions, Recorder, StepReplayer};
/// use tickback::rollback::{Driver, Inputs, PlayerId, RollbackOptions, Step};
///
/// fn step(store: &mut Store, _: &mut hecs::World, step: &mut Step<u64>) {
///     store.resource_mut::<Score>().unwrap().0 += step.inputs().get(PlayerId(0)).unwrap_or(&0);
/// }
///
/// let options = RecordOptions::new("1.0").with_inputs::<Inputs<u64>>();
/// let mut recorder = Recorder::in_memory(&store, options)?;
/// let mut driver = Driver::new(&mut store, &mut world, RollbackOptions::default())?;
/// driver.join(PlayerId(0), Tick(0))?;
/// for tick in (0..100).map(Tick) {
///     driver.add_input(PlayerId(0), tick, Some(2))?;
///     recorder.record_confirmed(&driver.advance(&mut store, &mut world, step)?)?;
/// }
///
/// let (log, replayer) = (recorder.finish()?, StepReplayer::new(step));
/// let mut player = Player::with_replayer(&log, &store, PlayOptions::new("1.0"), replayer)?;
/// player.seek(&mut store, &mut world, Tick(30), TransientPolicy::Keep)?;
/// assert_eq!(store.resource::<Score>()?.0, 60);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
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
