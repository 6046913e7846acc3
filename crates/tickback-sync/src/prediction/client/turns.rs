//! A client's last inputs, to send and to run again.

use std::collections::VecDeque;

use tickback_core::{Persist, Tick};

use crate::prediction::ClientError;
use crate::prediction::limits::{INPUT_BYTES, INPUTS_IN_A_PACKET};
use crate::prediction::packets::{Sight, Turn};
use crate::prediction::wire::encoded;
use crate::view::View;

/// Each input goes out in so many packets. Any later, and its tick would have run.
const REPEATS: usize = 10;

pub(super) struct Input<I> {
    pub value: I,
    bytes: Vec<u8>,
}

impl<I: Persist> Input<I> {
    pub fn new(value: I) -> Result<Self, ClientError> {
        match encoded(&value).map_err(ClientError::Input)? {
            bytes if bytes.len() <= INPUT_BYTES => Ok(Self { value, bytes }),
            bytes => Err(ClientError::InputTooLarge { bytes: bytes.len(), limit: INPUT_BYTES }),
        }
    }
}

pub(super) struct Turns<I> {
    /// The next tick to run. The turns are of those just before it.
    end: Tick,
    turns: VecDeque<(Option<Input<I>>, Option<View>)>,
    depth: usize,
    unsent: usize,
}

impl<I> Turns<I> {
    pub fn new(depth: usize) -> Self {
        Self { end: Tick(0), turns: VecDeque::new(), depth, unsent: 0 }
    }

    pub fn end(&self) -> Tick {
        self.end
    }

    pub fn start_at(&mut self, tick: Tick) {
        *self = Self { end: tick, ..Self::new(self.depth) };
    }

    pub fn push(&mut self, input: Option<Input<I>>, view: Option<View>) {
        if self.turns.len() == self.depth {
            self.turns.pop_front();
        }
        self.turns.push_back((input, view));
        (self.end, self.unsent) = (self.end.next(), self.unsent.saturating_add(1));
    }

    /// Nothing, for a tick that was skipped or is too old.
    pub fn get(&self, tick: Tick) -> (Option<&I>, Option<&View>) {
        let index = self.turns.len().checked_sub(self.end.since(tick) as usize);
        let Some((input, view)) = index.and_then(|index| self.turns.get(index)) else {
            return (None, None);
        };
        (input.as_ref().map(|input| &input.value), view.as_ref())
    }

    /// Newest first.
    pub fn take_for_packet(&mut self) -> Vec<Turn<'_>> {
        let count =
            std::mem::take(&mut self.unsent).saturating_add(REPEATS).min(INPUTS_IN_A_PACKET);
        let sight = |view: &View| Sight {
            from: view.from.serial,
            to: view.to.serial,
            offset: view.offset.min(u32::MAX.into()) as u64,
        };
        let newest = self.turns.iter().rev().take(count).map(|(input, view)| Turn {
            input: input.as_ref().map(|input| &*input.bytes),
            sight: view.as_ref().map(sight),
        });
        newest.collect()
    }
}
