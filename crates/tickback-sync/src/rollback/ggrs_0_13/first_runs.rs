//! What ggrs's sync test compares only by checksum, kept so that a difference can be named.

use std::collections::VecDeque;

use tickback_core::backend::Backend;
use tickback_core::{Diff, Snapshot, StateHash, Store, Tick};

#[derive(Default)]
pub(super) struct FirstRuns {
    states: VecDeque<(Tick, StateHash, Snapshot)>,
    /// The first tick whose step turned out differently, and how.
    pub divergence: Option<(Tick, Diff)>,
}

impl FirstRuns {
    /// Takes the state before the step of `tick`, and keeps at most `most`.
    pub fn compare<B: Backend>(
        &mut self,
        store: &Store<B>,
        (tick, hash, state): (Tick, StateHash, &Snapshot),
        most: usize,
    ) {
        match self.states.iter().find(|(other, ..)| *other == tick) {
            Some((_, first_hash, first)) if *first_hash != hash => {
                let step = tick.saturating_sub(1);
                self.divergence.get_or_insert_with(|| (step, store.diff(first, state)));
            }
            Some(_) => {}
            None => {
                self.states.drain(..self.states.len().saturating_sub(most - 1));
                self.states.push_back((tick, hash, state.clone()));
            }
        }
    }
}
