//! Iteration in id order.

use std::ops::Deref;
use std::sync::Arc;

use super::tracker::Tracker;
use super::{Store, reserve_total};
use crate::PersistentId;
use crate::backend::Backend;

/// The persistent entities at one moment, sorted by id. It derefs to a slice and borrows nothing,
/// so the world and the store can be changed while it is walked.
#[derive(Debug, Clone)]
pub struct IdOrder<E>(Arc<Vec<(PersistentId, E)>>);

impl<E> Deref for IdOrder<E> {
    type Target = [(PersistentId, E)];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'a, E> IntoIterator for &'a IdOrder<E> {
    type Item = &'a (PersistentId, E);
    type IntoIter = std::slice::Iter<'a, (PersistentId, E)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl<B: Backend> Store<B> {
    /// The persistent entities sorted by id: an order that is the same on every peer and ECS,
    /// whatever unsaved or local components they have.
    ///
    /// It merges the changes into the last result, and allocates only if that one is still held.
    pub fn in_id_order(&self, world: &B::World) -> IdOrder<B::Entity> {
        let mut tracker = self.lock();
        tracker.sync(world);
        tracker.update_order(world);
        IdOrder(tracker.order.sorted.clone())
    }
}

pub(super) struct OrderCache<E> {
    sorted: Arc<Vec<(PersistentId, E)>>,
    merged: Vec<(PersistentId, E)>,
    changes: Vec<PersistentId>,
    /// While it is `false`, changes are not even noted.
    is_valid: bool,
}

impl<E> Default for OrderCache<E> {
    fn default() -> Self {
        Self { sorted: Arc::default(), merged: Vec::new(), changes: Vec::new(), is_valid: false }
    }
}

impl<E: Clone> OrderCache<E> {
    /// Once as many ids have changed as there are, sorting anew is as cheap.
    #[inline]
    pub fn note_change(&mut self, id: PersistentId) {
        self.is_valid &= self.changes.len() < self.sorted.len();
        if self.is_valid {
            self.changes.push(id);
        }
    }

    pub fn invalidate(&mut self) {
        self.is_valid = false;
    }

    pub fn reserve(&mut self, entities: usize) {
        reserve_total(Arc::make_mut(&mut self.sorted), entities);
        reserve_total(&mut self.merged, entities);
        reserve_total(&mut self.changes, entities);
    }
}

impl<B: Backend> Tracker<B> {
    fn update_order(&mut self, world: &B::World) {
        let OrderCache { sorted, merged, changes, is_valid } = &mut self.order;
        let sorted = Arc::make_mut(sorted);
        if !*is_valid {
            sorted.clear();
            sorted.extend(self.map.iter().map(|(id, entry)| (*id, entry.entity)));
            sorted.sort_unstable_by_key(|(id, _)| *id);
        } else if !changes.is_empty() {
            changes.sort_unstable();
            changes.dedup();
            merged.clear();
            let mut rest = &sorted[..];
            for id in &*changes {
                let (before, from) = rest.split_at(rest.partition_point(|(other, _)| other < id));
                merged.extend_from_slice(before);
                merged.extend(self.map.get(id).map(|entry| (*id, entry.entity)));
                rest = &from[usize::from(from.first().is_some_and(|(other, _)| other == id))..];
            }
            merged.extend_from_slice(rest);
            std::mem::swap(sorted, merged);
        }
        changes.clear();
        *is_valid = true;

        // See `find_synced`.
        for (id, entity) in
            sorted.iter_mut().filter(|(_, entity)| !self.backend.is_alive(world, *entity))
        {
            let place = self.map[id].place;
            *entity = self.backend.entity_at(world, place.archetype as usize, place.row as usize);
        }
    }
}
