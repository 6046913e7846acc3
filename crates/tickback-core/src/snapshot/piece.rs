//! A run of a table's rows, which many snapshots can share.

use std::sync::atomic::{AtomicBool, Ordering};

use super::archive::RootArchive;
use super::{ArchiveWriter, Directory, Storage, Table, TooLarge};
use crate::bulk::prefetch;
use crate::pool::Recycle;
use crate::{SchemaInfo, WorldId};

const FETCHED_LINES: usize = 64;

/// An archive of one table, so that whatever reads a table reads a piece. A resource is a table of
/// one row.
#[derive(Default)]
pub(crate) struct Piece {
    /// It is there from the first write until the piece is recycled.
    archive: Option<RootArchive>,
    idle: Storage,
    /// Its rows' part of the state hash.
    pub hash: u64,
    /// The types that it was written from have decoded it since.
    has_decoded: AtomicBool,
}

impl Piece {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { idle: Storage::with_capacity(bytes), ..Self::default() }
    }

    #[inline]
    pub fn table<'a>(&'a self, schema: &'a SchemaInfo) -> Table<'a> {
        let archive = self.archive.as_ref().expect("a piece is written before it is shared");
        Table::new(schema, &archive.root().tables[0])
    }

    /// The memory that it holds.
    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.archive.as_ref().map_or(0, RootArchive::capacity)
    }

    /// Asks for its columns and its directory. Pieces lie apart, so the processor cannot guess them.
    #[inline]
    pub fn fetch_ahead(&self, skipped_bytes: usize) {
        let bytes = self.archive.as_ref().and_then(|archive| archive.bytes().get(skipped_bytes..));
        let lines = bytes.unwrap_or_default().iter().rev().step_by(64);
        lines.take(FETCHED_LINES).for_each(|byte| prefetch(byte));
    }

    /// Fills a piece that has just been taken from its pool, in at least `capacity` bytes of memory.
    /// `table` writes the ids and the columns.
    pub fn write<E: From<TooLarge>>(
        &mut self,
        schema: &SchemaInfo,
        capacity: usize,
        directory: &mut Directory,
        table: impl FnOnce(&mut ArchiveWriter<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.idle.grow_to(capacity);
        let mut writer = ArchiveWriter::new(&mut self.idle, directory);
        table(&mut writer)?;
        writer.begin_resources()?;
        self.archive = Some(writer.finish_archive(schema, WorldId(0), false)?);
        Ok(())
    }

    /// Runs `decode` unless it has succeeded before.
    pub fn decode_once<E>(&self, decode: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
        if !self.has_decoded.load(Ordering::Relaxed) {
            decode()?;
            self.has_decoded.store(true, Ordering::Relaxed);
        }
        Ok(())
    }
}

impl Recycle for Piece {
    fn recycle(&mut self) {
        *self.has_decoded.get_mut() = false;
        if let Some(archive) = self.archive.take() {
            self.idle = archive.into_storage();
        }
    }
}
