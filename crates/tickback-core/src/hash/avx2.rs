//! The kernel for groups of four rows, whose sums are in the order of `kernel::slot`.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};

use super::groups::{PendingCopy, add_groups};
use super::kernel::{ID_KEY, LANES, ROUND_KEY, ShortColumn, WordKeys};
use crate::PersistentId;

type Group = [u64; LANES];

#[inline]
#[target_feature(enable = "avx2")]
fn splat(value: u64) -> __m256i {
    _mm256_set1_epi64x(value.cast_signed())
}

#[inline]
#[target_feature(enable = "avx2")]
fn load(bytes: &[u8], offset: usize) -> __m256i {
    pod_read_unaligned(&bytes[offset..][..32])
}

/// 16 bytes, in both halves.
#[inline]
#[target_feature(enable = "avx2")]
fn load_twice(bytes: &[u8], offset: usize) -> __m256i {
    _mm256_broadcastsi128_si256(pod_read_unaligned(&bytes[offset..][..16]))
}

/// Four rows of 8 bytes.
#[inline]
#[target_feature(enable = "avx2")]
fn load_in_slot_order(bytes: &[u8]) -> __m256i {
    cast(_mm256_shuffle_pd::<0b1100>(cast(load_twice(bytes, 0)), cast(load_twice(bytes, 16))))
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

/// From two lanes of words for each of rows 0 and 1, and of rows 2 and 3, to one sum a row.
#[inline]
#[target_feature(enable = "avx2")]
fn products_across(front: __m256i, back: __m256i, keys: __m256i) -> __m256i {
    let (front, back) = (products(front, keys), products(back, keys));
    _mm256_add_epi64(_mm256_unpacklo_epi64(front, back), _mm256_unpackhi_epi64(front, back))
}

#[inline]
#[target_feature(enable = "avx2")]
fn add(sums: &mut Group, terms: __m256i) {
    *sums = cast(_mm256_add_epi64(cast(*sums), terms));
}

/// Four rows of one word.
#[inline]
#[target_feature(enable = "avx2")]
fn terms_of_4(bytes: &[u8], key: u32) -> __m256i {
    let spread = cast([0x0302_0100_u64, 0x0b0a_0908, 0x0706_0504, 0x0f0e_0d0c]);
    _mm256_mul_epu32(_mm256_shuffle_epi8(load_twice(bytes, 0), spread), splat(key.into()))
}

/// 16 bytes of each of two rows that lie `size` apart.
#[inline]
#[target_feature(enable = "avx2")]
fn load_pair(bytes: &[u8], size: usize) -> __m256i {
    _mm256_set_m128i(pod_read_unaligned(&bytes[size..][..16]), pod_read_unaligned(&bytes[..16]))
}

#[inline]
#[target_feature(enable = "avx2")]
fn entity_terms(ids: &[u8], id_key: __m256i, sums: &mut Group) -> __m256i {
    let id = scramble(_mm256_xor_si256(load_in_slot_order(ids), id_key));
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
    keys: &WordKeys,
    copy: &mut PendingCopy<'_>,
) -> usize {
    let (groups, [a, b, c, d, ..]) = (sums.as_chunks_mut().0, *keys);
    let done = match size {
        4 => add_groups::<_, 16, 0>(groups, cells, copy, |sums, bytes| {
            add(sums, terms_of_4(bytes, a));
        }),
        8 => add_groups::<_, 32, 0>(groups, cells, copy, |sums, bytes| {
            add(sums, products(load_in_slot_order(bytes), cast([[a, b]; 4])));
        }),
        // A load from one word before a row puts that row in one half and the next in the other.
        // The neighbours' words meet a key of zero. The first group has no word before it.
        12 if groups.len() > 1 => {
            let (first, rest) = groups.split_at_mut(1);
            let keys = cast([0, a, b, c, a, b, c, 0]);
            add_any_size(first, cells, size, &[a, b, c])
                + add_groups::<_, 48, 8>(rest, &cells[44..], copy, |sums, bytes| {
                    add(sums, products_across(load(bytes, 0), load(bytes, 24), keys));
                })
        }
        16 => add_groups::<_, 64, 0>(groups, cells, copy, |sums, bytes| {
            add(sums, products_across(load(bytes, 0), load(bytes, 32), cast([[a, b, c, d]; 2])));
        }),
        _ => add_any_size(groups, cells, size, &keys[..size.div_ceil(4)]),
    };
    done * LANES
}

/// Goes over the groups once for each 16 bytes of a cell.
#[target_feature(enable = "avx2")]
fn add_any_size(groups: &mut [Group], cells: &[u8], size: usize, keys: &[u32]) -> usize {
    let overrun = size.next_multiple_of(16) - size;
    let count = groups.len().min(cells.len().saturating_sub(overrun) / (LANES * size));
    for (offset, keys) in (0..).step_by(16).zip(keys.chunks(4)) {
        let keys: [u32; 4] = std::array::from_fn(|word| keys.get(word).copied().unwrap_or(0));
        let in_cell = u128::MAX >> (8 * (offset + 16usize).saturating_sub(size));
        let (keys, in_cell) = (cast([keys; 2]), cast([in_cell; 2]));
        for (index, sums) in groups[..count].iter_mut().enumerate() {
            let window = &cells[index * LANES * size + offset..][..3 * size + 16];
            let pair =
                |row: usize| _mm256_and_si256(load_pair(&window[row * size..], size), in_cell);
            add(sums, products_across(pair(0), pair(2), keys));
        }
    }
    count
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
        let [a, b, c, d, ..] = keys.words;
        seeds = seeds.wrapping_add(keys.seed);
        match size {
            0 => {}
            4 => add_whole::<16, 0>(groups, cells, |bytes| terms_of_4(bytes, a)),
            8 => add_whole::<32, 0>(groups, cells, |bytes| {
                products(load_in_slot_order(bytes), cast([[a, b]; 4]))
            }),
            12 => add_whole::<48, 4>(groups, cells, |bytes| {
                let keys = cast([[a, b, c, 0]; 2]);
                products_across(load_pair(bytes, 12), load_pair(&bytes[24..], 12), keys)
            }),
            16 => add_whole::<64, 0>(groups, cells, |bytes| {
                products_across(load(bytes, 0), load(bytes, 32), cast([[a, b, c, d]; 2]))
            }),
            _ => {
                let done = add_any_size(groups, cells, size, &keys.words[..size.div_ceil(4)]);
                assert_eq!(done, groups.len(), "the cells go on past the last row");
            }
        }
    }
    let (mut total, mut row) = (splat(0), cast([0u64, 2, 1, 3]));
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
fn add_whole<const STEP: usize, const AHEAD: usize>(
    groups: &mut [Group],
    mut cells: &[u8],
    terms: impl Fn(&[u8]) -> __m256i,
) {
    for sums in groups {
        add(sums, terms(&cells[..STEP + AHEAD]));
        cells = &cells[STEP..];
    }
}
