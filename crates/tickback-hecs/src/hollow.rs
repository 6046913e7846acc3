//! Entities without values, for warming a world up.
//!
//! hecs grows an archetype, and caches the way from one archetype to another, only when an entity
//! passes through. A component type need not have a default, so the entities that pass through here
//! have uninitialised components. They exist only while the world is borrowed exclusively, are only
//! ever moved as bytes, and are forgotten without being dropped.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use hecs::{Bundle, Component, DynamicBundle, Entity, MissingComponent, TypeInfo, World};

/// Moves a `T` in or out without asserting that it is one.
///
/// hecs caches its way by the bundle's type, so real moves use this type too.
struct Unchecked<T>(MaybeUninit<T>);

// SAFETY: the ids and type info are those of the one value that `put` hands over, once. Whether it
// is initialised is the concern of the functions below, which alone can make an `Unchecked`.
unsafe impl<T: Component> DynamicBundle for Unchecked<T> {
    fn key(&self) -> Option<TypeId> {
        Some(TypeId::of::<Self>())
    }

    fn with_ids<R>(&self, f: impl FnOnce(&[TypeId]) -> R) -> R {
        Self::with_static_ids(f)
    }

    fn type_info(&self) -> Vec<TypeInfo> {
        vec![TypeInfo::of::<T>()]
    }

    unsafe fn put(mut self, mut f: impl FnMut(*mut u8, TypeInfo)) {
        f(self.0.as_mut_ptr().cast(), TypeInfo::of::<T>());
    }
}

// SAFETY: as above.
unsafe impl<T: Component> Bundle for Unchecked<T> {
    fn with_static_ids<R>(f: impl FnOnce(&[TypeId]) -> R) -> R {
        f(&[TypeId::of::<T>()])
    }

    fn with_static_type_info<R>(f: impl FnOnce(&[TypeInfo]) -> R) -> R {
        f(&[TypeInfo::of::<T>()])
    }

    unsafe fn get(
        mut f: impl FnMut(TypeInfo) -> Option<NonNull<u8>>,
    ) -> Result<Self, MissingComponent> {
        let value = f(TypeInfo::of::<T>()).ok_or_else(MissingComponent::new::<T>)?;
        // SAFETY: hecs points at the aligned place of a `T`.
        Ok(Self(unsafe { value.cast::<MaybeUninit<T>>().read() }))
    }
}

#[inline]
pub(crate) fn insert<T: Component>(world: &mut World, entity: Entity, value: T) {
    world
        .insert(entity, Unchecked(MaybeUninit::new(value)))
        .expect("the store passes only live entities");
}

#[inline]
pub(crate) fn remove<T: Component>(world: &mut World, entity: Entity) -> Option<T> {
    // SAFETY: no hollow entity exists while anything else can borrow the world.
    world.remove::<Unchecked<T>>(entity).ok().map(|value| unsafe { value.0.assume_init() })
}

/// If a destructor panics in `World::despawn`, hecs moves the last row into the gap but goes on
/// looking for that entity past the end. A taken entity finishes the move while unwinding too.
pub(crate) fn despawn(world: &mut World, entity: Entity) {
    let taken = world.take(entity).expect("the store passes only live entities");
    // SAFETY: `put` hands over each value once, with its type, and none is hollow (see `remove`).
    unsafe { taken.put(|value, ty| ty.drop(value)) };
}

/// A row of an archetype that exists, with nothing written to it.
struct EmptyRow<'a>(&'a [TypeId]);

// SAFETY: the ids are an archetype's own, so they are sorted as hecs needs. The row is left
// uninitialised, which only `Hollow` allows.
unsafe impl DynamicBundle for EmptyRow<'_> {
    fn with_ids<R>(&self, f: impl FnOnce(&[TypeId]) -> R) -> R {
        f(self.0)
    }

    fn type_info(&self) -> Vec<TypeInfo> {
        unreachable!("hecs asks for type info only to create an archetype")
    }

    unsafe fn put(self, _: impl FnMut(*mut u8, TypeInfo)) {}
}

/// Hollow entities in the last rows of their archetypes. Dropping it removes them, newest first, so
/// no other row moves. It is never leaked.
pub(crate) struct Hollow<'w> {
    world: &'w mut World,
    /// Those after the first are copies of it.
    entities: Vec<Entity>,
}

impl<'w> Hollow<'w> {
    /// Spawns one in the archetype at this position.
    pub fn new(world: &'w mut World, archetype: usize) -> Self {
        let types: Vec<TypeId> = world
            .archetypes()
            .nth(archetype)
            .expect("the archetype exists")
            .component_types()
            .collect();
        let mut hollow = Self { world, entities: Vec::with_capacity(1) };
        hollow.entities.push(hollow.world.spawn(EmptyRow(&types)));
        hollow
    }

    /// Spawns one in `other`, in an archetype like the first entity's. The first entity moves there.
    pub fn move_to(mut self, other: &mut World) -> Hollow<'_> {
        self.keep(1);
        let mut moved = Hollow { world: other, entities: Vec::with_capacity(1) };
        let entity = self.entities.pop().expect("there is a first entity");
        moved.entities.push(moved.world.spawn(self.world.take(entity).expect("it is alive")));
        moved
    }

    /// Makes the first entity's archetype hold `rows` hollow ones for a moment.
    pub fn stretch(&mut self, rows: usize) {
        let types: Vec<TypeId> =
            self.world.entity(self.entities[0]).expect("it is alive").component_types().collect();
        self.entities.reserve(rows);
        for _ in 1..rows {
            self.entities.push(self.world.spawn(EmptyRow(&types)));
        }
        self.keep(1);
    }

    pub fn insert<T: Component>(&mut self) {
        // Inserting over a component would drop the old one.
        if !self.world.satisfies::<&T>(self.entities[0]) {
            self.world
                .insert(self.entities[0], Unchecked::<T>(MaybeUninit::uninit()))
                .expect("it is alive");
        }
    }

    pub fn remove<T: Component>(&mut self) {
        let _ = self.world.remove::<Unchecked<T>>(self.entities[0]);
    }

    fn keep(&mut self, count: usize) {
        for entity in self.entities.drain(count.min(self.entities.len())..).rev() {
            if let Ok(taken) = self.world.take(entity) {
                // SAFETY: the callback takes over the values, and there are none to drop.
                unsafe { taken.put(|_, _| {}) };
            }
        }
    }
}

impl Drop for Hollow<'_> {
    fn drop(&mut self) {
        self.keep(0);
    }
}
