//! From a snapshot into a live world: check, mend the structure, then write the values.

use super::converge::Outcome;
use super::handles::with_table;
use super::reconcile::Reconciler;
use super::sharing::Allowance;
use super::{
    Access, QueryOrder, RestoreError, RestoreMode, RestoreOptions, RestoreReport, RestoredOrder,
    Store, TransientPolicy, unlocked,
};
use crate::backend::{Backend, Blueprint};
use crate::compare::same_ids;
use crate::inspect::SavedType;
use crate::persist::context::{HandleTable, Mode};
use crate::{DecodeError, Snapshot};

impl<B: Backend> Store<B> {
    /// Makes the world what it was in `snapshot`: entities, components, resources, the next ids and,
    /// under [`QueryOrder::Exact`], the order of queries.
    ///
    /// # Errors
    /// If the snapshot is of another world or schema, or scoped, or two entities in the world have
    /// one id. Everything is checked first, so the world is then untouched.
    ///
    /// Only [`RestoreError::Unsettled`] comes later: if hooks keep undoing the restore.
    pub fn restore(
        &mut self,
        world: &mut B::World,
        snapshot: &Snapshot,
        options: impl Into<RestoreOptions>,
    ) -> Result<&RestoreReport<B::Entity>, RestoreError> {
        let options = options.into();
        self.enter()
            .restoring(world, |store, world| store.restore_with(world, snapshot, options))?;
        Ok(&self.report)
    }

    /// What the last restore did, of those that passed their checks.
    pub fn last_restore(&self) -> &RestoreReport<B::Entity> {
        &self.report
    }

    /// An adapter may have taken something out of the world for the length of a restore. After a
    /// panic it must give that back at once, since the store's next world may be another.
    #[inline]
    pub(super) fn restoring(
        &mut self,
        world: &mut B::World,
        restore: impl FnOnce(&mut Self, &mut B::World) -> Result<(), RestoreError>,
    ) -> Result<(), RestoreError> {
        struct AbandonOnUnwind<'a, B: Backend>(&'a mut Store<B>, &'a mut B::World);
        impl<B: Backend> Drop for AbandonOnUnwind<'_, B> {
            fn drop(&mut self) {
                unlocked(&mut self.0.tracker).backend.abandon_restore(self.1);
            }
        }

        let guard = AbandonOnUnwind(self, world);
        let result = restore(guard.0, guard.1);
        std::mem::forget(guard);
        result
    }

    fn restore_with(
        &mut self,
        world: &mut B::World,
        snapshot: &Snapshot,
        options: RestoreOptions,
    ) -> Result<(), RestoreError> {
        self.check_snapshot(snapshot)?;
        if snapshot.is_scoped() {
            return Err(RestoreError::ScopedSnapshot);
        }
        if snapshot.clones.is_none() || !self.schema.is_same_build(snapshot.schema()) {
            self.schema.check_has_bytes()?;
        }
        let tracker = unlocked(&mut self.tracker);
        if self.is_half_restored {
            tracker.backend.put_all_back(world);
        }
        tracker.catch_up_before_counters_change(world);
        tracker.survey(world);
        self.homes.assign(tracker, snapshot);
        let reconciles = options.mode == RestoreMode::Reconcile;
        if !tracker.shelves.is_empty() || snapshot.parts().is_some() {
            self.meet_shelves(world, snapshot, reconciles);
        }
        let tracker = unlocked(&mut self.tracker);
        let is_in_place = reconciles && self.homes.hold_same_rows(tracker, world, snapshot);
        if !is_in_place {
            tracker.sync(world);
            if let Some(id) = tracker.duplicate().filter(|_| reconciles) {
                return Err(RestoreError::DuplicateId(id));
            }
            self.homes.reconsider(tracker, snapshot);
        } else if !tracker.parking.is_empty() {
            // An entity that the game has spawned under a parked one's id now takes its place.
            tracker.sync(world);
        }

        self.begin_changes(world);
        self.ids.lock().replace(snapshot.counters());
        self.set_handle_mode(Mode::Provisional);
        self.despawn_unadopted(world);
        if options.transients == TransientPolicy::Despawn {
            self.report.despawned_transients =
                unlocked(&mut self.tracker).backend.despawn_transients(world);
        }
        let is_exact = self.order == QueryOrder::Exact;
        if is_exact {
            self.create_missing_archetypes(world, snapshot);
        }
        let outcome = if B::RUNS_HOOKS {
            self.converge(world, snapshot, options.mode)
        } else {
            let rows_are_ordered = match options.mode {
                RestoreMode::Spawn => self.respawn(world, snapshot),
                _ if is_in_place => self.write_in_place(world, snapshot),
                _ if is_exact => self.reconcile(world, snapshot),
                _ => {
                    // Values first, while the id map still knows where each entity stands.
                    self.write_anywhere(world, snapshot);
                    self.mend_members(world, snapshot);
                    false
                }
            };
            self.write_handles(world, snapshot);
            self.restore_resources(world, snapshot, |_| true);
            Outcome::of_rows(rows_are_ordered)
        };
        // The next capture compares the id columns anyway, so the id map catches up then.
        unlocked(&mut self.tracker).expect_unseen();
        self.report.order = match is_exact && outcome == Outcome::Ordered {
            true if !B::CAN_REORDER_ARCHETYPES => unlocked(&mut self.tracker).backend.best_order(),
            true if self.order_archetypes(world, snapshot) => {
                unlocked(&mut self.tracker).backend.best_order()
            }
            true => RestoredOrder::WithinArchetypes,
            false => RestoredOrder::Unpromised,
        };
        self.finish_changes(world);
        if self.schema.holds_handles() {
            with_table(HandleTable::forget_graves);
        }
        if outcome == Outcome::InDoubt {
            self.follow_handles(world, Mode::Restoring);
            self.verify_whole(world, snapshot).inspect_err(|_| self.is_half_restored = true)?;
        }
        Ok(())
    }

    /// Finds the pieces of the snapshot that the world holds already.
    fn meet_shelves(&mut self, world: &mut B::World, snapshot: &Snapshot, reconciles: bool) {
        let allowance = if self.is_within_bound() { Allowance::Declared } else { Allowance::Any };
        let tracker = unlocked(&mut self.tracker);
        let Some(parts) = snapshot.parts().filter(|_| reconciles && !self.is_half_restored) else {
            return tracker.shelves.doubt_all();
        };
        tracker.sync(world);
        self.homes.reconsider(tracker, snapshot);
        let lacks_shelves = tracker.shelves.all().count() < parts.all().count();
        let access = &mut Access::Exclusive(world);
        let mut lender = tracker.lender(&self.resources, access);
        if lacks_shelves {
            lender.open_shelves(allowance);
        }
        lender.meet(parts, &self.homes.table_of);
    }

    pub(super) fn check_snapshot(&mut self, snapshot: &Snapshot) -> Result<(), RestoreError> {
        let (expected, found) = (self.schema.fingerprint(), snapshot.schema().fingerprint());
        if expected != found {
            let difference = self.schema.explain_difference(snapshot.schema());
            return Err(RestoreError::WrongSchema { expected, found, difference });
        }
        if snapshot.world_id() != self.world_id {
            return Err(RestoreError::WrongWorld {
                expected: self.world_id,
                found: snapshot.world_id(),
            });
        }
        // Serde may fail on bytes that it wrote itself. The other rules were checked, or kept by the
        // capture, unless the snapshot was read without the game's types.
        let needs_check = |ty: &SavedType| {
            ty.rust.as_ref().is_some_and(|rust| {
                let has_same_rules = || {
                    rust.constants.is_none()
                        && snapshot.schema().get(ty.index()).rust_type() == Some(rust.id)
                };
                let was_typed = self.schema.is_same_build(snapshot.schema()) || has_same_rules();
                rust.has_opaque || (rust.has_typed_rule && !was_typed)
            })
        };
        if let Some(field) = snapshot.missing_field(&self.schema) {
            let reason = format!("it lacks the field `{}`", field.name());
            return Err(DecodeError::malformed(reason).into());
        }
        self.check_unadopted_tables(snapshot)?;
        if self.schema.types().iter().any(needs_check) {
            snapshot.check_with_types(&self.schema, needs_check)?;
        }
        Ok(unlocked(&mut self.tracker).backend.check_snapshot(snapshot)?)
    }

    pub(super) fn begin_changes(&mut self, world: &mut B::World) {
        self.is_half_restored = true;
        self.report.clear();
        unlocked(&mut self.tracker).backend.begin_restore(world);
    }

    pub(super) fn finish_changes(&mut self, world: &mut B::World) {
        unlocked(&mut self.tracker).backend.finish_restore(world);
        self.is_half_restored = false;
    }

    /// Call it after a sync. Says whether every entity ended in its saved row.
    pub(super) fn reconcile(&mut self, world: &mut B::World, snapshot: &Snapshot) -> bool {
        let tracker = unlocked(&mut self.tracker);
        let Self { plan, homes, report, schema, .. } = self;
        plan.build(tracker, world, homes, snapshot, &mut report.removed);
        Reconciler { plan, tracker, homes, report, schema, snapshot, world }.run();
        tracker.survey(world);
        if homes.hold_same_rows(tracker, world, snapshot) {
            return self.write_in_place(world, snapshot);
        }
        tracker.sync(world);
        self.write_anywhere(world, snapshot)
    }

    pub(super) fn respawn(&mut self, world: &mut B::World, snapshot: &Snapshot) -> bool {
        let tracker = unlocked(&mut self.tracker);
        for &archetype in tracker.archetypes().positions() {
            for (row, id) in tracker.mirror()[archetype].iter().enumerate() {
                self.report.removed.push((*id, tracker.backend.entity_at(world, archetype, row)));
            }
        }
        self.report.removed.iter().for_each(|(_, entity)| tracker.backend.despawn(world, *entity));
        // Otherwise an id that returns to its old row would keep its old handle in the map.
        tracker.sync(world);
        for (_, table) in snapshot.pieced_tables().flat_map(|table| table.pieces()) {
            let types = self.homes.types_of(table.types());
            for row in table.rows() {
                let entity = tracker.backend.spawn(world, Blueprint::new(&self.schema, row, types));
                self.report.revived.push((row.id(), entity));
            }
        }
        tracker.sync(world);
        let mut tables = snapshot.pieced_tables().zip(&self.homes.archetype_of);
        tables.all(|(table, home)| {
            let present = home.map_or(&[][..], |home| &tracker.mirror()[home]);
            present.len() == table.len()
                && (table.pieces())
                    .all(|(first, piece)| same_ids(&present[first..][..piece.len()], piece.ids()))
        })
    }
}
