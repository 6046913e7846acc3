//! Pacing: how many ticks a frame runs, and how far between two ticks it is drawn.
//!
//! | to | use |
//! |---|---|
//! | turn the time gone by into ticks | [`Pacer::update`], [`Pacer::fraction`] |
//! | stay at the peers' tick | [`PacingNote`], or under ggrs `Pacer::observe_session` |
//! | stay where a server wants this client | [`Pacer::steer`] |
//! | let input delay follow the round trip | [`PacingOptions::with_input_delay`] |
//! | fill an overlay | [`Statistics`] |
//!
//! Nothing here reads a clock or touches saved state. `docs/pacing.md` is the guide.

mod delay;
#[cfg(feature = "ggrs-0-13")]
pub mod ggrs_0_13;
mod note;
mod options;
mod pacer;
mod peers;
mod route;
mod statistics;
mod stretch;

pub use note::PacingNote;
pub use options::PacingOptions;
pub use pacer::Pacer;
pub use statistics::{PeerStatistics, Statistics};
