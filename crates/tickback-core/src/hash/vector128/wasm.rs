//! The operations on 128 bits, in wasm SIMD.

use std::arch::wasm32::*;
pub(super) use std::arch::wasm32::{
    u64x2_add as add, v128 as Vector, v128_and as and, v128_xor as xor,
};

/// The sum of `a`'s lanes, and that of `b`'s.
#[inline]
pub(super) fn add_pairs(a: Vector, b: Vector) -> Vector {
    add(u64x2_shuffle::<0, 2>(a, b), u64x2_shuffle::<1, 3>(a, b))
}

/// The products of the four words, in order.
#[inline]
pub(super) fn multiply(a: Vector, b: Vector) -> [Vector; 2] {
    [u64x2_extmul_low_u32x4(a, b), u64x2_extmul_high_u32x4(a, b)]
}

#[inline]
pub(super) fn even_and_odd_words(a: Vector, b: Vector) -> [Vector; 2] {
    [u32x4_shuffle::<0, 2, 4, 6>(a, b), u32x4_shuffle::<1, 3, 5, 7>(a, b)]
}

#[inline]
pub(super) fn swap_halves(x: Vector) -> Vector {
    u32x4_shuffle::<1, 0, 3, 2>(x, x)
}

#[inline]
pub(super) fn high_halves(x: Vector) -> Vector {
    u64x2_shr(x, 32)
}
