//! One direction of a simulated link.

use std::time::Duration;

use super::packet::Packet;
use crate::dice::Dice;

/// More are lost, as in a router's queue.
const MOST_IN_FLIGHT: usize = 4096;
const JITTER: f32 = 0.15;

/// How bad the simulated link is, in each direction. The default is perfect.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Conditions {
    /// Each packet takes this long, give or take 15%.
    pub delay_ms: u32,
    /// This many in a hundred are lost.
    pub loss_percent: u32,
}

impl Conditions {
    /// The worst that can be set.
    pub const WORST: Self = Self { delay_ms: 500, loss_percent: 90 };
}

#[derive(Debug)]
pub(super) struct Lane {
    dice: Dice,
    /// Each with the time that it has yet to travel.
    in_flight: Vec<(Duration, Packet)>,
}

impl Lane {
    pub fn new(seed: u64) -> Self {
        Self { dice: Dice(seed), in_flight: Vec::new() }
    }

    pub fn pass(&mut self, elapsed: Duration) {
        self.in_flight.iter_mut().for_each(|(left, _)| *left = left.saturating_sub(elapsed));
    }

    pub fn send(&mut self, packet: Packet, conditions: Conditions) {
        let is_lost = self.dice.between(0.0, 100.0) < conditions.loss_percent as f32;
        if !is_lost && self.in_flight.len() < MOST_IN_FLIGHT {
            let usual = Duration::from_millis(conditions.delay_ms.into());
            self.in_flight.push((usual.mul_f32(1.0 + self.dice.between(-JITTER, JITTER)), packet));
        }
    }

    pub fn arrivals(&mut self) -> impl Iterator<Item = Packet> {
        self.in_flight.extract_if(.., |(left, _)| left.is_zero()).map(|(_, packet)| packet)
    }
}
