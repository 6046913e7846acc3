//! Finding where two long runs differ, at the speed of `memcmp`.
#![allow(unsafe_code)]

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

const WORD_ROWS: usize = u64::BITS as usize;
/// Rows compared without a branch, before their differences are visited.
const SPAN_ROWS: usize = 8 * WORD_ROWS;

type Marks = [u64; SPAN_ROWS / WORD_ROWS];

/// One bit for each row at which they differ.
#[inline]
fn differing_rows(left: &[PersistentId], right: &[PersistentId]) -> u64 {
    (left.iter().zip(right).rev()).fold(0, |rows, (a, b)| rows << 1 | u64::from(a != b))
}

/// Marks the rows at which they differ, a bit each. They are as long, and fit the marks.
#[inline(always)]
fn mark_portably(left: &[PersistentId], right: &[PersistentId], marks: &mut Marks) {
    let (left, right) = (left.chunks(WORD_ROWS), right.chunks(WORD_ROWS));
    for ((left, right), mark) in left.zip(right).zip(marks) {
        *mark = if same_ids(left, right) { 0 } else { differing_rows(left, right) };
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn mark_with_avx2(left: &[PersistentId], right: &[PersistentId], marks: &mut Marks) {
    use std::arch::x86_64::{_mm256_cmpeq_epi64, _mm256_movemask_pd};
    let differing = |left: &[PersistentId], right: &[PersistentId]| {
        let ((left, left_rest), (right, right_rest)) =
            (left.as_chunks::<4>(), right.as_chunks::<4>());
        let rest = differing_rows(left_rest, right_rest).unbounded_shl(4 * left.len() as u32);
        // Forwards, which is how the processor fetches ahead.
        (left.iter().zip(right).enumerate()).fold(rest, |rows, (index, (a, b))| {
            let same = _mm256_cmpeq_epi64(bytemuck::cast(*a), bytemuck::cast(*b));
            rows | (_mm256_movemask_pd(bytemuck::cast(same)) as u64 ^ 0b1111) << (4 * index)
        })
    };
    let are_same = |left: &[PersistentId; WORD_ROWS], right: &[PersistentId; WORD_ROWS]| {
        left.iter().zip(right).fold(0, |bits, (a, b)| bits | a.to_bits() ^ b.to_bits()) == 0
    };
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<WORD_ROWS>(), right.as_chunks::<WORD_ROWS>());
    for ((left, right), mark) in left.iter().zip(right).zip(&mut *marks) {
        *mark = if are_same(left, right) { 0 } else { differing(left, right) };
    }
    if let Some(mark) = marks.get_mut(left.len()) {
        *mark = differing(left_rest, right_rest);
    }
}

/// The rows at which they differ, in order. They are as long, and have at most `SPAN_ROWS`.
#[inline]
fn differences(
    left: &[PersistentId],
    right: &[PersistentId],
) -> impl Iterator<Item = usize> + use<> {
    let (mut marks, words) = (Marks::default(), left.len().div_ceil(WORD_ROWS));
    match left.len() {
        ..=4 => marks[0] = differing_rows(left, right),
        // SAFETY: the processor has the feature.
        #[cfg(target_arch = "x86_64")]
        _ if is_x86_feature_detected!("avx2") => unsafe { mark_with_avx2(left, right, &mut marks) },
        _ => mark_portably(left, right, &mut marks),
    }
    let mut word = 0;
    std::iter::from_fn(move || {
        word += marks[word..words].iter().position(|mark| *mark != 0)?;
        let row = word * WORD_ROWS + marks[word].trailing_zeros() as usize;
        marks[word] &= marks[word] - 1;
        Some(row)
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
    for span in spans(len) {
        let start = span.start;
        differences(&left[span.clone()], &right[span]).for_each(|row| visit(start + row));
    }
}

/// Copies each row within both at which they differ, and calls `visit` with it and its old id.
#[inline]
pub(crate) fn overwrite_differing_rows(
    old: &mut [PersistentId],
    new: &[PersistentId],
    mut visit: impl FnMut(usize, PersistentId),
) {
    for span in spans(old.len().min(new.len())) {
        let start = span.start;
        for row in differences(&old[span.clone()], &new[span]).map(|row| start + row) {
            visit(row, std::mem::replace(&mut old[row], new[row]));
        }
    }
}

#[inline]
fn spans(rows: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows.div_ceil(SPAN_ROWS))
        .map(move |span| span * SPAN_ROWS..rows.min((span + 1) * SPAN_ROWS))
}

#[cfg(test)]
#[test]
fn every_way_finds_exactly_the_rows_that_differ() {
    for (len, step) in
        (0..70).chain([511, 512, 513, 1300]).zip([1, 3, 7, 64, 65].into_iter().cycle())
    {
        let left: Vec<_> = (0..len as u64).map(PersistentId::from_bits).collect();
        let (mut right, expected) = (left.clone(), Vec::from_iter((len % 2..len).step_by(step)));
        expected
            .iter()
            .for_each(|row| right[*row] = PersistentId::from_bits(1 << 40 | *row as u64));
        let mut found = Vec::new();
        for_each_differing_row(&left, &right, |row| found.push(row));
        assert_eq!(found, expected);

        let (mut marks, span) = (Marks::default(), len.min(SPAN_ROWS));
        mark_portably(&left[..span], &right[..span], &mut marks);
        let is_marked = |row: usize| marks[row / WORD_ROWS] >> (row % WORD_ROWS) & 1 == 1;
        assert!((0..span).all(|row| is_marked(row) == expected.contains(&row)));
    }
}
