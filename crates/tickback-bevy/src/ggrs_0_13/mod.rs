//! Runs the [`Simulation`](crate::Simulation) schedule under a ggrs 0.13 session.
//!
//! Add [`GgrsPlugin`] beside [`TickbackPlugin`](crate::TickbackPlugin), insert a [`GgrsMatch`] as
//! non-send data, and keep [`LocalInputs`] up to date. Systems of the simulation use
//! [`CurrentStep`](crate::CurrentStep); all others read this module's messages.

mod running;

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use bevy_app::{App, FixedUpdate, Plugin, PreUpdate};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy_time::{Fixed, Time};
use ggrs::{Config, GgrsEvent};
use tickback_core::EntityChange;
use tickback_sync::rollback::{Desync, Effect, EffectEvent, PlayerId};

pub use running::{GgrsMatch, GgrsSession};

use crate::Timestep;

/// A ggrs `Config` whose types can be kept in a Bevy world. It is implemented for all such.
pub trait BevyConfig: Config<Input: Send + Sync, Address: Send + Sync> {}

impl<T: Config<Input: Send + Sync, Address: Send + Sync>> BevyConfig for T {}

/// Advances the [`GgrsMatch`], while there is one, each time its schedule runs.
///
/// By default that is `FixedUpdate`, whose timestep it sets to Tickback's. It also polls the session
/// in every `PreUpdate`.
#[must_use]
pub struct GgrsPlugin<T, E = ()> {
    schedule: InternedScheduleLabel,
    types: PhantomData<fn() -> (T, E)>,
}

impl<T, E> Default for GgrsPlugin<T, E> {
    fn default() -> Self {
        Self { schedule: FixedUpdate.intern(), types: PhantomData }
    }
}

impl<T, E> GgrsPlugin<T, E> {
    /// Advances in `schedule`, and leaves the fixed timestep alone unless that is `FixedUpdate`.
    pub fn with_schedule(self, schedule: impl ScheduleLabel) -> Self {
        Self { schedule: schedule.intern(), ..self }
    }
}

impl<T: BevyConfig, E: Effect + Send + Sync + 'static> Plugin for GgrsPlugin<T, E> {
    fn build(&self, app: &mut App) {
        app.init_resource::<LocalInputs<T::Input>>()
            .add_message::<EffectMessage<E>>()
            .add_message::<EntityMessage>()
            .add_message::<DesyncMessage>()
            .add_message::<SessionMessage<T>>()
            .add_systems(PreUpdate, poll::<T, E>)
            .add_systems(self.schedule, advance::<T, E>.in_set(GgrsSystems));
    }

    fn finish(&self, app: &mut App) {
        let timestep = app.world().get_resource::<Timestep>().copied();
        if let Some(timestep) = timestep.filter(|_| self.schedule == FixedUpdate.intern()) {
            app.insert_resource(Time::<Fixed>::from_duration(timestep.get()));
        }
    }
}

impl<T, E> fmt::Debug for GgrsPlugin<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GgrsPlugin").field("schedule", &self.schedule).finish()
    }
}

/// Frames may be shorter than ticks, and a lockstep session stalls on late acknowledgements.
fn poll<T: BevyConfig, E: Effect + Send + Sync + 'static>(
    running: Option<NonSendMut<GgrsMatch<T, E>>>,
) {
    if let Some(mut running) = running {
        running.bypass_change_detection().poll();
    }
}

fn advance<T: BevyConfig, E: Effect + Send + Sync + 'static>(world: &mut World) -> Result {
    let Some(mut running) = world.remove_non_send::<GgrsMatch<T, E>>() else { return Ok(()) };
    let result = running.advance(world);
    world.insert_non_send(running);
    // The network can cause an error, so it must not get the default severity, which panics.
    result.map_err(BevyError::error)
}

/// The system that advances the match. Set [`LocalInputs`] before it.
#[derive(SystemSet, Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct GgrsSystems;

/// What this peer's players are doing. An input holds until it is set again, and is the default
/// until it is first set.
#[derive(Resource, Debug)]
pub struct LocalInputs<I: Send + Sync + 'static>(BTreeMap<PlayerId, I>);

impl<I: Send + Sync> Default for LocalInputs<I> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<I: Send + Sync> LocalInputs<I> {
    /// Sets a local player's input.
    pub fn set(&mut self, player: PlayerId, input: I) {
        self.0.insert(player, input);
    }
}

/// An effect was delivered, cancelled or confirmed.
#[derive(Message, Debug, Clone)]
pub struct EffectMessage<E: Send + Sync + 'static>(pub EffectEvent<E>);

/// A persistent entity appeared, vanished or got a new handle.
#[derive(Message, Debug, Clone, Copy)]
pub struct EntityMessage(pub EntityChange<Entity>);

/// A peer's state differs from this one's.
#[derive(Message, Debug, Clone)]
pub struct DesyncMessage(pub Desync);

/// One of ggrs's own events. The plugin already follows its recommendations to wait.
#[derive(Message, Debug)]
pub struct SessionMessage<T: BevyConfig>(pub GgrsEvent<T>);
