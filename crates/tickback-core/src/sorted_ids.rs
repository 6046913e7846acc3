//! A list sorted by id that follows a changing set.

use std::sync::Arc;

use crate::PersistentId;

/// Once this share of the ids has changed, sorting anew is about as cheap as mending.
const MENDED_SHARE: usize = 8;
const MIN_CHANGES: usize = 64;

/// After [`update`](Self::update) it lists exactly its owner's ids, provided that the owner has
/// noted every change since the last one.
#[derive(Debug)]
pub struct SortedIds<V> {
    sorted: Arc<Vec<(PersistentId, V)>>,
    changes: Vec<PersistentId>,
    /// While it is `false`, changes are not even noted.
    is_valid: bool,
}

impl<V> Default for SortedIds<V> {
    fn default() -> Self {
        Self { sorted: Arc::default(), changes: Vec::new(), is_valid: false }
    }
}

fn max_changes(ids: usize) -> usize {
    (ids / MENDED_SHARE).max(MIN_CHANGES)
}

impl<V: Copy> SortedIds<V> {
    /// Says that `id` has come, has gone, or has another value.
    #[inline]
    pub fn note_change(&mut self, id: PersistentId) {
        if self.is_valid {
            self.is_valid = self.changes.len() < max_changes(self.sorted.len());
            self.changes.push(id);
        }
    }

    /// Says that anything may have changed.
    pub fn invalidate(&mut self) {
        self.is_valid = false;
    }

    /// Makes room for so many ids in all.
    pub fn reserve(&mut self, ids: usize) {
        let sorted = Arc::make_mut(&mut self.sorted);
        sorted.reserve_exact(ids.saturating_sub(sorted.len()));
        self.changes.reserve_exact((max_changes(ids) + 1).saturating_sub(self.changes.len()));
    }

    /// Catches up with the owner, whose pairs `all` lists and `get` finds. It allocates only to
    /// grow, or if there are changes and the last result is still held.
    #[inline]
    pub fn update<I: Iterator<Item = (PersistentId, V)>>(
        &mut self,
        all: impl FnOnce() -> I,
        get: impl Fn(PersistentId) -> Option<V>,
    ) -> &mut Arc<Vec<(PersistentId, V)>> {
        if !std::mem::replace(&mut self.is_valid, false) {
            let sorted = Arc::make_mut(&mut self.sorted);
            sorted.clear();
            sorted.extend(all());
            sorted.sort_unstable_by_key(|(id, _)| *id);
        } else if !self.changes.is_empty() {
            self.changes.sort_unstable();
            self.changes.dedup();
            let sorted = Arc::make_mut(&mut self.sorted);
            mend_present(sorted, &mut self.changes, &get);
            insert_new(sorted, &self.changes, &get);
        }
        self.changes.clear();
        self.is_valid = true;
        &mut self.sorted
    }
}

/// Where `id` is or belongs. The list is rarely in the cache, and unlike a binary search's, these
/// loads need not wait for one another.
#[inline]
fn seek<V>(sorted: &[(PersistentId, V)], id: PersistentId) -> usize {
    let mut start = 0;
    for stride in [1024, 16] {
        while sorted.get(start + stride).is_some_and(|(other, _)| *other < id) {
            start += stride;
        }
    }
    start + sorted[start..].iter().take(16).filter(|(other, _)| *other < id).count()
}

/// Updates or removes the changed ids that are listed, and leaves in `changes` those to insert.
fn mend_present<V: Copy>(
    sorted: &mut Vec<(PersistentId, V)>,
    changes: &mut Vec<PersistentId>,
    get: impl Fn(PersistentId) -> Option<V>,
) {
    // The pairs from `unmoved` on still have to close the gap of those removed so far.
    let (mut position, mut unmoved, mut gap) = (0, 0, 0);
    changes.retain(|&id| {
        position += seek(&sorted[position..], id);
        let is_listed = sorted.get(position).is_some_and(|(other, _)| *other == id);
        match get(id) {
            value if !is_listed => return value.is_some(),
            Some(value) => sorted[position].1 = value,
            None => {
                if gap > 0 {
                    sorted.copy_within(unmoved..position, unmoved - gap);
                }
                (unmoved, gap) = (position + 1, gap + 1);
            }
        }
        position += 1;
        false
    });
    if gap > 0 {
        sorted.drain(unmoved - gap..unmoved);
    }
}

/// Merges from the back, so that no pair moves twice. New ids are usually the highest, and then
/// none moves.
fn insert_new<V: Copy>(
    sorted: &mut Vec<(PersistentId, V)>,
    new: &[PersistentId],
    get: impl Fn(PersistentId) -> Option<V>,
) {
    let pair = |id: &PersistentId| (*id, get(*id).expect("only present ids are left"));
    let mut end = sorted.len();
    let before_last = sorted.last().map_or(0, |(last, _)| new.partition_point(|id| id < last));
    sorted.extend(new.iter().map(pair));
    for (earlier, id) in new[..before_last].iter().enumerate().rev() {
        let position = sorted[..end].partition_point(|(other, _)| other < id);
        sorted.copy_within(position..end, position + earlier + 1);
        sorted[position + earlier] = pair(id);
        end = position;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use twox_hash::XxHash3_64;

    use super::*;

    #[test]
    fn it_lists_what_an_ordered_map_holds() {
        let mut draws = (0u64..).map(|index| XxHash3_64::oneshot(&index.to_le_bytes()));
        let mut below = |end: u64| draws.next().unwrap() % end;
        let (mut list, mut model) = (SortedIds::default(), BTreeMap::new());
        for round in 0..600 {
            for _ in 0..below(if round % 50 == 0 { 300 } else { 30 }) {
                let id = PersistentId::from_bits(below(20 + round));
                match below(3) {
                    0 => model.remove(&id),
                    _ => model.insert(id, below(1000)),
                };
                list.note_change(id);
            }
            let pairs = || model.iter().map(|(id, value)| (*id, *value));
            assert_eq!(**list.update(pairs, |id| model.get(&id).copied()), Vec::from_iter(pairs()));
        }
    }
}
