//! What can go wrong in serving a session.

use ggrs::GgrsError;
use tickback_core::{DecodeError, Tick};

use crate::rollback::{AdvanceError, PlayerId};

/// Why a session's requests could not be served.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// ggrs refused to advance.
    #[error(transparent)]
    Ggrs(#[from] GgrsError),
    /// The world could not be captured or restored. ggrs has moved on, so start a new session.
    #[error(transparent)]
    Advance(#[from] AdvanceError),
    /// Some requests were not served, or the session is not the one that the driver started with.
    #[error(
        "ggrs is at tick {found} and the world at tick {expected}: serve every request of one session"
    )]
    #[non_exhaustive]
    OutOfStep {
        /// The tick that the world is at.
        expected: Tick,
        /// The tick that the session's requests start at.
        found: Tick,
    },
    /// Players are disconnected, and ggrs cannot go on without a panic or a desync. The session has
    /// been closed, and the world is as the last advance left it. Every advance gives this error
    /// until [`play_on`](super::GgrsDriver::play_on) or a restart.
    #[error(
        "{} disconnected, and the session cannot go on: call `play_on` with one peer's `handover`",
        listed(players)
    )]
    #[non_exhaustive]
    PlayersLeft {
        /// Those that this peer has lost.
        players: Vec<PlayerId>,
    },
    /// ggrs splits a packet evenly among its players, so the peers or spectators cannot read these
    /// inputs. Every advance gives this error until a restart.
    #[error(
        "the inputs of tick {tick} take {smallest} to {largest} bytes, but ggrs needs one size for all: \
         use a struct of numbers, not an `Option` or an enum with fields"
    )]
    #[non_exhaustive]
    UnevenInputs {
        /// The first tick in which they differ.
        tick: Tick,
        /// The size of the smallest input, as ggrs encodes it.
        smallest: u64,
        /// The size of the largest.
        largest: u64,
    },
    /// The new session has another number of players than the handover.
    #[error("the handover is for {expected} players, but the session has {found}")]
    #[non_exhaustive]
    PlayerCount {
        /// The handover's.
        expected: usize,
        /// The session's.
        found: usize,
    },
    /// A handover could not be made or read.
    #[error("invalid handover: {0}")]
    Handover(#[source] DecodeError),
}

fn listed(players: &[PlayerId]) -> String {
    match Vec::from_iter(players.iter().map(PlayerId::to_string)).as_slice() {
        [] => "a peer has".into(),
        [one] => format!("player {one} has"),
        all => format!("players {} have", all.join(", ")),
    }
}
