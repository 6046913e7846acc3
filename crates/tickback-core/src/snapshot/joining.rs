//! A snapshot that shares parts becomes one archive only when someone asks for whole columns.

use std::sync::{Mutex, OnceLock, PoisonError};

use super::archive::RootArchive;
use super::{
    ArchiveWriter, Column, Directory, Parts, PiecedTable, Snapshot, SnapshotBuffer, Storage,
    TooLarge,
};
use crate::pool::Pooled;

/// Memory to join a snapshot in.
#[derive(Default)]
pub(super) struct Room {
    pub storage: Storage,
    pub directory: Directory,
}

/// The room's storage moves into the joined archive, once.
pub(super) struct Sharing {
    pub parts: Pooled<Parts>,
    joined: OnceLock<RootArchive>,
    room: Mutex<Room>,
    capacity: usize,
}

impl Sharing {
    pub fn new(parts: Pooled<Parts>, room: Room) -> Self {
        let capacity = room.storage.capacity();
        Self { parts, joined: OnceLock::new(), room: Mutex::new(room), capacity }
    }

    /// That of its room.
    pub fn capacity(&self) -> usize {
        self.joined.get().map_or(self.capacity, RootArchive::capacity)
    }

    pub fn into_room(self) -> Room {
        let mut room = self.room.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let Some(joined) = self.joined.into_inner() {
            room.storage = joined.into_storage();
        }
        room
    }

    #[cold]
    pub fn joined(&self, snapshot: &Snapshot) -> &RootArchive {
        self.joined.get_or_init(|| {
            let mut room = self.room.lock().unwrap_or_else(PoisonError::into_inner);
            let Room { storage, directory } = &mut *room;
            storage.grow_to(self.parts.byte_len);
            join(snapshot, ArchiveWriter::new(storage, directory))
                .expect("its size was checked, and there is room")
        })
    }
}

/// Like [`Snapshot::write_bytes`], but it joins in `room`, so that the snapshot does not go on
/// holding a copy of the whole.
pub fn write_joined_in(room: &mut SnapshotBuffer, snapshot: &Snapshot, out: &mut Vec<u8>) {
    if snapshot.parts().is_none() {
        return snapshot.write_bytes(out);
    }
    room.copy_from(snapshot).write_bytes(out);
    room.clear();
}

fn join(snapshot: &Snapshot, mut writer: ArchiveWriter<'_>) -> Result<RootArchive, TooLarge> {
    writer.counters(snapshot.counters())?;
    snapshot.pieced_tables().try_for_each(|table| join_table(snapshot, table, &mut writer))?;
    writer.begin_resources()?;
    snapshot.held_resources().try_for_each(|column| join_column(snapshot, column, &mut writer))?;
    writer.finish_archive(&snapshot.schema, snapshot.world_id(), snapshot.is_scoped())
}

fn join_column(
    snapshot: &Snapshot,
    Column { ty, bytes }: Column<'_>,
    writer: &mut ArchiveWriter<'_>,
) -> Result<(), TooLarge> {
    let tails = snapshot.rope(bytes, bytes.tails);
    if tails.holes.is_empty() {
        return writer.copy_column(ty, bytes);
    }
    let (mut sink, mut end) = (writer.column(ty, bytes.rows, tails.byte_len())?, 0);
    sink.cells.put(bytes.cells);
    for row in 0..bytes.rows {
        end += snapshot.rope(bytes, bytes.tail(row)).byte_len() as u32;
        sink.ends.put(&end.to_le_bytes());
    }
    tails.for_each_slice(|bytes| sink.tails.put(bytes));
    Ok(())
}

fn join_table(
    snapshot: &Snapshot,
    table: PiecedTable<'_>,
    writer: &mut ArchiveWriter<'_>,
) -> Result<(), TooLarge> {
    let pieces = table.pieces().map(|(_, piece)| piece);
    let ids = pieces.clone().map(|piece| piece.ids());
    writer.begin_table_in_runs(table.len(), ids, table.holds_unsaved())?;
    let Some(shared) = table.shared() else {
        let mut columns = pieces.flat_map(|whole| whole.columns());
        return columns.try_for_each(|column| join_column(snapshot, column, writer));
    };
    for (ty, tails_len) in table.types().zip(shared.tails_lens()) {
        let mut sink = writer.column(snapshot.schema.get(ty), table.len(), *tails_len)?;
        let columns = pieces.clone().filter_map(|piece| piece.column_of(ty));
        columns.for_each(|column| sink.append(column.bytes));
    }
    Ok(())
}
