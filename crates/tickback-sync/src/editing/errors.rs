//! What can go wrong in a session.

use tickback_core::{CaptureError, DecodeError, Persist, PersistentId, RestoreError, ValueError};

use super::SessionId;

/// Why an edit was not applied. `T` is the game's [`Refusal`](super::Rules::Refusal).
#[derive(Debug, Clone, PartialEq, Eq, Persist, thiserror::Error)]
#[persist(crate = tickback_core)]
#[non_exhaustive]
// The order of variants is part of the protocol.
pub enum Rejection<T> {
    /// The game's `permit` or `apply` refused it.
    #[error("the game refused the edit: {0:?}")]
    Refused(T),
    /// The game refused it, with a reason that is over the size limit or cannot be encoded.
    #[error("the game refused the edit, with a reason that cannot be sent")]
    Unexplained,
    /// It touches more regions than the limit.
    #[error("the edit touches more regions than the limit")]
    TooManyRegions,
    /// It touches a region that the world does not have.
    #[error("the edit touches a region outside the world")]
    OutsideWorld,
    /// It would take a region past the size limit, or past one of the store's.
    #[error("the edit would make a region larger than the limit")]
    RegionFull,
    /// It left this entity outside the regions that it touches.
    #[error("the edit left entity {0} outside the regions that it touches")]
    Escaped(PersistentId),
    /// It spawned an entity with an id that is taken.
    #[error("the edit spawned entity {0}, which exists: give each session an id of its own")]
    DuplicateId(PersistentId),
}

/// Why an edit was not submitted. It has changed nothing.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SubmitError<T> {
    /// Too many edits await the host's decision. Try again after an update.
    #[error("{limit} edits await the host, which is the limit: try again later")]
    #[non_exhaustive]
    TooManyPending {
        /// The limit.
        limit: usize,
    },
    /// Too many events are unread.
    #[error("{limit} events or more are unread: take them with `next_event`")]
    #[non_exhaustive]
    UnreadEvents {
        /// The limit.
        limit: usize,
    },
    /// The encoded edit is over the limit.
    #[error("the edit takes {bytes} bytes, which is over the limit of {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// Its size.
        bytes: usize,
        /// The limit.
        limit: usize,
    },
    /// The edit does not survive encoding and decoding.
    #[error("the edit cannot be sent: {0}")]
    Encoding(#[from] ValueError),
    /// The edit does not apply to the world as this peer sees it.
    #[error(transparent)]
    Rejected(Rejection<T>),
    /// A touched region could not be generated or saved.
    #[error(transparent)]
    Region(#[from] RegionError),
}

/// Why a region could not be generated, saved or restored. Regions are named by their `Debug` form.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RegionError {
    /// The client has no seed yet.
    #[error("the host's welcome has not arrived yet")]
    NotJoined,
    /// Too many regions wait to be checked. Try again after an update.
    #[error("{limit} regions wait to be checked, which is the limit: try again later")]
    #[non_exhaustive]
    TooManyWaiting {
        /// The limit.
        limit: usize,
    },
    /// The world has no such region.
    #[error("region {region} is outside the world")]
    #[non_exhaustive]
    OutsideWorld {
        /// The region.
        region: String,
    },
    /// A client would refuse the region's state, so the edit or the generation is undone.
    #[error("region {region} could not be read back: {source}")]
    #[non_exhaustive]
    Unreadable {
        /// The region.
        region: String,
        /// What the client would say.
        source: DecodeError,
    },
    /// The generator spawned an entity that `region_of` puts elsewhere.
    #[error("entity {entity} was generated for region {region}, but does not belong to it")]
    #[non_exhaustive]
    Misplaced {
        /// The region.
        region: String,
        /// The entity.
        entity: PersistentId,
    },
    /// The region's snapshot is over the limit.
    #[error("region {region} takes {bytes} bytes, which is over the limit of {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// The region.
        region: String,
        /// Its size.
        bytes: usize,
        /// The limit.
        limit: usize,
    },
    /// The store could not capture the region.
    #[error(transparent)]
    Capture(#[from] CaptureError),
    /// The store could not restore the region.
    #[error(transparent)]
    Restore(#[from] RestoreError),
}

impl RegionError {
    pub(super) fn unreadable(region: impl std::fmt::Debug, source: DecodeError) -> Self {
        Self::Unreadable { region: format!("{region:?}"), source }
    }
}

/// Why a host could not be set up as asked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// A client was given [`PlayerId::HOST`](super::PlayerId::HOST).
    #[error("player 0 is the host: number the clients from 1")]
    HostAsClient,
    /// A saved world can be adopted only before anything else happens.
    #[error("the host already has regions or players: adopt the saved world first")]
    AlreadyStarted,
    /// An entity of a region was spawned by neither the generator nor an edit.
    #[error("entity {0} is in a region but has a counted id, which could clash on a client")]
    CountedId(PersistentId),
}

/// Why a connection ended. The world is sound, and a new connection goes on from there.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ProtocolError {
    /// The bytes are not a message, or not one that may come now.
    #[error("malformed message: {0}")]
    Malformed(&'static str),
    /// An edit, a region's name or a refusal is not a value of its type.
    #[error("a message holds an invalid value: {0}")]
    Value(#[from] ValueError),
    /// A size or a count is past the [`EditLimits`](super::EditLimits).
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
    /// The two ends differ in something that they must share.
    #[error("the peer's {what} is {found}, but ours is {expected}")]
    #[non_exhaustive]
    Incompatible {
        /// What differs.
        what: &'static str,
        /// Its value here.
        expected: u64,
        /// Its value at the other end.
        found: u64,
    },
    /// The host has been restarted, or is another one.
    #[error("the host runs session {}: join it with a new client and an empty world", found.0)]
    #[non_exhaustive]
    WrongSession {
        /// The session that the client has joined.
        expected: SessionId,
        /// The host's session.
        found: SessionId,
    },
    /// The host's snapshot of a region failed validation.
    #[error("the snapshot of region {region} is invalid: {source}")]
    #[non_exhaustive]
    InvalidRegion {
        /// The region's `Debug` form.
        region: String,
        /// What is wrong with it.
        source: DecodeError,
    },
    /// The host's snapshot of a region holds an entity that is not the region's.
    #[error("the snapshot of region {region} holds entity {entity}, which does not belong to it")]
    #[non_exhaustive]
    ForeignEntity {
        /// The region's `Debug` form.
        region: String,
        /// The entity.
        entity: PersistentId,
    },
    /// The client is too far behind.
    #[error("the client has fallen more than {limit} bytes behind")]
    #[non_exhaustive]
    Stalled {
        /// The limit, in bytes.
        limit: usize,
    },
    /// The host has ended the connection.
    #[error("the host has ended the connection: {reason:?}")]
    #[non_exhaustive]
    Closed {
        /// The host's text. Escape it before showing it.
        reason: String,
    },
    /// This end could not do what a message called for.
    #[error(transparent)]
    Region(#[from] RegionError),
}

impl ProtocolError {
    pub(super) fn check(unit: &'static str, found: u64, limit: usize) -> Result<(), Self> {
        let limit = limit as u64;
        if found > limit { Err(Self::OverLimit { unit, found, limit }) } else { Ok(()) }
    }

    pub(super) fn require(condition: bool, otherwise: &'static str) -> Result<(), Self> {
        if condition { Ok(()) } else { Err(Self::Malformed(otherwise)) }
    }

    pub(super) fn agree(what: &'static str, expected: u64, found: u64) -> Result<(), Self> {
        if found == expected { Ok(()) } else { Err(Self::Incompatible { what, expected, found }) }
    }
}
