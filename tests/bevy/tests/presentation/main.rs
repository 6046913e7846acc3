//! Where an app's entities are drawn.

mod game;
mod matches;
mod replays;
mod transforms;
