//! Arrays and tuples blend member by member, and their distance is Euclidean.

use std::array::from_fn;

use super::Blend;

impl<T: Blend, const N: usize> Blend for [T; N] {
    #[inline]
    fn blend(&self, to: &Self, fraction: f32) -> Self {
        from_fn(|at| self[at].blend(&to[at], fraction))
    }

    #[inline]
    fn distance_to(&self, other: &Self) -> f32 {
        self.iter().zip(other).map(|(a, b)| a.distance_to(b).powi(2)).sum::<f32>().sqrt()
    }

    #[inline]
    fn shifted(&self, from: &Self, to: &Self) -> Self {
        from_fn(|at| self[at].shifted(&from[at], &to[at]))
    }
}

macro_rules! tuple {
    ($($at:tt $name:ident)*) => {
        impl<$($name: Blend),*> Blend for ($($name,)*) {
            #[inline]
            fn blend(&self, to: &Self, fraction: f32) -> Self {
                ($(self.$at.blend(&to.$at, fraction),)*)
            }

            #[inline]
            fn distance_to(&self, other: &Self) -> f32 {
                (0.0 $(+ self.$at.distance_to(&other.$at).powi(2))*).sqrt()
            }

            #[inline]
            fn shifted(&self, from: &Self, to: &Self) -> Self {
                ($(self.$at.shifted(&from.$at, &to.$at),)*)
            }
        }
    };
}

tuple!(0 A 1 B);
tuple!(0 A 1 B 2 C);
tuple!(0 A 1 B 2 C 3 D);
tuple!(0 A 1 B 2 C 3 D 4 E);
tuple!(0 A 1 B 2 C 3 D 4 E 5 F);
