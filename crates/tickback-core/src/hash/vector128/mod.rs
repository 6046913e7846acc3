//! The kernel for groups of four rows in two 128-bit registers, on NEON and on wasm SIMD.
//!
//! Both multiply the low or the high two words of a register into two 64-bit lanes.

#[cfg_attr(target_arch = "aarch64", path = "neon.rs")]
#[cfg_attr(target_feature = "simd128", path = "wasm.rs")]
mod lanes;

use bytemuck::{bytes_of, cast, pod_read_unaligned};

use super::groups::{PendingCopy, add_any_size, add_groups};
use super::portable::{ID_KEY, ROUND_KEY};
use crate::PersistentId;
use crate::schema::WordKeys;
use lanes::{
    Vector, add, add_pairs, and, even_and_odd_words, high_halves, multiply, swap_halves, xor,
};

const LANES: usize = 4;

type Group = [u64; LANES];
/// A group, in registers.
type Rows = [Vector; 2];

#[inline]
fn load(bytes: &[u8], offset: usize) -> Vector {
    pod_read_unaligned(&bytes[offset..][..16])
}

#[inline]
fn add_rows([a, b]: Rows, [c, d]: Rows) -> Rows {
    [add(a, c), add(b, d)]
}

#[inline]
fn add_terms(sums: &mut Group, terms: Rows) {
    *sums = cast(add_rows(cast(*sums), terms));
}

/// For each row, the sum of the four words that `words_of` gives, each times its key.
#[inline]
fn products(words_of: impl Fn(usize) -> Vector, keys: Vector) -> Rows {
    let halves = |row| {
        let [low, high] = multiply(words_of(row), keys);
        add(low, high)
    };
    [add_pairs(halves(0), halves(1)), add_pairs(halves(2), halves(3))]
}

#[inline]
fn scramble([front, back]: Rows) -> Rows {
    let [low, high] = even_and_odd_words(front, back);
    add_rows([swap_halves(front), swap_halves(back)], multiply(low, high))
}

/// Returns how many rows it has done. It leaves those for which it would read past `cells`.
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
            add_terms(sums, multiply(load(bytes, 0), cast([a; 4])));
        }),
        8 => add_groups::<_, 32, 0>(groups, cells, copy, |sums, bytes| {
            let [first, second] = even_and_odd_words(load(bytes, 0), load(bytes, 16));
            add_terms(sums, multiply(first, cast([a; 4])));
            add_terms(sums, multiply(second, cast([b; 4])));
        }),
        // The next row's first word meets a key of zero.
        12 => add_groups::<_, 48, 4>(groups, cells, copy, |sums, bytes| {
            add_terms(sums, products(|row| load(bytes, 12 * row), cast([a, b, c, 0])));
        }),
        16 => add_groups::<_, 64, 0>(groups, cells, copy, |sums, bytes| {
            add_terms(sums, products(|row| load(bytes, 16 * row), cast([a, b, c, d])));
        }),
        _ => add_any_size(groups, cells, size, keys, |sums, window, keys, in_cell| {
            let words_of = |row| and(load(window, row * size), cast(in_cell));
            add_terms(sums, products(words_of, cast(keys)));
        }),
    };
    done * LANES
}

/// Returns how many rows it has done, and the sum of their terms. It zeroes their sums.
pub(super) fn finish_rows(sums: &mut [u64], ids: &[PersistentId], seeds: u64) -> (usize, u64) {
    let (groups, ids) = (sums.as_chunks_mut::<LANES>().0, ids.as_chunks::<LANES>().0);
    let keyed = |rows: Rows, key: u64| rows.map(|pair| xor(pair, cast([key; 2])));
    let mut total: Rows = cast([0u64; LANES]);
    for (sums, ids) in groups[..ids.len()].iter_mut().zip(ids) {
        let ids = scramble(keyed(pod_read_unaligned(bytes_of(ids)), ID_KEY.wrapping_add(seeds)));
        let x = scramble(keyed(scramble(add_rows(ids, cast(std::mem::take(sums)))), ROUND_KEY));
        total = add_rows(total, x.map(|pair| xor(pair, high_halves(pair))));
    }
    (ids.len() * LANES, cast::<_, Group>(total).into_iter().fold(0, u64::wrapping_add))
}
