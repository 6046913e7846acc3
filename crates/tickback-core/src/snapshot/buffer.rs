//! Reusable room for one snapshot.

use std::fmt;

use super::{Snapshot, Storage};

/// Memory of your own to capture into again and again. It grows when a snapshot does not fit.
#[derive(Default)]
pub struct SnapshotBuffer {
    snapshot: Option<Snapshot>,
    /// The memory, while no snapshot owns it.
    idle: Storage,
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
        self.snapshot.as_ref().map_or(self.idle.capacity(), |snapshot| snapshot.archive.capacity())
    }

    /// Replaces the contents with a copy of `snapshot`.
    pub fn copy_from(&mut self, snapshot: &Snapshot) -> &Snapshot {
        let archive = snapshot.archive.copy_into(std::mem::take(self.storage()));
        self.hold(Snapshot { schema: snapshot.schema.clone(), archive, limits: snapshot.limits })
    }

    /// Drops the snapshot and keeps the memory.
    pub fn clear(&mut self) {
        self.storage();
    }

    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self { snapshot: None, idle: Storage::with_capacity(bytes) }
    }

    /// Drops the snapshot.
    pub(crate) fn storage(&mut self) -> &mut Storage {
        if let Some(snapshot) = self.snapshot.take() {
            self.idle = snapshot.archive.into_storage();
        }
        &mut self.idle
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
