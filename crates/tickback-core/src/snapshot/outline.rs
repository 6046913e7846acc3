//! Where a world's tables go in an archive, worked out before a byte is written.
//!
//! Between most ticks only values change. The outline then stays, and a slot that was last written
//! from it needs only its columns filled: its ids, entries and padding are already right.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Parts;
use super::layout::{Cursor, Part};
use crate::bulk::Copier;
use crate::inspect::{SavedType, TypeIndex};
use crate::{PersistentId, SchemaInfo};

/// Names one finished outline. It is unique in the process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Stamp(NonZeroU64);

static NEXT_STAMP: AtomicU64 = AtomicU64::new(1);

/// Its numbers wrap past the format's size, at which the writer refuses the whole outline.
#[derive(Clone, Copy)]
pub(crate) struct OutlinedColumn {
    pub ty: TypeIndex,
    tails_len: u32,
    start: u32,
    len: u32,
}

impl OutlinedColumn {
    #[inline]
    pub fn tails_len(self) -> usize {
        self.tails_len as usize
    }

    /// Whole blocks, so with the padding.
    #[inline]
    pub(super) fn bytes(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

pub(super) struct OutlinedTable {
    pub holds_unsaved: bool,
    pub rows: usize,
    pub ids_start: usize,
    pub columns: Range<usize>,
    pub entries_start: usize,
}

/// Call `begin`, `add_table` for each table, and `finish`.
#[derive(Default)]
pub(crate) struct Outline {
    pub(super) counters: usize,
    pub(super) tables: Vec<OutlinedTable>,
    pub(super) columns: Vec<OutlinedColumn>,
    pub(super) entries_start: usize,
    cursor: Cursor,
    pub(super) stamp: Option<Stamp>,
}

impl Outline {
    pub fn reserve(&mut self, tables: usize, columns: usize) {
        self.tables.reserve(tables.saturating_sub(self.tables.len()));
        self.columns.reserve(columns.saturating_sub(self.columns.len()));
    }

    /// Call it when an id or the length of a tail has changed.
    pub fn invalidate(&mut self) {
        self.stamp = None;
    }

    pub fn is_valid_for(&self, counters: usize) -> bool {
        self.stamp.is_some() && self.counters == counters
    }

    pub fn begin(&mut self, counters: usize) {
        (self.counters, self.cursor, self.stamp) = (counters, Cursor::default(), None);
        self.tables.clear();
        self.columns.clear();
        self.cursor.place(Part::counters(counters));
    }

    /// Each column comes with the length of its tails.
    #[inline]
    pub fn add_table<'a>(
        &mut self,
        rows: usize,
        holds_unsaved: bool,
        columns: impl Iterator<Item = (&'a SavedType, usize)>,
    ) {
        self.stamp = None;
        let (first, mut cursor) = (self.columns.len(), self.cursor);
        let ids_start = cursor.place(Part::ids(rows));
        self.columns.extend(columns.map(|(ty, tails_len)| {
            let part = Part::column(ty, rows, tails_len);
            let (start, len) = (cursor.place(part) as u32, part.len as u32);
            OutlinedColumn { ty: ty.index(), tails_len: tails_len as u32, start, len }
        }));
        let columns = first..self.columns.len();
        let entries_start = cursor.place(Part::column_entries(columns.len()));
        self.tables.push(OutlinedTable { holds_unsaved, rows, ids_start, columns, entries_start });
        self.cursor = cursor;
    }

    pub fn finish(&mut self) {
        self.entries_start = self.cursor.place(Part::table_entries(self.tables.len()));
        self.stamp = NonZeroU64::new(NEXT_STAMP.fetch_add(1, Ordering::Relaxed)).map(Stamp);
    }

    /// Where the resources follow once the tables in `parts` have taken their places. `savings`
    /// has, for each column with paged values, by how much stubs have shortened it.
    pub fn joined_end(&self, schema: &SchemaInfo, parts: &Parts, savings: &[usize]) -> Cursor {
        let mut savings = savings.iter();
        let mut cursor = Cursor::default();
        cursor.place(Part::counters(self.counters));
        for (position, table) in self.tables.iter().enumerate() {
            let shared = parts.table(position);
            let rows = shared.map_or(table.rows, |shared| shared.rows());
            cursor.place(Part::ids(rows));
            for (at, column) in self.columns[table.columns.clone()].iter().enumerate() {
                let tails_len = shared.map_or(column.tails_len(), |it| it.tails_lens()[at]);
                let ty = schema.get(column.ty);
                let saving = if ty.holds_paged { *savings.next().unwrap_or(&0) } else { 0 };
                cursor.place(Part::column(ty, rows, tails_len.saturating_add(saving)));
            }
            cursor.place(Part::column_entries(table.columns.len()));
        }
        cursor.place(Part::table_entries(self.tables.len()));
        cursor
    }

    /// Where the resources follow.
    pub fn end(&self) -> Cursor {
        self.cursor
    }
}

/// The ids and the columns of one table, to be filled.
pub(crate) struct TableSink<'a> {
    pub(super) columns: &'a [OutlinedColumn],
    /// Empty if they are there already.
    pub(super) ids: &'a mut [u8],
    /// All its columns, which begin at `start` of the archive.
    pub(super) data: &'a mut [u8],
    pub(super) start: usize,
}

impl<'a> TableSink<'a> {
    #[inline]
    pub fn columns(&self) -> &'a [OutlinedColumn] {
        self.columns
    }

    #[inline]
    pub fn write_ids(&mut self, ids: &[PersistentId], copier: Copier) {
        if !self.ids.is_empty() {
            copier.copy(bytemuck::cast_slice(ids), self.ids);
        }
    }

    /// The bytes of one of its columns. The padding at their end must stay zero.
    #[inline]
    pub fn data(&mut self, column: OutlinedColumn) -> &mut [u8] {
        &mut self.data[column.start as usize - self.start..][..column.len as usize]
    }

    /// The bytes of its ids, unless they are there already, and of each column.
    #[inline]
    pub fn split(&mut self) -> (&mut [u8], impl Iterator<Item = (TypeIndex, &mut [u8])>) {
        let mut rest = &mut *self.data;
        let columns = self.columns.iter().map(move |column| {
            (column.ty, rest.split_off_mut(..column.len as usize).expect("columns have no gaps"))
        });
        (self.ids, columns)
    }
}
