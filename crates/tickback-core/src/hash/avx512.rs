//! The kernel for groups of eight rows of the commonest sizes. It leaves the rest to AVX2.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};

use super::groups::{PendingCopy, add_groups};
use super::portable::{ID_KEY, ROUND_KEY};
use crate::PersistentId;
use crate::schema::WordKeys;

pub(super) const LANES: usize = 8;

type Group = [u64; LANES];

#[inline]
#[target_feature(enable = "avx512f")]
pub(super) fn splat(value: u64) -> __m512i {
    _mm512_set1_epi64(value.cast_signed())
}

#[inline]
#[target_feature(enable = "avx512f")]
fn swap_halves(x: __m512i) -> __m512i {
    _mm512_shuffle_epi32::<0b10_11_00_01>(x)
}

#[inline]
#[target_feature(enable = "avx512f")]
fn scramble(x: __m512i) -> __m512i {
    let swapped = swap_halves(x);
    _mm512_add_epi64(swapped, _mm512_mul_epu32(x, swapped))
}

/// Returns how many rows it has done.
#[target_feature(enable = "avx512f")]
pub(super) fn add_cells(
    sums: &mut [u64],
    cells: &[u8],
    size: usize,
    keys: &WordKeys,
    copy: &mut PendingCopy<'_>,
) -> usize {
    let groups = sums.as_chunks_mut().0;
    LANES
        * match size {
            4 => add_words::<1, { 4 * LANES }>(groups, cells, keys, copy),
            8 => add_words::<2, { 8 * LANES }>(groups, cells, keys, copy),
            12 => add_words::<3, { 12 * LANES }>(groups, cells, keys, copy),
            16 => add_words::<4, { 16 * LANES }>(groups, cells, keys, copy),
            _ => 0,
        }
}

/// Up to 64 bytes, but only none, half or all.
#[inline]
#[target_feature(enable = "avx512f")]
fn load(bytes: &[u8]) -> __m512i {
    match bytes.len() {
        0 => splat(0),
        32 => _mm512_zextsi256_si512(pod_read_unaligned(bytes)),
        _ => pod_read_unaligned(&bytes[..64]),
    }
}

/// The cells of a group fit two registers.
#[inline]
#[target_feature(enable = "avx512f")]
pub(super) fn load_group(cells: &[u8]) -> [__m512i; 2] {
    [load(cells), load(&cells[cells.len().min(64)..])]
}

/// Adds to each lane the cell of its row. One permutation picks a word of each.
#[inline]
#[target_feature(enable = "avx512f")]
pub(super) fn add_products<const WORDS: usize>(
    mut sums: __m512i,
    [low, high]: [__m512i; 2],
    keys: &WordKeys,
) -> __m512i {
    for (word, key) in keys[..WORDS].iter().enumerate() {
        let picks: Group = std::array::from_fn(|lane| (lane * WORDS + word) as u64);
        let picked = _mm512_permutex2var_epi32(low, cast(picks), high);
        let key = _mm512_set1_epi32(key.cast_signed());
        sums = _mm512_add_epi64(sums, _mm512_mul_epu32(picked, key));
    }
    sums
}

#[inline]
#[target_feature(enable = "avx512f")]
fn add_words<const WORDS: usize, const STEP: usize>(
    groups: &mut [Group],
    cells: &[u8],
    &keys: &WordKeys,
    copy: &mut PendingCopy<'_>,
) -> usize {
    add_groups::<_, STEP, 0>(groups, cells, copy, |sums, bytes| {
        *sums = cast(add_products::<WORDS>(cast(*sums), load_group(bytes), &keys));
    })
}

#[inline]
#[target_feature(enable = "avx512f")]
pub(super) fn entity_terms(ids: __m512i, id_key: __m512i, sums: __m512i) -> __m512i {
    let x = _mm512_add_epi64(scramble(_mm512_xor_si512(ids, id_key)), sums);
    let x = scramble(_mm512_xor_si512(scramble(x), splat(ROUND_KEY)));
    _mm512_xor_si512(x, _mm512_srli_epi64::<32>(x))
}

/// Returns how many rows it has done, and the sum of their terms. It zeroes their sums.
#[target_feature(enable = "avx512f")]
pub(super) fn finish_rows(sums: &mut [u64], ids: &[PersistentId], seeds: u64) -> (usize, u64) {
    let (groups, ids) = (sums.as_chunks_mut::<LANES>().0, ids.as_chunks::<LANES>().0);
    let (id_key, mut total) = (splat(ID_KEY.wrapping_add(seeds)), splat(0));
    for (sums, ids) in groups[..ids.len()].iter_mut().zip(ids) {
        let terms = entity_terms(cast(*ids), id_key, cast(std::mem::take(sums)));
        total = _mm512_add_epi64(total, terms);
    }
    (ids.len() * LANES, _mm512_reduce_add_epi64(total).cast_unsigned())
}
