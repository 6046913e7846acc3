//! Spawning, and looking up ids and entities.

use super::{SpawnError, Store, unlocked};
use crate::backend::{Backend, Spawns};
use crate::persist::context::Mode;
use crate::{IdSource, PersistentId};

impl<B: Backend> Store<B> {
    /// Spawns a persistent entity with the default issuer's next id.
    ///
    /// # Panics
    /// As the ECS's own spawn does, if the bundle holds a type twice.
    pub fn spawn<T>(&mut self, world: &mut B::World, bundle: T) -> PersistentId
    where
        B: Spawns<T>,
    {
        let id = self.ids.reserve();
        self.spawn_checked(world, id, bundle);
        id
    }

    /// Spawns a persistent entity with a reserved or [derived](PersistentId::derived) id.
    ///
    /// # Errors
    /// If an entity has the id, or the store never handed it out. So that many spawns stay cheap, a
    /// hecs world of over 1,024 entities is not always searched for an id that the game itself has
    /// just put there. The next capture then reports the duplicate.
    pub fn spawn_with_id<T>(
        &mut self,
        world: &mut B::World,
        id: PersistentId,
        bundle: T,
    ) -> Result<B::Entity, SpawnError>
    where
        B: Spawns<T>,
    {
        if !self.ids.lock().has_issued(id) {
            return Err(SpawnError::UnissuedId(id));
        }
        if unlocked(&mut self.tracker).is_taken(world, id) {
            return Err(SpawnError::DuplicateId(id));
        }
        let entity = self.spawn_checked(world, id, bundle);
        if self.handles.has_stand_in(id) {
            let store = &mut *self.enter();
            store.follow_handles(world, Mode::Saving);
            store.relink(world);
        }
        Ok(entity)
    }

    fn spawn_checked<T>(&mut self, world: &mut B::World, id: PersistentId, bundle: T) -> B::Entity
    where
        B: Spawns<T>,
    {
        let tracker = unlocked(&mut self.tracker);
        tracker.create_declared(world);
        let entity = tracker.backend.spawn_bundle(world, id, bundle);
        tracker.track(world, id, entity);
        self.ids.lock().skip_seen(|unseen| unseen == id);
        entity
    }

    /// Takes an id without touching the world, as inside a query.
    ///
    /// Spawn it as a component, for example through a command buffer, before the next restore.
    pub fn reserve_id(&self) -> PersistentId {
        self.ids.reserve()
    }

    /// The id counters, for other issuers and for code that cannot borrow the store.
    pub fn id_source(&self) -> &IdSource {
        &self.ids
    }

    /// The live entity with this id.
    ///
    /// It is right whatever the game has done to the world, and takes constant time for an entity
    /// that the store has seen. For any other id it first compares the world's id columns with its
    /// copy, at the speed of `memcmp`. Bevy needs that only for a new entity, but hecs also for an
    /// absent id, unless [spawns are tracked](Self::set_spawns_tracked).
    pub fn entity(&self, world: &B::World, id: PersistentId) -> Option<B::Entity> {
        self.lock().find(world, id)
    }

    /// The id of a live, persistent entity.
    pub fn id(&self, world: &B::World, entity: B::Entity) -> Option<PersistentId> {
        self.lock().backend.id_of(world, entity)
    }

    /// Despawns the entity with this id, and says whether there was one. The ECS's own despawn
    /// works just as well, except for entities that
    /// [seldom change](crate::SchemaBuilder::seldom_changed_entities).
    pub fn despawn(&mut self, world: &mut B::World, id: PersistentId) -> bool {
        let tracker = unlocked(&mut self.tracker);
        let Some(entity) = tracker.find(world, id) else { return false };
        tracker.note(id);
        tracker.backend.despawn(world, entity);
        true
    }

    /// Promises that entities get their ids only through the store, and returns the earlier
    /// setting. Looking up an absent id then takes constant time on every ECS.
    ///
    /// An entity spawned otherwise is still saved, and look-ups find it from the next capture on.
    pub fn set_spawns_tracked(&mut self, are_tracked: bool) -> bool {
        unlocked(&mut self.tracker).set_spawns_tracked(are_tracked)
    }
}
