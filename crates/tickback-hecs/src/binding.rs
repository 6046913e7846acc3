//! hecs reaches a column only through its Rust type, so each registered type leaves these behind.

use std::ops::Range;
use std::slice;

use hecs::{Component, Entity, TypeInfo, World};
use tickback_core::backend::{Blueprint, Source, Values, ValuesMut};
use tickback_core::inspect::TypeIndex;

use crate::column::{self, Frozen, Place};
use crate::luggage::{Discard, Luggage};
use crate::rebuild::Mover;

type Visit<'a> = &'a mut dyn FnMut(Values<'_>);

const PRESENT: &str = "the store asks only for components that are there";

/// The operations on one component type.
#[doc(hidden)]
pub struct Binding {
    pub(crate) info: TypeInfo,
    pub(crate) read: fn(&World, Place, Range<usize>, Visit<'_>),
    pub(crate) read_exclusive: fn(&mut World, Place, Range<usize>, Visit<'_>),
    pub(crate) lend: for<'w> fn(Frozen<'w>, usize) -> Values<'w>,
    pub(crate) write: fn(&mut World, Place, Range<usize>, Source<'_>),
    pub(crate) read_one: fn(&World, Entity, Visit<'_>),
    pub(crate) write_one: fn(&mut World, Entity, Source<'_>),
    /// Packs the blueprint's value.
    pub(crate) pack: fn(&mut Luggage, &Blueprint<'_>, TypeIndex),
    pub(crate) discard: Discard,
    pub(crate) mover: Mover,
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
            lend: |archetype, hint| Values::new(archetype.column::<T>(hint)),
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
            pack: |luggage, blueprint, ty| luggage.pack(blueprint.value::<T>(ty)),
            discard: Discard::of::<T>(),
            mover: Mover::of::<T>(),
        }
    }
}
