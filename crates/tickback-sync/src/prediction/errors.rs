//! What can go wrong between a server and its clients.

use tickback_core::{CaptureError, DecodeError, RestoreError, ValueError, WorldId};

use crate::player::PlayerId;

/// Why a packet was refused. The connection goes on as if it had been lost.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PacketError {
    /// The bytes are not a packet of this protocol, or say what cannot be.
    #[error("malformed packet: {0}")]
    Malformed(&'static str),
    /// A size or a count is past its bound.
    #[error("{found} {unit} is over the limit of {limit}")]
    #[non_exhaustive]
    OverLimit {
        /// What is counted.
        unit: &'static str,
        /// The count.
        found: u64,
        /// The limit.
        limit: u64,
    },
    /// An input or an effect is not a value of its type.
    #[error("a packet holds an invalid value: {0}")]
    Value(#[from] ValueError),
    /// The server's state is unsound, or of another schema.
    #[error("the server's state cannot be read: {0}")]
    State(#[from] DecodeError),
    /// The server's store is for another world.
    #[error("the server runs world {found}, but this client's store is for world {expected}")]
    #[non_exhaustive]
    WrongWorld {
        /// The client's world.
        expected: WorldId,
        /// The server's.
        found: WorldId,
    },
    /// The sender is not connected.
    #[error("player {0} is not connected")]
    NotConnected(PlayerId),
}

/// Why a server could not do as asked. It goes on, and no other player is affected.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ServerError {
    /// The player is not connected.
    #[error("player {0} is not connected")]
    NotConnected(PlayerId),
    /// The player's number is too high to have an [issuer](PlayerId::issuer) of its own.
    #[error("player {0} has too high a number: number the players below 32,768")]
    HighNumber(PlayerId),
    /// A size or a count is past its bound.
    #[error("{found} {unit} is over the limit of {limit}")]
    #[non_exhaustive]
    OverLimit {
        /// What is counted.
        unit: &'static str,
        /// The count.
        found: usize,
        /// The limit.
        limit: usize,
    },
    /// A player's scope could not be captured.
    #[error("cannot capture the scope of player {player}: {source}")]
    #[non_exhaustive]
    Capture {
        /// The player.
        player: PlayerId,
        /// The reason.
        source: CaptureError,
    },
    /// A client would refuse its state, as for its size.
    #[error("cannot send player {player} its state: {source}")]
    #[non_exhaustive]
    Unreadable {
        /// The player.
        player: PlayerId,
        /// What the client would say.
        source: DecodeError,
    },
    /// An effect does not survive encoding and decoding. It is left out.
    #[error("an effect cannot be sent: {0}")]
    Effect(ValueError),
}

impl ServerError {
    pub(super) fn check(unit: &'static str, found: usize, limit: usize) -> Result<(), Self> {
        if found > limit { Err(Self::OverLimit { unit, found, limit }) } else { Ok(()) }
    }
}

/// Why a client could not start or advance.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// A client holds only a part of the world, so its queries cannot have the server's order.
    #[error("a client's store must order by id: make it `with_order(QueryOrder::ById)`")]
    ExactOrder,
    /// A tolerance is for a type that is not a saved component. It holds the Rust type's name.
    #[error("`{0}` has a tolerance, but is not a component of the schema")]
    NotAComponent(&'static str),
    /// The input does not survive encoding and decoding. Nothing has changed.
    #[error("the input cannot be sent: {0}")]
    Input(ValueError),
    /// The encoded input is over the limit. Nothing has changed.
    #[error("the input takes {bytes} bytes, which is over the limit of {limit}")]
    #[non_exhaustive]
    InputTooLarge {
        /// Its size.
        bytes: usize,
        /// The limit.
        limit: usize,
    },
    /// The predicted entities could not be captured. The server's next state replaces them.
    #[error(transparent)]
    Capture(#[from] CaptureError),
    /// The server's state could not be restored. Its next one is tried.
    #[error(transparent)]
    Restore(#[from] RestoreError),
}
