//! Shared editing.

mod bounds;
mod joining;
mod messages;
mod queue;
mod repairs;
mod schedules;
