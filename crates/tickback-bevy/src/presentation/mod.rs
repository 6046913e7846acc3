//! Drawing between ticks, and easing corrections, in an app.

mod frame;
#[cfg(feature = "replay")]
mod playback;
mod plugin;
mod presented;
mod teleports;
mod transforms;

pub use frame::PresentSystems;
#[cfg(feature = "replay")]
pub use playback::ReplayPlayback;
pub use plugin::PresentPlugin;
pub use presented::Presented;
pub use teleports::Teleports;
