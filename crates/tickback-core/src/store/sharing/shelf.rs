//! One archetype or resource as it was last shared, and what may have changed since.

use std::ops::Range;

use super::history::{History, Look};
use crate::backend::Archetype;
use crate::bound::row_bytes;
use crate::bulk::prefetch;
use crate::compare::same_ids;
use crate::cut::{Cut, Declared, frame_bytes};
use crate::hash::Hasher;
use crate::inspect::{Column, SavedType, Table, TypeIndex};
use crate::marks::Marks;
use crate::pool::Pooled;
use crate::snapshot::{Directory, SharedTable, TablePools};
use crate::store::CaptureError;
use crate::store::columns::{TableRuns, measure_tails, write_column};
use crate::{PersistentId, SchemaInfo};

/// For how many captures a table that changes too much is left unshared, at first and at most.
const RESTS: Range<u32> = 16..512;
/// Warm-up prepares for half a table to change within a window, and for at least this much.
const SPARE_BYTES: usize = 256 << 10;

/// A piece that is `clean` has the ids of the mirror's rows. It has the world's values too, if the
/// column is `vouched` for or has just been compared.
pub(in crate::store) struct Shelf {
    pub archetype: Archetype,
    pub declared: Declared,
    /// The columns whose changes are noted, and those that are compared.
    vouched: Box<[TypeIndex]>,
    compared: Box<[TypeIndex]>,
    /// `None` while the table rests.
    base: Option<Pooled<SharedTable>>,
    cut: Cut,
    clean: Marks,
    history: History,
    /// Since the last comparison. Each may have moved one more of the last rows.
    notes: usize,
    pools: TablePools,
    /// The most rows that its pools are prepared for.
    stocked_rows: usize,
    rest: u32,
    next_rest: u32,
    /// The backend's moment up to which it has heard of changes.
    pub moment: u64,
    /// The snapshot being captured shares it.
    pub is_lent: bool,
}

/// What writing pieces needs.
pub(super) struct Workshop<'a> {
    pub schema: &'a SchemaInfo,
    pub directory: &'a mut Directory,
    pub hasher: &'a mut Hasher,
    pub may_allocate: bool,
}

impl Shelf {
    pub(super) fn new(
        schema: &SchemaInfo,
        archetype: Archetype,
        cut: Cut,
        can_vouch: impl Fn(&SavedType, bool) -> bool,
    ) -> Self {
        let declared = Declared::of(archetype.types.iter().map(|ty| schema.get(*ty)));
        let valued = archetype.types.iter().filter(|ty| schema.get(**ty).row_bytes() > 0);
        let (vouched, compared): (Vec<_>, Vec<_>) = valued.partition(|ty| {
            let ty = schema.get(**ty);
            can_vouch(ty, declared == Declared::Entities || ty.is_seldom_changed())
        });
        let mut pools = TablePools::default();
        Self {
            base: Some(pools.empty_table(cut.rows, archetype.types.len())),
            archetype,
            declared,
            vouched: vouched.into(),
            compared: compared.into(),
            cut,
            clean: Marks::default(),
            history: History::new(),
            notes: 0,
            pools,
            stocked_rows: 0,
            rest: 0,
            next_rest: RESTS.start,
            moment: 0,
            is_lent: false,
        }
    }

    #[inline]
    pub fn base(&self) -> Option<&Pooled<SharedTable>> {
        self.base.as_ref()
    }

    #[inline]
    pub fn clean(&self) -> &Marks {
        &self.clean
    }

    pub fn look(&self) -> Look {
        self.history.look()
    }

    /// Whether the piece was clean at that look, and has been ever since.
    #[inline]
    pub fn is_untouched_since(&self, piece: usize, look: Look) -> bool {
        self.clean.has(piece) && self.history.is_before(piece, look)
    }

    pub fn vouched(&self) -> &[TypeIndex] {
        &self.vouched
    }

    pub fn is_all_vouched(&self) -> bool {
        self.compared.is_empty()
    }

    #[inline]
    pub fn piece_rows(&self) -> usize {
        self.cut.rows
    }

    /// The rows of a piece, in a table of `len`.
    #[inline]
    pub fn rows_of(&self, piece: usize, len: usize) -> Range<usize> {
        self.cut.rows_of(piece, len)
    }

    #[inline]
    pub fn doubt_piece(&mut self, piece: usize) {
        self.clean.remove(piece);
    }

    #[inline]
    pub fn doubt_row(&mut self, row: usize) {
        self.clean.remove(row / self.cut.rows);
    }

    pub fn doubt_from(&mut self, row: usize) {
        self.clean.remove_from(row / self.cut.rows);
    }

    /// The entity that stood in `row` at the last sync changes or leaves.
    ///
    /// It may have moved since, but only from the end into a row that another noted entity left.
    pub fn note(&mut self, row: usize) {
        self.doubt_row(row);
        self.notes += 1;
        self.doubt_from(
            self.base.as_ref().map_or(0, |base| base.rows()).saturating_sub(self.notes),
        );
    }

    /// Takes another version as the base. What the two share stays as clean as it was.
    pub(super) fn rebase(&mut self, table: &Pooled<SharedTable>) {
        let Some(base) = self.base.as_mut().filter(|base| !base.is_same(table)) else { return };
        if base.piece_rows() == table.piece_rows() {
            base.unshared(table).for_each(|piece| self.clean.remove(piece));
        } else {
            self.clean.remove_from(0);
            // What warm-up has stocked fits only the shelf's own cut.
            if self.stocked_rows > 0 {
                return;
            }
            self.cut.rows = table.piece_rows();
        }
        *base = table.clone();
    }

    /// Leaves exactly the pieces clean that equal the world's, and counts the others. Call it right
    /// after a sync.
    pub(super) fn compare(
        &mut self,
        schema: &SchemaInfo,
        ids: &[PersistentId],
        read: &mut impl TableRuns,
    ) -> usize {
        let count = ids.len().div_ceil(self.cut.rows);
        let Some(base) = &self.base else { return count };
        self.notes = 0;
        self.clean.remove_from(count);
        let (mut index, mut differing) = (0, 0);
        loop {
            // If every change is noted, a clean piece needs no look at all.
            index = if self.compared.is_empty() { self.clean.next_gap(index) } else { index };
            if index >= count {
                return differing;
            }
            if !self.compared.is_empty() {
                base.piece(index + 3).inspect(|later| prefetch(*later));
                // The ids of a clean piece are not read.
                base.piece(index + 1).inspect(|next| next.fetch_ahead(8 * self.cut.rows));
            }
            let (rows, was_clean) = (self.rows_of(index, ids.len()), self.clean.has(index));
            let is_same = base.piece(index).map(|piece| piece.table(schema)).is_some_and(|piece| {
                let mut has_same = |ty: &TypeIndex| has_values(piece, *ty, rows.clone(), read);
                (was_clean || same_ids(piece.ids(), &ids[rows.clone()]))
                    && self.compared.iter().all(&mut has_same)
                    && (was_clean || self.vouched.iter().all(has_same))
            });
            match (is_same, was_clean) {
                // A doubt that proves groundless leaves the piece shared with older snapshots.
                (true, false) => {
                    self.clean.insert(index);
                    self.history.note(index);
                }
                (false, true) => self.clean.remove(index),
                _ => {}
            }
            differing += usize::from(!is_same);
            index += 1;
        }
    }

    /// Makes the base equal the world, or lets the table rest. Says whether the base can be shared.
    pub(super) fn refresh(
        &mut self,
        ids: &[PersistentId],
        mut read: impl TableRuns,
        workshop: &mut Workshop<'_>,
    ) -> Result<bool, CaptureError> {
        if self.rest > 0 {
            self.rest -= 1;
            return Ok(false);
        }
        let is_declared = self.declared != Declared::No;
        let may_allocate = workshop.may_allocate || is_declared;
        let count = ids.len().div_ceil(self.cut.rows);
        let differing = self.compare(workshop.schema, ids, &mut read);
        let is_new = self.base.as_ref().is_none_or(|base| base.rows() == 0);
        // One value that changes now and then must not send a table of one piece to rest each time.
        let is_settled = count == 1 && self.next_rest == RESTS.start;
        // Comparing and then rewriting most pieces costs more than one copy of the whole.
        let is_busy = differing > count / 2 && !(is_declared || is_new);
        let has_room = || ids.len() <= self.stocked_rows && self.pools.can_replace(differing);
        if (is_busy && !is_settled)
            || !(may_allocate || has_room())
            || !self.write_doubted(ids, &mut read, workshop, may_allocate)?
        {
            // Each rest is twice the last, so a table that always changes is seldom tried.
            (self.base, self.rest) = (None, self.next_rest);
            self.next_rest = RESTS.end.min(2 * self.next_rest);
            self.clean.remove_from(0);
            return Ok(false);
        }
        self.next_rest =
            if is_busy { self.next_rest + 1 } else { RESTS.start.max(self.next_rest - 1) };
        Ok(count > 0)
    }

    /// Says whether every piece fitted. The base is a sound table after each step, since the game's
    /// code may fail or panic in any.
    fn write_doubted(
        &mut self,
        ids: &[PersistentId],
        read: &mut impl TableRuns,
        Workshop { schema, directory, hasher, .. }: &mut Workshop<'_>,
        may_allocate: bool,
    ) -> Result<bool, CaptureError> {
        let Self { archetype, base, cut, clean, history, pools, .. } = self;
        let (types, count) = (&*archetype.types, ids.len().div_ceil(cut.rows));
        let base = base.get_or_insert_with(|| pools.empty_table(cut.rows, types.len()));
        pools.truncate(base, count, schema);
        let mut index = clean.next_gap(0);
        while index < count {
            let rows = cut.rows_of(index, ids.len());
            let fixed = frame_bytes(types) + rows.len() * row_bytes(schema, types);
            let mut room = cut.bytes.saturating_sub(fixed);
            // Older snapshots may hold the old piece, so it is replaced and never written to.
            let (mut piece, mut fits) = (pools.blank_piece(), true);
            piece.sole().write(schema, cut.bytes, directory, |writer| {
                writer.begin_table(&ids[rows.clone()], false)?;
                for ty in types.iter().map(|ty| schema.get(*ty)) {
                    let tails = measure_tails(ty, |visit| read(ty.index(), rows.clone(), visit))?;
                    fits &= may_allocate || tails <= room;
                    room = room.saturating_sub(tails);
                    if fits {
                        write_column(writer, ty, rows.len(), tails, |visit| {
                            read(ty.index(), rows.clone(), visit);
                        })?;
                    }
                }
                Ok::<_, CaptureError>(())
            })?;
            if !fits {
                return Ok(false);
            }
            piece.sole().hash = hasher.terms_of(piece.table(schema));
            pools.set(base, index, piece, schema);
            clean.insert(index);
            history.note(index);
            index = clean.next_gap(index);
        }
        Ok(true)
    }

    /// Prepares for a table of up to `rows`, so that later versions allocate nothing. It starts anew,
    /// so that every version's memory comes from its stock.
    pub(super) fn stock(&mut self, rows: usize, present_rows: usize) {
        let (most, present) = (rows.div_ceil(self.cut.rows), present_rows.div_ceil(self.cut.rows));
        let spare = (present / 2).max(SPARE_BYTES.div_ceil(self.cut.bytes));
        self.base = None;
        self.pools = TablePools::default();
        self.pools.stock(present + spare, self.cut.bytes, most, self.archetype.types.len());
        self.base = Some(self.pools.empty_table(self.cut.rows, self.archetype.types.len()));
        self.clean.remove_from(0);
        self.clean.reserve(most);
        self.history.reserve(most);
        (self.stocked_rows, self.rest, self.next_rest) = (rows, 0, RESTS.start);
    }
}

/// Whether the world's `rows` of one column hold the piece's values. It has as many.
#[inline]
fn has_values(
    piece: Table<'_>,
    ty: TypeIndex,
    rows: Range<usize>,
    read: &mut impl TableRuns,
) -> bool {
    let Some(Column { ty: saved, bytes }) = piece.column_of(ty) else { return false };
    let (mut offset, mut are_same) = (0, true);
    read(ty, rows, &mut |values| {
        are_same = are_same
            && match saved.plain.and_then(|plain| values.plain_bytes(plain)) {
                Some(cells) => *cells == bytes.cells[offset * saved.size..][..cells.len()],
                None => (saved.ops())
                    .is_none_or(|ops| ops.first_difference(values, bytes, offset).is_none()),
            };
        offset += values.len();
    });
    are_same
}
