//! The Bevy adapter and its plugin.

mod adoption;
mod allocations;
mod app;
mod by_id;
mod change_detection;
mod columns;
mod conformance;
mod game;
mod ggrs_plugin;
mod hierarchy;
mod hooks;
mod id_queries;
mod order;
mod plain_edits;
mod replay;
mod sharing;
mod systems;
mod transients;
mod unsettled;
