//! Reaching and removing rows.
#![allow(unsafe_code)]

use std::cmp::Reverse;

use hecs::{DynamicBundle, Entity, TypeInfo, World};

/// Inserting it moves an entity to a twin archetype, and removing it makes the entity its own
/// archetype's last row. The entity keeps its handle and all its components.
pub(crate) struct Aside;

/// Sorts as hecs sorts an archetype's columns, which it checks. Its own comparison is not inlined.
#[inline]
pub(crate) fn column_order(info: &TypeInfo) -> impl Ord + use<> {
    (Reverse(info.layout().align()), info.id())
}

#[inline]
pub(crate) fn archetype_at(world: &World, index: usize) -> &hecs::Archetype {
    world.archetypes().nth(index).expect("the store passes only archetypes that exist")
}

/// hecs exposes only the index of the entity in a row.
#[inline]
pub(crate) fn entity_at(world: &World, archetype: usize, row: usize) -> Entity {
    let index = archetype_at(world, archetype).ids()[row];
    // SAFETY: the index is that of an entity in this world's archetype, so it is alive.
    unsafe { world.find_entity_from_id(index) }
}

/// If a destructor panics in `World::despawn`, hecs moves the last row into the gap but goes on
/// looking for that entity past the end. A taken entity finishes the move while unwinding too.
#[inline]
pub(crate) fn despawn(world: &mut World, entity: Entity) {
    let taken = world.take(entity).expect("the store passes only live entities");
    // SAFETY: `put` hands over each value once, with its type.
    unsafe { taken.put(|value, ty| ty.drop(value)) };
}

/// Despawns an entity without dropping its components.
#[inline]
pub(crate) fn forget(world: &mut World, entity: Entity) {
    if let Ok(taken) = world.take(entity) {
        // SAFETY: the callback takes over the values, and leaks them.
        unsafe { taken.put(|_, _| {}) };
    }
}
