//! A copy of every id column.
//!
//! Comparing it with the world costs one `memcmp` per archetype, and shows exactly which rows the
//! game has changed.

use std::ops::Index;

use super::reserve_total;
use crate::PersistentId;
use crate::backend::SPARE_ARCHETYPES;
use crate::compare::overwrite_differing_rows;

/// A row of an archetype.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place {
    /// The archetype's position in the world.
    pub archetype: u32,
    /// The row's position in the archetype.
    pub row: u32,
}

impl Place {
    /// An ECS has fewer than 2^32 of either.
    #[inline]
    pub fn new(archetype: usize, row: usize) -> Self {
        Self { archetype: archetype as u32, row: row as u32 }
    }
}

/// Hears how the mirror changes.
pub(super) trait RowChanges {
    fn left(&mut self, id: PersistentId);
    fn entered(&mut self, id: PersistentId, place: Place);
}

/// Its revision rises whenever a row or the number of columns changes.
#[derive(Default)]
pub(super) struct Mirror {
    columns: Vec<Vec<PersistentId>>,
    revision: u64,
}

impl Mirror {
    #[inline]
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn columns(&self) -> &[Vec<PersistentId>] {
        &self.columns
    }

    /// How many archetypes it can cover without growing.
    pub fn column_capacity(&self) -> usize {
        self.columns.capacity()
    }

    /// Makes sure that there is a column for each of so many archetypes.
    pub fn cover(&mut self, archetypes: usize) {
        self.revision += 1;
        self.columns.resize_with(self.columns.len().max(archetypes), Vec::new);
    }

    pub fn clear(&mut self) {
        self.revision += 1;
        self.columns.iter_mut().for_each(Vec::clear);
    }

    #[inline]
    pub fn id_at(&self, place: Place) -> Option<PersistentId> {
        self.columns[place.archetype as usize].get(place.row as usize).copied()
    }

    /// Makes the rows from `first` on hold `ids`. The rows before them exist.
    #[inline]
    pub fn update(
        &mut self,
        archetype: usize,
        first: usize,
        ids: &[PersistentId],
        changes: &mut impl RowChanges,
    ) {
        let (column, mut changed) = (&mut self.columns[archetype], 0);
        let known = ids.len().min(column.len() - first);
        overwrite_differing_rows(&mut column[first..], ids, |offset, old| {
            changed = 1;
            changes.left(old);
            changes.entered(ids[offset], Place::new(archetype, first + offset));
        });
        if known < ids.len() {
            changed = 1;
            for (row, id) in (first + known..).zip(&ids[known..]) {
                changes.entered(*id, Place::new(archetype, row));
            }
            column.extend_from_slice(&ids[known..]);
        }
        self.revision += changed;
    }

    #[inline]
    pub fn truncate(&mut self, archetype: usize, len: usize, changes: &mut impl RowChanges) {
        let column = &mut self.columns[archetype];
        if len < column.len() {
            self.revision += 1;
            column.drain(len..).for_each(|id| changes.left(id));
        }
    }

    /// Makes room for so many rows in each of these archetypes.
    pub fn reserve(&mut self, rows: impl Iterator<Item = (usize, usize)>) {
        rows.for_each(|(archetype, rows)| reserve_total(&mut self.columns[archetype], rows));
        self.columns.reserve(SPARE_ARCHETYPES);
    }

    /// Gives back the memory of archetypes whose positions now mean others.
    pub fn release(&mut self) {
        self.revision += 1;
        self.columns.clear();
    }
}

impl Index<usize> for Mirror {
    type Output = [PersistentId];

    #[inline]
    fn index(&self, archetype: usize) -> &[PersistentId] {
        &self.columns[archetype]
    }
}
