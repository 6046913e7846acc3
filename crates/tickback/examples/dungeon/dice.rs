//! Seeded random numbers.

use tickback::prelude::*;

/// A linear congruential generator. Each roll changes the next, so it matters who rolls first.
#[derive(Clone, Copy, Persist)]
#[persist(name = "dice")]
pub struct Dice(pub u64);

impl Dice {
    /// A number in `0..sides`.
    pub fn roll(&mut self, sides: u32) -> u32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        // The low bits repeat soon.
        (self.0 >> 32) as u32 % sides
    }

    pub fn one_in(&mut self, sides: u32) -> bool {
        self.roll(sides) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.roll(choices.len() as u32) as usize]
    }
}
