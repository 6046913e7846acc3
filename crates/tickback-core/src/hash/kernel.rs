//! The hash's arithmetic in portable code, and the choice of a faster way to the same result.
#![allow(unsafe_code)]

use std::ops::Range;

use super::groups::PendingCopy;
use crate::PersistentId;
use crate::schema::TypeKeys;
pub(super) use crate::schema::{MAX_WORDS, WordKeys};

pub(super) const ID_KEY: u64 = 0x243f_6a88_85a3_08d3;
pub(super) const ROUND_KEY: u64 = 0xb7e1_5162_8aed_2a6b;
/// Rows whose sums fill an AVX2 register.
pub(super) const LANES: usize = 4;

/// Changing either half of `x` alone always changes the result, whatever the other half is. The
/// bare product would not do: a zero in one half would blank the other.
#[inline]
pub(super) fn scramble(x: u64) -> u64 {
    x.rotate_left(32).wrapping_add((x & 0xffff_ffff) * (x >> 32))
}

/// Words are multiplied only by keys, never by each other, so no value can blank another.
#[inline]
pub(super) fn cell_term(cell: &[u8], keys: &WordKeys) -> u64 {
    let (words, rest) = cell.as_chunks::<4>();
    let last = (!rest.is_empty())
        .then(|| rest.iter().rev().fold(0, |word, byte| word << 8 | u32::from(*byte)));
    (words.iter().map(|word| u32::from_le_bytes(*word)).chain(last).zip(keys))
        .fold(0, |sum: u64, (word, key)| sum.wrapping_add(u64::from(word) * u64::from(*key)))
}

/// Not linear in `sum`, so that a value counts only together with its entity's id.
#[inline]
pub(super) fn entity_term(id: PersistentId, seeds: u64, sum: u64) -> u64 {
    let x = scramble(id.to_bits() ^ ID_KEY.wrapping_add(seeds)).wrapping_add(sum);
    let x = scramble(scramble(x) ^ ROUND_KEY);
    x ^ (x >> 32)
}

/// Where a row's running sum is kept. Each four are in the order 0, 2, 1, 3, which is what AVX2
/// yields without moving data between the halves of a register.
#[inline]
pub(super) fn slot(row: usize) -> usize {
    row & !3 | (row & 1) << 1 | (row >> 1) & 1
}

/// A column whose cells are multiplied out, or have no bytes.
pub(super) struct ShortColumn<'a> {
    pub keys: &'a TypeKeys,
    pub size: usize,
    /// They go on past the last row.
    pub cells: &'a [u8],
}

/// The most words in a cell that a sweep takes.
pub(super) const SWEPT_WORDS: usize = 4;

/// A column that a sweep hashes and copies.
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only AVX-512 sweeps"))]
pub(super) struct SweptColumn<'a> {
    pub keys: &'a WordKeys,
    /// In a cell. At least one.
    pub words: usize,
    pub cells: &'a [u8],
    pub target: &'a mut [u8],
}

/// Made only by `available`, so a vector variant proves that the processor has its features.
#[derive(Debug, Clone, Copy)]
pub(super) struct Kernel(Instructions);

/// Each includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
enum Instructions {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Kernel {
    /// Slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        [
            (Instructions::Portable, true),
            #[cfg(target_arch = "x86_64")]
            (Instructions::Avx2, is_x86_feature_detected!("avx2")),
            // Processors from before VBMI lower their clock for AVX-512.
            #[cfg(target_arch = "x86_64")]
            (
                Instructions::Avx512,
                is_x86_feature_detected!("avx512f")
                    && is_x86_feature_detected!("bmi2")
                    && is_x86_feature_detected!("avx512vbmi"),
            ),
        ]
        .into_iter()
        .map_while(|(instructions, is_present)| is_present.then_some(Self(instructions)))
    }

    pub fn fastest() -> Self {
        Self::available().last().unwrap_or(Self(Instructions::Portable))
    }

    /// Adds one cell to the sum of each of `rows`. `cells` may go on past the last of them.
    #[inline]
    pub fn add_cells(
        self,
        sums: &mut [u64],
        rows: Range<usize>,
        cells: &[u8],
        size: usize,
        keys: &WordKeys,
        #[allow(unused_mut, reason = "only vector kernels advance it")] mut copy: PendingCopy<'_>,
    ) {
        let cells_from = |row: usize| &cells[(row - rows.start) * size..];
        #[allow(unused_mut, reason = "as above")]
        let mut next = rows.start.next_multiple_of(LANES).min(rows.end);
        add_portably(sums, rows.start..next, cells, size, keys);
        #[cfg(target_arch = "x86_64")]
        {
            if self.0 >= Instructions::Avx512 {
                let (sums, cells) = (&mut sums[next..rows.end], cells_from(next));
                // SAFETY: the variant exists only if the processor has the features.
                next += unsafe { super::avx512::add_cells(sums, cells, size, keys, &mut copy) };
            }
            if self.0 >= Instructions::Avx2 && rows.end - next >= LANES {
                let (sums, cells) = (&mut sums[next..rows.end], cells_from(next));
                // SAFETY: as above.
                next += unsafe { super::avx2::add_cells(sums, cells, size, keys, &mut copy) };
            }
        }
        add_portably(sums, next..rows.end, cells_from(next), size, keys);
        copy.finish();
    }

    /// Returns the sum of the terms of a table of few rows, if this kernel has a way of its own.
    /// `ids` and each column's cells must go on for three more rows and 16 bytes.
    #[inline]
    #[allow(unused_variables, reason = "only vector kernels have a way")]
    pub fn short_table<'a>(
        self,
        sums: &mut [u64],
        rows: usize,
        ids: &[u8],
        columns: impl Iterator<Item = ShortColumn<'a>>,
    ) -> Option<u64> {
        #[cfg(target_arch = "x86_64")]
        if self.0 >= Instructions::Avx2 {
            // SAFETY: the variant exists only if the processor has the features.
            return Some(unsafe { super::avx2::short_table(sums, rows, ids, columns) });
        }
        None
    }

    #[inline]
    pub fn can_sweep(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        if self.0 >= Instructions::Avx512 {
            return true;
        }
        false
    }

    /// Copies a table in one pass and returns the sum of its terms, if this kernel can sweep.
    #[inline]
    #[allow(unused_variables, reason = "only AVX-512 sweeps")]
    pub fn sweep(
        self,
        ids: &[PersistentId],
        id_target: &mut [u8],
        columns: &mut [SweptColumn<'_>],
        seeds: u64,
    ) -> Option<u64> {
        #[cfg(target_arch = "x86_64")]
        if self.0 >= Instructions::Avx512 {
            // SAFETY: the variant exists only if the processor has the features.
            return Some(unsafe { super::sweep::sweep(ids, id_target, columns, seeds) });
        }
        None
    }

    /// Returns the sum of the rows' terms, and zeroes their sums.
    #[inline]
    pub fn finish_rows(self, sums: &mut [u64], ids: &[PersistentId], seeds: u64) -> u64 {
        let (done, total) = match self.0 {
            Instructions::Portable => (0, 0),
            // SAFETY: the variant exists only if the processor has the features.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => unsafe { super::avx2::finish_rows(sums, ids, seeds) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => unsafe { super::avx512::finish_rows(sums, ids, seeds) },
        };
        (done..ids.len())
            .map(|row| entity_term(ids[row], seeds, std::mem::take(&mut sums[slot(row)])))
            .fold(total, u64::wrapping_add)
    }
}

#[inline(always)]
fn add_portably(sums: &mut [u64], rows: Range<usize>, cells: &[u8], size: usize, keys: &WordKeys) {
    #[inline(always)]
    fn add(sums: &mut [u64], rows: Range<usize>, cells: &[u8], size: usize, keys: &WordKeys) {
        for (row, cell) in rows.zip(cells.chunks_exact(size)) {
            sums[slot(row)] = sums[slot(row)].wrapping_add(cell_term(cell, keys));
        }
    }
    // A constant size unrolls the loop over words.
    match size {
        _ if rows.is_empty() => {}
        4 => add(sums, rows, cells, 4, keys),
        8 => add(sums, rows, cells, 8, keys),
        12 => add(sums, rows, cells, 12, keys),
        16 => add(sums, rows, cells, 16, keys),
        _ => add(sums, rows, cells, size, keys),
    }
}
