//! What a host or a client tells the game.

use super::{EditId, PlayerId, ProtocolError, Rejection, Rules};

/// Something for the game to act on.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event<Region, Effect, Refusal> {
    /// An edit emitted this when this peer first applied it.
    Effect(EditId, Effect),
    /// On the host: any edit has its place in the order, and these events come in that order.
    /// On a client: one of its own has.
    Accepted(EditId),
    /// The host has rejected a client's edit. On its author, the edit has been undone.
    Rejected(EditId, Rejection<Refusal>),
    /// On a client: the region's checksum differs from the host's, and a repair will be asked for.
    Mismatch(Region),
    /// On a client: the region has been replaced by the host's.
    Repaired(Region),
    /// On the host: every edited region is on its way to this player. On a client: they have come.
    Joined(PlayerId),
    /// The connection to this peer has ended. Close the transport, and connect again if you like.
    Dropped(PlayerId, ProtocolError),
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
