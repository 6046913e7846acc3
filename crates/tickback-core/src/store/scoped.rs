//! Capture, hash and restore of a scope, entity by entity.

use super::columns::{is_present, measure_tails, write_column};
use super::{
    CaptureError, QueryOrder, RestoreError, RestoreReport, RestoredOrder, Store, unlocked,
};
use crate::backend::{Backend, Blueprint, ResourceHost, Source, Values};
use crate::counters::FIRST_SERIAL;
use crate::inspect::{Role, Row, TypeIndex};
use crate::scope::{Members, Selection};
use crate::snapshot::ArchiveWriter;
use crate::{PersistentId, Scope, ScopeError, Snapshot, SnapshotBuffer, StateHash};

pub(super) struct Scratch<E> {
    selection: Selection,
    members: Members<E>,
    ids: Vec<PersistentId>,
    present: Vec<TypeIndex>,
    pub wanted: Vec<TypeIndex>,
    hashed: SnapshotBuffer,
}

impl<E> Default for Scratch<E> {
    fn default() -> Self {
        let (selection, members, ids, present, wanted, hashed) = Default::default();
        Self { selection, members, ids, present, wanted, hashed }
    }
}

impl<B: Backend> Store<B> {
    /// Captures what `scope` covers into `buffer`. Entities are saved in id order, not query order.
    ///
    /// # Errors
    /// If the scope names a type that the schema lacks, or as for [`capture`](Self::capture). The
    /// buffer may then be empty.
    pub fn capture_scoped<'b>(
        &mut self,
        world: &B::World,
        scope: &Scope,
        buffer: &'b mut SnapshotBuffer,
    ) -> Result<&'b Snapshot, CaptureError> {
        self.check_whole()?;
        if let Some(id) = self.select(world, scope)? {
            return Err(CaptureError::DuplicateId(id));
        }
        let (backend, Scratch { selection, members, ids, .. }) =
            (&unlocked(&mut self.tracker).backend, &mut self.scoping);
        members.sort();

        let mut writer = ArchiveWriter::new(buffer.storage(), &mut self.capturing.directory);
        {
            let counters = self.ids.lock();
            if let Some(member) = members.iter().find(|member| !counters.has_issued(member.id)) {
                return Err(CaptureError::UnissuedId(member.id));
            }
            writer.counters(
                counters.used().filter(|(issuer, _)| scope.counters().contains(issuer)),
            )?;
        }
        for (types, members) in members.tables() {
            ids.clear();
            ids.extend(members.iter().map(|member| member.id));
            writer.begin_table(ids, false)?;
            for ty in types.iter().map(|ty| self.schema.get(*ty)) {
                let runs = |visit: &mut dyn FnMut(Values<'_>)| {
                    members.iter().for_each(|member| {
                        backend.read_one(world, member.handle, ty.index(), visit)
                    });
                };
                write_column(&mut writer, ty, members.len(), measure_tails(ty, runs)?, runs)?;
            }
        }
        writer.begin_resources()?;
        for ty in self.schema.resources().filter(|ty| selection.covers_resource(ty.index())) {
            let runs =
                |visit: &mut dyn FnMut(Values<'_>)| self.resources.read(world, ty.index(), visit);
            if is_present(runs) {
                write_column(&mut writer, ty, 1, measure_tails(ty, runs)?, runs)?;
            }
        }
        let snapshot = writer.finish(&self.schema, self.world_id, true, self.limits)?;
        self.check_size(snapshot.byte_len())?;
        Ok(buffer.hold(snapshot))
    }

    /// The state hash of what `scope` covers. The hashes of scopes that share no entity
    /// [combine](StateHash::combine) into that of their union.
    ///
    /// # Errors
    /// As for [`capture_scoped`](Self::capture_scoped).
    pub fn scoped_hash(
        &mut self,
        world: &B::World,
        scope: &Scope,
    ) -> Result<StateHash, CaptureError> {
        let mut buffer = std::mem::take(&mut self.scoping.hashed);
        let hash = self.capture_scoped(world, scope, &mut buffer).map(Snapshot::state_hash);
        self.scoping.hashed = buffer;
        hash
    }

    /// Makes what `scope` covers what it was in `snapshot`, and leaves the rest alone.
    ///
    /// The snapshot may be whole, or of this scope or a wider one: what the scope covers and the
    /// snapshot lacks is removed. Query order is not restored. A counter that the scope does not
    /// cover moves past any id that is revived.
    ///
    /// # Errors
    /// If the scope names a type that the schema lacks, or as for [`restore`](Self::restore). The
    /// world is then untouched.
    pub fn restore_scoped(
        &mut self,
        world: &mut B::World,
        snapshot: &Snapshot,
        scope: &Scope,
    ) -> Result<&RestoreReport<B::Entity>, RestoreError> {
        self.check_snapshot(snapshot)?;
        if self.is_half_restored {
            return Err(RestoreError::HalfRestored);
        }
        if let Some(id) = self.select(world, scope)? {
            return Err(RestoreError::DuplicateId(id));
        }

        unlocked(&mut self.tracker).catch_up_before_counters_change(world);
        self.begin_changes(world);
        for &issuer in scope.counters() {
            let saved = snapshot.counters().find(|(other, _)| *other == issuer);
            self.ids.lock().set(issuer, saved.map_or(FIRST_SERIAL, |(_, next)| next));
            unlocked(&mut self.tracker).expect_unissued();
        }
        let selection = std::mem::take(&mut self.scoping.selection);
        self.scoping.ids.clear();
        self.scoping.ids.extend(snapshot.rows_in(scope, &selection).map(Row::id));
        self.scoping.ids.sort_unstable();
        // Once rows move, an entity that was replaced in its row would pass for absent.
        let tracker = unlocked(&mut self.tracker);
        self.scoping.ids.iter().for_each(|id| _ = tracker.find_mapped(world, *id));
        self.remove_unsaved_members(world, &selection);
        snapshot
            .rows_in(scope, &selection)
            .for_each(|row| self.restore_row(world, row, &selection));
        self.restore_resources(world, snapshot, |ty| selection.covers_resource(ty));
        self.scoping.selection = selection;
        self.report.order = RestoredOrder::Unpromised;
        self.finish_changes(world);
        Ok(&self.report)
    }

    /// Fills in the selection and its live members. Returns a duplicate id, if one is known.
    fn select(
        &mut self,
        world: &B::World,
        scope: &Scope,
    ) -> Result<Option<PersistentId>, ScopeError> {
        let (tracker, Scratch { selection, members, present, .. }) =
            (unlocked(&mut self.tracker), &mut self.scoping);
        selection.resolve(scope, &self.schema)?;
        members.clear();
        let covered = |ty: &TypeIndex| selection.covers_component(*ty);

        let Some(listed) = scope.listed_ids() else {
            tracker.sync(world);
            for (index, archetype) in tracker
                .archetypes()
                .iter()
                .filter(|(_, archetype)| selection.covers_types(archetype.types.iter().copied()))
            {
                for (row, id) in tracker.mirror()[index]
                    .iter()
                    .enumerate()
                    .filter(|(_, id)| scope.covers_id(**id))
                {
                    members.push(
                        *id,
                        tracker.backend.entity_at(world, index, row),
                        archetype.types.iter().copied().filter(covered),
                    );
                }
            }
            return Ok(tracker.duplicate());
        };

        let mut has_synced = false;
        for &id in listed.iter().filter(|id| scope.covers_id(**id)) {
            let mut entity = tracker.find_mapped(world, id);
            if entity.is_none() && (has_synced || tracker.may_be_unseen(id)) {
                if !std::mem::replace(&mut has_synced, true) {
                    tracker.sync(world);
                }
                entity = tracker.find_synced(world, id);
            }
            let Some(entity) = entity else { continue };
            present.clear();
            tracker.backend.inspect(world, entity, present);
            present.sort_unstable();
            if selection.covers_types(present.iter().copied()) {
                members.push(id, entity, present.iter().copied().filter(covered));
            }
        }
        Ok(tracker.duplicate().filter(|_| has_synced))
    }

    /// Takes the covered components from each member that is not among the snapshot's ids.
    fn remove_unsaved_members(&mut self, world: &mut B::World, selection: &Selection) {
        let (backend, Scratch { members, ids, wanted, .. }) =
            (&mut unlocked(&mut self.tracker).backend, &mut self.scoping);
        for member in members.iter().filter(|member| ids.binary_search(&member.id).is_err()) {
            wanted.clear();
            backend.inspect(world, member.handle, wanted);
            wanted.retain(|ty| !selection.covers_component(*ty));
            wanted.sort_unstable();
            if wanted.iter().all(|ty| self.schema.get(*ty).ops().is_none()) {
                self.report.removed.push((member.id, member.handle));
                backend.despawn(world, member.handle);
            } else {
                let blueprint = Blueprint::without_values(&self.schema, member.id, wanted);
                backend.move_last(world, member.handle, Some(blueprint));
            }
        }
    }

    fn restore_row(&mut self, world: &mut B::World, row: Row<'_>, selection: &Selection) {
        let (tracker, Scratch { present, wanted, .. }) =
            (unlocked(&mut self.tracker), &mut self.scoping);
        let is_by_id = self.order == QueryOrder::ById;
        let is_local = |ty: &TypeIndex| self.schema.get(*ty).role() == Role::Local;
        let survivor = tracker.find_known(world, row.id());
        let parked = (is_by_id && survivor.is_none()).then(|| tracker.parking.take(row.id()));
        let unparked = parked.flatten().map(|parked| tracker.backend.unpark(world, parked));
        present.clear();
        if let Some(entity) = survivor.or(unparked) {
            tracker.backend.inspect(world, entity, present);
            present.retain(|ty| survivor.is_some() || is_local(ty));
            present.sort_unstable();
        }
        wanted.clear();
        let keeps_locals = is_by_id && survivor.or(unparked).is_some();
        let is_restored =
            |ty: &TypeIndex| selection.covers_component(*ty) && !(keeps_locals && is_local(ty));
        wanted.extend(present.iter().filter(|ty| !is_restored(ty)));
        wanted.extend(row.table().types().filter(is_restored));
        wanted.sort_unstable();

        let blueprint = Blueprint::new(&self.schema, row, wanted);
        let entity = survivor.unwrap_or_else(|| {
            if self.ids.lock().move_past(row.id()) {
                tracker.expect_unseen();
            }
            let entity = match unparked {
                Some(entity) => {
                    tracker.finish_unparking(world, entity, blueprint, &mut self.report)
                }
                None => tracker.revive(world, blueprint, &mut self.report),
            };
            tracker.track(world, row.id(), entity);
            entity
        });
        if survivor.is_some() && present != wanted {
            tracker.backend.move_last(world, entity, Some(blueprint));
        }
        let columns = row
            .table()
            .columns()
            .filter(|column| selection.covers_component(column.saved_type().index()));
        for source in columns.filter_map(|column| Source::new(&self.schema, column, row.index())) {
            tracker.backend.write_one(world, entity, source);
        }
    }
}
