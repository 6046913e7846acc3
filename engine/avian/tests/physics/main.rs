//! avian under Tickback. These share one binary, since linking Bevy is slow.

mod behaviour;
mod cost;
mod events;
mod peer;
mod pile;
mod rollback;
mod shapes;
