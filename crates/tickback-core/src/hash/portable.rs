//! The hash's arithmetic in plain code, in loops that a compiler can vectorize.

use crate::PersistentId;
use crate::schema::WordKeys;

pub(super) const ID_KEY: u64 = 0x243f_6a88_85a3_08d3;
pub(super) const ROUND_KEY: u64 = 0xb7e1_5162_8aed_2a6b;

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

/// Adds one cell to each sum. `cells` may go on past the last.
pub(super) fn add_cells(sums: &mut [u64], cells: &[u8], size: usize, keys: &WordKeys) {
    #[inline(always)]
    fn add(sums: &mut [u64], cells: &[u8], size: usize, keys: &WordKeys) {
        for (sum, cell) in sums.iter_mut().zip(cells.chunks_exact(size)) {
            *sum = sum.wrapping_add(cell_term(cell, keys));
        }
    }
    // A constant size unrolls the loop over words.
    match size {
        1 => add(sums, cells, 1, keys),
        2 => add(sums, cells, 2, keys),
        4 => add(sums, cells, 4, keys),
        8 => add(sums, cells, 8, keys),
        12 => add(sums, cells, 12, keys),
        16 => add(sums, cells, 16, keys),
        _ => add(sums, cells, size, keys),
    }
}

/// Returns the sum of the rows' terms, and zeroes their sums.
pub(super) fn finish_rows(sums: &mut [u64], ids: &[PersistentId], seeds: u64) -> u64 {
    (sums[..ids.len()].iter_mut().zip(ids))
        .map(|(sum, id)| entity_term(*id, seeds, std::mem::take(sum)))
        .fold(0, u64::wrapping_add)
}
