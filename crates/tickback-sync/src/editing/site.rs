//! What the game's code sees while it generates a region or applies an edit.

use std::fmt;

use tickback_core::PersistentId;
use tickback_core::backend::Spawns;

use super::{EditId, Entity, Rules, Store, World};

/// A region that is being generated.
pub struct Generation<'a, R: Rules> {
    pub(super) store: &'a mut Store<R>,
    pub(super) world: &'a mut World<R>,
    pub(super) key: &'a [u8],
    pub(super) next_index: u64,
    pub(super) spawned: Vec<PersistentId>,
}

impl<R: Rules> Generation<'_, R> {
    /// Spawns an entity of the region. Its id follows from the region and the order of these calls.
    pub fn spawn<T>(&mut self, bundle: T) -> PersistentId
    where
        R::Backend: Spawns<T>,
    {
        let id = PersistentId::derived(self.key, self.next_index);
        self.next_index += 1;
        // The id is taken if an edit moved the entity away, and a joining client has so far been
        // sent only its new region.
        if self.store.spawn_with_id(self.world, id, bundle).is_ok() {
            self.spawned.push(id);
        }
        id
    }

    /// The handle of an entity that this region has spawned, for another of them to hold.
    pub fn entity(&self, id: PersistentId) -> Option<Entity<R>> {
        self.spawned.contains(&id).then(|| self.store.entity(self.world, id))?
    }
}

/// The regions that an edit touches, while it is applied.
pub struct Site<'a, R: Rules> {
    pub(super) store: &'a mut Store<R>,
    pub(super) world: &'a mut World<R>,
    pub(super) id: EditId,
    pub(super) entities: &'a [(PersistentId, Entity<R>)],
    pub(super) next_index: u64,
    pub(super) spawned: Vec<PersistentId>,
    pub(super) duplicate: Option<PersistentId>,
    pub(super) effects: Vec<R::Effect>,
}

impl<'a, R: Rules> Site<'a, R> {
    /// The edit's identity and author.
    pub fn id(&self) -> EditId {
        self.id
    }

    /// The entities that the regions held when the edit began, in id order. Walk these instead of
    /// a query, whose order differs between peers. The slice does not borrow the site.
    pub fn entities(&self) -> &'a [(PersistentId, Entity<R>)] {
        self.entities
    }

    /// The entity with this id, if it is alive and in the touched regions.
    pub fn entity(&self, id: PersistentId) -> Option<Entity<R>> {
        let is_here = self.entities.binary_search_by_key(&id, |(id, _)| *id).is_ok()
            || self.spawned.contains(&id);
        is_here.then(|| self.store.entity(self.world, id))?
    }

    /// The world, for reading the site's entities.
    pub fn world(&self) -> &World<R> {
        self.world
    }

    /// The world, for changing the site's entities. No other change is undone or checked.
    pub fn world_mut(&mut self) -> &mut World<R> {
        self.world
    }

    /// Spawns an entity in one of the touched regions, with the id that [`EditId::spawned`] gives.
    pub fn spawn<T>(&mut self, bundle: T) -> PersistentId
    where
        R::Backend: Spawns<T>,
    {
        let id = self.id.spawned(self.next_index);
        self.next_index += 1;
        match self.store.spawn_with_id(self.world, id, bundle) {
            Ok(_) => self.spawned.push(id),
            Err(_) => self.duplicate = Some(id),
        }
        id
    }

    /// Despawns an entity of the touched regions, and says whether there was one.
    pub fn despawn(&mut self, id: PersistentId) -> bool {
        self.entity(id).is_some() && self.store.despawn(self.world, id)
    }

    /// Hands the game an [`Event::Effect`](super::Event::Effect), unless this peer has applied the
    /// edit before or the edit goes on to fail.
    pub fn emit(&mut self, effect: R::Effect) {
        self.effects.push(effect);
    }
}

impl<R: Rules> fmt::Debug for Generation<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Generation").field("spawned", &self.spawned).finish_non_exhaustive()
    }
}

impl<R: Rules> fmt::Debug for Site<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Site").field("id", &self.id).finish_non_exhaustive()
    }
}
