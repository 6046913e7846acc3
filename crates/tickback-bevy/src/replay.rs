//! A world's own history, as a resource.

use std::fmt;
use std::path::Path;

use bevy_ecs::prelude::*;
use tickback_core::{Persist, Tick};
use tickback_replay::{
    OutcomesOnly, Position, RecordOptions, Replay, ReplayError, Replayer, ReplayerError,
};

use crate::{Bevy, Store, StoreWorldExt, run_simulation};

/// The resource that holds a world's [`Replay`]. A system reads it to draw a time bar, or changes it
/// to record an input.
#[derive(Resource, Debug)]
pub struct ReplayResource<R: Send + Sync + 'static = OutcomesOnly>(Option<Box<Replay<R>>>);

impl<R: Send + Sync + 'static> ReplayResource<R> {
    /// The replay, unless [`with_replay`](ReplayWorldExt::with_replay) has lent it out, as it has
    /// while a seek runs the simulation.
    pub fn get(&self) -> Option<&Replay<R>> {
        self.0.as_deref()
    }

    /// Like [`get`](Self::get), to change.
    pub fn get_mut(&mut self) -> Option<&mut Replay<R>> {
        self.0.as_deref_mut()
    }

    /// Takes the replay out for good, to finish it.
    pub fn take(&mut self) -> Option<Replay<R>> {
        self.0.take().map(|replay| *replay)
    }
}

/// Keeps a [`Replay`] in a world that has a store. It cannot be implemented outside Tickback.
pub trait ReplayWorldExt: StoreWorldExt {
    /// Installs a log in memory with its checkpoints, recorder and player, as a [`ReplayResource`].
    ///
    /// # Errors
    /// As for [`Replay::in_memory`].
    fn insert_replay<R: Replayer<Bevy> + Send + Sync + 'static>(
        &mut self,
        options: RecordOptions,
        replayer: R,
    ) -> Result<(), ReplayError>;

    /// Like [`insert_replay`](Self::insert_replay), in a file at `path`, replacing any that is there.
    ///
    /// # Errors
    /// As for [`Replay::create`].
    fn insert_replay_at<R: Replayer<Bevy> + Send + Sync + 'static>(
        &mut self,
        path: impl AsRef<Path>,
        options: RecordOptions,
        replayer: R,
    ) -> Result<(), ReplayError>;

    /// Lends out the replay and the store beside the world, to record or seek.
    ///
    /// # Panics
    /// If the world has no replay with this replayer, or it or the store is lent out already.
    fn with_replay<R: Send + Sync + 'static, T>(
        &mut self,
        work: impl FnOnce(&mut Replay<R>, &mut Store, &mut World) -> T,
    ) -> T;
}

impl ReplayWorldExt for World {
    fn insert_replay<R: Replayer<Bevy> + Send + Sync + 'static>(
        &mut self,
        options: RecordOptions,
        replayer: R,
    ) -> Result<(), ReplayError> {
        let replay = self.with_store(|store, _| Replay::in_memory(store, options, replayer))?;
        self.insert_resource(ReplayResource(Some(Box::new(replay))));
        Ok(())
    }

    fn insert_replay_at<R: Replayer<Bevy> + Send + Sync + 'static>(
        &mut self,
        path: impl AsRef<Path>,
        options: RecordOptions,
        replayer: R,
    ) -> Result<(), ReplayError> {
        let replay = self.with_store(|store, _| Replay::create(path, store, options, replayer))?;
        self.insert_resource(ReplayResource(Some(Box::new(replay))));
        Ok(())
    }

    #[track_caller]
    fn with_replay<R: Send + Sync + 'static, T>(
        &mut self,
        work: impl FnOnce(&mut Replay<R>, &mut Store, &mut World) -> T,
    ) -> T {
        let slot = self.get_resource_mut::<ReplayResource<R>>();
        let mut loan = Loan { replay: slot.and_then(|mut slot| slot.0.take()), world: self };
        let replay = loan.replay.as_mut().expect(
            "the world has no such replay, or it is lent out: call `World::insert_replay` first",
        );
        loan.world.with_store(|store, world| {
            #[cfg(feature = "app")]
            let before = replay.position();
            let result = work(replay, store, world);
            #[cfg(feature = "app")]
            present_move(replay, before, store, world);
            result
        })
    }
}

/// Playing on by one tick is motion, and any other move of the player is a seek.
#[cfg(feature = "app")]
fn present_move<R>(replay: &Replay<R>, from: Option<Position>, store: &Store, world: &mut World) {
    let played_to = replay.position().filter(|to| replay.player().position() == Some(*to));
    match (from, played_to) {
        (Some(from), Some(to)) if from.tick().next() == to.tick() => {
            crate::app::fraction::note_tick(world);
            crate::watchers::after_step(store, world, from.tick());
        }
        (from, Some(to)) if from != Some(to) => crate::watchers::snap(store, world),
        _ => {}
    }
}

/// Returns the replay even after a panic.
struct Loan<'w, R: Send + Sync + 'static> {
    replay: Option<Box<Replay<R>>>,
    world: &'w mut World,
}

impl<R: Send + Sync + 'static> Drop for Loan<'_, R> {
    fn drop(&mut self) {
        if let Some(mut slot) = self.world.get_resource_mut::<ReplayResource<R>>() {
            slot.0 = slot.0.take().or(self.replay.take());
        }
    }
}

/// Plays inputs with a function, and steps with [`run_simulation`].
pub struct SimulationReplayer<I>(fn(&mut Store, &mut World, I));

impl<I> SimulationReplayer<I> {
    /// A replayer that hands each input to `apply`.
    pub fn new(apply: fn(&mut Store, &mut World, I)) -> Self {
        Self(apply)
    }
}

impl<I: Persist> Replayer<Bevy> for SimulationReplayer<I> {
    type Input = I;

    fn apply(
        &mut self,
        store: &mut Store,
        world: &mut World,
        _: Position,
        input: I,
    ) -> Result<(), ReplayerError> {
        (self.0)(store, world, input);
        Ok(())
    }

    fn step(
        &mut self,
        store: &mut Store,
        world: &mut World,
        tick: Tick,
    ) -> Result<(), ReplayerError> {
        run_simulation(store, world, tick);
        Ok(())
    }
}

impl<I> fmt::Debug for SimulationReplayer<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SimulationReplayer").finish_non_exhaustive()
    }
}
