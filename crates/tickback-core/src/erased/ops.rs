//! A type's codec behind a trait object. Each call handles a run of values, so the indirection is
//! paid per column and the loops inside are monomorphic.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Range;

use super::{ColumnBytes, ColumnSink, Values, ValuesMut};
use crate::bulk::Copier;
use crate::persist::context::Context;
use crate::persist::shape::{Describer, ShapeId};
use crate::persist::{Codec, Coded, PlainType, Reader, Writer, encode_with, sequence};

pub(crate) trait ValueOps: Send + Sync {
    fn shape(&self, shapes: &mut Describer) -> ShapeId;
    fn tails_len(&self, values: Values<'_>) -> Coded<usize>;
    fn write(&self, values: Values<'_>, sink: &mut ColumnSink<'_>) -> Coded<()>;
    fn read_into(
        &self,
        values: ValuesMut<'_>,
        column: ColumnBytes<'_>,
        first_row: usize,
        copier: Copier,
    ) -> Coded<()>;
    fn first_difference(
        &self,
        values: Values<'_>,
        column: ColumnBytes<'_>,
        first_row: usize,
    ) -> Option<usize>;
    fn read_differing(
        &self,
        values: ValuesMut<'_>,
        column: ColumnBytes<'_>,
        first_row: usize,
        changed: &mut dyn FnMut(Range<usize>),
    ) -> Coded<()>;
    /// Reads one value, and stores it in `out` if that is an `Option` of its type.
    fn read(&self, cell: &[u8], tail: Reader<'_>, out: &mut dyn Any) -> Coded<()>;
    /// Reads a rewritten value and appends it to `out`, which puts its keys in order.
    fn recode(&self, cell: &[u8], tail: &[u8], out: &mut Vec<u8>) -> Coded<()>;
    fn plain_type(&self) -> Option<PlainType>;
    fn plain_values<'a>(&self, cells: &'a [u8], rows: usize) -> Option<Values<'a>>;
}

pub(crate) struct Ops<T, C>(pub PhantomData<fn() -> (T, C)>);

const WRONG_TYPE: &str = "the backend passed values of the type that was asked for";

fn typed<T: 'static>(values: Values<'_>) -> &[T] {
    values.downcast().expect(WRONG_TYPE)
}

impl<T: Send + Sync + 'static, C: Codec<T>> ValueOps for Ops<T, C> {
    fn shape(&self, shapes: &mut Describer) -> ShapeId {
        C::shape(shapes)
    }

    fn tails_len(&self, values: Values<'_>) -> Coded<usize> {
        sequence::tails_len::<T, C>(typed(values))
    }

    fn write(&self, values: Values<'_>, sink: &mut ColumnSink<'_>) -> Coded<()> {
        let values = typed::<T>(values);
        let cells = sink.cells.take(values.len() * C::SIZE)?;
        if let Some(bytes) = C::PLAIN.bytes(values) {
            cells.copy_from_slice(bytes);
            return Ok(());
        }
        if !C::HAS_TAIL {
            let lend = || Context::read(|context| context.handles.slots().cloned())?;
            let slots = if C::HAS_HANDLE { lend() } else { None };
            let tail = &mut Writer::with_slots(slots.as_deref().map_or(&[], Vec::as_slice));
            return sequence::write_cells::<T, C>(values, cells, C::SIZE, tail);
        }
        let ends = sink.ends.take(values.len() * 4)?.as_chunks_mut::<4>().0;
        for (row, (value, end)) in values.iter().zip(ends).enumerate() {
            C::write(value, &mut cells[row * C::SIZE..][..C::SIZE], &mut sink.tails)?;
            *end = ((sink.tails_len - sink.tails.remaining()) as u32).to_le_bytes();
        }
        Ok(())
    }

    fn read_into(
        &self,
        values: ValuesMut<'_>,
        column: ColumnBytes<'_>,
        first_row: usize,
        copier: Copier,
    ) -> Coded<()> {
        let values = values.downcast().expect(WRONG_TYPE);
        let cells = &column.cells[first_row * C::SIZE..][..values.len() * C::SIZE];
        if let Some(bytes) = C::PLAIN.bytes_mut(values) {
            copier.copy(cells, bytes);
            return Ok(());
        }
        let mut tails = column.tails_from(first_row);
        sequence::read_cells_into::<T, C>(values, cells, C::SIZE, &mut tails)
    }

    fn first_difference(
        &self,
        values: Values<'_>,
        column: ColumnBytes<'_>,
        first_row: usize,
    ) -> Option<usize> {
        let values = typed::<T>(values);
        let cells = &column.cells[first_row * C::SIZE..][..values.len() * C::SIZE];
        if let Some(bytes) = C::PLAIN.bytes(values) {
            return crate::compare::first_difference(bytes, cells).map(|offset| offset / C::SIZE);
        }
        let mut tails = column.tails_from(first_row);
        (values.iter().enumerate()).position(|(row, value)| {
            !C::matches(value, &cells[row * C::SIZE..][..C::SIZE], &mut tails)
        })
    }

    fn read_differing(
        &self,
        values: ValuesMut<'_>,
        column: ColumnBytes<'_>,
        first_row: usize,
        changed: &mut dyn FnMut(Range<usize>),
    ) -> Coded<()> {
        let (values, mut end) = (values.downcast::<T>().expect(WRONG_TYPE), 0);
        let matches = |row: usize, value: &T| {
            let mut tails = if C::HAS_TAIL { column.tails_from(row) } else { Reader::trusted(&[]) };
            C::matches(value, &column.cells[row * C::SIZE..][..C::SIZE], &mut tails)
        };
        while end < values.len()
            && let Some(same) =
                self.first_difference(Values::new(&values[end..]), column, first_row + end)
        {
            let start = end + same;
            end = (start + 1..values.len())
                .find(|&row| matches(first_row + row, &values[row]))
                .unwrap_or(values.len());
            self.read_into(
                ValuesMut::new(&mut values[start..end]),
                column,
                first_row + start,
                Copier::CACHED,
            )?;
            changed(start..end);
        }
        Ok(())
    }

    fn read(&self, cell: &[u8], mut tail: Reader<'_>, out: &mut dyn Any) -> Coded<()> {
        let value = C::read(&cell[..C::SIZE], &mut tail)?;
        if let Some(out) = out.downcast_mut() {
            *out = Some(value);
        }
        Ok(())
    }

    fn recode(&self, cell: &[u8], tail: &[u8], out: &mut Vec<u8>) -> Coded<()> {
        encode_with::<T, C>(&C::read(cell, &mut Reader::rewritten(tail))?, out)
    }

    fn plain_type(&self) -> Option<PlainType> {
        // Safe code can borrow a type's evidence, and state any size beside it.
        C::PLAIN.erased().filter(|_| C::SIZE == size_of::<T>() && !C::HAS_TAIL)
    }

    fn plain_values<'a>(&self, cells: &'a [u8], rows: usize) -> Option<Values<'a>> {
        // A column is aligned to 16, and more than that would hold only by luck.
        C::PLAIN.values(cells, rows).filter(|_| align_of::<T>() <= 16).map(Values::new)
    }
}
