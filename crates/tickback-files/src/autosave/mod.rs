//! Saving without a hitch, and loading the newest sound save.
//!
//! An [`Autosaver`] captures on the game's thread. Its own thread checks, encodes and writes the
//! snapshot, removes old saves, and leaves a [`Report`]. At the next start, [`load_newest`] finds
//! the save to go on from. Both take the same [`AutosaveOptions`].

mod error;
mod handoff;
mod names;
mod options;
mod reading;
mod report;
mod rotation;
mod saver;
mod search;
mod skipped;
mod writer;

pub use error::AutosaveError;
pub use options::AutosaveOptions;
pub use report::Report;
pub use saver::Autosaver;
pub use search::{Newest, Search, load_newest};
pub use skipped::{SkipReason, Skipped};
