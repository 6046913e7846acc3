//! What can go wrong in a driver.

use tickback_core::{CaptureError, RestoreError, Tick, TickNotHeld};

use super::PlayerId;

/// Why an input was refused. The driver and the world are unchanged.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// The player has not joined by that tick, has left, or has been given up.
    #[error("player {player} is not in the match at tick {tick}")]
    #[non_exhaustive]
    NotPlaying {
        /// Who sent it.
        player: PlayerId,
        /// The input's tick.
        tick: Tick,
    },
    /// The player already has another input for that tick.
    #[error("player {player} already has another input for tick {tick}")]
    #[non_exhaustive]
    Conflict {
        /// Who sent it.
        player: PlayerId,
        /// The input's tick.
        tick: Tick,
    },
    /// The tick is final, and too long ago to tell whether the input is a duplicate.
    #[error(
        "player {player}'s input for tick {tick} is too old: inputs are held from tick {oldest}"
    )]
    #[non_exhaustive]
    TooOld {
        /// Who sent it.
        player: PlayerId,
        /// The input's tick.
        tick: Tick,
        /// The oldest tick whose inputs are held.
        oldest: Tick,
    },
    /// The tick is further ahead than the input lead.
    #[error("player {player}'s input for tick {tick} is too far ahead: the limit is tick {newest}")]
    #[non_exhaustive]
    TooFarAhead {
        /// Who sent it.
        player: PlayerId,
        /// The input's tick.
        tick: Tick,
        /// The newest tick that is accepted now.
        newest: Tick,
    },
}

/// Why a player could not join or leave. The driver is unchanged.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RosterError {
    /// The tick is already final.
    #[error("tick {tick} is final: players can join or leave from tick {confirmed} on")]
    #[non_exhaustive]
    AlreadyConfirmed {
        /// The tick that was asked for.
        tick: Tick,
        /// The first tick that is not final.
        confirmed: Tick,
    },
    /// The player has joined at another tick, and does not leave before this one.
    #[error("player {player} has joined at tick {joins}, and must leave before joining again")]
    #[non_exhaustive]
    AlreadyJoined {
        /// The player.
        player: PlayerId,
        /// When the player joined.
        joins: Tick,
    },
    /// The player already leaves at another tick.
    #[error("player {player} already leaves at tick {leaves}")]
    #[non_exhaustive]
    AlreadyLeaving {
        /// The player.
        player: PlayerId,
        /// When the player leaves.
        leaves: Tick,
    },
    /// The player does not join before that tick.
    #[error("player {player} does not join before tick {tick}")]
    #[non_exhaustive]
    NotJoined {
        /// The player.
        player: PlayerId,
        /// The tick that was asked for.
        tick: Tick,
    },
    /// There is no seat left.
    #[error("the match has room for {limit} players")]
    #[non_exhaustive]
    Full {
        /// The limit.
        limit: usize,
    },
}

/// Why a peer's hash cannot be compared.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HashError {
    /// The peer's release of Tickback defines the hash otherwise, so equal states would differ.
    #[error("the hash is of version {found}, but this build computes version {supported}")]
    #[non_exhaustive]
    Version {
        /// The version of the peer's hash.
        found: u32,
        /// The version that this build computes.
        supported: u32,
    },
    /// This peer does not hash that tick.
    #[error(
        "tick {tick} is not hashed here, where the interval is {interval}: give all peers the same"
    )]
    #[non_exhaustive]
    OffInterval {
        /// The hash's tick.
        tick: Tick,
        /// This peer's interval; 0 if it compares nothing.
        interval: u64,
    },
    /// The tick is final, and this peer has no hash of it, or has none any more.
    #[error("the hash of tick {tick} is not held")]
    #[non_exhaustive]
    NotHeld {
        /// The hash's tick.
        tick: Tick,
    },
    /// The tick is further ahead than the input lead.
    #[error("the hash of tick {tick} is too far ahead: the limit is tick {newest}")]
    #[non_exhaustive]
    TooFarAhead {
        /// The hash's tick.
        tick: Tick,
        /// The newest tick that is accepted now.
        newest: Tick,
    },
    /// Too many hashes are waiting for their ticks to become final.
    #[error("{limit} hashes are already waiting to be compared")]
    #[non_exhaustive]
    TooManyWaiting {
        /// The limit.
        limit: usize,
    },
}

/// Why a driver could not advance, recover or restart.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AdvanceError {
    /// The world could not be captured.
    #[error(transparent)]
    Capture(#[from] CaptureError),
    /// A snapshot could not be restored.
    #[error(transparent)]
    Restore(#[from] RestoreError),
    /// The snapshot to roll back to is gone.
    #[error(transparent)]
    NotHeld(#[from] TickNotHeld),
    /// The inputs that lead from the snapshot to the present are gone. Ask for a newer snapshot.
    #[error("cannot recover from tick {tick}: inputs are held from tick {oldest}")]
    #[non_exhaustive]
    SnapshotTooOld {
        /// The snapshot's tick.
        tick: Tick,
        /// The oldest tick whose inputs are held.
        oldest: Tick,
    },
    /// The snapshot does not fit a slot, and slots may not grow that far.
    #[error("the snapshot needs {needed} bytes, but a slot may hold only {available}")]
    #[non_exhaustive]
    SnapshotTooLarge {
        /// The size of the snapshot.
        needed: usize,
        /// The most that a slot may hold.
        available: usize,
    },
}
