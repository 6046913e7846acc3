//! The id map, and how it follows a world that the game edits directly.
//!
//! The tracker keeps a copy of every id column. Comparing it with the world costs one `memcmp` per
//! archetype and shows exactly which rows have changed, so the map is updated only for those.

use foldhash::HashMap;

use super::id_order::OrderCache;
use super::parking::Parking;
use super::{Access, reserve_total};
use crate::backend::{Archetype, Backend, Reservation, SPARE_ARCHETYPES};
use crate::compare::for_each_differing_row;
use crate::inspect::TypeIndex;
use crate::{IdSource, PersistentId, Schema, SchemaInfo};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub archetype: u32,
    pub row: u32,
}

impl Place {
    /// Of an entity that the store has spawned since the last sync.
    const UNKNOWN: Self = Self { archetype: u32::MAX, row: 0 };

    pub fn new(archetype: usize, row: usize) -> Self {
        Self { archetype: archetype as u32, row: row as u32 }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Entry<E> {
    pub entity: E,
    /// As of the last sync.
    pub place: Place,
}

pub(super) struct Tracker<B: Backend> {
    pub backend: B,
    schema: SchemaInfo,
    ids: IdSource,
    surveyed: Vec<Option<Archetype>>,
    /// The positions of the archetypes of persistent entities, in query order.
    pub persistent: Vec<usize>,
    /// Those without unsaved components, by their types.
    pub pure: HashMap<Box<[TypeIndex]>, usize>,
    lacks_declared: bool,
    /// Every archetype's ids as of the last sync.
    pub mirror: Vec<Vec<PersistentId>>,
    pub map: HashMap<PersistentId, Entry<B::Entity>>,
    /// The ids whose entries have no place yet.
    unplaced: Vec<PersistentId>,
    changed_rows: Vec<Place>,
    /// Set whenever the mirror or the archetypes change, for the capture to clear.
    pub has_changed: bool,
    /// Found by the last sync. The map then holds only one of the two entities.
    pub duplicate: Option<PersistentId>,
    /// The counters no longer say which ids the map may have missed.
    is_behind: bool,
    /// Still set after a panic, such as hecs's at a borrowed column, that left a sync half done.
    is_syncing: bool,
    pub may_hold_unissued: bool,
    pub spawns_are_tracked: bool,
    pub order: OrderCache<B::Entity>,
    pub parking: Parking<B>,
}

impl<B: Backend> Tracker<B> {
    pub fn new(schema: &Schema<B>, ids: IdSource) -> Self {
        Self {
            backend: B::new(schema, &ids),
            schema: SchemaInfo::clone(schema),
            ids,
            surveyed: Vec::new(),
            persistent: Vec::new(),
            pure: HashMap::default(),
            lacks_declared: B::CAN_REORDER_ARCHETYPES && !schema.declared_archetypes().is_empty(),
            mirror: Vec::new(),
            map: HashMap::default(),
            unplaced: Vec::new(),
            changed_rows: Vec::new(),
            has_changed: true,
            duplicate: None,
            is_behind: false,
            is_syncing: false,
            may_hold_unissued: false,
            spawns_are_tracked: false,
            order: OrderCache::default(),
            parking: Parking::default(),
        }
    }

    #[inline]
    pub fn archetype(&self, index: usize) -> &Archetype {
        self.surveyed[index].as_ref().expect("the archetype holds persistent entities")
    }

    pub fn archetypes(&self) -> impl Iterator<Item = (usize, &Archetype)> + Clone {
        self.persistent.iter().map(|index| (*index, self.archetype(*index)))
    }

    pub fn survey(&mut self, world: &B::World) {
        if self.is_syncing {
            self.forget_entities();
            self.is_syncing = false;
        }
        if !self.backend.survey(world, &mut self.surveyed) {
            return;
        }
        self.has_changed = true;
        let current = self
            .surveyed
            .iter()
            .enumerate()
            .filter_map(|(index, entry)| Some((index, entry.as_ref()?)));
        // Archetypes are only added, unless this is another world or a rebuilt one.
        let are_kept = self
            .persistent
            .iter()
            .copied()
            .eq(current.clone().map(|(index, _)| index).take(self.persistent.len()))
            && self.pure.iter().all(|(types, index)| {
                self.archetype(*index).is_pure() && self.archetype(*index).types == *types
            });
        let known = if are_kept { self.persistent.len() } else { 0 };
        if !are_kept {
            self.persistent.clear();
            self.pure.clear();
        }
        for (index, archetype) in current.skip(known) {
            self.persistent.push(index);
            if archetype.is_pure() {
                self.pure.entry(archetype.types.clone()).or_insert(index);
            }
        }
        if self.mirror.len() < self.surveyed.len() {
            self.mirror.resize_with(self.surveyed.len(), Vec::new);
        }
        self.lacks_declared = B::CAN_REORDER_ARCHETYPES
            && self.schema.declared_archetypes().iter().any(|types| !self.pure.contains_key(types));
        if !are_kept {
            self.forget_entities();
        }
    }

    pub fn create_declared(&mut self, world: &mut B::World) {
        if self.lacks_declared {
            self.survey(world);
            for types in self
                .schema
                .declared_archetypes()
                .iter()
                .filter(|types| !self.pure.contains_key(*types))
            {
                self.backend.create_archetype(world, types);
            }
            self.survey(world);
        }
    }

    fn forget_entities(&mut self) {
        self.has_changed = true;
        self.mirror.iter_mut().for_each(Vec::clear);
        self.map.retain(|_, entry| entry.place == Place::UNKNOWN);
        self.order.invalidate();
        self.expect_unseen();
    }

    /// Makes the next look-up that fails sync first.
    pub fn expect_unseen(&mut self) {
        self.is_behind = true;
    }

    /// The first sync after a restore needs the counters to say which ids were handed out again.
    pub fn catch_up_before_counters_change(&mut self, world: &B::World) {
        if self.is_behind && self.ids.lock().unseen().any(|id| self.map.contains_key(&id)) {
            self.sync(world);
        }
    }

    /// Makes the mirror and the map agree with the world.
    pub fn sync(&mut self, world: &B::World) {
        self.sync_through(&mut Access::Shared(world));
    }

    pub fn sync_through(&mut self, access: &mut Access<'_, B::World>) {
        self.survey(access.world());
        if self.duplicate.take().is_some() {
            self.forget_entities();
        }
        let was_behind = std::mem::take(&mut self.is_behind);
        self.is_syncing = true;
        // An id that has only moved leaves the map here, and comes back below.
        let Self { backend, persistent, mirror, map, order, changed_rows, .. } = self;
        let mut remove = |id| {
            map.remove(&id);
            order.note_change(id);
        };
        self.unplaced.drain(..).for_each(&mut remove);
        changed_rows.clear();
        for &archetype in &*persistent {
            let (mirror, mut len) = (&mut mirror[archetype], 0);
            access.read_ids(backend, archetype, |ids| {
                let first_change = changed_rows.len();
                for_each_differing_row(&mirror[len..], ids, |row| {
                    changed_rows.push(Place::new(archetype, len + row))
                });
                for place in &changed_rows[first_change..] {
                    let row = place.row as usize;
                    remove(std::mem::replace(&mut mirror[row], ids[row - len]));
                }
                let known = ids.len().min(mirror.len() - len);
                changed_rows
                    .extend((len + known..len + ids.len()).map(|row| Place::new(archetype, row)));
                mirror.extend_from_slice(&ids[known..]);
                len += ids.len();
            });
            self.has_changed |= len < mirror.len();
            mirror.drain(len..).for_each(&mut remove);
        }
        let world = access.world();
        if !self.changed_rows.is_empty() {
            self.enter_changed_rows(world);
        }
        let ids = self.ids.clone();
        let mut counters = ids.lock();
        if was_behind {
            // A resimulation hands out ids again, and may spawn them into their old rows.
            counters.unseen().for_each(|id| _ = self.find_synced(world, id));
        }
        counters.skip_seen(|id| self.map.contains_key(&id));
        self.is_syncing = false;
    }

    fn enter_changed_rows(&mut self, world: &B::World) {
        self.has_changed = true;
        let counters = self.ids.lock();
        for &place in &self.changed_rows {
            let (archetype, row) = (place.archetype as usize, place.row as usize);
            let (id, entity) =
                (self.mirror[archetype][row], self.backend.entity_at(world, archetype, row));
            if self.map.insert(id, Entry { entity, place }).is_some() {
                self.duplicate = Some(id);
            }
            self.may_hold_unissued |= !counters.has_issued(id);
            self.order.note_change(id);
        }
        drop(counters);
        // Outside the lock, since this runs the game's destructors.
        if !self.parking.is_empty() {
            for place in &self.changed_rows {
                self.parking.release(
                    &mut self.backend,
                    self.mirror[place.archetype as usize][place.row as usize],
                );
            }
        }
    }

    /// Call it after a sync.
    pub fn find_unissued(&mut self) -> Option<PersistentId> {
        if !self.may_hold_unissued {
            return None;
        }
        let counters = self.ids.lock();
        let found = self.mirror.iter().flatten().copied().find(|id| !counters.has_issued(*id));
        self.may_hold_unissued = found.is_some();
        found
    }

    /// Enters an entity that the store itself has spawned.
    pub fn track(&mut self, world: &B::World, id: PersistentId, entity: B::Entity) {
        // A game that never captures must not pile up entries of entities long gone.
        if self.unplaced.len()
            >= max_unplaced(self.map.len() - self.unplaced.len().min(self.map.len()))
        {
            self.sync(world);
        }
        self.order.note_change(id);
        self.map.entry(id).and_modify(|entry| entry.entity = entity).or_insert_with(|| {
            self.unplaced.push(id);
            Entry { entity, place: Place::UNKNOWN }
        });
        // The next sync would miss this if the entity stands in the row that the parked one left.
        self.parking.release(&mut self.backend, id);
    }

    /// An id that the map lacks is left to the next sync.
    pub fn note_new_handle(&mut self, id: PersistentId, entity: B::Entity) {
        if let Some(entry) = self.map.get_mut(&id) {
            entry.entity = entity;
            self.order.note_change(id);
        }
    }

    /// Looks only at what the map already holds.
    #[inline]
    pub fn find_known(&self, world: &B::World, id: PersistentId) -> Option<B::Entity> {
        let entity = self.map.get(&id)?.entity;
        (self.backend.id_of(world, entity) == Some(id)).then_some(entity)
    }

    pub fn find(&mut self, world: &B::World, id: PersistentId) -> Option<B::Entity> {
        self.find_mapped(world, id).or_else(|| {
            self.may_be_unseen(id).then(|| self.sync(world))?;
            self.find_synced(world, id)
        })
    }

    /// Also tries the id's row, since no sync notices an entity that was replaced there.
    #[inline]
    pub fn find_mapped(&mut self, world: &B::World, id: PersistentId) -> Option<B::Entity> {
        self.find_known(world, id).or_else(|| self.find_replacement(world, id))
    }

    fn find_replacement(&mut self, world: &B::World, id: PersistentId) -> Option<B::Entity> {
        self.map.get(&id).filter(|entry| entry.place != Place::UNKNOWN)?;
        // It empties the map if this is another world, which may lack the archetype.
        self.survey(world);
        let entry = self.map.get_mut(&id)?;
        let (archetype, row) = (entry.place.archetype as usize, entry.place.row as usize);
        entry.entity = (row < self.backend.len(world, archetype))
            .then(|| self.backend.entity_at(world, archetype, row))
            .filter(|entity| self.backend.id_of(world, *entity) == Some(id))?;
        Some(entry.entity)
    }

    /// Whether an id that the map cannot resolve is worth a sync.
    pub fn may_be_unseen(&self, id: PersistentId) -> bool {
        let has_died = || id.issuer().is_some() && self.map.contains_key(&id);
        self.is_behind
            || self.is_syncing
            || self.duplicate.is_some()
            || (!self.spawns_are_tracked && !has_died() && self.ids.lock().may_be_unseen(id))
    }

    /// A sync compares only ids, so it misses an entity that was replaced in its row by one with
    /// the same id. Right after one, the row gives the handle.
    pub fn find_synced(&mut self, world: &B::World, id: PersistentId) -> Option<B::Entity> {
        let entry = self.map.get_mut(&id)?;
        entry.entity =
            self.backend.entity_at(world, entry.place.archetype as usize, entry.place.row as usize);
        Some(entry.entity)
    }

    /// Sizes everything for `rows` per archetype, and returns their total.
    pub fn reserve(
        &mut self,
        world: &mut B::World,
        rows: impl Fn(usize, &Archetype) -> usize,
        parked: usize,
    ) -> usize {
        let reservations: Vec<_> = (self.surveyed.iter().enumerate())
            .filter_map(|(index, archetype)| Some((index, archetype.as_ref()?)))
            .map(|(index, archetype)| Reservation {
                index,
                archetype,
                rows: rows(index, archetype),
                parked,
            })
            .collect();
        self.backend.reserve(world, &reservations);
        reservations.iter().for_each(|room| reserve_total(&mut self.mirror[room.index], room.rows));
        let total = reservations.iter().map(|room| room.rows).sum();
        self.survey(world);

        self.surveyed.reserve(SPARE_ARCHETYPES);
        self.mirror.reserve(SPARE_ARCHETYPES);
        let unplaced = max_unplaced(total);
        reserve_total(&mut self.unplaced, unplaced);
        reserve_total(&mut self.changed_rows, total);
        // The map clears its tombstones in place only while it is at most half full.
        self.map.reserve((2 * (total + unplaced + 1)).saturating_sub(self.map.len()));
        self.order.reserve(total);
        total
    }
}

/// Proportional to the world, so that the syncs it forces cost each spawn a constant.
fn max_unplaced(placed: usize) -> usize {
    (placed / 16).max(256)
}
