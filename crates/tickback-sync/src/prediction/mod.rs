//! Prediction under a server, for games that have an authority, hide state from their players, or
//! are not fully deterministic.
//!
//! A [`Server`] runs the game and sends each player a [`Scope`](tickback_core::Scope) of it. A
//! [`Client`] runs the same step ahead of the server on the entities that it controls, corrects
//! them when the server disagrees, and shows the rest through a [`View`]. Both exchange packets that
//! may be lost, repeated or reordered, and have no socket or clock.
//!
//! The step is that of [`rollback`](crate::rollback). `docs/prediction.md` is the guide.

mod client;
mod effect;
mod errors;
mod limits;
mod packets;
mod server;
mod update;
mod wire;

pub use client::{Client, ClientAdvance, ClientOptions, Mismatch};
pub use effect::ServerEffect;
pub use errors::{ClientError, PacketError, ServerError};
pub use server::{Server, ServerOptions};

pub use crate::view::View;
