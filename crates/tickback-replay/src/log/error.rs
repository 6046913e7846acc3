//! What can go wrong in reading a log.

use std::fmt;
use std::io;
use std::ops::RangeInclusive;

use tickback_core::Tick;

use crate::{DamageKind, Position};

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
