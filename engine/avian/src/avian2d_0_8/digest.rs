//! Notices changes by value, since a restore disturbs Bevy's change ticks.

use bevy::math::Vec2;
use tickback::Persist;

/// A portable hash of a few numbers. The default is that of none.
#[derive(Persist, Debug, Clone, Copy, Default, PartialEq, Eq)]
#[persist(name = "avian.digest")]
pub(super) struct Digest(u64);

impl Digest {
    /// Each step can be undone, so a change in a single word always shows.
    pub fn word(self, word: u64) -> Self {
        let mixed = (self.0 ^ word).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self(mixed ^ (mixed >> 32))
    }

    pub fn pair(self, first: f32, second: f32) -> Self {
        self.word(u64::from(first.to_bits()) << 32 | u64::from(second.to_bits()))
    }

    pub fn vector(self, vector: Vec2) -> Self {
        self.pair(vector.x, vector.y)
    }
}
