//! hecs reaches a column only through its Rust type, so each registered type leaves these behind.

use std::any::Any;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::slice;

use hecs::{Component, Entity, EntityBuilder, TypeInfo, World};
use tickback_core::backend::{Blueprint, Source, Values, ValuesMut};
use tickback_core::inspect::TypeIndex;

use crate::column::{self, Place};
use crate::hollow::{self, Hollow};

/// Holds an `Option<T>`: a component that is off its entity for a moment.
pub(crate) type Stash = Box<dyn Any + Send>;
type Visit<'a> = &'a mut dyn FnMut(Values<'_>);

const PRESENT: &str = "the store asks only for components that are there";

/// The operations on one component type.
#[doc(hidden)]
pub struct Binding {
    pub(crate) info: TypeInfo,
    pub(crate) read: fn(&World, Place, Range<usize>, Visit<'_>),
    pub(crate) read_exclusive: fn(&mut World, Place, Range<usize>, Visit<'_>),
    pub(crate) write: fn(&mut World, Place, Range<usize>, Source<'_>),
    pub(crate) read_one: fn(&World, Entity, Visit<'_>),
    pub(crate) write_one: fn(&mut World, Entity, Source<'_>),
    pub(crate) build: fn(&mut EntityBuilder, &Blueprint<'_>, TypeIndex),
    /// Adds something of the same size and alignment.
    pub(crate) build_blank: fn(&mut EntityBuilder),
    pub(crate) new_stash: fn() -> Stash,
    pub(crate) clear_stash: fn(&mut Stash),
    /// Moves the component from the entity into the stash.
    pub(crate) remove: fn(&mut World, Entity, &mut Stash),
    /// Inserts the stashed component, or else the blueprint's.
    pub(crate) insert: fn(&mut World, Entity, &mut Stash, &Blueprint<'_>, TypeIndex),
    pub(crate) remove_hollow: fn(&mut Hollow<'_>),
    pub(crate) insert_hollow: fn(&mut Hollow<'_>),
}

fn slot<T: Component>(stash: &mut Stash) -> &mut Option<T> {
    stash.downcast_mut().expect("a stash is of its binding's type")
}

impl Binding {
    pub(crate) fn of<T: Component>() -> Self {
        Self {
            info: TypeInfo::of::<T>(),
            read: |world, place, rows, visit| {
                column::read::<T>(world, place, |values| visit(Values::new(&values[rows])));
            },
            read_exclusive: |world, place, rows, visit| {
                visit(Values::new(&column::exclusive::<T>(world, place)[rows]));
            },
            write: |world, place, rows, source| {
                source
                    .overwrite(0, ValuesMut::new(&mut column::exclusive::<T>(world, place)[rows]));
            },
            read_one: |world, entity, visit| {
                visit(Values::new(slice::from_ref(&*world.get::<&T>(entity).expect(PRESENT))))
            },
            write_one: |world, entity, source| {
                let value = world.query_one_mut::<&mut T>(entity).expect(PRESENT);
                source.overwrite(0, ValuesMut::new(slice::from_mut(value)));
            },
            build: |builder, blueprint, ty| {
                builder.add(blueprint.value::<T>(ty));
            },
            build_blank: |builder| {
                builder.add(MaybeUninit::<T>::uninit());
            },
            new_stash: || Box::new(None::<T>),
            clear_stash: |stash| *slot::<T>(stash) = None,
            remove: |world, entity, stash| *slot(stash) = hollow::remove::<T>(world, entity),
            insert: |world, entity, stash, blueprint, ty| {
                hollow::insert(
                    world,
                    entity,
                    slot::<T>(stash).take().unwrap_or_else(|| blueprint.value(ty)),
                );
            },
            remove_hollow: |hollow| hollow.remove::<T>(),
            insert_hollow: |hollow| hollow.insert::<T>(),
        }
    }
}
