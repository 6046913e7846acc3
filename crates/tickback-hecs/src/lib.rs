//! Tickback's adapter for hecs 0.11. Use it through the `tickback` crate.

mod backend;
mod binding;
mod column;
mod despawner;
mod free_handles;
mod hollow;
mod luggage;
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
