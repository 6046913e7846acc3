//! The sole right to write to a path.
//!
//! The lock is on a file of its own. It must hold before the target exists, and on Windows a lock
//! on the target would keep its readers out.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use crate::Target;
use crate::lock::{self, CLAIM_SUFFIX, PREFIX};

/// A sweep or a check holds the lock for a moment too.
const ATTEMPTS: usize = 20;
const PAUSE: Duration = Duration::from_millis(2);
/// It leaves room in a file name for the prefix and the suffix.
const MAX_NAME_BYTES: usize = 220;

/// While it lives, no other writer in any process takes the path.
#[derive(Debug)]
pub struct Claim {
    file: File,
    path: PathBuf,
}

impl Claim {
    /// Claims `target`.
    ///
    /// # Errors
    /// `ResourceBusy` if another writer has it.
    pub fn take(target: &Target) -> io::Result<Self> {
        let path = path_for(target);
        attempt(|| {
            let file = File::options().read(true).append(true).create(true).open(&path)?;
            Ok(lock::take(&file, &path).then(|| Self { file, path: path.clone() }))
        })
    }

    /// Checks that nobody has claimed `target`.
    ///
    /// # Errors
    /// `ResourceBusy` if somebody has.
    pub fn check_free(target: &Target) -> io::Result<()> {
        attempt(|| match File::open(path_for(target)) {
            Ok(file) => Ok(match file.try_lock_shared() {
                Err(TryLockError::WouldBlock) => None,
                _ => Some(()),
            }),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Some(())),
            Err(error) => Err(error),
        })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        // A child process that is just starting shares the handle, so closing it is not enough.
        let _ = self.file.unlock();
    }
}

fn path_for(target: &Target) -> PathBuf {
    let name = target.name().to_string_lossy();
    let end = &name[name.ceil_char_boundary(name.len().saturating_sub(MAX_NAME_BYTES))..];
    target.folder().join(format!("{PREFIX}{end}{CLAIM_SUFFIX}"))
}

fn attempt<T>(mut try_once: impl FnMut() -> io::Result<Option<T>>) -> io::Result<T> {
    for _ in 0..ATTEMPTS {
        if let Some(result) = try_once()? {
            return Ok(result);
        }
        std::thread::sleep(PAUSE);
    }
    let reason = "a recorder is writing to this file: finish or drop it first";
    Err(io::Error::new(io::ErrorKind::ResourceBusy, reason))
}
