//! Which archetype each of a snapshot's tables belongs in.

use super::reserve_total;
use super::tracker::Tracker;
use crate::backend::Backend;
use crate::compare::same_ids;
use crate::inspect::{Table, TypeIndex};
use crate::{PersistentId, Snapshot};

/// How many of a table's entities are asked for their archetype.
const SAMPLED_ROWS: usize = 8;

#[derive(Default)]
pub(super) struct Homes {
    /// By table.
    pub archetype_of: Vec<Option<usize>>,
    /// By archetype.
    pub table_of: Vec<Option<usize>>,
    types: Vec<TypeIndex>,
}

impl Homes {
    pub fn reserve(&mut self, tables: usize, archetypes: usize, types: usize) {
        reserve_total(&mut self.archetype_of, tables);
        reserve_total(&mut self.table_of, archetypes);
        reserve_total(&mut self.types, types);
    }

    /// No archetype is given to two tables. A wrong guess costs time and order, never values.
    pub fn assign<B: Backend>(&mut self, tracker: &Tracker<B>, snapshot: &Snapshot) {
        self.archetype_of.clear();
        self.table_of.clear();
        self.table_of.resize(tracker.archetypes().world_len(), None);
        let mut in_order = tracker.archetypes().iter().filter(|(_, archetype)| archetype.is_pure());
        for (table_index, table) in snapshot.tables().enumerate() {
            let home = if table.holds_unsaved() {
                self.guess_unsaved_home(tracker, table)
            } else {
                let expected =
                    in_order.next().filter(|(_, archetype)| table.has_types(&archetype.types));
                expected
                    .map(|(index, _)| index)
                    .or_else(|| tracker.archetypes().find_pure(self.types_of(table)))
            };
            let home = home.filter(|home| self.table_of[*home].is_none());
            if let Some(home) = home {
                self.table_of[home] = Some(table_index);
            }
            self.archetype_of.push(home);
        }
    }

    /// Call it after a sync: the survivors say where a table with unsaved components belongs.
    pub fn reconsider<B: Backend>(&mut self, tracker: &Tracker<B>, snapshot: &Snapshot) {
        let has_grown = self.table_of.len() != tracker.archetypes().world_len();
        if has_grown || snapshot.tables().any(|table| table.holds_unsaved()) {
            self.assign(tracker, snapshot);
        }
    }

    /// A snapshot does not say which unsaved components a table had, but its survivors do.
    fn guess_unsaved_home<B: Backend>(
        &self,
        tracker: &Tracker<B>,
        table: Table<'_>,
    ) -> Option<usize> {
        let fits = |index: &usize| {
            let archetype = tracker.archetypes().get(*index);
            self.table_of[*index].is_none()
                && !archetype.is_pure()
                && table.has_types(&archetype.types)
        };
        let places =
            table.ids().iter().take(SAMPLED_ROWS).filter_map(|id| tracker.rows().place_of(*id));
        let mut archetypes = places
            .map(|place| place.archetype as usize)
            .filter(|index| *index < self.table_of.len());
        archetypes
            .find(fits)
            .or_else(|| tracker.archetypes().positions().iter().copied().find(fits))
    }

    pub fn types_of(&mut self, table: Table<'_>) -> &[TypeIndex] {
        self.types.clear();
        self.types.extend(table.types());
        &self.types
    }

    /// The ids that an archetype should hold.
    pub fn ids_for<'a>(&self, archetype: usize, snapshot: &'a Snapshot) -> &'a [PersistentId] {
        self.table_of
            .get(archetype)
            .copied()
            .flatten()
            .map_or(&[], |table| snapshot.table(table).ids())
    }

    /// Whether every entity of the snapshot, and no other, already stands in its row.
    pub fn hold_same_rows<B: Backend>(
        &self,
        tracker: &Tracker<B>,
        world: &mut B::World,
        snapshot: &Snapshot,
    ) -> bool {
        let ids_for = |archetype| self.ids_for(archetype, snapshot);
        let tables_have_homes = (snapshot.tables().zip(&self.archetype_of))
            .all(|(table, home)| home.is_some() || table.is_empty());
        let has_its_len =
            |&index: &usize| tracker.backend.len(world, index) == ids_for(index).len();
        if !tables_have_homes || !tracker.archetypes().positions().iter().all(has_its_len) {
            return false;
        }
        tracker.archetypes().positions().iter().all(|&archetype| {
            let (mut expected, mut are_same) = (ids_for(archetype), true);
            tracker.backend.read_ids_exclusive(world, archetype, |ids| {
                are_same = are_same
                    && expected
                        .split_off(..ids.len())
                        .is_some_and(|expected| same_ids(expected, ids));
            });
            are_same
        })
    }
}
