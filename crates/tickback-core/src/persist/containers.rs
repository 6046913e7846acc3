//! A codec inside an `Option`, a `Vec`, an array or a `Box`, as in `with = Option<Definition>`.
//!
//! The bytes are those of the container around a type that is `Persist`.

use std::cmp::Ordering;
use std::marker::PhantomData;

use super::shape::{Describer, Shape, ShapeId};
use super::{Codec, Coded, Plain, Reader, Writer, no_such_variant, sequence, slices, stride};

impl<T, C: Codec<T>> Codec<Option<T>> for Option<C> {
    const SIZE: usize = 1 + C::SIZE;
    const HAS_TAIL: bool = C::HAS_TAIL;
    const REUSES: bool = C::REUSES;
    const HAS_HANDLE: bool = C::HAS_HANDLE;

    fn shape(shapes: &mut Describer) -> ShapeId {
        let item = C::shape(shapes);
        shapes.push(Shape::Option(item))
    }

    #[inline]
    fn tail_len(value: &Option<T>) -> Coded<usize> {
        value.as_ref().map_or(Ok(0), C::tail_len)
    }

    #[inline]
    fn write(value: &Option<T>, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
        cell[0] = u8::from(value.is_some());
        match value {
            Some(value) => C::write(value, &mut cell[1..], tail)?,
            None => cell[1..].fill(0),
        }
        Ok(())
    }

    #[inline]
    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Option<T>> {
        match cell[0] {
            0 => Ok(None),
            1 => C::read(&cell[1..], tail).map(Some),
            _ => Err(no_such_variant()),
        }
    }

    #[inline]
    fn read_into(value: &mut Option<T>, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        match value {
            Some(value) if C::REUSES && cell[0] == 1 => C::read_into(value, &cell[1..], tail)?,
            _ => *value = <Self as Codec<_>>::read(cell, tail)?,
        }
        Ok(())
    }

    #[inline]
    fn matches(value: &Option<T>, cell: &[u8], tail: &mut Reader<'_>) -> bool {
        match value {
            Some(value) => cell[0] == 1 && C::matches(value, &cell[1..], tail),
            None => cell[0] == 0,
        }
    }

    fn key_order(left: &Option<T>, right: &Option<T>) -> Ordering {
        slices::key_order::<T, C>(left.as_slice(), right.as_slice())
    }
}

impl<T, C: Codec<T>> Codec<Vec<T>> for Vec<C> {
    const SIZE: usize = sequence::LEN_SIZE;
    const HAS_TAIL: bool = true;
    const REUSES: bool = true;

    fn shape(shapes: &mut Describer) -> ShapeId {
        let item = C::shape(shapes);
        shapes.push(Shape::List { item, max_len: u32::MAX })
    }

    #[inline]
    fn tail_len(items: &Vec<T>) -> Coded<usize> {
        slices::tail_len::<T, C>(items)
    }

    #[inline]
    fn write(items: &Vec<T>, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
        slices::write::<T, C>(items, cell, tail)
    }

    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Vec<T>> {
        // Nothing is allocated for a length that the bytes do not back.
        sequence::list_cells(cell, C::SIZE, &mut tail.clone())?;
        let mut items = Vec::with_capacity(sequence::read_len(cell));
        tail.nested(|tail| <Self as Codec<_>>::read_into(&mut items, cell, tail))?;
        Ok(items)
    }

    #[inline]
    fn read_into(items: &mut Vec<T>, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        let (cells, step) = (sequence::list_cells(cell, C::SIZE, tail)?, stride(C::SIZE));
        items.truncate(sequence::read_len(cell));
        let (kept_cells, new_cells) = cells.split_at(items.len() * step);
        sequence::read_cells_into::<T, C>(items, kept_cells, step, tail)?;
        for cell in new_cells.chunks_exact(step) {
            items.push(C::read(&cell[..C::SIZE], tail)?);
        }
        Ok(())
    }

    #[inline]
    fn matches(items: &Vec<T>, cell: &[u8], tail: &mut Reader<'_>) -> bool {
        slices::matches::<T, C>(items, cell, tail)
    }

    fn key_order(left: &Vec<T>, right: &Vec<T>) -> Ordering {
        slices::key_order::<T, C>(left, right)
    }
}

impl<T, C: Codec<T>, const N: usize> Codec<[T; N]> for [C; N] {
    const SIZE: usize = C::SIZE * N;
    const HAS_TAIL: bool = C::HAS_TAIL;
    const PLAIN: Plain<[T; N]> = C::PLAIN.array();
    const REUSES: bool = C::REUSES;
    const HAS_HANDLE: bool = C::HAS_HANDLE;

    fn shape(shapes: &mut Describer) -> ShapeId {
        let item = C::shape(shapes);
        shapes.push(Shape::Array { item, len: u32::try_from(N).unwrap_or(u32::MAX) })
    }

    #[inline]
    fn tail_len(items: &[T; N]) -> Coded<usize> {
        sequence::tails_len::<T, C>(items)
    }

    #[inline]
    fn write(items: &[T; N], cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
        sequence::write_cells::<T, C>(items, cell, C::SIZE, tail)
    }

    #[inline]
    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<[T; N]> {
        sequence::read_array::<T, C, N>(cell, tail)
    }

    #[inline]
    fn read_into(items: &mut [T; N], cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        sequence::read_cells_into::<T, C>(items, cell, C::SIZE, tail)
    }

    #[inline]
    fn matches(items: &[T; N], cell: &[u8], tail: &mut Reader<'_>) -> bool {
        sequence::cells_match::<T, C>(items, cell, C::SIZE, tail)
    }

    fn key_order(left: &[T; N], right: &[T; N]) -> Ordering {
        slices::key_order::<T, C>(left, right)
    }
}

/// What the derive makes `Box<C>` forward to.
#[doc(hidden)]
pub struct Boxed<C>(PhantomData<C>);

impl<T, C: Codec<T>> Codec<Box<T>> for Boxed<C> {
    const SIZE: usize = 0;
    const HAS_TAIL: bool = true;
    const REUSES: bool = true;

    fn shape(shapes: &mut Describer) -> ShapeId {
        let item = C::shape(shapes);
        shapes.push(Shape::Boxed(item))
    }

    fn tail_len(value: &Box<T>) -> Coded<usize> {
        Ok(stride(C::SIZE).saturating_add(C::tail_len(value)?))
    }

    fn write(value: &Box<T>, _: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
        C::write(value, &mut sequence::take_cells(tail, 1, C::SIZE)?[..C::SIZE], tail)
    }

    fn read(_: &[u8], tail: &mut Reader<'_>) -> Coded<Box<T>> {
        let cell = &tail.take(stride(C::SIZE))?[..C::SIZE];
        tail.nested(|tail| C::read(cell, tail)).map(Box::new)
    }

    fn read_into(value: &mut Box<T>, _: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        C::read_into(value, &tail.take(stride(C::SIZE))?[..C::SIZE], tail)
    }

    fn matches(value: &Box<T>, _: &[u8], tail: &mut Reader<'_>) -> bool {
        tail.take(stride(C::SIZE)).is_ok_and(|cell| C::matches(value, &cell[..C::SIZE], tail))
    }

    fn key_order(left: &Box<T>, right: &Box<T>) -> Ordering {
        C::key_order(left, right)
    }
}
