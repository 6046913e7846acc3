//! What to draw between ticks, and after a rollback.
//!
//! A [`Presenter`] keeps one component of every entity as it was at the last two ticks, and
//! [blends](Blend) them at any frame rate. When a rollback changes them, it eases from what was
//! shown to what is now true. It only reads the world, and has no clock.
//!
//! `docs/presentation.md` is the guide.

mod cue;
mod options;
mod presenter;
mod sample;
mod slots;
mod tracks;

pub use cue::Cue;
pub use options::PresentOptions;
pub use presenter::Presenter;
pub use sample::NotSaved;
#[doc(inline)]
pub use tickback_core::__private::{Angle, Blend};
