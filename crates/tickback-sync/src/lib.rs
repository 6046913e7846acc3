//! Keeps peers' worlds in step, as plain state machines with no sockets or clocks. Use it through
//! the `tickback` crate, which re-exports each module.
//!
//! Choose one way to share a world:
//!
//! | if | use | and start from |
//! |---|---|---|
//! | every peer runs the whole game, and only inputs travel | [`rollback`] | [`rollback::Driver`] |
//! | a server has the last word, or hides state | [`prediction`] | [`prediction::Server`], [`prediction::Client`] |
//! | players edit a large world that comes from a seed | [`editing`] | [`editing::Rules`] |
//!
//! Then [`pacing::Pacer`] says how many ticks a frame runs, and [`presentation::Presenter`] what to
//! draw between them.
#![forbid(unsafe_code)]

pub mod editing;
pub mod pacing;
mod player;
pub mod prediction;
pub mod presentation;
pub mod rollback;
mod view;
