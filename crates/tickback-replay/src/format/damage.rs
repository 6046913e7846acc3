//! Why bytes are not those of a sound replay file.

use tickback_core::{DecodeError, StateHash};

use crate::Position;

/// What is wrong with a part of a file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DamageKind {
    /// A checksum does not match.
    #[error("the checksum does not match")]
    Checksum,
    /// The file ends before its index does, so whatever followed is gone.
    #[error("the file is cut short, or is still being recorded")]
    CutShort,
    /// A chunk is larger than the [`Limits`](tickback_core::Limits) allow.
    #[error("a chunk of {bytes} bytes is over the limit of {limit}")]
    #[non_exhaustive]
    OverLimit {
        /// Its size after decompression.
        bytes: u64,
        /// The limit.
        limit: u64,
    },
    /// A state does not have the hash that was recorded with it.
    #[error("the state at {position} has hash {found}, but {recorded} was recorded")]
    #[non_exhaustive]
    Hash {
        /// Where the state is.
        position: Position,
        /// The recorded hash.
        recorded: StateHash,
        /// The state's hash.
        found: StateHash,
    },
    /// The checksums match, but the contents are unsound or past a limit.
    #[error(transparent)]
    Invalid(#[from] DecodeError),
}

impl DamageKind {
    #[cold]
    pub(crate) fn invalid(reason: impl ToString) -> Self {
        Self::Invalid(DecodeError::Malformed(reason.to_string()))
    }
}
