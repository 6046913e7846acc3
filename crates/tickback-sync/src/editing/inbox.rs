//! Puts numbered messages in order and drops repeats.

use std::collections::BTreeMap;

use super::ProtocolError;

pub(super) struct Inbox<T> {
    /// How many messages have been taken, and so the number of the next.
    taken: u64,
    held: BTreeMap<u64, (T, usize)>,
    held_bytes: usize,
}

impl<T> Default for Inbox<T> {
    fn default() -> Self {
        Self { taken: 0, held: BTreeMap::new(), held_bytes: 0 }
    }
}

impl<T> Inbox<T> {
    pub fn taken(&self) -> u64 {
        self.taken
    }

    pub fn held_bytes(&self) -> usize {
        self.held_bytes
    }

    /// A sender that keeps to the protocol is never more than `window` messages ahead.
    pub fn put(
        &mut self,
        sequence: u64,
        message: T,
        bytes: usize,
        window: usize,
    ) -> Result<(), ProtocolError> {
        if sequence >= self.taken && !self.held.contains_key(&sequence) {
            ProtocolError::check("unanswered messages", sequence - self.taken + 1, window)?;
            self.held.insert(sequence, (message, bytes));
            self.held_bytes += bytes;
        }
        Ok(())
    }

    pub fn take(&mut self) -> Option<T> {
        let (message, bytes) = self.held.remove(&self.taken)?;
        self.taken += 1;
        self.held_bytes -= bytes;
        Some(message)
    }
}
