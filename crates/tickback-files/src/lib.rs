//! How Tickback's saves and replays take a file's place without harming it. It is not part of the API.
//!
//! A writer works in a [`Replacement`] beside the target, and renames it over that. One that goes on
//! writing afterwards also holds the target's [`Claim`]. Both are files that stay locked while their
//! owner lives, so whatever is not locked has been left by a dead one.
#![doc(hidden)]
#![forbid(unsafe_code)]

mod claim;
mod lock;
mod replacement;
mod target;

pub use claim::Claim;
pub use replacement::Replacement;
pub use target::Target;
