//! The Bevy adapter and its plugin.

mod allocations;
mod change_detection;
mod columns;
mod conformance;
mod game;
mod ggrs_plugin;
mod hierarchy;
mod hooks;
mod order;
mod replay;
mod systems;
mod transients;
