//! Tickback's adapter for bevy_ecs 0.20, and with the feature `app` its plugins for bevy_app. Use it
//! as `tickback::bevy_0_20`, and import its [`prelude`].
//!
//! A game takes four steps. `TickbackPlugin` has an example, and `docs/bevy.md` is the guide.
//!
//! 1. Add `TickbackPlugin`, and register what is state through `SaveAppExt`.
//! 2. Give the entities that are saved the component [`Persistent`].
//! 3. Put the game's systems in the schedule [`Simulation`]. Where order matters, use [`QueryById`].
//! 4. Let a plugin run that schedule: `ggrs_0_13::GgrsPlugin`, `DriverPlugin` or `SyncTestPlugin`.
//!
//! | then, to | use |
//! |---|---|
//! | read inputs and emit effects | [`CurrentStep`] |
//! | find an entity by its id | [`Ids`] |
//! | draw smoothly, and keep pace with the peers | `PresentPlugin`, `PacingPlugin` |
//! | predict under a server instead | `ServerPlugin`, `ClientPlugin` |
//! | save now and then | `AutosavePlugin` |
//! | capture and restore by hand, or without an app | [`StoreWorldExt`], [`run_simulation`] |

mod adoption;
#[cfg(feature = "app")]
mod app;
mod archetypes;
mod backend;
mod binding;
mod builtins;
mod changes;
mod clones;
mod column;
mod commands;
mod descendants;
mod despawning;
mod entities;
#[cfg(feature = "app")]
mod excused;
#[cfg(all(feature = "app", feature = "ggrs-0-13"))]
pub mod ggrs_0_13;
mod hierarchy;
mod ids;
mod keepsakes;
mod links;
mod markers;
mod mending;
mod park_requests;
mod parking;
mod phase;
#[cfg(feature = "app")]
mod presentation;
mod progress;
mod query;
#[cfg(feature = "reflect")]
mod reflected;
mod registration;
mod relations;
mod released;
#[cfg(feature = "replay")]
mod replay;
mod resources;
mod source_order;
mod step;
mod tick_hooks;
#[cfg(feature = "app")]
mod time;
#[cfg(feature = "app")]
mod transform;
mod transients;
#[cfg(feature = "app")]
mod watchers;
mod world;

#[cfg(feature = "app")]
pub use app::autosave::{AutosaveMessage, AutosavePlugin, Autosaving};
#[cfg(feature = "app")]
pub use app::{
    ClientMatch, ClientPlugin, DesyncMessage, DriverMatch, DriverPlugin, DriverSystems,
    EffectMessage, EntityMessage, LocalInputs, MismatchMessage, Pacing, PacingPlugin,
    PacingStatistics, SaveAppExt, ServerMatch, ServerPlugin, SyncTestPlugin, TickFraction,
    TickbackPlugin, Unregistered,
};
pub use backend::Bevy;
pub use builtins::SchemaBuilderExt;
pub use commands::{ParkCommandExt, SpawnCommandExt};
pub use hierarchy::ParentLink;
pub use ids::{Ids, IdsMut, Persistent};
pub use phase::{Restoring, restoring};
#[cfg(all(feature = "app", feature = "replay"))]
pub use presentation::ReplayPlayback;
#[cfg(feature = "app")]
pub use presentation::{PresentPlugin, PresentSystems, Presented, Teleports};
pub use query::{QueryById, QueryByIdIter};
#[cfg(feature = "reflect")]
pub use reflected::Reflected;
pub use registration::BevySchemaExt;
#[cfg(feature = "replay")]
pub use replay::{ReplayResource, ReplayWorldExt, SimulationReplayer};
pub use step::{CurrentStep, run_step};
#[cfg(feature = "app")]
pub use time::Timestep;
pub use transients::{Transient, TransientFilter};
pub use world::{Simulation, SimulationTick, StoreWorldExt, run_simulation};

/// A schema for Bevy.
pub type Schema = tickback_core::Schema<Bevy>;
/// A store for a Bevy `World`. Saved resources are the world's own.
pub type Store = tickback_core::Store<Bevy>;

/// What most games on Bevy need. Import it in place of `tickback::prelude`, which is for hecs.
pub mod prelude {
    pub use tickback_core::{
        Arena, Persist, PersistentId, QueryOrder, Snapshot, Tick, TransientPolicy, WorldId,
    };

    #[cfg(feature = "replay")]
    pub use crate::ReplayWorldExt as _;
    pub use crate::{
        BevySchemaExt as _, Ids, IdsMut, ParkCommandExt as _, Persistent, QueryById, Schema,
        SchemaBuilderExt as _, Simulation, SimulationTick, SpawnCommandExt as _, Store,
        StoreWorldExt as _, Transient, run_simulation,
    };
    #[cfg(feature = "app")]
    pub use crate::{SaveAppExt as _, TickbackPlugin};
}
