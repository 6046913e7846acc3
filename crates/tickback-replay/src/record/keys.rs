//! The event keys that are taken, as the game's thread knows them.

use foldhash::HashMap;

use super::RecordError;
use crate::Position;
use crate::format::{KEY_OVERHEAD_BYTES, MAX_KEY_BYTES, MAX_KEYS_BYTES};

#[derive(Default)]
pub(super) struct TakenKeys {
    positions: HashMap<Box<[u8]>, Position>,
    /// Their size in the log's index of keys.
    bytes: usize,
    /// None is of an entry at or before this.
    dropped_through: Option<Position>,
}

impl TakenKeys {
    pub fn check_free(&self, key: &[u8]) -> Result<(), RecordError> {
        RecordError::check_size("the event key", key.len(), MAX_KEY_BYTES)?;
        let bytes = self.bytes + stored_bytes(key);
        RecordError::check_size("the index of event keys", bytes, MAX_KEYS_BYTES)?;
        match self.positions.get(key) {
            Some(&position) => Err(RecordError::DuplicateKey { key: key.into(), position }),
            None => Ok(()),
        }
    }

    pub fn insert(&mut self, key: &[u8], position: Position) {
        self.bytes += stored_bytes(key);
        self.positions.insert(key.into(), position);
    }

    pub fn drop_after(&mut self, kept: Option<Position>) {
        self.dropped_through = None;
        self.retain(|position| Some(position) <= kept);
    }

    pub fn drop_through(&mut self, dropped: Option<Position>) {
        if std::mem::replace(&mut self.dropped_through, dropped) != dropped {
            self.retain(|position| Some(position) > dropped);
        }
    }

    fn retain(&mut self, is_kept: impl Fn(Position) -> bool) {
        self.positions.retain(|_, position| is_kept(*position));
        self.bytes = self.positions.keys().map(|key| stored_bytes(key)).sum();
    }
}

fn stored_bytes(key: &[u8]) -> usize {
    key.len() + KEY_OVERHEAD_BYTES
}
