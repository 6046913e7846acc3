//! The kernel for groups of four rows.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};

use super::columns::ShortColumn;
use super::groups::{PendingCopy, add_any_size, add_groups};
use super::portable::{ID_KEY, ROUND_KEY};
use crate::PersistentId;
use crate::schema::WordKeys;

pub(super) const LANES: usize = 4;

type Group = [u64; LANES];

#[inline]
#[target_feature(enable = "avx2")]
fn splat(value: u64) -> __m256i {
    _mm256_set1_epi64x(value.cast_signed())
}

#[inline]
#[target_feature(enable = "avx2")]
fn load(bytes: &[u8], first_word: usize) -> __m256i {
    pod_read_unaligned(&bytes[4 * first_word..][..32])
}

#[inline]
#[target_feature(enable = "avx2")]
fn swap_halves(x: __m256i) -> __m256i {
    _mm256_shuffle_epi32::<0b10_11_00_01>(x)
}

#[inline]
#[target_feature(enable = "avx2")]
fn scramble(x: __m256i) -> __m256i {
    let swapped = swap_halves(x);
    _mm256_add_epi64(swapped, _mm256_mul_epu32(x, swapped))
}

/// In each lane, the sum of its two words, each times its key.
#[inline]
#[target_feature(enable = "avx2")]
fn products(words: __m256i, keys: __m256i) -> __m256i {
    let high = _mm256_mul_epu32(swap_halves(words), swap_halves(keys));
    _mm256_add_epi64(_mm256_mul_epu32(words, keys), high)
}

/// In each half, the sum of `a`'s two lanes, and that of `b`'s.
#[inline]
#[target_feature(enable = "avx2")]
fn add_pairs(a: __m256i, b: __m256i) -> __m256i {
    _mm256_add_epi64(_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b))
}

#[inline]
#[target_feature(enable = "avx2")]
fn add(sums: &mut Group, terms: __m256i) {
    *sums = cast(_mm256_add_epi64(cast(*sums), terms));
}

#[inline]
#[target_feature(enable = "avx2")]
fn terms_of_4(bytes: &[u8], &[a, ..]: &WordKeys) -> __m256i {
    _mm256_mul_epu32(_mm256_cvtepu32_epi64(pod_read_unaligned(&bytes[..16])), splat(a.into()))
}

#[inline]
#[target_feature(enable = "avx2")]
fn terms_of_8(bytes: &[u8], &[a, b, ..]: &WordKeys) -> __m256i {
    products(load(bytes, 0), cast([[a, b]; 4]))
}

#[inline]
#[target_feature(enable = "avx2")]
fn terms_of_12(bytes: &[u8], &[a, b, c, ..]: &WordKeys) -> __m256i {
    // Loads at several offsets, blended, put each row's words in its lane, and the keys are arranged
    // to match. These are words 0 1, 5 3, 7 8 and 9 10 of the twelve, and then 2, 4, 6 and 11.
    let pairs = _mm256_blend_epi32::<0b1111_0100>(load(bytes, 0), load(bytes, 3));
    let rest = _mm256_blend_epi32::<0b1100_0000>(load(bytes, 2), swap_halves(load(bytes, 4)));
    let rest = _mm256_mul_epu32(rest, cast([c, b, a, c].map(u64::from)));
    _mm256_add_epi64(products(pairs, cast([a, b, c, a, b, c, a, b])), rest)
}

#[inline]
#[target_feature(enable = "avx2")]
fn terms_of_16(bytes: &[u8], &[a, b, c, d, ..]: &WordKeys) -> __m256i {
    let halves = |first_word| products(load(bytes, first_word), cast([[a, b, c, d]; 2]));
    _mm256_permute4x64_epi64::<0b11_01_10_00>(add_pairs(halves(0), halves(8)))
}

#[inline]
#[target_feature(enable = "avx2")]
fn entity_terms(ids: &[u8], id_key: __m256i, sums: &mut Group) -> __m256i {
    let id = scramble(_mm256_xor_si256(load(ids, 0), id_key));
    let x = _mm256_add_epi64(id, cast(std::mem::take(sums)));
    let x = scramble(_mm256_xor_si256(scramble(x), splat(ROUND_KEY)));
    _mm256_xor_si256(x, _mm256_srli_epi64::<32>(x))
}

/// Returns how many rows it has done. It leaves those for which it would read past `cells`.
#[target_feature(enable = "avx2")]
pub(super) fn add_cells(
    sums: &mut [u64],
    cells: &[u8],
    size: usize,
    &keys: &WordKeys,
    copy: &mut PendingCopy<'_>,
) -> usize {
    let groups = sums.as_chunks_mut().0;
    let done = match size {
        4 => add_groups::<_, 16, 0>(groups, cells, copy, |sums, bytes| {
            add(sums, terms_of_4(bytes, &keys));
        }),
        8 => add_groups::<_, 32, 0>(groups, cells, copy, |sums, bytes| {
            add(sums, terms_of_8(bytes, &keys));
        }),
        12 => add_groups::<_, 48, 0>(groups, cells, copy, |sums, bytes| {
            add(sums, terms_of_12(bytes, &keys));
        }),
        16 => add_groups::<_, 64, 0>(groups, cells, copy, |sums, bytes| {
            add(sums, terms_of_16(bytes, &keys));
        }),
        _ => add_other_size(groups, cells, size, &keys),
    };
    done * LANES
}

#[target_feature(enable = "avx2")]
fn add_other_size(groups: &mut [Group], cells: &[u8], size: usize, keys: &WordKeys) -> usize {
    add_any_size(groups, cells, size, keys, |sums, window, keys, in_cell| {
        let row = |row: usize| pod_read_unaligned(&window[row * size..][..16]);
        let pair = |first| {
            let words = _mm256_set_m128i(row(first + 2), row(first));
            products(_mm256_and_si256(words, cast([in_cell; 2])), cast([keys; 2]))
        };
        add(sums, add_pairs(pair(0), pair(1)));
    })
}

/// Returns how many rows it has done, and the sum of their terms. It zeroes their sums.
#[target_feature(enable = "avx2")]
pub(super) fn finish_rows(sums: &mut [u64], ids: &[PersistentId], seeds: u64) -> (usize, u64) {
    let (groups, ids) = (sums.as_chunks_mut::<LANES>().0, ids.as_chunks::<LANES>().0);
    let (id_key, mut total) = (splat(ID_KEY.wrapping_add(seeds)), splat(0));
    for (sums, ids) in groups[..ids.len()].iter_mut().zip(ids) {
        total = _mm256_add_epi64(total, entity_terms(bytemuck::bytes_of(ids), id_key, sums));
    }
    (ids.len() * LANES, cast::<_, Group>(total).into_iter().fold(0, u64::wrapping_add))
}

/// Returns the sum of the terms of `rows` entities, and leaves their sums zero.
///
/// It has no edges to handle, which in a short table cost more than the rows: it reads whole groups,
/// and drops the lanes past the last row. So `ids` and each column's cells go on for three more
/// rows and 16 bytes.
#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn short_table<'a>(
    sums: &mut [u64],
    rows: usize,
    ids: &[u8],
    columns: impl Iterator<Item = ShortColumn<'a>>,
) -> u64 {
    let groups = &mut sums.as_chunks_mut::<LANES>().0[..rows.div_ceil(LANES)];
    let mut seeds = ID_KEY;
    for ShortColumn { keys, size, cells } in columns {
        seeds = seeds.wrapping_add(keys.seed);
        match size {
            0 => {}
            4 => add_whole::<16>(groups, cells, |bytes| terms_of_4(bytes, &keys.words)),
            8 => add_whole::<32>(groups, cells, |bytes| terms_of_8(bytes, &keys.words)),
            12 => add_whole::<48>(groups, cells, |bytes| terms_of_12(bytes, &keys.words)),
            16 => add_whole::<64>(groups, cells, |bytes| terms_of_16(bytes, &keys.words)),
            _ => {
                let done = add_other_size(groups, cells, size, &keys.words);
                assert_eq!(done, groups.len(), "the cells go on past the last row");
            }
        }
    }
    let (mut total, mut row) = (splat(0), cast([0u64, 1, 2, 3]));
    let ids = &ids.as_chunks::<32>().0[..groups.len()];
    for (sums, ids) in groups.iter_mut().zip(ids) {
        let exists = _mm256_cmpgt_epi64(splat(rows as u64), row);
        let terms = _mm256_and_si256(entity_terms(ids, splat(seeds), sums), exists);
        (total, row) = (_mm256_add_epi64(total, terms), _mm256_add_epi64(row, splat(LANES as u64)));
    }
    cast::<_, Group>(total).into_iter().fold(0, u64::wrapping_add)
}

#[inline]
#[target_feature(enable = "avx2")]
fn add_whole<const STEP: usize>(
    groups: &mut [Group],
    mut cells: &[u8],
    terms: impl Fn(&[u8]) -> __m256i,
) {
    for sums in groups {
        add(sums, terms(&cells[..STEP]));
        cells = &cells[STEP..];
    }
}
