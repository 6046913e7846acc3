//! Where each part of an archive lies. Measuring, writing and validating all follow it.
//!
//! It is the order in which rkyv's own serializer places things, which a test confirms.

use super::{ColumnBytes, ColumnSink};
use crate::inspect::SavedType;
use crate::persist::Writer;

pub(crate) const COUNTER_BYTES: usize = 16;
pub(crate) const COLUMN_ENTRY_BYTES: usize = 16;
pub(crate) const TABLE_ENTRY_BYTES: usize = 20;
pub(crate) const ROOT_BYTES: usize = 48;
pub(crate) const BLOCK_BYTES: usize = 16;

/// A run of bytes in an archive.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub len: usize,
    align: usize,
}

impl Part {
    pub const ROOT: Self = Self { len: ROOT_BYTES, align: 8 };

    pub fn counters(count: usize) -> Self {
        Self { len: count * COUNTER_BYTES, align: 8 }
    }

    pub fn ids(rows: usize) -> Self {
        Self { len: rows.saturating_mul(8), align: 8 }
    }

    #[inline]
    pub fn column(ty: &SavedType, rows: usize, tails_len: usize) -> Self {
        let len = rows.saturating_mul(ty.row_bytes()).saturating_add(tails_len);
        Self { len: len.saturating_add(BLOCK_BYTES - 1) & !(BLOCK_BYTES - 1), align: BLOCK_BYTES }
    }

    pub fn column_entries(count: usize) -> Self {
        Self { len: count * COLUMN_ENTRY_BYTES, align: 4 }
    }

    pub fn table_entries(count: usize) -> Self {
        Self { len: count * TABLE_ENTRY_BYTES, align: 4 }
    }
}

/// The end of what has been placed so far. It saturates, far past any limit.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor(pub usize);

impl Cursor {
    /// Returns where `part` starts.
    #[inline]
    pub fn place(&mut self, part: Part) -> usize {
        let start = self.0.saturating_add(part.align - 1) & !(part.align - 1);
        self.0 = start.saturating_add(part.len);
        start
    }
}

// A column's data is its cells, then the ends of its tails, then the tails.

impl<'a> ColumnBytes<'a> {
    #[inline]
    pub fn new(data: &'a [u8], ty: &SavedType, rows: usize, tails_len: usize) -> Self {
        let (cells, rest) = data.split_at(rows * ty.size);
        let (ends, rest) = rest.split_at(if ty.has_tail { rows * 4 } else { 0 });
        Self { rows, size: ty.size, cells, ends, tails: &rest[..tails_len], holes: None }
    }
}

impl<'a> ColumnSink<'a> {
    #[inline]
    pub fn new(data: &'a mut [u8], ty: &SavedType, rows: usize, tails_len: usize) -> Self {
        let (cells, rest) = data.split_at_mut(rows * ty.size);
        let (ends, rest) = rest.split_at_mut(if ty.has_tail { rows * 4 } else { 0 });
        let tails = Writer::new(&mut rest[..tails_len]);
        Self { cells: Writer::new(cells), ends: Writer::new(ends), tails, tails_len }
    }
}
