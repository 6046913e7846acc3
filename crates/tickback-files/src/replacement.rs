//! A new file that takes an old one's place all at once.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::NamedTempFile;

use crate::Target;
use crate::lock::{self, PREFIX, TEMPORARY_SUFFIX};

/// A temporary file beside the target. Dropping it removes it, and leaves the target as it was.
#[derive(Debug)]
pub struct Replacement {
    temporary: NamedTempFile,
    target: Target,
}

impl Replacement {
    /// Starts an empty one with the target's permissions, after clearing away those of dead writers.
    ///
    /// # Errors
    /// If the target's folder cannot be written.
    pub fn new(target: Target) -> io::Result<Self> {
        lock::sweep(target.folder());
        let create = |path: &Path| {
            let file = File::create_new(path)?;
            // Another writer's sweep came between the two, so this name is as good as taken.
            if lock::take(&file, path) {
                Ok(file)
            } else {
                Err(io::ErrorKind::AlreadyExists.into())
            }
        };
        let mut names = tempfile::Builder::new();
        let temporary =
            names.prefix(PREFIX).suffix(TEMPORARY_SUFFIX).make_in(target.folder(), create)?;
        if let Ok(old) = fs::metadata(target.path()) {
            temporary.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self { temporary, target })
    }

    /// The file, open for reading and writing.
    pub fn file(&self) -> &File {
        self.temporary.as_file()
    }

    /// Syncs the file and renames it. A reader that has the old one open goes on reading that.
    ///
    /// # Errors
    /// If either fails. The target is then as it was.
    pub fn commit(self) -> io::Result<()> {
        self.file().sync_all()?;
        let _ = self.temporary.persist(self.target.path())?.unlock();
        // This makes the name durable. Not every system can sync a folder, and the file is whole either way.
        let _ = File::open(self.target.folder()).and_then(|folder| folder.sync_all());
        Ok(())
    }
}
