//! Which rows of the base a table is made of.

use foldhash::HashMap;

use super::varint::{put_difference, put_size};
use crate::compare::{first_difference, for_each_differing_row};
use crate::inspect::Table;
use crate::snapshot::PiecedTable;
use crate::{PersistentId, Snapshot};

#[derive(Clone, Copy)]
pub(super) struct Run {
    /// The base's table and first row; `None` for entities that the base lacks.
    pub from: Option<(usize, usize)>,
    pub len: usize,
}

/// Visits the pieces of `table` that `twin` does not share, each with its first row.
fn for_each_unshared<'a>(
    table: PiecedTable<'a>,
    twin: Option<PiecedTable<'a>>,
    mut visit: impl FnMut(usize, Table<'a>),
) {
    let mut visit = |(first, piece)| visit(first, piece);
    match table.shared().zip(twin.and_then(PiecedTable::shared)) {
        Some((own, other)) if own.piece_rows() == other.piece_rows() => {
            own.unshared(other).filter_map(|index| table.piece(index)).for_each(visit);
        }
        _ => table.pieces().for_each(&mut visit),
    }
}

/// The ids from `row` to the end of its piece.
fn ids_from(table: Option<PiecedTable<'_>>, row: usize) -> &[PersistentId] {
    table.and_then(|table| table.row(row)).map_or(&[], |row| &row.table().ids()[row.index()..])
}

/// Finds the entities of a target in its base.
#[derive(Default)]
pub(super) struct RowFinder {
    /// The base's entities that do not stand in the same row of the twin table.
    moved: HashMap<PersistentId, (usize, usize)>,
    /// Of the last table, as long as they can be.
    runs: Vec<Run>,
    /// Its rows outside the pieces that it shares with its twin, by their first. None of these runs
    /// leaves a piece, on either side.
    unshared: Vec<(usize, Run)>,
}

impl RowFinder {
    pub fn clear(&mut self) {
        self.moved.clear();
    }

    /// Call it for every table of the base, before any is looked for.
    pub fn add_base_table(
        &mut self,
        index: usize,
        old: PiecedTable<'_>,
        new: Option<PiecedTable<'_>>,
    ) {
        for_each_unshared(old, new, |mut first, piece| {
            let mut old = piece.ids();
            while !old.is_empty() {
                let new = ids_from(new, first);
                let len = if new.is_empty() { old.len() } else { old.len().min(new.len()) };
                let mut add = |row: usize| _ = self.moved.insert(old[row], (index, first + row));
                for_each_differing_row(old, new, &mut add);
                (new.len()..len).for_each(add);
                (old, first) = (&old[len..], first + len);
            }
        });
    }

    /// Finds the rows of one table, and says whether they are those of its twin.
    pub fn find(&mut self, base: &Snapshot, table: PiecedTable<'_>, twin: Option<usize>) -> bool {
        let (old, mut done) = (twin.map(|twin| base.pieced_table(twin)), 0);
        let in_place = |row| twin.map(|twin| (twin, row));
        self.runs.clear();
        self.unshared.clear();
        for_each_unshared(table, old, |first, piece| {
            self.push(Run { from: in_place(done), len: first - done });
            done = first;
            while let ids @ [id, ..] = &piece.ids()[done - first..] {
                let from = match ids_from(old, done).first() == Some(id) {
                    true => in_place(done),
                    false => self.moved.get(id).copied(),
                };
                let len = from.map_or(1, |(table, row)| {
                    let old = ids_from(Some(base.pieced_table(table)), row);
                    first_difference(bytemuck::cast_slice(old), bytemuck::cast_slice(ids))
                        .map_or(old.len().min(ids.len()), |offset| offset / size_of_val(id))
                });
                self.push(Run { from, len });
                match self.unshared.last_mut().filter(|_| from.is_none() && done > first) {
                    Some((_, Run { from: None, len })) => *len += 1,
                    _ => self.unshared.push((done, Run { from, len })),
                }
                done += len;
            }
        });
        self.push(Run { from: in_place(done), len: table.len() - done });
        old.is_some_and(|old| old.len() == table.len())
            && self.runs.len() <= 1
            && self.runs.iter().all(|run| run.from == in_place(0))
    }

    fn push(&mut self, run: Run) {
        let next = |last: &Run| last.from.map(|(table, row)| (table, row + last.len));
        match self.runs.last_mut() {
            _ if run.len == 0 => {}
            Some(last) if next(last) == run.from => last.len += run.len,
            _ => self.runs.push(run),
        }
    }

    /// Of the table last looked for. Its other rows are in place, and unchanged.
    pub fn unshared(&self) -> &[(usize, Run)] {
        &self.unshared
    }

    /// Appends the runs of `table`, which was the last to be looked for.
    pub fn encode(&self, table: PiecedTable<'_>, out: &mut Vec<u8>) {
        let (mut row, mut previous) = (0, 0);
        for &Run { from, len } in &self.runs {
            put_size(out, len);
            put_size(out, from.map_or(0, |(table, _)| table + 1));
            match from {
                Some((_, first)) => put_size(out, first),
                None => {
                    for id in (row..row + len).map(|row| ids_from(Some(table), row)[0].to_bits()) {
                        put_difference(out, id.wrapping_sub(std::mem::replace(&mut previous, id)));
                    }
                }
            }
            row += len;
        }
        out.push(0);
    }
}
