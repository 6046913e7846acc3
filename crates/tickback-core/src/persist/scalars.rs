//! Numbers, `bool` and `char`.

use std::cmp::Ordering;
use std::num::{NonZero, Wrapping};

use super::shape::{Describer, Description, Scalar, Shape};
use super::{Coded, Persist, Plain, Reader, ValueError, Writer, array};

macro_rules! scalar {
    ($ty:ty, $shape:expr, $plain:expr, $to_bytes:expr, $from_bytes:expr) => {
        scalar!($ty, $shape, $plain, $to_bytes, $from_bytes, Ord::cmp);
    };
    ($ty:ty, $shape:expr, $plain:expr, $to_bytes:expr, $from_bytes:expr, $order:expr) => {
        impl Persist for $ty {
            const SIZE: usize = size_of::<$ty>();
            const HAS_TAIL: bool = false;
            const PLAIN: Plain<Self> = $plain;

            fn describe(_: &mut Describer) -> Description {
                $shape.into()
            }

            #[inline]
            fn write(&self, cell: &mut [u8], _: &mut Writer<'_>) -> Coded<()> {
                cell.copy_from_slice(&$to_bytes(*self));
                Ok(())
            }

            #[inline]
            fn read(cell: &[u8], _: &mut Reader<'_>) -> Coded<Self> {
                $from_bytes(array(cell))
            }

            #[inline]
            fn matches(&self, cell: &[u8], _: &mut Reader<'_>) -> bool {
                $to_bytes(*self) == array::<{ size_of::<$ty>() }>(cell)
            }

            #[inline]
            fn key_order(left: &Self, right: &Self) -> Ordering {
                $order(left, right)
            }
        }
    };
}

macro_rules! numbers {
    ($order:ident; $($ty:ty: $scalar:ident),*) => {$(
        scalar!($ty, Shape::Scalar(Scalar::$scalar), Plain::of_pod(), <$ty>::to_le_bytes,
            |bytes| Ok(<$ty>::from_le_bytes(bytes)), <$ty>::$order);
    )*};
}

macro_rules! integers {
    ($($ty:ty: $scalar:ident),*) => {$(
        numbers!(cmp; $ty: $scalar);
        scalar!(Wrapping<$ty>, Shape::Scalar(Scalar::$scalar), Plain::of_pod(),
            |value: Self| value.0.to_le_bytes(), |bytes| Ok(Wrapping(<$ty>::from_le_bytes(bytes))));
        scalar!(NonZero<$ty>, Shape::NonZero(Scalar::$scalar), Plain::NO,
            |value: Self| value.get().to_le_bytes(),
            |bytes| Self::new(<$ty>::from_le_bytes(bytes)).ok_or_else(zero));
    )*};
}

integers!(u8: U8, u16: U16, u32: U32, u64: U64, u128: U128);
integers!(i8: I8, i16: I16, i32: I32, i64: I64, i128: I128);
numbers!(total_cmp; f32: F32, f64: F64);

scalar!(bool, Shape::Scalar(Scalar::Bool), Plain::NO, |value| [u8::from(value)], read_bool);
scalar!(
    char,
    Shape::Scalar(Scalar::Char),
    Plain::NO,
    |value| u32::from(value).to_le_bytes(),
    read_char
);

#[inline]
fn read_bool([byte]: [u8; 1]) -> Coded<bool> {
    if byte > 1 { Err(ValueError::new("a bool is neither 0 nor 1")) } else { Ok(byte == 1) }
}

#[inline]
fn read_char(bytes: [u8; 4]) -> Coded<char> {
    char::from_u32(u32::from_le_bytes(bytes)).ok_or_else(|| ValueError::new("not a valid char"))
}

fn zero() -> ValueError {
    ValueError::new("a non-zero number is zero")
}
