//! A copy of every id column.
//!
//! Comparing it with the world costs one `memcmp` per archetype, and shows exactly which rows the
//! game has changed.

use std::ops::Index;

use super::reserve_total;
use crate::PersistentId;
use crate::backend::SPARE_ARCHETYPES;
use crate::compare::for_each_differing_row;

/// A row of an archetype.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub archetype: u32,
    pub row: u32,
}

impl Place {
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

    /// Makes sure that there is a column for each of so many archetypes.
    pub fn cover(&mut self, archetypes: usize) {
        self.revision += 1;
        self.columns.resize_with(self.columns.len().max(archetypes), Vec::new);
    }

    pub fn clear(&mut self) {
        self.revision += 1;
        self.columns.iter_mut().for_each(Vec::clear);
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
        let column = &mut self.columns[archetype];
        let (known, mut differs) = (ids.len().min(column.len() - first), false);
        for_each_differing_row(&column[first..], ids, |offset| {
            differs = true;
            changes.left(column[first + offset]);
            changes.entered(ids[offset], Place::new(archetype, first + offset));
        });
        if differs {
            column[first..first + known].copy_from_slice(&ids[..known]);
        }
        for (offset, id) in ids.iter().enumerate().skip(known) {
            changes.entered(*id, Place::new(archetype, first + offset));
        }
        column.extend_from_slice(&ids[known..]);
        self.revision += u64::from(differs || known < ids.len());
    }

    #[inline]
    pub fn truncate(&mut self, archetype: usize, len: usize, changes: &mut impl RowChanges) {
        let column = &mut self.columns[archetype];
        if len < column.len() {
            self.revision += 1;
            column.drain(len..).for_each(|id| changes.left(id));
        }
    }

    pub fn reserve_rows(&mut self, archetype: usize, rows: usize) {
        reserve_total(&mut self.columns[archetype], rows);
    }

    pub fn reserve_spare(&mut self) {
        self.columns.reserve(SPARE_ARCHETYPES);
    }
}

impl Index<usize> for Mirror {
    type Output = [PersistentId];

    #[inline]
    fn index(&self, archetype: usize) -> &[PersistentId] {
        &self.columns[archetype]
    }
}
