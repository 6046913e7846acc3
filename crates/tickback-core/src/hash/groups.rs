//! The loop that the vector kernels share, and the copy that rides along with it.

const LINE: usize = 64;

/// A copy made bit by bit inside a kernel's loop, so that the source is read from memory once and
/// the stores wait for the cache while the multipliers work.
#[derive(Default)]
pub(super) struct PendingCopy<'a> {
    from: &'a [u8],
    to: &'a mut [u8],
}

impl<'a> PendingCopy<'a> {
    /// Copies as far as the target's next cache line at once, so that no later store spans two.
    #[inline]
    pub fn new(from: &'a [u8], to: &'a mut [u8]) -> Self {
        let head = (to.as_ptr().addr().wrapping_neg() % LINE).min(to.len());
        let (to_head, to) = to.split_at_mut(head);
        to_head.copy_from_slice(&from[..head]);
        Self { from: &from[head..], to }
    }

    #[inline]
    pub fn finish(self) {
        self.to.copy_from_slice(self.from);
    }
}

/// Calls `add` with each group's sums, its `STEP` bytes and `AHEAD` more. Returns how many groups
/// `cells` was long enough for.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64", target_feature = "simd128"))]
#[inline(always)]
pub(super) fn add_groups<G, const STEP: usize, const AHEAD: usize>(
    groups: &mut [G],
    mut cells: &[u8],
    copy: &mut PendingCopy<'_>,
    add: impl Fn(&mut G, &[u8]),
) -> usize {
    /// Groups done between two bounds checks.
    const UNROLLED: usize = 4;
    let count = groups.len().min(cells.len().saturating_sub(AHEAD) / STEP);
    let add_all = |groups: &mut [G], cells: &[u8]| {
        for (index, sums) in groups.iter_mut().enumerate() {
            add(sums, &cells[index * STEP..][..STEP + AHEAD]);
        }
    };
    let PendingCopy { mut from, mut to } = std::mem::take(copy);
    let (blocks, rest) = groups[..count].as_chunks_mut::<UNROLLED>();
    for block in blocks {
        add_all(block, &cells[..UNROLLED * STEP + AHEAD]);
        cells = &cells[UNROLLED * STEP..];
        if to.len() >= UNROLLED * STEP {
            let (source, target);
            (source, from) = from.split_at(UNROLLED * STEP);
            (target, to) = to.split_at_mut(UNROLLED * STEP);
            target.copy_from_slice(source);
        }
    }
    add_all(rest, cells);
    *copy = PendingCopy { from, to };
    count
}

/// Goes over groups of four rows once for each 16 bytes of a cell. Calls `add` with a group's sums,
/// its bytes from those 16 on, their keys, and a mask of those that are in the cell. Returns how many
/// groups `cells` was long enough for.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64", target_feature = "simd128"))]
#[inline(always)]
pub(super) fn add_any_size(
    groups: &mut [[u64; 4]],
    cells: &[u8],
    size: usize,
    keys: &crate::schema::WordKeys,
    add: impl Fn(&mut [u64; 4], &[u8], [u32; 4], u128),
) -> usize {
    let overrun = size.next_multiple_of(16) - size;
    let count = groups.len().min(cells.len().saturating_sub(overrun) / (4 * size));
    for (offset, &keys) in (0..size).step_by(16).zip(keys.as_chunks().0) {
        let in_cell = u128::MAX >> (8 * (offset + 16).saturating_sub(size));
        for (index, sums) in groups[..count].iter_mut().enumerate() {
            add(sums, &cells[index * 4 * size + offset..][..3 * size + 16], keys, in_cell);
        }
    }
    count
}
