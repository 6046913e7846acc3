//! Saved values that hold the ECS's handles.
//!
//! A capture first brings a table of all handles up to the world. A restore writes such values
//! last, in every row, since a holder that has not changed may mean an entity that was revived.

use std::ops::{Deref, DerefMut};

use super::row_watch::RowWatch;
use super::values::Pass;
use super::{Store, unlocked};
use crate::backend::Backend;
use crate::persist::context::{Context, HandleTable, Mode};
use crate::persist::entity::raw_handle;
use crate::{PersistentId, SchemaInfo, Snapshot};

/// Transients take handles too, and no bound counts them.
const SPARE_INDICES: usize = 512;

pub(super) struct Handles<E> {
    /// `None` while it is the thread's, or if the schema needs none.
    context: Option<Box<Context>>,
    watch: RowWatch<E>,
    has_seen_duplicate: bool,
}

impl<E> Handles<E> {
    pub fn new(schema: &SchemaInfo) -> Self {
        let is_needed = schema.holds_handles() || schema.constants().is_some();
        Self {
            context: is_needed.then(|| Context::new(Mode::Saving, schema.constants())),
            watch: RowWatch::default(),
            has_seen_duplicate: false,
        }
    }

    pub fn has_stand_in(&self, id: PersistentId) -> bool {
        self.context.as_ref().is_some_and(|context| context.handles.has_stand_in(id.to_bits()))
    }
}

/// A store whose context is the thread's.
pub(super) struct Entered<'a, B: Backend> {
    store: &'a mut Store<B>,
    outer: Option<Option<Box<Context>>>,
}

impl<B: Backend> Deref for Entered<'_, B> {
    type Target = Store<B>;

    fn deref(&self) -> &Store<B> {
        self.store
    }
}

impl<B: Backend> DerefMut for Entered<'_, B> {
    fn deref_mut(&mut self) -> &mut Store<B> {
        self.store
    }
}

impl<B: Backend> Drop for Entered<'_, B> {
    #[inline]
    fn drop(&mut self) {
        if let Some(outer) = self.outer.take() {
            self.store.handles.context = Context::replace(outer);
        }
    }
}

pub(super) fn with_table<R>(work: impl FnOnce(&mut HandleTable) -> R) -> R {
    Context::with(|context| work(&mut context.handles)).expect("the store has been entered")
}

impl<B: Backend> Store<B> {
    /// Everything that codes the game's values runs inside this.
    #[inline]
    pub(super) fn enter(&mut self) -> Entered<'_, B> {
        let outer = self.handles.context.take().map(|mut context| {
            (context.handles.mode, context.handles.dead_ordinal) = (Mode::Saving, 0);
            Context::replace(Some(context))
        });
        Entered { store: self, outer }
    }

    /// Syncs, brings the table up to the world, and sets how it is used from now on.
    #[inline]
    pub(super) fn follow_handles(&mut self, world: &B::World, mode: Mode) {
        if self.schema.holds_handles() {
            unlocked(&mut self.tracker).sync(world);
            self.follow_synced_handles(world);
            self.set_handle_mode(mode);
        }
    }

    #[inline]
    pub(super) fn set_handle_mode(&self, mode: Mode) {
        if self.schema.holds_handles() {
            with_table(|table| table.mode = mode);
        }
    }

    pub(super) fn follow_synced_handles(&mut self, world: &B::World) {
        let (tracker, Handles { watch, has_seen_duplicate, .. }) =
            (&*unlocked(&mut self.tracker), &mut self.handles);
        watch.look(tracker, world);
        let raw =
            |(id, entity): &(PersistentId, B::Entity)| Some((raw_handle(entity)?, id.to_bits()));
        with_table(|table| {
            table.update(watch.before.iter().filter_map(raw), watch.after.iter().filter_map(raw));
            if std::mem::replace(has_seen_duplicate, tracker.duplicate().is_some()) {
                table.list_again();
            }
        });
    }

    /// Call it once the snapshot's entities exist.
    #[inline]
    pub(super) fn write_handles(&mut self, world: &mut B::World, snapshot: &Snapshot) {
        if self.schema.holds_handles() {
            self.follow_handles(world, Mode::Restoring);
            self.write_pass(world, snapshot, Pass::Only(&|ty| ty.holds_handles));
        }
    }

    /// Call it once the mirror has its room.
    pub(super) fn reserve_handles(&mut self, world: &B::World, spare_entities: usize) {
        if self.schema.holds_handles() {
            let store = &mut *self.enter();
            let tracker = unlocked(&mut store.tracker);
            store.handles.watch.reserve(tracker.mirror());
            // A restore spawns before it despawns, and Bevy is slow to use an index again.
            let indices = tracker.backend.handle_end(world) + 2 * spare_entities + SPARE_INDICES;
            with_table(|table| table.reserve(indices));
        }
    }
}

/// Whether any saved type holds an ECS handle.
pub fn holds_handles(schema: &SchemaInfo) -> bool {
    schema.holds_handles()
}
