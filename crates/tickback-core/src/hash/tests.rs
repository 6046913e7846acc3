use super::kernel::{Kernel, MAX_WORDS, entity_term, scramble};
use super::{TypeKeys, XxHash3_64};
use crate::PersistentId;

fn random(index: u64) -> u64 {
    XxHash3_64::oneshot(&index.to_le_bytes())
}

#[test]
fn every_kernel_on_this_processor_equals_the_definition() {
    let keys = TypeKeys::new("position");
    for size in 1..=8 * MAX_WORDS {
        for rows in (0..=41).chain([200]) {
            let cells: Vec<u8> = (0..rows * size).map(|index| random(index as u64) as u8).collect();
            let ids: Vec<_> =
                (0..rows as u64).map(|row| PersistentId::from_bits(random(!row))).collect();
            let expected = cells.chunks(size).zip(&ids).fold(0u64, |total, (cell, id)| {
                let sum = cell.chunks(8).zip(keys.words).fold(keys.seed, |sum, (bytes, key)| {
                    let mut word = [0; 8];
                    word[..bytes.len()].copy_from_slice(bytes);
                    sum.wrapping_add(scramble(u64::from_le_bytes(word) ^ key))
                });
                total.wrapping_add(entity_term(*id, sum))
            });
            for kernel in Kernel::available() {
                let mut sums = vec![0; rows];
                kernel.add_cells(&mut sums, &cells, size, &keys.words);
                let total = kernel.finish_rows(&mut sums, &ids, keys.seed);
                assert_eq!(total, expected, "{kernel:?}, {rows} rows of {size} bytes");
                assert!(sums.iter().all(|sum| *sum == 0));
            }
        }
    }
}

/// The worst deviation from one half, over all pairs of a flipped input bit and an output bit.
fn worst_avalanche_bias(input: impl Fn(u64) -> u64, hash: impl Fn(u64) -> u64) -> f64 {
    const SAMPLES: u32 = 2_000;
    let bias = |flipped: u32| {
        let mut changes = [0; 64];
        for x in (0..SAMPLES.into()).map(&input) {
            let difference = hash(x) ^ hash(x ^ 1 << flipped);
            (0..64).for_each(|bit| changes[bit] += (difference >> bit & 1) as u32);
        }
        changes.map(|count| (f64::from(count) / f64::from(SAMPLES) - 0.5).abs())
    };
    (0..64).flat_map(bias).fold(0.0, f64::max)
}

#[test]
fn every_bit_of_a_value_or_an_id_reaches_every_bit_of_the_hash() {
    let keys = TypeKeys::new("health");
    let term = |id, word: u64| {
        entity_term(
            PersistentId::from_bits(id),
            keys.seed.wrapping_add(scramble(word ^ keys.words[0])),
        )
    };
    // Sampling alone gives about 0.045 here.
    for input in [random as fn(u64) -> u64, |small| small] {
        assert!(worst_avalanche_bias(input, |word| term(7, word)) < 0.06);
        assert!(worst_avalanche_bias(input, |id| term(id, 0)) < 0.06);
    }
}

#[test]
fn no_constant_in_one_half_of_a_word_blanks_the_other() {
    // These are the halves after the key is applied: what a chosen constant can make of them.
    for constant in [0, 1, 1 << 31, u64::from(u32::MAX), u64::from(u32::MAX) - 1] {
        for shift in [0, 32] {
            let others = (0..4096).chain((12..32).map(|bit| 1 << bit));
            let results: std::collections::HashSet<u64> = others
                .clone()
                .map(|other| scramble(constant << shift | other << (32 - shift)))
                .collect();
            assert_eq!(results.len(), others.count());
        }
    }
}

#[test]
fn swapping_small_values_between_neighbouring_ids_always_changes_the_sum() {
    let keys = TypeKeys::new("score");
    let term =
        |id, value: u64| entity_term(PersistentId::from_bits(id), scramble(value ^ keys.words[0]));
    let mut differences = std::collections::HashSet::new();
    for id in 1..300 {
        for value in 0..300 {
            let difference = term(id, value).wrapping_sub(term(id, value + 1));
            // Two equal differences are a pair of changes that would cancel.
            assert!(difference != 0 && differences.insert(difference), "id {id}, value {value}");
        }
    }
}
