//! What can go wrong in playing a log.

use std::fmt;

use tickback_core::{
    CaptureError, DecodeError, Fingerprint, MigrateError, RestoreError, ScopeError, StateHash,
    ValueError, WorldId,
};

use crate::{Position, ReadError, ReplayerError};

/// Why a log could not be played.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlayError {
    /// The log could not be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The log's inputs are not known to give the same states in this build.
    #[error("the inputs are from another build: {}. {}", listed(mismatches), advice(mismatches))]
    #[non_exhaustive]
    WrongBuild {
        /// What differs.
        mismatches: Vec<BuildMismatch>,
    },
    /// The log is of another world than the store.
    #[error("the log is of world {found}, not of world {expected}")]
    #[non_exhaustive]
    WrongWorld {
        /// The store's world.
        expected: WorldId,
        /// The log's world.
        found: WorldId,
    },
    /// A state cannot be loaded under this build's schema.
    #[error("the log has schema {found} and this build has {expected}: {source}")]
    #[non_exhaustive]
    WrongSchema {
        /// The store's schema.
        expected: Fingerprint,
        /// The log's schema.
        found: Fingerprint,
        /// What is in the way.
        source: MigrateError,
    },
    /// The state can only be computed, and there is no replayer to do it.
    #[error(
        "the state at {target} takes the game to compute; the last one stored is at {stored_at}"
    )]
    #[non_exhaustive]
    NeedsReplayer {
        /// The position that was asked for.
        target: Position,
        /// The latest stored state before it.
        stored_at: Position,
    },
    /// A scoped log is always reconciled within its scope, and never touches a transient.
    #[error("the log is scoped, so a seek takes only the default restore options")]
    ScopedLog,
    /// More steps would have to run than the options allow.
    #[error("{steps} steps from the last stored state is over the limit of {limit}")]
    #[non_exhaustive]
    TooFar {
        /// The steps needed.
        steps: u64,
        /// The limit.
        limit: u64,
    },
    /// The world does not have the hash that was recorded.
    #[error(
        "playback has diverged at {position}: the world has hash {found}, but {recorded} was recorded"
    )]
    #[non_exhaustive]
    Diverged {
        /// Where the hash was recorded.
        position: Position,
        /// The recorded hash.
        recorded: StateHash,
        /// The world's hash.
        found: StateHash,
    },
    /// An input is not a value of the replayer's type.
    #[error("the input at {position} cannot be read: {source}")]
    #[non_exhaustive]
    Input {
        /// The entry.
        position: Position,
        /// The reason.
        source: ValueError,
    },
    /// The game's replayer failed.
    #[error("the replayer failed: {0}")]
    Replayer(#[source] ReplayerError),
    /// The log holds no hash or checkpoint after its first state, so a check would prove nothing.
    #[error("the log has nothing after its first state to compare with")]
    NothingToCompare,
    /// A ghost's scope shares no component with the recording's.
    #[error("the ghost's scope covers no component that was recorded")]
    EmptyScope,
    /// A ghost's ids could not be mapped, as when two recorded ids are bound to one entity.
    #[error("the ghost's ids cannot be mapped: {0}")]
    Remap(#[source] DecodeError),
    /// Every issuer of the live world has handed out ids, so none is free for a ghost.
    #[error("no issuer is unused: give the ghost one with `with_issuer`")]
    NoFreeIssuer,
    /// A scope does not fit the schema.
    #[error(transparent)]
    Scope(#[from] ScopeError),
    /// A state could not be restored.
    #[error(transparent)]
    Restore(#[from] RestoreError),
    /// The world could not be captured or hashed.
    #[error(transparent)]
    Capture(#[from] CaptureError),
    /// A state migration has put values where a scoped log's scope would leave them unplayed.
    #[error(
        "a state migration has written outside the log's scope: give today's scope to `with_migrated_scope`"
    )]
    MigratedOutOfScope,
}

fn advice(mismatches: &[BuildMismatch]) -> &'static str {
    match mismatches {
        [BuildMismatch::Input { .. }] => {
            "Give `with_former_input` an exact copy of the recorded input type"
        }
        [.., BuildMismatch::Input { .. }] => {
            "To play them, use `allow_other_build`, and give `with_former_input` an exact copy of the recorded input type"
        }
        _ => "To play them all the same, use `allow_other_build`",
    }
}

fn listed(mismatches: &[BuildMismatch]) -> String {
    mismatches.iter().map(BuildMismatch::to_string).collect::<Vec<_>>().join("; ")
}

/// A fingerprint in a log's header that is not this build's.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildMismatch {
    /// The texts that name the builds differ.
    #[error("the build fingerprint differs (recorded by {recorded:?}, played by {current:?})")]
    #[non_exhaustive]
    Build {
        /// The log's.
        recorded: String,
        /// This build's.
        current: String,
    },
    /// The saved types differ.
    #[error("the schema fingerprint differs (recorded {recorded}, now {current})")]
    #[non_exhaustive]
    Schema {
        /// The log's.
        recorded: Fingerprint,
        /// This build's.
        current: Fingerprint,
    },
    /// The input types differ.
    #[error("the input fingerprint differs (recorded {recorded}, now {current})")]
    #[non_exhaustive]
    Input {
        /// The log's.
        recorded: Fingerprint,
        /// This build's.
        current: Fingerprint,
    },
}

/// Where a failure has left the world.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standing {
    /// As it was before the call.
    Unchanged,
    /// Played up to this position, and no further.
    At(Position),
    /// Played up to this position, and then left by the replayer in the middle of an input or a step.
    Interrupted(Position),
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unchanged => write!(f, "the world is unchanged"),
            Self::At(position) => write!(f, "the world stands at {position}"),
            Self::Interrupted(position) => write!(f, "the world was interrupted after {position}"),
        }
    }
}

/// Why playback stopped, and where.
#[derive(Debug, thiserror::Error)]
#[error("{cause} ({standing})")]
#[non_exhaustive]
pub struct SeekError {
    /// What went wrong.
    #[source]
    pub cause: PlayError,
    /// Where the world stands.
    pub standing: Standing,
}
