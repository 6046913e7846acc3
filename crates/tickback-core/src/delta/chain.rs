//! Reading deltas into a state that they change in place.

use std::ops::Range;

use super::rows::Run;
use super::unpacked::{Heap, UnpackedColumn, UnpackedTable};
use super::varint::{Input, out_of_range};
use super::{NEW_COUNTERS, NEW_DIRECTORY, NEW_IDENTITY, NEW_ROWS, SAME_ROWS, UNCHANGED};
use crate::hash::RESOURCE_ROW;
use crate::inspect::{SavedType, TypeIndex};
use crate::snapshot::layout::{Cursor, Part};
use crate::snapshot::{ArchiveWriter, Directory};
use crate::{
    DecodeError, Issuer, Limits, PersistentId, SchemaInfo, Snapshot, SnapshotBuffer, WorldId,
};

/// A table, and while a delta is applied, what it was in the base.
#[derive(Default)]
struct Slot {
    table: UnpackedTable,
    base_rows: usize,
    /// Once it has been edited, the base's other rows are its own and no other table's.
    is_edited: bool,
    /// The base's rows that have lost their places, and where each run of them starts in `displaced`.
    displaced_runs: Vec<(Range<usize>, usize)>,
    displaced: UnpackedTable,
}

impl Slot {
    /// Where `rows` of the base's table are now.
    fn base(&self, rows: Range<usize>) -> Result<(&UnpackedTable, Range<usize>), DecodeError> {
        if !self.is_edited {
            return Ok((&self.table, rows));
        }
        let at = self.displaced_runs.partition_point(|(run, _)| run.end < rows.end);
        let found = self.displaced_runs.get(at).filter(|(run, _)| run.start <= rows.start);
        let (run, start) = found.ok_or_else(used_twice)?;
        let start = start + rows.start - run.start;
        Ok((&self.displaced, start..start + rows.len()))
    }

    fn displace(&mut self, schema: &SchemaInfo, rows: Range<usize>) -> Result<(), DecodeError> {
        let start = self.displaced.ids.len();
        if !rows.is_empty() {
            self.displaced.resize(schema, start + rows.len())?;
            self.displaced.copy_rows(schema, start, &self.table, rows.clone());
            self.displaced_runs.push((rows, start));
        }
        Ok(())
    }
}

/// What a delta may still take. A row of the base is used at most once, so a few bytes of delta
/// cannot multiply the base.
struct Budget {
    limits: Limits,
    base_rows: usize,
    base_tails: usize,
    used_bytes: u64,
}

impl Budget {
    fn use_bytes(&mut self, bytes: u64) -> Result<(), DecodeError> {
        self.used_bytes = self.used_bytes.saturating_add(bytes);
        self.limits.check_bytes(self.used_bytes).map(drop)
    }
}

fn used_twice() -> DecodeError {
    DecodeError::malformed("the delta uses a part of the base twice")
}

fn spend(left: &mut usize, amount: usize) -> Result<(), DecodeError> {
    *left = left.checked_sub(amount).ok_or_else(used_twice)?;
    Ok(())
}

fn read_types(input: &mut Input<'_>, schema: &SchemaInfo) -> Result<Vec<TypeIndex>, DecodeError> {
    let types =
        (0..input.count()?).map(|_| Ok(TypeIndex(input.below(schema.types().len())? as u32)));
    let types = types.collect::<Result<Vec<_>, DecodeError>>()?;
    if types.is_sorted_by(|a, b| a < b) { Ok(types) } else { Err(out_of_range()) }
}

/// Nothing in it has been checked but its size. It is sound only while it has a schema.
#[derive(Default)]
pub(super) struct Chain {
    schema: Option<SchemaInfo>,
    world: u64,
    is_scoped: bool,
    counters: Vec<(Issuer, u64)>,
    /// While a delta is applied, the base's tables and then the new ones.
    slots: Vec<Slot>,
    /// Each a table of one column and one row.
    resources: Vec<UnpackedTable>,
    heap: Heap,
    // Working memory, kept for its capacity.
    /// The result's tables, as slots.
    order: Vec<usize>,
    runs: Vec<Run>,
    newcomers: UnpackedTable,
}

/// A chain's schema, its tables, its resources and their tails.
type Split<'a, T> = (&'a SchemaInfo, T, &'a mut [UnpackedTable], &'a mut Heap);

fn not_begun() -> DecodeError {
    DecodeError::malformed("a delta has no base")
}

impl Chain {
    pub fn begin(&mut self, base: &Snapshot) {
        (self.world, self.is_scoped) = (base.world_id().0, base.is_scoped());
        self.counters.clear();
        self.counters.extend(base.counters());
        self.heap.clear();
        self.slots.resize_with(base.pieced_tables().len(), Slot::default);
        for (slot, table) in self.slots.iter_mut().zip(base.pieced_tables()) {
            slot.table.unpack(base, table, &mut self.heap);
        }
        self.resources.resize_with(base.held_resources().count(), UnpackedTable::default);
        for (own, column) in self.resources.iter_mut().zip(base.held_resources()) {
            own.reset(false, [column.ty.index()].into_iter());
            own.ids.extend(RESOURCE_ROW);
            own.columns[0].append(base, column, &mut self.heap);
        }
        self.heap.note_tidy();
        self.schema = Some(base.schema().clone());
    }

    pub fn apply(&mut self, mut input: Input<'_>, limits: Limits) -> Result<(), DecodeError> {
        let schema = self.schema.take().ok_or_else(not_begun)?;
        let flags = self.read_head(&mut input)?;
        let base_tables = self.slots.len();
        for slot in &mut self.slots {
            (slot.base_rows, slot.is_edited) = (slot.table.ids.len(), false);
        }
        let base_rows = self.slots.iter().map(|slot| slot.base_rows).sum();
        let mut budget = Budget { limits, base_rows, base_tails: self.heap.len(), used_bytes: 0 };
        self.order.clear();
        match flags & NEW_DIRECTORY {
            0 => self.order.extend(0..base_tables),
            _ => self.read_directory(&schema, &mut input, limits)?,
        }
        for position in 0..self.order.len() {
            self.edit_table(&schema, (self.order[position], base_tables), &mut input, &mut budget)?;
        }
        for resource in &mut self.resources {
            budget.use_bytes(schema.get(resource.columns[0].ty).size as u64)?;
            resource.resize(&schema, 1)?;
            resource.patch(&schema, &mut self.heap, &mut input, |bytes| budget.use_bytes(bytes))?;
        }
        if !input.0.is_empty() {
            return Err(DecodeError::malformed("bytes follow the delta"));
        }
        if flags & NEW_DIRECTORY != 0 {
            let slots = self.order.iter().map(|at| std::mem::take(&mut self.slots[*at]));
            self.slots = slots.collect();
        }
        self.release_unused();
        self.schema = Some(schema);
        if self.heap.is_untidy() {
            self.tidy(limits).inspect_err(|_| self.schema = None)?;
        }
        Ok(())
    }

    /// Rows that pass from table to table would otherwise leave their memory behind in each.
    fn release_unused(&mut self) {
        let (mut used, mut held) = (0, 0);
        for Slot { table, displaced, .. } in &self.slots {
            let [own_used, own_held] = table.memory();
            (used, held) = (used + own_used, held + own_held + displaced.memory()[1]);
        }
        if held / 4 > used + (1 << 18) {
            for slot in &mut self.slots {
                slot.table.shrink_to_fit();
                (slot.displaced, slot.displaced_runs) = Default::default();
            }
        }
    }

    fn tidy(&mut self, limits: Limits) -> Result<(), DecodeError> {
        self.packed_bytes(limits)?;
        let tables = self.slots.iter_mut().map(|slot| &mut slot.table).chain(&mut self.resources);
        self.heap.tidy(tables.flat_map(|table| &mut table.columns).flat_map(|it| &mut it.tails))
    }

    /// Returns the flags.
    fn read_head(&mut self, input: &mut Input<'_>) -> Result<u8, DecodeError> {
        let flags = input.at_most(usize::from(NEW_IDENTITY | NEW_COUNTERS | NEW_DIRECTORY))? as u8;
        if flags & NEW_IDENTITY != 0 {
            (self.world, self.is_scoped) = (input.number()?, input.at_most(1)? == 1);
        }
        if flags & NEW_COUNTERS != 0 {
            self.counters.clear();
            for _ in 0..input.at_most(1 << 16)? {
                let issuer = Issuer(input.at_most(u16::MAX.into())? as u16);
                self.counters.push((issuer, input.number()?));
            }
        }
        Ok(flags)
    }

    fn read_directory(
        &mut self,
        schema: &SchemaInfo,
        input: &mut Input<'_>,
        limits: Limits,
    ) -> Result<(), DecodeError> {
        let mut is_twin = vec![false; self.slots.len()];
        for _ in 0..limits.check_tables(input.number()?)? {
            self.order.push(match input.below(is_twin.len() + 2)? {
                code @ ..2 => {
                    let mut slot = Slot::default();
                    slot.table.reset(code == 1, read_types(input, schema)?.into_iter());
                    self.slots.push(slot);
                    self.slots.len() - 1
                }
                code if std::mem::replace(&mut is_twin[code - 2], true) => {
                    return Err(out_of_range());
                }
                code => code - 2,
            });
        }
        let mut old = std::mem::take(&mut self.resources).into_iter().peekable();
        self.resources.extend(read_types(input, schema)?.into_iter().map(|ty| {
            while old.next_if(|resource| resource.columns[0].ty < ty).is_some() {}
            old.next_if(|resource| resource.columns[0].ty == ty).unwrap_or_else(|| {
                let mut resource = UnpackedTable::default();
                resource.reset(false, [ty].into_iter());
                resource
            })
        }));
        Ok(())
    }

    fn edit_table(
        &mut self,
        schema: &SchemaInfo,
        (index, base_tables): (usize, usize),
        input: &mut Input<'_>,
        budget: &mut Budget,
    ) -> Result<(), DecodeError> {
        let code = input.byte()?;
        let rows = match code {
            UNCHANGED | SAME_ROWS if index < base_tables => self.slots[index].base_rows,
            NEW_ROWS => self.read_runs(base_tables, input, budget)?,
            _ => return Err(out_of_range()),
        };
        // A new row costs the delta a byte, however wide it is.
        let slot = &mut self.slots[index];
        let row_bytes =
            8 + slot.table.types().map(|ty| schema.get(ty).row_bytes() as u64).sum::<u64>();
        budget.use_bytes(row_bytes.saturating_mul(rows as u64))?;
        slot.is_edited = true;
        slot.displaced_runs.clear();
        if code == NEW_ROWS {
            self.move_rows(schema, index, rows, budget)?;
        }
        if code == UNCHANGED {
            return Ok(());
        }
        let allow = |bytes| budget.use_bytes(bytes);
        self.slots[index].table.patch(schema, &mut self.heap, input, allow)
    }

    /// Returns the number of rows.
    fn read_runs(
        &mut self,
        base_tables: usize,
        input: &mut Input<'_>,
        budget: &mut Budget,
    ) -> Result<usize, DecodeError> {
        let (mut rows, mut previous) = (0, 0u64);
        self.runs.clear();
        self.newcomers.ids.clear();
        loop {
            let len = budget.limits.check_entities(input.number()?)?;
            if len == 0 {
                return Ok(rows);
            }
            rows = budget.limits.check_entities(rows as u64 + len as u64)?;
            let from = match input.at_most(base_tables)?.checked_sub(1) {
                Some(table) => {
                    let last = self.slots[table].base_rows.checked_sub(len);
                    let first = input.at_most(last.ok_or_else(out_of_range)?)?;
                    spend(&mut budget.base_rows, len)?;
                    Some((table, first))
                }
                None => {
                    for _ in 0..len {
                        previous = previous.wrapping_add(input.difference()?);
                        self.newcomers.ids.push(PersistentId::from_bits(previous));
                    }
                    None
                }
            };
            self.runs.push(Run { from, len });
        }
    }

    /// Makes the table of the runs. It touches no row that stays in its place.
    fn move_rows(
        &mut self,
        schema: &SchemaInfo,
        index: usize,
        rows: usize,
        budget: &mut Budget,
    ) -> Result<(), DecodeError> {
        let Self { slots, runs, newcomers, .. } = self;
        let runs = runs.iter().scan(0, |next, run| {
            let first = std::mem::replace(next, *next + run.len);
            Some((first, *run, run.from == Some((index, first))))
        });
        let (slot, mut kept) = (&mut slots[index], 0);
        slot.displaced.reset(false, slot.table.types());
        for (first, run, _) in runs.clone().filter(|(.., stays)| *stays) {
            slot.displace(schema, std::mem::replace(&mut kept, first + run.len)..first)?;
        }
        slot.displace(schema, kept..slot.base_rows)?;

        let (mut table, mut new) = (std::mem::take(&mut slot.table), 0);
        table.resize(schema, rows)?;
        for (first, Run { from, len }, _) in runs.filter(|(.., stays)| !stays) {
            let (from, rows) = match from {
                Some((from, row)) => slots[from].base(row..row + len)?,
                None => {
                    new += len;
                    (&*newcomers, new - len..new)
                }
            };
            spend(&mut budget.base_tails, table.copy_rows(schema, first, from, rows))?;
        }
        slots[index].table = table;
        Ok(())
    }

    /// The size of the archive, if that is within the limits.
    pub fn packed_bytes(&self, limits: Limits) -> Result<usize, DecodeError> {
        let (schema, mut cursor) = (self.schema.as_ref().ok_or_else(not_begun)?, Cursor::default());
        let place_columns = |cursor: &mut Cursor, table: &UnpackedTable| {
            table.columns.iter().try_for_each(|column| {
                let tails_len = limits.check_bytes(column.tails_len())?;
                cursor.place(Part::column(schema.get(column.ty), table.ids.len(), tails_len));
                Ok::<_, DecodeError>(())
            })
        };
        cursor.place(Part::counters(self.counters.len()));
        for Slot { table, .. } in &self.slots {
            cursor.place(Part::ids(table.ids.len()));
            place_columns(&mut cursor, table)?;
            cursor.place(Part::column_entries(table.columns.len()));
        }
        cursor.place(Part::table_entries(self.slots.len()));
        self.resources.iter().try_for_each(|resource| place_columns(&mut cursor, resource))?;
        cursor.place(Part::column_entries(self.resources.len()));
        cursor.place(Part::ROOT);
        limits.check_bytes(cursor.0 as u64)
    }

    pub fn split(
        &mut self,
    ) -> Result<Split<'_, impl Iterator<Item = &mut UnpackedTable>>, DecodeError> {
        let (schema, tables) =
            (self.schema.as_ref(), self.slots.iter_mut().map(|it| &mut it.table));
        Ok((schema.ok_or_else(not_begun)?, tables, &mut self.resources, &mut self.heap))
    }

    /// Ends the chain.
    pub fn abandon(&mut self) {
        self.schema = None;
    }

    /// Puts the state into `buffer` as one archive, checked like any from outside.
    pub fn pack_into<'b>(
        &self,
        buffer: &'b mut SnapshotBuffer,
        directory: &mut Directory,
        limits: Limits,
    ) -> Result<&'b Snapshot, DecodeError> {
        let storage = buffer.storage();
        storage.try_grow_to(self.packed_bytes(limits)?)?;
        let writer = ArchiveWriter::new(storage, directory);
        let packed = self.pack(
            writer,
            limits,
            |_| true,
            |ty, column, ids, heap, writer| column.pack((ty, 0..ids.len()), heap, writer),
        );
        buffer.hold_checked(packed?, limits)
    }

    /// Writes an archive that has yet to be checked. A table that is not its `own` is left empty
    /// there, and such a resource out.
    pub fn pack(
        &self,
        mut writer: ArchiveWriter<'_>,
        limits: Limits,
        is_own: impl Fn(&UnpackedTable) -> bool,
        mut pack_column: impl FnMut(
            &SavedType,
            &UnpackedColumn,
            &[PersistentId],
            &Heap,
            &mut ArchiveWriter<'_>,
        ) -> Result<(), DecodeError>,
    ) -> Result<Snapshot, DecodeError> {
        let schema = self.schema.as_ref().ok_or_else(not_begun)?;
        let mut pack_columns = |table: &UnpackedTable, ids, writer: &mut ArchiveWriter<'_>| {
            let mut columns = table.columns.iter();
            columns.try_for_each(|it| pack_column(schema.get(it.ty), it, ids, &self.heap, writer))
        };
        writer.counters(self.counters.iter().copied())?;
        for Slot { table, .. } in &self.slots {
            let ids = if is_own(table) { &table.ids[..] } else { &[] };
            writer.begin_table(ids, table.holds_unsaved)?;
            pack_columns(table, ids, &mut writer)?;
        }
        writer.begin_resources()?;
        for resource in self.resources.iter().filter(|resource| is_own(resource)) {
            pack_columns(resource, &resource.ids, &mut writer)?;
        }
        Ok(writer.finish(schema, WorldId(self.world), self.is_scoped, limits)?)
    }
}
