//! What a host or a client tells the game.

use super::{EditId, PlayerId, ProtocolError, Rejection, Rules};

/// Something for the game to act on. The parameters are those types of its [`Rules`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event<Region, Effect, Refusal> {
    /// An edit emitted an effect when this peer first applied it.
    #[non_exhaustive]
    Effect {
        /// The edit.
        edit: EditId,
        /// What to show or play.
        effect: Effect,
    },
    /// On the host: any edit has its place in the order, and these events come in that order.
    /// On a client: one of its own has.
    #[non_exhaustive]
    Accepted {
        /// The edit.
        edit: EditId,
    },
    /// The host has rejected a client's edit. On its author, the edit has been undone.
    #[non_exhaustive]
    Rejected {
        /// The edit.
        edit: EditId,
        /// The reason.
        rejection: Rejection<Refusal>,
    },
    /// On a client: a region's checksum differs from the host's, and a repair will be asked for.
    #[non_exhaustive]
    Desync {
        /// The region.
        region: Region,
    },
    /// On a client: a region has been replaced by the host's.
    #[non_exhaustive]
    Repaired {
        /// The region.
        region: Region,
    },
    /// On the host: every edited region is on its way to a player. On a client: they have come.
    #[non_exhaustive]
    Joined {
        /// Who has joined.
        player: PlayerId,
    },
    /// A connection has ended. Close the transport, and connect again if you like.
    #[non_exhaustive]
    Dropped {
        /// The other end. On a client it is [`PlayerId::HOST`].
        player: PlayerId,
        /// The reason.
        error: ProtocolError,
    },
}

pub(super) type EventOf<R> =
    Event<<R as Rules>::Region, <R as Rules>::Effect, <R as Rules>::Refusal>;

/// Totals since a host or a client was made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// How often a client undid pending edits because the host put another edit first.
    pub reorders: u64,
    /// Regions that a client has had repaired, or that the host has sent as repairs.
    pub repairs: u64,
    /// Region snapshots that a client has received or the host has queued, for joining or repair.
    pub snapshots: u64,
    /// The bytes that `next_message` has returned.
    pub bytes_sent: u64,
}
