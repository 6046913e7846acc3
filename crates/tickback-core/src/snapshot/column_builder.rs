//! A column being built row by row.

use std::ops::Range;

use super::ColumnBytes;
use crate::inspect::SavedType;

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

    pub fn bytes(&self) -> ColumnBytes<'_> {
        let Self { rows, size, cells, ends, tails, .. } = self;
        ColumnBytes { rows: *rows, size: *size, cells, ends, tails, holes: None }
    }
}
