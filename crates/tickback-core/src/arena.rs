//! The last few ticks, in memory allocated once.

use crate::backend::Backend;
use crate::hash::Hasher;
use crate::store::{Access, Share, Size};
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
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// let bound = store.size_bound(&world).with_spare_entities(100);
/// let mut arena = Arena::new(8, bound);
/// store.warm_up(&mut world, bound);
///
/// for tick in (0..20).map(Tick) {
///     arena.capture(tick, &mut store, &world)?;
///     store.resource_mut::<Score>()?.0 += 1;
/// }
/// assert_eq!(arena.oldest_tick(), Some(Tick(12)));
///
/// store.restore(&mut world, arena.get(Tick(15))?, TransientPolicy::Keep)?;
/// assert_eq!(store.resource::<Score>()?.0, 15);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Arena {
    slots: Box<[Slot]>,
    oldest: usize,
    len: usize,
    overflow: OverflowPolicy,
    /// Up to this size a slot may grow under any policy. Only an arena that counts on sharing has one.
    unreserved_bound: Option<usize>,
}

impl Arena {
    /// Allocates `slots` slots (at least one), each large enough for a world within `bound`.
    pub fn new(slots: usize, bound: SizeBound) -> Self {
        Self::of_buffers(slots, || SnapshotBuffer::with_bound(bound))
    }

    /// Like [`new`](Self::new), for a world of which most stands still. It reserves nothing for the
    /// large or [declared](crate::SchemaBuilder::seldom_changed_entities) tables and resources that
    /// [`Store::size_bound`] found, since slots share those.
    ///
    /// It takes any world within the bound too. But a capture allocates when more has changed
    /// within the slots' ticks than [warm-up](Store::warm_up) has prepared for, and so does
    /// reading the tables of a snapshot.
    pub fn sharing(slots: usize, bound: SizeBound) -> Self {
        let arena = Self::of_buffers(slots, || SnapshotBuffer::with_capacity(bound.own_bytes()));
        Self { unreserved_bound: Some(bound.bytes()), ..arena }
    }

    fn of_buffers(slots: usize, buffer: impl Fn() -> SnapshotBuffer) -> Self {
        Self {
            slots: (0..slots.max(1)).map(|_| Slot { tick: Tick(0), buffer: buffer() }).collect(),
            oldest: 0,
            len: 0,
            overflow: OverflowPolicy::Error,
            unreserved_bound: None,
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
        mut hasher: Option<&mut Hasher>,
    ) -> Result<(Captured, StateHash), CaptureError> {
        let share = self.unreserved_bound.map_or(Share::WhatFits, |_| Share::Everything);
        let size = store.measure(&mut access, share, hasher.as_deref_mut())?;
        let (bytes, capacity) = (size.whole, self.capacity_for(tick, size)?);
        let (captured, hash);
        if store.spare.is_needed() {
            store.spare.reserve(size.own, capacity);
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
        let size = Size { whole: snapshot.byte_len(), own: snapshot.own_bytes().len() };
        let captured = self.make_room(tick, size.whole, self.capacity_for(tick, size)?);
        self.free_buffer().copy_from(snapshot);
        self.len += 1;
        Ok(captured)
    }

    /// The size that the slot for `tick` has or must get, if it may hold so many bytes.
    fn capacity_for(&self, tick: Tick, size: Size) -> Result<usize, CaptureError> {
        let capacity = self.slots[self.position(self.count_before(tick))].buffer.capacity();
        let cap = if let OverflowPolicy::GrowTo(cap) = self.overflow { cap } else { 0 };
        let available = capacity.max(cap).max(self.unreserved_bound.unwrap_or(0));
        match self.unreserved_bound.map_or(size.whole, |_| size.own) {
            _ if size.whole > available => {
                Err(CaptureError::SlotTooSmall { needed: size.whole, available })
            }
            bytes if bytes <= capacity => Ok(capacity),
            bytes => Ok((bytes + bytes / 2).min(available)),
        }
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
