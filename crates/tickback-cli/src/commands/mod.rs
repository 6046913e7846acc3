//! The commands that print a result and end.

pub mod csv;
pub mod diff;
pub mod dump;
pub mod info;
pub mod recover;
pub mod trim;
pub mod verify;
