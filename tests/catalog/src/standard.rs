//! The standard library's types.

use std::borrow::Cow;
use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::num::{NonZero, Saturating, Wrapping};
use std::ops::{Bound, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
use std::path::PathBuf;
use std::time::Duration;

use tickback::Persist;

use crate::{Dice, Sample};

/// Turns at one time are ties, whoever takes them.
#[derive(Debug, Clone, Copy, Persist)]
pub struct Turn {
    pub time: u8,
    pub actor: u16,
}

impl Ord for Turn {
    fn cmp(&self, other: &Self) -> Ordering {
        other.time.cmp(&self.time)
    }
}

impl PartialOrd for Turn {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Turn {
    fn eq(&self, other: &Self) -> bool {
        self.time == other.time
    }
}

impl Eq for Turn {}

/// A heap with many ties, whose array has been through pushes and pops.
pub fn turns(dice: &mut Dice, steps: u16) -> BinaryHeap<Turn> {
    let mut turns = BinaryHeap::new();
    for actor in 0..steps {
        turns.push(Turn { time: dice.below(3), actor });
        if dice.below(4) == 0 {
            turns.pop();
        }
    }
    turns
}

#[derive(Debug, Clone, Persist)]
pub struct Standard {
    sizes: (usize, isize, Wrapping<usize>, Wrapping<isize>, NonZero<usize>, NonZero<isize>),
    indices: Vec<usize>,
    slot: Option<usize>,
    time: Duration,
    ranges: (Range<usize>, RangeFrom<i8>, RangeTo<f32>, RangeToInclusive<String>, RangeFull),
    inclusive: (RangeInclusive<u8>, RangeInclusive<isize>, RangeInclusive<String>),
    bound: Bound<String>,
    reverse: Reverse<u64>,
    result: Result<Vec<u8>, i16>,
    ordering: Ordering,
    saturating: Saturating<i16>,
    slice: Box<[String]>,
    text: Box<str>,
    cow: Cow<'static, str>,
    path: PathBuf,
    turns: BinaryHeap<Turn>,
    names: BinaryHeap<Reverse<(Duration, String)>>,
}

/// It may have been iterated from either end, to its last item and past it.
fn iterated<T>(dice: &mut Dice, mut range: RangeInclusive<T>) -> RangeInclusive<T>
where
    RangeInclusive<T>: DoubleEndedIterator,
{
    for _ in 0..dice.below(4) {
        _ = if dice.flip() { range.next() } else { range.next_back() };
    }
    range
}

impl Sample for Standard {
    fn new(dice: &mut Dice) -> Self {
        let (byte, offset) = ([0, 7, 254][usize::from(dice.below(3))], dice.offset() / 2);
        Self {
            sizes: (
                dice.index(),
                dice.offset(),
                Wrapping(dice.index()),
                Wrapping(dice.offset()),
                NonZero::new(dice.index()).unwrap_or(NonZero::<usize>::MIN),
                NonZero::new(dice.offset() | 1).expect("it is odd"),
            ),
            indices: dice.several(Dice::index),
            slot: dice.flip().then(|| dice.index()),
            time: Duration::new(dice.wide(), [0, 1, 999_999_999][usize::from(dice.below(3))]),
            ranges: (
                dice.index()..dice.index(),
                dice.wide() as i8..,
                ..dice.float(),
                ..=dice.word().into(),
                ..,
            ),
            inclusive: (
                iterated(dice, byte..=byte + 1),
                iterated(dice, offset..=offset + 1),
                dice.word().into()..=dice.word().into(),
            ),
            bound: match dice.below(3) {
                0 => Bound::Included(dice.word().into()),
                1 => Bound::Excluded(dice.word().into()),
                _ => Bound::Unbounded,
            },
            reverse: Reverse(dice.wide()),
            result: match dice.flip() {
                true => Ok(dice.several(|dice| dice.below(9))),
                false => Err(dice.wide() as i16),
            },
            ordering: dice.below(3).cmp(&1),
            saturating: Saturating(dice.wide() as i16),
            slice: dice.several(|dice| dice.word().to_owned()),
            text: dice.word().into(),
            cow: if dice.flip() { dice.word().into() } else { dice.word().to_owned().into() },
            path: dice.several(Dice::word),
            turns: turns(dice, 12),
            names: dice.several(|dice| {
                Reverse((Duration::from_millis(dice.below(2).into()), dice.word().to_owned()))
            }),
        }
    }

    /// `Debug` shows a heap's array, and whether a range is exhausted.
    fn observe(&self) -> String {
        format!("{self:?}")
    }
}
