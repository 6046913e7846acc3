//! Rolling back types that can only be cloned.

use std::any::{Any, TypeId};
use std::sync::Arc;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use tickback_core::__private::cloned_types;
use tickback_core::backend::Clones;
use tickback_core::{PersistentId, SchemaInfo};

use crate::Persistent;
use crate::column::is_mutable;
use crate::entities::edit;
use crate::ids::IdIndex;

type Column = Box<dyn Any + Send + Sync>;

/// How one type is cloned.
pub(crate) struct Cloned {
    id: TypeId,
    capture: fn(&World, &mut Referred<'_>) -> Column,
    /// Says whether an entity has gained or lost the component.
    restore: fn(&mut World, &Column, &mut EntityHashMap<Entity>) -> bool,
}

struct Captured {
    columns: Vec<Column>,
    referred: EntityHashMap<PersistentId>,
}

/// Notes the persistent entities that values refer to, since a revived one has another handle.
struct Referred<'w>(&'w World, EntityHashMap<PersistentId>);

impl EntityMapper for Referred<'_> {
    fn get_mapped(&mut self, entity: Entity) -> Entity {
        self.1.extend(self.0.get::<Persistent>(entity).map(|it| (entity, it.id())));
        entity
    }

    fn set_mapped(&mut self, _: Entity, _: Entity) {}
}

fn mapped<T: Component + Clone>(value: &T, mapper: &mut impl EntityMapper) -> T {
    let mut clone = value.clone();
    T::map_entities(&mut clone, mapper);
    clone
}

fn holders<T: Component>(world: &World) -> impl Iterator<Item = (PersistentId, Entity, &T)> {
    let component = world.component_id::<T>();
    let archetypes =
        world.archetypes().iter().filter(move |it| component.is_some_and(|id| it.contains(id)));
    let entities =
        archetypes.flat_map(|archetype| archetype.entities()).map(|it| world.entity(it.id()));
    entities.filter_map(|it| Some((it.get::<Persistent>()?.id(), it.id(), it.get::<T>()?)))
}

impl Cloned {
    pub fn component<T: Component + Clone>() -> Self {
        Self {
            id: TypeId::of::<T>(),
            capture: |world, referred| {
                let clones =
                    holders::<T>(world).map(|(id, _, value)| (id, mapped(value, referred)));
                let mut clones: Vec<_> = clones.collect();
                clones.sort_unstable_by_key(|(id, _)| *id);
                Box::new(clones)
            },
            restore: |world, column, handles| {
                let clones: &Vec<(PersistentId, T)> =
                    column.downcast_ref().expect("it captured them");
                let is_surplus = |id: &_| clones.binary_search_by_key(id, |(id, _)| *id).is_err();
                let surplus = holders::<T>(world).filter(|(id, ..)| is_surplus(id)).map(|it| it.1);
                let surplus: Vec<_> = surplus.collect();
                let mut has_moved = !surplus.is_empty();
                surplus.into_iter().for_each(|it| edit(world, it, |it| _ = it.remove::<T>()));
                for (id, value) in clones {
                    let Some(entity) = world.resource::<IdIndex>().get(*id) else { continue };
                    edit(world, entity, |entity| {
                        has_moved |= !entity.contains::<T>();
                        overwrite(entity, mapped(value, handles));
                    });
                }
                has_moved
            },
        }
    }

    pub fn resource<T: Resource + Clone>() -> Self {
        Self {
            id: TypeId::of::<T>(),
            capture: |world, referred| {
                Box::new(world.get_resource::<T>().map(|it| mapped(it, referred)))
            },
            restore: |world, column, handles| {
                match column.downcast_ref::<Option<T>>().expect("it captured one") {
                    Some(value) => world.insert_resource(mapped(value, handles)),
                    None => _ = world.remove_resource::<T>(),
                }
                false
            },
        }
    }
}

/// As for saved components, only an immutable value is replaced with its hooks.
fn overwrite<T: Component>(entity: &mut EntityWorldMut<'_>, value: T) {
    // SAFETY: `T` is mutable.
    #[allow(unsafe_code)]
    let place = is_mutable::<T>().then(|| unsafe { entity.get_mut_assume_mutable::<T>() });
    match place.flatten() {
        Some(mut place) => *place = value,
        None => _ = entity.insert(value),
    }
}

pub(crate) fn is_cloned(schema: &SchemaInfo, rust_type: TypeId) -> bool {
    cloned_types::<Cloned>(schema).any(|ty| ty.id == rust_type)
}

pub(crate) fn capture(schema: &SchemaInfo, world: &World) -> Clones {
    let mut referred = Referred(world, EntityHashMap::default());
    let columns = cloned_types::<Cloned>(schema).map(|ty| (ty.capture)(world, &mut referred));
    Arc::new(Captured { columns: columns.collect(), referred: referred.1 })
}

pub(crate) fn restore(schema: &SchemaInfo, world: &mut World, clones: &Clones) -> bool {
    let Some(Captured { columns, referred }) = clones.downcast_ref() else { return false };
    let index = world.resource::<IdIndex>();
    let mut handles =
        referred.iter().filter_map(|(old, id)| Some((*old, index.get(*id)?))).collect();
    let types = cloned_types::<Cloned>(schema).zip(columns);
    types.fold(false, |has_moved, (ty, column)| {
        (ty.restore)(world, column, &mut handles) | has_moved
    })
}
