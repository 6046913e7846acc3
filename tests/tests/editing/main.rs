//! Shared editing.

mod bounds;
mod joining;
mod queue;
mod repairs;
mod schedules;
