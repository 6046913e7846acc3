//! Blends of Bevy's transforms, rotations and isometries.

use bevy_math::{Isometry2d, Isometry3d, Rot2};
use bevy_transform::components::Transform;

use super::Blend;

impl Blend for Rot2 {
    #[inline]
    fn blend(&self, to: &Self, fraction: f32) -> Self {
        // By the angle, since a straight blend over half a turn passes through zero.
        let turn = *to * self.inverse();
        Self::radians(turn.as_radians() * fraction) * *self
    }

    #[inline]
    fn distance_to(&self, _: &Self) -> f32 {
        0.0
    }

    #[inline]
    fn shifted(&self, from: &Self, to: &Self) -> Self {
        *to * from.inverse() * *self
    }
}

macro_rules! placements {
    ($($name:ident { $($field:ident)* })*) => {$(
        impl Blend for $name {
            #[inline]
            fn blend(&self, to: &Self, fraction: f32) -> Self {
                Self { $($field: self.$field.blend(&to.$field, fraction)),* }
            }

            #[inline]
            fn distance_to(&self, other: &Self) -> f32 {
                self.translation.distance_to(&other.translation)
            }

            #[inline]
            fn shifted(&self, from: &Self, to: &Self) -> Self {
                Self { $($field: self.$field.shifted(&from.$field, &to.$field)),* }
            }
        }
    )*};
}

placements! {
    Transform { translation rotation scale }
    Isometry2d { translation rotation }
    Isometry3d { translation rotation }
}
