//! A client's connection: what arrives, what is to be sent, and starting over.

use std::collections::VecDeque;

use super::{Client, Membership};
use crate::editing::inbox::Inbox;
use crate::editing::limits::WINDOW_MESSAGES;
use crate::editing::message::{
    ACK, Body, CLOSED, FromHost, REASON_BYTES, WELCOME, Welcome, frame, read_start,
};
use crate::editing::transfer::Packed;
use crate::editing::wire::Input;
use crate::editing::{EditLimits, ProtocolError, Rules};

pub(super) struct Link<R: Rules> {
    connection: u64,
    pub inbox: Inbox<FromHost<R>>,
    /// Holds at most the join, the pending edits and the requests in flight.
    pub outbox: VecDeque<Body>,
    sent: u64,
    acknowledged: u64,
    /// How many of this player's edits the host had decided on before this connection.
    pub decided_before: u64,
    pub is_caught_up: bool,
}

impl<R: Rules> Link<R> {
    pub fn next_message(&mut self) -> Option<Vec<u8>> {
        let taken = self.inbox.taken();
        let is_news = std::mem::replace(&mut self.acknowledged, taken) != taken;
        let Some(body) = self.outbox.pop_front() else {
            return is_news.then(|| frame(ACK, &[self.connection, taken]).0);
        };
        self.sent += 1;
        Some(body.framed(&[self.connection, taken, self.sent - 1]))
    }

    fn put(
        &mut self,
        kind: u8,
        mut input: Input<'_>,
        limits: &EditLimits,
    ) -> Result<(), ProtocolError> {
        let (sequence, len) = (input.number()?, input.0.len());
        self.inbox.put(sequence, FromHost::read(kind, input, limits)?, len, WINDOW_MESSAGES)?;
        // The host starts a message only inside the window, but may finish it outside.
        let checksums = limits.regions_per_edit.max(limits.regions_in_flight).saturating_mul(4);
        let limit = [Packed::max_compressed_len(limits), limits.edit_bytes, checksums, 1024]
            .into_iter()
            .fold(limits.window_bytes, usize::saturating_add);
        ProtocolError::check("unacknowledged bytes", self.inbox.held_bytes() as u64, limit)
    }
}

impl<R: Rules> Client<R> {
    pub(super) fn read(&mut self, bytes: &[u8]) -> Result<(), ProtocolError> {
        let mut input = Input(bytes);
        let (kind, connection) = read_start(&mut input, true)?;
        let limits = self.replica.limits;
        if kind == WELCOME {
            return self.welcome(connection, Welcome::read(input, self.replica.build, &limits)?);
        }
        if kind == CLOSED {
            let reason = input.rest("bytes in a reason", REASON_BYTES)?;
            if connection > self.connection
                || (connection == self.connection && self.link.is_some())
            {
                self.connection = connection;
                return Err(ProtocolError::Closed {
                    reason: String::from_utf8_lossy(reason).into(),
                });
            }
            return Ok(());
        }
        match &mut self.link {
            Some(link) if connection >= link.connection => {
                ProtocolError::require(connection == link.connection, "its connection is unknown")?;
                link.put(kind, input, &limits)
            }
            _ => Ok(()),
        }
    }

    fn welcome(&mut self, connection: u64, welcome: Welcome) -> Result<(), ProtocolError> {
        let Welcome { session, seed, player, decided } = welcome;
        if let Some(known) = &self.membership {
            if (known.session, known.seed) != (session, seed) {
                return Err(ProtocolError::WrongSession {
                    expected: known.session,
                    found: session,
                });
            }
            ProtocolError::agree("number for this player", known.player.0.into(), player.0.into())?;
        }
        if connection <= self.connection {
            return Ok(());
        }
        self.connection = connection;
        if self.pending.0.is_empty() {
            self.next_number = self.next_number.max(decided);
        }
        let oldest = self.next_number - self.pending.0.len() as u64;
        let is_ours = (oldest..=self.next_number).contains(&decided);
        ProtocolError::require(is_ours, "another client has edited as this player")?;

        self.membership = Some(Membership { session, seed, player });
        self.requests.ask_again();
        let undecided = self.pending.0.iter().filter(|pending| pending.id.number >= decided);
        let edits = undecided.map(|pending| Body::edit(pending.id.number, &pending.encoded));
        self.link = Some(Link {
            connection,
            inbox: Inbox::default(),
            outbox: std::iter::once(Body::join(self.revision, oldest)).chain(edits).collect(),
            sent: 0,
            acknowledged: 0,
            decided_before: decided,
            is_caught_up: false,
        });
        Ok(())
    }
}
