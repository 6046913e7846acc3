//! Times and allocations, and the `memcpy` to set them against.

use std::hint::black_box;
use std::ops::{Range, Sub};
use std::time::{Duration, Instant};

use tickback::prelude::*;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub time: Duration,
    pub allocations: u64,
}

impl Cost {
    /// Runs `work`, and adds what it cost.
    pub fn count<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let (allocations_before, start) = (tickback_allocations::so_far(), Instant::now());
        let result = work();
        self.time += start.elapsed();
        self.allocations += tickback_allocations::so_far() - allocations_before;
        result
    }
}

impl Sub for Cost {
    type Output = Self;

    fn sub(self, part: Self) -> Self {
        Self { time: self.time - part.time, allocations: self.allocations - part.allocations }
    }
}

/// What rollback would cost if the world were one block of bytes.
pub struct Memcpy {
    world: Vec<u8>,
    /// A ring like the driver's, since copying to one place over and over would stay in the cache.
    slots: Vec<Vec<u8>>,
}

impl Memcpy {
    pub fn new(slots: usize, most_bytes: usize) -> Self {
        // Not zeros, whose pages would be mapped only during the first copy.
        let world = vec![1; most_bytes];
        Self { slots: vec![world.clone(); slots], world }
    }

    /// Copies `bytes` once for the restore, if there was one, and once for each tick that ran.
    pub fn time(
        &mut self,
        bytes: usize,
        restored: Option<Tick>,
        ticks_run: Range<u64>,
    ) -> Duration {
        if bytes > self.world.len() {
            *self = Self::new(self.slots.len(), bytes);
        }
        let (world, slot_count) = (&mut self.world[..bytes], self.slots.len());
        let start = Instant::now();
        if let Some(Tick(tick)) = restored {
            black_box(&mut *world)
                .copy_from_slice(&self.slots[tick as usize % slot_count][..bytes]);
        }
        for tick in ticks_run {
            let slot = &mut self.slots[(tick as usize + 1) % slot_count][..bytes];
            slot.copy_from_slice(world);
            black_box(slot);
        }
        start.elapsed()
    }
}

pub struct Frame {
    pub has_rolled_back: bool,
    pub ticks_run: u64,
    pub snapshot_bytes: usize,
    /// All that the driver does outside the step: the restore, the captures and the hashes.
    pub tickback: Cost,
    /// Includes what the rules ask of the store: spawning, and queries in id order.
    pub steps: Cost,
    pub memcpy: Duration,
}
