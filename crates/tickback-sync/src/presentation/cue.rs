//! What a replay tells a presenter.

use tickback_core::Tick;

/// What a replay's playback has done, for [`Presenter::follow`](super::Presenter::follow).
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Cue {
    /// The world was put at a tick that need not follow from the last. Playing in reverse does so
    /// for every tick.
    Jumped,
    /// The world has gone from this tick to the next.
    Stepped(Tick),
    /// The frame is to be drawn this far from the tick before the world's to the world's.
    Draw(f32),
}
