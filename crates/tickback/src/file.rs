//! Save files on disk.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use tickback_core::{DecodeError, Limits, SaveFile, SaveOptions, Snapshot};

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

/// Writes `snapshot` to `path` as a save file.
///
/// The bytes go to a temporary file beside it, which is synced and then renamed over it. So a crash
/// or a full disk leaves the old file whole. A crash may leave the `.tmp` file behind.
///
/// # Errors
/// If writing fails, or the file could not be read back. The old file is then untouched.
pub fn save(
    path: impl AsRef<Path>,
    snapshot: &Snapshot,
    options: &SaveOptions,
) -> Result<(), FileError> {
    let path = path.as_ref();
    let bytes = SaveFile::encode(snapshot, options)
        .map_err(|source| FileError::Invalid { path: path.into(), source })?;
    replace(path, &bytes).map_err(|source| FileError::Io { path: path.into(), source })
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
    let io = |source| FileError::Io { path: path.into(), source };
    let invalid = |source| FileError::Invalid { path: path.into(), source };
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

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Through a link, so that the link stays one.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let directory =
        path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let (temporary, mut file) = create_temporary(directory)?;
    let written = (|| {
        if let Ok(old) = fs::metadata(&path) {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        drop(file);
        fs::rename(&temporary, &path)
    })();
    if written.is_err() {
        let _ = fs::remove_file(&temporary);
    }
    written?;
    // This makes the rename durable. Not every system can sync a directory, and the file is whole either way.
    let _ = File::open(directory).and_then(|directory| directory.sync_all());
    Ok(())
}

fn create_temporary(directory: &Path) -> io::Result<(PathBuf, File)> {
    let mut attempt = 0u32;
    loop {
        let path = directory.join(format!(".tickback-{attempt}.tmp"));
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && attempt < 10_000 => {
                attempt += 1
            }
            created => return created.map(|file| (path, file)),
        }
    }
}
