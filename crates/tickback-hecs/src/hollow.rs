//! Entities without values, for warming a world up.
//!
//! hecs grows an archetype only when an entity enters it. A component type need not have a default,
//! so the entities that enter here have uninitialised components. They exist only while the world is
//! borrowed exclusively, are only ever moved as bytes, and are forgotten without being dropped.
#![allow(unsafe_code)]

use std::any::TypeId;

use hecs::{DynamicBundle, Entity, TypeInfo, World};

use crate::rows::{archetype_at, forget};

/// A row with these types, sorted as hecs needs, and nothing written to it.
struct EmptyRow<'a>(&'a [TypeId], &'a [TypeInfo]);

// SAFETY: the ids and the infos are an archetype's own, so they are sorted as hecs needs. The row
// is left uninitialised, which only `Hollow` allows.
unsafe impl DynamicBundle for EmptyRow<'_> {
    fn with_ids<R>(&self, f: impl FnOnce(&[TypeId]) -> R) -> R {
        f(self.0)
    }

    fn type_info(&self) -> Vec<TypeInfo> {
        assert_eq!(self.0.len(), self.1.len(), "only a new archetype needs them");
        self.1.to_vec()
    }

    unsafe fn put(self, _: impl FnMut(*mut u8, TypeInfo)) {}
}

/// Hollow entities in the last rows of an archetype. Dropping it removes them, newest first, so no
/// other row moves. It is never leaked.
struct Hollow<'w> {
    world: &'w mut World,
    entities: Vec<Entity>,
}

impl Hollow<'_> {
    fn add(&mut self, row: EmptyRow<'_>) {
        self.entities.reserve(1);
        self.entities.push(self.world.spawn(row));
    }
}

impl Drop for Hollow<'_> {
    fn drop(&mut self) {
        self.entities.drain(..).rev().for_each(|entity| forget(self.world, entity));
    }
}

/// The component types of an archetype, as only an entity of it can tell them.
pub(crate) struct Columns {
    ids: Vec<TypeId>,
    infos: Vec<TypeInfo>,
}

impl Columns {
    pub fn ids(&self) -> &[TypeId] {
        &self.ids
    }

    pub fn row_bytes(&self) -> usize {
        self.infos.iter().map(|info| info.layout().size()).sum()
    }

    /// Makes another world's archetype of these types hold `rows` more without growing.
    pub fn make_room_in(&self, world: &mut World, rows: usize) {
        let mut hollow = Hollow { world, entities: Vec::with_capacity(rows) };
        (0..rows).for_each(|_| hollow.add(EmptyRow(&self.ids, &self.infos)));
    }
}

/// Makes the archetype at this position hold `rows` in all without growing.
///
/// A full archetype at least doubles. So once it is seen to grow, its capacity is known, and one
/// that has just been filled exactly takes a single hollow entity.
pub(crate) fn make_room(world: &mut World, archetype: usize, rows: usize) -> Columns {
    let ids: Vec<TypeId> = archetype_at(world, archetype).component_types().collect();
    let storage = |world: &World| {
        let entities = archetype_at(world, archetype).ids();
        (entities.as_ptr(), entities.len())
    };
    let (mut hollow, mut capacity) = (Hollow { world, entities: Vec::new() }, 0);
    while capacity < rows.max(1) {
        let (before, len) = storage(hollow.world);
        hollow.add(EmptyRow(&ids, &[]));
        let has_grown = storage(hollow.world).0 != before;
        capacity = capacity.max(if has_grown { len + len.max(64) } else { len + 1 });
    }
    let last = hollow.entities.pop().expect("one has been added");
    let (taken, mut infos) = (hollow.world.take(last), Vec::with_capacity(ids.len()));
    // SAFETY: the callback takes over the values, and there are none to drop.
    unsafe { taken.expect("it is alive").put(|_, info| infos.push(info)) };
    Columns { ids, infos }
}
