//! Follows a world that the game edits directly, and keeps the store's views of it in step.

use std::sync::Arc;

use super::archetype_index::{ArchetypeIndex, Survey};
use super::mirror::{Mirror, Place};
use super::parking_lot::ParkingLot;
use super::rows::Rows;
use super::sharing::{Lender, Shelves};
use super::{Access, CaptureError};
use crate::backend::{Backend, Reservation};
use crate::counters::Counters;
use crate::{IdSource, Issuer, PersistentId, Schema, SchemaInfo};

/// Up to so many entities, comparing the id columns costs about as much as a spawn.
const FEW_ENTITIES: usize = 1024;

/// How far the id map can be trusted to know which ids it lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Freshness {
    /// It lacks only those that the game has put into the world itself.
    Current,
    /// A restore has changed the counters or the world, or this may be another world.
    Behind,
    /// A sync is under way, or a panic, such as hecs's at a borrowed column, left one half done.
    Syncing,
    /// Two entities have this id, and the map holds only one of them.
    Duplicate(PersistentId),
}

/// Rows that were taken on trust may have changed: an entity is alive but in no row, or in two.
#[derive(Debug)]
struct Unnoted;

/// Its rows are those of the archetypes in its index, and it knows how fresh they are.
pub(super) struct Tracker<B: Backend> {
    pub backend: B,
    pub parking: ParkingLot<B>,
    pub shelves: Shelves,
    schema: SchemaInfo,
    ids: IdSource,
    archetypes: ArchetypeIndex,
    rows: Rows<B::Entity>,
    freshness: Freshness,
    lacks_declared: bool,
    may_hold_unissued: bool,
    spawns_are_tracked: bool,
}

impl<B: Backend> Tracker<B> {
    pub fn new(schema: &Schema<B>, ids: IdSource) -> Self {
        Self {
            backend: B::new(schema, &ids),
            parking: ParkingLot::default(),
            shelves: Shelves::default(),
            schema: SchemaInfo::clone(schema),
            ids,
            archetypes: ArchetypeIndex::default(),
            rows: Rows::default(),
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
        self.rows.mirror()
    }

    /// As of the last sync.
    #[inline]
    pub fn rows(&self) -> &Rows<B::Entity> {
        &self.rows
    }

    /// For writing values, which moves no row.
    #[inline]
    pub fn split(&mut self) -> (&mut B, &ArchetypeIndex, &Rows<B::Entity>, &Shelves) {
        (&mut self.backend, &self.archetypes, &self.rows, &self.shelves)
    }

    /// Call it after a sync.
    pub fn lender<'a, 'w>(
        &'a mut self,
        resources: &'a B::Resources,
        access: &'a mut Access<'w, B::World>,
    ) -> Lender<'a, 'w, B> {
        let Self { shelves, schema, backend, archetypes, rows, .. } = self;
        Lender { shelves, schema, backend, resources, archetypes, mirror: rows.mirror(), access }
    }

    /// The entity changes or leaves. One that has come since the last sync is in doubt already.
    #[inline]
    pub fn note(&mut self, id: PersistentId) {
        if !self.shelves.is_empty()
            && let Some(place) = self.rows.place_of(id)
        {
            self.shelves.note(place);
        }
    }

    /// An id that the last sync found twice.
    #[inline]
    pub fn duplicate(&self) -> Option<PersistentId> {
        if let Freshness::Duplicate(id) = self.freshness { Some(id) } else { None }
    }

    #[inline]
    pub fn entity_at(&self, world: &B::World, place: Place) -> B::Entity {
        entity_at(&self.backend, world, place)
    }

    pub fn set_spawns_tracked(&mut self, are_tracked: bool) -> bool {
        std::mem::replace(&mut self.spawns_are_tracked, are_tracked)
    }

    #[inline]
    pub fn survey(&mut self, world: &B::World) {
        if self.freshness == Freshness::Syncing {
            self.forget_entities();
        }
        match self.archetypes.survey(&mut self.backend, world) {
            Survey::Same => {}
            survey => self.follow_archetypes(survey),
        }
    }

    fn follow_archetypes(&mut self, survey: Survey) {
        if survey == Survey::Replaced {
            self.forget_entities();
            self.rows.release_mirror();
        }
        // It may be another world, in which the same positions hold anything.
        self.shelves.follow(&self.archetypes);
        self.shelves.doubt_all();
        self.expect_unseen();
        self.rows.cover(self.archetypes.world_len());
        let mut declared = self.schema.declared_archetypes().iter();
        self.lacks_declared = B::CAN_REORDER_ARCHETYPES
            && declared.any(|types| self.archetypes.find_pure(types).is_none());
    }

    pub fn create_declared(&mut self, world: &mut B::World) {
        if !B::CAN_REORDER_ARCHETYPES || self.schema.declared_archetypes().is_empty() {
            return;
        }
        // This may be another world than the one that had them.
        self.survey(world);
        if self.lacks_declared {
            for types in self.schema.declared_archetypes() {
                if self.archetypes.find_pure(types).is_none() {
                    self.backend.create_archetype(world, types);
                }
            }
            self.survey(world);
        }
    }

    fn forget_entities(&mut self) {
        self.rows.forget();
        self.shelves.doubt_all();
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
        let is_reissued = |id| self.rows.get(id).is_some();
        if self.freshness != Freshness::Current && self.ids.lock().unseen().any(is_reissued) {
            self.sync(world);
        }
    }

    /// Makes the mirror and the map agree with the world.
    pub fn sync(&mut self, world: &B::World) {
        self.sync_with(Access::Shared(world));
    }

    fn sync_with(&mut self, mut access: Access<'_, B::World>) {
        let (was_behind, world) = (self.sync_rows(&mut access), access.world());
        let Self { backend, ids, rows, .. } = self;
        let mut counters = ids.lock();
        self.may_hold_unissued |= check_entered(backend, world, rows, &counters, was_behind);
        counters.skip_seen(|id| rows.get(id).is_some());
    }

    /// Syncs, checks the ids, and copies the counters into `used`. Ids that were reserved so far
    /// and not spawned are no longer expected.
    #[inline]
    pub fn sync_for_capture(
        &mut self,
        access: &mut Access<'_, B::World>,
        used: &mut Vec<(Issuer, u64)>,
    ) -> Result<(), CaptureError> {
        let was_behind = self.sync_rows(access);
        let Self { backend, ids, rows, .. } = self;
        let mut counters = ids.lock();
        self.may_hold_unissued |=
            check_entered(backend, access.world(), rows, &counters, was_behind);
        if let Freshness::Duplicate(id) = self.freshness {
            return Err(CaptureError::DuplicateId(id));
        }
        // One that the game spawns back into its old row enters none. Past as many ids as the map
        // has, it is cheaper to check all of those.
        let is_suspect = |(count, id)| count >= rows.id_count() || rows.get(id).is_some();
        self.may_hold_unissued |= counters.undone().enumerate().any(is_suspect);
        if self.may_hold_unissued {
            let mut all = rows.mirror().columns().iter().flatten();
            if let Some(id) = all.find(|id| !counters.has_issued(**id)) {
                return Err(CaptureError::UnissuedId(*id));
            }
            self.may_hold_unissued = false;
        }
        counters.settle();
        used.clear();
        used.extend(counters.used());
        Ok(())
    }

    /// Says whether a restore has come since the last sync.
    #[inline]
    fn sync_rows(&mut self, access: &mut Access<'_, B::World>) -> bool {
        self.survey(access.world());
        if self.duplicate().is_some() {
            self.forget_entities();
        }
        let before = std::mem::replace(&mut self.freshness, Freshness::Syncing);
        let duplicate = self.read_rows(access).unwrap_or_else(|Unnoted| {
            self.rows.forget();
            self.shelves.doubt_all();
            self.read_rows(access).expect("nothing is taken on trust")
        });
        let Self { backend, parking, rows, .. } = self;
        // Outside the counters' lock, since this runs the game's destructors.
        if !parking.is_empty() {
            rows.any_entered(|id| {
                parking.release(backend, id);
                false
            });
            parking.release_replaced(backend, |id| rows.get(id).is_some());
        }
        self.freshness = duplicate.map_or(Freshness::Current, Freshness::Duplicate);
        before == Freshness::Behind
    }

    /// Returns an id that stands in two rows.
    #[inline]
    fn read_rows(
        &mut self,
        access: &mut Access<'_, B::World>,
    ) -> Result<Option<PersistentId>, Unnoted> {
        let Self { backend, shelves, archetypes, rows, .. } = self;
        let mut has_trusted = false;
        rows.begin_sync();
        for &archetype in archetypes.positions() {
            if rows.mirror()[archetype].is_empty() && backend.len(access.world(), archetype) == 0 {
                continue;
            }
            if let Some(shelf) = shelves.table_mut(archetype).filter(|it| it.base().is_some()) {
                has_trusted |= shelf.sync_ids(backend, access, archetype, rows);
                continue;
            }
            let mut len = 0;
            access.read_ids(backend, archetype, |ids| {
                rows.update(archetype, len, ids);
                len += ids.len();
            });
            rows.truncate(archetype, len);
        }
        let (world, mut is_suspect) = (access.world(), has_trusted && !rows.lists_changes());
        let duplicate = rows.finish_sync(
            |place| entity_at(backend, world, place),
            |id, entity| is_suspect |= has_trusted && backend.id_of(world, entity) == Some(id),
        );
        if is_suspect || has_trusted && duplicate.is_some() { Err(Unnoted) } else { Ok(duplicate) }
    }

    /// Enters an entity that the store itself has spawned.
    #[inline]
    pub fn track(&mut self, world: &B::World, id: PersistentId, entity: B::Entity) {
        if self.rows.has_many_unplaced() {
            self.sync(world);
        }
        // Another entity may have had the id, and this one may get its row.
        self.note(id);
        self.rows.set_handle(id, entity);
        // The next sync would miss this if the entity stands in the row that the parked one left.
        self.parking.release(&mut self.backend, id);
    }

    /// Looks only at what the map already holds.
    #[inline]
    pub fn find_known(&self, world: &B::World, id: PersistentId) -> Option<B::Entity> {
        let entity = self.rows.get(id)?.entity;
        (self.backend.id_of(world, entity) == Some(id)).then_some(entity)
    }

    pub fn find(&mut self, world: &B::World, id: PersistentId) -> Option<B::Entity> {
        self.find_mapped(world, id).or_else(|| {
            self.may_be_unseen(world, id).then(|| self.sync(world))?;
            self.find_synced(world, id)
        })
    }

    /// Unlike [`find`](Self::find), it syncs a large world only on a sign of the game's own spawns.
    /// Otherwise filling a world would take quadratic time.
    #[inline]
    pub fn is_taken(&mut self, world: &B::World, id: PersistentId) -> bool {
        if self.find_mapped(world, id).is_some() {
            return true;
        }
        self.survey(world);
        let known = self.rows.id_count();
        let has_sign = || {
            known <= FEW_ENTITIES || self.rows.get(id).is_some() || self.count_rows(world) > known
        };
        let is_in_doubt = self.freshness == Freshness::Behind
            || (self.backend.holds_id(world, id))
                .unwrap_or_else(|| !self.spawns_are_tracked && has_sign());
        is_in_doubt && {
            self.sync(world);
            self.rows.get(id).is_some()
        }
    }

    /// The number of persistent entities. Call it after a survey.
    pub fn count_rows(&self, world: &B::World) -> usize {
        self.archetypes.positions().iter().map(|index| self.backend.len(world, *index)).sum()
    }

    /// Also tries the id's row, since no sync notices an entity that was replaced there.
    #[inline]
    pub fn find_mapped(&mut self, world: &B::World, id: PersistentId) -> Option<B::Entity> {
        self.find_known(world, id).or_else(|| self.find_replacement(world, id))
    }

    fn find_replacement(&mut self, world: &B::World, id: PersistentId) -> Option<B::Entity> {
        self.rows.place_of(id)?;
        // It empties the map if this is another world, which may lack the archetype.
        self.survey(world);
        let place = self.rows.place_of(id)?;
        let entity = ((place.row as usize) < self.backend.len(world, place.archetype as usize))
            .then(|| self.entity_at(world, place))
            .filter(|entity| self.backend.id_of(world, *entity) == Some(id))?;
        self.rows.set_handle(id, entity);
        Some(entity)
    }

    /// Whether the world may hold an id that the map cannot resolve. The game can put any id on any
    /// entity and leave no other trace, so only the ECS, a promise or a sync can rule that out.
    pub fn may_be_unseen(&mut self, world: &B::World, id: PersistentId) -> bool {
        self.survey(world);
        self.freshness != Freshness::Current
            || self.backend.holds_id(world, id).unwrap_or(!self.spawns_are_tracked)
    }

    /// A sync compares only ids, so it misses an entity that was replaced in its row by one with
    /// the same id. Right after one, the row gives the handle.
    pub fn find_synced(&mut self, world: &B::World, id: PersistentId) -> Option<B::Entity> {
        let entity = self.entity_at(world, self.rows.place_of(id)?);
        self.rows.set_handle(id, entity);
        Some(entity)
    }

    pub fn handles_by_id(&mut self, world: &B::World) -> Arc<Vec<(PersistentId, B::Entity)>> {
        self.sync(world);
        self.rows.handles_by_id(|archetype| self.backend.entities_at(world, archetype))
    }

    pub fn places_by_id(&mut self, world: Access<'_, B::World>) -> Arc<Vec<(PersistentId, Place)>> {
        self.sync_with(world);
        self.rows.places_by_id()
    }

    pub fn reserve_places(&mut self, entities: usize) {
        self.rows.reserve_places(entities);
    }

    /// Makes room for these rows by archetype, and for so many entities in all.
    pub fn reserve(
        &mut self,
        world: &mut B::World,
        rows: &[(usize, usize)],
        entities: usize,
        parked: usize,
    ) {
        let room = |&(index, rows): &(usize, usize)| Reservation {
            index,
            archetype: self.archetypes.get(index),
            rows,
            parked,
        };
        self.backend.reserve(world, &rows.iter().map(room).collect::<Vec<_>>());
        self.survey(world);
        self.archetypes.reserve_spare();
        self.rows.reserve(rows.iter().copied(), entities);
    }
}

#[inline]
fn entity_at<B: Backend>(backend: &B, world: &B::World, place: Place) -> B::Entity {
    backend.entity_at(world, place.archetype as usize, place.row as usize)
}

/// The part of a sync that needs the counters. Says whether an id may never have been handed out.
#[inline]
fn check_entered<B: Backend>(
    backend: &B,
    world: &B::World,
    rows: &mut Rows<B::Entity>,
    counters: &Counters,
    was_behind: bool,
) -> bool {
    if was_behind {
        // A resimulation hands out ids again, and may spawn them into their old rows.
        for id in counters.unseen() {
            if let Some(place) = rows.place_of(id) {
                rows.set_handle(id, entity_at(backend, world, place));
            }
        }
    }
    rows.any_entered(|id| !counters.has_issued(id))
}
