//! Leaving a [`Paged`](super::Paged)'s items out of a snapshot's own bytes.
//!
//! In place of its tail stands a *stub*: the digest of its pages, and its position in a list of
//! *holes* that the snapshot keeps. Only a snapshot that has such a list has stubs, and there every
//! value of more than a page is one. No stub leaves the process.

use std::cell::Cell;

use super::tree::{PAGE_BYTES, PagePools, PageTree};

pub(crate) const STUB_BYTES: usize = 12;

/// Whether a value of so many bytes has a stub, where any has.
pub(crate) const fn has_stub(bytes: usize) -> bool {
    bytes > PAGE_BYTES
}

#[derive(Clone)]
pub(crate) struct Hole {
    /// Of its stub in the archive. While that is being written, it is the stub's address.
    pub offset: usize,
    pub pages: PageTree,
}

/// The stub of the hole at `position` in its list.
pub(crate) fn stub_of(pages: &PageTree, position: usize) -> [u8; STUB_BYTES] {
    let mut stub = [0; STUB_BYTES];
    stub[..8].copy_from_slice(&pages.digest().to_le_bytes());
    stub[8..].copy_from_slice(&(position as u32).to_le_bytes());
    stub
}

/// Takes the pages of the values that are written.
#[derive(Default)]
pub(crate) struct PageSink {
    pub holes: Vec<Hole>,
    pub pools: PagePools,
}

/// The values that would have stubs, among those that were measured.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stubbed {
    pub count: usize,
    pub bytes: usize,
}

thread_local! {
    static MEASURED: Cell<Stubbed> = const { Cell::new(Stubbed { count: 0, bytes: 0 }) };
}

impl Stubbed {
    /// Tallies what `measure` comes across, apart from any tally around it. A length passes through
    /// every type's `tail_len` as one number, so the tally has to go beside it.
    pub fn during<T>(measure: impl FnOnce() -> T) -> (T, Self) {
        let outer = MEASURED.take();
        let result = measure();
        (result, MEASURED.replace(outer))
    }

    pub(super) fn note(bytes: usize) {
        MEASURED.set(MEASURED.get() + Self { count: 1, bytes });
    }

    /// By how much stubs shorten the tails.
    pub fn saving(self) -> usize {
        self.bytes.saturating_sub(self.count.saturating_mul(STUB_BYTES))
    }
}

impl std::ops::Add for Stubbed {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            count: self.count.saturating_add(other.count),
            bytes: self.bytes.saturating_add(other.bytes),
        }
    }
}
