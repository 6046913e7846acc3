//! Making snapshots of a chain's states that share what the deltas between them have left alone.

use super::chain::Chain;
use super::pages::Pager;
use super::pieces::{Cutter, piece_rows};
use super::unpacked::UnpackedTable;
use crate::hash::Hasher;
use crate::inspect::{Column, Table, TypeIndex};
use crate::pool::Pool;
use crate::snapshot::{ArchiveWriter, Directory, Parts};
use crate::{DecodeError, Limits, Snapshot, SnapshotBuffer};

/// Whether a chain would hold any of this snapshot, which shares nothing, in pieces or pages.
pub(super) fn is_worth_cutting(snapshot: &Snapshot) -> bool {
    let (schema, mut types) = (snapshot.schema(), Vec::new());
    let is_large = |it: Column<'_>| piece_rows(schema, &[it.ty.index()], 1, it.bytes.tails.len());
    let is_cut = |table: Table<'_>| {
        types.clear();
        types.extend(table.types());
        let tails_len = table.columns().map(|column| column.bytes.tails.len()).sum();
        piece_rows(schema, &types, table.len(), tails_len).is_some()
    };
    schema.holds_paged()
        || snapshot.own_tables().any(is_cut)
        || snapshot.own_resources().any(|column| is_large(column).is_some())
}

#[derive(Default)]
pub(super) struct Sharer {
    pager: Pager,
    pool: Pool<Parts>,
    directory: Directory,
    types: Vec<TypeIndex>,
}

impl Sharer {
    /// Puts the chain's state into `buffer`, checked like any from outside. `sound` is any checked
    /// snapshot, best the last. `is_step` says that one delta lies between the last and this.
    ///
    /// After an error the chain must be begun again.
    pub fn build(
        &mut self,
        chain: &mut Chain,
        (sound, is_step): (Option<&Snapshot>, bool),
        buffer: &mut SnapshotBuffer,
        limits: Limits,
    ) -> Result<(), DecodeError> {
        buffer.clear();
        let Self { pager, pool, directory, types } = self;
        let mut shared = pool.take();
        let parts = shared.sole();
        parts.byte_len = chain.packed_bytes(limits)?;

        let (schema, tables, resources, heap) = chain.split()?;
        let hasher = Hasher::new();
        let mut cutter = Cutter { schema, heap, directory, hasher, types, limits, is_step };
        for (position, table) in tables.enumerate() {
            cutter.refresh(table)?;
            parts.tables.extend(table.past.shared.clone().map(|shared| (position, shared)));
        }
        for resource in resources {
            cutter.refresh(resource)?;
            let ty = resource.columns[0].ty;
            parts.resources.extend(resource.past.shared.clone().map(|shared| (ty, shared)));
        }
        if parts.all().next().is_none() && !schema.holds_paged() {
            return chain.pack_into(buffer, directory, limits).map(drop);
        }

        pager.begin();
        // It asks for the smaller memory, and the writer lets that grow as far as it must.
        let writer = ArchiveWriter::new(buffer.storage_for(Some(0)), directory);
        let is_own = |table: &UnpackedTable| table.past.shared.is_none();
        let own = chain.pack(writer, limits, is_own, |ty, column, ids, heap, writer| {
            match ty.holds_paged {
                true => pager.pack((ty, column, ids), heap, limits, writer),
                false => column.pack((ty, 0..ids.len()), heap, writer),
            }
        })?;
        pager.finish();
        chain.split()?.3.settle();
        place_holes(pager, &own);
        parts.holes.append(&mut pager.holes);
        let checked = buffer.hold_with(own, Some(shared)).check_unshared(sound);
        checked.inspect_err(|_| buffer.clear())
    }
}

/// Makes the holes' offsets count from the start of the archive, now that it no longer moves.
fn place_holes(pager: &mut Pager, own: &Snapshot) {
    let columns = own.own_tables().flat_map(Table::columns).chain(own.own_resources());
    let mut first = 0;
    for (column, &end) in columns.filter(|it| it.ty.holds_paged).zip(&pager.column_ends) {
        let start = column.bytes.tails.as_ptr().addr() - own.own_bytes().as_ptr().addr();
        let holes = &mut pager.holes[std::mem::replace(&mut first, end)..end];
        holes.iter_mut().for_each(|hole| hole.offset += start);
    }
}
