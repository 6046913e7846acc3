//! The plugin for bevy_app.

use std::time::Duration;

use bevy_app::{App, Plugin, PreStartup};
use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time};
use tickback_core::{QueryOrder, Tick, WorldId};

use super::registry::{Registry, TOO_LATE};
use super::{audit, global_transforms, suspects};
use crate::phase::{PendingStore, finish_setup};
use crate::world::add_simulation;
use crate::{Bevy, Schema, Store, StoreWorldExt, Timestep, TransientFilter, ids, keepsakes};

/// Sets Tickback up in an app: a store, the [`Simulation`](crate::Simulation) schedule, and a `Time`
/// in it that is derived from the tick.
///
/// Its default builds the schema from what plugins [register](crate::SaveAppExt), before or after
/// it, and orders [by id](QueryOrder::ById).
///
/// It does not run the schedule. The game or a driver does, with [`run_simulation`](crate::run_simulation).
///
/// # Panics
/// When the app starts, if the registrations do not make a sound schema.
///
/// ```
/// use bevy_app::App;
/// use bevy_ecs::prelude::*;
/// use tickback::bevy_0_20::prelude::*;
///
/// #[derive(Resource, Persist, Default)]
/// struct Score(u64);
///
/// let mut app = App::new();
/// app.add_plugins(TickbackPlugin::default())
///     .init_resource::<Score>()
///     .save_resource::<Score>()
///     .add_systems(Simulation, |mut score: ResMut<Score>| score.0 += 1);
///
/// app.world_mut().with_store(|store, world| {
///     let start = store.capture(world).unwrap();
///     run_simulation(store, world, Tick(0));
///     assert_eq!(world.resource::<Score>().0, 1);
///
///     store.restore(world, &start, TransientPolicy::Keep).unwrap();
///     assert_eq!(world.resource::<Score>().0, 0);
/// });
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct TickbackPlugin {
    schema: Option<Schema>,
    world_id: WorldId,
    order: QueryOrder,
    timestep: Timestep,
    set_filter: fn(&mut Bevy),
    keeps_despawned: bool,
    propagates_transforms: bool,
}

impl Default for TickbackPlugin {
    fn default() -> Self {
        Self {
            schema: None,
            world_id: WorldId(0),
            order: QueryOrder::ById,
            timestep: Timestep(Duration::from_secs(1) / 60),
            set_filter: |_| {},
            keeps_despawned: true,
            propagates_transforms: false,
        }
    }
}

impl TickbackPlugin {
    /// A plugin with a finished schema, for the world called `world_id`, in exact order and at 60
    /// ticks a second.
    pub fn new(schema: Schema, world_id: WorldId) -> Self {
        Self { schema: Some(schema), world_id, order: QueryOrder::Exact, ..Self::default() }
    }

    /// Names the world. Peers must agree on it.
    pub fn with_world_id(self, world_id: WorldId) -> Self {
        Self { world_id, ..self }
    }

    /// Chooses how the game gets a deterministic order, as `Store::with_order` does.
    pub fn with_order(self, order: QueryOrder) -> Self {
        Self { order, ..self }
    }

    /// Sets how long one tick is. Peers must agree on it.
    pub fn with_timestep(self, timestep: Duration) -> Self {
        Self { timestep: Timestep(timestep), ..self }
    }

    /// Sets which transients a restore may despawn, as [`Bevy::set_transient_filter`] does.
    pub fn with_transient_filter<F: TransientFilter>(self) -> Self {
        Self { set_filter: Bevy::set_transient_filter::<F>, ..self }
    }

    /// Has a revived entity come back with its saved state alone. That spares each despawn the
    /// cloning of its other components, and their allocations.
    pub fn with_bare_revivals(self) -> Self {
        Self { keeps_despawned: false, ..self }
    }

    /// Brings the `GlobalTransform` of persistent entities up to date before every tick, so that the
    /// simulation may read it. Their ancestors must be persistent too.
    pub fn with_global_transforms(self) -> Self {
        Self { propagates_transforms: true, ..self }
    }

    fn insert_store(self, world: &mut World) {
        let Registry { schema } = &mut *world.get_resource_or_init::<Registry>();
        assert!(self.schema.is_none() || schema.is_none(), "{TOO_LATE}");
        let schema =
            self.schema.map_or_else(|| schema.take().unwrap_or_else(Schema::builder).build(), Ok);
        let schema = schema.unwrap_or_else(|error| panic!("Tickback's schema is unsound: {error}"));
        if self.keeps_despawned {
            keepsakes::install(world, &schema);
        }
        if cfg!(debug_assertions) {
            audit::install(world, &schema);
            suspects::install(world, &schema);
        }
        let mut store = Store::new(schema, self.world_id).with_order(self.order);
        (self.set_filter)(store.backend_mut());
        world.insert_store(store);
    }
}

impl Plugin for TickbackPlugin {
    fn build(&self, app: &mut App) {
        app.insert_resource(self.timestep).init_resource::<Time>().init_resource::<Time<Fixed>>();
        let (plugin, world) = (self.clone(), app.world_mut());
        if self.propagates_transforms {
            global_transforms::install(world);
        }
        if self.schema.is_some() {
            return plugin.insert_store(world);
        }
        ids::install_index(world);
        add_simulation(world, Tick(0));
        world.insert_resource(PendingStore(Box::new(|world| plugin.insert_store(world))));
        // An app that is driven by `update` alone is never cleaned up.
        app.add_systems(PreStartup, finish_setup);
    }

    /// Other plugins may register types as they finish.
    fn cleanup(&self, app: &mut App) {
        finish_setup(app.world_mut());
    }
}
