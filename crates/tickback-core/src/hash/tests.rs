use std::collections::HashSet;

use super::portable::{cell_term, entity_term, scramble};
use super::{Kernel, MAX_WORDS, PendingCopy, XxHash3_64};
use crate::PersistentId;
use crate::schema::TypeKeys;

fn random(index: u64) -> u64 {
    XxHash3_64::oneshot(&index.to_le_bytes())
}

#[test]
fn every_kernel_on_this_processor_equals_the_definition() {
    let keys = TypeKeys::new("position");
    for size in 1..=4 * MAX_WORDS {
        for rows in (0..=41).chain([200]) {
            let cells: Vec<u8> = (0..rows * size).map(|index| random(index as u64) as u8).collect();
            let ids: Vec<_> =
                (0..rows as u64).map(|row| PersistentId::from_bits(random(!row))).collect();
            let expected = cells.chunks(size).zip(&ids).fold(0u64, |total, (cell, id)| {
                let sum = cell.chunks(4).zip(keys.words).fold(0u64, |sum, (bytes, key)| {
                    let mut word = [0; 8];
                    word[..bytes.len()].copy_from_slice(bytes);
                    sum.wrapping_add(u64::from_le_bytes(word) * u64::from(key))
                });
                total.wrapping_add(entity_term(*id, keys.seed, sum))
            });
            for kernel in Kernel::available() {
                // An adapter may pass a column in several runs.
                for split in [0, 1, 6, rows].map(|split| split.min(rows)) {
                    let (mut sums, mut copied) = ([0; 200], vec![0; cells.len()]);
                    for run in [0..split, split..rows] {
                        let bytes = run.start * size..run.end * size;
                        let copy = PendingCopy::new(&cells[bytes.clone()], &mut copied[bytes]);
                        let cells = &cells[run.start * size..];
                        kernel.add_cells(&mut sums[run], cells, size, &keys.words, copy);
                    }
                    assert_eq!(copied, cells);
                    let total = kernel.finish_rows(&mut sums, &ids, keys.seed);
                    assert_eq!(total, expected, "{kernel:?}, {split} of {rows} rows, {size} bytes");
                    assert_eq!(sums, [0; 200]);
                }
            }
        }
    }
}

#[test]
#[cfg(target_arch = "aarch64")]
fn aarch64_uses_neon() {
    assert_eq!(Kernel::fastest().name(), "vector128");
}

fn term(keys: &TypeKeys, id: u64, cell: &[u8]) -> u64 {
    entity_term(PersistentId::from_bits(id), keys.seed, cell_term(cell, &keys.words))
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
    let term = |id, value: u64| term(&keys, id, &value.to_le_bytes());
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
            let results: HashSet<u64> = others
                .clone()
                .map(|other| scramble(constant << shift | other << (32 - shift)))
                .collect();
            assert_eq!(results.len(), others.count());
        }
    }
}

#[test]
fn no_constant_in_the_other_fields_blanks_a_field() {
    let keys = TypeKeys::new("transform");
    let from_keys = [keys.words, keys.words.map(u32::wrapping_neg), keys.words.map(|key| !key)];
    for others in [0, 1, 1 << 31, u32::MAX].map(|word| [word; MAX_WORDS]).iter().chain(&from_keys) {
        for field in 0..MAX_WORDS {
            let values = (0..256).chain((8..32).map(|bit| 1 << bit));
            let hash = |value| {
                let mut cell = *others;
                cell[field] = value;
                term(&keys, 7, bytemuck::bytes_of(&cell))
            };
            assert_eq!(values.clone().map(hash).collect::<HashSet<_>>().len(), values.count());
        }
    }
}

#[test]
fn small_errors_in_several_floats_do_not_cancel() {
    let keys = TypeKeys::new("rotation");
    let exact = [0.5f32, -0.5, 0.5, 0.5].map(f32::to_bits);
    let hashes: HashSet<_> = (0..1u32 << 16)
        .map(|errors| std::array::from_fn(|field| exact[field] + (errors >> (4 * field) & 15)))
        .map(|cell: [u32; 4]| term(&keys, 7, bytemuck::bytes_of(&cell)))
        .collect();
    assert_eq!(hashes.len(), 1 << 16);
}

#[test]
fn swapping_small_values_between_neighbouring_ids_always_changes_the_sum() {
    let keys = TypeKeys::new("score");
    let term = |id, value: u64| term(&keys, id, &value.to_le_bytes());
    let mut differences = HashSet::new();
    for id in 1..300 {
        for value in 0..300 {
            let difference = term(id, value).wrapping_sub(term(id, value + 1));
            // Two equal differences are a pair of changes that would cancel.
            assert!(difference != 0 && differences.insert(difference), "id {id}, value {value}");
        }
    }
}
