//! What the host knows of one player.

use std::collections::{BTreeSet, VecDeque};

use super::outbox::{Cause, Outbox};
use crate::editing::inbox::Inbox;
use crate::editing::message::{ACK, Body, FromClient, read_start};
use crate::editing::wire::Input;
use crate::editing::{EditLimits, ProtocolError, Rules};

/// It outlives the player's connections.
pub(super) struct Player<K> {
    /// The number of the latest connection.
    pub connection: u64,
    /// The welcome or the farewell, until it is sent.
    pub notice: Option<Vec<u8>>,
    /// How many of its edits have been accepted or rejected.
    pub decided: u64,
    /// The latest decisions, as many as it can have missed.
    pub decisions: VecDeque<Decision<K>>,
}

pub(super) struct Decision<K> {
    pub settled: Body,
    /// Empty for a rejected edit.
    pub touched: Vec<K>,
}

impl<K> Default for Player<K> {
    fn default() -> Self {
        Self { connection: 0, notice: None, decided: 0, decisions: VecDeque::new() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Welcomed,
    Joining,
    Joined,
}

/// One connection.
pub(super) struct Link<R: Rules> {
    connection: u64,
    pub phase: Phase,
    pub inbox: Inbox<FromClient<R>>,
    pub outbox: Outbox,
    /// Edited regions of which the client has yet to be sent a snapshot.
    pub owed: BTreeSet<R::Region>,
    pub open_edits: Open,
    pub open_regions: Open,
}

impl<R: Rules> Link<R> {
    pub fn new(connection: u64) -> Self {
        let (inbox, outbox, owed, open_edits, open_regions) = Default::default();
        Self { connection, phase: Phase::Welcomed, inbox, outbox, owed, open_edits, open_regions }
    }

    pub fn receive(&mut self, bytes: &[u8], limits: &EditLimits) -> Result<(), ProtocolError> {
        let mut input = Input(bytes);
        let (kind, connection) = read_start(&mut input, false)?;
        if connection < self.connection {
            return Ok(());
        }
        ProtocolError::require(connection == self.connection, "its connection is unknown")?;
        self.outbox.acknowledge(input.number()?)?;
        if kind == ACK {
            return input.finish();
        }
        let sequence = input.number()?;
        let window = limits.pending_edits.saturating_add(limits.regions_in_flight);
        let message = FromClient::read(kind, input, limits)?;
        self.inbox.put(sequence, message, bytes.len(), window.saturating_add(1))
    }

    pub fn send(&mut self, body: &Body, cause: Cause) {
        self.outbox.push(self.connection, body, cause);
    }
}

/// What a client has asked for. It stays open until the client acknowledges the reply.
#[derive(Default)]
pub(super) struct Open {
    /// How many messages the client must acknowledge, and how much that closes.
    replies: VecDeque<(u64, usize)>,
}

impl Open {
    /// The reply is the last message in `outbox`.
    pub fn add(&mut self, outbox: &Outbox, count: usize) {
        self.replies.push_back((outbox.queued(), count));
    }

    pub fn count(&mut self, outbox: &Outbox) -> u64 {
        self.replies.retain(|(end, _)| *end > outbox.acknowledged());
        self.replies.iter().map(|(_, count)| *count as u64).sum()
    }
}
