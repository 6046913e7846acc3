//! A schema bound to an ECS, and how a game registers its types.
//!
//! It lies inside `backend` because `Schema<B>` and the `Backend` trait name each other.

mod builder;
mod building;
pub(crate) mod cloned;
mod component_set;
mod error;
pub(crate) mod registry;
mod saved;

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

pub use builder::SchemaBuilder;
pub use component_set::ComponentSet;
pub use error::SchemaError;
pub use saved::Saved;

use super::Backend;
use super::resources::{NewResourceSlot, ResourceSlot};
use crate::schema::{SchemaInfo, TypeIndex};

/// The saved component and resource types of a game, bound to the ECS `B`.
///
/// It is cheap to clone, and derefs to [`SchemaInfo`], the part that needs no ECS.
///
/// ```
/// use tickback::prelude::*;
///
/// #[derive(Persist)]
/// struct Position(f32, f32);
///
/// #[derive(Persist)]
/// struct Score(u64);
///
/// let ours = Schema::builder().component::<Position>().resource::<Score>().build()?;
/// let theirs = Schema::builder().resource::<Score>().component::<Position>().build()?;
///
/// // Peers can compare this before a match, to learn whether they save the same types.
/// assert_eq!(ours.fingerprint(), theirs.fingerprint());
/// let store = Store::new(ours, WorldId(1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Schema<B: Backend> {
    info: SchemaInfo,
    /// By type index; `None` for a field of the game's own struct.
    bindings: Arc<[Option<B::Binding>]>,
    /// By type index; `None` unless the type is a resource.
    slot_makers: Arc<[Option<NewResourceSlot>]>,
}

impl<B: Backend> Schema<B> {
    /// Starts an empty schema. The order of registration does not matter.
    pub fn builder() -> SchemaBuilder<B> {
        SchemaBuilder::new()
    }

    /// For adapters: what [`Holds::bind`](crate::backend::Holds::bind) gave for a type.
    ///
    /// # Panics
    /// For a resource that is a field of a [`HoldsWorld`](crate::HoldsWorld). No adapter is asked
    /// to handle one.
    #[inline]
    pub fn binding(&self, index: TypeIndex) -> &B::Binding {
        self.bindings[index.get()].as_ref().expect("the type is the adapter's to handle")
    }

    /// The same schema for a backend that wraps this one, or that this one wraps.
    pub(crate) fn cast<C: Backend<Binding = B::Binding>>(&self) -> Schema<C> {
        let Self { info, bindings, slot_makers } = self.clone();
        Schema { info, bindings, slot_makers }
    }

    /// By type index, an empty slot for each resource.
    pub(super) fn new_resource_slots(&self) -> Vec<Option<Box<dyn ResourceSlot>>> {
        self.slot_makers.iter().map(|new_slot| new_slot.map(|new_slot| new_slot())).collect()
    }
}

impl<B: Backend> Deref for Schema<B> {
    type Target = SchemaInfo;

    fn deref(&self) -> &SchemaInfo {
        &self.info
    }
}

impl<B: Backend> Clone for Schema<B> {
    fn clone(&self) -> Self {
        Self {
            info: self.info.clone(),
            bindings: self.bindings.clone(),
            slot_makers: self.slot_makers.clone(),
        }
    }
}

impl<B: Backend> fmt::Debug for Schema<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info.fmt(f)
    }
}
