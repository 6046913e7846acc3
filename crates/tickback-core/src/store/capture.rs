//! From a world to a snapshot: measure, then write.
//!
//! Measuring first means that a snapshot that will not fit is refused before any slot is touched.

use super::columns::{
    fill_and_hash_table, fill_table, is_present, measure_column, sweep_table, write_stubbed_column,
};
use super::tracker::Tracker;
use super::{Access, CaptureError, QueryOrder, Share, Store, unlocked};
use crate::backend::{Archetype, Backend, ResourceHost, Values};
use crate::bulk::Copier;
use crate::hash::{Hasher, SHORT_ROWS};
use crate::inspect::SavedType;
use crate::persist::paged::Hole;
use crate::snapshot::layout::Part;
use crate::snapshot::{ArchiveWriter, Directory, Outline};
use crate::{Issuer, Limits, PersistentId, Snapshot, SnapshotBuffer, StateHash};

#[derive(Default)]
pub(super) struct Scratch {
    pub directory: Directory,
    pub outline: Outline,
    /// The revision of the mirror that the outline is of.
    outlined_revision: u64,
    /// For each of the tables' columns with tails, in the order of writing.
    pub tails_lens: Vec<usize>,
    /// For each of those with paged values, by how much stubs shorten it.
    pub savings: Vec<usize>,
    /// For each resource that is present.
    pub resource_tails_lens: Vec<usize>,
    /// Copied, so that no lock is held while the game's code runs.
    pub counters: Vec<(Issuer, u64)>,
    /// The positions of the tables that are hashed once the snapshot is whole.
    pub short_tables: Vec<usize>,
    measured_bytes: usize,
}

/// The size of a snapshot.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub whole: usize,
    /// Without what it shares.
    pub own: usize,
}

impl<B: Backend> Tracker<B> {
    /// The ids that a capture writes. It shares those of an archetype that is lent.
    #[inline]
    fn own_ids(&self, archetype: usize) -> &[PersistentId] {
        if self.shelves.lends_table(archetype) { &[] } else { &self.mirror()[archetype] }
    }

    /// An empty archetype is saved for its place in the order, which only a pure one is sure of.
    #[inline]
    pub(super) fn saved_archetypes(
        &self,
        order: QueryOrder,
    ) -> impl Iterator<Item = (usize, &Archetype)> {
        let saves_empty = B::CAN_REORDER_ARCHETYPES && order == QueryOrder::Exact;
        self.archetypes().positions().iter().filter_map(move |&index| {
            let has_rows = !self.mirror()[index].is_empty();
            let archetype = (has_rows || saves_empty).then(|| self.archetypes().get(index))?;
            (has_rows || archetype.is_pure()).then_some((index, archetype))
        })
    }
}

impl<B: Backend> Store<B> {
    /// Captures the world into a new snapshot. To capture without allocating, use an
    /// [`Arena`](crate::Arena) or [`capture_into`](Self::capture_into).
    ///
    /// It reads the whole world, whatever was declared to change seldom, and shares nothing.
    ///
    /// # Errors
    /// If two entities have one id, the snapshot is over the limit, or serde fails on a value.
    pub fn capture(&mut self, world: &B::World) -> Result<Snapshot, CaptureError> {
        let world = &mut Access::Shared(world);
        let mut buffer =
            SnapshotBuffer::with_capacity(self.measure(world, Share::Nothing, None)?.whole);
        self.write_measured(world, Some(&mut buffer), None)?;
        Ok(buffer.into_snapshot().expect("the capture succeeded"))
    }

    /// Captures the world into `buffer`, which grows if it is too small.
    ///
    /// # Errors
    /// As for [`capture`](Self::capture). The buffer keeps the snapshot that it had, as it
    /// does if an adapter or serde code panics.
    pub fn capture_into<'b>(
        &mut self,
        world: &B::World,
        buffer: &'b mut SnapshotBuffer,
    ) -> Result<&'b Snapshot, CaptureError> {
        let world = &mut Access::Shared(world);
        let size = self.measure(world, Share::WhatFits, None)?;
        let needed = if self.lends_undeclared() { size.whole } else { size.own };
        if self.spare.is_needed() {
            self.spare.reserve(needed, self.capacity_for(buffer, needed));
            self.write_measured(world, None, None)?;
            return Ok(self.hand_over_spare(buffer, needed));
        }
        self.grow(buffer, needed);
        self.write_measured(world, Some(buffer), None)?;
        Ok(buffer.get().expect("the capture succeeded"))
    }

    pub(super) fn hand_over_spare<'b>(
        &mut self,
        buffer: &'b mut SnapshotBuffer,
        bytes: usize,
    ) -> &'b Snapshot {
        self.grow(buffer, bytes);
        self.spare.hand_over(buffer);
        buffer.get().expect("it has been handed over")
    }

    fn grow(&self, buffer: &mut SnapshotBuffer, needed: usize) {
        let capacity = self.capacity_for(buffer, needed);
        buffer.storage().grow_to(capacity);
    }

    fn capacity_for(&self, buffer: &SnapshotBuffer, needed: usize) -> usize {
        match buffer.capacity() {
            enough if enough >= needed => enough,
            small => needed.max(small + small / 2).min(self.limits.snapshot_bytes()),
        }
    }

    /// Checks the world and returns the exact size of its snapshot.
    pub(crate) fn measure(
        &mut self,
        access: &mut Access<'_, B::World>,
        share: Share,
        hasher: Option<&mut Hasher>,
    ) -> Result<Size, CaptureError> {
        self.enter().measure_entered(access, share, hasher)
    }

    #[inline]
    fn measure_entered(
        &mut self,
        access: &mut Access<'_, B::World>,
        share: Share,
        hasher: Option<&mut Hasher>,
    ) -> Result<Size, CaptureError> {
        self.check_whole()?;
        self.check_adopted(access.world())?;
        let tracker = unlocked(&mut self.tracker);
        if share == Share::Nothing {
            tracker.shelves.doubt_all();
        }
        tracker.sync_for_capture(access, &mut self.capturing.counters)?;
        if self.schema.holds_handles() {
            self.follow_synced_handles(access.world());
        }
        self.lend(access, share, hasher)?;
        self.outline_tables(access)?;

        let Scratch { outline, resource_tails_lens, savings, .. } = &mut self.capturing;
        let mut parts = self.lending.parts.as_mut().map(|parts| parts.sole());
        let mut cursor = outline.end();
        let mut joined =
            parts.as_ref().map_or(cursor, |it| outline.joined_end(&self.schema, it, savings));
        resource_tails_lens.clear();
        for ty in self.schema.resources() {
            let runs = |visit: &mut dyn FnMut(Values<'_>)| {
                self.resources.read(access.world(), ty.index(), visit)
            };
            if let Some(shared) = parts.as_ref().and_then(|parts| parts.resource(ty.index())) {
                joined.place(Part::column(ty, 1, shared.tails_lens()[0]));
            } else if is_present(runs) {
                let (tails_len, saving) = measure_column(ty, parts.is_some(), runs)?;
                resource_tails_lens.push(tails_len);
                cursor.place(Part::column(ty, 1, tails_len));
                joined.place(Part::column(ty, 1, tails_len.saturating_add(saving)));
            }
        }
        cursor.place(Part::column_entries(resource_tails_lens.len()));
        cursor.place(Part::ROOT);
        let shared_resources = parts.as_ref().map_or(0, |parts| parts.resources.len());
        joined.place(Part::column_entries(resource_tails_lens.len() + shared_resources));
        joined.place(Part::ROOT);
        if let Some(parts) = &mut parts {
            parts.byte_len = joined.0;
        }
        (self.capturing.measured_bytes, self.lending.last_bytes) = (cursor.0, Some(joined.0));
        Ok(Size { whole: check_size(self.limits, joined.0)?, own: cursor.0 })
    }

    /// Keeps the last outline unless an id, or the length of a column's tails, has changed.
    fn outline_tables(&mut self, access: &mut Access<'_, B::World>) -> Result<(), CaptureError> {
        let tracker = unlocked(&mut self.tracker);
        let Scratch { outline, outlined_revision, tails_lens, savings, counters, .. } =
            &mut self.capturing;
        let revision = tracker.mirror().revision();
        if std::mem::replace(outlined_revision, revision) != revision {
            outline.invalidate();
        }
        if self.schema.types().iter().any(|ty| ty.has_tail) {
            let (mut measured, has_stubs) = (0, self.lending.parts.is_some());
            savings.clear();
            for (index, archetype) in tracker.saved_archetypes(self.order) {
                let types = archetype.types.iter().map(|ty| self.schema.get(*ty));
                for ty in types.filter(|ty| ty.has_tail) {
                    let rows = 0..tracker.own_ids(index).len();
                    let (tails_len, saving) = measure_column(ty, has_stubs, |visit| {
                        access.read(&tracker.backend, index, ty.index(), rows, visit)
                    })?;
                    savings.extend(ty.holds_paged.then_some(saving));
                    if tails_lens.get(measured) != Some(&tails_len) {
                        outline.invalidate();
                        tails_lens.truncate(measured);
                        tails_lens.push(tails_len);
                    }
                    measured += 1;
                }
            }
        }
        if outline.is_valid_for(counters.len()) {
            return Ok(());
        }
        let mut tails_lens = tails_lens.iter().copied();
        let mut tails_len =
            |ty: &SavedType| if ty.has_tail { tails_lens.next().unwrap_or(0) } else { 0 };
        outline.begin(counters.len());
        for (index, archetype) in tracker.saved_archetypes(self.order) {
            let types = archetype.types.iter().map(|ty| self.schema.get(*ty));
            let columns = types.map(|ty| (ty, tails_len(ty)));
            outline.add_table(tracker.own_ids(index).len(), !archetype.is_pure(), columns);
        }
        outline.finish();
        Ok(())
    }

    /// Call it right after [`measure`](Self::measure). Without a `buffer` it writes to the spare
    /// one, and without a `hasher` the hash is zero.
    pub(crate) fn write_measured(
        &mut self,
        access: &mut Access<'_, B::World>,
        buffer: Option<&mut SnapshotBuffer>,
        hasher: Option<&mut Hasher>,
    ) -> Result<StateHash, CaptureError> {
        self.enter().write_entered(access, buffer, hasher)
    }

    #[inline]
    fn write_entered(
        &mut self,
        access: &mut Access<'_, B::World>,
        buffer: Option<&mut SnapshotBuffer>,
        mut hasher: Option<&mut Hasher>,
    ) -> Result<StateHash, CaptureError> {
        let buffer = buffer.unwrap_or(self.spare.buffer());
        let tracker = &*unlocked(&mut self.tracker);
        let Scratch {
            directory,
            outline,
            resource_tails_lens,
            counters,
            short_tables,
            measured_bytes,
            ..
        } = &mut self.capturing;
        let (schema, copier) = (&*self.schema, Copier::for_snapshot(*measured_bytes));

        let mut parts = self.lending.parts.take();
        let mut pages =
            (parts.is_some() && schema.holds_paged()).then_some(&mut self.lending.pages);
        pages.iter_mut().for_each(|pages| pages.holes.clear());
        let storage = buffer.storage_for(parts.as_ref().map(|_| *measured_bytes));
        let mut writer = ArchiveWriter::new(storage, directory);
        writer.counters(counters.iter().copied())?;
        short_tables.clear();
        let tables = tracker.saved_archetypes(self.order).map(|(index, _)| index).enumerate();
        writer.outlined_tables(outline, tables, |(position, index), mut table| {
            let (backend, ids) = (&tracker.backend, &tracker.mirror()[index]);
            if let (Some(hasher), Access::Exclusive(world)) = (&mut hasher, &mut *access)
                && sweep_table(&mut table, schema, ids, hasher, backend.lend(world, index))
            {
                return Ok(());
            }
            table.write_ids(ids, copier);
            let read = |ty, rows, visit: &mut dyn FnMut(Values<'_>)| {
                access.read(backend, index, ty, rows, visit)
            };
            let has_stubs = || table.columns().iter().any(|it| schema.get(it.ty).holds_paged);
            match &mut hasher {
                Some(hasher) if ids.len() > SHORT_ROWS && !(pages.is_some() && has_stubs()) => {
                    fill_and_hash_table(table, schema, ids, hasher, read)
                }
                hasher => {
                    short_tables.extend(hasher.is_some().then_some(position));
                    fill_table(table, schema, ids.len(), copier, pages.as_deref_mut(), read)
                }
            }
        })?;
        let mut tails_lens = resource_tails_lens.iter().copied();
        for ty in schema.resources() {
            let runs = |visit: &mut dyn FnMut(Values<'_>)| {
                self.resources.read(access.world(), ty.index(), visit)
            };
            if !tracker.shelves.lends_resource(ty.index()) && is_present(runs) {
                let size = (1, tails_lens.next().unwrap_or(0));
                write_stubbed_column(&mut writer, ty, size, pages.as_deref_mut(), runs)?;
            }
        }
        let mut snapshot = writer.finish(schema, self.world_id, false, self.limits)?;
        if !schema.cloned().is_empty() {
            snapshot.clones = tracker.backend.capture_clones(access.world());
        }
        if let Some((parts, pages)) = parts.as_mut().zip(pages) {
            // The buffer had room for all that was measured, so no stub has moved.
            let start = snapshot.own_bytes().as_ptr().addr();
            let placed = |hole: Hole| Hole { offset: hole.offset - start, ..hole };
            parts.sole().holes.extend(pages.holes.drain(..).map(placed));
        }
        let snapshot = buffer.hold_with(snapshot, parts);
        let hash = hasher.map(|it| it.finish_snapshot(snapshot, short_tables.iter().copied()));
        Ok(hash.unwrap_or_default())
    }

    pub(super) fn check_whole(&self) -> Result<(), CaptureError> {
        if self.is_half_restored { Err(CaptureError::HalfRestored) } else { Ok(()) }
    }
}

pub(super) fn check_size(limits: Limits, needed: usize) -> Result<usize, CaptureError> {
    let limit = limits.snapshot_bytes();
    if needed > limit { Err(CaptureError::OverLimit { needed, limit }) } else { Ok(needed) }
}
