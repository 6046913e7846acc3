//! Recording, seeking, damage and ghosts.

mod builds;
mod by_id;
mod cold;
mod damage;
mod files;
mod fixtures;
mod former_inputs;
mod ghosts;
mod large;
mod readable;
mod recording;
mod rolling;
mod seeking;
mod state_migration;
