//! Iteration in id order.

use std::ops::Deref;
use std::sync::Arc;

use super::Store;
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
    /// It sorts only the ids that have changed, and allocates only if the last result is still held.
    pub fn in_id_order(&self, world: &B::World) -> IdOrder<B::Entity> {
        IdOrder(self.lock().handles_by_id(world))
    }
}
