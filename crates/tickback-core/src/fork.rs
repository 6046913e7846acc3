//! A second world, to play ahead in and to reset.

use std::fmt;

use crate::backend::Backend;
use crate::{RestoreError, Snapshot, SnapshotBuffer, Store, TransientPolicy};

/// A world of its own that starts from a snapshot, for look-ahead, previews and search.
///
/// Step it with the game's own code, and [`reset`](Self::reset) it as often as you like: that costs
/// what differs. It borrows nothing, so it can run on another thread while the game goes on. It
/// shares unchanged memory with the snapshots that it was given.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Health(u32);
/// # let schema = Schema::builder().component::<Health>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// use tickback::Fork;
///
/// let knight = store.spawn(&mut world, (Health(10),));
/// let now = store.capture(&world)?;
/// let mut fork = Fork::new(&store, hecs::World::new(), &now)?;
///
/// let (ahead, ahead_world) = fork.parts_mut();
/// ahead.despawn(ahead_world, knight);
/// assert_eq!((world.len(), fork.parts().1.len()), (1, 0));
///
/// fork.reset()?;
/// assert_eq!(fork.parts().1.len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Fork<B: Backend> {
    store: Store<B>,
    world: B::World,
    origin: SnapshotBuffer,
}

impl<B: Backend> Fork<B> {
    /// Restores `snapshot` into `world`, which is new or holds only what is not saved. The fork's
    /// store gets the schema, the world id, the order and the limits of `parent`.
    ///
    /// # Errors
    /// As for [`Store::restore`].
    pub fn new(
        parent: &Store<B>,
        world: B::World,
        snapshot: &Snapshot,
    ) -> Result<Self, RestoreError> {
        let mut store =
            Store::new(parent.schema().clone(), parent.world_id()).with_order(parent.order());
        store.set_limits(parent.limits());
        let mut fork = Self { store, world, origin: SnapshotBuffer::new() };
        fork.reset_to(snapshot)?;
        Ok(fork)
    }

    /// The store and the world, to step, query or capture.
    pub fn parts_mut(&mut self) -> (&mut Store<B>, &mut B::World) {
        (&mut self.store, &mut self.world)
    }

    /// The store and the world.
    pub fn parts(&self) -> (&Store<B>, &B::World) {
        (&self.store, &self.world)
    }

    /// Goes back to the snapshot that it was last given. Transients are kept.
    ///
    /// # Errors
    /// As for [`Store::restore`].
    pub fn reset(&mut self) -> Result<(), RestoreError> {
        let origin = self.origin.get().expect("a fork is made from a snapshot");
        self.store.restore(&mut self.world, origin, TransientPolicy::Keep).map(drop)
    }

    /// Goes to `snapshot`, and resets to that from now on. For a later snapshot from the same
    /// [`Arena`](crate::Arena), it costs what differs too.
    ///
    /// # Errors
    /// As for [`Store::restore`]. The fork then resets as it did before.
    pub fn reset_to(&mut self, snapshot: &Snapshot) -> Result<(), RestoreError> {
        self.store.restore(&mut self.world, snapshot, TransientPolicy::Keep)?;
        // One that shares nothing would be written whole by every reset. A capture cuts it up.
        if snapshot.parts().is_some()
            || self.store.capture_into(&self.world, &mut self.origin).is_err()
        {
            self.origin.copy_from(snapshot);
        }
        Ok(())
    }
}

impl<B: Backend> fmt::Debug for Fork<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fork").field("store", &self.store).finish_non_exhaustive()
    }
}
