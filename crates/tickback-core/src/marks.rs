//! Which pieces or pages are known to be unchanged.

use std::ops::Range;

const WORD: usize = u64::BITS as usize;

/// A set of positions. Forgetting is always safe, and allocates nothing.
#[derive(Clone, Default)]
pub(crate) struct Marks(Vec<u64>);

impl Marks {
    pub fn reserve(&mut self, positions: usize) {
        self.0.reserve(positions.div_ceil(WORD).saturating_sub(self.0.len()));
    }

    #[inline]
    pub fn has(&self, position: usize) -> bool {
        self.0.get(position / WORD).is_some_and(|word| word >> (position % WORD) & 1 == 1)
    }

    pub fn insert(&mut self, position: usize) {
        self.0.resize(self.0.len().max(position / WORD + 1), 0);
        self.0[position / WORD] |= 1 << (position % WORD);
    }

    #[inline]
    pub fn remove(&mut self, position: usize) {
        if let Some(word) = self.0.get_mut(position / WORD) {
            *word &= !(1 << (position % WORD));
        }
    }

    #[inline]
    pub fn remove_range(&mut self, Range { start, end }: Range<usize>) {
        for at in start / WORD..end.div_ceil(WORD).min(self.0.len()) {
            self.0[at] &= !bits_within(start..end, at * WORD);
        }
    }

    pub fn remove_from(&mut self, position: usize) {
        self.0.truncate(position / WORD + 1);
        if let Some(word) = self.0.get_mut(position / WORD) {
            *word &= (1 << (position % WORD)) - 1;
        }
    }

    /// Makes it hold exactly the positions below `end`.
    pub fn fill(&mut self, end: usize) {
        self.0.clear();
        self.0.resize(end.div_ceil(WORD), u64::MAX);
        self.remove_from(end);
    }

    /// Whether it is known to hold nothing.
    #[inline]
    pub fn is_unused(&self) -> bool {
        self.0.is_empty()
    }

    /// The first of `positions` that it lacks. It reads no further than they go.
    pub fn first_gap_in(&self, Range { start, end }: Range<usize>) -> Option<usize> {
        (start / WORD..end.div_ceil(WORD)).find_map(|at| {
            let gaps = !self.0.get(at).unwrap_or(&0) & bits_within(start..end, at * WORD);
            (gaps != 0).then(|| at * WORD + gaps.trailing_zeros() as usize)
        })
    }

    /// The positions below `end` that it lacks.
    pub fn gaps(&self, end: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.next_gap(0)), |gap| Some(self.next_gap(gap + 1)))
            .take_while(move |gap| *gap < end)
    }

    /// The first position from `start` on that it lacks.
    #[inline]
    pub fn next_gap(&self, mut start: usize) -> usize {
        while let Some(word) = self.0.get(start / WORD) {
            let run = (word >> (start % WORD)).trailing_ones() as usize;
            if run < WORD - start % WORD {
                return start + run;
            }
            start += run;
        }
        start
    }
}

/// Those of `positions` that lie in the word which begins with `first`, below their end.
#[inline]
fn bits_within(positions: Range<usize>, first: usize) -> u64 {
    let (from, to) = (positions.start.saturating_sub(first), WORD.min(positions.end - first));
    (u64::MAX << from) & (u64::MAX >> (WORD - to))
}

#[cfg(test)]
#[test]
fn gaps_are_what_was_never_inserted_or_has_been_removed() {
    let mut marks = Marks::default();
    marks.fill(100);
    (100..200).for_each(|position| marks.insert(position));
    [0, 63, 64, 130, 900].into_iter().for_each(|position| marks.remove(position));
    marks.remove_from(192);
    assert_eq!(Vec::from_iter(marks.gaps(195)), [0, 63, 64, 130, 192, 193, 194]);
    assert!(marks.has(191) && !marks.has(192));
    assert_eq!([65..130, 65..131].map(|range| marks.first_gap_in(range)), [None, Some(130)]);
    marks.remove_range(70..70);
    marks.remove_range(126..129);
    assert_eq!(Vec::from_iter(marks.gaps(140)), [0, 63, 64, 126, 127, 128, 130]);
}
