//! Despawning in a way that a rollback can undo without losing anything.

use foldhash::HashMap;

use super::{Store, unlocked};
use crate::backend::{Backend, UnsavedKey};
use crate::inspect::TypeIndex;
use crate::{PersistentId, Tick};

const DEFAULT_LIMIT: usize = 4096;

struct Parked<P> {
    entity: P,
    unsaved: UnsavedKey,
    /// The newest tick whose snapshot can hold the entity; `None` if no arena has captured.
    last_seen: Option<Tick>,
}

pub(super) struct Parking<B: Backend> {
    parked: HashMap<PersistentId, Parked<B::Parked>>,
    limit: usize,
    newest_capture: Option<Tick>,
    types: Vec<TypeIndex>,
}

impl<B: Backend> Default for Parking<B> {
    fn default() -> Self {
        Self {
            parked: HashMap::default(),
            limit: DEFAULT_LIMIT,
            newest_capture: None,
            types: Vec::new(),
        }
    }
}

impl<B: Backend> Parking<B> {
    pub fn is_empty(&self) -> bool {
        self.parked.is_empty()
    }

    pub fn unsaved_of(&self, id: PersistentId) -> Option<UnsavedKey> {
        if self.is_empty() { None } else { self.parked.get(&id).map(|parked| parked.unsaved) }
    }

    pub fn take(&mut self, id: PersistentId) -> Option<B::Parked> {
        if self.is_empty() { None } else { self.parked.remove(&id).map(|parked| parked.entity) }
    }

    pub fn release(&mut self, backend: &mut B, id: PersistentId) {
        if let Some(parked) = self.take(id) {
            backend.release(parked);
        }
    }

    pub fn reserve(&mut self, entities: usize, types: usize) {
        self.limit = entities;
        // The map clears its tombstones in place only while it is at most half full.
        self.parked.reserve(2 * (entities + 1));
        self.types.reserve(types);
    }
}

impl<B: Backend> Store<B> {
    /// Despawns the entity with this id, but keeps it while a snapshot in the arena can revive it.
    /// It then returns with its unsaved and local components and its heap capacity.
    ///
    /// Queries never see a parked entity, and the simulation goes on exactly as after a despawn. At
    /// most 4,096 are kept, or as many as [`SizeBound::with_parked_entities`](crate::SizeBound::with_parked_entities)
    /// declared; past that, this is a plain despawn. Says whether there was such an entity.
    pub fn park(&mut self, world: &mut B::World, id: PersistentId) -> bool {
        let tracker = unlocked(&mut self.tracker);
        let Some(entity) = tracker.find(world, id) else { return false };
        let (parking, backend) = (&mut tracker.parking, &mut tracker.backend);
        parking.release(backend, id);
        if parking.parked.len() < parking.limit {
            parking.types.clear();
            let unsaved = backend.inspect(world, entity, &mut parking.types);
            let entity = backend.park(world, entity);
            parking
                .parked
                .insert(id, Parked { entity, unsaved, last_seen: parking.newest_capture });
        } else {
            backend.despawn(world, entity);
        }
        true
    }

    /// The number of parked entities.
    pub fn parked_count(&self) -> usize {
        self.lock().parking.parked.len()
    }

    /// Drops all parked entities. An arena does that by itself for those it can no longer revive.
    pub fn release_parked(&mut self) {
        let tracker = unlocked(&mut self.tracker);
        tracker
            .parking
            .parked
            .drain()
            .for_each(|(_, parked)| tracker.backend.release(parked.entity));
    }

    /// Tells parking that an arena now holds the ticks from `oldest` to `newest`, just captured.
    pub(crate) fn note_arena(&mut self, oldest: Tick, newest: Tick) {
        let tracker = unlocked(&mut self.tracker);
        tracker.parking.newest_capture = Some(newest);
        if tracker.parking.is_empty() {
            return;
        }
        let expired = tracker.parking.parked.extract_if(|_, parked| {
            parked.last_seen = parked.last_seen.min(newest.0.checked_sub(1).map(Tick));
            parked.last_seen < Some(oldest)
        });
        expired.for_each(|(_, parked)| tracker.backend.release(parked.entity));
    }
}
