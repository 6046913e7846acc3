//! The kernel for eight rows at a time. Each function says how many rows it has done.
//!
//! Masked loads finish a short last group here too, which matters for small tables.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::cast;

use super::kernel::{ID_KEY, MAX_WORDS, ROUND_KEY};
use crate::PersistentId;

const LANES: usize = 8;

/// For each cell size up to 16, the byte of a group that goes to each byte of the first word.
static GATHER: [[u8; 64]; 17] = {
    let (mut table, mut index) = ([[0; 64]; 17], 0);
    while index < 17 * 64 {
        let (size, byte) = (index / 64, index % 64);
        table[size][byte] = (byte / 8 * size + byte % 8) as u8;
        index += 1;
    }
    table
};

#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn splat(value: u64) -> __m512i {
    _mm512_set1_epi64(value.cast_signed())
}

#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn scramble(x: __m512i) -> __m512i {
    let swapped = _mm512_shuffle_epi32::<0b10_11_00_01>(x);
    _mm512_add_epi64(swapped, _mm512_mul_epu32(x, swapped))
}

#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn add_word(sum: __m512i, word: __m512i, key: u64) -> __m512i {
    _mm512_add_epi64(sum, scramble(_mm512_xor_si512(word, splat(key))))
}

/// The 64 bytes from `offset`, with zeros past the end.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn load(bytes: &[u8], offset: usize) -> __m512i {
    let bytes = bytes.get(offset..).unwrap_or_default();
    match bytes.first_chunk::<64>() {
        Some(whole) => cast(*whole),
        None if bytes.is_empty() => splat(0),
        // SAFETY: the mask selects the bytes of the slice, and a masked load touches no others.
        None => unsafe { _mm512_maskz_loadu_epi8((1 << bytes.len()) - 1, bytes.as_ptr().cast()) },
    }
}

/// Stores the first `sums.len()` lanes, of fewer than eight.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn store_short(sums: &mut [u64], value: __m512i) {
    // SAFETY: the mask selects no lane past the slice, and a masked store touches no others.
    unsafe { _mm512_mask_storeu_epi64(sums.as_mut_ptr().cast(), lane_mask(sums.len()), value) }
}

fn lane_mask(lanes: usize) -> u8 {
    ((1u32 << lanes.min(LANES)) - 1) as u8
}

#[target_feature(enable = "avx512bw,avx512vbmi")]
pub(super) fn add_cells(
    sums: &mut [u64],
    cells: &[u8],
    size: usize,
    keys: &[u64; MAX_WORDS],
) -> usize {
    let Some(first) = GATHER.get(size).map(|gather| cast::<_, __m512i>(*gather)) else {
        return super::avx2::add_cells(sums, cells, size, keys);
    };
    let second = _mm512_add_epi8(first, _mm512_set1_epi8(8));
    let byte_mask = |bytes: usize| u64::from(lane_mask(bytes)) * 0x0101_0101_0101_0101;
    let (first_mask, second_mask) = (byte_mask(size), byte_mask(size.saturating_sub(8)));
    // Whole 32-bit lanes permute at twice the rate of bytes.
    let (first_lanes, second_lanes) = (to_lane_indices(first), to_lane_indices(second));
    match size {
        8 => add_groups(sums, cells, size, |sum, low, _| add_word(sum, low, keys[0])),
        ..8 => add_groups(sums, cells, size, |sum, low, _| {
            add_word(sum, _mm512_maskz_permutexvar_epi8(first_mask, first, low), keys[0])
        }),
        12 | 16 => add_groups(sums, cells, size, |sum, low, high| {
            let mask = if size == 12 { 0x5555 } else { 0xffff };
            let sum = add_word(sum, _mm512_permutex2var_epi32(low, first_lanes, high), keys[0]);
            add_word(sum, _mm512_maskz_permutex2var_epi32(mask, low, second_lanes, high), keys[1])
        }),
        _ => add_groups(sums, cells, size, |sum, low, high| {
            let sum = add_word(sum, _mm512_permutex2var_epi8(low, first, high), keys[0]);
            add_word(sum, _mm512_maskz_permutex2var_epi8(second_mask, low, second, high), keys[1])
        }),
    }
    sums.len()
}

#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn to_lane_indices(byte_indices: __m512i) -> __m512i {
    _mm512_srli_epi32::<2>(_mm512_and_si512(byte_indices, _mm512_set1_epi32(0xff)))
}

/// `add` gets the 128 bytes that start with a group's cells.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn add_groups(
    sums: &mut [u64],
    mut cells: &[u8],
    size: usize,
    add: impl Fn(__m512i, __m512i, __m512i) -> __m512i,
) {
    let (groups, short) = sums.as_chunks_mut::<LANES>();
    let step = (LANES * size).min(128);
    for sums in groups {
        let [low, high] = match cells.first_chunk::<128>() {
            Some(window) => cast(*window),
            None => [load(cells, 0), load(cells, 64)],
        };
        *sums = cast(add(cast(*sums), low, high));
        cells = &cells[step..];
    }
    if !short.is_empty() {
        store_short(
            short,
            add(load(bytemuck::cast_slice(short), 0), load(cells, 0), load(cells, 64)),
        );
    }
}

#[target_feature(enable = "avx512bw,avx512vbmi")]
pub(super) fn finish_rows(sums: &mut [u64], ids: &[PersistentId], common: u64) -> (usize, u64) {
    let term = |sum, id| {
        let x = add_word(_mm512_add_epi64(sum, splat(common)), id, ID_KEY);
        let x = scramble(_mm512_xor_si512(scramble(x), splat(ROUND_KEY)));
        _mm512_xor_si512(x, _mm512_srli_epi64::<32>(x))
    };
    let ((groups, short), (id_groups, short_ids)) =
        (sums.as_chunks_mut::<LANES>(), ids.as_chunks::<LANES>());
    let mut total = splat(0);
    for (sums, ids) in groups.iter_mut().zip(id_groups) {
        total = _mm512_add_epi64(total, term(cast(std::mem::take(sums)), cast(*ids)));
    }
    if !short.is_empty() {
        let terms =
            term(load(bytemuck::cast_slice(short), 0), load(bytemuck::cast_slice(short_ids), 0));
        total = _mm512_mask_add_epi64(total, lane_mask(short.len()), total, terms);
        store_short(short, splat(0));
    }
    (sums.len(), _mm512_reduce_add_epi64(total).cast_unsigned())
}
