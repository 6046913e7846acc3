//! Recording, seeking, damage and ghosts.

mod damage;
mod seeking;
