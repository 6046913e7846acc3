//! The kernel for four rows at a time. Each function says how many rows it has done.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};

use super::kernel::{ID_KEY, MAX_WORDS, ROUND_KEY};
use crate::PersistentId;

const LANES: usize = 4;

#[inline]
#[target_feature(enable = "avx2")]
fn splat(value: u64) -> __m256i {
    _mm256_set1_epi64x(value.cast_signed())
}

#[inline]
#[target_feature(enable = "avx2")]
fn scramble(x: __m256i) -> __m256i {
    let swapped = _mm256_shuffle_epi32::<0b10_11_00_01>(x);
    _mm256_add_epi64(swapped, _mm256_mul_epu32(x, swapped))
}

#[inline]
#[target_feature(enable = "avx2")]
fn add_word(sum: __m256i, word: __m256i, key: u64) -> __m256i {
    _mm256_add_epi64(sum, scramble(_mm256_xor_si256(word, splat(key))))
}

#[target_feature(enable = "avx2")]
pub(super) fn add_cells(
    sums: &mut [u64],
    cells: &[u8],
    size: usize,
    keys: &[u64; MAX_WORDS],
) -> usize {
    let groups = sums.as_chunks_mut::<LANES>().0;
    match size {
        4 => add_groups::<16>(groups, cells, 16, |sum, bytes| {
            add_word(sum, _mm256_cvtepu32_epi64(cast(*bytes)), keys[0])
        }),
        8 => add_groups::<32>(groups, cells, 32, |sum, bytes| add_word(sum, cast(*bytes), keys[0])),
        12 => add_groups::<52>(groups, cells, 48, |sum, bytes| add_strided(sum, bytes, 12, keys)),
        16 => add_groups::<64>(groups, cells, 64, |sum, bytes| add_strided(sum, bytes, 16, keys)),
        ..16 => add_groups::<64>(groups, cells, LANES * size, |sum, bytes| {
            add_strided(sum, bytes, size, keys)
        }),
        _ => add_groups::<256>(groups, cells, LANES * size, |sum, bytes| {
            add_strided(sum, bytes, size, keys)
        }),
    }
}

/// `add` sees a window that starts with a group's cells. Groups too near the end are left undone.
#[inline]
#[target_feature(enable = "avx2")]
fn add_groups<const WINDOW: usize>(
    groups: &mut [[u64; LANES]],
    cells: &[u8],
    step: usize,
    add: impl Fn(__m256i, &[u8; WINDOW]) -> __m256i,
) -> usize {
    for (index, sums) in groups.iter_mut().enumerate() {
        let Some(window) = cells.get(index * step..).and_then(<[u8]>::first_chunk) else {
            return index * LANES;
        };
        *sums = cast(add(cast(*sums), window));
    }
    groups.len() * LANES
}

/// Loads 16 bytes of each row at a time, and transposes them into two words for four rows.
#[inline]
#[target_feature(enable = "avx2")]
fn add_strided(mut sum: __m256i, window: &[u8], size: usize, keys: &[u64; MAX_WORDS]) -> __m256i {
    for (pair, keys) in keys.as_chunks::<2>().0.iter().enumerate().take(size.div_ceil(16)) {
        let load = |row: usize| pod_read_unaligned(&window[row * size + pair * 16..][..16]);
        let (even, odd) = (_mm256_set_m128i(load(2), load(0)), _mm256_set_m128i(load(3), load(1)));
        let keep = |word, bytes: usize| match bytes {
            8.. => word,
            _ => _mm256_and_si256(word, splat((1 << (8 * bytes)) - 1)),
        };
        let left = size - pair * 16;
        sum = add_word(sum, keep(_mm256_unpacklo_epi64(even, odd), left), keys[0]);
        if left > 8 {
            sum = add_word(sum, keep(_mm256_unpackhi_epi64(even, odd), left - 8), keys[1]);
        }
    }
    sum
}

#[target_feature(enable = "avx2")]
pub(super) fn finish_rows(sums: &mut [u64], ids: &[PersistentId], common: u64) -> (usize, u64) {
    let groups = sums.as_chunks_mut::<LANES>().0;
    let mut total = splat(0);
    for (sums, ids) in groups.iter_mut().zip(ids.as_chunks::<LANES>().0) {
        let x = add_word(
            _mm256_add_epi64(cast(std::mem::take(sums)), splat(common)),
            cast(*ids),
            ID_KEY,
        );
        let x = scramble(_mm256_xor_si256(scramble(x), splat(ROUND_KEY)));
        total = _mm256_add_epi64(total, _mm256_xor_si256(x, _mm256_srli_epi64::<32>(x)));
    }
    (groups.len() * LANES, cast::<_, [u64; LANES]>(total).into_iter().fold(0, u64::wrapping_add))
}
