//! An angle that wraps.

use std::f32::consts::{PI, TAU};

use super::Blend;

/// An angle that blends the short way round, where a bare number would swing back through a whole turn.
///
/// ```
/// use tickback::presentation::{Angle, Blend};
///
/// let [from, to] = [350.0_f32, 10.0].map(|degrees| Angle::from_radians(degrees.to_radians()));
/// assert_eq!(from.blend(&to, 0.25).radians().to_degrees().round(), 355.0);
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Angle(f32);

impl Angle {
    /// The angle of so many radians, in any range.
    pub const fn from_radians(radians: f32) -> Self {
        Self(radians)
    }

    /// Its radians. A blend may leave the range in which the game keeps its angles.
    pub const fn radians(self) -> f32 {
        self.0
    }

    /// From -π to π.
    #[inline]
    fn turn_to(self, other: Self) -> f32 {
        let turn = other.0 - self.0;
        if turn.abs() <= PI { turn } else { (turn + PI).rem_euclid(TAU) - PI }
    }
}

impl Blend for Angle {
    #[inline]
    fn blend(&self, to: &Self, fraction: f32) -> Self {
        Self(self.0 + self.turn_to(*to) * fraction)
    }

    #[inline]
    fn distance_to(&self, _: &Self) -> f32 {
        0.0
    }

    #[inline]
    fn shifted(&self, from: &Self, to: &Self) -> Self {
        Self(self.0 + from.turn_to(*to))
    }
}
