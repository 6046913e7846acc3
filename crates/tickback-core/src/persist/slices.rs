//! A slice saved as a list, with any codec for its items.

use std::cmp::Ordering;

use super::sequence::{self, read_len};
use super::{Codec, Coded, Reader, Writer, stride};

#[inline]
pub(super) fn tail_len<T, C: Codec<T>>(items: &[T]) -> Coded<usize> {
    let cells = items.len().saturating_mul(stride(C::SIZE));
    Ok(cells.saturating_add(sequence::tails_len::<T, C>(items)?))
}

#[inline]
pub(super) fn write<T, C: Codec<T>>(
    items: &[T],
    cell: &mut [u8],
    tail: &mut Writer<'_>,
) -> Coded<()> {
    sequence::write_len(items.len(), cell)?;
    let cells = sequence::take_cells(tail, items.len(), C::SIZE)?;
    sequence::write_cells::<T, C>(items, cells, stride(C::SIZE), tail)
}

#[inline]
pub(super) fn matches<T, C: Codec<T>>(items: &[T], cell: &[u8], tail: &mut Reader<'_>) -> bool {
    read_len(cell) == items.len()
        && sequence::list_cells(cell, C::SIZE, tail)
            .is_ok_and(|cells| sequence::cells_match::<T, C>(items, cells, stride(C::SIZE), tail))
}

/// Compares item by item, and then by length.
pub(super) fn key_order<T, C: Codec<T>>(left: &[T], right: &[T]) -> Ordering {
    let mut orders = left.iter().zip(right).map(|(left, right)| C::key_order(left, right));
    orders.find(|order| order.is_ne()).unwrap_or(left.len().cmp(&right.len()))
}

/// The items of `Persist` that only look, for a type that `$as_slice` shows as a `[T]`.
macro_rules! saved_as_slice {
    ($as_slice:path) => {
        const SIZE: usize = sequence::LEN_SIZE;
        const HAS_TAIL: bool = true;

        #[inline]
        fn tail_len(&self) -> Coded<usize> {
            slices::tail_len::<T, Native>($as_slice(self))
        }

        #[inline]
        fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
            slices::write::<T, Native>($as_slice(self), cell, tail)
        }

        #[inline]
        fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
            slices::matches::<T, Native>($as_slice(self), cell, tail)
        }

        fn key_order(left: &Self, right: &Self) -> std::cmp::Ordering {
            slices::key_order::<T, Native>($as_slice(left), $as_slice(right))
        }
    };
}
pub(super) use saved_as_slice;
