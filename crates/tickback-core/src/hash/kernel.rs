//! The arithmetic of the hash, in portable code, and the choice of a faster equal.
//!
//! It uses only 32-by-32-bit products, which every vector unit has.
#![allow(unsafe_code)]

use crate::PersistentId;

/// Cells of up to this many 8-byte words are hashed word by word.
pub(super) const MAX_WORDS: usize = 8;
/// The first digits of the fractions of pi and e.
pub(super) const ID_KEY: u64 = 0x243f_6a88_85a3_08d3;
pub(super) const ROUND_KEY: u64 = 0xb7e1_5162_8aed_2a6b;

/// Changing either half of `x` alone always changes the result, whatever the other half is. The
/// bare product would not do: a zero in one half would blank the other.
#[inline]
pub(super) fn scramble(x: u64) -> u64 {
    x.rotate_left(32).wrapping_add((x & 0xffff_ffff) * (x >> 32))
}

/// Not linear in `sum`, so that a value counts only together with its entity's id.
#[inline]
pub(super) fn entity_term(id: PersistentId, sum: u64) -> u64 {
    let x = scramble(id.to_bits() ^ ID_KEY).wrapping_add(sum);
    let x = scramble(scramble(x) ^ ROUND_KEY);
    x ^ (x >> 32)
}

/// Made only by `available`, so a vector variant proves that the processor has its features.
#[derive(Debug, Clone, Copy)]
pub(super) struct Kernel(Instructions);

#[derive(Debug, Clone, Copy)]
enum Instructions {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Kernel {
    /// Fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        [
            #[cfg(target_arch = "x86_64")]
            (is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vbmi"))
                .then_some(Instructions::Avx512),
            #[cfg(target_arch = "x86_64")]
            is_x86_feature_detected!("avx2").then_some(Instructions::Avx2),
            Some(Instructions::Portable),
        ]
        .into_iter()
        .flatten()
        .map(Self)
    }

    pub fn fastest() -> Self {
        Self::available().next().unwrap_or(Self(Instructions::Portable))
    }

    /// Adds one cell's words to each of `sums`. `cells` may go on past the last of them.
    #[inline]
    pub fn add_cells(self, sums: &mut [u64], cells: &[u8], size: usize, keys: &[u64; MAX_WORDS]) {
        let done = match self.0 {
            Instructions::Portable => 0,
            // SAFETY: the variant exists only if the processor has the features.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => unsafe { super::avx2::add_cells(sums, cells, size, keys) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => unsafe { super::avx512::add_cells(sums, cells, size, keys) },
        };
        for (row, sum) in sums.iter_mut().enumerate().skip(done) {
            let (words, rest) = cells[row * size..][..size].as_chunks::<8>();
            let last = (!rest.is_empty())
                .then(|| rest.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)));
            for (word, key) in
                words.iter().map(|word| u64::from_le_bytes(*word)).chain(last).zip(keys)
            {
                *sum = sum.wrapping_add(scramble(word ^ key));
            }
        }
    }

    /// Returns the sum of the rows' terms, and zeroes `sums`.
    #[inline]
    pub fn finish_rows(self, sums: &mut [u64], ids: &[PersistentId], common: u64) -> u64 {
        let (done, total) = match self.0 {
            Instructions::Portable => (0, 0),
            // SAFETY: the variant exists only if the processor has the features.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => unsafe { super::avx2::finish_rows(sums, ids, common) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => unsafe { super::avx512::finish_rows(sums, ids, common) },
        };
        (sums[done..].iter_mut().zip(&ids[done..]))
            .map(|(sum, id)| entity_term(*id, std::mem::take(sum).wrapping_add(common)))
            .fold(total, u64::wrapping_add)
    }
}
