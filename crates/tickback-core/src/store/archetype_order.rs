//! Giving a world the archetypes of a snapshot, in its order.

use super::{Store, unlocked};
use crate::Snapshot;
use crate::backend::Backend;
use crate::inspect::TypeIndex;

impl<B: Backend> Store<B> {
    /// Creates them in the snapshot's order, which in a fresh world is all that order takes.
    pub(super) fn create_missing_archetypes(&mut self, world: &mut B::World, snapshot: &Snapshot) {
        let tracker = unlocked(&mut self.tracker);
        let mut created = false;
        for (index, table) in snapshot.pieced_tables().enumerate() {
            if self.homes.archetype_of[index].is_none() && !table.holds_unsaved() {
                tracker.backend.create_archetype(world, self.homes.types_of(table.types()));
                created = true;
            }
        }
        if created {
            tracker.survey(world);
            self.homes.assign(tracker, snapshot);
        }
    }

    /// Says whether the archetypes are now in the snapshot's order, with none that it lacks.
    ///
    /// Even an empty one from an undone branch matters: it would be visited before archetypes that
    /// the resimulation creates first.
    pub(super) fn order_archetypes(&mut self, world: &mut B::World, snapshot: &Snapshot) -> bool {
        let is_warm = self.capacity.is_some();
        let tracker = unlocked(&mut self.tracker);
        if is_warm {
            tracker.create_declared(world);
        }
        let holds_unsaved = snapshot.pieced_tables().any(|table| table.holds_unsaved())
            || tracker.archetypes().iter().any(|(index, archetype)| {
                !archetype.is_pure() && tracker.backend.len(world, index) > 0
            });
        if holds_unsaved || self.homes.archetype_of.contains(&None) {
            return false;
        }

        // A warm world keeps the declared archetypes that the snapshot lacks, after all others.
        let declared = if is_warm { self.schema.declared_archetypes() } else { &[] };
        let (backend, archetypes, ..) = tracker.split();
        let is_extra = |index: &usize| self.homes.table_of.get(*index).is_none_or(Option::is_none);
        let kept = declared.iter().filter_map(|types| archetypes.find_pure(types)).filter(is_extra);
        let expected = self.homes.archetype_of.iter().flatten().copied().chain(kept);
        let pure = archetypes.iter().filter(|(_, archetype)| archetype.is_pure());
        let actual = pure.map(|(index, _)| index);
        if expected.clone().eq(actual.clone()) {
            return true;
        }

        let types = |index| archetypes.get(index).types();
        let order: Vec<_> = expected.map(types).collect();
        let names = |types: &[TypeIndex]| {
            types.iter().map(|ty| self.schema.get(*ty).name().to_owned()).collect()
        };
        let undeclared = actual
            .filter(is_extra)
            .map(types)
            .filter(|types| !declared.iter().any(|other| **other == **types));
        self.report.undeclared_archetypes.extend(undeclared.map(names));
        self.report.ran_cold_path = true;
        backend.reorder_archetypes(world, &order);
        self.reserve_capacity(world);
        true
    }
}
