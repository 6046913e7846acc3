//! The resources that a store holds for an ECS that has none.

use std::any::{TypeId, type_name};

use atomic_refcell::{AtomicRef, AtomicRefCell, AtomicRefMut};

use super::{ResourceError, Store};
use crate::backend::{Backend, ResourceMut, ResourceRef, StoreResources};

impl<B: Backend<Resources: AsRef<StoreResources>>> Store<B> {
    /// Sets the resource `T`, and returns the value that it replaces.
    ///
    /// # Errors
    /// If the schema has no resource `T`.
    pub fn insert_resource<T: 'static>(&mut self, value: T) -> Result<Option<T>, ResourceError> {
        Ok(self.resource_slot()?.replace(value))
    }

    /// Takes the resource `T` out, if it is present.
    pub fn remove_resource<T: 'static>(&mut self) -> Option<T> {
        self.resource_slot().ok()?.take()
    }

    /// Borrows the resource `T`. Queries and other resources can be borrowed beside it.
    ///
    /// # Errors
    /// If it is not registered, not present, or borrowed mutably.
    pub fn resource<T: 'static>(&self) -> Result<ResourceRef<'_, T>, ResourceError> {
        let slot = self
            .resource_cell()?
            .try_borrow()
            .map_err(|_| ResourceError::Borrowed(type_name::<T>()))?;
        AtomicRef::filter_map(slot, Option::as_ref)
            .map(ResourceRef)
            .ok_or(ResourceError::Absent(type_name::<T>()))
    }

    /// Borrows the resource `T` mutably. Queries and other resources can be borrowed beside it.
    ///
    /// # Errors
    /// If it is not registered, not present, or already borrowed.
    pub fn resource_mut<T: 'static>(&self) -> Result<ResourceMut<'_, T>, ResourceError> {
        let value = AtomicRefMut::filter_map(self.resource_slot()?, Option::as_mut);
        value.map(ResourceMut).ok_or(ResourceError::Absent(type_name::<T>()))
    }

    fn resource_slot<T: 'static>(&self) -> Result<AtomicRefMut<'_, Option<T>>, ResourceError> {
        if self.schema.declares_seldom_changed()
            && let Some(ty) = self.schema.index_of(TypeId::of::<T>())
            && self.schema.get(ty).is_seldom_changed()
        {
            self.lock().shelves.note_resource(ty);
        }
        self.resource_cell()?
            .try_borrow_mut()
            .map_err(|_| ResourceError::Borrowed(type_name::<T>()))
    }

    fn resource_cell<T: 'static>(&self) -> Result<&AtomicRefCell<Option<T>>, ResourceError> {
        self.resources.as_ref().cell().ok_or(ResourceError::NotRegistered(type_name::<T>()))
    }
}
