//! Reading an autosave, and telling damage from the work of another build.

use std::fs;
use std::path::Path;

use tickback_core::{DecodeError, Limits, SaveFile};

use super::SkipReason;
use crate::file::{FileError, open_with_limits};

pub(super) fn read(path: &Path, limits: Limits) -> Result<SaveFile, SkipReason> {
    open_with_limits(path, limits).map_err(|error| match error {
        FileError::Io { source, .. } => SkipReason::Io(source),
        FileError::Invalid { source, .. } => match fs::metadata(path) {
            Ok(file) => classify(source, file.len()),
            Err(error) => SkipReason::Io(error),
        },
    })
}

/// The checksum covers the version and is checked first, so a flipped bit is never a newer format.
fn classify(error: DecodeError, len: u64) -> SkipReason {
    match error {
        _ if len == 0 => SkipReason::Truncated,
        DecodeError::Length { expected, .. } if len < expected => SkipReason::Truncated,
        // The declared length is checked against the limit before it is checked against the file.
        DecodeError::OverLimit { unit: "bytes of file", found, .. } if found != len => {
            SkipReason::Damaged(error)
        }
        DecodeError::Length { .. } | DecodeError::Checksum | DecodeError::Foreign(_) => {
            SkipReason::Damaged(error)
        }
        DecodeError::Version { found, .. } => SkipReason::NewerFormat { version: found },
        _ => SkipReason::Refused(error),
    }
}
