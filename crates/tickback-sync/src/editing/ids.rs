//! Identities of sessions and edits.

use std::fmt;

use tickback_core::{Persist, PersistentId};

use super::PlayerId;

/// What the world is generated from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Persist)]
#[persist(crate = tickback_core, name = "tickback.seed")]
pub struct Seed(pub u64);

/// Names one run of a host. Give every run of a saved world a new one, such as the time or a random
/// number: it keeps the ids of new entities apart from those that earlier runs made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Persist)]
#[persist(crate = tickback_core, name = "tickback.session_id")]
pub struct SessionId(pub u64);

/// How far the host's order of edits has come. Later revisions compare greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Revision(pub(super) u64);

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

    fn key(self) -> [u8; 21] {
        let mut key = [b'e'; 21];
        key[1..9].copy_from_slice(&self.session.0.to_le_bytes());
        key[9..13].copy_from_slice(&self.author.0.to_le_bytes());
        key[13..].copy_from_slice(&self.number.to_le_bytes());
        key
    }
}

impl fmt::Display for EditId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "edit {} of player {}", self.number, self.author)
    }
}
