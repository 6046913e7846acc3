//! Spawning and parking from systems.

use bevy_ecs::prelude::*;

use crate::Persistent;
use crate::ids::Counters;
use crate::park_requests::park_now;
use crate::phase::finish_setup;
use crate::world::NOT_SET_UP;

mod sealed {
    pub trait Sealed {}
}

/// Spawns persistent entities through `Commands`. It cannot be implemented outside Tickback.
pub trait SpawnCommandExt: sealed::Sealed {
    /// Spawns `bundle` with the default issuer's next id.
    ///
    /// The id is taken when the command is applied, so the order in which threads run systems does
    /// not matter. To know it at once, use [`IdsMut`](crate::IdsMut).
    ///
    /// # Panics
    /// When it is applied to a world that Tickback was not set up in.
    fn spawn_persistent(&mut self, bundle: impl Bundle) -> EntityCommands<'_>;
}

impl sealed::Sealed for Commands<'_, '_> {}

impl SpawnCommandExt for Commands<'_, '_> {
    fn spawn_persistent(&mut self, bundle: impl Bundle) -> EntityCommands<'_> {
        let mut entity = self.spawn_empty();
        entity.queue(move |mut entity: EntityWorldMut<'_>| {
            entity.world_scope(finish_setup);
            let id = entity.get_resource::<Counters>().expect(NOT_SET_UP).0.reserve();
            entity.insert((Persistent::new(id), bundle));
        });
        entity
    }
}

/// Parks entities through `Commands`. It cannot be implemented outside Tickback.
pub trait ParkCommandExt: sealed::Sealed {
    /// [Parks](tickback_core::Store::park) the entity and the persistent ones that a despawn
    /// would take along, at the moment when a despawn would act. A transient is despawned.
    fn park(&mut self);
}

impl sealed::Sealed for EntityCommands<'_> {}

impl ParkCommandExt for EntityCommands<'_> {
    fn park(&mut self) {
        let entity = self.id();
        self.commands().queue(move |world: &mut World| park_now(world, entity));
    }
}
