//! The last few ticks, in memory allocated once.

use crate::backend::Backend;
use crate::hash::Hasher;
use crate::store::Access;
use crate::{CaptureError, SizeBound, Snapshot, SnapshotBuffer, StateHash, Store, Tick};

/// What an arena does when a snapshot is larger than its slot.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OverflowPolicy {
    /// The capture fails with the size that it needs.
    #[default]
    Error,
    /// The slot grows, and the capture reports it. Past this many bytes a slot, the capture fails.
    GrowTo(usize),
}

/// An arena does not hold the tick that was asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("tick {tick} is not held: {}", match .held {
    Some((oldest, newest)) => format!("the arena has ticks between {oldest} and {newest}"),
    None => "the arena is empty".into(),
})]
#[non_exhaustive]
pub struct TickNotHeld {
    /// The tick that was asked for.
    pub tick: Tick,
    /// The oldest and the newest tick held, unless the arena is empty.
    pub held: Option<(Tick, Tick)>,
}

/// What a capture into an arena did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Captured {
    /// The size of the snapshot.
    pub bytes: usize,
    /// The slot's new size, if it had to grow. Only then did the arena allocate.
    pub grew_to: Option<usize>,
}

#[derive(Debug)]
struct Slot {
    tick: Tick,
    buffer: SnapshotBuffer,
}

/// A ring of snapshots by tick. Ticks rise, but need not be consecutive. When it is full, a capture
/// replaces the oldest.
#[derive(Debug)]
pub struct Arena {
    slots: Box<[Slot]>,
    oldest: usize,
    len: usize,
    overflow: OverflowPolicy,
}

impl Arena {
    /// Allocates `slots` slots (at least one), each large enough for a world within `bound`.
    pub fn new(slots: usize, bound: SizeBound) -> Self {
        let slot = |_| Slot { tick: Tick(0), buffer: SnapshotBuffer::with_bound(bound) };
        Self {
            slots: (0..slots.max(1)).map(slot).collect(),
            oldest: 0,
            len: 0,
            overflow: OverflowPolicy::Error,
        }
    }

    /// Sets what happens when a snapshot is larger than its slot.
    #[must_use]
    pub fn with_overflow(self, overflow: OverflowPolicy) -> Self {
        Self { overflow, ..self }
    }

    /// Captures the world as `tick`. Snapshots of that tick and later ones are dropped.
    ///
    /// # Errors
    /// If the snapshot does not fit, or as for [`Store::capture`]. The arena then holds what it held,
    /// as it does if an adapter or serde code panics.
    pub fn capture<B: Backend>(
        &mut self,
        tick: Tick,
        store: &mut Store<B>,
        world: &B::World,
    ) -> Result<Captured, CaptureError> {
        Ok(self.write(tick, store, Access::Shared(world), None)?.0)
    }

    /// Like [`capture`](Self::capture), without the ECS's run-time borrow checks, as with hecs's
    /// `query_mut`. It is faster for a world of many archetypes.
    ///
    /// # Errors
    /// As for `capture`.
    pub fn capture_mut<B: Backend>(
        &mut self,
        tick: Tick,
        store: &mut Store<B>,
        world: &mut B::World,
    ) -> Result<Captured, CaptureError> {
        Ok(self.write(tick, store, Access::Exclusive(world), None)?.0)
    }

    /// Like [`capture`](Self::capture), and returns the snapshot's state hash too. Values are
    /// hashed as they are copied.
    ///
    /// # Errors
    /// As for `capture`.
    pub fn capture_and_hash<B: Backend>(
        &mut self,
        tick: Tick,
        store: &mut Store<B>,
        world: &B::World,
    ) -> Result<(Captured, StateHash), CaptureError> {
        self.write(tick, store, Access::Shared(world), Some(&mut Hasher::new()))
    }

    /// Like [`capture_mut`](Self::capture_mut), and returns the snapshot's state hash too.
    ///
    /// # Errors
    /// As for [`capture`](Self::capture).
    pub fn capture_and_hash_mut<B: Backend>(
        &mut self,
        tick: Tick,
        store: &mut Store<B>,
        world: &mut B::World,
    ) -> Result<(Captured, StateHash), CaptureError> {
        self.write(tick, store, Access::Exclusive(world), Some(&mut Hasher::new()))
    }

    fn write<B: Backend>(
        &mut self,
        tick: Tick,
        store: &mut Store<B>,
        mut access: Access<'_, B::World>,
        hasher: Option<&mut Hasher>,
    ) -> Result<(Captured, StateHash), CaptureError> {
        let bytes = store.measure(&mut access)?;
        let capacity = self.capacity_for(tick, bytes)?;
        let (captured, hash);
        if store.spare.is_needed() {
            store.spare.reserve(bytes, capacity);
            hash = store.write_measured(&mut access, None, hasher)?;
            captured = self.make_room(tick, bytes, capacity);
            store.spare.hand_over(self.free_buffer());
        } else {
            captured = self.make_room(tick, bytes, capacity);
            hash = store.write_measured(&mut access, Some(self.free_buffer()), hasher)?;
        }
        self.len += 1;
        store.note_arena(self.slots[self.oldest].tick, tick);
        Ok((captured, hash))
    }

    /// Copies in a snapshot from elsewhere as `tick`. Those of that tick and later ones are dropped.
    ///
    /// # Errors
    /// If it does not fit. The arena then holds what it held.
    pub fn insert(&mut self, tick: Tick, snapshot: &Snapshot) -> Result<Captured, CaptureError> {
        let bytes = snapshot.byte_len();
        let captured = self.make_room(tick, bytes, self.capacity_for(tick, bytes)?);
        self.free_buffer().copy_from(snapshot);
        self.len += 1;
        Ok(captured)
    }

    /// The size that the slot for `tick` has or must get, if it may hold so many bytes.
    fn capacity_for(&self, tick: Tick, bytes: usize) -> Result<usize, CaptureError> {
        let capacity = self.slots[self.position(self.count_before(tick))].buffer.capacity();
        let available = match self.overflow {
            _ if bytes <= capacity => return Ok(capacity),
            OverflowPolicy::GrowTo(cap) if bytes <= cap => return Ok((bytes + bytes / 2).min(cap)),
            OverflowPolicy::GrowTo(cap) => cap.max(capacity),
            OverflowPolicy::Error => capacity,
        };
        Err(CaptureError::SlotTooSmall { needed: bytes, available })
    }

    /// Frees the slot for `tick`, and gives it this capacity.
    fn make_room(&mut self, tick: Tick, bytes: usize, capacity: usize) -> Captured {
        let kept = self.count_before(tick);
        let slot = &mut self.slots[self.position(kept)];
        let grew_to = (capacity > slot.buffer.capacity()).then(|| {
            slot.buffer.storage().grow_to(capacity);
            slot.buffer.capacity()
        });
        slot.tick = tick;
        self.len = kept;
        if kept == self.slots.len() {
            (self.oldest, self.len) = (self.position(1), kept - 1);
        }
        Captured { bytes, grew_to }
    }

    /// That of the slot after the newest.
    fn free_buffer(&mut self) -> &mut SnapshotBuffer {
        &mut self.slots[self.position(self.len)].buffer
    }

    /// The snapshot of `tick`.
    ///
    /// # Errors
    /// If it was never captured, or has been dropped.
    pub fn get(&self, tick: Tick) -> Result<&Snapshot, TickNotHeld> {
        let age = self.count_before(tick);
        match (age < self.len).then(|| self.entry(age)) {
            Some((found, snapshot)) if found == tick => Ok(snapshot),
            _ => Err(TickNotHeld { tick, held: self.oldest_tick().zip(self.newest_tick()) }),
        }
    }

    /// The snapshots, oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Tick, &Snapshot)> + ExactSizeIterator {
        (0..self.len).map(|age| self.entry(age))
    }

    /// The oldest tick held.
    pub fn oldest_tick(&self) -> Option<Tick> {
        self.iter().next().map(|(tick, _)| tick)
    }

    /// The newest tick held.
    pub fn newest_tick(&self) -> Option<Tick> {
        self.iter().next_back().map(|(tick, _)| tick)
    }

    /// How many snapshots it can hold.
    pub fn slots(&self) -> usize {
        self.slots.len()
    }

    /// Drops all snapshots and keeps the memory.
    pub fn clear(&mut self) {
        self.len = 0;
    }

    fn position(&self, age: usize) -> usize {
        (self.oldest + age) % self.slots.len()
    }

    fn entry(&self, age: usize) -> (Tick, &Snapshot) {
        let slot = &self.slots[self.position(age)];
        (slot.tick, slot.buffer.get().expect("a held slot has a snapshot"))
    }

    /// From the newest end, where a rollback looks.
    fn count_before(&self, tick: Tick) -> usize {
        (0..self.len)
            .rfind(|age| self.slots[self.position(*age)].tick < tick)
            .map_or(0, |age| age + 1)
    }
}
