//! The plugin for avian2d 0.8.
//!
//! avian keeps its trees, graphs and islands up to date with observers and change ticks, so they
//! depend on the whole history of a world. Here that bookkeeping is left out. What a step carries
//! over is saved by id, and all else is derived from it in id order on every tick. avian's own code
//! still finds pairs and contacts, integrates, solves and sweeps.

// Queries and the parameters of systems are long by nature.
#![allow(clippy::type_complexity, clippy::too_many_arguments)]

mod bounds;
mod colliders;
mod contacts;
mod digest;
mod events;
mod first;
mod frames;
mod islands;
mod joints;
mod plugin;
mod poses;
mod roster;
mod saved;
mod sleeping;
mod solver;
mod trees;

pub use events::{CollisionEvent, CollisionEvents};
pub use plugin::AvianPlugin;
