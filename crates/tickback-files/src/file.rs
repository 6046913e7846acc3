//! Save files on disk.
//!
//! ```
//! use tickback::prelude::*;
//! use tickback::{LoadOptions, SaveOptions, file};
//!
//! # #[derive(Persist)]
//! # struct Health(u32);
//! # let mut store = Store::new(Schema::builder().component::<Health>().build()?, WorldId(1));
//! # let mut world = hecs::World::new();
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("slot1.save");
//! store.spawn(&mut world, (Health(10),));
//! file::save(&path, &store.capture(&world)?, &SaveOptions::default())?;
//! world.clear();
//!
//! let loaded = file::open(&path)?.load(store.schema(), LoadOptions::default())?;
//! store.restore(&mut world, &loaded.snapshot, TransientPolicy::Despawn)?;
//! assert_eq!(world.len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use tickback_core::{DecodeError, Limits, SaveFile, SaveOptions, Snapshot};

use crate::{Claim, Replacement, Target};

/// Why a save file could not be written or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The operating system refused.
    #[error("{}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What it said.
        source: io::Error,
    },
    /// The file is not a sound save file, or would not have been one.
    #[error("{}: {source}", path.display())]
    #[non_exhaustive]
    Invalid {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        source: DecodeError,
    },
}

impl FileError {
    pub(crate) fn io(path: &Path, source: io::Error) -> Self {
        Self::Io { path: path.into(), source }
    }

    pub(crate) fn invalid(path: &Path, source: DecodeError) -> Self {
        Self::Invalid { path: path.into(), source }
    }
}

/// Writes `snapshot` to `path` as a save file.
///
/// The bytes go to a temporary file beside it, which is synced and then renamed over it. So a crash
/// or a full disk leaves the old file whole. The next save into that folder removes what a crash
/// has left. A symbolic link is followed.
///
/// # Errors
/// If writing fails, the file could not be read back, the path is a pipe or a device, or a recorder
/// is writing to it. The old file is then untouched.
pub fn save(
    path: impl AsRef<Path>,
    snapshot: &Snapshot,
    options: &SaveOptions,
) -> Result<(), FileError> {
    let path = path.as_ref();
    let bytes =
        SaveFile::encode(snapshot, options).map_err(|source| FileError::invalid(path, source))?;
    replace(path, &bytes).map_err(|source| FileError::io(path, source))
}

/// Reads and checks the save file at `path`, within the default limits.
///
/// # Errors
/// If reading fails, or the file is damaged, foreign or past a limit.
pub fn open(path: impl AsRef<Path>) -> Result<SaveFile, FileError> {
    open_with_limits(path, Limits::default())
}

/// Like [`open`], within `limits`.
///
/// # Errors
/// If reading fails, or the file is damaged, foreign or past a limit.
pub fn open_with_limits(path: impl AsRef<Path>, limits: Limits) -> Result<SaveFile, FileError> {
    let path = path.as_ref();
    let io = |source| FileError::io(path, source);
    let invalid = |source| FileError::invalid(path, source);
    let file = File::open(path).map_err(io)?;
    let file_len = file.metadata().map_err(io)?.len();

    // The header says whether the rest is worth reading, and how much of it there is.
    let mut bytes = Vec::new();
    (&file).take(SaveFile::HEADER_BYTES as u64).read_to_end(&mut bytes).map_err(io)?;
    let len = SaveFile::declared_len(&bytes, limits).map_err(invalid)?;
    bytes.try_reserve_exact(len.min(file_len) as usize).map_err(|error| io(error.into()))?;
    file.take(len + 1 - bytes.len() as u64).read_to_end(&mut bytes).map_err(io)?;
    SaveFile::parse_with_limits(&bytes, limits).map_err(invalid)
}

pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = Target::resolve(path)?;
    Claim::check_free(&target)?;
    let replacement = Replacement::new(target)?;
    replacement.file().write_all(bytes)?;
    replacement.commit()
}
