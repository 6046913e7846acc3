//! Recording, seeking, damage and ghosts.

mod builds;
mod by_id;
mod cold;
mod damage;
mod fixtures;
mod ghosts;
mod recording;
mod seeking;
