//! Which scalars hold every value of which others, and the bytes that they hold them in.

use crate::inspect::{Value, ValueKind};
use crate::persist::array;
use crate::persist::shape::{Scalar, Shape};

/// Whether every value of `old` is one of `new`.
pub(super) fn widens(old: &Shape, new: &Shape) -> bool {
    let ((Shape::Scalar(old) | Shape::NonZero(old), Shape::Scalar(new))
    | (Shape::NonZero(old), Shape::NonZero(new))) = (old, new)
    else {
        return false;
    };
    let room = match (old, new) {
        _ if old == new => return true,
        (Scalar::F32, Scalar::F64) | (Scalar::U8, Scalar::Char) => return true,
        (_, Scalar::F32) => Some((true, f32::MANTISSA_DIGITS)),
        (_, Scalar::F64) => Some((true, f64::MANTISSA_DIGITS)),
        _ => range(*new).filter(|_| new.is_integer()),
    };
    range(*old).zip(room).is_some_and(|(old, new)| old.0 <= new.0 && old.1 <= new.1)
}

/// For whole numbers: whether they may be negative, and the bits of their magnitude.
fn range(scalar: Scalar) -> Option<(bool, u32)> {
    use Scalar::*;
    let bits = 8 * scalar.size() as u32;
    match scalar {
        Bool => Some((false, 1)),
        Char => Some((false, 21)),
        U8 | U16 | U32 | U64 | U128 => Some((false, bits)),
        I8 | I16 | I32 | I64 | I128 => Some((true, bits - 1)),
        F32 | F64 | Id => None,
    }
}

/// The cell of `value` as a `new` that it [`widens`] to, filled up to 16 bytes.
pub(super) fn widened(value: Value<'_>, new: Scalar) -> [u8; 16] {
    let whole = |number: i128| match new {
        Scalar::F32 => (number as f32).to_bits().into(),
        Scalar::F64 => (number as f64).to_bits().into(),
        _ => number.cast_unsigned(),
    };
    let bits: u128 = match value.kind() {
        ValueKind::Bool(flag) => whole(flag.into()),
        ValueKind::Char(character) => whole(u32::from(character).into()),
        ValueKind::Unsigned(number) => whole(number.cast_signed()),
        ValueKind::Signed(number) => whole(number),
        ValueKind::F32(_) if new == Scalar::F64 => {
            double(u32::from_le_bytes(array(value.cell))).into()
        }
        _ => value.cell.iter().rev().fold(0, |bits, byte| bits << 8 | u128::from(*byte)),
    };
    bits.to_le_bytes()
}

/// By bits, since a processor may change a NaN's payload or flush a subnormal number to zero.
fn double(single: u32) -> u64 {
    let (sign, exponent, fraction) =
        (u64::from(single >> 31), u64::from(single >> 23 & 0xff), u64::from(single & 0x7f_ffff));
    let (exponent, fraction) = match (exponent, fraction.checked_ilog2()) {
        (0xff, _) => (0x7ff, fraction << 29),
        (0, None) => (0, 0),
        (0, Some(top)) => (u64::from(top) + 1023 - 149, (fraction ^ 1 << top) << (52 - top)),
        _ => (exponent + 1023 - 127, fraction << 29),
    };
    sign << 63 | exponent << 52 | fraction
}
