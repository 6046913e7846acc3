//! Applying a delta that may come from anywhere.

use std::fmt;

use super::patch::Patcher;
use super::rows::{Run, predict_column, predict_resource};
use super::varint::{Input, out_of_range};
use super::{NEW_COUNTERS, NEW_DIRECTORY, NEW_IDENTITY, NEW_ROWS, SAME_ROWS, UNCHANGED};
use crate::inspect::TypeIndex;
use crate::snapshot::{ArchiveWriter, ColumnBuilder, Directory};
use crate::{
    DecodeError, Issuer, Limits, PersistentId, SchemaInfo, Snapshot, SnapshotBuffer, WorldId,
};

/// Applies the bare deltas of a [`DeltaEncoder`](super::DeltaEncoder). It keeps its working memory
/// between calls. For a delta that stands alone, use [`Snapshot::apply_delta`].
#[derive(Default)]
pub struct DeltaDecoder {
    limits: Limits,
    directory: Directory,
    tables: Vec<TableHead>,
    counters: Vec<(Issuer, u64)>,
    types: Vec<TypeIndex>,
    ids: Vec<PersistentId>,
    runs: Vec<Run>,
    predicted: ColumnBuilder,
    patcher: Patcher,
}

enum TableHead {
    Twin(usize),
    New { holds_unsaved: bool, types: Vec<TypeIndex> },
}

/// What the result may still take. A row of the base is used at most once, so a few bytes of delta
/// cannot multiply the base.
struct Budget {
    base_rows: usize,
    base_bytes: usize,
    used_bytes: u64,
}

fn spend(left: &mut usize, amount: usize) -> Result<(), DecodeError> {
    *left = left
        .checked_sub(amount)
        .ok_or_else(|| DecodeError::malformed("the delta uses a part of the base twice"))?;
    Ok(())
}

fn read_types(input: &mut Input<'_>, schema: &SchemaInfo) -> Result<Vec<TypeIndex>, DecodeError> {
    let types =
        (0..input.count()?).map(|_| Ok(TypeIndex(input.below(schema.types().len())? as u32)));
    let types = types.collect::<Result<Vec<_>, DecodeError>>()?;
    if types.is_sorted_by(|a, b| a < b) { Ok(types) } else { Err(out_of_range()) }
}

impl DeltaDecoder {
    /// A decoder whose results keep to `limits`.
    pub fn with_limits(limits: Limits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// Puts the snapshot that `body` makes of `base` into `buffer`, checked like any from outside.
    ///
    /// A body does not say which base it is for. Applied to another, it gives an error or a sound
    /// but wrong snapshot.
    ///
    /// # Errors
    /// If the body or the result is unsound. The buffer is then empty.
    pub fn apply_body<'b>(
        &mut self,
        base: &Snapshot,
        body: &[u8],
        buffer: &'b mut SnapshotBuffer,
    ) -> Result<&'b Snapshot, DecodeError> {
        let mut directory = std::mem::take(&mut self.directory);
        let storage = buffer.storage();
        storage.try_grow_to(base.byte_len())?;
        let built = self.build(base, Input(body), ArchiveWriter::new(storage, &mut directory));
        self.directory = directory;
        buffer.hold_checked(built?, self.limits)
    }

    fn build(
        &mut self,
        base: &Snapshot,
        mut input: Input<'_>,
        mut writer: ArchiveWriter<'_>,
    ) -> Result<Snapshot, DecodeError> {
        let schema = base.schema();
        let flags = input.at_most(usize::from(NEW_IDENTITY | NEW_COUNTERS | NEW_DIRECTORY))? as u8;
        let (world, is_scoped) = match flags & NEW_IDENTITY {
            0 => (base.world_id(), base.is_scoped()),
            _ => (WorldId(input.number()?), input.at_most(1)? == 1),
        };
        self.counters.clear();
        if flags & NEW_COUNTERS == 0 {
            self.counters.extend(base.counters());
        } else {
            for _ in 0..input.at_most(1 << 16)? {
                self.counters
                    .push((Issuer(input.at_most(u16::MAX.into())? as u16), input.number()?));
            }
        }
        writer.counters(self.counters.iter().copied())?;
        let new_resources = self.read_directory(base, &mut input, flags & NEW_DIRECTORY != 0)?;

        let mut budget =
            Budget { base_rows: base.entity_count(), base_bytes: base.byte_len(), used_bytes: 0 };
        for index in 0..self.tables.len() {
            self.build_table(base, index, &mut input, &mut writer, &mut budget)?;
        }
        writer.begin_resources()?;
        self.types.clear();
        match new_resources {
            Some(types) => self.types.extend(types),
            None => self.types.extend(base.resources().map(|column| column.ty.index())),
        }
        for ty in self.types.iter().map(|ty| schema.get(*ty)) {
            budget.used_bytes += ty.size as u64;
            self.limits.check_bytes(budget.used_bytes)?;
            self.predicted.try_reserve(ty.size)?;
            predict_resource(base, ty, &mut self.predicted);
            writer
                .copy_column(ty, self.patcher.apply_column(ty, &mut self.predicted, &mut input)?)?;
        }
        if !input.0.is_empty() {
            return Err(DecodeError::malformed("bytes follow the delta"));
        }
        Ok(writer.finish(schema, world, is_scoped, self.limits)?)
    }

    /// Returns the resources, if they are listed.
    fn read_directory(
        &mut self,
        base: &Snapshot,
        input: &mut Input<'_>,
        is_new: bool,
    ) -> Result<Option<Vec<TypeIndex>>, DecodeError> {
        self.tables.clear();
        if !is_new {
            self.tables.extend((0..base.tables().len()).map(TableHead::Twin));
            return Ok(None);
        }
        let mut is_twin = vec![false; base.tables().len()];
        for _ in 0..self.limits.check_tables(input.number()?)? {
            self.tables.push(match input.below(is_twin.len() + 2)? {
                code @ ..2 => TableHead::New {
                    holds_unsaved: code == 1,
                    types: read_types(input, base.schema())?,
                },
                code if std::mem::replace(&mut is_twin[code - 2], true) => {
                    return Err(out_of_range());
                }
                code => TableHead::Twin(code - 2),
            });
        }
        read_types(input, base.schema()).map(Some)
    }

    fn build_table(
        &mut self,
        base: &Snapshot,
        index: usize,
        input: &mut Input<'_>,
        writer: &mut ArchiveWriter<'_>,
        budget: &mut Budget,
    ) -> Result<(), DecodeError> {
        self.types.clear();
        let (twin, holds_unsaved) = match &self.tables[index] {
            TableHead::Twin(twin) => {
                self.types.extend(base.table(*twin).types());
                (Some(*twin), base.table(*twin).holds_unsaved())
            }
            TableHead::New { holds_unsaved, types } => {
                self.types.extend(types);
                (None, *holds_unsaved)
            }
        };
        self.runs.clear();
        self.ids.clear();
        match (input.byte()?, twin) {
            (UNCHANGED, Some(twin)) => return Ok(writer.copy_table(base.table(twin))?),
            (SAME_ROWS, Some(twin)) => {
                self.ids.extend_from_slice(base.table(twin).ids());
                self.runs.push(Run { from: Some((twin, 0)), len: self.ids.len() });
            }
            (NEW_ROWS, _) => self.read_rows(base, input, budget)?,
            _ => return Err(out_of_range()),
        }

        // A new row costs the delta a byte, however wide it is.
        let types = self.types.iter().map(|ty| base.schema().get(*ty));
        let row_bytes = 8 + types.clone().map(|ty| ty.row_bytes() as u64).sum::<u64>();
        let table_bytes = row_bytes.saturating_mul(self.ids.len() as u64);
        budget.used_bytes = budget.used_bytes.saturating_add(table_bytes);
        self.limits.check_bytes(budget.used_bytes)?;

        writer.begin_table(&self.ids, holds_unsaved)?;
        for ty in types {
            for (Run { len, .. }, (table, row)) in
                self.runs.iter().filter_map(|run| Some((run, run.from?)))
            {
                if let Some(column) = base.table(table).column_of(ty.index()) {
                    spend(
                        &mut budget.base_bytes,
                        column.bytes.tail_start(row + len) - column.bytes.tail_start(row),
                    )?;
                }
            }
            self.predicted.try_reserve(self.ids.len() * ty.size)?;
            predict_column(base, &self.runs, ty, &mut self.predicted);
            writer.copy_column(ty, self.patcher.apply_column(ty, &mut self.predicted, input)?)?;
        }
        Ok(())
    }

    fn read_rows(
        &mut self,
        base: &Snapshot,
        input: &mut Input<'_>,
        budget: &mut Budget,
    ) -> Result<(), DecodeError> {
        let mut previous = 0u64;
        loop {
            let len = self.limits.check_entities(input.number()?)?;
            if len == 0 {
                return Ok(());
            }
            self.limits.check_entities(self.ids.len() as u64 + len as u64)?;
            let from = match input.at_most(base.tables().len())?.checked_sub(1) {
                Some(table) => {
                    let ids = base.table(table).ids();
                    let first =
                        input.at_most(ids.len().checked_sub(len).ok_or_else(out_of_range)?)?;
                    spend(&mut budget.base_rows, len)?;
                    self.ids.extend_from_slice(&ids[first..first + len]);
                    Some((table, first))
                }
                None => {
                    for _ in 0..len {
                        previous = previous.wrapping_add(input.difference()?);
                        self.ids.push(PersistentId::from_bits(previous));
                    }
                    None
                }
            };
            self.runs.push(Run { from, len });
        }
    }
}

impl fmt::Debug for DeltaDecoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeltaDecoder").field("limits", &self.limits).finish_non_exhaustive()
    }
}
