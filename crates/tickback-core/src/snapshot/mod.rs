//! Saved state, read in place.

mod archive;
mod buffer;
mod column;
mod column_builder;
mod footprint;
mod held;
mod joining;
pub(crate) mod layout;
mod outline;
mod parts;
mod piece;
mod pieced_table;
mod readable;
mod references;
mod rewrite;
mod rope;
mod shared_table;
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
pub use footprint::Footprint;
pub use held::pieces;
pub use joining::write_joined_in;
pub(crate) use outline::{Outline, TableSink};
pub(crate) use parts::Parts;
pub(crate) use piece::Piece;
pub(crate) use pieced_table::PiecedTable;
pub use readable::{check_encoded, readable};
pub use references::Reference;
pub(crate) use references::push_rewritten;
pub(crate) use rewrite::Rewrite;
pub(crate) use rope::Rope;
pub(crate) use shared_table::{STOCKED_VERSIONS, SharedTable, TablePools};
pub use table::{Row, SnapshotIndex, Table};
pub use untrusted::UntrustedSnapshot;
pub(crate) use writer::{ArchiveWriter, Directory, TooLarge};

pub(crate) use crate::erased::{ColumnBytes, ColumnSink};
use crate::{Issuer, Limits, PersistentId, SchemaInfo, WorldId};
use archive::{RootArchive, SCOPED};
use joining::{Room, Sharing};

/// State that an adapter can only clone. It never leaves the process.
pub type Clones = std::sync::Arc<dyn std::any::Any + Send + Sync>;

/// A world's persistent state at one moment: an rkyv archive of archetype tables, read in place.
///
/// Every snapshot is sound. It was either captured, or has come through [`UntrustedSnapshot`].
/// Two snapshots are `==` when their bytes are, which includes the order of rows and tables.
///
/// Snapshots of a large world share what has not changed between them. Restoring, hashing and
/// cloning one then cost what differs. The first call that reads its tables, its resources or its
/// bytes makes one copy of the whole.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Health(u32);
/// # let schema = Schema::builder().component::<Health>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// let knight = store.spawn(&mut world, (Health(10),));
/// let before = store.capture(&world)?;
/// assert_eq!(before.find(knight).unwrap().get(), Some(Health(10)));
///
/// // A peer that has `before` needs only what has changed.
/// store.spawn(&mut world, (Health(3),));
/// let after = store.capture(&world)?;
/// assert_eq!(before.apply_delta(&after.delta_from(&before)?)?, after);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Snapshot {
    schema: SchemaInfo,
    /// All that it does not share.
    own: RootArchive,
    sharing: Option<Sharing>,
    /// Those of the store or the reader that it came from.
    pub(crate) limits: Limits,
    pub(crate) clones: Option<Clones>,
}

impl Snapshot {
    #[inline]
    fn new(schema: &SchemaInfo, own: RootArchive, limits: Limits) -> Self {
        Self { schema: schema.clone(), own, sharing: None, limits, clones: None }
    }

    /// The schema that describes it.
    pub fn schema(&self) -> &SchemaInfo {
        &self.schema
    }

    /// The world that it was captured from.
    pub fn world_id(&self) -> WorldId {
        WorldId(self.own.root().world.to_native())
    }

    /// Whether it holds only what a [`Scope`](crate::Scope) selected.
    pub fn is_scoped(&self) -> bool {
        self.own.root().flags.to_native() & SCOPED != 0
    }

    /// Its size when written out, without the header that [`to_bytes`](Self::to_bytes) adds.
    pub fn byte_len(&self) -> usize {
        self.parts().map_or(self.own.bytes().len(), |parts| parts.byte_len)
    }

    /// The number of entities.
    pub fn entity_count(&self) -> usize {
        self.pieced_tables().map(PiecedTable::len).sum()
    }

    /// The archetype tables in query order, empty ones too.
    #[inline]
    pub fn tables(&self) -> impl ExactSizeIterator<Item = Table<'_>> + Clone {
        self.archive().root().tables.iter().map(|table| Table::new(&self.schema, table))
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
        self.archive()
            .root()
            .resources
            .iter()
            .map(|column| Column::new(&self.schema, column, 1, None))
    }

    /// Decodes the resource `T`, if the schema has it and it is present.
    pub fn resource<T: 'static>(&self) -> Option<T> {
        let index = self.schema.index_of(TypeId::of::<T>())?;
        self.held_resource(index)?.typed()?.get(0)
    }

    /// Each issuer that has handed out ids, with the number in its next one.
    #[inline]
    pub fn counters(&self) -> impl ExactSizeIterator<Item = (Issuer, u64)> + Clone {
        let counters = self.own.root().counters.iter();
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
        Table::new(&self.schema, &self.archive().root().tables[index])
    }

    #[inline]
    pub(crate) fn archive_bytes(&self) -> &[u8] {
        self.archive().bytes()
    }

    /// It joins the parts, if there are any.
    #[inline]
    fn archive(&self) -> &RootArchive {
        self.sharing.as_ref().map_or(&self.own, |sharing| sharing.joined(self))
    }

    /// The same bytes under a schema with the same fingerprint. The caller checks the values.
    pub(crate) fn rebound(self, schema: &SchemaInfo) -> Self {
        Self { schema: schema.clone(), ..self }
    }
}

impl Clone for Snapshot {
    fn clone(&self) -> Self {
        self.copy_into(Storage::default(), Room::default)
    }
}

impl PartialEq for Snapshot {
    fn eq(&self, other: &Self) -> bool {
        self.has_same_parts(other).unwrap_or_else(|| self.archive_bytes() == other.archive_bytes())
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
