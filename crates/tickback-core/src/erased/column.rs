//! A column as bytes: borrowed, or being filled in place.

use crate::persist::paged::{Hole, PageSink};
use crate::persist::{Coded, Reader, Writer, array};

#[derive(Clone, Copy)]
pub(crate) struct ColumnBytes<'a> {
    pub rows: usize,
    pub size: usize,
    pub cells: &'a [u8],
    /// Where each row's tail ends, as `u32`. Empty for a type without tails.
    pub ends: &'a [u8],
    pub tails: &'a [u8],
    /// Those of its snapshot, if its tails have stubs.
    pub holes: Option<&'a Vec<Hole>>,
}

impl<'a> ColumnBytes<'a> {
    /// `row` may be one past the last.
    #[inline]
    pub fn tail_start(&self, row: usize) -> usize {
        if row == 0 || self.ends.is_empty() {
            return 0;
        }
        u32::from_le_bytes(array(&self.ends[(row - 1) * 4..])) as usize
    }

    #[inline]
    pub fn tails_from(&self, row: usize) -> Reader<'a> {
        Reader::trusted(&self.tails[self.tail_start(row)..]).with_holes(self.holes)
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
    /// With a sink for their `pages`, large paged values leave stubs in the tails.
    #[inline]
    pub fn with_pages(mut self, pages: Option<&'a mut PageSink>) -> Self {
        if let Some(pages) = pages {
            self.tails.send_pages_to(pages);
        }
        self
    }

    /// Fails unless every byte has been written.
    #[inline]
    pub fn finish(self) -> Coded<()> {
        self.cells.finish()?;
        self.ends.finish()?;
        self.tails.finish()
    }

    /// Adds the column's rows after those that have been written.
    pub fn append(&mut self, column: ColumnBytes<'_>) {
        let earlier_tails = (self.tails_len - self.tails.remaining()) as u32;
        for end in column.ends.as_chunks().0 {
            self.ends.put(&(earlier_tails + u32::from_le_bytes(*end)).to_le_bytes());
        }
        self.cells.put(column.cells);
        self.tails.put(column.tails);
    }

    pub fn fill_from(mut self, column: ColumnBytes<'_>) {
        self.cells.put(column.cells);
        self.ends.put(column.ends);
        self.tails.put(column.tails);
    }
}
