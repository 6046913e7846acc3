//! Writes an archive front to back, straight into its final place.
//!
//! rkyv's serializer would want the data as Rust values first, and scratch space. This writer
//! fills in the same directory itself, so columns are copied once and nothing is allocated.
#![allow(unsafe_code)]

use std::ops::Range;

use super::archive::{ARCHIVE_VERSION, HOLDS_UNSAVED, RootArchive, SCOPED, Storage};
use super::layout::{BLOCK_BYTES, Cursor, Part};
use super::outline::{OutlinedColumn, OutlinedTable, Stamp};
use super::{ColumnBytes, ColumnSink, Outline, Snapshot, TableSink};
use crate::inspect::SavedType;
use crate::limits::MAX_ARCHIVE_BYTES;
use crate::{DecodeError, Issuer, Limits, PersistentId, SchemaInfo, WorldId};

/// An archived `Vec`: where its items start, and how many there are.
#[derive(Clone, Copy, Default)]
struct Span {
    start: usize,
    count: usize,
}

/// Entries that wait for the data they point to. Kept between captures for its capacity.
#[derive(Default)]
pub(crate) struct Directory {
    columns: Vec<([u32; 2], Span)>,
    tables: Vec<(u32, Span, Span)>,
}

impl Directory {
    pub fn reserve(&mut self, tables: usize, columns: usize) {
        self.tables.clear();
        self.columns.clear();
        self.tables.reserve(tables);
        self.columns.reserve(columns);
    }
}

/// Past the format's size the writer refuses, so that an offset can never wrap. A smaller size is
/// more memory than could be had.
#[derive(Debug)]
pub(crate) struct TooLarge(pub usize);

impl From<TooLarge> for DecodeError {
    fn from(TooLarge(found): TooLarge) -> Self {
        if found <= MAX_ARCHIVE_BYTES {
            return Self::OutOfMemory(found);
        }
        Self::OverLimit { unit: "bytes", found: found as u64, limit: MAX_ARCHIVE_BYTES as u64 }
    }
}

/// Call `counters`; then for each table `begin_table` and its columns; then `begin_resources` and
/// their columns; then `finish`. `outlined_tables` stands for the tables and `begin_resources`.
/// In any other order the archive is still memory-safe to read.
pub(crate) struct ArchiveWriter<'a> {
    storage: &'a mut Storage,
    directory: &'a mut Directory,
    cursor: Cursor,
    counters: Span,
    open_table: Option<(u32, Span)>,
    tables: Span,
    /// The outline that the storage was last written from, and the one that it is written from now.
    old_stamp: Option<Stamp>,
    new_stamp: Option<Stamp>,
}

impl<'a> ArchiveWriter<'a> {
    pub fn new(storage: &'a mut Storage, directory: &'a mut Directory) -> Self {
        directory.reserve(0, 0);
        let (counters, tables) = Default::default();
        Self {
            old_stamp: storage.stamp.take(),
            new_stamp: None,
            storage,
            directory,
            cursor: Cursor::default(),
            counters,
            open_table: None,
            tables,
        }
    }

    /// Zeroes the gap before `part`.
    #[inline]
    fn claim(&mut self, part: Part) -> Result<usize, TooLarge> {
        let gap = self.cursor.0;
        let start = self.cursor.place(part);
        self.grow_to_cursor(gap)?;
        if gap < start {
            self.storage.bytes_mut()[gap..start].fill(0);
        }
        Ok(start)
    }

    #[inline]
    fn grow_to_cursor(&mut self, written: usize) -> Result<(), TooLarge> {
        if self.cursor.0 > MAX_ARCHIVE_BYTES {
            return Err(TooLarge(self.cursor.0));
        }
        if self.cursor.0 > self.storage.capacity() {
            let roomy = self.cursor.0.max(written + written / 2).min(MAX_ARCHIVE_BYTES);
            self.storage.try_grow_to(roomy).map_err(|_| TooLarge(roomy))?;
        }
        Ok(())
    }

    /// Writes the outline's tables. `fill` gets those with rows, each with its item of `tables`.
    #[inline]
    pub fn outlined_tables<T, E: From<TooLarge>>(
        &mut self,
        outline: &Outline,
        mut tables: impl Iterator<Item = T>,
        mut fill: impl FnMut(T, TableSink<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let follows_counters = self.cursor.0 == Part::counters(outline.counters).len
            && self.counters.count == outline.counters
            && self.open_table.is_none()
            && self.directory.columns.is_empty();
        assert!(outline.stamp.is_some() && follows_counters, "the outline is this archive's");
        self.cursor = outline.end();
        self.grow_to_cursor(0)?;
        let (archive, has_frame) = (self.storage.bytes_mut(), self.old_stamp == outline.stamp);
        for table in &outline.tables {
            let key = tables.next().expect("there are as many tables as were outlined");
            let columns = &outline.columns[table.columns.clone()];
            let ids_len = Part::ids(table.rows).len;
            let start = columns.first().map_or(table.entries_start, |first| first.bytes().start);
            if !has_frame {
                write_frame(archive, table, columns, table.ids_start + ids_len..start);
            }
            if table.rows > 0 {
                let (head, data) = archive[..table.entries_start].split_at_mut(start);
                let ids = &mut head[table.ids_start..][..if has_frame { 0 } else { ids_len }];
                fill(key, TableSink { columns, ids, data, start })?;
            }
        }
        if !has_frame {
            let mut entries = Entries { bytes: archive, position: outline.entries_start };
            for table in &outline.tables {
                let ids = Span { start: table.ids_start, count: table.rows };
                let columns = Span { start: table.entries_start, count: table.columns.len() };
                entries.u32(table_flags(table.holds_unsaved)).span(ids).span(columns);
            }
        }
        self.tables = Span { start: outline.entries_start, count: outline.tables.len() };
        self.new_stamp = outline.stamp;
        Ok(())
    }

    pub fn counters(
        &mut self,
        counters: impl Iterator<Item = (Issuer, u64)>,
    ) -> Result<(), TooLarge> {
        assert_eq!(self.cursor.0, 0, "counters come first");
        for (issuer, next) in counters {
            let start = self.claim(Part::counters(1))?;
            Entries::at(self.storage, start).u64(issuer.0.into()).u64(next);
            self.counters.count += 1;
        }
        Ok(())
    }

    pub fn begin_table(
        &mut self,
        ids: &[PersistentId],
        holds_unsaved: bool,
    ) -> Result<(), TooLarge> {
        self.begin_table_in_runs(ids.len(), [ids].into_iter(), holds_unsaved)
    }

    /// The runs have so many `rows` in all.
    pub fn begin_table_in_runs<'i>(
        &mut self,
        rows: usize,
        runs: impl Iterator<Item = &'i [PersistentId]>,
        holds_unsaved: bool,
    ) -> Result<(), TooLarge> {
        self.close_table()?;
        let start = self.claim(Part::ids(rows))?;
        let mut target = &mut self.storage.bytes_mut()[start..self.cursor.0];
        for ids in runs.map(bytemuck::cast_slice::<_, u8>) {
            target.split_off_mut(..ids.len()).expect("the rows were counted").copy_from_slice(ids);
        }
        self.open_table = Some((table_flags(holds_unsaved), Span { start, count: rows }));
        Ok(())
    }

    /// The caller fills the whole sink.
    #[inline]
    pub fn column(
        &mut self,
        ty: &SavedType,
        rows: usize,
        tails_len: usize,
    ) -> Result<ColumnSink<'_>, TooLarge> {
        let part = Part::column(ty, rows, tails_len);
        let start = self.claim(part)?;
        let span = Span { start, count: part.len / BLOCK_BYTES };
        self.directory.columns.push(([ty.index().0, tails_len as u32], span));
        let data = &mut self.storage.bytes_mut()[start..self.cursor.0];
        if let Some(last_block) = data.last_chunk_mut::<BLOCK_BYTES>() {
            *last_block = [0; BLOCK_BYTES];
        }
        Ok(ColumnSink::new(data, ty, rows, tails_len))
    }

    pub fn copy_column(&mut self, ty: &SavedType, column: ColumnBytes<'_>) -> Result<(), TooLarge> {
        self.column(ty, column.rows, column.tails.len())?.fill_from(column);
        Ok(())
    }

    fn column_entries(&mut self) -> Result<Span, TooLarge> {
        let count = self.directory.columns.len();
        let start = self.claim(Part::column_entries(count))?;
        let mut entries = Entries::at(self.storage, start);
        for ([type_index, tails_len], data) in self.directory.columns.drain(..) {
            entries.u32(type_index).u32(tails_len).span(data);
        }
        Ok(Span { start, count })
    }

    fn close_table(&mut self) -> Result<(), TooLarge> {
        if let Some((flags, ids)) = self.open_table.take() {
            let columns = self.column_entries()?;
            self.directory.tables.push((flags, ids, columns));
        }
        Ok(())
    }

    pub fn begin_resources(&mut self) -> Result<(), TooLarge> {
        self.close_table()?;
        let count = self.directory.tables.len();
        self.tables = Span { start: self.claim(Part::table_entries(count))?, count };
        let mut entries = Entries::at(self.storage, self.tables.start);
        for (flags, ids, columns) in self.directory.tables.drain(..) {
            entries.u32(flags).span(ids).span(columns);
        }
        Ok(())
    }

    /// Takes the storage. The values count as checked by `schema`'s types.
    #[inline]
    pub fn finish(
        self,
        schema: &SchemaInfo,
        world: WorldId,
        is_scoped: bool,
        limits: Limits,
    ) -> Result<Snapshot, TooLarge> {
        Ok(Snapshot::new(schema, self.finish_archive(schema, world, is_scoped)?, limits))
    }

    pub(super) fn finish_archive(
        mut self,
        schema: &SchemaInfo,
        world: WorldId,
        is_scoped: bool,
    ) -> Result<RootArchive, TooLarge> {
        let resources = self.column_entries()?;
        let start = self.claim(Part::ROOT)?;
        Entries::at(self.storage, start)
            .u32(ARCHIVE_VERSION)
            .u32(if is_scoped { SCOPED } else { 0 })
            .u64(world.0)
            .u64(schema.fingerprint().0)
            .span(self.counters)
            .span(self.tables)
            .span(resources);
        self.storage.stamp = self.new_stamp;
        // SAFETY: the root is last. Each span was claimed here or in an outline with the size and
        // alignment of its items, less than 2 GiB from the entry that points to it. Entries are
        // written only here: now, or earlier from the same outline, as the storage's stamp attests.
        // Callers can write only to ids and column data, where any bytes are valid.
        Ok(unsafe { RootArchive::new_unchecked(std::mem::take(self.storage), self.cursor.0) })
    }
}

fn table_flags(holds_unsaved: bool) -> u32 {
    if holds_unsaved { HOLDS_UNSAVED } else { 0 }
}

/// Writes all of a table but its ids and values. Tables start and end on a multiple of 8, so the
/// only gap is one word after the ids.
#[inline]
fn write_frame(
    archive: &mut [u8],
    table: &OutlinedTable,
    columns: &[OutlinedColumn],
    gap: Range<usize>,
) {
    if let Some(word) = archive[gap].first_chunk_mut() {
        *word = [0; 8];
    }
    let mut entries = Entries { bytes: archive, position: table.entries_start };
    for column in columns {
        let bytes = column.bytes();
        let data = Span { start: bytes.start, count: bytes.len() / BLOCK_BYTES };
        if let Some(last_block) = entries.bytes[bytes].last_chunk_mut() {
            *last_block = [0; BLOCK_BYTES];
        }
        entries.u32(column.ty.0).u32(column.tails_len() as u32).span(data);
    }
}

struct Entries<'a> {
    bytes: &'a mut [u8],
    position: usize,
}

impl<'a> Entries<'a> {
    fn at(storage: &'a mut Storage, position: usize) -> Self {
        Self { bytes: storage.bytes_mut(), position }
    }

    #[inline]
    fn u32(&mut self, value: u32) -> &mut Self {
        self.bytes[self.position..][..4].copy_from_slice(&value.to_le_bytes());
        self.position += 4;
        self
    }

    fn u64(&mut self, value: u64) -> &mut Self {
        self.u32(value as u32).u32((value >> 32) as u32)
    }

    /// An offset from the entry itself, then a count.
    #[inline]
    fn span(&mut self, Span { start, count }: Span) -> &mut Self {
        self.u32(start.wrapping_sub(self.position) as u32).u32(count as u32)
    }
}
