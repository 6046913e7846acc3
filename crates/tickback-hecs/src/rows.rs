//! Archetypes and rows by position.
#![allow(unsafe_code)]

use hecs::{Entity, World};

/// Inserting it moves an entity to a twin archetype, and removing it makes the entity its own
/// archetype's last row. The entity keeps its handle and all its components.
pub(crate) struct Aside;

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
