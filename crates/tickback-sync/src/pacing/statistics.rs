//! Figures for an overlay.

use std::time::Duration;

use crate::player::PlayerId;

const SLICES: usize = 10;
const SLICE: Duration = Duration::from_millis(100);

/// How the match has been going. Counts are of the last second, and move on ten times in each.
#[derive(Debug, Clone, Default)]
pub struct Statistics {
    /// A ring, with one more for the slice that is being filled.
    slices: [Slice; SLICES + 1],
    current: u128,
    predicted_ticks: u32,
    peers: Vec<PeerStatistics>,
}

#[derive(Debug, Clone, Copy, Default)]
struct Slice {
    advances: u64,
    waits: u64,
    rollbacks: u64,
    resimulated: u64,
    deepest: u64,
    elapsed: f64,
    stretched: f64,
}

/// How one peer stands to this one.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct PeerStatistics {
    /// The peer.
    pub player: PlayerId,
    /// By how many ticks it is ahead of this one. It is negative for a peer that is behind.
    pub lead: f32,
    /// The usual time there and back, with the wait for a frame at each end.
    pub round_trip: Duration,
    /// By how much the round trip usually differs from that.
    pub jitter: Duration,
}

impl Statistics {
    /// How many times a wrong prediction has caused a rollback.
    pub fn wrong_predictions(&self) -> u32 {
        narrow(self.sum(|it| it.rollbacks))
    }

    /// How many ticks a rollback went back, on average. It is 0 if there was none.
    pub fn rollback_depth(&self) -> f32 {
        self.sum(|it| it.resimulated) as f32 / self.sum(|it| it.rollbacks).max(1) as f32
    }

    /// How many ticks the longest rollback went back.
    pub fn deepest_rollback(&self) -> u32 {
        narrow(self.full_slices().map(|it| it.deepest).max().unwrap_or(0))
    }

    /// The share of the ticks that were due and could not run for want of inputs, from 0 to 1.
    pub fn waiting(&self) -> f32 {
        self.sum(|it| it.waits) as f32 / self.sum(|it| it.advances).max(1) as f32
    }

    /// How many ticks have run and are not final, now.
    pub fn predicted_ticks(&self) -> u32 {
        self.predicted_ticks
    }

    /// How fast the pacer has let time run: 1.01 is one percent fast.
    pub fn speed(&self) -> f32 {
        let elapsed: f64 = self.full_slices().map(|it| it.elapsed).sum();
        let stretched: f64 = self.full_slices().map(|it| it.stretched).sum();
        if elapsed > 0.0 { (stretched / elapsed) as f32 } else { 1.0 }
    }

    /// The peers that have been measured in the last three seconds, in player order.
    pub fn peers(&self) -> &[PeerStatistics] {
        &self.peers
    }

    pub(super) fn count_frame(&mut self, now: Duration, elapsed: Duration, stretched: Duration) {
        let slice = now.as_nanos() / SLICE.as_nanos();
        for passed in (self.current + 1..=slice).take(self.slices.len()) {
            self.slices[position(passed)] = Slice::default();
        }
        self.current = slice;
        let slice = &mut self.slices[position(slice)];
        slice.elapsed += elapsed.as_secs_f64();
        slice.stretched += stretched.as_secs_f64();
    }

    pub(super) fn count_advance(&mut self, new_ticks: u64, is_waiting: bool, predicted_ticks: u64) {
        self.predicted_ticks = narrow(predicted_ticks);
        let slice = &mut self.slices[position(self.current)];
        slice.advances += new_ticks + u64::from(is_waiting);
        slice.waits += u64::from(is_waiting);
    }

    pub(super) fn count_rollback(&mut self, resimulated_ticks: u64) {
        let slice = &mut self.slices[position(self.current)];
        slice.rollbacks += 1;
        slice.resimulated += resimulated_ticks;
        slice.deepest = slice.deepest.max(resimulated_ticks);
    }

    pub(super) fn set_peers(&mut self, peers: impl Iterator<Item = PeerStatistics>) {
        self.peers.clear();
        self.peers.extend(peers);
    }

    fn full_slices(&self) -> impl Iterator<Item = &Slice> {
        let filling = position(self.current);
        self.slices.iter().enumerate().filter(move |(at, _)| *at != filling).map(|(_, it)| it)
    }

    fn sum(&self, count: impl Fn(&Slice) -> u64) -> u64 {
        self.full_slices().map(count).sum()
    }
}

fn position(slice: u128) -> usize {
    (slice % (SLICES as u128 + 1)) as usize
}

fn narrow(count: u64) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}
