//! When each of a shelf's pieces last became clean, for those who look only now and then.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::store::reserve_total;

static NEXT_SHELF: AtomicU64 = AtomicU64::new(1);

/// A moment of one shelf. The default is of none.
#[derive(Debug, Clone, Copy, Default)]
pub(in crate::store) struct Look {
    shelf: u64,
    clock: u64,
}

pub(super) struct History {
    now: Look,
    /// By piece.
    cleaned_at: Vec<u64>,
}

impl History {
    pub fn new() -> Self {
        let shelf = NEXT_SHELF.fetch_add(1, Ordering::Relaxed);
        Self { now: Look { shelf, clock: 0 }, cleaned_at: Vec::new() }
    }

    pub fn reserve(&mut self, pieces: usize) {
        reserve_total(&mut self.cleaned_at, pieces);
    }

    pub fn note(&mut self, piece: usize) {
        self.now.clock += 1;
        self.cleaned_at.resize(self.cleaned_at.len().max(piece + 1), 0);
        self.cleaned_at[piece] = self.now.clock;
    }

    pub fn look(&self) -> Look {
        self.now
    }

    /// The piece has been noted.
    #[inline]
    pub fn is_before(&self, piece: usize, look: Look) -> bool {
        look.shelf == self.now.shelf && self.cleaned_at[piece] <= look.clock
    }
}
