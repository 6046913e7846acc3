//! The net change of a world's persistent entities between two moments.

use super::row_watch::RowWatch;
use super::{Store, unlocked};
use crate::PersistentId;
use crate::backend::Backend;

/// One net change among the persistent entities. `H` is the ECS's entity handle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum EntityChange<H> {
    /// The entity exists now, and did not before.
    Appeared {
        /// Its id.
        id: PersistentId,
        /// Its handle.
        entity: H,
    },
    /// The entity existed before, and does not now.
    Vanished {
        /// Its id.
        id: PersistentId,
        /// The handle that it had.
        entity: H,
    },
    /// The entity was despawned and came back, so it may have lost its unsaved components.
    NewHandle {
        /// Its id.
        id: PersistentId,
        /// The handle that it had.
        old: H,
        /// The handle that it has.
        new: H,
    },
}

/// Tells a renderer what became of the persistent entities, however many steps and restores lay
/// between two updates. An entity that came and went in between is never mentioned. Nor is one
/// that was replaced under the same id and an equal handle, as can happen when a world is cleared.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Health(u32);
/// # let schema = Schema::builder().component::<Health>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// use tickback::{EntityChange, EntityWatch};
///
/// let mut watch = EntityWatch::new(&store);
/// let knight = store.spawn(&mut world, (Health(10),));
/// let mayfly = store.spawn(&mut world, (Health(1),));
/// store.despawn(&mut world, mayfly);
///
/// let changes = watch.update(&mut store, &world);
/// assert!(matches!(changes, [EntityChange::Appeared { id, .. }] if *id == knight));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct EntityWatch<H> {
    rows: RowWatch<H>,
    changes: Vec<EntityChange<H>>,
}

impl<H: Copy + Eq> EntityWatch<H> {
    /// A watch that has seen nothing, so its first update reports every entity as appeared.
    ///
    /// Made after [`Store::warm_up`], it allocates nothing while the world keeps to the bound.
    pub fn new<B: Backend<Entity = H>>(store: &Store<B>) -> Self {
        let mut rows = RowWatch::default();
        rows.reserve(store.lock().mirror());
        Self { changes: Vec::with_capacity(rows.after.capacity()), rows }
    }

    /// Looks at the world, and returns what has changed since the last look, in id order.
    pub fn update<B: Backend<Entity = H>>(
        &mut self,
        store: &mut Store<B>,
        world: &B::World,
    ) -> &[EntityChange<H>] {
        let tracker = unlocked(&mut store.tracker);
        tracker.sync(world);
        self.rows.look(tracker, world);
        self.pair_by_id();
        &self.changes
    }

    /// What the last update returned.
    pub fn changes(&self) -> &[EntityChange<H>] {
        &self.changes
    }

    /// An entity that has only moved to another row is on both sides with one handle.
    fn pair_by_id(&mut self) {
        self.changes.clear();
        self.rows.before.sort_unstable_by_key(|(id, _)| *id);
        self.rows.after.sort_unstable_by_key(|(id, _)| *id);
        let vanished = |(id, entity)| EntityChange::Vanished { id, entity };
        let mut before = self.rows.before.iter().copied().peekable();
        for &(id, new) in &self.rows.after {
            while let Some(gone) = before.next_if(|(other, _)| *other < id) {
                self.changes.push(vanished(gone));
            }
            match before.next_if(|(other, _)| *other == id) {
                None => self.changes.push(EntityChange::Appeared { id, entity: new }),
                Some((_, old)) if old == new => {}
                Some((_, old)) => self.changes.push(EntityChange::NewHandle { id, old, new }),
            }
        }
        self.changes.extend(before.map(vanished));
    }
}
