//! How two states differ: in what the state hash covers, which is a desync, and in the rest.

use tickback::diff::Change;
use tickback::{Diff, Snapshot, Tick};

#[derive(Clone)]
pub struct Difference {
    pub tick: Option<Tick>,
    /// Whether the states differ in anything that is hashed.
    pub is_hashed: bool,
    /// The hashed changes, and the others.
    diffs: [Diff; 2],
}

impl Difference {
    /// Unless `wants_unhashed`, states with one hash count as equal.
    pub fn between(
        [left, right]: [&Snapshot; 2],
        tick: Option<Tick>,
        wants_unhashed: bool,
    ) -> Option<Self> {
        if left == right {
            return None;
        }
        // Hashes under two schemas say nothing about one another.
        let by_hash = (left.schema().fingerprint() == right.schema().fingerprint())
            .then(|| left.state_hash() != right.state_hash());
        if by_hash == Some(false) && !wants_unhashed {
            return None;
        }
        let (hashed, unhashed) = Diff::hashed_and_unhashed(left, right);
        let is_hashed = by_hash.unwrap_or(!hashed.is_empty());
        let difference = Self { tick, is_hashed, diffs: [hashed, unhashed] };
        (is_hashed || (wants_unhashed && difference.changes().next().is_some()))
            .then_some(difference)
    }

    /// The hashed ones first.
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.diffs.iter().flat_map(Diff::changes)
    }

    pub fn omitted(&self) -> usize {
        self.diffs.iter().map(Diff::omitted).sum()
    }
}
