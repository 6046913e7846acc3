//! Runs of values: the loops behind columns, arrays and every list-like collection.
//!
//! A list's cell is its length. Its tail is all its items' cells, then all their tails.

use std::cmp::Ordering;

use super::{Codec, Coded, Native, Persist, Reader, ValueError, Writer, array, stride};

pub(crate) const LEN_SIZE: usize = 4;

#[inline]
pub(crate) fn read_len(cell: &[u8]) -> usize {
    u32::from_le_bytes(array(cell)) as usize
}

#[inline]
pub(crate) fn write_len(len: usize, cell: &mut [u8]) -> Coded<()> {
    let len = u32::try_from(len).map_err(|_| ValueError::new("a length does not fit 32 bits"))?;
    cell.copy_from_slice(&len.to_le_bytes());
    Ok(())
}

#[inline]
pub(crate) fn tails_len<T, C: Codec<T>>(items: &[T]) -> Coded<usize> {
    if !C::HAS_TAIL {
        return Ok(0);
    }
    items.iter().try_fold(0usize, |sum, item| Ok(sum.saturating_add(C::tail_len(item)?)))
}

/// Takes the room for `len` cells. Empty cells have a byte each, which nothing else would fill.
#[inline]
pub(crate) fn take_cells<'a>(
    tail: &mut Writer<'a>,
    len: usize,
    size: usize,
) -> Coded<&'a mut [u8]> {
    let cells = tail.take(len.saturating_mul(stride(size)))?;
    if size == 0 {
        cells.fill(0);
    }
    Ok(cells)
}

/// `step` is the distance between cells.
#[inline]
pub(crate) fn write_cells<T, C: Codec<T>>(
    items: &[T],
    cells: &mut [u8],
    step: usize,
    tail: &mut Writer<'_>,
) -> Coded<()> {
    if let Some(bytes) = C::PLAIN.bytes(items) {
        cells[..bytes.len()].copy_from_slice(bytes);
        Ok(())
    } else if C::SIZE == 0 {
        items.iter().try_for_each(|item| C::write(item, &mut [], tail))
    } else {
        let cells = cells.chunks_exact_mut(step);
        items.iter().zip(cells).try_for_each(|(item, cell)| C::write(item, cell, tail))
    }
}

#[inline]
pub(crate) fn read_cells_into<T, C: Codec<T>>(
    items: &mut [T],
    cells: &[u8],
    step: usize,
    tail: &mut Reader<'_>,
) -> Coded<()> {
    if let Some(bytes) = C::PLAIN.bytes_mut(items) {
        bytes.copy_from_slice(&cells[..bytes.len()]);
        Ok(())
    } else if C::SIZE == 0 {
        items.iter_mut().try_for_each(|item| C::read_into(item, &[], tail))
    } else {
        let cells = cells.chunks_exact(step);
        items.iter_mut().zip(cells).try_for_each(|(item, cell)| C::read_into(item, cell, tail))
    }
}

#[inline]
pub(crate) fn read_array<T, C: Codec<T>, const N: usize>(
    cell: &[u8],
    tail: &mut Reader<'_>,
) -> Coded<[T; N]> {
    // `array::try_from_fn` is not stable.
    let mut failure = None;
    let items: [Option<T>; N] = std::array::from_fn(|index| {
        if failure.is_some() {
            return None;
        }
        let item = C::read(&cell[index * C::SIZE..][..C::SIZE], tail);
        item.map_err(|error| failure = Some(error)).ok()
    });
    match failure {
        Some(error) => Err(error),
        None => Ok(items.map(|item| item.expect("no item failed"))),
    }
}

#[inline]
pub(crate) fn cells_match<T, C: Codec<T>>(
    items: &[T],
    cells: &[u8],
    step: usize,
    tail: &mut Reader<'_>,
) -> bool {
    match C::PLAIN.bytes(items) {
        Some(bytes) => cells.starts_with(bytes),
        None => (items.iter().enumerate())
            .all(|(index, item)| C::matches(item, &cells[index * step..][..C::SIZE], tail)),
    }
}

/// Compares item by item, and then by length.
#[inline]
pub(crate) fn order_of_items<'a, T: Persist>(
    left: impl IntoIterator<Item = &'a T>,
    right: impl IntoIterator<Item = &'a T>,
) -> Ordering {
    let mut right = right.into_iter();
    let orders = left.into_iter().map(|item| match right.next() {
        Some(other) => T::key_order(item, other),
        None => Ordering::Greater,
    });
    let first = { orders }.find(|order| order.is_ne());
    first.unwrap_or_else(|| false.cmp(&right.next().is_some()))
}

/// A list-like collection, which may lie in two pieces.
pub(crate) trait List: Sized {
    type Item: Persist;
    const MAX_LEN: usize = u32::MAX as usize;

    fn with_room(len: usize) -> Self;
    fn pieces(&self) -> [&[Self::Item]; 2];
    fn as_one_piece(&mut self) -> &mut [Self::Item];
    fn cut_to(&mut self, len: usize);
    fn append_item(&mut self, item: Self::Item);
}

#[inline]
pub(crate) fn list_tail_len<L: List>(list: &L) -> Coded<usize> {
    list.pieces().into_iter().try_fold(0usize, |sum, piece| {
        let cells = piece.len().saturating_mul(stride(L::Item::SIZE));
        Ok(sum.saturating_add(cells).saturating_add(tails_len::<_, Native>(piece)?))
    })
}

#[inline]
pub(crate) fn write_list<L: List>(list: &L, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
    let ([front, back], step) = (list.pieces(), stride(L::Item::SIZE));
    write_len(front.len() + back.len(), cell)?;
    let cells = take_cells(tail, front.len() + back.len(), L::Item::SIZE)?;
    write_cells::<_, Native>(front, cells, step, tail)?;
    if !back.is_empty() {
        write_cells::<_, Native>(back, &mut cells[front.len() * step..], step, tail)?;
    }
    Ok(())
}

/// The cells of the list whose length is in `cell`.
#[inline]
pub(crate) fn list_cells<'a>(cell: &[u8], size: usize, tail: &mut Reader<'a>) -> Coded<&'a [u8]> {
    tail.take(read_len(cell).saturating_mul(stride(size)))
}

#[inline]
pub(crate) fn check_capacity(len: usize, capacity: usize) -> Coded<()> {
    if len > capacity { Err(ValueError::new("a length is above the capacity")) } else { Ok(()) }
}

pub(crate) fn read_list<L: List>(cell: &[u8], tail: &mut Reader<'_>) -> Coded<L> {
    // Nothing is allocated for a length that the bytes do not back.
    list_cells(cell, L::Item::SIZE, &mut tail.clone())?;
    let mut list = L::with_room(read_len(cell));
    tail.nested(|tail| read_list_into(&mut list, cell, tail))?;
    Ok(list)
}

#[inline]
pub(crate) fn read_list_into<L: List>(
    list: &mut L,
    cell: &[u8],
    tail: &mut Reader<'_>,
) -> Coded<()> {
    let (len, step) = (read_len(cell), stride(L::Item::SIZE));
    check_capacity(len, L::MAX_LEN)?;
    let cells = list_cells(cell, L::Item::SIZE, tail)?;
    list.cut_to(len);
    let kept = list.as_one_piece();
    let (kept_cells, new_cells) = cells.split_at(kept.len() * step);
    read_cells_into::<_, Native>(kept, kept_cells, step, tail)?;
    for cell in new_cells.chunks_exact(step) {
        list.append_item(L::Item::read(&cell[..L::Item::SIZE], tail)?);
    }
    Ok(())
}

#[inline]
pub(crate) fn list_matches<L: List>(list: &L, cell: &[u8], tail: &mut Reader<'_>) -> bool {
    let ([front, back], step) = (list.pieces(), stride(L::Item::SIZE));
    read_len(cell) == front.len() + back.len()
        && list_cells(cell, L::Item::SIZE, tail).is_ok_and(|cells| {
            cells_match::<_, Native>(front, cells, step, tail)
                && cells_match::<_, Native>(back, &cells[front.len() * step..], step, tail)
        })
}

/// Implements `Persist` for a [`List`].
macro_rules! persist_list {
    ([$($generics:tt)*] $ty:ty $(where $($bounds:tt)*)?) => {
        impl<$($generics)*> Persist for $ty $(where $($bounds)*)? {
            const SIZE: usize = sequence::LEN_SIZE;
            const HAS_TAIL: bool = true;

            fn describe(shapes: &mut Describer) -> Description {
                let item = shapes.shape::<<Self as List>::Item>();
                Shape::List { item, max_len: Self::MAX_LEN as u32 }.into()
            }

            #[inline]
            fn tail_len(&self) -> Coded<usize> {
                sequence::list_tail_len(self)
            }

            #[inline]
            fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
                sequence::write_list(self, cell, tail)
            }

            fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
                sequence::read_list(cell, tail)
            }

            #[inline]
            fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
                sequence::read_list_into(self, cell, tail)
            }

            #[inline]
            fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
                sequence::list_matches(self, cell, tail)
            }

            fn key_order(left: &Self, right: &Self) -> std::cmp::Ordering {
                let [left, right] = [left, right].map(|list| list.pieces().into_iter().flatten());
                sequence::order_of_items(left, right)
            }
        }
    };
}
pub(crate) use persist_list;

/// The [`List`] methods of a type that derefs to a slice and has `truncate` and `push`.
macro_rules! vector_methods {
    () => {
        fn pieces(&self) -> [&[Self::Item]; 2] {
            [self, &[]]
        }

        fn as_one_piece(&mut self) -> &mut [Self::Item] {
            self
        }

        fn cut_to(&mut self, len: usize) {
            self.truncate(len);
        }

        fn append_item(&mut self, item: Self::Item) {
            self.push(item);
        }
    };
}
pub(crate) use vector_methods;

/// Implements `Persist` for a string type that has `clear` and `push_str`.
macro_rules! persist_text {
    ([$($generics:tt)*] $ty:ty, $max_len:expr) => {
        impl<$($generics)*> Persist for $ty {
            const SIZE: usize = sequence::LEN_SIZE;
            const HAS_TAIL: bool = true;

            fn describe(_: &mut Describer) -> Description {
                Shape::Text { max_len: $max_len as u32 }.into()
            }

            #[inline]
            fn tail_len(&self) -> Coded<usize> {
                Ok(self.len())
            }

            #[inline]
            fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
                tail.take(self.len())?.copy_from_slice(self.as_bytes());
                sequence::write_len(self.len(), cell)
            }

            fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
                let mut text = Self::new();
                text.read_into(cell, tail)?;
                Ok(text)
            }

            #[inline]
            fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
                let bytes = tail.take(sequence::read_len(cell))?;
                // Most strings do not change, and comparing is cheaper than checking UTF-8.
                if bytes != self.as_bytes() {
                    sequence::check_capacity(bytes.len(), $max_len)?;
                    let text = sequence::utf8(bytes)?;
                    self.clear();
                    self.push_str(text);
                }
                Ok(())
            }

            #[inline]
            fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
                tail.take(sequence::read_len(cell)).is_ok_and(|bytes| bytes == self.as_bytes())
            }

            #[inline]
            fn key_order(left: &Self, right: &Self) -> std::cmp::Ordering {
                left.as_bytes().cmp(right.as_bytes())
            }
        }
    };
}
pub(crate) use persist_text;

#[inline]
pub(crate) fn utf8(bytes: &[u8]) -> Coded<&str> {
    str::from_utf8(bytes).map_err(|_| ValueError::new("a string is not UTF-8"))
}
