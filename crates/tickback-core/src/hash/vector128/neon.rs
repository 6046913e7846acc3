//! The operations on 128 bits, in NEON.
#![allow(unsafe_code)]

use std::arch::aarch64::*;

use bytemuck::cast;

pub(super) type Vector = uint64x2_t;

/// An intrinsic is safe only in a function that names its feature, even if the whole target has it.
macro_rules! neon {
    ($call:expr) => {
        // SAFETY: this module is built only for targets with NEON, and no call takes a pointer.
        unsafe { $call }
    };
}

#[inline]
pub(super) fn add(a: Vector, b: Vector) -> Vector {
    neon!(vaddq_u64(a, b))
}

#[inline]
pub(super) fn and(a: Vector, b: Vector) -> Vector {
    neon!(vandq_u64(a, b))
}

#[inline]
pub(super) fn xor(a: Vector, b: Vector) -> Vector {
    neon!(veorq_u64(a, b))
}

/// The sum of `a`'s lanes, and that of `b`'s.
#[inline]
pub(super) fn add_pairs(a: Vector, b: Vector) -> Vector {
    neon!(vpaddq_u64(a, b))
}

/// The products of the four words, in order.
#[inline]
pub(super) fn multiply(a: Vector, b: Vector) -> [Vector; 2] {
    let (a, b) = (cast(a), cast(b));
    neon!([vmull_u32(vget_low_u32(a), vget_low_u32(b)), vmull_high_u32(a, b)])
}

#[inline]
pub(super) fn even_and_odd_words(a: Vector, b: Vector) -> [Vector; 2] {
    let (a, b) = (cast(a), cast(b));
    cast(neon!([vuzp1q_u32(a, b), vuzp2q_u32(a, b)]))
}

#[inline]
pub(super) fn swap_halves(x: Vector) -> Vector {
    cast(neon!(vrev64q_u32(cast(x))))
}

#[inline]
pub(super) fn high_halves(x: Vector) -> Vector {
    neon!(vshrq_n_u64::<32>(x))
}
