//! What can go wrong in loading.

use crate::decode_error::on_entity;
use crate::inspect::Role;
use crate::snapshot::TooLarge;
use crate::{DecodeError, PersistentId};

/// Why a snapshot could not be loaded under a schema.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MigrateError {
    /// The snapshot holds a type that the schema does not know.
    #[error(
        "the save holds the unknown {role} `{name}`: register it, name it in `renamed_from`, or skip unknown types"
    )]
    #[non_exhaustive]
    UnknownType {
        /// Its saved name.
        name: String,
        /// What it was saved as.
        role: Role,
    },
    /// A saved value cannot become a value of this build's type.
    #[error("cannot load `{path}`{}: {reason}", on_entity(*entity))]
    #[non_exhaustive]
    Incompatible {
        /// The type and the field, such as `inventory.items[2].count`.
        path: String,
        /// The entity that holds it; `None` for a resource or a whole type.
        entity: Option<PersistentId>,
        /// What is in the way, or what the migration said.
        reason: String,
    },
    /// The result is unsound or past a limit.
    #[error(transparent)]
    Invalid(#[from] DecodeError),
    /// A migration of the whole state returned an error of its own.
    #[error("the migration of states with `{name}` up to version {version} failed: {reason}")]
    #[non_exhaustive]
    StateMigration {
        /// The saved name of the old type that it was declared for.
        name: String,
        /// That type's version.
        version: u32,
        /// What it said.
        reason: String,
    },
}

impl MigrateError {
    pub(super) fn refused(entity: Option<PersistentId>, (path, reason): (String, String)) -> Self {
        Self::Incompatible { path, entity, reason }
    }
}

impl From<TooLarge> for MigrateError {
    fn from(error: TooLarge) -> Self {
        Self::Invalid(error.into())
    }
}
