//! How an autosave went.

use std::path::{Path, PathBuf};

use tickback_core::Tick;

use super::{AutosaveError, Skipped};

/// How one autosave went.
#[derive(Debug)]
#[must_use]
pub struct Report {
    pub(super) tick: Option<Tick>,
    pub(super) replaced: u64,
    pub(super) result: Result<PathBuf, AutosaveError>,
    pub(super) spared: Vec<Skipped>,
}

impl Report {
    /// The file, which has been synced and read back.
    ///
    /// # Errors
    /// Why there is none. Every earlier save is then still there.
    pub fn result(&self) -> Result<&Path, &AutosaveError> {
        self.result.as_deref()
    }

    /// The tick that the save was asked for with.
    pub fn tick(&self) -> Option<Tick> {
        self.tick
    }

    /// How many earlier saves were never written, because this one took their place while they
    /// waited for the disk.
    pub fn replaced(&self) -> u64 {
        self.replaced
    }

    /// Older autosaves that are left in place beside the kept ones, such as those of a newer build.
    /// An autosaver names each once, but one that it cannot read or remove every time.
    pub fn spared(&self) -> &[Skipped] {
        &self.spared
    }
}
