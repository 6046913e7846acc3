//! Files that were passed over.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use tickback_core::{DecodeError, MigrateError};

/// A file that was not loaded, or not removed.
#[derive(Debug)]
pub struct Skipped {
    pub(super) path: PathBuf,
    pub(super) reason: SkipReason,
}

impl Skipped {
    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Why it was passed over.
    pub fn reason(&self) -> &SkipReason {
        &self.reason
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.reason)
    }
}

/// Why a file was passed over.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SkipReason {
    /// It is empty, or shorter than its header says.
    #[error("it is cut short")]
    Truncated,
    /// Its bytes are not those that were written.
    #[error("it is damaged: {0}")]
    Damaged(#[source] DecodeError),
    /// It is the temporary file of a write that a crash ended. The next save removes it.
    #[error("a crash left it unfinished")]
    Unfinished,
    /// No autosaver made it: it is a copy or has been renamed, or is a link or a folder. If it is
    /// a save, [`file::open`](crate::file::open) reads it.
    #[error("it is not one of these autosaves")]
    NotOwn,
    /// It is whole, but in the format of a later release of Tickback.
    #[error("a newer build wrote it, in format version {version}")]
    #[non_exhaustive]
    NewerFormat {
        /// The version of its format.
        version: u32,
    },
    /// It is sound, but this build's schema cannot load it, as when a newer build of the game wrote it.
    #[error("another build wrote it: {0}")]
    OtherBuild(#[source] MigrateError),
    /// It loads, but without fields that this build lacks. That keeps a file from being removed, and
    /// not from being loaded.
    #[error("another build wrote it, and this one lacks `{}`", .0.join("`, `"))]
    UnknownFields(Vec<String>),
    /// No damage shows, but it is past the limits or breaks a rule of the format.
    #[error("it is refused: {0}")]
    Refused(#[source] DecodeError),
    /// The operating system would not read or remove it.
    #[error(transparent)]
    Io(io::Error),
}
