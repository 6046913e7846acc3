//! Restore of a scope, entity by entity.

use super::converge::MAX_PASSES;
use super::scoped::Scratch;
use super::{QueryOrder, RestoreError, RestoreReport, RestoredOrder, Store, unlocked};
use crate::backend::{Backend, Blueprint, Source};
use crate::counters::FIRST_SERIAL;
use crate::inspect::{Role, Row, TypeIndex};
use crate::persist::context::Mode;
use crate::scope::Selection;
use crate::{Issuer, PersistentId, Scope, Snapshot};

impl<B: Backend> Store<B> {
    /// Makes what `scope` covers what it was in `snapshot`, and leaves the rest alone.
    ///
    /// The snapshot may be whole, or of this scope or a wider one: what the scope covers and the
    /// snapshot lacks is removed. Query order is not restored. A counter that the scope does not
    /// cover moves past any id that is revived, and an `Entity` outside the scope that meant a
    /// revived entity finds it again.
    ///
    /// # Errors
    /// If the scope names a type that the schema lacks, or as for [`restore`](Self::restore). The
    /// world is then untouched, except after [`RestoreError::Unsettled`].
    pub fn restore_scoped(
        &mut self,
        world: &mut B::World,
        snapshot: &Snapshot,
        scope: &Scope,
    ) -> Result<&RestoreReport<B::Entity>, RestoreError> {
        self.enter()
            .restoring(world, |store, world| store.restore_scope(world, snapshot, scope))?;
        Ok(&self.report)
    }

    fn restore_scope(
        &mut self,
        world: &mut B::World,
        snapshot: &Snapshot,
        scope: &Scope,
    ) -> Result<(), RestoreError> {
        self.check_snapshot(snapshot)?;
        if self.is_half_restored {
            return Err(RestoreError::HalfRestored);
        }
        if let Some(id) = self.select(world, scope)? {
            return Err(RestoreError::DuplicateId(id));
        }

        unlocked(&mut self.tracker).catch_up_before_counters_change(world);
        unlocked(&mut self.tracker).shelves.doubt_all();
        self.begin_changes(world);
        for &issuer in scope.counters() {
            self.ids.lock().set(issuer, saved_counter(snapshot, issuer));
            unlocked(&mut self.tracker).expect_unissued();
        }
        let is_disturbed = self.run_scoped_pass(world, snapshot, scope);
        let result = if is_disturbed { self.settle_scope(world, snapshot, scope) } else { Ok(()) };
        self.report.order = RestoredOrder::Unpromised;
        self.relink_revived(world);
        self.finish_changes(world);
        result
    }

    /// Call it after selecting. Says whether hooks may have run.
    fn run_scoped_pass(
        &mut self,
        world: &mut B::World,
        snapshot: &Snapshot,
        scope: &Scope,
    ) -> bool {
        self.follow_handles(world, Mode::Provisional);
        let selection = std::mem::take(&mut self.scoping.selection);
        self.scoping.ids.clear();
        self.scoping.ids.extend(snapshot.rows_in(scope, &selection).map(Row::id));
        self.scoping.ids.sort_unstable();
        // Once rows move, an entity that was replaced in its row would pass for absent.
        let tracker = unlocked(&mut self.tracker);
        self.scoping.ids.iter().for_each(|id| _ = tracker.find_mapped(world, *id));
        let mut has_changed = self.remove_unsaved_members(world, &selection);
        for row in snapshot.rows_in(scope, &selection) {
            has_changed |= self.restore_row(world, row, &selection);
        }
        if self.schema.holds_handles() {
            self.follow_handles(world, Mode::Restoring);
            for row in snapshot.rows_in(scope, &selection) {
                if let Some(entity) = unlocked(&mut self.tracker).find_known(world, row.id()) {
                    self.write_row(world, entity, row, &selection, true);
                }
            }
        }
        has_changed |= self.restore_resources(world, snapshot, |ty| selection.covers_resource(ty));
        self.scoping.selection = selection;
        B::RUNS_HOOKS && (unlocked(&mut self.tracker).backend.apply_deferred(world) || has_changed)
    }

    /// Goes over the scope again until what hooks have done to it is undone.
    fn settle_scope(
        &mut self,
        world: &mut B::World,
        snapshot: &Snapshot,
        scope: &Scope,
    ) -> Result<(), RestoreError> {
        let mut result = Ok(());
        for _ in 1..MAX_PASSES {
            self.select_again(world, scope)?;
            // Deferred work is no sure sign of a difference: a link may lead out of the scope.
            result = match self.run_scoped_pass(world, snapshot, scope) {
                true => self.verify_scope(world, snapshot, scope),
                false => Ok(()),
            };
            if result.is_ok() {
                self.take_back_ids(world, snapshot, scope);
                break;
            }
        }
        result
    }

    fn select_again(&mut self, world: &B::World, scope: &Scope) -> Result<(), RestoreError> {
        self.select(world, scope)?.map_or(Ok(()), |twice| Err(self.unsettled(Some(twice), None)))
    }

    /// Call it after a pass, which has listed the snapshot's ids.
    fn verify_scope(
        &mut self,
        world: &B::World,
        snapshot: &Snapshot,
        scope: &Scope,
    ) -> Result<(), RestoreError> {
        self.select_again(world, scope)?;
        self.follow_handles(world, Mode::Restoring);
        let (backend, Scratch { selection, members, ids, present, .. }) =
            (&unlocked(&mut self.tracker).backend, &mut self.scoping);
        let surplus = members.iter().filter(|it| ids.binary_search(&it.id).is_err()).find(|it| {
            present.clear();
            backend.inspect(world, it.handle, present);
            present.retain(|ty| self.schema.get(*ty).role() != Role::Local);
            present.is_empty() || present.iter().any(|ty| selection.covers_component(*ty))
        });
        if let Some(id) = surplus.map(|member| member.id) {
            return Err(self.unsettled(Some(id), None));
        }
        let selection = std::mem::take(&mut self.scoping.selection);
        let result = (snapshot.rows_in(scope, &selection))
            .try_for_each(|row| {
                self.verify_row(world, row, false, |ty| selection.covers_component(ty))
            })
            .and_then(|()| {
                self.verify_resources(world, snapshot, |ty| selection.covers_resource(ty))
            });
        self.scoping.selection = selection;
        result
    }

    /// Hooks may have taken ids of a covered counter. It goes back unless an entity still has one.
    fn take_back_ids(&mut self, world: &B::World, snapshot: &Snapshot, scope: &Scope) {
        let tracker = unlocked(&mut self.tracker);
        for &issuer in scope.counters() {
            let taken = saved_counter(snapshot, issuer)..self.ids.lock().next(issuer);
            let is_live =
                |serial| tracker.find(world, PersistentId::counted(issuer, serial)).is_some();
            if !taken.is_empty() && !taken.clone().rev().any(is_live) {
                self.ids.lock().set(issuer, taken.start);
            }
        }
    }

    /// Takes the covered components from each member that is not among the snapshot's ids. Says
    /// whether it changed any.
    fn remove_unsaved_members(&mut self, world: &mut B::World, selection: &Selection) -> bool {
        let (backend, Scratch { members, ids, wanted, .. }) =
            (&mut unlocked(&mut self.tracker).backend, &mut self.scoping);
        let mut has_changed = false;
        for member in members.iter().filter(|member| ids.binary_search(&member.id).is_err()) {
            wanted.clear();
            backend.inspect(world, member.handle, wanted);
            let present = wanted.len();
            wanted.retain(|ty| !selection.covers_component(*ty));
            wanted.sort_unstable();
            if wanted.iter().all(|ty| self.schema.get(*ty).ops().is_none()) {
                self.report.removed.push((member.id, member.handle));
                backend.despawn(world, member.handle);
            } else if B::RUNS_HOOKS && wanted.len() == present {
                continue;
            } else {
                let blueprint = Blueprint::without_values(&self.schema, member.id, wanted);
                backend.move_last(world, member.handle, Some(blueprint));
            }
            has_changed = true;
        }
        has_changed
    }

    /// Says whether it revived the entity or changed its set of components.
    fn restore_row(&mut self, world: &mut B::World, row: Row<'_>, selection: &Selection) -> bool {
        let (tracker, Scratch { present, wanted, .. }) =
            (unlocked(&mut self.tracker), &mut self.scoping);
        let is_by_id = self.order == QueryOrder::ById;
        let is_local = |ty: &TypeIndex| self.schema.get(*ty).role() == Role::Local;
        let survivor = tracker.find_known(world, row.id());
        let unparked =
            (is_by_id && survivor.is_none()).then(|| tracker.unpark(world, row.id())).flatten();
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
        let has_changed = survivor.is_none() || present != wanted;
        self.write_row(world, entity, row, selection, false);
        has_changed
    }

    /// Writes the covered values that hold handles, or the others.
    fn write_row(
        &mut self,
        world: &mut B::World,
        entity: B::Entity,
        row: Row<'_>,
        selection: &Selection,
        with_handles: bool,
    ) {
        let columns = row.table().columns().filter(|column| {
            let ty = self.schema.get(column.saved_type().index());
            selection.covers_component(ty.index()) && ty.holds_handles == with_handles
        });
        for source in columns.filter_map(|column| Source::new(&self.schema, column, row.index())) {
            unlocked(&mut self.tracker).backend.write_one(world, entity, source);
        }
    }
}

fn saved_counter(snapshot: &Snapshot, issuer: Issuer) -> u64 {
    snapshot.counters().find(|(other, _)| *other == issuer).map_or(FIRST_SERIAL, |(_, next)| next)
}
