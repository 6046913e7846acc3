//! Saved state, read in place.

mod archive;
mod buffer;
mod column;
mod column_builder;
pub(crate) mod layout;
mod outline;
mod readable;
mod references;
mod rewrite;
mod table;
mod unique;
mod untrusted;
mod writer;

use std::any::TypeId;
use std::fmt;

pub(crate) use archive::Storage;
pub use buffer::SnapshotBuffer;
pub use column::{Column, TypedColumn};
pub(crate) use column_builder::ColumnBuilder;
pub(crate) use outline::{Outline, TableSink};
pub use readable::{check_encoded, readable};
pub use references::Reference;
pub(crate) use references::push_rewritten;
pub(crate) use rewrite::Rewrite;
pub use table::{Row, SnapshotIndex, Table};
pub use untrusted::UntrustedSnapshot;
pub(crate) use writer::{ArchiveWriter, Directory, TooLarge};

pub(crate) use crate::erased::{ColumnBytes, ColumnSink};
use crate::{Issuer, Limits, PersistentId, SchemaInfo, WorldId};
use archive::{RootArchive, SCOPED};

/// A world's persistent state at one moment: an rkyv archive of archetype tables, read in place.
///
/// Every snapshot is sound. It was either captured, or has come through [`UntrustedSnapshot`].
/// Two snapshots are `==` when their bytes are, which includes the order of rows and tables.
pub struct Snapshot {
    schema: SchemaInfo,
    archive: RootArchive,
    /// Those of the store or the reader that it came from.
    pub(crate) limits: Limits,
}

impl Snapshot {
    /// The schema that describes it.
    pub fn schema(&self) -> &SchemaInfo {
        &self.schema
    }

    /// The world that it was captured from.
    pub fn world_id(&self) -> WorldId {
        WorldId(self.archive.root().world.to_native())
    }

    /// Whether it holds only what a [`Scope`](crate::Scope) selected.
    pub fn is_scoped(&self) -> bool {
        self.archive.root().flags.to_native() & SCOPED != 0
    }

    /// Its size when written out, without the header that [`to_bytes`](Self::to_bytes) adds.
    pub fn byte_len(&self) -> usize {
        self.archive.bytes().len()
    }

    /// The number of entities.
    pub fn entity_count(&self) -> usize {
        self.tables().map(|table| table.len()).sum()
    }

    /// The archetype tables in query order, empty ones too.
    #[inline]
    pub fn tables(&self) -> impl ExactSizeIterator<Item = Table<'_>> + Clone {
        self.archive.root().tables.iter().map(|table| Table::new(&self.schema, table))
    }

    /// The entities in query order.
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.tables().flat_map(Table::rows)
    }

    /// The entities' ids in query order.
    pub fn ids(&self) -> impl Iterator<Item = PersistentId> {
        self.tables().flat_map(|table| table.ids()).copied()
    }

    /// Finds an entity by scanning the ids. For many look-ups, build an [`index`](Self::index).
    pub fn find(&self, id: PersistentId) -> Option<Row<'_>> {
        self.tables()
            .find_map(|table| table.row(table.ids().iter().position(|other| *other == id)?))
    }

    /// Builds a map from ids to entities.
    pub fn index(&self) -> SnapshotIndex<'_> {
        SnapshotIndex::new(self)
    }

    /// The resources that are present, sorted by name, each as a column of one row.
    #[inline]
    pub fn resources(&self) -> impl ExactSizeIterator<Item = Column<'_>> + Clone {
        self.archive.root().resources.iter().map(|column| Column::new(&self.schema, column, 1))
    }

    /// Decodes the resource `T`, if the schema has it and it is present.
    pub fn resource<T: 'static>(&self) -> Option<T> {
        let index = self.schema.index_of(TypeId::of::<T>())?;
        self.resources().find(|column| column.saved_type().index() == index)?.typed()?.get(0)
    }

    /// Each issuer that has handed out ids, with the number in its next one.
    #[inline]
    pub fn counters(&self) -> impl ExactSizeIterator<Item = (Issuer, u64)> + Clone {
        let counters = self.archive.root().counters.iter();
        counters
            .map(|counter| (Issuer(counter.issuer.to_native() as u16), counter.next.to_native()))
    }

    /// A copy that belongs to another world, for loading a level or a save into it on purpose.
    #[must_use]
    pub fn with_world_id(&self, world: WorldId) -> Self {
        let rewrite = Rewrite { world, capacity: self.byte_len(), ..Rewrite::of(self) };
        let copy = rewrite.write(self.counters(), |writer| {
            self.tables().try_for_each(|table| writer.copy_table(table))?;
            writer.copy_resources(self.resources())
        });
        copy.expect("a copy is as large as the original")
    }

    #[inline]
    pub(crate) fn table(&self, index: usize) -> Table<'_> {
        Table::new(&self.schema, &self.archive.root().tables[index])
    }

    #[inline]
    pub(crate) fn archive_bytes(&self) -> &[u8] {
        self.archive.bytes()
    }

    /// The same bytes under a schema with the same fingerprint. The caller checks the values.
    pub(crate) fn rebound(self, schema: &SchemaInfo) -> Self {
        Self { schema: schema.clone(), ..self }
    }
}

impl Clone for Snapshot {
    fn clone(&self) -> Self {
        let archive = self.archive.copy_into(Storage::default());
        Self { schema: self.schema.clone(), archive, limits: self.limits }
    }
}

impl PartialEq for Snapshot {
    fn eq(&self, other: &Self) -> bool {
        self.archive_bytes() == other.archive_bytes()
    }
}

impl Eq for Snapshot {}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot")
            .field("world", &self.world_id())
            .field("entities", &self.entity_count())
            .field("bytes", &self.byte_len())
            .field("hash", &self.state_hash())
            .finish()
    }
}

#[cfg(test)]
mod tests;
