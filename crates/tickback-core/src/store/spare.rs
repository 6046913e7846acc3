//! Where a capture that can fail halfway is written, so that it replaces no snapshot until it is whole.

use crate::{SchemaInfo, SnapshotBuffer};

/// It takes memory only if it [is needed](Self::is_needed).
pub(crate) struct Spare {
    is_needed: bool,
    buffer: SnapshotBuffer,
}

impl Spare {
    pub fn new(schema: &SchemaInfo) -> Self {
        let mut types = schema.types().iter().filter_map(|ty| ty.rust.as_ref());
        let is_needed = types.any(|rust| rust.has_adapter || rust.has_opaque);
        Self { is_needed, buffer: SnapshotBuffer::new() }
    }

    /// Whether writing runs the game's code, which can fail or panic after it has been measured.
    #[inline]
    pub fn is_needed(&self) -> bool {
        self.is_needed
    }

    pub fn buffer(&mut self) -> &mut SnapshotBuffer {
        &mut self.buffer
    }

    /// Grows to `capacity` if it cannot hold `bytes`.
    pub fn reserve(&mut self, bytes: usize, capacity: usize) {
        if self.is_needed && bytes > self.buffer.capacity() {
            self.buffer.storage().grow_to(capacity);
        }
    }

    /// Puts the snapshot just written into `target`, which keeps its capacity unless that is too small.
    pub fn hand_over(&mut self, target: &mut SnapshotBuffer) {
        let snapshot = self.buffer.get().expect("the capture succeeded");
        if self.buffer.capacity() == target.capacity() && snapshot.parts().is_none() {
            self.buffer.move_into(target);
        } else {
            target.copy_from(snapshot);
        }
        // It must not keep pieces from their pools.
        self.buffer.clear();
    }
}
