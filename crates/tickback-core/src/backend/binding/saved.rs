//! How one type is registered.

use std::any::{TypeId, type_name};
use std::marker::PhantomData;

use super::registry::Registration;
use crate::Persist;
use crate::backend::resources::{NewResourceSlot, new_resource_slot};
use crate::erased::{Ops, ValueOps};
use crate::persist::{Codec, Label, Native};
use crate::schema::Role;

/// A registration with options, for [`component_as`](crate::SchemaBuilder::component_as) and
/// [`resource_as`](crate::SchemaBuilder::resource_as): a foreign type, or one that needs a name.
///
/// ```
/// use std::time::Duration;
/// use tickback::Saved;
/// use tickback::prelude::*;
///
/// let schema = Schema::builder()
///     .resource_as(Saved::<Duration>::named("round_time").renamed_from("clock"))
///     .build()?;
/// let mut store = Store::new(schema, WorldId(1));
/// store.insert_resource(Duration::from_secs(90))?;
///
/// let snapshot = store.capture(&hecs::World::new())?;
/// assert_eq!(snapshot.resource(), Some(Duration::from_secs(90)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Saved<T> {
    name: String,
    former_names: Vec<String>,
    hashed: bool,
    ops: Box<dyn ValueOps>,
    codec: TypeId,
    new_slot: NewResourceSlot,
    marker: PhantomData<fn() -> T>,
}

impl<T: Send + Sync + 'static> Saved<T> {
    /// Saves `T` under `name`. Use it for `u32`, `Vec3`, or each instance of a generic type.
    pub fn named(name: impl Into<String>) -> Self
    where
        T: Persist,
    {
        Self::with::<Native>(name)
    }

    /// Saves `T` under `name` through a remote definition, an [`Adapter`](crate::Adapter), or `Serde`.
    pub fn with<C: Codec<T>>(name: impl Into<String>) -> Self {
        let Label { former_names, hashed, .. } = C::LABEL;
        let ops = Box::new(Ops::<T, C>(PhantomData));
        Self {
            name: name.into(),
            former_names: former_names.iter().map(|name| (*name).into()).collect(),
            hashed,
            ops,
            codec: TypeId::of::<C>(),
            new_slot: new_resource_slot::<T>,
            marker: PhantomData,
        }
    }

    /// Adds a name under which older saves hold the type.
    pub fn renamed_from(mut self, name: impl Into<String>) -> Self {
        self.former_names.push(name.into());
        self
    }

    /// Leaves the type out of the state hash. It is still saved and restored.
    pub fn no_hash(self) -> Self {
        Self { hashed: false, ..self }
    }
}

impl<T: 'static> Saved<T> {
    pub(crate) fn into_registration<B>(self, role: Role, binding: Option<B>) -> Registration<B> {
        Registration {
            name: self.name,
            former_names: self.former_names,
            role,
            hashed: self.hashed,
            id: TypeId::of::<T>(),
            rust_name: type_name::<T>(),
            ops: Some(self.ops),
            codec: Some(self.codec),
            factory: None,
            new_slot: (role == Role::Resource && binding.is_some()).then_some(self.new_slot),
            field: None,
            binding,
            part: 0,
        }
    }
}
