//! Where resources live.

use std::any::{Any, TypeId};
use std::ops::{Deref, DerefMut};
use std::slice;

use atomic_refcell::{AtomicRef, AtomicRefCell, AtomicRefMut};

use super::{Backend, Source, Values, ValuesMut};
use crate::inspect::TypeIndex;
use crate::{Schema, SchemaInfo};

/// Access to resources, for the store.
pub trait ResourceHost<B: Backend>: Send + Sync {
    /// Makes the state for one store.
    fn new(schema: &Schema<B>) -> Self;

    /// Passes the resource to `visit` if it is present.
    fn read(&self, world: &B::World, ty: TypeIndex, visit: &mut dyn FnMut(Values<'_>));

    /// Overwrites or inserts the resource. The store calls it only when the value differs.
    fn write(&mut self, world: &mut B::World, source: Source<'_>);

    /// Whether overwriting this resource can run hooks, as inserting and removing it can. It is
    /// asked only if [`Backend::RUNS_HOOKS`] is set, and `false` saves the restore a pass.
    fn overwriting_runs_hooks(&self, ty: TypeIndex) -> bool {
        let _ = ty;
        true
    }

    /// Removes a resource that is present.
    fn remove(&mut self, world: &mut B::World, ty: TypeIndex);
}

/// Resources held by the store itself, for an ECS that has none.
pub struct StoreResources {
    schema: SchemaInfo,
    slots: Vec<Option<Box<dyn ResourceSlot>>>,
}

impl StoreResources {
    pub(crate) fn cell<T: 'static>(&self) -> Option<&AtomicRefCell<Option<T>>> {
        let slot: &dyn Any =
            self.slots[self.schema.index_of(TypeId::of::<T>())?.get()].as_deref()?;
        slot.downcast_ref()
    }

    fn slot(&self, ty: TypeIndex) -> &dyn ResourceSlot {
        self.slots[ty.get()].as_deref().expect("the type is a resource")
    }
}

impl AsRef<Self> for StoreResources {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl<B: Backend> ResourceHost<B> for StoreResources {
    fn new(schema: &Schema<B>) -> Self {
        Self { schema: SchemaInfo::clone(schema), slots: schema.new_resource_slots() }
    }

    fn read(&self, _: &B::World, ty: TypeIndex, visit: &mut dyn FnMut(Values<'_>)) {
        self.slot(ty).read(visit);
    }

    fn write(&mut self, _: &mut B::World, source: Source<'_>) {
        self.slot(source.type_index()).write(source);
    }

    fn remove(&mut self, _: &mut B::World, ty: TypeIndex) {
        self.slot(ty).clear();
    }
}

/// Allocated once, so that a resource can come and go without allocating.
pub(crate) trait ResourceSlot: Any + Send + Sync {
    fn read(&self, visit: &mut dyn FnMut(Values<'_>));
    fn write(&self, source: Source<'_>);
    fn clear(&self);
}

pub(crate) type NewResourceSlot = fn() -> Box<dyn ResourceSlot>;

pub(super) fn new_resource_slot<T: Send + Sync + 'static>() -> Box<dyn ResourceSlot> {
    Box::new(AtomicRefCell::new(None::<T>))
}

impl<T: Send + Sync + 'static> ResourceSlot for AtomicRefCell<Option<T>> {
    fn read(&self, visit: &mut dyn FnMut(Values<'_>)) {
        if let Some(value) = &*self.borrow() {
            visit(Values::new(slice::from_ref(value)));
        }
    }

    fn write(&self, source: Source<'_>) {
        match &mut *self.borrow_mut() {
            Some(value) => source.overwrite(0, ValuesMut::new(slice::from_mut(value))),
            absent => *absent = Some(source.value(0)),
        }
    }

    fn clear(&self) {
        *self.borrow_mut() = None;
    }
}

/// A shared borrow of a resource that a store holds.
#[derive(Debug)]
pub struct ResourceRef<'a, T>(pub(crate) AtomicRef<'a, T>);

impl<T> Deref for ResourceRef<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// An exclusive borrow of a resource that a store holds.
#[derive(Debug)]
pub struct ResourceMut<'a, T>(pub(crate) AtomicRefMut<'a, T>);

impl<T> Deref for ResourceMut<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for ResourceMut<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
