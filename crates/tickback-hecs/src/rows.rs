//! Reaching and removing rows.
#![allow(unsafe_code)]

use std::cmp::Reverse;

use hecs::{DynamicBundle, Entity, EntityMeta, Fetch, Query, TypeInfo, World};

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

/// hecs hands its table of entities only to a query.
pub(crate) fn meta_of(world: &World) -> *const [EntityMeta] {
    struct Meta;
    impl Query for Meta {
        type Item<'a> = *const [EntityMeta];
        type Fetch = <() as Query>::Fetch;

        unsafe fn get<'a>(meta: &[EntityMeta], _: &Self::Fetch, _: usize) -> Self::Item<'a> {
            meta
        }
    }
    let occupied = world.archetypes().position(|archetype| !archetype.is_empty());
    let meta = |archetype| world.query_one::<Meta>(entity_at(world, archetype, 0)).get().ok();
    occupied.and_then(meta).unwrap_or(&[])
}

/// Like [`entity_at`] for every row, without a call into hecs for each.
#[inline]
pub(crate) fn entities_at(world: &World, archetype: usize) -> impl Iterator<Item = Entity> {
    let (meta, archetype) = (meta_of(world), archetype_at(world, archetype));
    let fetch = <Entity as Query>::Fetch::execute(archetype, ());
    // SAFETY: the table and the row are of this world, which stays borrowed. Handles need no borrow.
    (0..archetype.len() as usize).map(move |row| unsafe { Entity::get(&*meta, &fetch, row) })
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
