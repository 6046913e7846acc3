//! The game without its window.

mod command;
mod matches;
mod rules;
