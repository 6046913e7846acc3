//! What needs bevy_app: the plugins, and registering from any plugin.

mod audit;
pub(crate) mod autosave;
mod client;
mod driver;
mod ext;
pub(crate) mod fraction;
mod global_transforms;
mod message_history;
mod message_places;
mod messages;
pub(crate) mod news;
mod pacer;
pub(crate) mod pacing;
mod plugin;
pub(crate) mod recording;
mod registry;
mod server;
mod states;
pub(crate) mod suspects;
mod sync_test;

pub use audit::Unregistered;
pub use client::{ClientMatch, ClientPlugin, MismatchMessage};
pub use driver::{DriverMatch, DriverPlugin, DriverSystems};
pub use ext::SaveAppExt;
pub use fraction::TickFraction;
pub use news::{DesyncMessage, EffectMessage, EntityMessage, LocalInputs};
pub use pacer::{Pacing, PacingPlugin, PacingStatistics};
pub use plugin::TickbackPlugin;
pub use server::{ServerMatch, ServerPlugin};
pub use sync_test::SyncTestPlugin;
