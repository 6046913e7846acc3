//! fixed's numbers.

use std::cmp::Ordering;

use fixed::types::extra::Unsigned;
use fixed::{Saturating, Wrapping};

use crate::Persist;
use crate::persist::forward::persist_remote;
use crate::persist::shape::{Describer, Description};
use crate::persist::{Coded, Label, Native, Plain, Reader, Writer};

macro_rules! numbers {
    ($($name:ident: $bits:ty),*) => {$(
        impl<Frac: Unsigned> Persist for fixed::$name<Frac> {
            const SIZE: usize = <$bits>::SIZE;
            const HAS_TAIL: bool = false;
            const PLAIN: Plain<Self> = Plain::of_pod();

            fn describe(shapes: &mut Describer) -> Description {
                // Saves are loaded by the names of fields, so one with another scale is refused.
                let name = format!("q{}", Frac::U32);
                let bits = shapes.field::<$bits, Native>(&name, &[], true, None);
                Description::of_struct(Label::named("Fixed"), vec![bits])
            }

            #[inline]
            fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
                self.to_bits().write(cell, tail)
            }

            #[inline]
            fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
                <$bits>::read(cell, tail).map(Self::from_bits)
            }

            #[inline]
            fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
                self.to_bits().matches(cell, tail)
            }

            #[inline]
            fn key_order(left: &Self, right: &Self) -> Ordering {
                left.to_bits().cmp(&right.to_bits())
            }
        }
    )*};
}

numbers!(FixedI8: i8, FixedI16: i16, FixedI32: i32, FixedI64: i64, FixedI128: i128);
numbers!(FixedU8: u8, FixedU16: u16, FixedU32: u32, FixedU64: u64, FixedU128: u128);

#[derive(Persist)]
#[persist(remote = Wrapping<F>)]
struct WrappingDef<F>(F);

#[derive(Persist)]
#[persist(remote = Saturating<F>)]
struct SaturatingDef<F>(F);

persist_remote!([F: Persist] Wrapping<F> as WrappingDef<F>, described: F);
persist_remote!([F: Persist] Saturating<F> as SaturatingDef<F>, described: F);
