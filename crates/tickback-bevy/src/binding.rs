//! What each registered type leaves behind, so that the adapter can handle it without knowing it.
#![allow(unsafe_code)]

use std::alloc::Layout;
use std::ops::Range;
use std::slice;

use bevy_ecs::bundle::{BundleScratch, BundleWriter};
use bevy_ecs::component::{ComponentId, StorageType};
use bevy_ecs::prelude::*;
use bevy_ecs::ptr::OwningPtr;
use tickback_core::backend::{Blueprint, Source, Values, ValuesMut};
use tickback_core::inspect::TypeIndex;

use crate::column::{self, Place};
use crate::entities::edit;
use crate::markers::InterruptedInsert;

type Visit<'a> = &'a mut dyn FnMut(Values<'_>);

/// The operations on one type. [`ParentLink`](crate::ParentLink), which is no component, has none.
#[doc(hidden)]
pub struct Binding(pub(crate) Option<Ops>, pub(crate) Option<Gathered>);

/// A resource that exists only in snapshots: it is gathered from the entities, and spread over them.
pub(crate) struct Gathered {
    pub read: fn(&World, Visit<'_>),
    pub write: fn(&mut World, Source<'_>),
}

/// The writing operations say whether they left a command for the world's next flush.
pub(crate) struct Ops {
    pub register: fn(&mut World) -> ComponentId,
    pub read: fn(&World, &Place, Range<usize>, Visit<'_>),
    pub write: fn(&mut World, &Place, Range<usize>, Source<'_>) -> bool,
    pub read_one: fn(&World, Entity, Visit<'_>),
    pub write_one: fn(&mut World, Entity, Source<'_>, usize) -> bool,
    pub insert_resource: Option<fn(&mut World, Source<'_>)>,
    pub is_mutable: bool,
    push: fn(&mut World, &mut BundleWriter<'_>, &Blueprint<'_>, TypeIndex),
    insert_alone: fn(&mut World, Entity, &Blueprint<'_>, TypeIndex),
}

impl Ops {
    pub fn of<T: Component>() -> Self {
        Self {
            register: World::register_component::<T>,
            read: read::<T>,
            write: write::<T>,
            read_one: read_one::<T>,
            write_one: write_one::<T>,
            insert_resource: None,
            is_mutable: column::is_mutable::<T>(),
            push: |world, writer, blueprint, ty| push(world, writer, blueprint.value::<T>(ty)),
            insert_alone: |world, entity, blueprint, ty| {
                edit(world, entity, |entity| _ = entity.insert(blueprint.value::<T>(ty)));
            },
        }
    }

    pub fn of_resource<T: Resource>() -> Self {
        let insert =
            |world: &mut World, source: Source<'_>| world.insert_resource(source.value::<T>(0));
        Self { insert_resource: Some(insert), ..Self::of::<T>() }
    }
}

fn read<T: Component>(world: &World, place: &Place, rows: Range<usize>, visit: Visit<'_>) {
    if T::STORAGE_TYPE == StorageType::Table {
        return column::read::<T>(world, place, rows, |values| visit(Values::new(values)));
    }
    for entity in &world.archetypes()[place.archetype].entities()[rows] {
        read_one::<T>(world, entity.id(), visit);
    }
}

fn write<T: Component>(
    world: &mut World,
    place: &Place,
    rows: Range<usize>,
    source: Source<'_>,
) -> bool {
    let is_table = T::STORAGE_TYPE == StorageType::Table;
    if is_table && column::is_mutable::<T>() {
        column::write::<T>(world, place, rows, source);
        return false;
    }
    if is_table {
        // Immutable components seldom differ, so they are first compared in bulk.
        let (mut offset, mut differs) = (0, false);
        column::read::<T>(world, place, rows.clone(), |values| {
            differs = differs || source.first_difference(offset, Values::new(values)).is_some();
            offset += values.len();
        });
        if !differs {
            return false;
        }
    }
    rows.enumerate().fold(false, |is_deferred, (offset, row)| {
        let entity = world.archetypes()[place.archetype].entities()[row].id();
        write_one::<T>(world, entity, source, offset) || is_deferred
    })
}

fn read_one<T: Component>(world: &World, entity: Entity, visit: Visit<'_>) {
    if let Some(value) = world.get::<T>(entity) {
        visit(Values::new(slice::from_ref(value)));
    }
}

fn write_one<T: Component>(
    world: &mut World,
    entity: Entity,
    source: Source<'_>,
    offset: usize,
) -> bool {
    let differs =
        |value| source.first_difference(offset, Values::new(slice::from_ref(value))).is_some();
    if !world.get::<T>(entity).is_some_and(differs) {
        return false;
    }
    if column::is_mutable::<T>() {
        let mut entity = world.entity_mut(entity);
        // SAFETY: `T` is mutable.
        if let Some(mut value) = unsafe { entity.get_mut_assume_mutable::<T>() } {
            source.overwrite(offset, ValuesMut::new(slice::from_mut(&mut *value)));
        }
        return false;
    }
    // An immutable value is replaced with its hooks, and those may move rows, so it has to wait.
    let value = source.value::<T>(offset);
    world.commands().queue(move |world: &mut World| {
        // `modify_component` would mark it added.
        if world.get::<T>(entity).is_some() {
            world.entity_mut(entity).insert(value);
        }
    });
    true
}

fn push<T: Component>(world: &mut World, writer: &mut BundleWriter<'_>, value: T) {
    let component = world.register_component::<T>();
    // SAFETY: the id and the layout are `T`'s, and `insert` writes to this same world.
    OwningPtr::make(value, |value| unsafe {
        writer.push_component_by_id(component, value, Layout::new::<T>());
    });
}

/// Gives `entity` the blueprint's values of `types`, and `extra`, in one move. Hooks then see all
/// of them, and no required component is made only to be replaced.
///
/// If a hook panics during such a move, Bevy loses that bundle's storage types for good, and its
/// next use would add a row without writing it. So that world gets one component at a time.
pub(crate) fn insert<'a>(
    world: &mut World,
    entity: Entity,
    scratch: &mut BundleScratch,
    blueprint: &Blueprint<'_>,
    types: impl Iterator<Item = (TypeIndex, &'a Ops)>,
    extra: Option<impl Component>,
) {
    if world.component_id::<InterruptedInsert>().is_some() {
        if let Some(extra) = extra {
            edit(world, entity, |entity| _ = entity.insert(extra));
        }
        return types.for_each(|(ty, ops)| (ops.insert_alone)(world, entity, blueprint, ty));
    }
    let mut writer = scratch.writer();
    if let Some(extra) = extra {
        push(world, &mut writer, extra);
    }
    types.for_each(|(ty, ops)| (ops.push)(world, &mut writer, blueprint, ty));
    // SAFETY: every component was pushed with its id in this world, where no earlier write has
    // been interrupted.
    unsafe { write_bundle(world, entity, writer) };
}

/// # Safety
/// The ids in `writer` must be of `world`, which must lack [`InterruptedInsert`].
pub(crate) unsafe fn write_bundle(world: &mut World, entity: Entity, writer: BundleWriter<'_>) {
    if !writer.is_empty() {
        let guard = MarkOnUnwind(world);
        // SAFETY: by the caller's promise.
        unsafe { writer.write(&mut guard.0.entity_mut(entity)) };
        std::mem::forget(guard);
    }
}

struct MarkOnUnwind<'w>(&'w mut World);

impl Drop for MarkOnUnwind<'_> {
    fn drop(&mut self) {
        self.0.register_component::<InterruptedInsert>();
    }
}
