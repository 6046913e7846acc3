//! The plugin for bevy_app, with `Time` and `Transform`.

use std::any::TypeId;
use std::time::Duration;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use bevy_time::Time;
use bevy_transform::components::{GlobalTransform, Transform, TransformTreeChanged};
use tickback_core::{Adapter, Persist, Tick, WorldId};

use crate::{Bevy, Schema, Store, StoreWorldExt, TransientFilter};

/// Sets Tickback up in an app: a store, the [`Simulation`](crate::Simulation) schedule, and a `Time`
/// in it that is derived from the tick.
///
/// It does not run the schedule. The game or a driver does, with [`run_simulation`](crate::run_simulation).
#[derive(Debug)]
#[must_use]
pub struct TickbackPlugin {
    schema: Schema,
    world_id: WorldId,
    timestep: Timestep,
    set_filter: fn(&mut Bevy),
}

impl TickbackPlugin {
    /// A plugin for the world called `world_id`, at 60 ticks a second.
    pub fn new(schema: Schema, world_id: WorldId) -> Self {
        Self {
            schema,
            world_id,
            timestep: Timestep(Duration::from_secs(1) / 60),
            set_filter: |_| {},
        }
    }

    /// Sets how long one tick is. Peers must agree on it.
    pub fn with_timestep(self, timestep: Duration) -> Self {
        Self { timestep: Timestep(timestep), ..self }
    }

    /// Sets which transients a restore may despawn, as [`Bevy::set_transient_filter`] does.
    pub fn with_transient_filter<F: TransientFilter>(self) -> Self {
        Self { set_filter: Bevy::set_transient_filter::<F>, ..self }
    }
}

impl Plugin for TickbackPlugin {
    fn build(&self, app: &mut App) {
        let mut store = Store::new(self.schema.clone(), self.world_id);
        (self.set_filter)(store.backend_mut());
        app.insert_resource(self.timestep).init_resource::<Time>().world_mut().insert_store(store);
    }
}

/// How long one tick is. The plugin inserts it.
#[derive(Resource, Debug, Clone, Copy, PartialEq, Eq)]
pub struct Timestep(Duration);

impl Timestep {
    /// The length of a tick.
    pub const fn get(self) -> Duration {
        self.0
    }

    /// As in Bevy's fixed schedules, the elapsed time includes the step that is running.
    fn time_at(self, tick: Tick) -> Time {
        let nanos = self.0.as_nanos().saturating_mul(tick.0.into());
        let start = Duration::from_nanos_u128(nanos.min((Duration::MAX - self.0).as_nanos()));
        let mut time = Time::default();
        time.advance_by(start);
        time.advance_by(self.0);
        time
    }
}

/// Returns the time that the rest of the app sees.
pub(crate) fn enter_tick(world: &mut World, tick: Tick) -> Option<Time> {
    let time = world.get_resource::<Timestep>()?.time_at(tick);
    Some(std::mem::replace(&mut *world.get_resource_mut::<Time>()?, time))
}

pub(crate) fn leave_tick(world: &mut World, outer: Option<Time>) {
    if let Some((outer, mut time)) = outer.zip(world.get_resource_mut::<Time>()) {
        *time = outer;
    }
}

pub(crate) fn is_derived_from_transform(rust_type: TypeId) -> bool {
    [TypeId::of::<GlobalTransform>(), TypeId::of::<TransformTreeChanged>()].contains(&rust_type)
}

#[derive(Persist)]
#[persist(crate = tickback_core, name = "bevy.transform")]
pub(crate) struct SavedTransform {
    translation: [f32; 3],
    rotation: [f32; 4],
    scale: [f32; 3],
}

pub(crate) struct TransformAdapter;

impl Adapter for TransformAdapter {
    type Value = Transform;
    type Saved = SavedTransform;

    #[inline]
    fn save(Transform { translation, rotation, scale }: &Transform) -> SavedTransform {
        SavedTransform {
            translation: translation.to_array(),
            rotation: rotation.to_array(),
            scale: scale.to_array(),
        }
    }

    #[inline]
    fn load(saved: SavedTransform) -> Transform {
        let mut transform =
            Transform::from_translation(saved.translation.into()).with_scale(saved.scale.into());
        let rotation = &mut transform.rotation;
        [rotation.x, rotation.y, rotation.z, rotation.w] = saved.rotation;
        transform
    }
}
