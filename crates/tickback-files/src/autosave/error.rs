//! What can go wrong in autosaving.

use std::io;
use std::path::PathBuf;

use tickback_core::CaptureError;

use crate::file::FileError;

/// Why an autosave was not made, or the folder could not be searched.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AutosaveError {
    /// The [name](super::AutosaveOptions::with_name) cannot start a file's name on every system.
    #[error("{0:?} cannot start the name of a file")]
    InvalidName(String),
    /// The thread could not be started, as in a browser.
    #[error("the thread for autosaves could not be started: {0}")]
    Thread(#[source] io::Error),
    /// The world could not be captured.
    #[error(transparent)]
    Capture(#[from] CaptureError),
    /// The file or the folder could not be written or read, or the save would not have been sound.
    #[error(transparent)]
    File(#[from] FileError),
    /// Another autosaver, in this process or another, saves under the same name in this folder.
    #[error("{}: another autosaver is saving there under the same name", .0.display())]
    InUse(PathBuf),
    /// The game's own code, such as an adapter, panicked on the autosaver's thread with this message.
    #[error("the autosave panicked: {0}")]
    Panicked(String),
}
