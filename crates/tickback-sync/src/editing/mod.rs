//! Shared editing of a world that every peer generates from a seed.
//!
//! The game describes its world as [`Rules`]. A [`Client`] applies its own edits at once, and the
//! [`Host`] decides their order. Where that differs from the client's, the client restores the
//! regions concerned and applies the edits again. Checksums find regions that have drifted, and the
//! host's snapshots repair them.
//!
//! Both ends are state machines. Each frame, give them what arrived (`receive`), let them work
//! (`update`), and take what they have for the network (`next_message`) and for the game
//! (`next_event`). [`Rules`] has an example of both, and `docs/editing.md` is the guide.

mod client;
mod errors;
mod event;
mod host;
mod ids;
mod inbox;
mod limits;
mod message;
mod regions;
mod replica;
mod rules;
mod site;
mod transfer;
mod wire;

pub use client::Client;
pub use errors::{ProtocolError, RegionError, Rejection, SetupError, SubmitError};
pub use event::{Event, Stats};
pub use host::Host;
pub use ids::{EditId, Revision, Seed, SessionId};
pub use limits::EditLimits;
pub use regions::Regions;
pub use rules::Rules;
pub use site::{Generation, Site};

pub use crate::player::PlayerId;

/// The version of the messages. Host and client must have the same.
pub const PROTOCOL_VERSION: u32 = 1;

type World<R> = <<R as Rules>::Backend as tickback_core::backend::Backend>::World;
type Entity<R> = <<R as Rules>::Backend as tickback_core::backend::Backend>::Entity;
type Store<R> = tickback_core::Store<<R as Rules>::Backend>;
