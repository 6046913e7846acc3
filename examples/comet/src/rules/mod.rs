//! The simulation. It knows no clock, socket or screen, and its arithmetic is `+ - * /` and `sqrt`,
//! which give the same bits everywhere. Lengths are pixels of a 1280 by 720 window, and times are ticks.

mod event;
pub mod field;
mod motion;
mod play;
mod rewind;
mod state;

pub use event::{Event, Kind};
pub use play::new_world;
pub use rewind::Tape;
pub use state::{Body, Brick, Comet, Input, Phase, Rewind, Score, Ship, Side};

/// The length of a tick.
pub const TIMESTEP: std::time::Duration = std::time::Duration::from_nanos(16_666_667);
