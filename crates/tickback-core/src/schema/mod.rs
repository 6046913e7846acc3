//! The saved types: how they are registered, described and handled without their Rust types.

mod builder;
mod info;
mod keys;
mod migration;
mod ops;
mod saved;

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

pub use builder::{ComponentSet, SchemaBuilder, SchemaError};
pub use info::{Role, SavedType, SchemaInfo, TypeIndex};
pub(crate) use keys::{MAX_WORDS, TypeKeys, WordKeys};
pub(crate) use migration::Migration;
pub(crate) use ops::ValueOps;
pub use saved::Saved;

use crate::backend::Backend;

/// The saved component and resource types of a game, bound to the ECS `B`.
///
/// It is cheap to clone, and derefs to [`SchemaInfo`], the part that needs no ECS.
pub struct Schema<B: Backend> {
    info: SchemaInfo,
    bindings: Arc<[B::Binding]>,
}

impl<B: Backend> Schema<B> {
    /// Starts an empty schema. The order of registration does not matter.
    pub fn builder() -> SchemaBuilder<B> {
        SchemaBuilder::new()
    }

    /// For adapters: what [`Holds::bind`](crate::backend::Holds::bind) gave for a type.
    pub fn binding(&self, index: TypeIndex) -> &B::Binding {
        &self.bindings[index.get()]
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
        Self { info: self.info.clone(), bindings: self.bindings.clone() }
    }
}

impl<B: Backend> fmt::Debug for Schema<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info.fmt(f)
    }
}
