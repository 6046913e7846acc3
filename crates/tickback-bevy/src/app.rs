//! The plugin for bevy_app.

use std::time::Duration;

use bevy_app::{App, Plugin};
use bevy_time::Time;
use tickback_core::{QueryOrder, WorldId};

use crate::{Bevy, Schema, Store, StoreWorldExt, Timestep, TransientFilter};

/// Sets Tickback up in an app: a store, the [`Simulation`](crate::Simulation) schedule, and a `Time`
/// in it that is derived from the tick.
///
/// It does not run the schedule. The game or a driver does, with [`run_simulation`](crate::run_simulation).
#[derive(Debug)]
#[must_use]
pub struct TickbackPlugin {
    schema: Schema,
    world_id: WorldId,
    order: QueryOrder,
    timestep: Timestep,
    set_filter: fn(&mut Bevy),
}

impl TickbackPlugin {
    /// A plugin for the world called `world_id`, at 60 ticks a second.
    pub fn new(schema: Schema, world_id: WorldId) -> Self {
        Self {
            schema,
            world_id,
            order: QueryOrder::Exact,
            timestep: Timestep(Duration::from_secs(1) / 60),
            set_filter: |_| {},
        }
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
}

impl Plugin for TickbackPlugin {
    fn build(&self, app: &mut App) {
        let mut store = Store::new(self.schema.clone(), self.world_id).with_order(self.order);
        (self.set_filter)(store.backend_mut());
        app.insert_resource(self.timestep).init_resource::<Time>().world_mut().insert_store(store);
    }
}
