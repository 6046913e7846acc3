//! What can go wrong in recording.

use std::io;
use std::sync::Arc;

use tickback_core::{
    CaptureError, DecodeError, Fingerprint, ScopeError, Tick, ValueError, WorldId,
};

use crate::{Position, ReadError};

/// Why something was not recorded. Unless it is [`Write`](Self::Write) or
/// [`Unreadable`](Self::Unreadable), the recorder is as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RecordError {
    /// The storage failed, or a log in memory is full. Recording has stopped, and every later call
    /// gives this error. What was flushed before is safe.
    #[error("the replay could not be written: {0}")]
    Write(#[source] Arc<io::Error>),
    /// A reader would refuse a state or an input, so it was not written. Recording has stopped, and
    /// every later call gives this error. The log is finished, with all that came before.
    #[error("what was recorded at {position} could not be read back: {source}")]
    #[non_exhaustive]
    Unreadable {
        /// Where it would have been.
        position: Position,
        /// What a reader would say.
        source: DecodeError,
    },
    /// The file to append to is of another game or another kind of recording. It is untouched.
    #[error("the replay was recorded with another {what}, so recording cannot go on in it")]
    #[non_exhaustive]
    OtherHeader {
        /// The part of the header that differs.
        what: &'static str,
    },
    /// The writer thread has not caught up, and the options say not to wait for it.
    #[error("the writer thread is behind: nothing was recorded")]
    Behind,
    /// The log already reaches past the tick.
    #[error("tick {tick} is before the end of the log at {end}: truncate it first")]
    #[non_exhaustive]
    OutOfOrder {
        /// The tick given.
        tick: Tick,
        /// The end of the log.
        end: Position,
    },
    /// Another entry has the event key.
    #[error("the entry at {position} already has the event key \"{}\"", key.escape_ascii())]
    #[non_exhaustive]
    DuplicateKey {
        /// The key.
        key: Vec<u8>,
        /// The entry that has it.
        position: Position,
    },
    /// An input came before any state.
    #[error("an input needs a state to start from: call `record_tick` or `record_outcome` first")]
    NoStartingState,
    /// The options declare no input type, or another.
    #[error(
        "this log is not driven by such inputs: declare their type with `with_inputs`, which for a rollback match is `Inputs<I>`"
    )]
    UndeclaredInput,
    /// The store or the snapshot has another schema than the log.
    #[error("the state has schema {found}, but the log has {expected}")]
    #[non_exhaustive]
    WrongSchema {
        /// The log's schema.
        expected: Fingerprint,
        /// The state's schema.
        found: Fingerprint,
    },
    /// The store or the snapshot is of another world than the log.
    #[error("the state is of world {found}, but the log is of world {expected}")]
    #[non_exhaustive]
    WrongWorld {
        /// The log's world.
        expected: WorldId,
        /// The state's world.
        found: WorldId,
    },
    /// The snapshot holds only a scope, and the log holds the whole world.
    #[error("the snapshot holds only a scope: record with `with_scope`")]
    ScopedSnapshot,
    /// The schema has a type that no file can hold.
    #[error(transparent)]
    Unsavable(DecodeError),
    /// Something is past a limit of the format.
    #[error("{what} takes {bytes} bytes, which is over the limit of {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// What it is.
        what: &'static str,
        /// Its size.
        bytes: usize,
        /// The limit.
        limit: usize,
    },
    /// The tick has 2^32 entries.
    #[error("tick {0} has too many entries")]
    TickFull(Tick),
    /// The world could not be captured.
    #[error(transparent)]
    Capture(#[from] CaptureError),
    /// The scope does not fit the schema.
    #[error(transparent)]
    Scope(#[from] ScopeError),
    /// An input could not be encoded.
    #[error("the input cannot be saved: {0}")]
    Input(#[from] ValueError),
    /// The place to truncate at could not be found, or the file to append to could not be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The options ask for a rolling log, but the recorder is to write a file.
    #[error("only a log in memory can roll: use `Recorder::in_memory`, and `save` it")]
    RollingFile,
    /// A copy of the log could not be saved.
    #[error("the replay could not be saved: {0}")]
    Save(#[source] io::Error),
}

impl RecordError {
    pub(crate) fn check_size(what: &'static str, bytes: usize, limit: usize) -> Result<(), Self> {
        if bytes > limit { Err(Self::TooLarge { what, bytes, limit }) } else { Ok(()) }
    }
}

impl From<io::Error> for RecordError {
    fn from(error: io::Error) -> Self {
        Self::Write(Arc::new(error))
    }
}

/// Why the writer has stopped.
#[derive(Clone)]
pub(super) enum Failure {
    Write(Arc<io::Error>),
    Unreadable(Position, DecodeError),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Write(Arc::new(error))
    }
}

impl From<Failure> for RecordError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Write(error) => Self::Write(error),
            Failure::Unreadable(position, source) => Self::Unreadable { position, source },
        }
    }
}
