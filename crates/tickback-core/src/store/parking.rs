//! Despawning in a way that a rollback can undo without losing anything.

use super::{Store, unlocked};
use crate::backend::Backend;
use crate::{PersistentId, Tick};

impl<B: Backend> Store<B> {
    /// Despawns the entity with this id, but keeps it while a snapshot in the arena can revive it.
    /// It then returns with its unsaved and local components and its heap capacity.
    ///
    /// Queries never see a parked entity, and the simulation goes on exactly as after a despawn. At
    /// most 4,096 are kept, or as many as [`SizeBound::with_parked_entities`](crate::SizeBound::with_parked_entities)
    /// declared; past that, this is a plain despawn. Says whether there was such an entity.
    ///
    /// It is dropped when the store sees another entity under its id. If the store moves to another
    /// world, it moves along on hecs; on Bevy it can return only into the world that it was parked in.
    pub fn park(&mut self, world: &mut B::World, id: PersistentId) -> bool {
        let tracker = unlocked(&mut self.tracker);
        let Some(entity) = tracker.find(world, id) else { return false };
        tracker.note(id);
        tracker.parking.park(&mut tracker.backend, world, id, entity);
        true
    }

    /// The number of parked entities.
    pub fn parked_count(&self) -> usize {
        self.lock().parking.len()
    }

    /// Drops all parked entities. An arena does that by itself for those it can no longer revive.
    pub fn release_parked(&mut self) {
        let tracker = unlocked(&mut self.tracker);
        tracker.parking.release_all(&mut tracker.backend);
        tracker.backend.note_window(None);
    }

    /// Tells parking that an arena now holds the ticks from `oldest` to `newest`, just captured.
    pub(crate) fn note_arena(&mut self, oldest: Tick, newest: Tick) {
        let tracker = unlocked(&mut self.tracker);
        tracker.parking.release_expired(&mut tracker.backend, oldest, newest);
        tracker.backend.note_window(Some(oldest..=newest));
    }
}

/// Takes over an entity that the adapter has already hidden, since a system asked for that.
pub fn keep_parked<B: Backend>(store: &mut Store<B>, id: PersistentId, parked: B::Parked) {
    let tracker = unlocked(&mut store.tracker);
    tracker.note(id);
    tracker.parking.keep(&mut tracker.backend, id, parked);
}
