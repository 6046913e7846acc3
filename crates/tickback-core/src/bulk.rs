//! Working with memory that is not in the caches: fetching it ahead, and copying a column of a
//! snapshot that is too large for them.
//!
//! An ordinary store first reads the line that it overwrites. `memcpy` avoids that for one huge
//! block, but sees only single columns here, so it cannot know that their sum is huge.
#![allow(unsafe_code)]

/// From this size on, a snapshot would push itself out of the caches anyway.
const HUGE_SNAPSHOT_BYTES: usize = 16 << 20;

/// Asks the processor to load the line at `address`, which need not be valid.
#[inline]
pub(crate) fn prefetch<T>(
    #[allow(unused_variables, reason = "only x86-64 acts on it")] address: *const T,
) {
    // SAFETY: SSE is part of x86-64, and a prefetch may point anywhere.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Copier {
    bypasses_caches: bool,
}

impl Copier {
    pub const CACHED: Self = Self { bypasses_caches: false };

    pub fn for_snapshot(bytes: usize) -> Self {
        Self { bypasses_caches: bytes >= HUGE_SNAPSHOT_BYTES }
    }

    #[inline]
    pub fn copy(self, from: &[u8], to: &mut [u8]) {
        if self.bypasses_caches { stream(from, to) } else { to.copy_from_slice(from) }
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn stream(from: &[u8], to: &mut [u8]) {
    to.copy_from_slice(from);
}

#[cfg(target_arch = "x86_64")]
fn stream(from: &[u8], to: &mut [u8]) {
    use std::arch::x86_64::{__m128i, _MM_HINT_T0, _mm_prefetch, _mm_sfence, _mm_stream_si128};

    const LINE: usize = 64;
    const PAGE: usize = 4096;
    /// Going through several pages side by side keeps more of the memory system busy.
    const PAGES: usize = 4;

    assert_eq!(from.len(), to.len());
    let head = (to.as_ptr().addr().wrapping_neg() % LINE).min(to.len());
    to[..head].copy_from_slice(&from[..head]);
    let (from_blocks, from_rest) = from[head..].as_chunks::<{ PAGES * PAGE }>();
    let (to_blocks, to_rest) = to[head..].as_chunks_mut::<{ PAGES * PAGE }>();
    to_rest.copy_from_slice(from_rest);
    for (from, to) in from_blocks.iter().zip(to_blocks) {
        for line in (0..PAGE).step_by(LINE) {
            for offset in (0..PAGES).map(|page| page * PAGE + line) {
                let values: [__m128i; 4] = bytemuck::pod_read_unaligned(&from[offset..][..LINE]);
                let target = to[offset..][..LINE].as_mut_ptr().cast::<__m128i>();
                // SAFETY: SSE2 is part of x86-64, and a prefetch may point anywhere. `target` is a
                // whole, aligned line of `to`, which nothing touches again before the fence.
                unsafe {
                    _mm_prefetch::<_MM_HINT_T0>(
                        from.as_ptr().wrapping_add(offset + 4 * LINE).cast(),
                    );
                    (0..4).for_each(|index| _mm_stream_si128(target.add(index), values[index]));
                }
            }
        }
    }
    // SAFETY: SSE is part of x86-64.
    unsafe { _mm_sfence() };
}

#[cfg(test)]
#[test]
fn streaming_copies_every_byte_at_any_alignment() {
    let from: Vec<u8> = (0..40_000u32).map(|index| (index % 251) as u8 + 1).collect();
    for (start, len) in [(0, 0), (1, 5), (3, 16_384), (64, 16_500), (17, 39_000)] {
        let mut to = vec![0; from.len()];
        stream(&from[..len], &mut to[start..start + len]);
        assert_eq!(to[start..start + len], from[..len]);
        assert!(to[..start].iter().chain(&to[start + len..]).all(|byte| *byte == 0));
    }
}
