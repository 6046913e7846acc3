//! The saved types as data: names, roles and shapes. It knows no ECS.

mod info;
mod keys;
mod migration;

pub(crate) use info::PAGED_FORMAT_VERSION;
pub(crate) use info::{Extras, Factory, RustType, StateField, Stored, StoredType};
pub use info::{Role, SavedType, SchemaInfo, TypeIndex};
pub(crate) use keys::{MAX_WORDS, TypeKeys, WordKeys};
pub(crate) use migration::{Migration, StateMigration};
