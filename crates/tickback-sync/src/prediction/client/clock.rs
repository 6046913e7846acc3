//! Keeps a client just far enough ahead of its server for its inputs to come in time.
//!
//! The server reports how many of the client's inputs it has in hand. A small error is for a pacer
//! to mend. A large one is mended here, by extra ticks or by waiting.

use std::collections::VecDeque;

use crate::prediction::packets::Header;

/// After so many rounds without a packet of the client, the reports measure the silence.
const STALE_ROUNDS: u32 = 6;
/// A pacer is left this many ticks of surplus to use up.
const MOST_SURPLUS: f32 = 6.0;
const MOST_SHIFTS: usize = 256;

#[derive(Default)]
pub(super) struct Clock {
    margin: f32,
    /// The mean of the reports, and their mean deviation.
    slack: Option<(f32, f32)>,
    /// Reports on packets before this one are of another count of ticks.
    first_valid: u32,
    echo: u32,
    stale_rounds: u32,
    /// Ticks to run extra, or to wait if negative.
    owed: i64,
    /// Those that were, with the first packet to show it. Reports are a round trip late, and
    /// without these the client would make up for one gap many times.
    shifts: VecDeque<(u32, i64)>,
}

impl Clock {
    /// For a client that has just set its tick, and should be `ahead` ticks further on.
    pub fn new(margin: u32, next_packet: u32, ahead: u64) -> Self {
        let (margin, owed) = (margin as f32, ahead as i64);
        Self { margin, first_valid: next_packet, owed, ..Self::default() }
    }

    /// Takes the report of a round that is newer than all before.
    pub fn measure(&mut self, Header { echo, slack, .. }: Header) {
        self.stale_rounds = if echo == self.echo { self.stale_rounds.saturating_add(1) } else { 0 };
        self.echo = echo;
        if echo < self.first_valid || self.stale_rounds > STALE_ROUNDS {
            return;
        }
        self.shifts.retain(|(packet, _)| *packet > echo);
        let unseen = self.owed + self.shifts.iter().map(|(_, shift)| shift).sum::<i64>();
        let (report, is_first) = (f32::from(slack) + unseen as f32, self.slack.is_none());
        let (mean, deviation) = self.slack.get_or_insert((report, 0.5));
        *deviation += ((report - *mean).abs().min(4.0) - *deviation) / 32.0;
        *mean += (report - *mean) / 8.0;
        let lead = self.lead();
        if is_first || !(-self.margin - 0.5..=MOST_SURPLUS).contains(&lead) {
            let shift = (-lead).ceil().clamp(-256.0, 256.0);
            self.owed += shift as i64;
            self.slack.iter_mut().for_each(|(mean, _)| *mean += shift);
        }
    }

    pub fn lead(&self) -> f32 {
        self.slack.map_or(0.0, |(mean, deviation)| mean - 2.0 * deviation - self.margin)
    }

    /// How many ticks to run in place of one, of which `room` at the most.
    pub fn ticks_to_run(&mut self, next_packet: u32, room: u64) -> u64 {
        let wanted = self.owed + 1;
        let ticks = u64::try_from(wanted).unwrap_or(0).min(room);
        if self.owed != 0 {
            self.shifts.push_back((next_packet, ticks as i64 - 1));
            self.shifts.drain(..self.shifts.len().saturating_sub(MOST_SHIFTS));
        }
        self.owed = wanted.min(0);
        ticks
    }
}
