//! Where every persistent entity stood at the last sync, by row and by id.

use std::sync::Arc;

use super::id_map::{Entry, IdMap, max_changed_rows};
use super::mirror::{Mirror, Place, RowChanges};
use super::reserve_total;
use crate::PersistentId;
use crate::sorted_ids::SortedIds;

/// How many rows ahead a walk over all of them fetches from the map.
const AHEAD: usize = 16;

/// The map holds the mirror's ids, each with its row, and those that the store has spawned since.
/// The sorted lists hear of every change to it.
pub(super) struct Rows<E> {
    mirror: Mirror,
    map: IdMap<E>,
    handles: SortedIds<E>,
    places: SortedIds<Place>,
    changes: Changes,
}

/// What the mirror has taken over and the map has not.
#[derive(Default)]
struct Changes {
    left: Vec<PersistentId>,
    entered: Vec<Place>,
    /// Past it neither list is complete.
    limit: usize,
}

impl Changes {
    #[inline]
    fn are_listed(&self) -> bool {
        self.left.len().max(self.entered.len()) < self.limit
    }
}

struct Noting<'a, E>(&'a mut Changes, &'a IdMap<E>);

impl<E: Copy> RowChanges for Noting<'_, E> {
    #[inline]
    fn left(&mut self, id: PersistentId) {
        if self.0.left.len() < self.0.limit {
            self.1.fetch_ahead(id);
            self.0.left.push(id);
        }
    }

    #[inline]
    fn entered(&mut self, id: PersistentId, place: Place) {
        if self.0.entered.len() < self.0.limit {
            self.1.fetch_ahead(id);
            self.0.entered.push(place);
        }
    }
}

impl<E: Copy> Default for Rows<E> {
    fn default() -> Self {
        let (mirror, map, handles, places, changes) = Default::default();
        Self { mirror, map, handles, places, changes }
    }
}

impl<E: Copy + Eq> Rows<E> {
    #[inline]
    pub fn mirror(&self) -> &Mirror {
        &self.mirror
    }

    /// How many ids the map holds.
    #[inline]
    pub fn id_count(&self) -> usize {
        self.map.len()
    }

    #[inline]
    pub fn get(&self, id: PersistentId) -> Option<&Entry<E>> {
        self.map.get(id)
    }

    #[inline]
    pub fn place_of(&self, id: PersistentId) -> Option<Place> {
        self.map.get(id)?.place()
    }

    #[inline]
    pub fn fetch_ahead(&self, id: PersistentId) {
        self.map.fetch_ahead(id);
    }

    pub fn cover(&mut self, archetypes: usize) {
        self.mirror.cover(archetypes);
    }

    /// Keeps only the entities that the store has spawned since the last sync.
    pub fn forget(&mut self) {
        self.mirror.clear();
        self.map.remove_placed();
        self.handles.invalidate();
        self.places.invalidate();
    }

    /// Enters a handle. Its row is left to the next sync.
    #[inline]
    pub fn set_handle(&mut self, id: PersistentId, entity: E) {
        if self.map.insert_unplaced(id, entity) != Some(entity) {
            self.handles.note_change(id);
        }
    }

    pub fn has_many_unplaced(&self) -> bool {
        self.map.has_many_unplaced()
    }

    /// Begins a sync. Then pass each archetype's ids to `update` and its length to `truncate`, and
    /// call `finish_sync`.
    #[inline]
    pub fn begin_sync(&mut self) {
        self.changes.left.clear();
        self.changes.entered.clear();
        self.changes.limit = max_changed_rows(self.map.len());
    }

    #[inline]
    pub fn update(&mut self, archetype: usize, first: usize, ids: &[PersistentId]) {
        self.mirror.update(archetype, first, ids, &mut Noting(&mut self.changes, &self.map));
    }

    #[inline]
    pub fn truncate(&mut self, archetype: usize, len: usize) {
        self.mirror.truncate(archetype, len, &mut Noting(&mut self.changes, &self.map));
    }

    /// Whether `finish_sync` will tell of each entity that it finds gone.
    pub fn lists_changes(&self) -> bool {
        self.changes.are_listed()
    }

    /// Returns an id that stands in two rows.
    #[inline]
    pub fn finish_sync(
        &mut self,
        entity_at: impl Fn(Place) -> E,
        mut gone: impl FnMut(PersistentId, E),
    ) -> Option<PersistentId> {
        if !self.changes.are_listed() {
            return self.refill_map(entity_at);
        }
        let Self { mirror, map, handles, places, changes } = self;
        let (mut duplicate, mut placed) = (None, 0);
        // An id that has only moved is in both lists. It gets its new row first, so that the loop
        // over those that left finds it there and keeps it.
        for &place in &changes.entered {
            let (id, entity) =
                (mirror.id_at(place).expect("the row was entered"), entity_at(place));
            let old = map.insert(id, entity, place);
            places.note_change(id);
            match old.map(|old| old.place()) {
                Some(None) => placed += 1,
                // The mirror is up to date, so the id stands in its old row as well.
                Some(Some(other)) if mirror.id_at(other) == Some(id) => duplicate = Some(id),
                _ => {}
            }
            if old.is_none_or(|old| old.entity != entity) {
                handles.note_change(id);
            }
        }
        for &id in &changes.left {
            let is_gone = |old: &Entry<E>| old.place().and_then(|at| mirror.id_at(at)) != Some(id);
            if let Some(entity) = map.remove_if(id, is_gone) {
                gone(id, entity);
                handles.note_change(id);
                places.note_change(id);
            }
        }
        map.remove_unplaced(placed, |id, entity| {
            gone(id, entity);
            handles.note_change(id);
        });
        map.fit(map.len());
        duplicate
    }

    fn refill_map(&mut self, entity_at: impl Fn(Place) -> E) -> Option<PersistentId> {
        self.handles.invalidate();
        self.places.invalidate();
        self.map.clear();
        self.map.fit(self.mirror.columns().iter().map(Vec::len).sum());
        let mut duplicate = None;
        for (archetype, ids) in self.mirror.columns().iter().enumerate() {
            for (row, &id) in ids.iter().enumerate() {
                self.map.fetch_ahead(*ids.get(row + AHEAD).unwrap_or(&id));
                let place = Place::new(archetype, row);
                if self.map.insert(id, entity_at(place), place).is_some() {
                    duplicate = Some(id);
                }
            }
        }
        duplicate
    }

    /// Whether `test` holds for an id that came into a row in the last sync. It may also be given
    /// ids that stood there before.
    #[inline]
    pub fn any_entered(&self, mut test: impl FnMut(PersistentId) -> bool) -> bool {
        if self.changes.are_listed() {
            self.changes
                .entered
                .iter()
                .any(|place| self.mirror.id_at(*place).is_some_and(&mut test))
        } else {
            self.mirror.columns().iter().flatten().any(|id| test(*id))
        }
    }

    /// Call it right after a sync. That compares no handles, and a handle that is alive may have
    /// passed to another entity, so each is checked against `entities_at` its archetype.
    pub fn handles_by_id<I: Iterator<Item = E>>(
        &mut self,
        entities_at: impl Fn(usize) -> I,
    ) -> Arc<Vec<(PersistentId, E)>> {
        let Self { mirror, map, handles, .. } = self;
        let occupied = mirror.columns().iter().enumerate().filter(|(_, ids)| !ids.is_empty());
        for (archetype, ids) in occupied {
            for (row, (&id, entity)) in ids.iter().zip(entities_at(archetype)).enumerate() {
                map.fetch_ahead(*ids.get(row + AHEAD).unwrap_or(&id));
                if map.get(id).is_some_and(|entry| entry.entity != entity) {
                    map.insert_unplaced(id, entity);
                    handles.note_change(id);
                }
            }
        }
        let all = || map.iter().map(|entry| (entry.id, entry.entity));
        handles.update(all, |id| Some(map.get(id)?.entity)).clone()
    }

    /// Call it right after a sync.
    pub fn places_by_id(&mut self) -> Arc<Vec<(PersistentId, Place)>> {
        let Self { map, places, .. } = self;
        let all = || map.iter().filter_map(|entry| Some((entry.id, entry.place()?)));
        places.update(all, |id| map.get(id)?.place()).clone()
    }

    pub fn reserve_places(&mut self, entities: usize) {
        self.places.reserve(entities);
    }

    /// Makes room for so many rows in each of these archetypes, and so many entities in all.
    pub fn reserve(&mut self, rows: impl Iterator<Item = (usize, usize)>, entities: usize) {
        self.mirror.reserve(rows);
        self.map.reserve(entities);
        self.handles.reserve(entities);
        // The map may also hold entities that the store has spawned and the game despawned.
        let changes = max_changed_rows(entities + entities / 8 + 256);
        reserve_total(&mut self.changes.left, changes);
        reserve_total(&mut self.changes.entered, changes);
    }

    /// Call it after [`forget`](Self::forget).
    pub fn release_mirror(&mut self) {
        self.mirror.release();
    }
}
