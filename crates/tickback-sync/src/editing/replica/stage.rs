//! Saving and restoring parts of the game's world.

use tickback_core::__private::keep_references;
use tickback_core::{PersistentId, Scope, Snapshot, SnapshotBuffer};

use crate::editing::{RegionError, Rules, Store, World};

/// The game's store and world, for the length of one call.
pub(in crate::editing) struct Stage<'a, R: Rules> {
    pub store: &'a mut Store<R>,
    pub world: &'a mut World<R>,
    were_spawns_tracked: bool,
}

impl<'a, R: Rules> Stage<'a, R> {
    /// Regions are spawned only through the store, so no look-up need scan the world meanwhile.
    pub fn new(store: &'a mut Store<R>, world: &'a mut World<R>) -> Self {
        Self { were_spawns_tracked: store.set_spawns_tracked(true), store, world }
    }

    /// Also removes those of `present` that the snapshot lacks.
    pub fn restore(
        &mut self,
        snapshot: &Snapshot,
        present: impl IntoIterator<Item = PersistentId>,
    ) -> Result<(), RegionError> {
        let scope = Scope::entities(snapshot.ids().chain(present));
        self.store.restore_scoped(self.world, snapshot, &scope)?;
        Ok(())
    }

    pub fn save(
        &mut self,
        ids: impl IntoIterator<Item = PersistentId>,
    ) -> Result<Snapshot, RegionError> {
        let mut buffer = SnapshotBuffer::new();
        self.capture(&Scope::entities(ids), &mut buffer)?;
        Ok(buffer.into_snapshot().expect("the capture succeeded"))
    }

    /// A region's bytes must not depend on what has become of the entities in others.
    pub fn capture<'b>(
        &mut self,
        scope: &Scope,
        buffer: &'b mut SnapshotBuffer,
    ) -> Result<&'b Snapshot, RegionError> {
        keep_references(self.store, self.world);
        Ok(self.store.capture_scoped(self.world, scope, buffer)?)
    }
}

impl<R: Rules> Drop for Stage<'_, R> {
    fn drop(&mut self) {
        self.store.set_spawns_tracked(self.were_spawns_tracked);
    }
}
