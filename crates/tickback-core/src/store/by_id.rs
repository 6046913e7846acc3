//! Restoring under [`QueryOrder::ById`]: only who exists, with which saved components and values.

use std::sync::Arc;

use super::mirror::Place;
use super::plan::{Kinship, Origin};
use super::{Access, QueryOrder, Store, unlocked};
use crate::backend::{Backend, Blueprint, Source};
use crate::inspect::{Role, Table, TypeIndex};
use crate::{Diff, PersistentId, SchemaInfo, Snapshot};

impl<B: Backend> Store<B> {
    /// What differs between two snapshots, as far as it matters to this store.
    ///
    /// That is [`Snapshot::diff`], except that under [`QueryOrder::ById`] the order of entities and
    /// their local components are left out. It has the game's types even if both came from files.
    pub fn diff(&self, left: &Snapshot, right: &Snapshot) -> Diff {
        Diff::with_types(&self.schema, [left, right], self.order == QueryOrder::Exact)
    }

    /// Despawns, revives and mends entities, wherever that leaves their rows. Only those that it
    /// revives get all their values. Call it after a sync. Says whether it changed anything.
    pub(super) fn mend_members(&mut self, world: &mut B::World, snapshot: &Snapshot) -> bool {
        let tracker = unlocked(&mut self.tracker);
        let Self { plan, homes, report, schema, scoping, .. } = self;
        let (first_removed, types) = (report.removed.len(), &mut scoping.wanted);
        plan.build(tracker, world, homes, snapshot, &mut report.removed);
        let mut has_changed = first_removed < report.removed.len();
        let moves = plan.moves.iter().map(|step| (step.origin, step.saved_row(snapshot)));

        for (origin, row) in moves.clone() {
            let Origin::Present { archetype: Kinship::OtherTypes, .. } = origin else { continue };
            let entry = tracker.rows().get(row.id()).expect("the plan found it");
            let place = entry.place().expect("the plan found its row");
            let (entity, present) =
                (entry.entity, tracker.archetypes().get(place.archetype as usize));
            types.clear();
            types.extend(present.types());
            keep_only_locals_and_add_saved(types, schema, row.table());
            if **types != *present.types() {
                tracker.backend.move_last(world, entity, Some(Blueprint::new(schema, row, types)));
                has_changed = true;
            }
        }
        for (_, entity) in &report.removed[first_removed..] {
            tracker.backend.despawn(world, *entity);
        }
        for (_, row) in moves.filter(|(origin, _)| *origin == Origin::Absent) {
            has_changed = true;
            let Some(entity) = tracker.unpark(world, row.id()) else {
                let blueprint = Blueprint::new(schema, row, homes.types_of(row.table().types()));
                tracker.revive(world, blueprint, report);
                continue;
            };
            types.clear();
            tracker.backend.inspect(world, entity, types);
            keep_only_locals_and_add_saved(types, schema, row.table());
            tracker.finish_unparking(world, entity, Blueprint::new(schema, row, types), report);
            // With hooks, the next pass writes every value.
            for column in row.table().columns().filter(|_| !B::RUNS_HOOKS) {
                if let Some(source) = Source::new(schema, column, row.index()) {
                    tracker.backend.write_one(world, entity, source);
                }
            }
        }
        has_changed
    }
}

/// Turns the types that an entity has into those that it should have as a row of `table`.
fn keep_only_locals_and_add_saved(
    types: &mut Vec<TypeIndex>,
    schema: &SchemaInfo,
    table: Table<'_>,
) {
    let is_local = |ty: &TypeIndex| schema.get(*ty).role() == Role::Local;
    types.retain(is_local);
    types.extend(table.types().filter(|ty| !is_local(ty)));
    types.sort_unstable();
}

/// Where the persistent entities stand, sorted by id. No row is listed twice.
pub fn places_by_id<B: Backend>(
    store: &Store<B>,
    world: Access<'_, B::World>,
) -> Arc<Vec<(PersistentId, Place)>> {
    store.lock().places_by_id(world)
}
