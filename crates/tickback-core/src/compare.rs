//! Finding where two long runs differ, at the speed of `memcmp`.

use std::ops::Range;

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

/// Calls `visit` with each row within both at which they differ, in order.
#[inline]
pub(crate) fn for_each_differing_row(
    left: &[PersistentId],
    right: &[PersistentId],
    mut visit: impl FnMut(usize),
) {
    const BLOCK_ROWS: usize = BLOCK_BYTES / size_of::<PersistentId>();
    let len = left.len().min(right.len());
    let (left, right) = (&left[..len], &right[..len]);
    if same_ids(left, right) {
        return;
    }
    let mut scan =
        |rows: Range<usize>| rows.filter(|row| left[*row] != right[*row]).for_each(&mut visit);
    let blocks = |ids| bytemuck::cast_slice::<PersistentId, u8>(ids).as_chunks::<BLOCK_BYTES>().0;
    for (block, (a, b)) in blocks(left).iter().zip(blocks(right)).enumerate() {
        if !are_equal(a, b) {
            scan(block * BLOCK_ROWS..(block + 1) * BLOCK_ROWS);
        }
    }
    scan(len - len % BLOCK_ROWS..len);
}
