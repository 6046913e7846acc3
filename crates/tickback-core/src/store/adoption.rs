//! Giving ids to the entities that the game has spawned without one.

use std::any::TypeId;
use std::convert::Infallible;

use super::hash::add_column;
use super::{AdoptError, CaptureError, QueryOrder, Store, reserve_total, unlocked};
use crate::backend::{Backend, Unadopted};
use crate::hash::{Hasher, RESOURCE_ROW};
use crate::inspect::TypeIndex;
use crate::persist::context::Mode;
use crate::{DecodeError, Snapshot};

pub(super) struct Scratch<E> {
    found: Vec<E>,
    /// The digest of each one's values, and its position in `found`.
    order: Vec<(u64, usize)>,
}

impl<E> Default for Scratch<E> {
    fn default() -> Self {
        Self { found: Vec::new(), order: Vec::new() }
    }
}

impl<E> Scratch<E> {
    pub fn reserve(&mut self, entities: usize) {
        reserve_total(&mut self.found, entities);
        reserve_total(&mut self.order, entities);
    }
}

impl<B: Backend> Store<B> {
    /// Gives an id to each entity that matches a [filter](crate::SchemaBuilder::persistent) and has
    /// none, and returns how many there were. Handles stay.
    ///
    /// Call it once when the world has been built, and then at the end of every step, so that no
    /// spawn site has to change. A capture refuses a world in which an entity is still waiting, and
    /// a restore despawns those. On Bevy, `run_simulation` calls it.
    ///
    /// Ids follow from the entities' saved values, so peers agree on them in whatever order they
    /// have spawned. Only entities with equal values go in the order of queries. Handles of entities
    /// that have no id yet count as equal.
    ///
    /// # Errors
    /// If the schema has no filter.
    pub fn adopt(&mut self, world: &mut B::World) -> Result<usize, AdoptError> {
        if self.schema.filters().is_empty() {
            return Err(AdoptError::NoFilter);
        }
        unlocked(&mut self.tracker).backend.begin_adoption(world);
        let count = self.find_unadopted(world);
        if count == 0 {
            return Ok(0);
        }
        self.enter().sort_unadopted(world);
        let is_first = self.ids.lock().used().next().is_none();
        let tracker = unlocked(&mut self.tracker);
        tracker.create_declared(world);
        for &(_, position) in &self.adopting.order {
            let (id, entity) = (self.ids.reserve(), self.adopting.found[position]);
            tracker.backend.adopt(world, entity, id);
            tracker.track(world, id, entity);
            self.ids.lock().skip_seen(|unseen| unseen == id);
        }
        if is_first && B::CAN_REORDER_ARCHETYPES && self.order == QueryOrder::Exact {
            self.forget_how_it_was_built(world);
        }
        Ok(count)
    }

    fn find_unadopted(&mut self, world: &B::World) -> usize {
        let (tracker, found) = (unlocked(&mut self.tracker), &mut self.adopting.found);
        found.clear();
        tracker.survey(world);
        tracker.backend.unadopted(world, found);
        found.len()
    }

    fn sort_unadopted(&mut self, world: &B::World) {
        self.follow_handles(world, Mode::Saving);
        let (backend, mut hasher) = (&unlocked(&mut self.tracker).backend, Hasher::new());
        let (Scratch { found, order }, types) = (&mut self.adopting, &mut self.scoping.wanted);
        order.clear();
        for (position, &entity) in found.iter().enumerate() {
            types.clear();
            backend.inspect(world, entity, types);
            let columns = types.iter().map(|ty| (self.schema.get(*ty), ()));
            let Ok(()) = hasher.add_table(RESOURCE_ROW, columns, |hasher, ty, (), _| {
                let scratch = (&mut self.hashing, &mut self.lending.pages);
                // A value that cannot be encoded is reported by the capture.
                let _ = add_column(hasher, ty, scratch, |visit| {
                    backend.read_one(world, entity, ty.index(), visit);
                });
                Ok::<_, Infallible>(())
            });
            order.push((hasher.take_terms(), position));
        }
        order.sort_unstable();
    }

    /// The archetypes so far tell how the world was built, which may differ between peers. This
    /// keeps those that are in use or declared, in an order that follows from their types.
    fn forget_how_it_was_built(&mut self, world: &mut B::World) {
        let marker = self.marker();
        let tracker = unlocked(&mut self.tracker);
        tracker.survey(world);
        let mut kept = self.schema.declared_archetypes().to_vec();
        for (index, archetype) in tracker.archetypes().iter() {
            if archetype.is_pure() && tracker.backend.len(world, index) > 0 {
                kept.push(archetype.types.clone());
                kept.extend(marker.and_then(|marker| Unadopted::twin(marker, &archetype.types)));
            }
        }
        kept.sort_unstable();
        kept.dedup();
        let order: Vec<&[TypeIndex]> = kept.iter().map(|types| &**types).collect();
        tracker.backend.reorder_archetypes(world, &order);
        self.reserve_capacity(world);
    }

    #[inline]
    pub(super) fn check_adopted(&mut self, world: &B::World) -> Result<(), CaptureError> {
        match if self.schema.filters().is_empty() { 0 } else { self.find_unadopted(world) } {
            0 => Ok(()),
            count => Err(CaptureError::Unadopted { count }),
        }
    }

    pub(super) fn check_unadopted_tables(&self, snapshot: &Snapshot) -> Result<(), DecodeError> {
        let marker = self.schema.filters().first().and_then(|_| self.marker());
        let is_unsound = |marker| {
            let mut tables = snapshot.pieced_tables();
            tables.any(|table| !table.is_empty() && table.types().any(|ty| ty == marker))
        };
        match marker.is_some_and(is_unsound) {
            true => Err(DecodeError::malformed("a table for entities without ids has rows")),
            false => Ok(()),
        }
    }

    fn marker(&self) -> Option<TypeIndex> {
        self.schema.index_of(TypeId::of::<Unadopted>())
    }

    /// They belong to the state that a restore leaves. Says whether there were any.
    #[inline]
    pub(super) fn despawn_unadopted(&mut self, world: &mut B::World) -> bool {
        if self.schema.filters().is_empty() || self.find_unadopted(world) == 0 {
            return false;
        }
        let backend = &mut unlocked(&mut self.tracker).backend;
        self.adopting.found.iter().for_each(|entity| backend.despawn(world, *entity));
        true
    }
}
