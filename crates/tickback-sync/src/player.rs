//! Who takes part.

use std::fmt;

use tickback_core::Persist;

/// A player, numbered by the game. One who reconnects keeps the number.
///
/// Under ggrs it is the player handle. A hash report names its sender by one too.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Persist)]
#[persist(crate = tickback_core, name = "tickback.player_id")]
pub struct PlayerId(pub u32);

impl PlayerId {
    /// In shared editing, the host's own player. Rollback gives the number no meaning.
    pub const HOST: Self = Self(0);
}

impl fmt::Display for PlayerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
