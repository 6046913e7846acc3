//! Tickback's save files on disk, and autosave. Use it through the `tickback` crate.
//!
//! [`file::save`] and [`file::open`] write and read one save. An [`autosave::Autosaver`] writes them
//! on a thread and keeps the last few, and [`autosave::load_newest`] finds the one to go on from.
//!
//! Its hidden items are how saves and replays take a file's place without harming it.
//! A writer works in a `Replacement` beside the target, and renames it over that. One that goes on
//! writing afterwards also holds the target's `Claim`. Both are files that stay locked while their
//! owner lives, so whatever is not locked has been left by a dead one.
#![forbid(unsafe_code)]

pub mod autosave;
mod claim;
pub mod file;
mod lock;
mod replacement;
mod target;

#[doc(hidden)]
pub use claim::Claim;
#[doc(hidden)]
pub use replacement::Replacement;
#[doc(hidden)]
pub use target::Target;
