//! Who takes part.

use std::fmt;

use tickback_core::{Issuer, Persist};

/// A player, numbered by the game. One who reconnects keeps the number.
///
/// Under ggrs it is the player handle. A hash report names its sender by one too.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Persist)]
#[persist(crate = tickback_core, name = "tickback.player_id")]
pub struct PlayerId(pub u32);

impl PlayerId {
    /// In shared editing, the host's own player. Rollback gives the number no meaning.
    pub const HOST: Self = Self(0);

    /// Player numbers from here on share their issuers with lower ones.
    pub(crate) const ISSUER_END: u32 = 1 << 15;

    /// The issuer of the ids of what this player spawns: 32,768 plus the number's low 15 bits.
    ///
    /// Under a [server](crate::prediction), the player's client predicts the entities with such ids.
    /// A predicted spawn gets the same id as the server's, whatever others spawn meanwhile.
    pub const fn issuer(self) -> Issuer {
        Issuer((Self::ISSUER_END + self.0 % Self::ISSUER_END) as u16)
    }
}

impl fmt::Display for PlayerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
