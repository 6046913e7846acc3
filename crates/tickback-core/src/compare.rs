//! Finding where two long runs differ, at the speed of `memcmp`.

use std::num::NonZeroU32;

use crate::PersistentId;

const BLOCK_BYTES: usize = 64;

/// The first offset within both at which they differ.
pub(crate) fn first_difference(left: &[u8], right: &[u8]) -> Option<usize> {
    let (left_blocks, right_blocks) = (left.as_chunks::<BLOCK_BYTES>().0, right.as_chunks().0);
    let equal_blocks =
        left_blocks.iter().zip(right_blocks).take_while(|(a, b)| are_equal(a, b)).count();
    let start = equal_blocks * BLOCK_BYTES;
    left[start..].iter().zip(&right[start..]).position(|(a, b)| a != b).map(|offset| start + offset)
}

/// Branch-free, so that it compiles to a few vector instructions and not to a call.
#[inline]
fn are_equal(left: &[u8; BLOCK_BYTES], right: &[u8; BLOCK_BYTES]) -> bool {
    left.iter().zip(right).fold(0, |difference, (a, b)| difference | (a ^ b)) == 0
}

#[inline]
pub(crate) fn same_ids(left: &[PersistentId], right: &[PersistentId]) -> bool {
    bytemuck::cast_slice::<_, u8>(left) == bytemuck::cast_slice::<_, u8>(right)
}

const BLOCK_ROWS: usize = BLOCK_BYTES / size_of::<PersistentId>();

/// One bit for each row at which they differ.
#[inline]
fn differing_rows(left: &[PersistentId], right: &[PersistentId]) -> u32 {
    (left.iter().zip(right).rev()).fold(0, |rows, (a, b)| rows << 1 | u32::from(a != b))
}

/// The first block of rows from `start` on in which they differ, and which of its rows do.
#[inline]
fn next_difference(
    left: &[PersistentId],
    right: &[PersistentId],
    start: usize,
) -> Option<(usize, u32)> {
    let (left_blocks, left_rest) = left.get(start..)?.as_chunks::<BLOCK_ROWS>();
    let (right_blocks, right_rest) = right.get(start..)?.as_chunks::<BLOCK_ROWS>();
    let differ = |(a, b)| !are_equal(bytemuck::cast_ref(a), bytemuck::cast_ref(b));
    let (block, rows) = match left_blocks.iter().zip(right_blocks).position(differ) {
        Some(block) => (block, differing_rows(&left_blocks[block], &right_blocks[block])),
        None => (left_blocks.len(), differing_rows(left_rest, right_rest)),
    };
    (rows != 0).then_some((start + block * BLOCK_ROWS, rows))
}

#[inline]
fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = NonZeroU32::new(bits)?.trailing_zeros();
        bits &= bits - 1;
        Some(lowest as usize)
    })
}

/// Calls `visit` with each row within both at which they differ, in order.
#[inline]
pub(crate) fn for_each_differing_row(
    left: &[PersistentId],
    right: &[PersistentId],
    mut visit: impl FnMut(usize),
) {
    let len = left.len().min(right.len());
    let (left, right) = (&left[..len], &right[..len]);
    let mut start = if len > BLOCK_ROWS && same_ids(left, right) { len } else { 0 };
    while let Some((first, rows)) = next_difference(left, right, start) {
        set_bits(rows).for_each(|row| visit(first + row));
        start = first + BLOCK_ROWS;
    }
}

/// Copies each row within both at which they differ, and calls `visit` with it and its old id.
#[inline]
pub(crate) fn overwrite_differing_rows(
    old: &mut [PersistentId],
    new: &[PersistentId],
    mut visit: impl FnMut(usize, PersistentId),
) {
    let len = old.len().min(new.len());
    let (old, new) = (&mut old[..len], &new[..len]);
    let mut start = if len > BLOCK_ROWS && same_ids(old, new) { len } else { 0 };
    while let Some((first, rows)) = next_difference(old, new, start) {
        for row in set_bits(rows).map(|row| first + row) {
            visit(row, std::mem::replace(&mut old[row], new[row]));
        }
        start = first + BLOCK_ROWS;
    }
}
