//! nalgebra's types of fixed size. Nothing is normalised on the way back, so every bit returns.
#![allow(unsafe_code)]

use std::cmp::Ordering;

use nalgebra::{
    ArrayStorage, Complex, Isometry, Point, Quaternion, Rotation, SMatrix, SVector, Scalar, Scale,
    Translation, Unit,
};

use crate::Persist;
use crate::persist::forward::{persist_remote, persist_stand_in};
use crate::persist::shape::{Describer, Description};
use crate::persist::{Coded, Plain, Reader, Writer};

impl<T: Persist, const R: usize, const C: usize> Persist for SMatrix<T, R, C> {
    const SIZE: usize = <[[T; R]; C]>::SIZE;
    const HAS_TAIL: bool = T::HAS_TAIL;
    // SAFETY: a matrix holds its array and a marker.
    const PLAIN: Plain<Self> = unsafe { around::<[[T; R]; C], Self>() };
    const REUSES: bool = T::REUSES;
    const HAS_HANDLE: bool = T::HAS_HANDLE;

    fn describe(shapes: &mut Describer) -> Description {
        if C == 1 { <[T; R]>::describe(shapes) } else { <[[T; R]; C]>::describe(shapes) }
    }

    #[inline]
    fn tail_len(&self) -> Coded<usize> {
        self.data.0.tail_len()
    }

    #[inline]
    fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
        self.data.0.write(cell, tail)
    }

    #[inline]
    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
        Persist::read(cell, tail).map(|columns| Self::from_array_storage(ArrayStorage(columns)))
    }

    #[inline]
    fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        self.data.0.read_into(cell, tail)
    }

    #[inline]
    fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
        self.data.0.matches(cell, tail)
    }

    #[inline]
    fn key_order(left: &Self, right: &Self) -> Ordering {
        Persist::key_order(&left.data.0, &right.data.0)
    }
}

/// # Safety
/// `Outer` must hold an `Inner` in place, and safe code must be able to make one of any `Inner`.
const unsafe fn around<Inner: Persist, Outer>() -> Plain<Outer> {
    // SAFETY: a plain value that is as large as its holder covers every byte of it.
    unsafe { Plain::when(Inner::PLAIN.holds() && size_of::<Inner>() == size_of::<Outer>()) }
}

persist_stand_in!([T: Persist + Copy] Unit<T> as T,
    save: |unit| *unit.as_ref(),
    load: |value| Ok(Self::new_unchecked(value)),
    // SAFETY: it holds only its value, and `new_unchecked` is safe.
    plain: unsafe { around::<T, Self>() },
);

persist_stand_in!([T: Persist + Scalar + Copy, const D: usize] Rotation<T, D> as SMatrix<T, D, D>,
    save: |rotation| *rotation.matrix(),
    load: |matrix| Ok(Self::from_matrix_unchecked(matrix)),
    // SAFETY: it holds only its matrix, and `from_matrix_unchecked` is safe.
    plain: unsafe { around::<SMatrix<T, D, D>, Self>() },
);

macro_rules! around_vector {
    ($($name:ident as $definition:ident { $field:ident })*) => {$(
        #[derive(Persist)]
        #[persist(remote = $name<T, D>)]
        struct $definition<T: Scalar, const D: usize> {
            $field: SVector<T, D>,
        }

        persist_remote!([T: Persist + Scalar, const D: usize] $name<T, D> as $definition<T, D>,
            described: SVector<T, D>);
    )*};
}

around_vector! {
    Point as PointDef { coords }
    Translation as TranslationDef { vector }
    Scale as ScaleDef { vector }
}

#[derive(Persist)]
#[persist(remote = Quaternion<T>)]
struct QuaternionDef<T> {
    coords: SVector<T, 4>,
}

#[derive(Persist)]
#[persist(remote = Complex<T>)]
struct ComplexDef<T> {
    re: T,
    im: T,
}

#[derive(Persist)]
#[persist(remote = Isometry<T, R, D>)]
struct IsometryDef<T: Scalar, R, const D: usize> {
    rotation: R,
    translation: Translation<T, D>,
}

persist_remote!([T: Persist] Quaternion<T> as QuaternionDef<T>);
persist_remote!([T: Persist] Complex<T> as ComplexDef<T>);
persist_remote!([T: Persist + Scalar, R: Persist, const D: usize] Isometry<T, R, D> as IsometryDef<T, R, D>);
