//! Reaching an archetype's column without searching for it.
//!
//! `Archetype::get` costs two binary searches and two atomic operations, which in a world of many
//! small archetypes is several times the copy. This module goes the way of hecs's prepared queries,
//! through the `Fetch` trait that hecs exports for its derive macros.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::ptr::NonNull;

use hecs::{Archetype, Component, Fetch, Query, World};
use tickback_core::PersistentId;
use tickback_core::inspect::TypeIndex;

use crate::rows::archetype_at;

type Read<T> = <&'static T as Query>::Fetch;

/// Where each saved type probably is among an archetype's columns. A wrong hint costs a search.
#[derive(Clone)]
pub(crate) struct Hints {
    id: u8,
    by_type: [u8; Self::SLOTS],
}

impl Hints {
    const SLOTS: usize = 127;

    pub fn new(archetype: &Archetype, index_of: impl Fn(TypeId) -> Option<TypeIndex>) -> Self {
        let mut hints = Self { id: 0, by_type: [0; Self::SLOTS] };
        for (position, id) in (0..=u8::MAX).zip(archetype.component_types()) {
            if id == TypeId::of::<PersistentId>() {
                let state = Read::<PersistentId>::prepare(archetype);
                assert_eq!(state, Some(position.into()), "hecs numbers columns in this order");
                hints.id = position;
            } else if let Some(ty) = index_of(id) {
                hints.by_type[ty.get() % Self::SLOTS] = position;
            }
        }
        hints
    }

    #[inline]
    pub fn ids(&self, archetype: usize) -> Place {
        Place { archetype, hint: self.id.into() }
    }

    #[inline]
    pub fn column(&self, archetype: usize, ty: TypeIndex) -> Place {
        Place { archetype, hint: self.by_type[ty.get() % Self::SLOTS].into() }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub archetype: usize,
    pub hint: usize,
}

/// An archetype's column of `T`.
struct Found<'a, T> {
    archetype: &'a Archetype,
    position: usize,
    values: NonNull<[T]>,
}

#[inline]
fn find<T: Component>(archetype: &Archetype, hint: usize) -> Found<'_, T> {
    let position = match archetype.component_types().nth(hint) {
        Some(id) if id == TypeId::of::<T>() => hint,
        _ => Read::<T>::prepare(archetype).expect("the store asks only for columns that are there"),
    };
    debug_assert_eq!(Read::<T>::prepare(archetype), Some(position));
    let fetch = Read::<T>::execute(archetype, position);
    const { assert!(size_of::<Read<T>>() == size_of::<NonNull<T>>()) };
    // SAFETY: the fetch is nothing but the column's pointer, which hecs uses for writing too.
    let start: NonNull<T> = unsafe { std::mem::transmute_copy(&fetch) };
    let values = NonNull::slice_from_raw_parts(start, archetype.len() as usize);
    Found { archetype, position, values }
}

/// Panics, as a query does, if the column is borrowed uniquely.
#[inline]
pub(crate) fn read<T: Component>(world: &World, place: Place, visit: impl FnOnce(&[T])) {
    struct Borrowed<'a, T: Component>(Found<'a, T>);
    impl<T: Component> Drop for Borrowed<'_, T> {
        #[inline]
        fn drop(&mut self) {
            Read::<T>::release(self.0.archetype, self.0.position);
        }
    }

    let found = find::<T>(archetype_at(world, place.archetype), place.hint);
    Read::<T>::borrow(found.archetype, found.position);
    let borrowed = Borrowed(found);
    let Found { archetype, position, values } = borrowed.0;
    if !values.is_empty() {
        // SAFETY: the row exists, hecs has granted a shared borrow, and `&T` reads no entity data.
        let first = unsafe { <&T>::get(&[], &Read::<T>::execute(archetype, position), 0) };
        // It compiles to nothing, unless a later hecs lays its fetch out otherwise.
        assert!(std::ptr::addr_eq(first, values.as_ptr()), "the fetch is the column's pointer");
    }
    // SAFETY: every row of an archetype holds a value, and hecs has granted a shared borrow.
    visit(unsafe { values.as_ref() });
}

#[inline]
pub(crate) fn exclusive<T: Component>(world: &mut World, place: Place) -> &mut [T] {
    // SAFETY: every row of an archetype holds a value, and nothing else can reach the world.
    unsafe { find::<T>(archetype_at(world, place.archetype), place.hint).values.as_mut() }
}

/// An archetype of a world that is borrowed exclusively, and only read meanwhile.
#[derive(Clone, Copy)]
pub(crate) struct Frozen<'w>(&'w Archetype);

impl<'w> Frozen<'w> {
    #[inline]
    pub fn new(world: &'w mut World, archetype: usize) -> Self {
        Self(archetype_at(world, archetype))
    }

    #[inline]
    pub fn column<T: Component>(self, hint: usize) -> &'w [T] {
        // SAFETY: every row of an archetype holds a value, and nothing can write to the world.
        unsafe { find::<T>(self.0, hint).values.as_ref() }
    }
}
