//! Which archetype each of a snapshot's tables belongs in.

use super::sharing::read_ids_in;
use super::tracker::Tracker;
use super::{Access, reserve_total};
use crate::Snapshot;
use crate::backend::Backend;
use crate::compare::same_ids;
use crate::inspect::TypeIndex;
use crate::snapshot::PiecedTable;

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
        for (table_index, table) in snapshot.pieced_tables().enumerate() {
            let home = if table.holds_unsaved() {
                self.guess_unsaved_home(tracker, table)
            } else {
                let expected =
                    in_order.next().filter(|(_, archetype)| table.has_types(&archetype.types));
                expected
                    .map(|(index, _)| index)
                    .or_else(|| tracker.archetypes().find_pure(self.types_of(table.types())))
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
        if has_grown || snapshot.pieced_tables().any(|table| table.holds_unsaved()) {
            self.assign(tracker, snapshot);
        }
    }

    /// A snapshot does not say which unsaved components a table had, but its survivors do.
    fn guess_unsaved_home<B: Backend>(
        &self,
        tracker: &Tracker<B>,
        table: PiecedTable<'_>,
    ) -> Option<usize> {
        let fits = |index: &usize| {
            let archetype = tracker.archetypes().get(*index);
            self.table_of[*index].is_none()
                && !archetype.is_pure()
                && table.has_types(&archetype.types)
        };
        let sampled = (0..SAMPLED_ROWS).map_while(|row| table.row(row));
        let places = sampled.filter_map(|row| tracker.rows().place_of(row.id()));
        let mut archetypes = places
            .map(|place| place.archetype as usize)
            .filter(|index| *index < self.table_of.len());
        archetypes
            .find(fits)
            .or_else(|| tracker.archetypes().positions().iter().copied().find(fits))
    }

    pub fn types_of(&mut self, types: impl Iterator<Item = TypeIndex>) -> &[TypeIndex] {
        self.types.clear();
        self.types.extend(types);
        &self.types
    }

    /// The table that an archetype should hold.
    #[inline]
    fn table_for<'a>(&self, archetype: usize, snapshot: &'a Snapshot) -> Option<PiecedTable<'a>> {
        Some(snapshot.pieced_table((*self.table_of.get(archetype)?)?))
    }

    /// Whether every entity of the snapshot, and no other, already stands in its row.
    pub fn hold_same_rows<B: Backend>(
        &self,
        tracker: &mut Tracker<B>,
        world: &mut B::World,
        snapshot: &Snapshot,
    ) -> bool {
        if B::RUNS_HOOKS && snapshot.parts().is_some() {
            // A hook may have moved the rows of pieces that were clean.
            tracker.sync(world);
        }
        let tables_have_homes = (snapshot.pieced_tables().zip(&self.archetype_of))
            .all(|(table, home)| home.is_some() || table.is_empty());
        let has_its_len = |&index: &usize| {
            let saved = self.table_for(index, snapshot).map_or(0, PiecedTable::len);
            tracker.backend.len(world, index) == saved
        };
        if !tables_have_homes || !tracker.archetypes().positions().iter().all(has_its_len) {
            return false;
        }
        let access = &mut Access::Exclusive(world);
        snapshot.pieced_tables().zip(&self.archetype_of).all(|(table, home)| {
            let (Some(archetype), mut are_same) = (home.filter(|_| !table.is_empty()), true) else {
                return true;
            };
            tracker.shelves.for_each_doubted(table, *home, |first, piece| {
                let rows = first..first + if are_same { piece.len() } else { 0 };
                read_ids_in(&tracker.backend, access, archetype, rows, |row, ids| {
                    are_same = are_same && same_ids(&piece.ids()[row - first..][..ids.len()], ids);
                });
            });
            are_same
        })
    }
}
