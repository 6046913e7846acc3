//! Pacing, alone and on simulated networks.
#![allow(missing_docs)]

mod alone;
mod delay;
mod ggrs_sessions;
mod network;
mod notes;
mod peers;
