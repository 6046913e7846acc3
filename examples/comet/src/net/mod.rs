//! A match between two peers: over UDP, or against a bot in the same process.

mod lane;
mod packet;
mod peer;
mod session;
mod udp;

pub use lane::Conditions;
pub use peer::{Peer, Status, WINDOW};
pub use session::Session;
pub use udp::Udp;
