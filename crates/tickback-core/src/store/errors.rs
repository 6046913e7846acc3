//! What can go wrong in a store.

use crate::inspect::SavedType;
use crate::snapshot::TooLarge;
use crate::{DecodeError, Fingerprint, PersistentId, ScopeError, ValueError, WorldId};

/// Why a world could not be captured or hashed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CaptureError {
    /// Two entities have one id, as after cloning an entity together with its id.
    #[error("two entities have the id {0}: give a clone an id of its own")]
    DuplicateId(PersistentId),
    /// An entity has a counted id that this store has not handed out.
    #[error("an entity has the id {0}, which this store has not handed out")]
    UnissuedId(PersistentId),
    /// The snapshot does not fit the arena's slot, and the slot may not grow that far.
    #[error("the snapshot needs {needed} bytes, but a slot may hold only {available}")]
    #[non_exhaustive]
    SlotTooSmall {
        /// The size of the snapshot.
        needed: usize,
        /// The most that the slot may hold.
        available: usize,
    },
    /// The snapshot is larger than the store's [`Limits`](crate::Limits).
    #[error("the snapshot needs {needed} bytes, which is over the limit of {limit}")]
    #[non_exhaustive]
    OverLimit {
        /// The size of the snapshot.
        needed: usize,
        /// The limit.
        limit: usize,
    },
    /// A value could not be encoded.
    #[error("cannot save `{type_name}`: {source}")]
    #[non_exhaustive]
    Value {
        /// The saved name of the component or resource.
        type_name: String,
        /// The reason.
        source: ValueError,
    },
    /// The scope does not fit the schema.
    #[error(transparent)]
    Scope(#[from] ScopeError),
    /// A panic in the game's code interrupted the last restore, or hooks left it
    /// [unsettled](RestoreError::Unsettled).
    #[error("a panic or a hook interrupted the last restore: restore a whole snapshot again first")]
    HalfRestored,
    /// Entities that match a [filter](crate::SchemaBuilder::persistent) have no id yet.
    #[error("{count} persistent entities have no id yet: call `Store::adopt` after spawning")]
    #[non_exhaustive]
    Unadopted {
        /// How many.
        count: usize,
    },
}

impl CaptureError {
    #[cold]
    pub(super) fn value(ty: &SavedType, source: ValueError) -> Self {
        Self::Value { type_name: ty.name().into(), source }
    }
}

impl From<TooLarge> for CaptureError {
    fn from(TooLarge(needed): TooLarge) -> Self {
        Self::OverLimit { needed, limit: crate::limits::MAX_ARCHIVE_BYTES }
    }
}

/// Why a snapshot could not be restored. The world is untouched, except after
/// [`Unsettled`](Self::Unsettled).
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RestoreError {
    /// The snapshot is another world's.
    #[error("the snapshot is of world {found}, not of world {expected}")]
    #[non_exhaustive]
    WrongWorld {
        /// The store's world.
        expected: WorldId,
        /// The snapshot's world.
        found: WorldId,
    },
    /// The snapshot has another schema.
    #[error("the snapshot has schema {found} and the store has {expected}: {difference}")]
    #[non_exhaustive]
    WrongSchema {
        /// The store's schema.
        expected: Fingerprint,
        /// The snapshot's schema.
        found: Fingerprint,
        /// Names the first type in which they differ.
        difference: String,
    },
    /// Restoring a part of a world as the whole would remove all the rest.
    #[error("the snapshot holds only a scope: use `restore_scoped`")]
    ScopedSnapshot,
    /// Two entities in the world have one id. Despawn one, or restore in spawn mode.
    #[error("two entities in the world have the id {0}: give a clone an id of its own")]
    DuplicateId(PersistentId),
    /// The game's own code cannot read a value in the snapshot, or the ECS cannot hold the state.
    #[error(transparent)]
    Invalid(#[from] DecodeError),
    /// The scope does not fit the schema.
    #[error(transparent)]
    Scope(#[from] ScopeError),
    /// A panic in the game's code interrupted the last restore, or hooks left it
    /// [unsettled](Self::Unsettled), and a scope cannot mend that.
    #[error("a panic or a hook interrupted the last restore: restore a whole snapshot again first")]
    HalfRestored,
    /// Hooks or observers undid the restore's work in every pass. The world has changed, and is
    /// unlike the snapshot.
    ///
    /// After a whole restore, the store refuses to capture or hash until another one has succeeded.
    /// After a scoped one, it goes on with the world as it is.
    #[error("hooks or observers keep undoing the restore of {}", name_culprit(.id, .type_name))]
    #[non_exhaustive]
    Unsettled {
        /// The first entity found to differ, unless a resource does.
        id: Option<PersistentId>,
        /// The saved name of the component or resource, unless an entity is missing or surplus.
        type_name: Option<String>,
    },
}

fn name_culprit(id: &Option<PersistentId>, type_name: &Option<String>) -> String {
    match (id, type_name) {
        (Some(id), Some(name)) => format!("`{name}` of entity {id}"),
        (Some(id), None) => format!("entity {id}"),
        (None, name) => format!("the resource `{}`", name.as_deref().unwrap_or_default()),
    }
}

/// Why an entity could not be spawned with a chosen id.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SpawnError {
    /// A live entity has the id.
    #[error("an entity already has the id {0}")]
    DuplicateId(PersistentId),
    /// The id is counted, but this store has not handed it out.
    #[error("this store has not handed out the id {0}")]
    UnissuedId(PersistentId),
}

/// Why entities could not be given ids.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AdoptError {
    /// The schema does not say which entities are persistent.
    #[error("the schema does not say what is persistent: give it a filter with `persistent`")]
    NoFilter,
}

/// Why a resource could not be reached. Each variant holds the Rust type's name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ResourceError {
    /// The schema has no such resource.
    #[error("`{0}` is not a resource of the schema: register it with `resource`")]
    NotRegistered(&'static str),
    /// It has not been inserted, or has been removed.
    #[error("the resource `{0}` is not present: insert it first")]
    Absent(&'static str),
    /// Another borrow of it is in the way.
    #[error("the resource `{0}` is already borrowed")]
    Borrowed(&'static str),
}
