//! The file that a recorder writes, and the moment at which it takes its path.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;

use tickback_core::Limits;
use tickback_files::{Claim, Replacement, Target};

use super::RecordError;
use crate::medium::FileMedium;
use crate::{Audit, Header, Log, ReadError};

/// It is written beside the path, so an old file there stays whole until [`place`](Self::place).
pub(super) struct OwnFile {
    unplaced: Option<Replacement>,
    /// Whether the path held something.
    pub replaces: bool,
    _claim: Claim,
}

impl OwnFile {
    /// Gives the file, and the log so far. With `appends` that is what is intact of the old file.
    pub fn open(
        path: &Path,
        header: Header,
        limits: Limits,
        appends: bool,
    ) -> Result<(Self, Log), RecordError> {
        let target = Target::resolve(path)?;
        let (claim, replaces) = (Claim::take(&target)?, target.has_contents());
        check_writable(&target)?;
        let old = (appends && replaces).then(|| Log::open_with_limits(target.path(), limits));
        let old = old.transpose()?;
        if let Some(what) = old.as_ref().and_then(|old| old.header().difference(&header)) {
            return Err(RecordError::OtherHeader { what });
        }
        let replacement = Replacement::new(target)?;
        let log = match old {
            Some(old) => copy_unfinished(&old, replacement.file())?,
            None => Log::for_recording(header, limits, Some(Box::new(medium(replacement.file())?))),
        };
        Ok((Self { unplaced: Some(replacement), replaces, _claim: claim }, log))
    }

    pub fn place(&mut self) -> io::Result<()> {
        self.unplaced.take().map_or(Ok(()), Replacement::commit)
    }
}

/// Replaces the file at `path` with a copy of `log`.
pub(super) fn save(log: &Log, path: &Path) -> io::Result<Audit> {
    let target = Target::resolve(path)?;
    let _claim = Claim::take(&target)?;
    check_writable(&target)?;
    let replacement = Replacement::new(target)?;
    let audit = match log.write_intact(BufWriter::new(replacement.file()), |_, _| {}) {
        Ok(audit) => audit,
        Err(ReadError::Io(error)) => return Err(error),
        Err(error) => return Err(io::Error::other(error)),
    };
    replacement.commit().map(|()| audit)
}

/// A rename would pass over a file that is protected from writing.
fn check_writable(target: &Target) -> io::Result<()> {
    if target.has_contents() {
        File::options().write(true).open(target.path())?;
    }
    Ok(())
}

fn medium(file: &File) -> io::Result<FileMedium> {
    FileMedium::new(file.try_clone()?)
}

/// A copy, since cutting a torn end or the index off the old file would harm its readers.
fn copy_unfinished(old: &Log, file: &File) -> Result<Log, RecordError> {
    old.write_intact(BufWriter::new(file), |_, _| {})?;
    let finished = Log::from_medium(medium(file)?, old.limits())?;
    let (log, len) = finished.reopened(Box::new(medium(file)?))?;
    file.set_len(len)?;
    Ok(log)
}
