//! Snapshots, restore, hashes and files, on hecs. One binary, so that it links once.

mod allocations;
mod arena;
mod bad_input;
mod columns;
mod compile_errors;
mod corpus;
mod delta;
mod diff;
mod drops;
mod fixtures;
mod hash;
mod id_queries;
mod ids;
mod migration;
mod orders;
mod panics;
mod parking;
mod properties;
mod reading;
mod restore;
mod saves;
mod scopes;
mod state_migration;
mod types;
mod widening;
