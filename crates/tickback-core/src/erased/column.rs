//! A column as bytes: borrowed, or being filled in place.

use crate::persist::{Coded, Writer, array};

#[derive(Clone, Copy)]
pub(crate) struct ColumnBytes<'a> {
    pub rows: usize,
    pub size: usize,
    pub cells: &'a [u8],
    /// Where each row's tail ends, as `u32`. Empty for a type without tails.
    pub ends: &'a [u8],
    pub tails: &'a [u8],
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

impl ColumnSink<'_> {
    /// Fails unless every byte has been written.
    #[inline]
    pub fn finish(self) -> Coded<()> {
        self.cells.finish()?;
        self.ends.finish()?;
        self.tails.finish()
    }

    /// Adds the column's rows after those that have been written.
    pub fn append(&mut self, column: ColumnBytes<'_>) {
        const SIZED: &str = "the sink was sized for these rows";
        let earlier_tails = (self.tails_len - self.tails.remaining()) as u32;
        let ends = self.ends.take(column.ends.len()).expect(SIZED).as_chunks_mut::<4>().0;
        for (end, own) in ends.iter_mut().zip(column.ends.as_chunks().0) {
            *end = (earlier_tails + u32::from_le_bytes(*own)).to_le_bytes();
        }
        self.cells.take(column.cells.len()).expect(SIZED).copy_from_slice(column.cells);
        self.tails.take(column.tails.len()).expect(SIZED).copy_from_slice(column.tails);
    }

    pub fn fill_from(self, column: ColumnBytes<'_>) {
        for (mut part, bytes) in
            [(self.cells, column.cells), (self.ends, column.ends), (self.tails, column.tails)]
        {
            part.take(bytes.len())
                .expect("the sink was sized for this column")
                .copy_from_slice(bytes);
        }
    }
}
