//! The evidence that a derived struct is plain, worked out where no deriving crate can reach.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use super::{Codec, Plain};

/// A tree of pointers to a struct's fields, which the tree of codecs `C` saves. Other crates cannot
/// name it, and so not implement it.
pub trait Fields<C> {
    const ARE_PLAIN: bool;
    const BYTES: usize;
}

impl Fields<()> for () {
    const ARE_PLAIN: bool = true;
    const BYTES: usize = 0;
}

impl<F, C: Codec<F>> Fields<C> for *const F {
    const ARE_PLAIN: bool = C::PLAIN.holds();
    const BYTES: usize = size_of::<F>();
}

impl<A, B, L: Fields<A>, R: Fields<B>> Fields<(A, B)> for (L, R) {
    const ARE_PLAIN: bool = L::ARE_PLAIN && R::ARE_PLAIN;
    const BYTES: usize = L::BYTES + R::BYTES;
}

impl<T> Plain<T> {
    /// Holds if the fields are plain, leave no gap, and lie in the order in which they are saved.
    ///
    /// # Safety
    /// `T` must be a struct, and `_fields` must point to each of its fields once.
    pub const unsafe fn of_fields<C, F: Fields<C>>(
        are_in_order: bool,
        _codecs: PhantomData<C>,
        _fields: fn(&T) -> F,
    ) -> Self {
        // SAFETY: fields do not overlap, so plain ones of this size cover every byte of `T`.
        unsafe { Self::when(are_in_order && F::ARE_PLAIN && F::BYTES == size_of::<T>()) }
    }
}
