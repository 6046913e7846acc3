//! The entities that are parked, and for how long.

use foldhash::HashMap;

use crate::backend::Backend;
use crate::{PersistentId, Tick};

const DEFAULT_LIMIT: usize = 4096;

struct Parked<P> {
    entity: P,
    /// The newest tick whose snapshot can hold the entity; `None` if no arena has captured.
    last_seen: Option<Tick>,
    /// No sync has seen it gone yet.
    is_new: bool,
}

/// It never holds more than its limit, and gives each entity back or releases it once.
pub(super) struct ParkingLot<B: Backend> {
    parked: HashMap<PersistentId, Parked<B::Parked>>,
    limit: usize,
    newest_capture: Option<Tick>,
    has_new: bool,
}

impl<B: Backend> Default for ParkingLot<B> {
    fn default() -> Self {
        Self {
            parked: HashMap::default(),
            limit: DEFAULT_LIMIT,
            newest_capture: None,
            has_new: false,
        }
    }
}

impl<B: Backend> ParkingLot<B> {
    pub fn is_empty(&self) -> bool {
        self.parked.is_empty()
    }

    pub fn len(&self) -> usize {
        self.parked.len()
    }

    /// Despawns the entity if the lot is full.
    pub fn park(
        &mut self,
        backend: &mut B,
        world: &mut B::World,
        id: PersistentId,
        entity: B::Entity,
    ) {
        self.release(backend, id);
        if self.len() >= self.limit {
            return backend.despawn(world, entity);
        }
        let entity = backend.park(world, entity);
        self.keep(backend, id, entity);
    }

    /// Releases the entity if the lot is full.
    pub fn keep(&mut self, backend: &mut B, id: PersistentId, entity: B::Parked) {
        self.release(backend, id);
        if self.len() >= self.limit {
            return backend.release(entity);
        }
        self.parked.insert(id, Parked { entity, last_seen: self.newest_capture, is_new: true });
        self.has_new = true;
    }

    /// Brings the entity back, set aside, if it is parked and can return into this world.
    #[inline]
    pub fn unpark(
        &mut self,
        backend: &mut B,
        world: &mut B::World,
        id: PersistentId,
    ) -> Option<B::Entity> {
        let parked = self.take(id)?;
        if backend.can_unpark(world, &parked) {
            return Some(backend.unpark(world, parked));
        }
        backend.release(parked);
        None
    }

    #[inline]
    fn take(&mut self, id: PersistentId) -> Option<B::Parked> {
        if self.is_empty() { None } else { self.parked.remove(&id).map(|parked| parked.entity) }
    }

    pub fn release(&mut self, backend: &mut B, id: PersistentId) {
        if let Some(parked) = self.take(id) {
            backend.release(parked);
        }
    }

    /// Releases those parked since the last sync whose ids are in the world again. The sync sees no
    /// change if the new entity stands in the row that the parked one left.
    pub fn release_replaced(&mut self, backend: &mut B, is_live: impl Fn(PersistentId) -> bool) {
        if self.has_new {
            self.parked
                .extract_if(|id, parked| std::mem::take(&mut parked.is_new) && is_live(*id))
                .for_each(|(_, parked)| backend.release(parked.entity));
            self.has_new = false;
        }
    }

    pub fn release_all(&mut self, backend: &mut B) {
        self.parked.drain().for_each(|(_, parked)| backend.release(parked.entity));
    }

    /// Releases those that no snapshot from `oldest` to `newest`, just captured, can hold.
    #[inline]
    pub fn release_expired(&mut self, backend: &mut B, oldest: Tick, newest: Tick) {
        self.newest_capture = Some(newest);
        if self.is_empty() {
            return;
        }
        let expired = self.parked.extract_if(|_, parked| {
            parked.last_seen = parked.last_seen.min(newest.0.checked_sub(1).map(Tick));
            parked.last_seen < Some(oldest)
        });
        expired.for_each(|(_, parked)| backend.release(parked.entity));
    }

    pub fn reserve(&mut self, entities: usize) {
        self.limit = entities;
        // The map clears its tombstones in place only while it is at most half full.
        self.parked.reserve(2 * (entities + 1));
    }
}
