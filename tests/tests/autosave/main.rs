//! Autosave on hecs, with real files.

mod allocations;
mod builds;
mod game;
mod loading;
mod rotation;
mod thread;
