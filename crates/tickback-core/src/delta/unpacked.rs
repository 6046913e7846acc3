//! A state in a form that deltas change in place, so that a chain of them costs what they change.

use std::ops::Range;

use super::edit;
use super::varint::Input;
use crate::inspect::{Column, SavedType, TypeIndex};
use crate::marks::Marks;
use crate::pool::Pooled;
use crate::snapshot::{ArchiveWriter, PiecedTable, SharedTable};
use crate::{DecodeError, PersistentId, SchemaInfo, Snapshot};

/// Where a tail lies in the [`Heap`].
pub(super) type Tail = Range<usize>;

/// Is asked before the heap grows by so many bytes. Forged rows can all name one long tail.
pub(super) trait Allow: FnMut(u64) -> Result<(), DecodeError> {}
impl<F: FnMut(u64) -> Result<(), DecodeError>> Allow for F {}

/// The heap notes its changes by so many bytes.
const NOTED_BYTES: usize = 256;

/// All tails. One that changes its length moves to the end, and leaves garbage behind.
#[derive(Default)]
pub(super) struct Heap {
    bytes: Vec<u8>,
    /// Its length when it last held no garbage.
    tidy_len: usize,
    /// The stretches of `NOTED_BYTES` that have not changed since it was last settled.
    clean: Marks,
}

fn stretches(bytes: Range<usize>) -> Range<usize> {
    bytes.start / NOTED_BYTES..bytes.end.div_ceil(NOTED_BYTES)
}

fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<(), DecodeError> {
    items
        .try_reserve(more)
        .map_err(|_| DecodeError::OutOfMemory(more.saturating_mul(size_of::<T>())))
}

impl Heap {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.clean.fill(0);
    }

    pub fn get(&self, tail: &Tail) -> &[u8] {
        &self.bytes[tail.clone()]
    }

    /// Changes count from now on. It only grows until it is tidied, so an end needs no note.
    pub fn settle(&mut self) {
        self.clean.fill(self.bytes.len().div_ceil(NOTED_BYTES));
    }

    /// Visits, in order, the runs of `page_bytes` in `bytes` that may have changed since then.
    pub fn doubted_pages(
        &self,
        bytes: Range<usize>,
        page_bytes: usize,
    ) -> impl Iterator<Item = usize> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let from = bytes.start + next * page_bytes;
            let gap =
                self.clean.first_gap_in(stretches(from..bytes.end)).filter(|_| from < bytes.end)?;
            next = (from.max(gap * NOTED_BYTES) - bytes.start) / page_bytes + 1;
            Some(next - 1)
        })
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn note_tidy(&mut self) {
        self.tidy_len = self.bytes.len();
    }

    pub fn is_untidy(&self) -> bool {
        self.bytes.len() > 2 * self.tidy_len + (1 << 16)
    }

    /// `tails` are all that are still in use.
    pub fn tidy<'a>(
        &mut self,
        tails: impl Iterator<Item = &'a mut Tail>,
    ) -> Result<(), DecodeError> {
        let old = std::mem::take(&mut self.bytes);
        self.clean.fill(0);
        for tail in tails {
            reserve(&mut self.bytes, tail.len())?;
            self.bytes.extend_from_slice(&old[tail.clone()]);
            *tail = self.bytes.len() - tail.len()..self.bytes.len();
        }
        self.note_tidy();
        Ok(())
    }

    fn patch(
        &mut self,
        tail: &mut Tail,
        input: &mut Input<'_>,
        allow: &mut impl Allow,
    ) -> Result<(), DecodeError> {
        let kept = input.at_most(tail.len())?;
        let suffix = input.at_most(tail.len() - kept)?;
        let (start, clean) = (tail.start, &mut self.clean);
        let mut touch = |run: Range<usize>| {
            clean.remove_range(stretches(start + run.start..start + run.end));
        };
        edit::apply(&mut self.bytes[start..][..kept], input, &mut touch)?;
        let added = input.count()?;
        let (added, len) = (input.take(added)?, kept + added + suffix);
        if len == tail.len() {
            self.bytes[start + kept..][..added.len()].copy_from_slice(added);
            touch(kept..kept + added.len());
            return Ok(());
        }
        allow(len as u64)?;
        reserve(&mut self.bytes, len)?;
        self.bytes.extend_from_within(tail.start..tail.start + kept);
        self.bytes.extend_from_slice(added);
        self.bytes.extend_from_within(tail.end - suffix..tail.end);
        *tail = self.bytes.len() - len..self.bytes.len();
        Ok(())
    }
}

pub(super) struct UnpackedColumn {
    pub ty: TypeIndex,
    pub cells: Vec<u8>,
    /// Empty for a type without tails.
    pub tails: Vec<Tail>,
    /// That of all its tails.
    tails_len: u64,
}

impl UnpackedColumn {
    fn new(ty: TypeIndex) -> Self {
        Self { ty, cells: Vec::new(), tails: Vec::new(), tails_len: 0 }
    }

    /// Adds the rows of a column of `snapshot`.
    pub fn append(
        &mut self,
        snapshot: &Snapshot,
        Column { ty, bytes }: Column<'_>,
        heap: &mut Heap,
    ) {
        self.cells.extend_from_slice(bytes.cells);
        self.tails.extend((0..if ty.has_tail { bytes.rows } else { 0 }).map(|row| {
            let start = heap.bytes.len();
            let tail = snapshot.rope(bytes, bytes.tail(row));
            tail.for_each_slice(|slice| heap.bytes.extend_from_slice(slice));
            self.tails_len += (heap.bytes.len() - start) as u64;
            start..heap.bytes.len()
        }));
    }

    /// A new row has a cell of zeros and no tail.
    fn resize(&mut self, ty: &SavedType, rows: usize) -> Result<(), DecodeError> {
        let missing = (rows * ty.size).saturating_sub(self.cells.len());
        reserve(&mut self.cells, missing)?;
        self.cells.resize(rows * ty.size, 0);
        self.tails_len -= len_of(self.tails.get(rows..).unwrap_or_default());
        self.tails.resize(if ty.has_tail { rows } else { 0 }, 0..0);
        Ok(())
    }

    /// The rows that it changes are no longer `clean`.
    fn patch(
        &mut self,
        (ty, clean): (&SavedType, &mut Marks),
        heap: &mut Heap,
        input: &mut Input<'_>,
        allow: &mut impl Allow,
    ) -> Result<(), DecodeError> {
        if !self.cells.is_empty() {
            edit::apply(&mut self.cells, input, |run| {
                if !clean.is_unused() {
                    clean.remove_range(run.start / ty.size..run.end.div_ceil(ty.size));
                }
            })?;
        }
        let mut row = 0;
        while ty.has_tail
            && let Some(gap) = input.at_most(self.tails.len() - row)?.checked_sub(1)
        {
            let tail = &mut self.tails[row + gap];
            self.tails_len -= tail.len() as u64;
            heap.patch(tail, input, allow)?;
            self.tails_len += tail.len() as u64;
            clean.remove(row + gap);
            row += gap + 1;
        }
        Ok(())
    }

    pub fn tails_len(&self) -> u64 {
        self.tails_len
    }

    /// It is empty for a type without tails.
    pub fn tails_in(&self, rows: Range<usize>) -> &[Tail] {
        self.tails.get(rows).unwrap_or_default()
    }

    pub fn pack(
        &self,
        (ty, rows): (&SavedType, Range<usize>),
        heap: &Heap,
        writer: &mut ArchiveWriter<'_>,
    ) -> Result<(), DecodeError> {
        let tails = self.tails_in(rows.clone());
        let (mut sink, mut end) = (writer.column(ty, rows.len(), len_of(tails) as usize)?, 0);
        sink.cells.put(&self.cells[rows.start * ty.size..rows.end * ty.size]);
        for tail in tails {
            end += tail.len() as u32;
            sink.ends.put(&end.to_le_bytes());
            sink.tails.put(&heap.bytes[tail.clone()]);
        }
        Ok(())
    }
}

pub(super) fn len_of(tails: &[Tail]) -> u64 {
    tails.iter().map(|tail| tail.len() as u64).sum()
}

/// What is known of a table from the last snapshot that was made of it.
#[derive(Default)]
pub(super) struct Past {
    /// It has the table's types, and has been checked.
    pub shared: Option<Pooled<SharedTable>>,
    /// The rows that have not changed since.
    pub clean: Marks,
    /// For so many deltas in a row, most of it has changed.
    pub busy_deltas: u8,
}

/// Its columns have as many rows as it has ids.
#[derive(Default)]
pub(super) struct UnpackedTable {
    pub holds_unsaved: bool,
    pub ids: Vec<PersistentId>,
    pub columns: Vec<UnpackedColumn>,
    pub past: Past,
}

impl UnpackedTable {
    /// Empties it, and keeps its memory.
    pub fn reset(&mut self, holds_unsaved: bool, types: impl Iterator<Item = TypeIndex> + Clone) {
        if !self.types().eq(types.clone()) {
            self.past = Past::default();
        }
        self.past.clean.fill(0);
        self.holds_unsaved = holds_unsaved;
        self.ids.clear();
        self.columns.resize_with(types.clone().count(), || UnpackedColumn::new(TypeIndex(0)));
        for (column, ty) in self.columns.iter_mut().zip(types) {
            column.ty = ty;
            column.cells.clear();
            column.tails.clear();
            column.tails_len = 0;
        }
    }

    pub fn types(&self) -> impl ExactSizeIterator<Item = TypeIndex> + Clone {
        self.columns.iter().map(|column| column.ty)
    }

    /// The bytes that it uses, and those that it has.
    pub fn memory(&self) -> [usize; 2] {
        fn of<T>(items: &Vec<T>) -> [usize; 2] {
            [items.len(), items.capacity()].map(|count| count * size_of::<T>())
        }
        let parts = self.columns.iter().flat_map(|column| [of(&column.cells), of(&column.tails)]);
        parts.fold(of(&self.ids), |sum, part| [sum[0] + part[0], sum[1] + part[1]])
    }

    pub fn shrink_to_fit(&mut self) {
        self.ids.shrink_to_fit();
        for column in &mut self.columns {
            column.cells.shrink_to_fit();
            column.tails.shrink_to_fit();
        }
    }

    pub fn unpack(&mut self, snapshot: &Snapshot, table: PiecedTable<'_>, heap: &mut Heap) {
        self.reset(table.holds_unsaved(), table.types());
        for (_, piece) in table.pieces() {
            self.ids.extend_from_slice(piece.ids());
            let columns = self.columns.iter_mut().zip(piece.columns());
            columns.for_each(|(own, column)| own.append(snapshot, column, heap));
        }
    }

    pub fn resize(&mut self, schema: &SchemaInfo, rows: usize) -> Result<(), DecodeError> {
        self.past.clean.remove_from(rows);
        self.ids.resize(rows, PersistentId::from_bits(0));
        self.columns.iter_mut().try_for_each(|column| column.resize(schema.get(column.ty), rows))
    }

    /// Applies a patch to each column.
    pub fn patch(
        &mut self,
        schema: &SchemaInfo,
        heap: &mut Heap,
        input: &mut Input<'_>,
        mut allow: impl Allow,
    ) -> Result<(), DecodeError> {
        self.columns.iter_mut().try_for_each(|column| {
            column.patch((schema.get(column.ty), &mut self.past.clean), heap, input, &mut allow)
        })
    }

    /// Overwrites its rows from `first` on with `rows` of `from`, or where that lacks a column, with
    /// zeros. Returns the length of the tails that it took over.
    pub fn copy_rows(
        &mut self,
        schema: &SchemaInfo,
        first: usize,
        from: &Self,
        rows: Range<usize>,
    ) -> usize {
        self.ids[first..][..rows.len()].copy_from_slice(&from.ids[rows.clone()]);
        self.past.clean.remove_range(first..first + rows.len());
        let mut tails_len = 0;
        for column in &mut self.columns {
            let ty = schema.get(column.ty);
            let cells = &mut column.cells[first * ty.size..][..rows.len() * ty.size];
            let tails = column.tails.get_mut(first..first + rows.len()).unwrap_or_default();
            column.tails_len -= len_of(tails);
            let Ok(at) = from.columns.binary_search_by_key(&column.ty, |other| other.ty) else {
                cells.fill(0);
                tails.fill(0..0);
                continue;
            };
            cells.copy_from_slice(&from.columns[at].cells[rows.start * ty.size..][..cells.len()]);
            tails.clone_from_slice(from.columns[at].tails.get(rows.clone()).unwrap_or_default());
            column.tails_len += len_of(tails);
            tails_len =
                usize::saturating_add(tails_len, len_of(tails).try_into().unwrap_or(usize::MAX));
        }
        tails_len
    }
}
