//! Reusable room for one snapshot.

use std::fmt;

use super::{Parts, Room, Sharing, Snapshot, Storage};
use crate::pool::Pooled;

/// Memory of your own to capture into again and again. It grows when a snapshot does not fit.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Health(u32);
/// # let schema = Schema::builder().component::<Health>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// use tickback::SnapshotBuffer;
///
/// let mut buffer = SnapshotBuffer::with_bound(store.size_bound(&world).with_spare_entities(10));
/// for count in 1..=10 {
///     store.spawn(&mut world, (Health(10),));
///     assert_eq!(store.capture_into(&world, &mut buffer)?.entity_count(), count);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
pub struct SnapshotBuffer {
    snapshot: Option<Snapshot>,
    /// The memory, while no snapshot owns it.
    idle: Storage,
    /// A second, smaller memory. A snapshot that shares parts lies in one and is joined in the other.
    side: Room,
}

impl SnapshotBuffer {
    /// An empty buffer with no memory yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The snapshot last put into it.
    pub fn get(&self) -> Option<&Snapshot> {
        self.snapshot.as_ref()
    }

    /// The snapshot last put into it, with the memory.
    pub fn into_snapshot(self) -> Option<Snapshot> {
        self.snapshot
    }

    /// The bytes that it can hold without growing.
    pub fn capacity(&self) -> usize {
        let held = self.snapshot.as_ref().map_or(0, |snapshot| {
            snapshot.own.capacity().max(snapshot.sharing.as_ref().map_or(0, Sharing::capacity))
        });
        held.max(self.idle.capacity()).max(self.side.storage.capacity())
    }

    /// Replaces the contents with a copy of `snapshot`.
    pub fn copy_from(&mut self, snapshot: &Snapshot) -> &Snapshot {
        let own_bytes = snapshot.parts().map(|_| snapshot.own_bytes().len());
        let storage = std::mem::take(self.storage_for(own_bytes));
        let copy = snapshot.copy_into(storage, || std::mem::take(&mut self.side));
        self.hold(copy)
    }

    /// Drops the snapshot and keeps the memory.
    pub fn clear(&mut self) {
        self.storage();
    }

    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self { idle: Storage::with_capacity(bytes), ..Self::default() }
    }

    /// Prepares for a snapshot that shares all but `own_bytes`, and for joining it.
    pub(crate) fn reserve_side(&mut self, own_bytes: usize, tables: usize, columns: usize) {
        self.side.storage.grow_to(own_bytes);
        self.side.directory.reserve(tables, columns);
    }

    /// Drops the snapshot.
    #[inline]
    pub(crate) fn storage(&mut self) -> &mut Storage {
        self.storage_for(None)
    }

    /// Drops the snapshot. One that shares all but `own_bytes` gets the smaller memory if it fits.
    pub(crate) fn storage_for(&mut self, own_bytes: Option<usize>) -> &mut Storage {
        if let Some(snapshot) = self.snapshot.take() {
            self.idle = snapshot.own.into_storage();
            if let Some(sharing) = snapshot.sharing {
                self.side = sharing.into_room();
            }
        }
        let (idle, side) = (self.idle.capacity(), self.side.storage.capacity());
        let wants_smaller = own_bytes.is_some_and(|bytes| bytes <= idle.min(side));
        let side_is_better = if wants_smaller { side < idle } else { side > idle };
        if side_is_better {
            std::mem::swap(&mut self.idle, &mut self.side.storage);
        }
        &mut self.idle
    }

    /// Gives `target` the snapshot, which shares nothing, and takes its larger memory in return.
    pub(crate) fn move_into(&mut self, target: &mut Self) {
        self.idle = std::mem::take(target.storage());
        target.snapshot = self.snapshot.take();
    }

    /// `own` is all of a snapshot but its `parts`.
    #[inline]
    pub(crate) fn hold_with(
        &mut self,
        mut own: Snapshot,
        parts: Option<Pooled<Parts>>,
    ) -> &Snapshot {
        own.sharing = parts.map(|parts| Sharing::new(parts, std::mem::take(&mut self.side)));
        self.hold(own)
    }

    pub(crate) fn hold(&mut self, snapshot: Snapshot) -> &Snapshot {
        self.snapshot.insert(snapshot)
    }
}

impl From<Snapshot> for SnapshotBuffer {
    fn from(snapshot: Snapshot) -> Self {
        Self { snapshot: Some(snapshot), ..Self::default() }
    }
}

impl fmt::Debug for SnapshotBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SnapshotBuffer")
            .field("capacity", &self.capacity())
            .field("snapshot", &self.snapshot)
            .finish()
    }
}
