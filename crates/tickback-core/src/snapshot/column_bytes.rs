//! A column as bytes: borrowed, being filled in place, or being built row by row.

use std::ops::Range;

use crate::DecodeError;
use crate::inspect::SavedType;
use crate::persist::{Coded, Writer, array};

#[derive(Clone, Copy)]
pub(crate) struct ColumnBytes<'a> {
    pub rows: usize,
    size: usize,
    pub cells: &'a [u8],
    /// Where each row's tail ends, as `u32`. Empty for a type without tails.
    pub ends: &'a [u8],
    pub tails: &'a [u8],
}

impl<'a> ColumnBytes<'a> {
    #[inline]
    pub fn new(data: &'a [u8], ty: &SavedType, rows: usize, tails_len: usize) -> Self {
        let (cells, rest) = data.split_at(rows * ty.size);
        let (ends, rest) = rest.split_at(if ty.has_tail { rows * 4 } else { 0 });
        Self { rows, size: ty.size, cells, ends, tails: &rest[..tails_len] }
    }

    /// `row` may be one past the last.
    #[inline]
    pub fn tail_start(&self, row: usize) -> usize {
        if row == 0 || self.ends.is_empty() {
            return 0;
        }
        u32::from_le_bytes(array(&self.ends[(row - 1) * 4..])) as usize
    }

    #[inline]
    pub fn tails_from(&self, row: usize) -> &'a [u8] {
        &self.tails[self.tail_start(row)..]
    }

    #[inline]
    pub fn cell(&self, row: usize) -> &'a [u8] {
        &self.cells[row * self.size..][..self.size]
    }

    #[inline]
    pub fn tail(&self, row: usize) -> &'a [u8] {
        &self.tails[self.tail_start(row)..self.tail_start(row + 1)]
    }

    pub fn has_same_bytes(&self, other: &Self) -> bool {
        self.cells == other.cells && self.ends == other.ends && self.tails == other.tails
    }

    pub fn byte_len(&self) -> usize {
        self.cells.len() + self.ends.len() + self.tails.len()
    }
}

pub(crate) struct ColumnSink<'a> {
    pub cells: Writer<'a>,
    pub ends: Writer<'a>,
    pub tails: Writer<'a>,
    pub tails_len: usize,
}

impl<'a> ColumnSink<'a> {
    #[inline]
    pub fn new(data: &'a mut [u8], ty: &SavedType, rows: usize, tails_len: usize) -> Self {
        let (cells, rest) = data.split_at_mut(rows * ty.size);
        let (ends, rest) = rest.split_at_mut(if ty.has_tail { rows * 4 } else { 0 });
        let tails = Writer::new(&mut rest[..tails_len]);
        Self { cells: Writer::new(cells), ends: Writer::new(ends), tails, tails_len }
    }

    /// Fails unless every byte has been written.
    #[inline]
    pub fn finish(self) -> Coded<()> {
        self.cells.finish()?;
        self.ends.finish()?;
        self.tails.finish()
    }

    pub(super) fn fill_from(self, column: ColumnBytes<'_>) {
        for (mut part, bytes) in
            [(self.cells, column.cells), (self.ends, column.ends), (self.tails, column.tails)]
        {
            part.take(bytes.len())
                .expect("the sink was sized for this column")
                .copy_from_slice(bytes);
        }
    }
}

#[derive(Default)]
pub(crate) struct ColumnBuilder {
    rows: usize,
    size: usize,
    has_tail: bool,
    pub cells: Vec<u8>,
    ends: Vec<u8>,
    tails: Vec<u8>,
}

impl ColumnBuilder {
    pub fn start(&mut self, ty: &SavedType) {
        (self.rows, self.size, self.has_tail) = (0, ty.size, ty.has_tail);
        self.cells.clear();
        self.ends.clear();
        self.tails.clear();
    }

    pub fn try_reserve(&mut self, cell_bytes: usize) -> Result<(), DecodeError> {
        let missing = cell_bytes.saturating_sub(self.cells.len());
        self.cells.try_reserve(missing).map_err(|_| DecodeError::OutOfMemory(cell_bytes))
    }

    pub fn push(&mut self, cell: &[u8], tail: &[u8]) {
        self.rows += 1;
        self.cells.extend_from_slice(cell);
        self.push_tail(tail);
    }

    fn push_tail(&mut self, tail: &[u8]) {
        if self.has_tail {
            self.tails.extend_from_slice(tail);
            // Past 32 bits the archive is refused for its size.
            self.ends.extend_from_slice(&(self.tails.len() as u32).to_le_bytes());
        }
    }

    pub fn push_rows(&mut self, column: ColumnBytes<'_>, rows: Range<usize>) {
        self.rows += rows.len();
        self.cells.extend_from_slice(&column.cells[rows.start * self.size..rows.end * self.size]);
        if self.has_tail {
            rows.for_each(|row| self.push_tail(column.tail(row)));
        }
    }

    pub fn push_zeroed(&mut self, rows: usize) {
        self.rows += rows;
        self.cells.resize(self.rows * self.size, 0);
        if self.has_tail {
            (0..rows).for_each(|_| self.push_tail(&[]));
        }
    }

    pub fn bytes(&self) -> ColumnBytes<'_> {
        let Self { rows, size, cells, ends, tails, .. } = self;
        ColumnBytes { rows: *rows, size: *size, cells, ends, tails }
    }
}
