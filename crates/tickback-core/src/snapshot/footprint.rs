//! The memory of several snapshots that share parts.

use foldhash::HashMap;

use super::Snapshot;
use crate::pool::{VisitMemory, address};

/// Counts the bytes of a set of snapshots, and what they share only once. Adding or removing one
/// costs what it does not share with the others.
///
/// A snapshot must be held for as long as it is counted.
#[derive(Debug, Clone, Default)]
pub struct Footprint {
    /// For each shared node, by its address, how many of the counted snapshots and nodes hold it.
    holders: HashMap<usize, usize>,
    bytes: usize,
}

impl Footprint {
    /// The bytes of all that is counted.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Counts `snapshot`.
    pub fn add(&mut self, snapshot: &Snapshot) {
        self.bytes += snapshot.own_bytes().len();
        visit_shared(snapshot, &mut |address, bytes| {
            let holders = self.holders.entry(address).or_default();
            *holders += 1;
            self.bytes += if *holders == 1 { bytes } else { 0 };
            *holders == 1
        });
    }

    /// Undoes one [`add`](Self::add) of `snapshot`.
    pub fn remove(&mut self, snapshot: &Snapshot) {
        self.bytes -= snapshot.own_bytes().len();
        visit_shared(snapshot, &mut |address, bytes| {
            let Some(holders) = self.holders.get_mut(&address) else { return false };
            *holders -= 1;
            let was_last = *holders == 0;
            if was_last {
                self.holders.remove(&address);
                self.bytes -= bytes;
            }
            was_last
        });
    }
}

fn visit_shared(snapshot: &Snapshot, visit: &mut impl VisitMemory) {
    if let Some(parts) = snapshot.parts()
        && visit(address(parts), size_of_val(parts) + size_of_val(&*parts.holes))
    {
        parts.all().for_each(|table| table.visit_memory(visit));
        parts.holes.iter().for_each(|hole| hole.pages.visit_memory(visit));
    }
}
