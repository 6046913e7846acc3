//! Keeps peers' worlds in step, as plain state machines with no sockets or clocks.
//! Use it through the `tickback` crate.
#![forbid(unsafe_code)]

pub mod editing;
pub mod pacing;
mod player;
pub mod prediction;
pub mod presentation;
pub mod rollback;
mod view;
