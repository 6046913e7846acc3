//! Seeded chance, for the bot, the simulated link and sparks. The rules use none.

/// A linear congruential generator.
#[derive(Debug, Clone)]
pub struct Dice(pub u64);

impl Dice {
    /// A number from `least` up to, but not including, `most`.
    pub fn between(&mut self, least: f32, most: f32) -> f32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        least + (most - least) * ((self.0 >> 40) as f32 / (1 << 24) as f32)
    }
}
