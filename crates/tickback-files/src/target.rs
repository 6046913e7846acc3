//! The file that a path stands for.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// As on Linux.
const MAX_LINKS: usize = 40;

/// An absolute path that is no link, and holds a plain file or nothing.
#[derive(Debug, Clone)]
pub struct Target(PathBuf);

impl Target {
    /// Follows links, also to a file that does not exist yet, so that they stay links.
    ///
    /// # Errors
    /// If it leads to a folder, a pipe or a device, or the links never end.
    pub fn resolve(path: &Path) -> io::Result<Self> {
        let names_folder = path.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
        match fs::metadata(path) {
            Ok(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Ok(found) if !found.is_file() => {
                let reason = "it is a pipe or a device, which cannot be replaced safely";
                return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
            }
            Err(error) if names_folder || error.kind() != io::ErrorKind::NotFound => {
                return Err(error);
            }
            _ => {}
        }
        let mut target = Self(std::path::absolute(path)?);
        for _ in 0..=MAX_LINKS {
            let Ok(next) = fs::read_link(&target.0) else { return Ok(target) };
            target.0 = target.folder().join(next);
        }
        Err(io::Error::other("too many levels of symbolic links"))
    }

    /// Where the file is, or will be.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Whether there is a file with something in it.
    pub fn has_contents(&self) -> bool {
        fs::metadata(&self.0).is_ok_and(|found| found.len() > 0)
    }

    pub(crate) fn folder(&self) -> &Path {
        self.0.parent().unwrap_or(&self.0)
    }

    pub(crate) fn name(&self) -> &OsStr {
        self.0.file_name().unwrap_or_default()
    }
}
