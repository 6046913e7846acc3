//! From a world to a snapshot: measure, then write.
//!
//! Measuring first means that a snapshot that will not fit is refused before any slot is touched.

use std::sync::atomic::{AtomicU64, Ordering};

use super::tracker::Tracker;
use super::{CaptureError, Store, unlocked};
use crate::backend::{Archetype, Backend, ResourceHost, Values};
use crate::snapshot::layout::{Cursor, Part};
use crate::snapshot::{ArchiveWriter, Directory};
use crate::{Issuer, SavedType, Snapshot, SnapshotBuffer};

static NEXT_STAMP: AtomicU64 = AtomicU64::new(1);

#[derive(Default)]
pub(super) struct Scratch {
    pub directory: Directory,
    /// For each column with tails, in the order of writing.
    pub tails_lens: Vec<usize>,
    /// Copied, so that no lock is held while the game's code runs.
    pub counters: Vec<(Issuer, u64)>,
    measured_bytes: usize,
    /// Where each table's ids started in the last snapshot.
    pub id_offsets: Vec<usize>,
    /// Stays the same while the id columns and their offsets do, so that a slot that has them from
    /// an earlier capture need not get them again. It is unique in the process.
    ids_stamp: u64,
}

/// Passes runs of values to a visitor.
pub(super) trait Runs: Fn(&mut dyn FnMut(Values<'_>)) {}
impl<F: Fn(&mut dyn FnMut(Values<'_>))> Runs for F {}

#[inline]
pub(super) fn measure_tails(ty: &SavedType, runs: impl Runs) -> Result<usize, CaptureError> {
    let mut total = Ok(0usize);
    if let Some(ops) = ty.ops().filter(|_| ty.has_tail) {
        runs(&mut |values| {
            if let Ok(sum) = total {
                total = ops.tails_len(values).map(|len| sum.saturating_add(len));
            }
        });
    }
    total.map_err(|source| CaptureError::value(ty, source))
}

#[inline]
pub(super) fn write_column(
    writer: &mut ArchiveWriter<'_>,
    ty: &SavedType,
    rows: usize,
    tails_len: usize,
    runs: impl Runs,
) -> Result<(), CaptureError> {
    let mut sink = writer.column(ty, rows, tails_len)?;
    let Some(ops) = ty.ops().filter(|_| rows > 0 && ty.row_bytes() > 0) else { return Ok(()) };
    let mut result = Ok(());
    runs(&mut |values| {
        if result.is_ok() {
            result = ops.write(values, &mut sink);
        }
    });
    result.and_then(|()| sink.finish()).map_err(|source| CaptureError::value(ty, source))
}

pub(super) fn is_present(runs: impl Runs) -> bool {
    let mut is_present = false;
    runs(&mut |_| is_present = true);
    is_present
}

impl<B: Backend> Tracker<B> {
    /// An empty archetype is saved for its place in the order, which only a pure one is sure of.
    pub(super) fn saved_archetypes(&self) -> impl Iterator<Item = (usize, &Archetype)> {
        self.archetypes().filter(|(index, archetype)| {
            (B::CAN_REORDER_ARCHETYPES && archetype.is_pure()) || !self.mirror[*index].is_empty()
        })
    }
}

impl<B: Backend> Store<B> {
    /// Captures the world into a new snapshot. To capture without allocating, use an
    /// [`Arena`](crate::Arena) or [`capture_into`](Self::capture_into).
    ///
    /// # Errors
    /// If two entities have one id, the snapshot is over the limit, or serde fails on a value.
    pub fn capture(&mut self, world: &B::World) -> Result<Snapshot, CaptureError> {
        let mut buffer = SnapshotBuffer::new();
        self.capture_into(world, &mut buffer)?;
        Ok(buffer.into_snapshot().expect("the capture succeeded"))
    }

    /// Captures the world into `buffer`, which grows if it is too small.
    ///
    /// # Errors
    /// As for [`capture`](Self::capture). The buffer keeps the snapshot that it had, unless a
    /// value's adapter or serde code failed or changed its size after being measured.
    pub fn capture_into<'b>(
        &mut self,
        world: &B::World,
        buffer: &'b mut SnapshotBuffer,
    ) -> Result<&'b Snapshot, CaptureError> {
        let needed = self.measure(world)?;
        if needed > buffer.capacity() {
            let roomy = needed.max(buffer.capacity() + buffer.capacity() / 2);
            buffer.storage().grow_to(roomy.min(self.limits.snapshot_bytes()));
        }
        self.write_measured(world, buffer)
    }

    /// Checks the world and returns the exact size of its snapshot.
    pub(crate) fn measure(&mut self, world: &B::World) -> Result<usize, CaptureError> {
        self.check_whole()?;
        let tracker = unlocked(&mut self.tracker);
        tracker.sync(world);
        if let Some(id) = tracker.duplicate {
            return Err(CaptureError::DuplicateId(id));
        }
        if let Some(id) = tracker.find_unissued() {
            return Err(CaptureError::UnissuedId(id));
        }
        let Scratch { tails_lens, counters, id_offsets, ids_stamp, .. } = &mut self.capturing;
        {
            let mut live = self.ids.lock();
            live.settle();
            counters.clear();
            counters.extend(live.used());
        }

        if std::mem::take(&mut tracker.has_changed) {
            id_offsets.clear();
        }
        tails_lens.clear();
        let mut cursor = Cursor::default();
        cursor.place(Part::counters(counters.len()));
        let mut tables = 0;
        for (index, archetype) in tracker.saved_archetypes() {
            let rows = tracker.mirror[index].len();
            let offset = cursor.place(Part::ids(rows));
            if id_offsets.get(tables) != Some(&offset) {
                id_offsets.truncate(tables);
                id_offsets.push(offset);
                *ids_stamp = NEXT_STAMP.fetch_add(1, Ordering::Relaxed);
            }
            for ty in archetype.types.iter().map(|ty| self.schema.get(*ty)) {
                let tails_len = measure_tails(ty, |visit| {
                    tracker.backend.read(world, index, ty.index(), 0..rows, visit)
                })?;
                tails_lens.extend(ty.has_tail.then_some(tails_len));
                cursor.place(Part::column(ty, rows, tails_len));
            }
            cursor.place(Part::column_entries(archetype.types.len()));
            tables += 1;
        }
        cursor.place(Part::table_entries(tables));
        let mut resources = 0;
        for ty in self.schema.resources() {
            if is_present(|visit| self.resources.read(world, ty.index(), visit)) {
                let tails_len =
                    measure_tails(ty, |visit| self.resources.read(world, ty.index(), visit))?;
                tails_lens.extend(ty.has_tail.then_some(tails_len));
                cursor.place(Part::column(ty, 1, tails_len));
                resources += 1;
            }
        }
        cursor.place(Part::column_entries(resources));
        cursor.place(Part::ROOT);
        self.capturing.measured_bytes = cursor.0;
        self.check_size(cursor.0)
    }

    /// Call it right after [`measure`](Self::measure).
    pub(crate) fn write_measured<'b>(
        &mut self,
        world: &B::World,
        buffer: &'b mut SnapshotBuffer,
    ) -> Result<&'b Snapshot, CaptureError> {
        let tracker = unlocked(&mut self.tracker);
        let Scratch { directory, tails_lens, counters, measured_bytes, ids_stamp, .. } =
            &mut self.capturing;
        let mut tails_lens = tails_lens.iter().copied();
        let mut tails_len =
            |ty: &SavedType| if ty.has_tail { tails_lens.next().unwrap_or(0) } else { 0 };

        let has_ids = buffer.ids_stamp == *ids_stamp;
        let mut writer =
            ArchiveWriter::new(buffer.storage(), directory).expecting(*measured_bytes, has_ids);
        writer.counters(counters.iter().copied())?;
        for (index, archetype) in tracker.saved_archetypes() {
            let ids = &tracker.mirror[index];
            writer.begin_table(ids, !archetype.is_pure())?;
            for ty in archetype.types.iter().map(|ty| self.schema.get(*ty)) {
                write_column(&mut writer, ty, ids.len(), tails_len(ty), |visit| {
                    tracker.backend.read(world, index, ty.index(), 0..ids.len(), visit);
                })?;
            }
        }
        writer.begin_resources()?;
        for ty in self.schema.resources() {
            if is_present(|visit| self.resources.read(world, ty.index(), visit)) {
                write_column(&mut writer, ty, 1, tails_len(ty), |visit| {
                    self.resources.read(world, ty.index(), visit)
                })?;
            }
        }
        let snapshot = writer.finish(&self.schema, self.world_id, false)?;
        buffer.ids_stamp = *ids_stamp;
        Ok(buffer.hold(snapshot))
    }

    pub(super) fn check_whole(&self) -> Result<(), CaptureError> {
        if self.is_half_restored { Err(CaptureError::HalfRestored) } else { Ok(()) }
    }

    pub(super) fn check_size(&self, needed: usize) -> Result<usize, CaptureError> {
        let limit = self.limits.snapshot_bytes();
        if needed > limit { Err(CaptureError::OverLimit { needed, limit }) } else { Ok(needed) }
    }
}
