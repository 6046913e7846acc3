//! What a restore did.

use std::any::TypeId;
use std::fmt;

use super::reserve_total;
use crate::inspect::TypeIndex;
use crate::{PersistentId, RestoredOrder, SchemaInfo};

/// What the last restore did. The store reuses it, so reading it allocates nothing.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Health(u32);
/// # let schema = Schema::builder().component::<Health>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// let knight = store.spawn(&mut world, (Health(10),));
/// let snapshot = store.capture(&world)?;
/// store.despawn(&mut world, knight);
/// let ghost = store.spawn(&mut world, (Health(1),));
///
/// let report = store.restore(&mut world, &snapshot, TransientPolicy::Keep)?;
/// assert_eq!((report.revived()[0].0, report.removed()[0].0), (knight, ghost));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct RestoreReport<E> {
    schema: SchemaInfo,
    pub(super) revived: Vec<(PersistentId, E)>,
    pub(super) unparked: Vec<PersistentId>,
    pub(super) removed: Vec<(PersistentId, E)>,
    pub(super) changed_resources: Vec<TypeIndex>,
    pub(super) despawned_transients: usize,
    pub(super) order: RestoredOrder,
    pub(super) ran_cold_path: bool,
    pub(super) undeclared_archetypes: Vec<Vec<String>>,
}

impl<E> RestoreReport<E> {
    pub(super) fn new(schema: &SchemaInfo) -> Self {
        Self {
            schema: schema.clone(),
            revived: Vec::new(),
            unparked: Vec::new(),
            removed: Vec::new(),
            changed_resources: Vec::with_capacity(schema.resources().count()),
            despawned_transients: 0,
            order: RestoredOrder::Exact,
            ran_cold_path: false,
            undeclared_archetypes: Vec::new(),
        }
    }

    pub(super) fn clear(&mut self) {
        self.revived.clear();
        self.unparked.clear();
        self.removed.clear();
        self.changed_resources.clear();
        self.undeclared_archetypes.clear();
        (self.despawned_transients, self.ran_cold_path) = (0, false);
    }

    pub(super) fn reserve(&mut self, entities: usize, parked: usize) {
        reserve_total(&mut self.revived, entities);
        reserve_total(&mut self.unparked, parked);
        reserve_total(&mut self.removed, entities);
    }

    /// The entities that came back, with their new handles. Unless they are also
    /// [`unparked`](Self::unparked), they have lost their unsaved components, except for those that
    /// Bevy's plugin keeps.
    pub fn revived(&self) -> &[(PersistentId, E)] {
        &self.revived
    }

    /// Those of the revived entities that had been [parked](crate::Store::park).
    pub fn unparked(&self) -> &[PersistentId] {
        &self.unparked
    }

    /// The persistent entities that were despawned, with the handles that they had.
    pub fn removed(&self) -> &[(PersistentId, E)] {
        &self.removed
    }

    /// The saved names of the resources that were overwritten with another value, inserted or removed.
    pub fn changed_resources(&self) -> impl ExactSizeIterator<Item = &str> {
        self.changed_resources.iter().map(|ty| self.schema.get(*ty).name())
    }

    /// Whether `T` is among the [`changed_resources`](Self::changed_resources).
    pub fn resource_changed<T: 'static>(&self) -> bool {
        self.schema
            .index_of(TypeId::of::<T>())
            .is_some_and(|ty| self.changed_resources.contains(&ty))
    }

    /// How many transients were despawned.
    pub fn despawned_transients(&self) -> usize {
        self.despawned_transients
    }

    /// How much of the query order came back.
    pub fn order(&self) -> RestoredOrder {
        self.order
    }

    /// Whether the world had to be rebuilt to put its archetypes in order. That allocates, and takes
    /// time in proportion to the whole world. Handles and transients survive it.
    pub fn ran_cold_path(&self) -> bool {
        self.ran_cold_path
    }

    /// The archetypes that caused the cold path, each as the saved names of its components.
    /// Declare them with [`SchemaBuilder::archetype`](crate::SchemaBuilder::archetype), or order
    /// [by id](crate::QueryOrder::ById).
    pub fn undeclared_archetypes(&self) -> &[Vec<String>] {
        &self.undeclared_archetypes
    }
}

impl<E: fmt::Debug> fmt::Debug for RestoreReport<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RestoreReport")
            .field("revived", &self.revived)
            .field("unparked", &self.unparked)
            .field("removed", &self.removed)
            .field("changed_resources", &self.changed_resources().collect::<Vec<_>>())
            .field("despawned_transients", &self.despawned_transients)
            .field("order", &self.order)
            .field("ran_cold_path", &self.ran_cold_path)
            .field("undeclared_archetypes", &self.undeclared_archetypes)
            .finish()
    }
}
