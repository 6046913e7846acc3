//! Saves and restores an ECS world at close to `memcpy` speed, bit-exact and without allocating.
//!
//! Derive [`Persist`] for your components, register them in a [`Schema`], and give the world a
//! [`Store`]. An [`Arena`] then holds the last few ticks as [`Snapshot`]s, and
//! [`Store::restore`] takes the world back to any of them.
//!
//! ```
//! use tickback::prelude::*;
//!
//! #[derive(Persist)]
//! struct Position { x: f32 }
//!
//! let mut store = Store::new(Schema::builder().component::<Position>().build()?, WorldId(1));
//! let mut world = hecs::World::new();
//! let ball = store.spawn(&mut world, (Position { x: 0.0 },));
//!
//! let mut arena = Arena::new(8, store.size_bound(&world));
//! for tick in (0..5).map(Tick) {
//!     arena.capture(tick, &mut store, &world)?;
//!     world.query_mut::<&mut Position>().into_iter().for_each(|position| position.x += 1.0);
//! }
//!
//! store.restore(&mut world, arena.get(Tick(2))?, TransientPolicy::Keep)?;
//! assert_eq!(world.get::<&Position>(store.entity(&world, ball).unwrap())?.x, 2.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A game on hecs imports [`prelude`], and one on Bevy `bevy_0_20::prelude`. The manual is in the
//! repository's `docs/`: begin with `tutorial.md`, and see `concepts.md` for its words.
//!
//! | to | learn |
//! |---|---|
//! | say what is state | [`Persist`], [`Schema`], [`PersistentId`], [`WorldId`] |
//! | adopt it in an existing game | [`Store::adopt`], [`HoldsWorld`](trait@HoldsWorld), [`Constant`], [`SchemaBuilder::with`] |
//! | iterate in an order that survives a rollback | [`QueryOrder`] |
//! | capture and restore | [`Store`], [`Arena`], [`SizeBound`], [`Tick`], [`Snapshot`], [`TransientPolicy`], [`RestoreReport`] |
//! | pay only for what changes | [`SchemaBuilder::seldom_changed_entities`], [`Paged`], [`Fork`] |
//! | compare | [`StateHash`], [`Diff`] |
//! | save and load | [`mod@file`], [`SaveOptions`], [`SaveFile`], [`LoadOptions`], [`autosave`] |
//! | roll back | [`rollback`]: `Driver`, `RollbackOptions`, `Step`, `PlayerId` |
//! | predict under a server | [`prediction`]: `Server`, `Client`, `View` |
//! | edit a large world together | [`editing`]: `Rules`, `Host`, `Client` |
//! | run ticks evenly, and in step with the peers | [`pacing`]: `Pacer`, `PacingOptions` |
//! | draw between ticks, and ease corrections | [`presentation`]: `Presenter`, `PresentOptions`, `Blend` |
//! | record and play | `replay`: `Recorder`, `RecordOptions`, `Log`, `Player`, `PlayOptions`, `Playback` |
//!
//! The rest is errors, or waits until you need it. [`inspect`] is for tools, [`backend`] for adapters.
//!
//! | feature | adds |
//! |---|---|
//! | `hecs-0-11` (default) | the hecs adapter |
//! | `bevy-ecs-0-20` | `bevy_0_20`: the Bevy adapter, on bevy_ecs alone |
//! | `bevy-0-20` | that, and its plugin for bevy_app with `Time` and `Transform` |
//! | `bevy-reflect-0-20` | saving Bevy types by reflection |
//! | `replay` (default) | recording, seeking and ghosts |
//! | `glam-0-24`, `glam-0-27`, `glam-0-32`, `glam-0-33`, `glam-0-34`, `nalgebra-0-35` | `Persist` for their vectors, matrices and rotations, and `Blend` for vectors and rotations |
//! | `arrayvec-0-7`, `smallvec-1`, `bitflags-2`, `fixed-1`, `ordered-float-5`, `uuid-1` | `Persist` for those crates' types |
//! | `hashbrown-0-14` to `-0-17`, `indexmap-2` | `Persist` for their maps and sets |
//! | `rand-pcg-0-3`, `-0-9`, `-0-10`; `rand-chacha-0-3`, `-0-9`, `-0-10`; `rand-xoshiro-0-6`, `-0-7`, `-0-8`; `fastrand-2` | `Persist` for their generators |
//! | `ggrs-0-13` | `rollback::ggrs_0_13`, which serves the requests of a ggrs 0.13 session |
//! | `serde` | `Serde`, which saves any serde type as an opaque value |

pub use tickback_core::*;
pub use tickback_files::{autosave, file};
pub use tickback_sync::{editing, pacing, prediction, presentation, rollback};

/// The adapter for Bevy 0.20. A game on Bevy imports its [`prelude`](bevy_0_20::prelude).
#[cfg(feature = "bevy-ecs-0-20")]
pub mod bevy_0_20 {
    pub use tickback_bevy::*;
}
#[cfg(feature = "replay")]
pub use tickback_replay as replay;

/// The adapter for hecs 0.11.
#[cfg(feature = "hecs-0-11")]
pub mod hecs_0_11 {
    pub use tickback_hecs::{
        Hecs, QueryById, QueryByIdIter, Schema, Store, StoreQueryExt, StoreWithin,
    };
}

/// What most games on hecs need. Its `Schema` and `Store` are those for hecs 0.11.
#[cfg(feature = "hecs-0-11")]
pub mod prelude {
    pub use tickback_core::{
        Arena, Persist, PersistentId, QueryOrder, Snapshot, Tick, TransientPolicy, WorldId,
    };
    pub use tickback_hecs::{Schema, Store, StoreQueryExt as _};
}
