//! Tails that have stubs in them, read as the bytes that they stand for.

use super::{ColumnBytes, Snapshot};
use crate::persist::paged::{Hole, STUB_BYTES};

/// The tails of some rows, or the tail of one.
#[derive(Clone, Copy, Default)]
pub(crate) struct Rope<'a> {
    /// With the stubs.
    pub own: &'a [u8],
    /// Where `own` lies in its archive.
    start: usize,
    pub holes: &'a [Hole],
}

impl Snapshot {
    /// `tails` are a part of those of `column`, which is this snapshot's.
    #[inline]
    pub(crate) fn rope<'a>(&'a self, column: ColumnBytes<'a>, tails: &'a [u8]) -> Rope<'a> {
        match column.holes {
            Some(_) => self.own_rope(tails),
            None => Rope { own: tails, ..Rope::default() },
        }
    }

    /// `tails` lie in its own archive.
    pub(crate) fn own_rope<'a>(&'a self, tails: &'a [u8]) -> Rope<'a> {
        let holes = self.parts().map_or(&[][..], |parts| &parts.holes);
        let start = tails.as_ptr().addr() - self.own_bytes().as_ptr().addr();
        let before = |end| holes.partition_point(|hole| hole.offset < end);
        Rope { own: tails, start, holes: &holes[before(start)..before(start + tails.len())] }
    }
}

impl<'a> Rope<'a> {
    pub fn byte_len(self) -> usize {
        let pages = self.holes.iter().map(|hole| hole.pages.byte_len());
        self.own.len() - self.holes.len() * STUB_BYTES + pages.sum::<usize>()
    }

    /// Each run of its own bytes, with the hole that follows it.
    pub fn runs(self) -> impl Iterator<Item = (&'a [u8], Option<&'a Hole>)> {
        let mut next = 0;
        self.holes.iter().map(Some).chain([None]).map(move |hole| {
            let end = hole.map_or(self.own.len(), |hole| hole.offset - self.start);
            (&self.own[std::mem::replace(&mut next, end + STUB_BYTES)..end], hole)
        })
    }

    pub fn for_each_slice(self, mut visit: impl FnMut(&[u8])) {
        for (own, hole) in self.runs() {
            visit(own);
            hole.iter().flat_map(|hole| hole.pages.pages()).for_each(&mut visit);
        }
    }

    /// Whether both have their holes in the same places, and are as long.
    pub fn is_cut_like(self, other: Self) -> bool {
        let cut = |(own, hole): (&[u8], Option<&Hole>)| {
            (own.len(), hole.map(|hole| (hole.pages.byte_len(), hole.pages.page_bytes())))
        };
        self.runs().map(cut).eq(other.runs().map(cut))
    }
}
