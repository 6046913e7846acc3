//! The messages for one client, from when they are queued until it acknowledges them.

use std::collections::VecDeque;

use crate::editing::limits::WINDOW_MESSAGES;
use crate::editing::message::Body;
use crate::editing::{EditLimits, ProtocolError};

/// Roughly what holding a message costs beside its bytes.
const ENTRY_BYTES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// Edits come whether or not the client keeps up, so they count as its backlog.
    Edit,
    /// Bounded by the window, or by what the client may ask for at once.
    Paced,
}

struct Entry {
    /// `None` once it is sent.
    message: Option<Vec<u8>>,
    len: usize,
    cause: Cause,
}

#[derive(Default)]
pub(super) struct Outbox {
    entries: VecDeque<Entry>,
    /// The sequence number of the first entry.
    acknowledged: u64,
    /// How many of the entries are sent.
    sent: usize,
    sent_bytes: usize,
    bytes: usize,
    backlog_bytes: usize,
}

impl Outbox {
    pub fn push(&mut self, connection: u64, body: &Body, cause: Cause) {
        let (message, len) = (Some(body.framed(&[connection, self.queued()])), body.len());
        self.bytes += len;
        if cause == Cause::Edit {
            self.backlog_bytes += len + ENTRY_BYTES;
        }
        self.entries.push_back(Entry { message, len, cause });
    }

    /// How many messages have ever been pushed.
    pub fn queued(&self) -> u64 {
        self.acknowledged + self.entries.len() as u64
    }

    pub fn next(&mut self, limits: &EditLimits) -> Option<Vec<u8>> {
        if self.sent >= WINDOW_MESSAGES || self.sent_bytes >= limits.window_bytes {
            return None;
        }
        let entry = self.entries.get_mut(self.sent)?;
        self.sent += 1;
        self.sent_bytes += entry.len;
        entry.message.take()
    }

    pub fn acknowledge(&mut self, count: u64) -> Result<(), ProtocolError> {
        let newly = count.saturating_sub(self.acknowledged);
        ProtocolError::require(newly <= self.sent as u64, "it acknowledges what was not sent")?;
        self.acknowledged += newly;
        for entry in self.entries.drain(..newly as usize) {
            self.sent -= 1;
            self.sent_bytes -= entry.len;
            self.bytes -= entry.len;
            if entry.cause == Cause::Edit {
                self.backlog_bytes -= entry.len + ENTRY_BYTES;
            }
        }
        Ok(())
    }

    pub fn acknowledged(&self) -> u64 {
        self.acknowledged
    }

    /// Whether another message could be sent without waiting.
    pub fn has_room(&self, limits: &EditLimits) -> bool {
        self.entries.len() < WINDOW_MESSAGES && self.bytes < limits.window_bytes
    }

    pub fn is_stalled(&self, limits: &EditLimits) -> bool {
        self.backlog_bytes > limits.backlog_bytes
    }
}
