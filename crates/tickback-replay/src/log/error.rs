//! What can go wrong in reading a log.

use std::fmt;
use std::io;
use std::ops::RangeInclusive;

use tickback_core::{DecodeError, StateHash, Tick};

use crate::Position;

/// Why a log could not be opened or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The storage failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file has no bytes.
    #[error("the file is empty")]
    EmptyFile,
    /// The file does not start as a replay does.
    #[error("not a Tickback replay")]
    Foreign,
    /// A later release of Tickback wrote the file.
    #[error("replay format version {found} is not supported; this build reads version {supported}")]
    #[non_exhaustive]
    Version {
        /// The version of the file.
        found: u32,
        /// The version that this build reads.
        supported: u32,
    },
    /// Bytes that are needed are damaged.
    #[error(transparent)]
    Damaged(#[from] Damage),
    /// The log has a gap there, as a recovered one may.
    #[error("ticks {} to {} are missing from the log", .0.start(), .0.end())]
    Missing(RangeInclusive<Tick>),
    /// The log holds no state yet.
    #[error("nothing has been recorded")]
    NothingRecorded,
    /// The target lies before or after the log.
    #[error("{target} is outside the log, which runs from {start} to {end}")]
    #[non_exhaustive]
    OutOfRange {
        /// The target.
        target: Position,
        /// The log's first state.
        start: Position,
        /// The log's end.
        end: Position,
    },
    /// The tick has fewer entries.
    #[error("the log has no entry at {0}")]
    NoSuchEntry(Position),
    /// No entry has the event key.
    #[error("no entry has the event key \"{}\"", .0.escape_ascii())]
    NoSuchEvent(Vec<u8>),
}

/// A damaged part of a file, and what it costs.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Damage {
    /// Where the damaged chunk or stretch starts, in bytes.
    pub offset: u64,
    /// What is wrong there.
    pub kind: DamageKind,
    /// The ticks that can no longer be reached, if any are known to be lost. They run up to the
    /// next intact checkpoint.
    pub lost: Option<RangeInclusive<Tick>>,
}

impl Damage {
    pub(crate) fn new(offset: u64, kind: DamageKind) -> Self {
        Self { offset, kind, lost: None }
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at byte {}: {}", self.offset, self.kind)?;
        match &self.lost {
            Some(lost) => write!(f, "; ticks {} to {} are lost", lost.start(), lost.end()),
            None => Ok(()),
        }
    }
}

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
