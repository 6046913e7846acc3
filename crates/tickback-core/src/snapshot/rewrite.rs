//! Writing a snapshot out of another one's tables.

use super::{ArchiveWriter, Column, Directory, Snapshot, Storage, Table, TooLarge};
use crate::{Issuer, Limits, SchemaInfo, WorldId};

/// A snapshot to be written into new memory. Start from [`of`](Self::of) and set what differs.
pub(crate) struct Rewrite<'a> {
    pub schema: &'a SchemaInfo,
    pub world: WorldId,
    pub is_scoped: bool,
    pub limits: Limits,
    /// The bytes to allocate up front, where the size is known.
    pub capacity: usize,
}

impl<'a> Rewrite<'a> {
    pub fn of(original: &'a Snapshot) -> Self {
        Self {
            schema: original.schema(),
            world: original.world_id(),
            is_scoped: original.is_scoped(),
            limits: original.limits,
            capacity: 0,
        }
    }

    /// `contents` writes the tables and then the resources.
    pub fn write<E: From<TooLarge>>(
        self,
        counters: impl Iterator<Item = (Issuer, u64)>,
        contents: impl FnOnce(&mut ArchiveWriter<'_>) -> Result<(), E>,
    ) -> Result<Snapshot, E> {
        let (mut storage, mut directory) =
            (Storage::with_capacity(self.capacity), Directory::default());
        let mut writer = ArchiveWriter::new(&mut storage, &mut directory);
        writer.counters(counters)?;
        contents(&mut writer)?;
        Ok(writer.finish(self.schema, self.world, self.is_scoped, self.limits)?)
    }
}

impl ArchiveWriter<'_> {
    pub fn copy_table(&mut self, table: Table<'_>) -> Result<(), TooLarge> {
        self.begin_table(table.ids(), table.holds_unsaved())?;
        table.columns().try_for_each(|column| self.copy_column(column.ty, column.bytes))
    }

    /// Ends the tables, as `begin_resources` does.
    pub fn copy_resources<'c>(
        &mut self,
        mut resources: impl Iterator<Item = Column<'c>>,
    ) -> Result<(), TooLarge> {
        self.begin_resources()?;
        resources.try_for_each(|column| self.copy_column(column.ty, column.bytes))
    }
}
