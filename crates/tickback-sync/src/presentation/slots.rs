//! Gives each presented entity a place that it keeps while its row and its handle change.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use tickback_core::PersistentId;

const NONE: u32 = u32::MAX;

/// The slots are dense: a new entity goes last, and the last takes the place of one that leaves.
pub(super) struct Slots {
    ids: Vec<PersistentId>,
    by_id: HashMap<PersistentId, u32, BuildHasherDefault<IdHasher>>,
    /// For each slot, its row in the last sample.
    rows: Vec<u32>,
    /// For each row of the last sample, its slot.
    by_row: Vec<u32>,
    // Working memory, kept for its capacity.
    next_rows: Vec<u32>,
    strangers: Vec<u32>,
}

impl Slots {
    pub fn with_capacity(entities: usize) -> Self {
        let list = || Vec::with_capacity(entities);
        // A map that is at most half full clears out what was removed without growing.
        let room = entities.saturating_mul(2);
        Self {
            ids: Vec::with_capacity(entities),
            by_id: HashMap::with_capacity_and_hasher(room, BuildHasherDefault::default()),
            rows: list(),
            by_row: list(),
            next_rows: list(),
            strangers: list(),
        }
    }

    #[inline]
    pub fn ids(&self) -> &[PersistentId] {
        &self.ids
    }

    #[inline]
    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    #[inline]
    pub fn get(&self, id: PersistentId) -> Option<usize> {
        self.by_id.get(&id).map(|slot| *slot as usize)
    }

    /// Passes the row of each of `ids`, and its slot if it has one, to `visit`.
    #[inline]
    pub fn find_each(&self, ids: &[PersistentId], mut visit: impl FnMut(u32, Option<usize>)) {
        // Most entities still follow the one that they followed in the last sample.
        let mut next = 0;
        for (row, &id) in (0..).zip(ids) {
            let guess = self.by_row.get(next).map(|slot| *slot as usize);
            if guess.is_some_and(|slot| self.ids.get(slot) == Some(&id)) {
                visit(row, guess);
                next += 1;
            } else {
                let slot = self.get(id);
                visit(row, slot);
                next = slot.map_or(next, |slot| self.rows[slot] as usize + 1);
            }
        }
    }

    /// Gives slots to exactly these entities. Each slot that goes to `remove` has been given to the
    /// last entity, and the new entities come after all those.
    pub fn follow(&mut self, ids: &[PersistentId], remove: &mut dyn FnMut(usize)) {
        let mut rows = std::mem::take(&mut self.next_rows);
        let mut strangers = std::mem::take(&mut self.strangers);
        rows.clear();
        rows.resize(self.ids.len(), NONE);
        self.find_each(ids, |row, slot| match slot {
            Some(slot) => rows[slot] = row,
            None => strangers.push(row),
        });
        // From the end, so that the one that fills a gap is known to stay.
        for slot in (0..rows.len()).rev() {
            if rows[slot] == NONE {
                rows.swap_remove(slot);
                self.by_id.remove(&self.ids.swap_remove(slot));
                if let Some(moved) = self.ids.get(slot) {
                    self.by_id.insert(*moved, slot as u32);
                }
                remove(slot);
            }
        }
        for row in strangers.drain(..) {
            // A faulty world can have an id twice.
            self.by_id.entry(ids[row as usize]).or_insert_with_key(|id| {
                self.ids.push(*id);
                rows.push(row);
                rows.len() as u32 - 1
            });
        }
        self.by_row.clear();
        self.by_row.resize(ids.len(), NONE);
        (0..).zip(&rows).for_each(|(slot, row)| self.by_row[*row as usize] = slot);
        self.next_rows = std::mem::replace(&mut self.rows, rows);
        self.strangers = strangers;
    }
}

/// One multiplication spreads counted ids, and derived ones are hashes already.
#[derive(Default)]
struct IdHasher(u64);

impl Hasher for IdHasher {
    #[inline]
    fn write_u64(&mut self, bits: u64) {
        let product = u128::from(self.0 ^ bits) * 0x9E37_79B9_7F4A_7C15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|byte| self.write_u64((*byte).into()));
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}
