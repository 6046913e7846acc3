//! Making a delta.

use std::fmt;

use super::error::SchemaMismatch;
use super::patch::{Patcher, Span};
use super::rows::{RowFinder, Run};
use super::varint::{put, put_size};
use super::{NEW_COUNTERS, NEW_DIRECTORY, NEW_IDENTITY, NEW_ROWS, SAME_ROWS, UNCHANGED};
use crate::Snapshot;
use crate::inspect::{Column, Row, Table, TypeIndex};
use crate::snapshot::{ColumnBytes, PiecedTable};

/// Encodes bare deltas, for a container that has a version and checksums of its own. It keeps its
/// working memory between calls. For a delta that stands alone, use [`Snapshot::delta_from`].
#[derive(Default)]
pub struct DeltaEncoder {
    /// By table of the target, the base's table with the same types.
    twins: Vec<Option<usize>>,
    is_twin: Vec<bool>,
    rows: RowFinder,
    patcher: Patcher,
}

fn are_twins(a: Table<'_>, b: Table<'_>) -> bool {
    a.holds_unsaved() == b.holds_unsaved() && a.types().eq(b.types())
}

fn resource_types(snapshot: &Snapshot) -> impl Iterator<Item = TypeIndex> + Clone {
    snapshot.held_resources().map(|column| column.ty.index())
}

fn put_types(out: &mut Vec<u8>, types: impl Iterator<Item = TypeIndex> + Clone) {
    put_size(out, types.clone().count());
    types.for_each(|ty| put_size(out, ty.get()));
}

impl DeltaEncoder {
    /// Appends the body that turns `base` into `target`. Whether a decoder accepts the target is
    /// for [`Snapshot::check`] to say.
    ///
    /// # Errors
    /// If the two have different schemas.
    pub fn encode_body(
        &mut self,
        base: &Snapshot,
        target: &Snapshot,
        out: &mut Vec<u8>,
    ) -> Result<(), SchemaMismatch> {
        if base.schema().fingerprint() != target.schema().fingerprint() {
            return Err(SchemaMismatch::of(base, target));
        }
        self.find_twins(base, target);
        self.find_moved(base, target);
        self.encode_head(base, target, out);
        for (index, table) in target.pieced_tables().enumerate() {
            self.encode_table([base, target], table, self.twins[index], out);
        }
        for Column { ty, bytes } in target.held_resources() {
            let predicted = base.held_resource(ty.index()).map(|column| (column.bytes, 0));
            let span = Span { first: 0, len: 1, actual: (bytes, 0), predicted };
            let is_shared = predicted.is_some_and(|(old, _)| std::ptr::eq(old.cells, bytes.cells))
                && !bytes.cells.is_empty();
            let spans = (!is_shared).then_some(span).into_iter();
            self.patcher.encode_column([base, target], (ty, 1), spans, out);
        }
        Ok(())
    }

    fn find_twins(&mut self, base: &Snapshot, target: &Snapshot) {
        self.twins.clear();
        self.is_twin.clear();
        self.is_twin.resize(base.own_tables().len(), false);
        for (index, table) in target.own_tables().enumerate() {
            // From the same position on, where it nearly always is.
            let mut candidates =
                (index..self.is_twin.len()).chain(0..index.min(self.is_twin.len()));
            let twin = candidates
                .find(|other| !self.is_twin[*other] && are_twins(base.own_table(*other), table));
            if let Some(twin) = twin {
                self.is_twin[twin] = true;
            }
            self.twins.push(twin);
        }
    }

    fn find_moved(&mut self, base: &Snapshot, target: &Snapshot) {
        self.rows.clear();
        let twinned = self.twins.iter().zip(target.pieced_tables());
        let twinned = twinned.filter_map(|(twin, table)| Some(((*twin)?, Some(table))));
        let alone = (0..self.is_twin.len()).filter(|index| !self.is_twin[*index]);
        for (index, new) in twinned.chain(alone.map(|index| (index, None))) {
            self.rows.add_base_table(index, base.pieced_table(index), new);
        }
    }

    fn encode_head(&self, base: &Snapshot, target: &Snapshot, out: &mut Vec<u8>) {
        let flags = out.len();
        out.push(0);
        if (base.world_id(), base.is_scoped()) != (target.world_id(), target.is_scoped()) {
            out[flags] |= NEW_IDENTITY;
            put(out, target.world_id().0);
            out.push(target.is_scoped().into());
        }
        if !base.counters().eq(target.counters()) {
            out[flags] |= NEW_COUNTERS;
            put_size(out, target.counters().len());
            for (issuer, next) in target.counters() {
                put(out, issuer.0.into());
                put(out, next);
            }
        }
        if !self.twins.iter().copied().eq((0..base.own_tables().len()).map(Some))
            || !resource_types(base).eq(resource_types(target))
        {
            out[flags] |= NEW_DIRECTORY;
            put_size(out, self.twins.len());
            for (twin, table) in self.twins.iter().zip(target.own_tables()) {
                put_size(out, twin.map_or(usize::from(table.holds_unsaved()), |twin| twin + 2));
                if twin.is_none() {
                    put_types(out, table.types());
                }
            }
            put_types(out, resource_types(target));
        }
    }

    fn encode_table(
        &mut self,
        snapshots @ [base, _]: [&Snapshot; 2],
        table: PiecedTable<'_>,
        twin: Option<usize>,
        out: &mut Vec<u8>,
    ) {
        let (start, has_same_rows) = (out.len(), self.rows.find(base, table, twin));
        out.push(if has_same_rows { SAME_ROWS } else { NEW_ROWS });
        if !has_same_rows {
            self.rows.encode(table, out);
        }
        let mut empty_patches = 0;
        for ty in table.types().map(|ty| base.schema().get(ty)) {
            let spans = self.rows.unshared().iter().map(|&(first, Run { from, len })| {
                let actual = cell_at(table.row(first), ty.index()).expect("the table has the row");
                let old = from.and_then(|(table, row)| base.pieced_table(table).row(row));
                Span { first, len, actual, predicted: cell_at(old, ty.index()) }
            });
            self.patcher.encode_column(snapshots, (ty, table.len()), spans, out);
            empty_patches += usize::from(table.len() * ty.size > 0) + usize::from(ty.has_tail);
        }
        // Each part of a patch that changes nothing is one byte, and any other is longer.
        if has_same_rows && out.len() == start + 1 + empty_patches {
            out.truncate(start);
            out.push(UNCHANGED);
        }
    }
}

/// The piece of a column that holds a row's value, and the row's position in it.
fn cell_at(row: Option<Row<'_>>, ty: TypeIndex) -> Option<(ColumnBytes<'_>, usize)> {
    Some((row?.table().column_of(ty)?.bytes, row?.index()))
}

impl fmt::Debug for DeltaEncoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeltaEncoder").finish_non_exhaustive()
    }
}
