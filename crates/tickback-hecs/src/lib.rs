//! Tickback's adapter for hecs 0.11. Use it through the `tickback` crate.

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
