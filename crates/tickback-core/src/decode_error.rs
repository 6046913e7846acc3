//! The error of everything that reads bytes from outside.

use crate::{Fingerprint, PersistentId, ValueError};

/// Why bytes from outside were refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// The bytes do not start as this kind of data does.
    #[error("not a Tickback {0}")]
    Foreign(&'static str),
    /// There are fewer or more bytes than the header declares.
    #[error("{found} bytes where {expected} are expected: cut short, extended or damaged")]
    #[non_exhaustive]
    Length {
        /// The declared length.
        expected: u64,
        /// The actual length.
        found: u64,
    },
    /// The checksum does not match.
    #[error("the checksum does not match: the bytes are damaged")]
    Checksum,
    /// A later release of Tickback wrote the bytes.
    #[error("format version {found} is not supported; this build reads up to version {supported}")]
    #[non_exhaustive]
    Version {
        /// The version of the bytes.
        found: u32,
        /// The newest version that this build reads.
        supported: u32,
    },
    /// The bytes were written under another schema.
    #[error("written under schema {found}, but this build has schema {expected}")]
    #[non_exhaustive]
    Schema {
        /// The fingerprint of the schema given.
        expected: Fingerprint,
        /// The fingerprint in the bytes.
        found: Fingerprint,
    },
    /// A count or a size is past the [`Limits`](crate::Limits).
    #[error("{found} {unit} is over the limit of {limit}")]
    #[non_exhaustive]
    OverLimit {
        /// What is counted.
        unit: &'static str,
        /// The count.
        found: u64,
        /// The limit.
        limit: u64,
    },
    /// The memory for data within the limits could not be had.
    #[error("{0} bytes of memory could not be allocated")]
    OutOfMemory(usize),
    /// Two entities have one id.
    #[error("two entities have the id {0}")]
    DuplicateId(PersistentId),
    /// A counted id is not below its issuer's counter.
    #[error("the id {0} was never handed out by its issuer")]
    UnissuedId(PersistentId),
    /// A value is not one that its type can hold.
    #[error("invalid `{type_name}`{}: {source}", on_entity(*entity))]
    #[non_exhaustive]
    Value {
        /// The saved name of the component or resource.
        type_name: String,
        /// The entity that holds it; `None` for a resource.
        entity: Option<PersistentId>,
        /// What is wrong with it.
        source: ValueError,
    },
    /// A delta was applied to another snapshot than it was made against.
    #[error("the delta was made against another snapshot")]
    WrongBase,
    /// The structure is unsound.
    #[error("malformed: {0}")]
    Malformed(String),
    /// The schema has a type that is rolled back by cloning, so bytes would leave state out.
    #[error(
        "`{0}` is only cloned, so no file or message can hold it: save it by `Persist` or reflection"
    )]
    OnlyCloned(&'static str),
}

impl DecodeError {
    #[cold]
    pub(crate) fn malformed(reason: impl Into<String>) -> Self {
        Self::Malformed(reason.into())
    }
}

pub(crate) fn on_entity(entity: Option<PersistentId>) -> String {
    entity.map(|id| format!(" on entity {id}")).unwrap_or_default()
}
