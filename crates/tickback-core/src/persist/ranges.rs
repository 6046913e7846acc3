//! Ranges and their bounds.

use std::any::Any;
use std::cmp::Ordering;
use std::num::NonZero;
use std::ops::{
    Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};

use super::forward::persist_remote;
use super::shape::{Describer, Description};
use super::{Coded, Label, Reader, ValueError, Writer};
use crate::Persist;

// The names below, and the order of fields and variants, are part of the file format.

macro_rules! ranges {
    ($($range:ident as $definition:ident { $($field:ident),* })*) => {$(
        #[derive(Persist)]
        #[persist(remote = $range<T>)]
        struct $definition<T> { $($field: T),* }

        persist_remote!([T: Persist] $range<T> as $definition<T>);
    )*};
}

ranges! {
    Range as RangeDef { start, end }
    RangeFrom as RangeFromDef { start }
    RangeTo as RangeToDef { end }
    RangeToInclusive as RangeToInclusiveDef { end }
}

#[derive(Persist)]
#[persist(remote = RangeFull)]
struct RangeFullDef;

#[derive(Persist)]
#[persist(remote = Bound<T>)]
enum BoundDef<T> {
    Included(T),
    Excluded(T),
    Unbounded,
}

persist_remote!([] RangeFull as RangeFullDef);
persist_remote!([T: Persist] Bound<T> as BoundDef<T>);

#[derive(Persist)]
#[persist(name = "RangeInclusive")]
struct Inclusive<T> {
    start: T,
    end: T,
    /// So that a save can move here from a struct of `start` and `end`.
    #[persist(default)]
    exhausted: bool,
}

impl<T: Persist> Persist for RangeInclusive<T> {
    const LABEL: Label = Inclusive::<T>::LABEL;
    const SIZE: usize = Inclusive::<T>::SIZE;
    const HAS_TAIL: bool = T::HAS_TAIL;
    const REUSES: bool = T::REUSES;
    const HAS_HANDLE: bool = T::HAS_HANDLE;

    fn describe(shapes: &mut Describer) -> Description {
        shapes.note_typed_rule();
        Inclusive::<T>::describe(shapes)
    }

    #[inline]
    fn tail_len(&self) -> Coded<usize> {
        Ok(self.start().tail_len()?.saturating_add(self.end().tail_len()?))
    }

    #[inline]
    fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
        cell[2 * T::SIZE] = is_exhausted(self).into();
        self.start().write(&mut cell[..T::SIZE], tail)?;
        self.end().write(&mut cell[T::SIZE..2 * T::SIZE], tail)
    }

    #[inline]
    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
        let Inclusive { start, end, exhausted } = Inclusive::read(cell, tail)?;
        let mut range = start..=end;
        if exhausted && !exhaust(&mut range) {
            return Err(ValueError::new("no iteration leaves this range exhausted"));
        }
        Ok(range)
    }

    #[inline]
    fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        // The ends cannot be borrowed mutably, so all that can be kept is an equal range.
        let mut after = tail.clone();
        match T::REUSES && self.matches(cell, &mut after) {
            true => *tail = after,
            false => *self = Self::read(cell, tail)?,
        }
        Ok(())
    }

    #[inline]
    fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
        cell[2 * T::SIZE] == u8::from(is_exhausted(self))
            && self.start().matches(&cell[..T::SIZE], tail)
            && self.end().matches(&cell[T::SIZE..2 * T::SIZE], tail)
    }

    fn key_order(left: &Self, right: &Self) -> Ordering {
        T::key_order(left.start(), right.start())
            .then_with(|| T::key_order(left.end(), right.end()))
            .then_with(|| is_exhausted(left).cmp(&is_exhausted(right)))
    }
}

/// Whether iteration has used the range up. The flag is private, but shows in the end's bound.
#[inline]
fn is_exhausted<T>(range: &RangeInclusive<T>) -> bool {
    matches!(range.end_bound(), Bound::Excluded(_))
}

/// Sets the flag, and says whether it could. Only iterating sets it, and the trait that makes a
/// range an iterator cannot be named, so each type that has it is tried.
fn exhaust(range: &mut dyn Any) -> bool {
    macro_rules! try_each {
        ($($ty:ty),*) => {$(
            if let Some(range) = range.downcast_mut::<RangeInclusive<$ty>>() {
                return Steps(range).exhaust();
            }
        )*};
    }
    try_each!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, char);
    try_each!(NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<u128>, NonZero<usize>);
    false
}

struct Steps<'a, T>(&'a mut RangeInclusive<T>);

impl<T: Copy + PartialEq> Steps<'_, T>
where
    RangeInclusive<T>: DoubleEndedIterator,
{
    /// Takes the last step again, from either end. Where that leaves the ends is up to std.
    fn exhaust(self) -> bool {
        let (start, end) = (*self.0.start(), *self.0.end());
        let (mut forward, mut backward) = (end..=end, start..=start);
        forward.next();
        backward.next_back();
        let is_it = |range: &RangeInclusive<T>| {
            is_exhausted(range) && (*range.start(), *range.end()) == (start, end)
        };
        [forward, backward].into_iter().find(is_it).map(|range| *self.0 = range).is_some()
    }
}

/// What a call finds where the method above does not apply.
#[allow(dead_code, reason = "whether a range of `NonZero` is an iterator depends on the compiler")]
trait NoSteps: Sized {
    fn exhaust(self) -> bool {
        false
    }
}

impl<T> NoSteps for Steps<'_, T> {}
