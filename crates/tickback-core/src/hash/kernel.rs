//! The choice of the fastest way to the hash's result on this processor.
#![allow(unsafe_code)]

use super::columns::{ShortColumn, SweptColumn};
use super::groups::PendingCopy;
use super::portable;
use crate::PersistentId;
use crate::schema::WordKeys;

/// Made only by `available`, so a vector variant proves that the processor has its features.
#[derive(Debug, Clone, Copy)]
pub struct Kernel(Instructions);

/// Each includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
enum Instructions {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(any(all(target_arch = "aarch64", target_feature = "neon"), target_feature = "simd128"))]
    Vector128,
}

impl Kernel {
    /// Slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        [
            (Instructions::Portable, true),
            #[cfg(target_arch = "x86_64")]
            (Instructions::Avx2, is_x86_feature_detected!("avx2")),
            // Processors from before VBMI lower their clock for AVX-512.
            #[cfg(target_arch = "x86_64")]
            (
                Instructions::Avx512,
                is_x86_feature_detected!("avx512f")
                    && is_x86_feature_detected!("bmi2")
                    && is_x86_feature_detected!("avx512vbmi"),
            ),
            #[cfg(any(
                all(target_arch = "aarch64", target_feature = "neon"),
                target_feature = "simd128"
            ))]
            (Instructions::Vector128, true),
        ]
        .into_iter()
        .map_while(|(instructions, is_present)| is_present.then_some(Self(instructions)))
    }

    pub(crate) fn fastest() -> Self {
        Self::available().last().unwrap_or(Self(Instructions::Portable))
    }

    /// Its name in benchmarks and tests.
    pub fn name(self) -> &'static str {
        match self.0 {
            Instructions::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => "avx512",
            #[cfg(any(
                all(target_arch = "aarch64", target_feature = "neon"),
                target_feature = "simd128"
            ))]
            Instructions::Vector128 => "vector128",
        }
    }

    /// Adds one cell to each sum. `cells` may go on past the last.
    #[inline]
    #[allow(unused_mut, reason = "only vector kernels advance the copy and the row")]
    pub(super) fn add_cells(
        self,
        sums: &mut [u64],
        cells: &[u8],
        size: usize,
        keys: &WordKeys,
        mut copy: PendingCopy<'_>,
    ) {
        let mut done = 0;
        #[cfg(target_arch = "x86_64")]
        {
            if self.0 >= Instructions::Avx512 {
                // SAFETY: the variant exists only if the processor has the features.
                done = unsafe { super::avx512::add_cells(sums, cells, size, keys, &mut copy) };
            }
            if self.0 >= Instructions::Avx2 && sums.len() - done >= super::avx2::LANES {
                let (sums, cells) = (&mut sums[done..], &cells[done * size..]);
                // SAFETY: as above.
                done += unsafe { super::avx2::add_cells(sums, cells, size, keys, &mut copy) };
            }
        }
        #[cfg(any(
            all(target_arch = "aarch64", target_feature = "neon"),
            target_feature = "simd128"
        ))]
        if self.0 >= Instructions::Vector128 {
            done = super::vector128::add_cells(sums, cells, size, keys, &mut copy);
        }
        if done < sums.len() {
            portable::add_cells(&mut sums[done..], &cells[done * size..], size, keys);
        }
        copy.finish();
    }

    /// Returns the sum of the terms of a table of few rows, if this kernel has a way of its own.
    /// `ids` and each column's cells must go on for three more rows and 16 bytes.
    #[inline]
    #[allow(unused_variables, reason = "only vector kernels have a way")]
    pub(super) fn short_table<'a>(
        self,
        sums: &mut [u64],
        rows: usize,
        ids: &[u8],
        columns: impl Iterator<Item = ShortColumn<'a>>,
    ) -> Option<u64> {
        #[cfg(target_arch = "x86_64")]
        if self.0 >= Instructions::Avx2 {
            // SAFETY: the variant exists only if the processor has the features.
            return Some(unsafe { super::avx2::short_table(sums, rows, ids, columns) });
        }
        None
    }

    #[inline]
    pub(super) fn can_sweep(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        if self.0 >= Instructions::Avx512 {
            return true;
        }
        false
    }

    /// Copies a table in one pass and returns the sum of its terms, if this kernel can sweep.
    #[inline]
    #[allow(unused_variables, reason = "only AVX-512 sweeps")]
    pub(super) fn sweep(
        self,
        ids: &[PersistentId],
        id_target: &mut [u8],
        columns: &mut [SweptColumn<'_>],
        seeds: u64,
    ) -> Option<u64> {
        #[cfg(target_arch = "x86_64")]
        if self.0 >= Instructions::Avx512 {
            // SAFETY: the variant exists only if the processor has the features.
            return Some(unsafe { super::sweep::sweep(ids, id_target, columns, seeds) });
        }
        None
    }

    /// Returns the sum of the rows' terms, and zeroes their sums.
    #[inline]
    pub(super) fn finish_rows(self, sums: &mut [u64], ids: &[PersistentId], seeds: u64) -> u64 {
        let (done, total) = match self.0 {
            Instructions::Portable => (0, 0),
            // SAFETY: the variant exists only if the processor has the features.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => unsafe { super::avx2::finish_rows(sums, ids, seeds) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => unsafe { super::avx512::finish_rows(sums, ids, seeds) },
            #[cfg(any(
                all(target_arch = "aarch64", target_feature = "neon"),
                target_feature = "simd128"
            ))]
            Instructions::Vector128 => super::vector128::finish_rows(sums, ids, seeds),
        };
        portable::finish_rows(&mut sums[done..], &ids[done..], seeds).wrapping_add(total)
    }
}
