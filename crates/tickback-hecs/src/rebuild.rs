//! The cold path: hecs never drops or reorders archetypes, so another order takes another world.
#![allow(unsafe_code)]

use std::any::TypeId;

use foldhash::HashMap;
use hecs::{Archetype, ColumnBatchBuilder, ColumnBatchType, Component, Entity, TypeInfo, World};
use tickback_core::PersistentId;
use tickback_core::backend::Unadopted;

use crate::column::{self, Place};
use crate::rows::{archetype_at, column_order, entity_at, forget};

/// How to move the column of one type.
#[derive(Clone, Copy)]
pub(crate) struct Mover {
    info: TypeInfo,
    pub needs_drop: bool,
    copy: unsafe fn(&mut World, Place, &ColumnBatchBuilder),
}

impl Mover {
    pub fn of<T: Component>() -> Self {
        Self { info: TypeInfo::of::<T>(), needs_drop: std::mem::needs_drop::<T>(), copy: copy::<T> }
    }
}

/// # Safety
/// The archetype's values must not be used afterwards, nor dropped if they have a destructor.
unsafe fn copy<T: Component>(world: &mut World, from: Place, to: &ColumnBatchBuilder) {
    let mut writer = to.writer::<T>().expect("the batch has the archetype's types");
    for value in column::exclusive::<T>(world, from) {
        // SAFETY: the caller gives up the original.
        std::mem::forget(writer.push(unsafe { std::ptr::read(value) }));
    }
}

fn batch_of(columns: &[Mover], rows: u32) -> ColumnBatchBuilder {
    let mut types = ColumnBatchType::new();
    columns.iter().for_each(|column| _ = types.add_dynamic(column.info));
    types.into_batch(rows)
}

fn list_columns(types: impl Iterator<Item = Mover>, columns: &mut Vec<Mover>) {
    columns.clear();
    columns.extend(types);
    match columns.iter().position(|column| column.info == TypeInfo::of::<Unadopted>()) {
        Some(marker) => _ = columns.swap_remove(marker),
        None => columns.push(Mover::of::<PersistentId>()),
    }
    columns.sort_unstable_by_key(|column| column_order(&column.info));
    columns.dedup_by_key(|column| column.info);
}

pub(crate) fn create_archetype(world: &mut World, types: impl Iterator<Item = Mover>) {
    let mut columns = Vec::new();
    list_columns(types, &mut columns);
    world.spawn_column_batch(batch_of(&columns, 0).build().expect("it has no rows to fill"));
}

/// Moves every entity, with its handle and in its order, into a world that has these archetypes
/// first. They move column by column. The others, whose types are unknown, move entity by entity.
pub(crate) fn rebuild<T: Iterator<Item = Mover>>(
    world: &mut World,
    order: impl Iterator<Item = T>,
) {
    world.flush();
    // While it is out of the game's reach, a panic leaks its values and cannot repeat them.
    let mut old = std::mem::ManuallyDrop::new(std::mem::take(world));
    let types: Vec<TypeId> = old.archetypes().flat_map(Archetype::component_types).collect();
    let mut rest = &types[..];
    let mut unmoved: HashMap<&[TypeId], usize> = HashMap::default();
    for (index, archetype) in old.archetypes().enumerate() {
        let types = rest.split_off(..archetype.component_types().len()).expect("they are listed");
        unmoved.extend((!archetype.is_empty()).then_some((types, index)));
    }

    let (mut columns, mut ids, mut batches) = (Vec::new(), Vec::new(), Vec::new());
    for types in order {
        list_columns(types, &mut columns);
        ids.clear();
        ids.extend(columns.iter().map(|column| column.info.id()));
        let index = unmoved.remove(&ids[..]);
        let batch = batch_of(&columns, index.map_or(0, |index| archetype_at(&old, index).len()));
        for (archetype, (hint, column)) in index.into_iter().cycle().zip(columns.iter().enumerate())
        {
            // SAFETY: each archetype is taken from `unmoved` once, and is only dropped, below,
            // after any rows with destructors have been forgotten.
            unsafe { (column.copy)(&mut old, Place { archetype, hint }, &batch) };
        }
        let needs_drop = columns.iter().any(|column| column.needs_drop);
        batches.push((batch.build().expect("every column is full"), index, needs_drop));
    }

    // `spawn_at` scans the free handles, which is quadratic. A spawn takes the last free handle and
    // a batch the last ones in their order, so the same effect comes from putting the live handles
    // there. The free ones keep their generations, so a stale handle stays stale.
    let mut others: Vec<usize> = unmoved.into_values().collect();
    others.sort_unstable();
    let others: Vec<Entity> = others.into_iter().flat_map(|index| rows(&old, index)).collect();
    let mut handles = Vec::with_capacity(old.freelist().len() + old.len() as usize);
    handles.extend(old.freelist().chain(others.iter().rev().copied()));
    for index in batches.iter().rev().filter_map(|(_, index, _)| *index) {
        handles.extend(rows(&old, index));
    }
    world.set_freelist(&handles);

    for (batch, index, needs_drop) in batches {
        world.spawn_column_batch(batch);
        let spawned = index.map_or(0, |index| archetype_at(&old, index).len() as usize);
        let moved = handles.drain(handles.len() - spawned..).rev();
        moved.filter(|_| needs_drop).for_each(|entity| forget(&mut old, entity));
    }
    for entity in others {
        let moved = world.spawn(old.take(entity).expect("it is alive"));
        debug_assert_eq!(moved, entity);
    }
    drop(std::mem::ManuallyDrop::into_inner(old));
}

fn rows(world: &World, archetype: usize) -> impl Iterator<Item = Entity> {
    (0..archetype_at(world, archetype).len() as usize)
        .map(move |row| entity_at(world, archetype, row))
}
