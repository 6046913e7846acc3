//! Blends of nalgebra's types. They work on the fields, since nalgebra's own maths needs features
//! that the game may have left off.

use nalgebra::{
    ArrayStorage, Complex, Isometry, Point, Quaternion, SMatrix, Scalar, Translation, Unit,
};

use super::Blend;

impl<T: Blend, const R: usize, const C: usize> Blend for SMatrix<T, R, C> {
    #[inline]
    fn blend(&self, to: &Self, fraction: f32) -> Self {
        Self::from_array_storage(ArrayStorage(self.data.0.blend(&to.data.0, fraction)))
    }

    #[inline]
    fn distance_to(&self, other: &Self) -> f32 {
        self.data.0.distance_to(&other.data.0)
    }

    #[inline]
    fn shifted(&self, from: &Self, to: &Self) -> Self {
        Self::from_array_storage(ArrayStorage(self.data.0.shifted(&from.data.0, &to.data.0)))
    }
}

macro_rules! by_fields {
    ([$($generics:tt)*] $name:ty { $place:ident $($other:ident)? }) => {
        impl<$($generics)*> Blend for $name {
            #[inline]
            fn blend(&self, to: &Self, fraction: f32) -> Self {
                Self {
                    $place: self.$place.blend(&to.$place, fraction),
                    $($other: self.$other.blend(&to.$other, fraction),)?
                }
            }

            #[inline]
            fn distance_to(&self, other: &Self) -> f32 {
                self.$place.distance_to(&other.$place)
            }

            #[inline]
            fn shifted(&self, from: &Self, to: &Self) -> Self {
                Self {
                    $place: self.$place.shifted(&from.$place, &to.$place),
                    $($other: self.$other.shifted(&from.$other, &to.$other),)?
                }
            }
        }
    };
}

by_fields!([T: Blend + Scalar, const D: usize] Point<T, D> { coords });
by_fields!([T: Blend, const D: usize] Translation<T, D> { vector });
by_fields!([T: Blend, R: Blend, const D: usize] Isometry<T, R, D> { translation rotation });

macro_rules! rotations {
    ($($ty:ty)*) => {$(
        impl Blend for Unit<Complex<$ty>> {
            #[inline]
            fn blend(&self, to: &Self, fraction: f32) -> Self {
                let turn = to.as_ref() * self.as_ref().conj();
                let (sin, cos) = (turn.im.atan2(turn.re) * <$ty>::from(fraction)).sin_cos();
                Self::new_unchecked(Complex::new(cos, sin) * self.as_ref())
            }

            #[inline]
            fn distance_to(&self, _: &Self) -> f32 {
                0.0
            }

            #[inline]
            fn shifted(&self, from: &Self, to: &Self) -> Self {
                Self::new_unchecked(to.as_ref() * from.as_ref().conj() * self.as_ref())
            }
        }

        impl Blend for Unit<Quaternion<$ty>> {
            #[inline]
            fn blend(&self, to: &Self, fraction: f32) -> Self {
                let (from, to) = (self.as_ref().coords, to.as_ref().coords);
                // Normalising would change the last bits of one that stands still.
                if from == to {
                    return *self;
                }
                // A quaternion and its negative are one rotation, and the nearer is the short way.
                let between = from.blend(&(to * from.dot(&to).signum()), fraction);
                Self::new_unchecked(Quaternion { coords: between / between.dot(&between).sqrt() })
            }

            #[inline]
            fn distance_to(&self, _: &Self) -> f32 {
                0.0
            }

            #[inline]
            fn shifted(&self, from: &Self, to: &Self) -> Self {
                let product = |[x, y, z, w]: [$ty; 4], [i, j, k, r]: [$ty; 4]| {
                    [
                        w * i + x * r + y * k - z * j,
                        w * j + y * r + z * i - x * k,
                        w * k + z * r + x * j - y * i,
                        w * r - x * i - y * j - z * k,
                    ]
                };
                let [this, [x, y, z, w], to] = [self, from, to].map(|it| it.as_ref().coords.into());
                let coords = product(product(to, [-x, -y, -z, w]), this).into();
                Self::new_unchecked(Quaternion { coords })
            }
        }
    )*};
}

rotations!(f32 f64);
