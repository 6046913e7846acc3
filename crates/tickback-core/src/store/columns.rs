//! Measuring and filling a snapshot's columns from the runs of values that an adapter passes.

use std::ops::Range;

use super::CaptureError;
use crate::backend::Values;
use crate::bulk::Copier;
use crate::hash::Hasher;
use crate::inspect::{SavedType, TypeIndex};
use crate::persist::paged::{PageSink, Stubbed};
use crate::snapshot::{ArchiveWriter, ColumnBytes, ColumnSink, TableSink};
use crate::{PersistentId, SchemaInfo};

/// Passes runs of values to a visitor.
pub(super) trait Runs: FnOnce(&mut dyn FnMut(Values<'_>)) {}
impl<F: FnOnce(&mut dyn FnMut(Values<'_>))> Runs for F {}

/// Passes runs of some rows of one of a table's columns to a visitor.
pub(super) trait TableRuns:
    FnMut(TypeIndex, Range<usize>, &mut dyn FnMut(Values<'_>))
{
}
impl<F: FnMut(TypeIndex, Range<usize>, &mut dyn FnMut(Values<'_>))> TableRuns for F {}

pub(super) fn is_present(runs: impl Runs) -> bool {
    let mut is_present = false;
    runs(&mut |_| is_present = true);
    is_present
}

#[inline]
pub(super) fn measure_tails(ty: &SavedType, runs: impl Runs) -> Result<usize, CaptureError> {
    let mut total = Ok(0usize);
    if let Some(ops) = ty.ops().filter(|_| ty.has_tail) {
        runs(&mut |values| {
            if let Ok(sum) = total {
                total = ops.tails_len(values).map(|len| sum.saturating_add(len));
            }
        });
    }
    total.map_err(|source| CaptureError::value(ty, source))
}

/// The length of a column's tails, and by how much stubs have shortened them.
#[inline]
pub(super) fn measure_column(
    ty: &SavedType,
    has_stubs: bool,
    runs: impl Runs,
) -> Result<(usize, usize), CaptureError> {
    if !(has_stubs && ty.holds_paged) {
        return Ok((measure_tails(ty, runs)?, 0));
    }
    let (tails_len, stubbed) = Stubbed::during(|| measure_tails(ty, runs));
    Ok((tails_len?.saturating_sub(stubbed.saving()), stubbed.saving()))
}

/// Writes a column in which large paged values leave stubs, if there is a sink for their `pages`.
pub(super) fn write_stubbed_column(
    writer: &mut ArchiveWriter<'_>,
    ty: &SavedType,
    (rows, tails_len): (usize, usize),
    pages: Option<&mut PageSink>,
    runs: impl Runs,
) -> Result<(), CaptureError> {
    encode(writer.column(ty, rows, tails_len)?.with_pages(pages), ty, rows, runs)
}

pub(super) fn write_column(
    writer: &mut ArchiveWriter<'_>,
    ty: &SavedType,
    rows: usize,
    tails_len: usize,
    runs: impl Runs,
) -> Result<(), CaptureError> {
    write_stubbed_column(writer, ty, (rows, tails_len), None, runs)
}

#[inline]
fn encode(
    mut sink: ColumnSink<'_>,
    ty: &SavedType,
    rows: usize,
    runs: impl Runs,
) -> Result<(), CaptureError> {
    let Some(ops) = ty.ops().filter(|_| rows > 0 && ty.row_bytes() > 0) else { return Ok(()) };
    let mut result = Ok(());
    runs(&mut |values| {
        if result.is_ok() {
            result = ops.write(values, &mut sink);
        }
    });
    result.and_then(|()| sink.finish()).map_err(|source| CaptureError::value(ty, source))
}

/// Calls `copy` with each run's bytes and their place in `target`, which the runs must fill.
#[inline]
fn copy_plain(
    ty: &SavedType,
    mut target: &mut [u8],
    runs: impl Runs,
    mut copy: impl FnMut(&[u8], &mut [u8]),
) {
    const AS_ASKED: &str = "the backend passed the values that were asked for";
    let left = &mut target;
    runs(&mut move |values| {
        let cells = ty.plain.and_then(|plain| values.plain_bytes(plain)).expect(AS_ASKED);
        copy(cells, left.split_off_mut(..cells.len()).expect(AS_ASKED));
    });
    assert!(target.is_empty(), "{AS_ASKED}");
}

#[inline]
pub(super) fn fill_table(
    mut table: TableSink<'_>,
    schema: &SchemaInfo,
    rows: usize,
    copier: Copier,
    mut pages: Option<&mut PageSink>,
    mut read: impl TableRuns,
) -> Result<(), CaptureError> {
    for column in table.columns() {
        let (ty, data, read) = (schema.get(column.ty), table.data(*column), &mut read);
        // Captured by value: every store to the stack here queues up behind the copies' cache misses.
        let runs = move |visit: &mut dyn FnMut(Values<'_>)| read(column.ty, 0..rows, visit);
        if ty.plain.is_some() {
            let copy = move |from: &[u8], to: &mut [u8]| copier.copy(from, to);
            copy_plain(ty, &mut data[..rows * ty.size], runs, copy);
        } else {
            let sink = ColumnSink::new(data, ty, rows, column.tails_len());
            encode(sink.with_pages(pages.as_deref_mut()), ty, rows, runs)?;
        }
    }
    Ok(())
}

/// Fills and hashes the table in one pass, or says that it cannot and does neither.
#[inline]
pub(super) fn sweep_table<'w>(
    table: &mut TableSink<'_>,
    schema: &SchemaInfo,
    ids: &[PersistentId],
    hasher: &mut Hasher,
    lend: impl Fn(TypeIndex) -> Option<Values<'w>>,
) -> bool {
    let (id_target, columns) = table.split();
    let columns = columns.map(|(ty, data)| (schema.get(ty), data));
    hasher.sweep(ids, id_target, columns, |ty| {
        let plain = ty.plain?;
        lend(ty.index()).filter(|values| values.len() == ids.len())?.plain_bytes(plain)
    })
}

/// A plain column is hashed as it is copied. Any other is encoded whole, and hashed from there.
pub(super) fn fill_and_hash_table(
    mut table: TableSink<'_>,
    schema: &SchemaInfo,
    ids: &[PersistentId],
    hasher: &mut Hasher,
    mut read: impl TableRuns,
) -> Result<(), CaptureError> {
    let columns = table.columns().iter().map(|column| (schema.get(column.ty), *column));
    hasher.add_table(ids, columns, |hasher, ty, column, rows| {
        let data = table.data(column);
        if ty.plain.is_some() {
            let (target, mut first) = (&mut data[rows.start * ty.size..rows.end * ty.size], 0);
            let runs = |visit: &mut dyn FnMut(Values<'_>)| read(column.ty, rows, visit);
            copy_plain(ty, target, runs, |from, to| {
                first += hasher.add_and_copy(ty, from, first, to);
            });
            return Ok(());
        }
        if rows.start == 0 {
            let sink = ColumnSink::new(data, ty, ids.len(), column.tails_len());
            encode(sink, ty, ids.len(), |visit| read(column.ty, 0..ids.len(), visit))?;
        }
        hasher.add_values(ty, ColumnBytes::new(data, ty, ids.len(), column.tails_len()), rows, 0);
        Ok(())
    })
}
