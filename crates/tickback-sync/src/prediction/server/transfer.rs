//! An update on its way to a client, in fragments.

use std::sync::Arc;

use crate::prediction::packets::{Fragment, Header, Receipt};
use crate::view::State;

/// A fragment counts as lost once the client has heard of a round this much later.
const REORDERING: u64 = 2;

/// One round's packets to one client.
pub(super) struct Outlet<'a> {
    pub header: Header,
    /// What is left of the budget.
    pub allowance: usize,
    pub packet: &'a mut Vec<u8>,
    pub deliver: &'a mut dyn FnMut(&[u8]),
}

impl Outlet<'_> {
    /// Says whether it fitted the budget.
    pub fn send(&mut self, fragment: Option<Fragment<'_>>) -> bool {
        self.header.write(fragment, self.packet);
        let Some(left) = self.allowance.checked_sub(self.packet.len()) else { return false };
        self.allowance = left;
        (self.deliver)(self.packet);
        true
    }
}

/// What the server remembers of an update, for when it is acknowledged.
#[derive(Clone)]
pub(super) struct Sent {
    pub state: Arc<State>,
    /// The number of the first effect that it does not hold.
    pub effects_end: u64,
}

pub(super) struct Transfer {
    pub sent: Sent,
    bytes: Vec<u8>,
    size: usize,
    /// For each fragment that has gone out, the last round in which it did.
    rounds: Vec<u64>,
}

impl Transfer {
    pub fn new(sent: Sent, bytes: Vec<u8>, size: usize) -> Self {
        Self { sent, bytes, size, rounds: Vec::new() }
    }

    pub fn serial(&self) -> u64 {
        self.sent.state.serial
    }

    pub fn fragments(&self) -> usize {
        self.bytes.len().div_ceil(self.size)
    }

    pub fn has_unsent(&self) -> bool {
        self.rounds.len() < self.fragments()
    }

    fn fragment(&self, index: usize, is_anchor: bool) -> Option<Fragment<'_>> {
        let (serial, len, size) = (self.serial(), self.bytes.len(), self.size);
        let bytes = self.bytes.chunks(size).nth(index)?;
        Some(Fragment { serial, is_anchor, len, size, index, bytes })
    }

    pub fn send_unsent(&mut self, is_anchor: bool, outlet: &mut Outlet<'_>) {
        while self.has_unsent() && outlet.send(self.fragment(self.rounds.len(), is_anchor)) {
            self.rounds.push(outlet.header.round);
        }
    }

    pub fn send_lost(&mut self, receipt: &Receipt, outlet: &mut Outlet<'_>) {
        for index in 0..self.rounds.len() {
            let is_overdue = receipt.round >= self.rounds[index] + REORDERING;
            if is_overdue && receipt.misses(self.serial(), index) {
                if !outlet.send(self.fragment(index, true)) {
                    return;
                }
                self.rounds[index] = outlet.header.round;
            }
        }
    }
}
