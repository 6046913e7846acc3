//! The [`Simulation`](crate::Simulation) schedule as a rollback driver's step.

use std::ops::{Deref, DerefMut};

use bevy_ecs::prelude::*;
use tickback_sync::rollback::Step;

use crate::Store;
use crate::world::run_tick;

/// The [`Step`] that [`run_step`] is running. Systems of the simulation read its inputs and emit its
/// effects.
#[derive(Resource, Debug)]
pub struct CurrentStep<I: Send + Sync + 'static, E: Send + Sync + 'static = ()>(Step<I, E>);

impl<I: Send + Sync, E: Send + Sync> Deref for CurrentStep<I, E> {
    type Target = Step<I, E>;

    fn deref(&self) -> &Step<I, E> {
        &self.0
    }
}

impl<I: Send + Sync, E: Send + Sync> DerefMut for CurrentStep<I, E> {
    fn deref_mut(&mut self) -> &mut Step<I, E> {
        &mut self.0
    }
}

/// The step function for a rollback driver or a sync test: [`run_simulation`](crate::run_simulation),
/// with `step` lent to the systems as [`CurrentStep`].
pub fn run_step<I: Send + Sync + 'static, E: Send + Sync + 'static>(
    store: &mut Store,
    world: &mut World,
    step: &mut Step<I, E>,
) {
    let exchange = |world: &mut World, step: &mut Step<I, E>| {
        let mut current = world.get_resource_or_insert_with(|| CurrentStep(Step::default()));
        std::mem::swap(&mut current.0, step);
    };
    let (tick, is_predicted) = (step.tick(), !step.is_final());
    #[cfg(all(feature = "app", debug_assertions))]
    if !world.contains_resource::<CurrentStep<I, E>>() {
        crate::excused::excuse::<CurrentStep<I, E>>(world);
    }
    exchange(world, step);
    run_tick(store, world, tick, is_predicted);
    exchange(world, step);
}
