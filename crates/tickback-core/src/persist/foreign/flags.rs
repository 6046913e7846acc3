//! Types that the `bitflags!` macro makes.

/// Saves a type that `bitflags!` made as its bits, unknown ones too: `#[persist(with = FlagBits)]`.
///
/// It is for the flags of another crate. Your own take `#[derive(Persist)]` inside the macro.
#[derive(Debug, Clone, Copy)]
pub struct FlagBits;

// The type exists without the feature, so that the derive's error is the advice of `Codec`.
#[cfg(feature = "bitflags-2")]
const _: () = {
    use crate::persist::shape::{Describer, ShapeId};
    use crate::persist::{Codec, Coded, Persist, Reader, Writer};

    impl<F: bitflags::Flags<Bits: Persist>> Codec<F> for FlagBits {
        const SIZE: usize = F::Bits::SIZE;
        const HAS_TAIL: bool = F::Bits::HAS_TAIL;

        fn shape(shapes: &mut Describer) -> ShapeId {
            shapes.shape::<F::Bits>()
        }

        #[inline]
        fn tail_len(flags: &F) -> Coded<usize> {
            flags.bits().tail_len()
        }

        #[inline]
        fn write(flags: &F, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
            flags.bits().write(cell, tail)
        }

        #[inline]
        fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<F> {
            Persist::read(cell, tail).map(F::from_bits_retain)
        }

        #[inline]
        fn matches(flags: &F, cell: &[u8], tail: &mut Reader<'_>) -> bool {
            flags.bits().matches(cell, tail)
        }

        #[inline]
        fn key_order(left: &F, right: &F) -> std::cmp::Ordering {
            Persist::key_order(&left.bits(), &right.bits())
        }
    }
};
