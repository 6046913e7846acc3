//! A seeded network that loses, delays and reorders, by frames and with no clock.

use std::cell::RefCell;
use std::rc::Rc;

use tickback_tests::game::Rng;

pub struct Lossy<M> {
    rng: Rng,
    frame: u64,
    pub loss_percent: usize,
    pub most_delay: usize,
    /// The frame in which it arrives, its sender and its receiver.
    in_flight: Vec<(u64, usize, usize, M)>,
}

pub type Shared<M> = Rc<RefCell<Lossy<M>>>;

impl<M> Lossy<M> {
    pub fn new(seed: u64, loss_percent: usize, most_delay: usize) -> Self {
        Self { rng: Rng(seed), frame: 0, loss_percent, most_delay, in_flight: Vec::new() }
    }

    pub fn next_frame(&mut self) {
        self.frame += 1;
    }

    pub fn send(&mut self, from: usize, to: usize, message: M) {
        if self.rng.below(100) >= self.loss_percent {
            let due = self.frame + self.rng.below(self.most_delay + 1) as u64;
            self.in_flight.push((due, from, to, message));
        }
    }

    pub fn receive(&mut self, own: usize) -> Vec<(usize, M)> {
        let frame = self.frame;
        let due = self.in_flight.extract_if(.., |(due, _, to, _)| *due <= frame && *to == own);
        due.map(|(_, from, _, message)| (from, message)).collect()
    }
}
