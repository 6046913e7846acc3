//! The kernel for groups of eight rows of the commonest sizes. It leaves the rest to AVX2.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};

use super::groups::{PendingCopy, add_groups};
use super::kernel::{ID_KEY, ROUND_KEY, WordKeys, slot};
use crate::PersistentId;

const LANES: usize = 8;

type Group = [u64; LANES];

#[inline]
#[target_feature(enable = "avx512f")]
fn splat(value: u64) -> __m512i {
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
            4 => add_words::<{ 4 * LANES }>(groups, cells, keys, copy),
            8 => add_words::<{ 8 * LANES }>(groups, cells, keys, copy),
            12 => add_words::<{ 12 * LANES }>(groups, cells, keys, copy),
            16 => add_words::<{ 16 * LANES }>(groups, cells, keys, copy),
            _ => 0,
        }
}

/// A group's `STEP` bytes fit two registers, from which one permutation picks a word of each row.
#[inline]
#[target_feature(enable = "avx512f")]
fn add_words<const STEP: usize>(
    groups: &mut [Group],
    cells: &[u8],
    keys: &WordKeys,
    copy: &mut PendingCopy<'_>,
) -> usize {
    let words = STEP / LANES / 4;
    let first_words: __m512i =
        cast::<Group, _>(std::array::from_fn(|lane| (slot(lane) * words) as u64));
    let keys: [__m512i; 4] = std::array::from_fn(|word| splat(keys[word].into()));
    add_groups::<_, STEP, 0>(groups, cells, copy, |sums, bytes| {
        let load = |bytes: &[u8]| match bytes.len() {
            0 => splat(0),
            32 => _mm512_zextsi256_si512(pod_read_unaligned(bytes)),
            _ => pod_read_unaligned(&bytes[..64]),
        };
        let (low, high) = (load(bytes), load(&bytes[STEP.min(64)..]));
        let mut sum = cast(*sums);
        for (word, key) in keys[..words].iter().enumerate() {
            let picks = _mm512_add_epi64(first_words, splat(word as u64));
            let picked = _mm512_permutex2var_epi32(low, picks, high);
            sum = _mm512_add_epi64(sum, _mm512_mul_epu32(picked, *key));
        }
        *sums = cast(sum);
    })
}

/// Returns how many rows it has done, and the sum of their terms. It zeroes their sums.
#[target_feature(enable = "avx512f")]
pub(super) fn finish_rows(sums: &mut [u64], ids: &[PersistentId], seeds: u64) -> (usize, u64) {
    let (groups, ids) = (sums.as_chunks_mut::<LANES>().0, ids.as_chunks::<LANES>().0);
    let (id_key, mut total) = (splat(ID_KEY.wrapping_add(seeds)), splat(0));
    for (sums, ids) in groups[..ids.len()].iter_mut().zip(ids) {
        let ids = _mm512_permutex_epi64::<0b11_01_10_00>(cast(*ids));
        let id = scramble(_mm512_xor_si512(ids, id_key));
        let x = _mm512_add_epi64(id, cast(std::mem::take(sums)));
        let x = scramble(_mm512_xor_si512(scramble(x), splat(ROUND_KEY)));
        total = _mm512_add_epi64(total, _mm512_xor_si512(x, _mm512_srli_epi64::<32>(x)));
    }
    (ids.len() * LANES, _mm512_reduce_add_epi64(total).cast_unsigned())
}
