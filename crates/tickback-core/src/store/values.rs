//! Writing a snapshot's values into the rows that its entities stand in.

use std::ops::Range;

use super::mirror::Place;
use super::tracker::Tracker;
use super::{Store, unlocked};
use crate::backend::{Backend, ResourceHost, Source};
use crate::bulk::Copier;
use crate::compare::same_ids;
use crate::inspect::{SavedType, Table, TypeIndex};
use crate::{SchemaInfo, Snapshot};

impl<B: Backend> Store<B> {
    pub(super) fn write_in_place(&mut self, world: &mut B::World, snapshot: &Snapshot) -> bool {
        let (tracker, values) = (unlocked(&mut self.tracker), Writing::new(&self.schema, snapshot));
        for (table, home) in snapshot.tables().zip(&self.homes.archetype_of) {
            if let Some(home) = *home {
                write_rows(tracker, world, values, table, 0..table.len(), Place::new(home, 0));
            }
        }

        true
    }

    /// Call it after a sync. Says whether every entity stood in its saved row.
    pub(super) fn write_anywhere(&mut self, world: &mut B::World, snapshot: &Snapshot) -> bool {
        let (tracker, schema, homes) = (unlocked(&mut self.tracker), &self.schema, &self.homes);
        let values = Writing::new(schema, snapshot);

        // Values go where each entity stands now, so they are right even where order is not.
        let mut rows_are_ordered = true;
        for (table, home) in
            snapshot.tables().zip(&homes.archetype_of).filter(|(table, _)| !table.is_empty())
        {
            match *home {
                Some(home) if same_ids(&tracker.mirror()[home], table.ids()) => {
                    write_rows(tracker, world, values, table, 0..table.len(), Place::new(home, 0));
                }
                home => {
                    write_scattered(tracker, world, values, table, home);
                    rows_are_ordered = false;
                }
            }
        }
        rows_are_ordered
    }

    pub(super) fn restore_resources(
        &mut self,
        world: &mut B::World,
        snapshot: &Snapshot,
        selected: impl Fn(TypeIndex) -> bool,
    ) {
        let mut saved = snapshot.resources().peekable();
        for ty in self.schema.resources().map(SavedType::index) {
            let column = saved.next_if(|column| column.saved_type().index() == ty);
            if !selected(ty) {
                continue;
            }
            let source = column.and_then(|column| Source::new(&self.schema, column, 0));
            let mut differs = source.is_some();
            self.resources.read(world, ty, &mut |current| {
                differs = source.is_none_or(|source| source.first_difference(0, current).is_some());
            });
            if differs {
                self.report.changed_resources.push(ty);
                match source {
                    Some(source) => self.resources.write(world, source),
                    None => self.resources.remove(world, ty),
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Writing<'a> {
    schema: &'a SchemaInfo,
    copier: Copier,
}

impl<'a> Writing<'a> {
    fn new(schema: &'a SchemaInfo, snapshot: &Snapshot) -> Self {
        Self { schema, copier: Copier::for_snapshot(snapshot.byte_len()) }
    }
}

/// Writes the table's `rows` to as many rows from `to` on.
#[inline]
fn write_rows<B: Backend>(
    tracker: &mut Tracker<B>,
    world: &mut B::World,
    values: Writing<'_>,
    table: Table<'_>,
    rows: Range<usize>,
    to: Place,
) {
    if rows.is_empty() {
        return;
    }
    let target = to.row as usize..to.row as usize + rows.len();
    for column in table.columns().filter(|column| column.saved_type().row_bytes() > 0) {
        if let Some(mut source) = Source::new(values.schema, column, rows.start) {
            source.copier = values.copier;
            tracker.backend.write(world, to.archetype as usize, target.clone(), source);
        }
    }
}

/// Writes a table whose entities are not all in their rows, in the longest runs that there are.
fn write_scattered<B: Backend>(
    tracker: &mut Tracker<B>,
    world: &mut B::World,
    values: Writing<'_>,
    table: Table<'_>,
    home: Option<usize>,
) {
    let (ids, mut row) = (table.ids(), 0);
    while row < ids.len() {
        let in_home = home.filter(|home| tracker.mirror()[*home].get(row) == Some(&ids[row]));
        let place =
            in_home.map(|home| Place::new(home, row)).or_else(|| tracker.place_of(ids[row]));
        // A hook of the game's may have despawned the entity, or changed its components.
        let Some(place) = place.filter(|place| {
            table.has_types(&tracker.archetypes().get(place.archetype as usize).types)
        }) else {
            row += 1;
            continue;
        };
        let present = &tracker.mirror()[place.archetype as usize][place.row as usize..];
        let len = present.iter().zip(&ids[row..]).take_while(|(a, b)| a == b).count();
        write_rows(tracker, world, values, table, row..row + len, place);
        row += len;
    }
}
