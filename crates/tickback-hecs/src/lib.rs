//! Tickback's adapter for hecs 0.11. Use it through the `tickback` crate, whose `prelude` has the
//! first three of these:
//!
//! | to | use |
//! |---|---|
//! | list the saved types | [`Schema`] |
//! | capture and restore a `hecs::World` | [`Store`] |
//! | query in id order | [`StoreQueryExt`] |
//! | save a struct of your own that holds the world | [`StoreWithin`] |
//! | name the ECS, as in `Driver<Hecs, Input>` | [`Hecs`] |
//!
//! ```
//! use tickback::prelude::*;
//!
//! #[derive(Persist)]
//! struct Health(u32);
//!
//! let mut store = Store::new(Schema::builder().component::<Health>().build()?, WorldId(1));
//! let mut world = hecs::World::new();
//! store.spawn(&mut world, (Health(10),));
//! let snapshot = store.capture(&world)?;
//!
//! // The world is still plain hecs, and the game may do anything to it.
//! world.clear();
//! store.restore(&mut world, &snapshot, TransientPolicy::Keep)?;
//! assert_eq!(world.len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod adoption;
mod backend;
mod binding;
mod column;
mod despawner;
mod free_handles;
mod hollow;
mod luggage;
mod names;
mod plain_row;
mod query;
mod query_memory;
mod rebuild;
mod rows;
mod survey;
mod warm_up;

pub use backend::Hecs;
pub use query::{QueryById, QueryByIdIter, StoreQueryExt};

/// A schema for hecs.
pub type Schema = tickback_core::Schema<Hecs>;
/// A store for a `hecs::World`. hecs has no resources, so the store holds them.
pub type Store = tickback_core::Store<Hecs>;
/// A store for the game's own struct `G`, which [holds](tickback_core::HoldsWorld) a `hecs::World`.
pub type StoreWithin<G> = tickback_core::Store<tickback_core::Within<Hecs, G>>;
