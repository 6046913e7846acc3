//! Which entities may differ between two snapshots. Nothing here joins either.

use std::ops::Range;

use foldhash::HashMap;

use crate::compare::same_ids;
use crate::inspect::{Column, Row};
use crate::snapshot::{ColumnBytes, PiecedTable};
use crate::{PersistentId, Snapshot};

/// So many rows are passed over together, or else compared one by one.
const RUN_ROWS: usize = 64;

/// Each side's entities by id, without runs of those that stand in the same rows on both sides
/// with the same bytes. Ids are unique, so an entity that is left out is left out of both.
pub(super) fn doubted<'a>(
    left: &'a Snapshot,
    right: &'a Snapshot,
    same_schema: bool,
) -> [Vec<Row<'a>>; 2] {
    let key = |table: PiecedTable<'_>| (table.holds_unsaved(), Vec::from_iter(table.types()));
    let mut unpaired = HashMap::<_, Vec<_>>::default();
    for table in (0..right.own_tables().len()).rev().map(|index| right.pieced_table(index)) {
        unpaired.entry(key(table)).or_default().push(table);
    }
    let mut rows = [Vec::new(), Vec::new()];
    for table in left.pieced_tables() {
        match unpaired.get_mut(&key(table)).filter(|_| same_schema).and_then(Vec::pop) {
            Some(twin) => add_differing([table, twin], &mut rows),
            None => rows[0].extend(rows_in(table, 0..table.len())),
        }
    }
    let alone = unpaired.into_values().flatten();
    rows[1].extend(alone.flat_map(|table| rows_in(table, 0..table.len())));
    rows.iter_mut().for_each(|rows| rows.sort_unstable_by_key(|row| row.id()));
    rows
}

fn rows_in(table: PiecedTable<'_>, rows: Range<usize>) -> impl Iterator<Item = Row<'_>> {
    rows.map_while(move |row| table.row(row))
}

fn add_differing<'a>(tables @ [left, right]: [PiecedTable<'a>; 2], rows: &mut [Vec<Row<'a>>; 2]) {
    let mut compare = |Range { mut start, end }| {
        while start < end {
            let (len, are_same) = match left.row(start).zip(right.row(start)) {
                Some((a, b)) => {
                    let in_piece = |row: Row<'_>| row.table().len() - row.index();
                    let len = RUN_ROWS.min(in_piece(a)).min(in_piece(b));
                    (len, are_same_runs(a, b, len))
                }
                None => (end - start, false),
            };
            for (rows, table) in rows.iter_mut().zip(tables).filter(|_| !are_same) {
                rows.extend(rows_in(table, start..start + len));
            }
            start += len;
        }
    };
    match left.shared().zip(right.shared()).filter(|(a, b)| a.piece_rows() == b.piece_rows()) {
        Some((a, b)) => {
            let len = a.piece_rows();
            a.unshared(b).for_each(|piece| compare(piece * len..(piece + 1) * len));
        }
        None => compare(0..left.len().max(right.len())),
    }
}

fn are_same_runs(left: Row<'_>, right: Row<'_>, len: usize) -> bool {
    fn run(column: ColumnBytes<'_>, first: usize, len: usize) -> [&[u8]; 2] {
        [
            &column.cells[first * column.size..][..len * column.size],
            &column.tails[column.tail_start(first)..column.tail_start(first + len)],
        ]
    }
    let ids = [left, right].map(|row| &row.table().ids()[row.index()..][..len]);
    // The ends need no comparing: equal cells cut equal tails alike. Equal stubs prove nothing.
    let are_same = |(a, b): (Column<'_>, Column<'_>)| {
        a.bytes.holes.or(b.bytes.holes).is_none()
            && run(a.bytes, left.index(), len) == run(b.bytes, right.index(), len)
    };
    same_ids(ids[0], ids[1]) && left.table().columns().zip(right.table().columns()).all(are_same)
}

/// The first position at which queries visit different entities, and those entities.
pub(super) fn first_out_of_order(
    left: &Snapshot,
    right: &Snapshot,
) -> Option<(usize, [PersistentId; 2])> {
    let [mut lefts, mut rights] = [left, right].map(|snapshot| {
        let pieces = snapshot.pieced_tables().flat_map(PiecedTable::pieces);
        pieces.map(|(_, piece)| piece.ids()).filter(|ids| !ids.is_empty())
    });
    let (mut position, mut left, mut right) = (0, lefts.next()?, rights.next()?);
    loop {
        let len = left.len().min(right.len());
        if !(std::ptr::eq(left, right) || same_ids(&left[..len], &right[..len])) {
            let at = left.iter().zip(right).position(|(a, b)| a != b)?;
            return Some((position + at, [left[at], right[at]]));
        }
        position += len;
        left = if len < left.len() { &left[len..] } else { lefts.next()? };
        right = if len < right.len() { &right[len..] } else { rights.next()? };
    }
}
