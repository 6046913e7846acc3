//! Capture and hash of a scope, entity by entity.

use super::capture::check_size;
use super::columns::{is_present, measure_tails, write_column};
use super::{CaptureError, Store, unlocked};
use crate::backend::{Backend, ResourceHost, Values};
use crate::inspect::TypeIndex;
use crate::persist::context::Mode;
use crate::scope::{Members, Selection};
use crate::snapshot::ArchiveWriter;
use crate::{PersistentId, Scope, ScopeError, Snapshot, SnapshotBuffer, StateHash};

pub(super) struct Scratch<E> {
    pub selection: Selection,
    pub members: Members<E>,
    pub ids: Vec<PersistentId>,
    pub present: Vec<TypeIndex>,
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
    /// buffer keeps the snapshot that it had, unless the new one is over the limit.
    pub fn capture_scoped<'b>(
        &mut self,
        world: &B::World,
        scope: &Scope,
        buffer: &'b mut SnapshotBuffer,
    ) -> Result<&'b Snapshot, CaptureError> {
        if self.spare.is_needed() {
            let bytes = self.enter().write_scoped(world, scope, None)?;
            return Ok(self.hand_over_spare(buffer, bytes));
        }
        self.enter().write_scoped(world, scope, Some(buffer))?;
        Ok(buffer.get().expect("the capture succeeded"))
    }

    /// Without a `buffer` it writes to the spare one. Returns the snapshot's size.
    fn write_scoped(
        &mut self,
        world: &B::World,
        scope: &Scope,
        buffer: Option<&mut SnapshotBuffer>,
    ) -> Result<usize, CaptureError> {
        self.check_whole()?;
        if scope.listed_ids().is_none() {
            self.check_adopted(world)?;
        }
        if let Some(id) = self.select(world, scope)? {
            return Err(CaptureError::DuplicateId(id));
        }
        self.follow_handles(world, Mode::Saving);
        let (backend, Scratch { selection, members, ids, .. }) =
            (&unlocked(&mut self.tracker).backend, &mut self.scoping);
        members.sort();

        let counters = self.ids.lock();
        if let Some(member) = members.iter().find(|member| !counters.has_issued(member.id)) {
            return Err(CaptureError::UnissuedId(member.id));
        }
        let buffer = buffer.unwrap_or(self.spare.buffer());
        let mut writer = ArchiveWriter::new(buffer.storage(), &mut self.capturing.directory);
        writer.counters(counters.used().filter(|(issuer, _)| scope.counters().contains(issuer)))?;
        drop(counters);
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
        let bytes = check_size(self.limits, snapshot.byte_len())?;
        buffer.hold(snapshot);
        Ok(bytes)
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
        let written = self.enter().write_scoped(world, scope, Some(&mut buffer));
        let hash = written.map(|_| buffer.get().expect("the capture succeeded").state_hash());
        self.scoping.hashed = buffer;
        hash
    }

    /// Fills in the selection and its live members. Returns a duplicate id, if one is known.
    pub(super) fn select(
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
            if entity.is_none() && (has_synced || tracker.may_be_unseen(world, id)) {
                if !std::mem::replace(&mut has_synced, true) {
                    tracker.sync(world);
                }
                entity = tracker.find_synced(world, id);
            }
            let Some(entity) = entity else { continue };
            // Without a sync, nothing else notices that it has replaced a parked entity.
            tracker.parking.release(&mut tracker.backend, id);
            present.clear();
            tracker.backend.inspect(world, entity, present);
            present.sort_unstable();
            if selection.covers_types(present.iter().copied()) {
                members.push(id, entity, present.iter().copied().filter(covered));
            }
        }
        Ok(tracker.duplicate().filter(|_| has_synced))
    }
}
