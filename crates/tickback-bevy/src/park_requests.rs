//! The entities that systems have parked, which the store takes over at the end of the step.

use bevy_ecs::prelude::*;
use foldhash::HashSet;
use tickback_core::__private::keep_parked;

use crate::descendants::Descendants;
use crate::entities::despawn;
use crate::ids::IdIndex;
use crate::markers::Parked;
use crate::parking::Hidden;
use crate::relations::linked_sources;
use crate::{Persistent, Store};

/// Systems cannot reach the store. Every step empties it.
#[derive(Resource, Default)]
pub(crate) struct ParkRequests {
    hidden: Vec<Hidden>,
    // Working memory, kept for its capacity.
    linked: Vec<Entity>,
    seen: HashSet<Entity>,
    descendants: Descendants,
}

pub(crate) fn park_now(world: &mut World, root: Entity) {
    let Some(home) = world.get_resource::<IdIndex>().map(|index| index.world) else { return };
    let mut requests = std::mem::take(&mut *world.get_resource_or_init::<ParkRequests>());
    let ParkRequests { hidden, linked, seen, descendants } = &mut requests;
    linked.push(root);
    seen.clear();
    seen.insert(root);
    let mut next = 0;
    while let Some(&entity) = linked.get(next) {
        linked_sources(world, entity, |source| {
            if seen.insert(source) {
                linked.push(source);
            }
        });
        next += 1;
    }
    // From the leaves upwards, so that no entity takes another along.
    while let Some(entity) = linked.pop() {
        if world.get::<Persistent>(entity).is_some() {
            let parked = Hidden::of(world, home, entity);
            parked.hide(world, descendants);
            hidden.push(parked);
        } else if entity == root && world.get::<Parked>(root).is_none() {
            despawn(world, root);
        }
    }
    // A hook may have parked others meanwhile.
    let mut current = world.get_resource_or_init::<ParkRequests>();
    requests.hidden.append(&mut current.hidden);
    *current = requests;
}

pub(crate) fn hand_over(store: &mut Store, world: &mut World) {
    if let Some(mut requests) = world.get_resource_mut::<ParkRequests>() {
        requests.hidden.drain(..).for_each(|hidden| keep_parked(store, hidden.id.id(), hidden));
    }
}
