//! Telling the store of changes to what seldom changes.

use super::{CaptureError, Store, unlocked};
use crate::backend::Backend;
use crate::{Diff, PersistentId, Snapshot, SnapshotBuffer};

impl<B: Backend> Store<B> {
    /// The live entity with this id, noted as changed.
    ///
    /// Until the next capture, hash or restore, the game may then do anything to it, though it was
    /// declared to [change seldom](crate::SchemaBuilder::seldom_changed_entities): change values, add
    /// and remove components, or despawn it.
    pub fn entity_to_change(&self, world: &B::World, id: PersistentId) -> Option<B::Entity> {
        let mut tracker = self.lock();
        tracker.find(world, id).inspect(|_| tracker.note(id))
    }

    /// Notes a change to the entity with this id, as [`entity_to_change`](Self::entity_to_change)
    /// does. It needs no world, so it can be called inside a query.
    pub fn note_change(&self, id: PersistentId) {
        self.lock().note(id);
    }

    /// Whether a capture takes the game's or the ECS's word for anything.
    pub(super) fn trusts_notes(&mut self) -> bool {
        self.schema.declares_seldom_changed()
            || unlocked(&mut self.tracker).backend.vouches_for_changes()
    }
}

/// Whether the schema has anything that snapshots always share.
#[inline]
pub fn counts_on_sharing<B: Backend>(store: &Store<B>) -> bool {
    store.schema.declares_seldom_changed() || store.schema.holds_paged()
}

/// What `captured`, which has just been captured, lacks because no one noted it.
///
/// # Errors
/// As for [`Store::capture`].
pub fn unnoted_changes<B: Backend>(
    store: &mut Store<B>,
    world: &B::World,
    captured: &Snapshot,
    scratch: &mut SnapshotBuffer,
) -> Result<Option<Diff>, CaptureError> {
    if !store.trusts_notes() {
        return Ok(None);
    }
    unlocked(&mut store.tracker).shelves.doubt_all();
    let actual = store.capture_into(world, scratch)?;
    Ok((actual != captured).then(|| Diff::between(captured, actual)))
}
