//! The moment of the server's past that a client shows.
//!
//! It runs as evenly as it can, and just far enough behind for the next state to have come.

use std::collections::VecDeque;

use tickback_core::Tick;

use crate::view::{Moment, TICK, moment};

/// How many beats it remembers the arrivals of.
const MEMORY: usize = 128;
/// Further behind than this, it skips ahead.
const FARTHEST: Moment = 16 * TICK;
/// What a lost state or two may add to the delay. A longer gap is an outage, and not to be planned for.
const USUAL_GAP: Moment = 6 * TICK;

#[derive(Default)]
pub(super) struct Playback {
    /// A clock of its own, since the client's tick can jump.
    beat: Moment,
    /// The newest state's time less the beat, for each of the last beats.
    offsets: VecDeque<Moment>,
    sorted: Vec<Moment>,
    /// Before and after the last beat.
    shown: Option<(Moment, Moment)>,
}

impl Playback {
    /// A tick's worth of time has gone by.
    pub fn beat(&mut self, newest: Tick) {
        self.beat += TICK;
        if self.offsets.len() == MEMORY {
            self.offsets.pop_front();
        }
        self.offsets.push_back(moment(newest) - self.beat);
        self.sorted.clear();
        self.sorted.extend(&self.offsets);
        self.sorted.sort_unstable();
        let last = self.sorted.len() - 1;
        let [worst, usual, best] = [0, last / 2, last].map(|rank| self.sorted[rank]);
        let target = self.beat + worst.max(usual - USUAL_GAP.max(2 * (best - usual)));

        let from = self.shown.map(|(_, to)| to).filter(|to| target - to <= FARTHEST);
        let from = from.unwrap_or(target).min(moment(newest));
        let stride = TICK + ((target - from - TICK) / 8).clamp(-TICK / 4, TICK / 4);
        self.shown = Some((from, (from + stride).min(moment(newest))));
    }

    /// `fraction` of the way through the last beat.
    pub fn moment(&self, fraction: f32) -> Option<Moment> {
        let fraction = if fraction.is_nan() { 1.0 } else { fraction.clamp(0.0, 1.0) };
        self.shown.map(|(from, to)| from + ((to - from) as f32 * fraction).round() as Moment)
    }
}
