//! Locks that show which of Tickback's own files still have an owner.

use std::fs::{self, DirEntry, File, TryLockError};
use std::path::Path;

use same_file::Handle;

pub(crate) const PREFIX: &str = ".tickback-";
pub(crate) const CLAIM_SUFFIX: &str = ".lock";
pub(crate) const TEMPORARY_SUFFIX: &str = ".tmp";

/// Says whether `file` is now locked and still lies at `path`. A file is removed only under its
/// lock, so it then stays there. `None` where the file system has no locks.
fn try_take(file: &File, path: &Path) -> Option<bool> {
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Some(false),
        Err(TryLockError::Error(_)) => return None,
    }
    let own = file.try_clone().and_then(Handle::from_file).ok()?;
    Some(Handle::from_path(path).is_ok_and(|there| there == own))
}

/// For a file that the caller has just made. Without locks, nothing sweeps it away either.
pub(crate) fn take(file: &File, path: &Path) -> bool {
    try_take(file, path).unwrap_or(true)
}

/// Whether it is a temporary file whose writer has died.
pub(crate) fn is_leftover(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    name.to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(TEMPORARY_SUFFIX))
        && entry.file_type().is_ok_and(|kind| kind.is_file())
        && File::open(entry.path()).is_ok_and(|file| try_take(&file, &entry.path()) == Some(true))
}

/// Removes what dead writers have left in `folder`. What cannot be removed does no harm.
pub(crate) fn sweep(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_own = entry.file_name().to_str().is_some_and(|name| {
            name.starts_with(PREFIX)
                && (name.ends_with(CLAIM_SUFFIX) || name.ends_with(TEMPORARY_SUFFIX))
        });
        if is_own
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(file) = File::open(entry.path())
            && try_take(&file, &entry.path()) == Some(true)
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}
