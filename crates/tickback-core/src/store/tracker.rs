//! Follows a world that the game edits directly, and keeps the store's views of it in step.

use std::sync::Arc;

use super::Access;
use super::archetype_index::{ArchetypeIndex, Survey};
use super::id_map::{Entry, IdMap};
use super::mirror::{Mirror, Place, RowChanges};
use super::parking_lot::ParkingLot;
use super::reserve_total;
use crate::backend::{Archetype, Backend, Reservation};
use crate::sorted_ids::SortedIds;
use crate::{IdSource, PersistentId, Schema, SchemaInfo};

/// How far the id map can be trusted to know which ids it lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Freshness {
    /// The counters say which ids it may have missed.
    Current,
    /// A restore has changed the counters or the world.
    Behind,
    /// A sync is under way, or a panic, such as hecs's at a borrowed column, left one half done.
    Syncing,
    /// Two entities have this id, and the map holds only one of them.
    Duplicate(PersistentId),
}

/// The id map holds the mirror's ids, each with its row, and those that the store has spawned since.
pub(super) struct Tracker<B: Backend> {
    pub backend: B,
    pub parking: ParkingLot<B>,
    schema: SchemaInfo,
    ids: IdSource,
    archetypes: ArchetypeIndex,
    mirror: Mirror,
    map: IdMap<B::Entity>,
    order: SortedIds<B::Entity>,
    entered: Vec<(PersistentId, Place)>,
    freshness: Freshness,
    lacks_declared: bool,
    may_hold_unissued: bool,
    spawns_are_tracked: bool,
}

/// An id that has only moved leaves the map, and comes back with the others that entered.
struct Leaving<'a, E> {
    map: &'a mut IdMap<E>,
    order: &'a mut SortedIds<E>,
    entered: &'a mut Vec<(PersistentId, Place)>,
}

impl<E: Copy> RowChanges for Leaving<'_, E> {
    fn left(&mut self, id: PersistentId) {
        self.map.remove(id);
        self.order.note_change(id);
    }

    fn entered(&mut self, id: PersistentId, place: Place) {
        self.entered.push((id, place));
    }
}

impl<B: Backend> Tracker<B> {
    pub fn new(schema: &Schema<B>, ids: IdSource) -> Self {
        Self {
            backend: B::new(schema, &ids),
            parking: ParkingLot::default(),
            schema: SchemaInfo::clone(schema),
            ids,
            archetypes: ArchetypeIndex::default(),
            mirror: Mirror::default(),
            map: IdMap::default(),
            order: SortedIds::default(),
            entered: Vec::new(),
            freshness: Freshness::Current,
            lacks_declared: B::CAN_REORDER_ARCHETYPES && !schema.declared_archetypes().is_empty(),
            may_hold_unissued: false,
            spawns_are_tracked: false,
        }
    }

    /// As of the last survey.
    #[inline]
    pub fn archetypes(&self) -> &ArchetypeIndex {
        &self.archetypes
    }

    /// As of the last sync.
    #[inline]
    pub fn mirror(&self) -> &Mirror {
        &self.mirror
    }

    /// As of the last sync.
    #[inline]
    pub fn place_of(&self, id: PersistentId) -> Option<Place> {
        self.map.get(id)?.place()
    }

    /// An id that the last sync found twice.
    #[inline]
    pub fn duplicate(&self) -> Option<PersistentId> {
        if let Freshness::Duplicate(id) = self.freshness { Some(id) } else { None }
    }

    #[inline]
    pub fn entity_at(&self, world: &B::World, place: Place) -> B::Entity {
        self.backend.entity_at(world, place.archetype as usize, place.row as usize)
    }

    pub fn set_spawns_tracked(&mut self, are_tracked: bool) -> bool {
        std::mem::replace(&mut self.spawns_are_tracked, are_tracked)
    }

    #[inline]
    pub fn survey(&mut self, world: &B::World) {
        if self.freshness == Freshness::Syncing {
            self.forget_entities();
        }
        let survey = self.archetypes.survey(&mut self.backend, world);
        if survey == Survey::Same {
            return;
        }
        self.mirror.cover(self.archetypes.world_len());
        let mut declared = self.schema.declared_archetypes().iter();
        self.lacks_declared = B::CAN_REORDER_ARCHETYPES
            && declared.any(|types| self.archetypes.find_pure(types).is_none());
        if survey == Survey::Replaced {
            self.forget_entities();
        }
    }

    pub fn create_declared(&mut self, world: &mut B::World) {
        if self.lacks_declared {
            self.survey(world);
            for types in self.schema.declared_archetypes() {
                if self.archetypes.find_pure(types).is_none() {
                    self.backend.create_archetype(world, types);
                }
            }
            self.survey(world);
        }
    }

    fn forget_entities(&mut self) {
        self.mirror.clear();
        self.map.remove_placed();
        self.order.invalidate();
        self.freshness = Freshness::Behind;
    }

    /// Makes the next look-up that fails sync first.
    pub fn expect_unseen(&mut self) {
        if self.freshness == Freshness::Current {
            self.freshness = Freshness::Behind;
        }
    }

    /// Call it when a counter may have gone back past an id in the world.
    pub fn expect_unissued(&mut self) {
        self.may_hold_unissued = true;
        self.expect_unseen();
    }

    /// The first sync after a restore needs the counters to say which ids were handed out again.
    pub fn catch_up_before_counters_change(&mut self, world: &B::World) {
        let is_reissued = |id| self.map.get(id).is_some();
        if self.freshness != Freshness::Current && self.ids.lock().unseen().any(is_reissued) {
            self.sync(world);
        }
    }

    /// Makes the mirror and the map agree with the world.
    pub fn sync(&mut self, world: &B::World) {
        self.sync_through(&mut Access::Shared(world));
    }

    pub fn sync_through(&mut self, access: &mut Access<'_, B::World>) {
        self.survey(access.world());
        if self.duplicate().is_some() {
            self.forget_entities();
        }
        let before = std::mem::replace(&mut self.freshness, Freshness::Syncing);
        let Self { backend, archetypes, mirror, map, order, entered, .. } = self;
        map.remove_unplaced(|id| order.note_change(id));
        entered.clear();
        let mut changes = Leaving { map, order, entered };
        for &archetype in archetypes.positions() {
            let mut len = 0;
            access.read_ids(backend, archetype, |ids| {
                mirror.update(archetype, len, ids, &mut changes);
                len += ids.len();
            });
            mirror.truncate(archetype, len, &mut changes);
        }
        let world = access.world();
        let duplicate = self.enter_changed_rows(world);
        let ids = self.ids.clone();
        let mut counters = ids.lock();
        if before == Freshness::Behind {
            // A resimulation hands out ids again, and may spawn them into their old rows.
            counters.unseen().for_each(|id| _ = self.find_synced(world, id));
        }
        counters.skip_seen(|id| self.map.get(id).is_some());
        self.freshness = duplicate.map_or(Freshness::Current, Freshness::Duplicate);
    }

    /// Returns an id that was there already.
    fn enter_changed_rows(&mut self, world: &B::World) -> Option<PersistentId> {
        let (counters, mut duplicate) = (self.ids.lock(), None);
        for &(id, place) in &self.entered {
            if self.map.insert(id, self.entity_at(world, place), place) {
                duplicate = Some(id);
            }
            self.may_hold_unissued |= !counters.has_issued(id);
            self.order.note_change(id);
        }
        drop(counters);
        // Outside the lock, since this runs the game's destructors.
        if !self.parking.is_empty() {
            self.entered.iter().for_each(|(id, _)| self.parking.release(&mut self.backend, *id));
        }
        duplicate
    }

    /// Call it after a sync.
    pub fn find_unissued(&mut self) -> Option<PersistentId> {
        if !self.may_hold_unissued {
            return None;
        }
        let counters = self.ids.lock();
        let mut ids = self.mirror.columns().iter().flatten().copied();
        let found = ids.find(|id| !counters.has_issued(*id));
        self.may_hold_unissued = found.is_some();
        found
    }

    /// Enters an entity that the store itself has spawned.
    pub fn track(&mut self, world: &B::World, id: PersistentId, entity: B::Entity) {
        if self.map.has_many_unplaced() {
            self.sync(world);
        }
        self.order.note_change(id);
        self.map.insert_unplaced(id, entity);
        // The next sync would miss this if the entity stands in the row that the parked one left.
        self.parking.release(&mut self.backend, id);
    }

    /// An id that the map lacks is left to the next sync.
    pub fn note_new_handle(&mut self, id: PersistentId, entity: B::Entity) {
        if let Some(entry) = self.map.get_mut(id) {
            entry.entity = entity;
            self.order.note_change(id);
        }
    }

    /// Looks only at what the map already holds.
    #[inline]
    pub fn find_known(&self, world: &B::World, id: PersistentId) -> Option<B::Entity> {
        let entity = self.map.get(id)?.entity;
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
        self.place_of(id)?;
        // It empties the map if this is another world, which may lack the archetype.
        self.survey(world);
        let place = self.place_of(id)?;
        let entity = ((place.row as usize) < self.backend.len(world, place.archetype as usize))
            .then(|| self.entity_at(world, place))
            .filter(|entity| self.backend.id_of(world, *entity) == Some(id))?;
        self.map.get_mut(id)?.entity = entity;
        Some(entity)
    }

    /// Whether an id that the map cannot resolve is worth a sync.
    pub fn may_be_unseen(&self, id: PersistentId) -> bool {
        let has_died = || id.issuer().is_some() && self.map.get(id).is_some();
        self.freshness != Freshness::Current
            || (!self.spawns_are_tracked && !has_died() && self.ids.lock().may_be_unseen(id))
    }

    /// A sync compares only ids, so it misses an entity that was replaced in its row by one with
    /// the same id. Right after one, the row gives the handle.
    pub fn find_synced(&mut self, world: &B::World, id: PersistentId) -> Option<B::Entity> {
        let entity = self.entity_at(world, self.place_of(id)?);
        self.map.get_mut(id)?.entity = entity;
        Some(entity)
    }

    /// Call it after a sync.
    pub fn handles_by_id(&mut self, world: &B::World) -> Arc<Vec<(PersistentId, B::Entity)>> {
        let Self { backend, map, order, .. } = self;
        let all = || map.iter().map(|(id, entry)| (id, entry.entity));
        let sorted = order.update(all, |id| Some(map.get(id)?.entity));
        // See `find_synced`.
        let is_stale = |(_, entity): &(_, B::Entity)| !backend.is_alive(world, *entity);
        if let Some(first) = sorted.iter().position(is_stale) {
            for pair in Arc::make_mut(sorted)[first..].iter_mut().filter(|pair| is_stale(pair)) {
                let place = map.get(pair.0).and_then(Entry::place).expect("the map is in sync");
                pair.1 = backend.entity_at(world, place.archetype as usize, place.row as usize);
            }
        }
        sorted.clone()
    }

    /// Sizes everything for `rows` per archetype, and returns their total.
    pub fn reserve(
        &mut self,
        world: &mut B::World,
        rows: impl Fn(usize, &Archetype) -> usize,
        parked: usize,
    ) -> usize {
        let room = |(index, archetype)| Reservation {
            index,
            archetype,
            rows: rows(index, archetype),
            parked,
        };
        let reservations: Vec<_> = self.archetypes.iter().map(room).collect();
        self.backend.reserve(world, &reservations);
        reservations.iter().for_each(|room| self.mirror.reserve_rows(room.index, room.rows));
        let total = reservations.iter().map(|room| room.rows).sum();
        self.survey(world);

        self.archetypes.reserve_spare();
        self.mirror.reserve_spare();
        reserve_total(&mut self.entered, total);
        self.map.reserve(total);
        self.order.reserve(total);
        total
    }
}
