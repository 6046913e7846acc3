//! The state hash of a live world.

use super::columns::{Runs, is_present};
use super::sharing::{Allowance, Shelf};
use super::{Access, CaptureError, Store, unlocked};
use crate::StateHash;
use crate::backend::{Backend, ResourceHost, Values};
use crate::hash::{CHUNK_ROWS, Hasher, Kernel, RESOURCE_ROW};
use crate::inspect::SavedType;
use crate::persist::Coded;
use crate::persist::context::Mode;
use crate::persist::paged::{PageSink, Stubbed};
use crate::snapshot::{ColumnBytes, ColumnSink};

/// Values that are not plain are encoded this many bytes at a time, tails aside.
pub(super) const ENCODED_BYTES: usize = 16 << 10;

impl<B: Backend> Store<B> {
    /// The state hash of the world, equal to that of a snapshot captured now.
    ///
    /// # Errors
    /// If serde fails on an opaque value.
    pub fn state_hash(&mut self, world: &B::World) -> Result<StateHash, CaptureError> {
        state_hash_by(Kernel::fastest(), self, world)
    }
}

/// [`Store::state_hash`] with a choice of kernel, for tests and benchmarks.
pub fn state_hash_by<B: Backend>(
    kernel: Kernel,
    store: &mut Store<B>,
    world: &B::World,
) -> Result<StateHash, CaptureError> {
    store.check_whole()?;
    store.check_adopted(world)?;
    let store = &mut *store.enter();
    store.follow_handles(world, Mode::Saving);
    let tracker = unlocked(&mut store.tracker);
    tracker.survey(world);
    let mut hasher = Hasher::with_kernel(kernel);
    if store.schema.declares_seldom_changed() {
        tracker.sync(world);
        let access = &mut Access::Shared(world);
        let mut lender = tracker.lender(&store.resources, access);
        lender.open_shelves(Allowance::Declared);
        lender.lend(Allowance::Declared, &mut store.capturing.directory, &mut hasher)?;
        let lent = tracker.shelves.all().filter(|shelf| shelf.is_lent);
        lent.filter_map(Shelf::base).for_each(|table| hasher.add_terms(table.hash()));
    } else {
        tracker.shelves.lend_none();
    }
    let shelves = &tracker.shelves;
    for (index, archetype) in tracker.archetypes().iter().filter(|it| !shelves.lends_table(it.0)) {
        let columns = archetype.types.iter().map(|ty| (store.schema.get(*ty), ()));
        let (mut result, mut first) = (Ok(()), 0);
        tracker.backend.read_ids(world, index, |ids| {
            if result.is_ok() {
                result = hasher.add_table(ids, columns.clone(), |hasher, ty, (), rows| {
                    let rows = first + rows.start..first + rows.end;
                    add_column(
                        hasher,
                        ty,
                        (&mut store.hashing, &mut store.lending.pages),
                        |visit| {
                            tracker.backend.read(world, index, ty.index(), rows, visit);
                        },
                    )
                });
            }
            first += ids.len();
        });
        result?;
    }
    for ty in store.schema.resources().filter(|ty| ty.is_hashed()) {
        let runs =
            |visit: &mut dyn FnMut(Values<'_>)| store.resources.read(world, ty.index(), visit);
        if !shelves.lends_resource(ty.index()) && is_present(runs) {
            hasher.add_table(RESOURCE_ROW, [(ty, ())].into_iter(), |hasher, ty, (), _| {
                add_column(hasher, ty, (&mut store.hashing, &mut store.lending.pages), runs)
            })?;
        }
    }
    Ok(hasher.finish(store.ids.lock().used()))
}

#[inline]
pub(super) fn add_column(
    hasher: &mut Hasher,
    ty: &SavedType,
    (scratch, pages): (&mut Vec<u8>, &mut PageSink),
    runs: impl Runs,
) -> Result<(), CaptureError> {
    let is_empty = ty.row_bytes() == 0 && !ty.is_walked;
    if is_empty || !ty.is_hashed() {
        return Ok(());
    }
    let (mut result, mut first) = (Ok(()), 0);
    runs(&mut |values| {
        if result.is_ok() {
            result = add_run(hasher, ty, (scratch, pages), values, first);
            first += values.len();
        }
    });
    result.map_err(|source| CaptureError::value(ty, source))
}

fn add_run(
    hasher: &mut Hasher,
    ty: &SavedType,
    (scratch, pages): (&mut Vec<u8>, &mut PageSink),
    values: Values<'_>,
    first: usize,
) -> Coded<()> {
    let Some(ops) = ty.ops() else { return Ok(()) };
    if let Some(cells) = ty.plain.and_then(|plain| values.plain_bytes(plain)) {
        hasher.add_values(ty, ColumnBytes::new(cells, ty, values.len(), 0), 0..values.len(), first);
        return Ok(());
    }
    let batch = (ENCODED_BYTES / ty.row_bytes().max(1)).clamp(1, CHUNK_ROWS);
    for start in (0..values.len()).step_by(batch) {
        let values = values.slice(start..values.len().min(start + batch));
        let (tails_len, stubbed) = Stubbed::during(|| ops.tails_len(values));
        let (rows, tails_len) = (values.len(), tails_len?.saturating_sub(stubbed.saving()));
        let len = rows * ty.row_bytes() + tails_len;
        if scratch.len() < len {
            scratch.resize(len, 0);
        }
        let mut sink = ColumnSink::new(scratch, ty, rows, tails_len).with_pages(Some(pages));
        ops.write(values, &mut sink)?;
        sink.finish()?;
        let holes = ty.holds_paged.then_some(&pages.holes);
        let column = ColumnBytes { holes, ..ColumnBytes::new(scratch, ty, rows, tails_len) };
        hasher.add_values(ty, column, 0..rows, first + start);
        pages.holes.clear();
    }
    Ok(())
}
