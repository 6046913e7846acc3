//! The entities that systems have asked to park, which wait for the end of the step.

use bevy_ecs::prelude::*;

use crate::Store;
use crate::entities::despawn;
use crate::hierarchy::children_of;
use crate::markers::Parked;

/// Parking needs the store, which systems cannot reach. Every step empties it.
#[derive(Resource, Default)]
pub(crate) struct ParkRequests(pub Vec<Entity>);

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
