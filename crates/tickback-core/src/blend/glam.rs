//! Blends of glam's vectors and quaternions.

use super::Blend;

macro_rules! floats {
    ($glam:ident: $scalar:ty => $($name:ident)*) => {$(
        impl Blend for $glam::$name {
            #[inline]
            fn blend(&self, to: &Self, fraction: f32) -> Self {
                *self + (*to - *self) * <$scalar>::from(fraction)
            }

            #[inline]
            fn distance_to(&self, other: &Self) -> f32 {
                (*other - *self).length() as f32
            }

            #[inline]
            fn shifted(&self, from: &Self, to: &Self) -> Self {
                *self + (*to - *from)
            }
        }
    )*};
}

macro_rules! integers {
    ($glam:ident: $($name:ident)*) => {$(
        impl Blend for $glam::$name {
            #[inline]
            fn blend(&self, to: &Self, fraction: f32) -> Self {
                Self::from_array(self.to_array().blend(&to.to_array(), fraction))
            }

            #[inline]
            fn distance_to(&self, other: &Self) -> f32 {
                self.to_array().distance_to(&other.to_array())
            }

            #[inline]
            fn shifted(&self, from: &Self, to: &Self) -> Self {
                Self::from_array(self.to_array().shifted(&from.to_array(), &to.to_array()))
            }
        }
    )*};
}

/// A straight blend, normalised. Over a quarter turn it stays within a degree of `slerp`, and needs
/// no trigonometry.
macro_rules! quaternion {
    ($glam:ident::$name:ident as $vector:ident of $scalar:ty) => {
        impl Blend for $glam::$name {
            #[inline]
            fn blend(&self, to: &Self, fraction: f32) -> Self {
                let (from, to) = ($glam::$vector::from(*self), $glam::$vector::from(*to));
                let (way, t) = (to - from, <$scalar>::from(fraction));
                let (square, bow) = (way.dot_into_vec(way), t * (1.0 - t));
                // The blend's length is the root of `1 - bow * square`. Up to a turn of 20°, a
                // short series undoes that to 7 digits, and leaves what stands still its bits.
                if square.x < 1.0 / (128.0 * bow.abs().max(0.25)) {
                    let stretch = square * (square * (0.375 * bow * bow) + 0.5 * bow) + 1.0;
                    return Self::from_vec4((from + way * t) * stretch);
                }
                // A quaternion and its negative are one rotation, and the nearer is the short way.
                let side = $glam::$vector::ONE.copysign(from.dot_into_vec(to));
                let between = from.blend(&(to * side), fraction);
                Self::from_vec4(between / between.length())
            }

            #[inline]
            fn distance_to(&self, _: &Self) -> f32 {
                0.0
            }

            #[inline]
            fn shifted(&self, from: &Self, to: &Self) -> Self {
                *to * from.conjugate() * *self
            }
        }
    };
}

macro_rules! glam_types {
    ($glam:ident) => {
        floats!($glam: f32 => Vec2 Vec3 Vec3A Vec4);
        floats!($glam: f64 => DVec2 DVec3 DVec4);
        integers!($glam: IVec2 IVec3 IVec4 UVec2 UVec3 UVec4);
        integers!($glam: I64Vec2 I64Vec3 I64Vec4 U64Vec2 U64Vec3 U64Vec4);
        quaternion!($glam::Quat as Vec4 of f32);
        quaternion!($glam::DQuat as DVec4 of f64);
    };
    ($glam:ident, down to 16 bits) => {
        glam_types!($glam);
        integers!($glam: I16Vec2 I16Vec3 I16Vec4 U16Vec2 U16Vec3 U16Vec4);
    };
    ($glam:ident, down to 8 bits) => {
        glam_types!($glam, down to 16 bits);
        integers!($glam: I8Vec2 I8Vec3 I8Vec4 U8Vec2 U8Vec3 U8Vec4);
    };
}

#[cfg(feature = "glam-0-24")]
glam_types!(glam_0_24);
#[cfg(feature = "glam-0-27")]
glam_types!(glam_0_27, down to 16 bits);
#[cfg(feature = "glam-0-32")]
glam_types!(glam_0_32, down to 8 bits);
#[cfg(feature = "glam-0-33")]
glam_types!(glam_0_33, down to 8 bits);
#[cfg(feature = "glam-0-34")]
glam_types!(glam_0_34, down to 8 bits);
