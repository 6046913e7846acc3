//! Shared editing.

mod bounds;
mod format;
mod joining;
mod messages;
mod queue;
mod repairs;
mod schedules;
