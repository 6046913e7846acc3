//! From ids to handles and rows.
//!
//! A capture streams the whole world through the caches, so nearly every look-up here misses them.
//! Linear probing over whole entries makes that one miss, which can be fetched ahead. And with no
//! tombstones, the table needs no room beyond its entries however many come and go.

use std::hash::BuildHasher;

use super::mirror::Place;
use super::reserve_total;
use crate::PersistentId;
use crate::bulk::prefetch;

#[derive(Clone, Copy)]
pub(super) struct Entry<E> {
    pub id: PersistentId,
    pub entity: E,
    place: Place,
}

const UNPLACED: Place = Place { archetype: u32::MAX, row: 0 };

impl<E> Entry<E> {
    /// As of the last sync. It is `None` for an entity that the store has spawned since.
    #[inline]
    pub fn place(&self) -> Option<Place> {
        (self.place != UNPLACED).then_some(self.place)
    }
}

/// Some slot is always free, no free slot lies between an entry and its home, and every entry
/// without a place is listed in `unplaced`.
pub(super) struct IdMap<E> {
    slots: Vec<Option<Entry<E>>>,
    len: usize,
    /// Keeps a forged snapshot from choosing ids that collide.
    seed: u64,
    unplaced: Vec<PersistentId>,
}

impl<E: Copy> Default for IdMap<E> {
    fn default() -> Self {
        let seed = foldhash::fast::RandomState::default().hash_one(0u8);
        Self { slots: vec![None; 8], len: 0, seed, unplaced: Vec::new() }
    }
}

impl<E: Copy> IdMap<E> {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The golden ratio spreads consecutive ids evenly.
    #[inline]
    fn home(&self, id: PersistentId) -> usize {
        let mixed = (id.to_bits() ^ self.seed).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        // Scaling the high bits needs no division, and no table whose size is a power of two.
        (((mixed >> 32) * self.slots.len() as u64) >> 32) as usize
    }

    #[inline]
    fn after(&self, slot: usize) -> usize {
        if slot + 1 == self.slots.len() { 0 } else { slot + 1 }
    }

    /// The slot that holds `id`, or the free one where it would go.
    #[inline]
    fn slot_of(&self, id: PersistentId) -> usize {
        let mut slot = self.home(id);
        while self.slots[slot].as_ref().is_some_and(|entry| entry.id != id) {
            slot = self.after(slot);
        }
        slot
    }

    /// Says that `id` will be looked up soon.
    #[inline]
    pub fn fetch_ahead(&self, id: PersistentId) {
        let home = self.slots.as_ptr().wrapping_add(self.home(id));
        prefetch(home);
        prefetch(home.wrapping_byte_add(64));
    }

    #[inline]
    pub fn get(&self, id: PersistentId) -> Option<&Entry<E>> {
        self.slots[self.slot_of(id)].as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Entry<E>> {
        self.slots.iter().flatten()
    }

    /// Returns the entry that it replaces.
    #[inline]
    pub fn insert(&mut self, id: PersistentId, entity: E, place: Place) -> Option<Entry<E>> {
        // Between syncs `fit` keeps more free than this. Probing ends only at a free slot.
        if self.len + 1 >= self.slots.len() - self.slots.len() / 10 {
            self.resize(2 * self.slots.len());
        }
        let slot = self.slot_of(id);
        let old = self.slots[slot].replace(Entry { id, entity, place });
        self.len += usize::from(old.is_none());
        old
    }

    /// Returns the handle, if there was an entry for which `is_gone` holds.
    #[inline]
    pub fn remove_if(
        &mut self,
        id: PersistentId,
        is_gone: impl Fn(&Entry<E>) -> bool,
    ) -> Option<E> {
        let mut free = self.slot_of(id);
        let entity = self.slots[free].filter(is_gone)?.entity;
        // Each later entry of the run moves up, unless that would put it before its home.
        let mut slot = self.after(free);
        while let Some(entry) = self.slots[slot] {
            // Both are distances back from `slot`. Wrapping at `usize::MAX` and not at the table's
            // end makes them larger, but keeps their order.
            let can_move = slot.wrapping_sub(self.home(entry.id)) >= slot.wrapping_sub(free);
            // Copying either way spares a branch. A copy that was not due is overwritten or
            // cleared.
            self.slots[free] = Some(entry);
            free = if can_move { slot } else { free };
            slot = self.after(slot);
        }
        self.slots[free] = None;
        self.len -= 1;
        Some(entity)
    }

    /// Enters a handle, with no row unless the id has one. Returns the handle that it replaces.
    #[inline]
    pub fn insert_unplaced(&mut self, id: PersistentId, entity: E) -> Option<E> {
        let slot = self.slot_of(id);
        if let Some(entry) = &mut self.slots[slot] {
            return Some(std::mem::replace(&mut entry.entity, entity));
        }
        self.insert(id, entity, UNPLACED);
        self.unplaced.push(id);
        None
    }

    /// A game that never captures must not pile up entries of entities long gone.
    pub fn has_many_unplaced(&self) -> bool {
        self.unplaced.len() >= max_unplaced(self.len - self.unplaced.len())
    }

    /// Call it once every live entity has its place, which `placed` of them lacked.
    #[inline]
    pub fn remove_unplaced(&mut self, placed: usize, mut removed: impl FnMut(PersistentId, E)) {
        // Any that are still without a place were despawned before a sync could see them.
        if placed < self.unplaced.len() {
            for index in 0..self.unplaced.len() {
                let id = self.unplaced[index];
                if let Some(entity) = self.remove_if(id, |entry| entry.place == UNPLACED) {
                    removed(id, entity);
                }
            }
        }
        self.unplaced.clear();
    }

    pub fn remove_placed(&mut self) {
        let listed = self.unplaced.iter().filter_map(|id| self.get(*id).copied());
        let kept: Vec<_> = listed.filter(|entry| entry.place == UNPLACED).collect();
        self.clear();
        kept.into_iter().for_each(|entry| _ = self.insert_unplaced(entry.id, entry.entity));
    }

    pub fn clear(&mut self) {
        if self.len > 0 {
            self.slots.fill(None);
        }
        self.len = 0;
        self.unplaced.clear();
    }

    /// Grows if so many entries would make look-ups slow.
    #[inline]
    pub fn fit(&mut self, entities: usize) {
        if slots_for(entities) > self.slots.len() {
            self.resize(slots_for(entities).max(self.slots.len() + self.slots.len() / 2));
        }
    }

    /// It also gives back what growing in steps has taken beyond that.
    pub fn reserve(&mut self, entities: usize) {
        reserve_total(&mut self.unplaced, max_unplaced(entities));
        if slots_for(entities) != self.slots.len() && self.len <= entities {
            self.resize(slots_for(entities));
        }
    }

    #[cold]
    fn resize(&mut self, slots: usize) {
        for entry in std::mem::replace(&mut self.slots, vec![None; slots]).into_iter().flatten() {
            let slot = self.slot_of(entry.id);
            self.slots[slot] = Some(entry);
        }
    }
}

const MIN_PENDING: usize = 64;

/// Proportional to the world, so that the syncs it forces cost each spawn a constant.
fn max_unplaced(placed: usize) -> usize {
    (placed / 16).max(4 * MIN_PENDING)
}

/// How many rows may change in one sync before it is as cheap to fill the map anew.
#[inline]
pub(super) fn max_changed_rows(entities: usize) -> usize {
    (entities / 8).max(MIN_PENDING)
}

/// Over a quarter stays free. During a sync, it takes the new ids before the old ones go.
#[inline]
fn slots_for(entities: usize) -> usize {
    entities + entities * 3 / 8 + 6 * MIN_PENDING
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use twox_hash::XxHash3_64;

    use super::*;

    #[test]
    fn it_holds_what_an_ordered_map_holds() {
        let mut draws = (0u64..).map(|index| XxHash3_64::oneshot(&index.to_le_bytes()));
        // Few ids keep the table small and full, so that runs wrap around its end.
        for (seed, ids) in (0..40).zip([9, 20, 50, 400].into_iter().cycle()) {
            let (mut map, mut model) = (IdMap { seed, ..IdMap::default() }, BTreeMap::new());
            for draw in draws.by_ref().take(1500) {
                let id = PersistentId::from_bits((draw % ids).wrapping_pow(5));
                if draw >> 32 & 3 == 0 {
                    assert_eq!(map.remove_if(id, |_| true).is_some(), model.remove(&id).is_some());
                } else {
                    let old = map.insert(id, draw, Place::new(0, 0));
                    assert_eq!(old.map(|entry| entry.entity), model.insert(id, draw));
                }
            }
            assert_eq!(map.len(), model.len());
            assert_eq!(BTreeMap::from_iter(map.iter().map(|e| (e.id, e.entity))), model);
        }
    }
}
