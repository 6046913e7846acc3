//! Copies and hashes a whole table in one pass, with AVX-512.
//!
//! It goes through all columns for a few rows at a time, so the rows' sums never leave the
//! registers. Masks take care of the last rows, so a short table costs no call and no scalar loop.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::{cast, cast_slice};

use super::avx512::{LANES, add_products, entity_terms, load_group, splat};
use super::columns::SweptColumn;
use super::portable::ID_KEY;
use crate::PersistentId;

const LINE: usize = 64;
/// Groups of rows in a block. Each has a register for its sums.
const GROUPS: usize = 4;
const BLOCK_ROWS: usize = GROUPS * LANES;

/// Returns the sum of the rows' terms. `id_target` is empty, or as long as the ids.
#[target_feature(enable = "avx512f,bmi2")]
pub(super) fn sweep(
    ids: &[PersistentId],
    id_target: &mut [u8],
    columns: &mut [SweptColumn<'_>],
    seeds: u64,
) -> u64 {
    let (id_key, mut total) = (splat(ID_KEY.wrapping_add(seeds)), splat(0));
    let (blocks, rest) = ids.as_chunks::<BLOCK_ROWS>();
    for (first, block) in (0..).step_by(BLOCK_ROWS).zip(blocks) {
        let mut sums = [splat(0); GROUPS];
        for column in &mut *columns {
            match column.words {
                1 => add_block::<1>(&mut sums, column, first),
                2 => add_block::<2>(&mut sums, column, first),
                3 => add_block::<3>(&mut sums, column, first),
                _ => add_block::<4>(&mut sums, column, first),
            }
        }
        if !id_target.is_empty() {
            copy_block::<2>(cast_slice(ids), id_target, first);
        }
        for (sums, ids) in sums.into_iter().zip(block.as_chunks::<LANES>().0) {
            total = _mm512_add_epi64(total, entity_terms(cast(*ids), id_key, sums));
        }
    }
    let done = ids.len() - rest.len();
    if done > 0 {
        columns.iter_mut().for_each(|it| copy_line(it.cells, it.target, 4 * it.words * done));
        if !id_target.is_empty() {
            copy_line(cast_slice(ids), id_target, 8 * done);
        }
    }
    for (first, group) in (done..).step_by(LANES).zip(rest.chunks(LANES)) {
        let (rows, mut sums) = (group.len(), splat(0));
        for column in &mut *columns {
            sums = match column.words {
                1 => add_group::<1>(sums, column, first, rows),
                2 => add_group::<2>(sums, column, first, rows),
                3 => add_group::<3>(sums, column, first, rows),
                _ => add_group::<4>(sums, column, first, rows),
            };
        }
        let target = id_target.get_mut(8 * first..).unwrap_or_default();
        let terms = entity_terms(copy_words(cast_slice(group), target), id_key, sums);
        total = _mm512_mask_add_epi64(total, first_bits(rows) as u8, total, terms);
    }
    _mm512_reduce_add_epi64(total).cast_unsigned()
}

#[inline]
#[target_feature(enable = "avx512f,bmi2")]
fn add_block<const WORDS: usize>(
    sums: &mut [__m512i; GROUPS],
    column: &mut SweptColumn<'_>,
    first: usize,
) {
    let size = 4 * WORDS;
    let cells = &column.cells[first * size..][..BLOCK_ROWS * size];
    for (sums, group) in sums.iter_mut().zip(cells.chunks_exact(LANES * size)) {
        *sums = add_products::<WORDS>(*sums, load_group(group), column.keys);
    }
    copy_block::<WORDS>(column.cells, column.target, first);
}

/// Lags behind the block to the start of the target's line, so that no store spans two.
#[inline]
#[target_feature(enable = "avx512f,bmi2")]
fn copy_block<const WORDS: usize>(from: &[u8], to: &mut [u8], first: usize) {
    let lag = to.as_ptr().addr() % LINE;
    let (start, len) = ((4 * WORDS * first).saturating_sub(lag), 4 * WORDS * BLOCK_ROWS);
    to[start..][..len].copy_from_slice(&from[start..][..len]);
}

/// Copies the line before `end`, which covers the lag of the last block.
#[inline]
fn copy_line(from: &[u8], to: &mut [u8], end: usize) {
    to[end - LINE..end].copy_from_slice(&from[end - LINE..end]);
}

#[inline]
#[target_feature(enable = "avx512f,bmi2")]
fn add_group<const WORDS: usize>(
    sums: __m512i,
    column: &mut SweptColumn<'_>,
    first: usize,
    rows: usize,
) -> __m512i {
    let bytes = 4 * WORDS * first..4 * WORDS * (first + rows);
    let (from, to) = (&column.cells[bytes.clone()], &mut column.target[bytes]);
    let low = copy_words(from, to);
    let split = from.len().min(LINE);
    let high = if WORDS > 2 { copy_words(&from[split..], &mut to[split..]) } else { low };
    add_products::<WORDS>(sums, [low, high], column.keys)
}

#[inline]
#[target_feature(enable = "avx512f,bmi2")]
fn first_bits(count: usize) -> u16 {
    _bzhi_u32(u32::MAX, count.min(16) as u32) as u16
}

/// Returns up to 16 words of `from`, and copies those that `to` has room for.
#[inline]
#[target_feature(enable = "avx512f,bmi2")]
fn copy_words(from: &[u8], to: &mut [u8]) -> __m512i {
    let (read, written) = (first_bits(from.len() / 4), first_bits(from.len().min(to.len()) / 4));
    // SAFETY: each mask covers only words within its slice, and no others are touched.
    unsafe {
        let words = _mm512_maskz_loadu_epi32(read, from.as_ptr().cast());
        _mm512_mask_storeu_epi32(to.as_mut_ptr().cast(), written, words);
        words
    }
}
