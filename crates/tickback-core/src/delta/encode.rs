//! Making a delta.

use std::fmt;

use foldhash::HashMap;

use super::error::SchemaMismatch;
use super::rows::{Run, predict_column, predict_resource};
use super::varint::{put, put_difference, put_size};
use super::{NEW_COUNTERS, NEW_DIRECTORY, NEW_IDENTITY, NEW_ROWS, SAME_ROWS, UNCHANGED, patch};
use crate::compare::{first_difference, for_each_differing_row, same_ids};
use crate::inspect::{Table, TypeIndex};
use crate::snapshot::ColumnBuilder;
use crate::{PersistentId, Snapshot};

/// Encodes bare deltas, for a container that has a version and checksums of its own. It keeps its
/// working memory between calls. For a delta that stands alone, use [`Snapshot::delta_from`].
#[derive(Default)]
pub struct DeltaEncoder {
    /// By table of the target, the base's table with the same types.
    twins: Vec<Option<usize>>,
    is_twin: Vec<bool>,
    /// The base's entities that do not stand in the same row of the twin table.
    moved: HashMap<PersistentId, (usize, usize)>,
    runs: Vec<Run>,
    predicted: ColumnBuilder,
}

fn are_twins(a: Table<'_>, b: Table<'_>) -> bool {
    a.holds_unsaved() == b.holds_unsaved() && a.types().eq(b.types())
}

fn resource_types(snapshot: &Snapshot) -> impl ExactSizeIterator<Item = TypeIndex> {
    snapshot.resources().map(|column| column.ty.index())
}

fn put_types(out: &mut Vec<u8>, types: impl ExactSizeIterator<Item = TypeIndex>) {
    put_size(out, types.len());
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
        for (index, table) in target.tables().enumerate() {
            self.encode_table(base, table, self.twins[index], out);
        }
        for column in target.resources() {
            predict_resource(base, column.ty, &mut self.predicted);
            patch::encode_column(self.predicted.bytes(), column.bytes, column.ty.has_tail, out);
        }
        Ok(())
    }

    fn find_twins(&mut self, base: &Snapshot, target: &Snapshot) {
        self.twins.clear();
        self.is_twin.clear();
        self.is_twin.resize(base.tables().len(), false);
        for (index, table) in target.tables().enumerate() {
            // From the same position on, where it nearly always is.
            let mut candidates =
                (index..self.is_twin.len()).chain(0..index.min(self.is_twin.len()));
            let twin = candidates
                .find(|other| !self.is_twin[*other] && are_twins(base.table(*other), table));
            if let Some(twin) = twin {
                self.is_twin[twin] = true;
            }
            self.twins.push(twin);
        }
    }

    fn find_moved(&mut self, base: &Snapshot, target: &Snapshot) {
        self.moved.clear();
        let twinned = self
            .twins
            .iter()
            .zip(target.tables())
            .filter_map(|(twin, table)| Some(((*twin)?, table.ids())));
        let alone = (0..self.is_twin.len())
            .filter(|index| !self.is_twin[*index])
            .map(|index| (index, &[][..]));
        for (index, new) in twinned.chain(alone) {
            let old = base.table(index).ids();
            let mut add = |row| _ = self.moved.insert(old[row], (index, row));
            for_each_differing_row(old, new, &mut add);
            (new.len()..old.len()).for_each(add);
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
        if !self.twins.iter().copied().eq((0..base.tables().len()).map(Some))
            || !resource_types(base).eq(resource_types(target))
        {
            out[flags] |= NEW_DIRECTORY;
            put_size(out, self.twins.len());
            for (twin, table) in self.twins.iter().zip(target.tables()) {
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
        base: &Snapshot,
        table: Table<'_>,
        twin: Option<usize>,
        out: &mut Vec<u8>,
    ) {
        if let Some(twin) =
            twin.map(|twin| base.table(twin)).filter(|twin| same_ids(twin.ids(), table.ids()))
        {
            let columns = twin.columns().zip(table.columns());
            if columns.clone().all(|(old, new)| old.bytes.has_same_bytes(&new.bytes)) {
                return out.push(UNCHANGED);
            }
            out.push(SAME_ROWS);
            return columns.for_each(|(old, new)| {
                patch::encode_column(old.bytes, new.bytes, new.ty.has_tail, out)
            });
        }
        out.push(NEW_ROWS);
        self.encode_rows(base, table.ids(), twin, out);
        for column in table.columns() {
            predict_column(base, &self.runs, column.ty, &mut self.predicted);
            patch::encode_column(self.predicted.bytes(), column.bytes, column.ty.has_tail, out);
        }
    }

    fn encode_rows(
        &mut self,
        base: &Snapshot,
        ids: &[PersistentId],
        twin: Option<usize>,
        out: &mut Vec<u8>,
    ) {
        let find = |row: usize| {
            let in_place = twin.filter(|twin| base.table(*twin).ids().get(row) == Some(&ids[row]));
            in_place.map(|twin| (twin, row)).or_else(|| self.moved.get(&ids[row]).copied())
        };
        self.runs.clear();
        let (mut row, mut previous) = (0, 0);
        while row < ids.len() {
            let from = find(row);
            let len = match from {
                Some((table, first)) => {
                    let (old, new) = (&base.table(table).ids()[first..], &ids[row..]);
                    let offset =
                        first_difference(bytemuck::cast_slice(old), bytemuck::cast_slice(new));
                    let len = offset.map_or(old.len().min(new.len()), |offset| {
                        offset / size_of::<PersistentId>()
                    });
                    put_size(out, len);
                    put_size(out, table + 1);
                    put_size(out, first);
                    len
                }
                None => {
                    let len = (row..ids.len()).take_while(|row| find(*row).is_none()).count();
                    put_size(out, len);
                    out.push(0);
                    for id in ids[row..row + len].iter().map(|id| id.to_bits()) {
                        put_difference(out, id.wrapping_sub(std::mem::replace(&mut previous, id)));
                    }
                    len
                }
            };
            self.runs.push(Run { from, len });
            row += len;
        }
        out.push(0);
    }
}

impl fmt::Debug for DeltaEncoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeltaEncoder").finish_non_exhaustive()
    }
}
