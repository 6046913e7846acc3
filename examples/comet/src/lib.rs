//! Comet without its window: the rules, a bot, and a match over a network.
//!
//! [`net::Peer`] is the place to start. It joins Tickback's driver, pacer and presenters in one frame.

pub mod bot;
pub mod dice;
pub mod net;
pub mod rules;

/// Whatever ends the game. It is only ever shown.
pub type Error = Box<dyn std::error::Error>;
