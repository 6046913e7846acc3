//! A two-player game on the whole of Bevy: two tanks shoot at each other, through a heap of crates.

pub mod network;
pub mod renderer;
pub mod rules;
