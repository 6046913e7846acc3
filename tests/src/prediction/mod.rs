//! A game under a server, on a simulated network.

pub mod fixture;
pub mod network;
pub mod packets;
pub mod rules;
