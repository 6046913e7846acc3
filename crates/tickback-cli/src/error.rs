//! Why a command failed. Each reads as one line.

use std::io;
use std::path::{Path, PathBuf};

use tickback::replay::{Damage, DamageKind, ReadError};
use tickback::{DecodeError, PersistentId, Tick};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: Cause },
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
    #[error("cannot serve on 127.0.0.1:{0}: {1}")]
    Serve(u16, io::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Save(#[from] DecodeError),
    #[error(transparent)]
    Replay(#[from] ReadError),
    #[error("not a Tickback save or replay")]
    Foreign,
    #[error("a bare snapshot or delta carries no schema: have the game write a save file")]
    Bare,
    #[error("a save holds one state, and no events")]
    SaveHasNoEvents,
    #[error("a save holds one state, and this one is not of tick {0}")]
    SaveOfOtherTick(Tick),
    #[error("the save records no tick, so there is none at which to compare it with a replay")]
    SaveWithoutTick,
    #[error("only the game can compute tick {0} from this replay's inputs")]
    NeedsGame(Tick),
    #[error("no entity has the id {0} in this state")]
    NoSuchEntity(PersistentId),
    #[error("it exists already, and is never overwritten")]
    Exists,
    #[error("a save holds one state, so there is nothing to trim")]
    SaveHasNoRange,
    #[error("tick {0} is outside the log, which has the ticks {1} to {2}")]
    NoSuchTick(Tick, Tick, Tick),
    #[error("it has only the ticks {0} to {1}, and none of those asked for")]
    OutsideTicks(Tick, Tick),
    #[error("{0}; choose other ticks, or run `tickback recover` first")]
    DamagedTicks(Damage),
    #[error("these ticks hold damage ({0}); choose others, or run `tickback recover` first")]
    DamagedCopy(DamageKind),
    #[error("it has no field {path}: {hint}")]
    NoSuchField { path: String, hint: String },
    #[error("no stored state in these ticks has {0}")]
    NeverStored(String),
    #[error("no state in it is intact")]
    NothingIntact,
    #[error("cannot copy it to a temporary file: {0}")]
    Spool(io::Error),
    #[error("a pipe is read up to {0} bytes, and this one has more: give a file")]
    PipeTooLong(u64),
}

/// Names the file that a result is about.
pub trait About<T> {
    fn about(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<Cause>> About<T> for std::result::Result<T, E> {
    fn about(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::File { path: path.into(), cause: cause.into() })
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Output(error.into())
    }
}
