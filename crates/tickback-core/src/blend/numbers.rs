//! Blends of floats and integers.

use super::Blend;

macro_rules! floats {
    ($($ty:ty)*) => {$(
        impl Blend for $ty {
            #[inline]
            fn blend(&self, to: &Self, fraction: f32) -> Self {
                // In this form, what stands still does not tremble with the fraction.
                self + (to - self) * Self::from(fraction)
            }

            #[inline]
            fn distance_to(&self, other: &Self) -> f32 {
                (other - self).abs() as f32
            }

            #[inline]
            fn shifted(&self, from: &Self, to: &Self) -> Self {
                self + (to - from)
            }
        }
    )*};
}

floats!(f32 f64);

/// Only the difference passes through a float, so large values keep their low bits.
macro_rules! integers {
    ($($ty:ty => $wide:ty),*) => {$(
        impl Blend for $ty {
            #[inline]
            fn blend(&self, to: &Self, fraction: f32) -> Self {
                let way = (*to as $wide - *self as $wide) as f64 * f64::from(fraction);
                let value = (*self as $wide).saturating_add(way.round() as $wide);
                value.clamp(Self::MIN as $wide, Self::MAX as $wide) as Self
            }

            #[inline]
            fn distance_to(&self, other: &Self) -> f32 {
                self.abs_diff(*other) as f32
            }

            #[inline]
            fn shifted(&self, from: &Self, to: &Self) -> Self {
                let value = *self as $wide + (*to as $wide - *from as $wide);
                value.clamp(Self::MIN as $wide, Self::MAX as $wide) as Self
            }
        }
    )*};
}

integers!(i8 => i64, i16 => i64, i32 => i64, i64 => i128, isize => i128);
integers!(u8 => i64, u16 => i64, u32 => i64, u64 => i128, usize => i128);
