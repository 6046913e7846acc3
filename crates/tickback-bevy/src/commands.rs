//! Spawning and parking from systems.

use bevy_ecs::prelude::*;

use crate::hierarchy::children_of;
use crate::ids::Counters;
use crate::markers::Parked;
use crate::structure::despawn;
use crate::world::NOT_SET_UP;
use crate::{Persistent, Store};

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
            let id = entity.get_resource::<Counters>().expect(NOT_SET_UP).0.reserve();
            entity.insert((Persistent::new(id), bundle));
        });
        entity
    }
}

/// Parks entities through `Commands`. It cannot be implemented outside Tickback.
pub trait ParkCommandExt: sealed::Sealed {
    /// [Parks](tickback_core::Store::park) the entity and its persistent descendants at the end of
    /// the step. A transient is despawned then.
    fn park(&mut self);
}

impl sealed::Sealed for EntityCommands<'_> {}

impl ParkCommandExt for EntityCommands<'_> {
    fn park(&mut self) {
        let entity = self.id();
        self.commands().queue(move |world: &mut World| {
            world.get_resource_or_init::<ParkRequests>().0.push(entity);
        });
    }
}

/// Parking needs the store, which systems cannot reach. Every step empties it.
#[derive(Resource, Default)]
pub(crate) struct ParkRequests(Vec<Entity>);

pub(crate) fn park_requested(store: &mut Store, world: &mut World) {
    let Some(mut requests) = world.get_resource_mut::<ParkRequests>() else { return };
    let mut entities = std::mem::take(&mut requests.0);
    for request in 0..entities.len() {
        // Descendants queue up behind the requests, and are parked from the leaves upwards.
        let (root, first) = (entities[request], entities.len());
        entities.push(root);
        let mut next = first;
        while let Some(&entity) = entities.get(next) {
            entities.extend(children_of(world, entity).iter().filter(|child| **child != root));
            next += 1;
        }
        for entity in entities.drain(first..).rev() {
            match store.id(world, entity) {
                Some(id) => _ = store.park(world, id),
                None if entity == root && world.get::<Parked>(root).is_none() => {
                    despawn(world, root);
                }
                None => {}
            }
        }
    }
    entities.clear();
    let mut requests = world.resource_mut::<ParkRequests>();
    entities.append(&mut requests.0);
    requests.0 = entities;
}
