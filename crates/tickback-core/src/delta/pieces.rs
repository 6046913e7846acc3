//! Cutting an unpacked table into pieces, of which only those that deltas have changed are new.

use std::ops::Range;

use super::unpacked::{Heap, UnpackedColumn, UnpackedTable, len_of};
use crate::bound::row_bytes;
use crate::compare::same_ids;
use crate::cut::{Cut, Declared, SHARED_FROM_BYTES, frame_bytes};
use crate::hash::Hasher;
use crate::inspect::{Column, Table, TypeIndex};
use crate::snapshot::{Directory, Piece, TablePools};
use crate::{DecodeError, Limits, SchemaInfo};

/// A table of which most changes with so many deltas in a row is faster whole.
const BUSY_DELTAS: u8 = 2;
/// A table is cut anew when its rows have grown or shrunk by this factor.
const RECUT_FACTOR: usize = 4;

/// The rows of a piece, if such a table is worth sharing. A store judges alike, so that its own
/// pieces and these have the same rows.
pub(super) fn piece_rows(
    schema: &SchemaInfo,
    types: &[TypeIndex],
    rows: usize,
    tails_len: usize,
) -> Option<usize> {
    let saved = || types.iter().map(|ty| schema.get(*ty));
    let is_large = rows * row_bytes(schema, types) + tails_len >= SHARED_FROM_BYTES;
    let is_wanted = rows > 0 && (is_large || Declared::of(saved()) != Declared::No);
    let cut = (is_wanted && !saved().any(|ty| ty.holds_paged))
        .then(|| Cut::of(schema, types, rows, tails_len))?;
    // Columns without bytes would let a forged table grow many times over as it is cut.
    (2 * frame_bytes(types) <= cut.bytes).then_some(cut.rows)
}

/// What making pieces needs.
pub(super) struct Cutter<'a> {
    pub schema: &'a SchemaInfo,
    pub heap: &'a Heap,
    pub directory: &'a mut Directory,
    pub hasher: Hasher,
    pub types: &'a mut Vec<TypeIndex>,
    pub limits: Limits,
    /// Whether exactly one delta has been applied since the last snapshot.
    pub is_step: bool,
}

impl Cutter<'_> {
    /// Leaves the table's shared form equal to it, or gone. The size of the state has been checked.
    pub fn refresh(&mut self, table: &mut UnpackedTable) -> Result<(), DecodeError> {
        self.types.clear();
        self.types.extend(table.types());
        let (len, old) = (table.ids.len(), table.past.shared.take());
        let tails_len = table.columns.iter().map(|column| column.tails_len() as usize).sum();
        let Some(best) = piece_rows(self.schema, self.types, len, tails_len) else {
            table.past.clean.fill(0);
            return Ok(());
        };
        let old = old.filter(|old| {
            old.piece_rows() < RECUT_FACTOR * best && best < RECUT_FACTOR * old.piece_rows()
        });
        let rows = old.as_ref().map_or(best, |old| old.piece_rows());
        let count = len.div_ceil(rows);
        if self.is_step {
            let is_busy = count > 2 && doubted(table, rows).count() > count / 2;
            table.past.busy_deltas =
                if is_busy { table.past.busy_deltas.saturating_add(1) } else { 0 };
        }
        if table.past.busy_deltas < BUSY_DELTAS {
            // These pools end here, so a piece's memory is freed with its last owner.
            let mut pools = TablePools::default();
            match &old {
                Some(old) if old.rows() == len => {}
                Some(old) => table.past.clean.remove_from(len.min(old.rows()) - 1),
                None => table.past.clean.fill(0),
            }
            let mut shared = old.unwrap_or_else(|| pools.empty_table(rows, self.types.len()));
            pools.truncate(&mut shared, count, self.schema);
            for index in doubted(table, rows) {
                let rows = index * rows..len.min((index + 1) * rows);
                let old = shared.piece(index).map(|piece| piece.table(self.schema));
                if !old.is_some_and(|old| self.has_rows(old, table, rows.clone())) {
                    let mut piece = pools.blank_piece();
                    self.write(piece.sole(), table, rows)?;
                    pools.set(&mut shared, index, piece, self.schema);
                }
            }
            table.past.shared = Some(shared);
        }
        table.past.clean.fill(len);
        Ok(())
    }

    fn has_rows(&self, piece: Table<'_>, table: &UnpackedTable, rows: Range<usize>) -> bool {
        let has_values = |(Column { ty, bytes }, own): (Column<'_>, &UnpackedColumn)| {
            let mut tails = own.tails_in(rows.clone()).iter().enumerate();
            *bytes.cells == own.cells[rows.start * ty.size..rows.end * ty.size]
                && tails.all(|(row, tail)| bytes.tail(row) == self.heap.get(tail))
        };
        same_ids(piece.ids(), &table.ids[rows.clone()])
            && piece.columns().zip(&table.columns).all(has_values)
    }

    fn write(
        &mut self,
        piece: &mut Piece,
        table: &UnpackedTable,
        rows: Range<usize>,
    ) -> Result<(), DecodeError> {
        let Self { schema, heap, directory, hasher, types, limits, .. } = self;
        let tails = table.columns.iter().map(|column| len_of(column.tails_in(rows.clone())));
        let fixed = frame_bytes(types) + rows.len() * row_bytes(schema, types);
        piece.write(schema, fixed + tails.sum::<u64>() as usize, directory, |writer| {
            writer.begin_table(&table.ids[rows.clone()], false)?;
            let mut columns = table.columns.iter();
            columns.try_for_each(|it| it.pack((schema.get(it.ty), rows.clone()), heap, writer))
        })?;
        // Only sound values can be hashed.
        piece.check(schema, *limits)?;
        piece.hash = hasher.terms_of(piece.table(schema));
        Ok(())
    }
}

/// The pieces of so many rows in which a row is not clean, in order.
fn doubted(table: &UnpackedTable, piece_rows: usize) -> impl Iterator<Item = usize> {
    let from = move |piece: usize| {
        let row = table.past.clean.next_gap(piece * piece_rows);
        (row < table.ids.len()).then_some(row / piece_rows)
    };
    std::iter::successors(from(0), move |piece| from(piece + 1))
}
