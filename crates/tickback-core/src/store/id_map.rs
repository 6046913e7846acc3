//! From ids to handles and rows.

use foldhash::HashMap;

use super::mirror::Place;
use super::reserve_total;
use crate::PersistentId;

#[derive(Clone, Copy)]
pub(super) struct Entry<E> {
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

/// Every entry without a place is listed in `unplaced`.
pub(super) struct IdMap<E> {
    entries: HashMap<PersistentId, Entry<E>>,
    unplaced: Vec<PersistentId>,
}

impl<E> Default for IdMap<E> {
    fn default() -> Self {
        Self { entries: HashMap::default(), unplaced: Vec::new() }
    }
}

impl<E: Copy> IdMap<E> {
    #[inline]
    pub fn get(&self, id: PersistentId) -> Option<&Entry<E>> {
        self.entries.get(&id)
    }

    #[inline]
    pub fn get_mut(&mut self, id: PersistentId) -> Option<&mut Entry<E>> {
        self.entries.get_mut(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (PersistentId, &Entry<E>)> {
        self.entries.iter().map(|(id, entry)| (*id, entry))
    }

    /// Says whether the id was there already.
    pub fn insert(&mut self, id: PersistentId, entity: E, place: Place) -> bool {
        self.entries.insert(id, Entry { entity, place }).is_some()
    }

    pub fn remove(&mut self, id: PersistentId) {
        self.entries.remove(&id);
    }

    /// Enters a handle whose row is not known.
    pub fn insert_unplaced(&mut self, id: PersistentId, entity: E) {
        self.entries.entry(id).and_modify(|entry| entry.entity = entity).or_insert_with(|| {
            self.unplaced.push(id);
            Entry { entity, place: UNPLACED }
        });
    }

    /// A game that never captures must not pile up entries of entities long gone.
    pub fn has_many_unplaced(&self) -> bool {
        self.unplaced.len() >= max_unplaced(self.entries.len().saturating_sub(self.unplaced.len()))
    }

    pub fn remove_unplaced(&mut self, mut removed: impl FnMut(PersistentId)) {
        for id in self.unplaced.drain(..) {
            self.entries.remove(&id);
            removed(id);
        }
    }

    pub fn remove_placed(&mut self) {
        self.entries.retain(|_, entry| entry.place == UNPLACED);
    }

    pub fn reserve(&mut self, entities: usize) {
        let unplaced = max_unplaced(entities);
        reserve_total(&mut self.unplaced, unplaced);
        // The map clears its tombstones in place only while it is at most half full.
        self.entries.reserve((2 * (entities + unplaced + 1)).saturating_sub(self.entries.len()));
    }
}

/// Proportional to the world, so that the syncs it forces cost each spawn a constant.
fn max_unplaced(placed: usize) -> usize {
    (placed / 16).max(256)
}
