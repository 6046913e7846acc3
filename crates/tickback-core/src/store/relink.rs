//! Mending the handles in values that no restore has written, when their entities come back.

use super::handles::with_table;
use super::{Store, unlocked};
use crate::backend::{Backend, ResourceHost, Source, Values};
use crate::inspect::{Column, SavedType, TypeIndex};
use crate::persist::context::Mode;
use crate::persist::paged::Stubbed;
use crate::snapshot::{ColumnBytes, ColumnSink};

/// The values to write back, each as a column of one row.
pub(super) struct Outdated<E> {
    /// The holder, unless it is a resource, the type, and the length of the tail.
    values: Vec<(Option<E>, TypeIndex, usize)>,
    bytes: Vec<u8>,
}

impl<E> Default for Outdated<E> {
    fn default() -> Self {
        Self { values: Vec::new(), bytes: Vec::new() }
    }
}

impl<E> Outdated<E> {
    /// A value that cannot be encoded stays as it is, and the next capture reports it.
    fn consider(&mut self, ty: &SavedType, value: Values<'_>, holder: impl FnOnce() -> Option<E>) {
        let Some(ops) = ty.ops() else { return };
        let (Ok(tails_len), _) = Stubbed::during(|| ops.tails_len(value)) else { return };
        let start = self.bytes.len();
        self.bytes.resize(start + ty.row_bytes() + tails_len, 0);
        let mut sink = ColumnSink::new(&mut self.bytes[start..], ty, 1, tails_len);
        let written = ops.write(value, &mut sink).and_then(|()| sink.finish());
        match with_table(|table| table.take_outdated()) && written.is_ok() {
            true => self.values.push((holder(), ty.index(), tails_len)),
            false => self.bytes.truncate(start),
        }
    }
}

impl<B: Backend> Store<B> {
    /// Call it after a scoped restore has revived entities.
    pub(super) fn relink_revived(&mut self, world: &mut B::World) {
        if !self.schema.holds_handles() {
            return;
        }
        self.follow_handles(world, Mode::Saving);
        let ids = &mut self.scoping.ids;
        ids.clear();
        ids.extend(self.report.revived.iter().map(|(id, _)| *id));
        ids.sort_unstable();
        let is_revived = |id| ids.binary_search_by_key(&id, |id| id.to_bits()).is_ok();
        if with_table(|table| {
            (!ids.is_empty() && table.recall(is_revived))
                || ids.iter().any(|id| table.has_stand_in(id.to_bits()))
                || table.has_many_stand_ins()
        }) {
            self.relink(world);
        }
    }

    /// Writes back each value that holds a recalled handle, or a stand-in whose entity exists. Call
    /// it right after following the handles.
    pub(super) fn relink(&mut self, world: &mut B::World) {
        let Self { tracker, schema, resources, outdated, .. } = self;
        let tracker = unlocked(tracker);
        outdated.values.clear();
        outdated.bytes.clear();
        with_table(|table| table.begin_relinking());
        for (index, archetype) in tracker.archetypes().iter() {
            let types = archetype.types.iter().map(|ty| schema.get(*ty));
            for ty in types.filter(|ty| ty.holds_handles) {
                let (backend, mut rows) = (&tracker.backend, 0..tracker.mirror()[index].len());
                backend.read(world, index, ty.index(), rows.clone(), &mut |values| {
                    for (at, row) in (0..values.len()).zip(&mut rows) {
                        let holder = || Some(backend.entity_at(world, index, row));
                        outdated.consider(ty, values.slice(at..at + 1), holder);
                    }
                });
            }
        }
        for ty in schema.resources().filter(|ty| ty.holds_handles) {
            resources.read(world, ty.index(), &mut |value| outdated.consider(ty, value, || None));
        }
        with_table(|table| table.end_relinking());

        let mut rest = &outdated.bytes[..];
        for &(holder, index, tails_len) in &outdated.values {
            let ty = schema.get(index);
            let data = rest.split_off(..ty.row_bytes() + tails_len).expect("it was written there");
            let column = Column { ty, bytes: ColumnBytes::new(data, ty, 1, tails_len) };
            let source = Source::new(schema, column, 0).expect("it has values");
            match holder {
                Some(entity) => tracker.backend.write_one(world, entity, source),
                None => resources.write(world, source),
            }
        }
        with_table(|table| table.take_back_lent_ids());
        if B::RUNS_HOOKS {
            tracker.backend.apply_deferred(world);
        }
    }
}

/// Makes the handles of entities that have gone go on being saved as their ids, as a
/// `PersistentId` is. A part of the world then hashes alike whatever has become of the rest.
pub fn keep_references<B: Backend>(store: &mut Store<B>, world: &mut B::World) {
    if store.schema.holds_handles() && !store.is_half_restored {
        let store = &mut *store.enter();
        store.follow_handles(world, Mode::Saving);
        if with_table(|table| table.recall(|_| true)) {
            store.relink(world);
        }
    }
}
