//! A file that a command writes.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::error::{About, Cause, Result};

/// Never touches a file that exists, under whatever name, and leaves none behind if `write` fails.
pub fn write_new<T>(path: &Path, write: impl FnOnce(&File) -> Result<T>) -> Result<T> {
    let file = File::create_new(path).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => Cause::Exists,
        _ => error.into(),
    });
    let file = file.about(path)?;
    let written = write(&file).and_then(|result| file.sync_all().map(|()| result).about(path));
    drop(file);
    written.inspect_err(|_| _ = fs::remove_file(path))
}
