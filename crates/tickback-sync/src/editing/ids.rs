//! Identities of players, sessions and edits.

use std::fmt;

use tickback_core::{Persist, PersistentId};

/// What the world is generated from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Persist)]
#[persist(crate = tickback_core)]
pub struct Seed(pub u64);

/// Names one run of a host. Give every run of a saved world a new one, such as the time or a random
/// number: it keeps the ids of new entities apart from those that earlier runs made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Persist)]
#[persist(crate = tickback_core)]
pub struct SessionId(pub u64);

/// A player, numbered by the host's game. One who reconnects keeps the number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Persist)]
#[persist(crate = tickback_core)]
pub struct PlayerId(pub u16);

impl PlayerId {
    /// The author of the host's own edits.
    pub const HOST: Self = Self(0);
}

impl fmt::Display for PlayerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A place in the host's order. Later places compare greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position(pub(super) u64);

/// An edit's identity, which its place in the host's order does not affect.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct EditId {
    pub(super) session: SessionId,
    pub(super) author: PlayerId,
    pub(super) number: u64,
}

impl EditId {
    /// Who made the edit.
    pub fn author(self) -> PlayerId {
        self.author
    }

    /// How many edits the author had submitted before it in this session.
    pub fn number(self) -> u64 {
        self.number
    }

    /// The id of the entity that the edit spawns after `index` others. A later edit may hold it
    /// before the host has confirmed this one.
    pub fn spawned(self, index: u64) -> PersistentId {
        PersistentId::derived(self.key(), index)
    }

    fn key(self) -> [u8; 19] {
        let mut key = [b'e'; 19];
        key[1..9].copy_from_slice(&self.session.0.to_le_bytes());
        key[9..11].copy_from_slice(&self.author.0.to_le_bytes());
        key[11..].copy_from_slice(&self.number.to_le_bytes());
        key
    }
}

impl fmt::Display for EditId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "edit {} of player {}", self.number, self.author)
    }
}
