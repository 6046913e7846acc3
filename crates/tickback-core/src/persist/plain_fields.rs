//! The evidence that a derived struct is plain, worked out where no deriving crate can reach.
#![allow(unsafe_code)]

use super::{Persist, Plain};

/// A tree of pointers to a struct's fields. Other crates cannot name it, and so not implement it.
pub trait Fields {
    const ARE_PLAIN: bool;
    const BYTES: usize;
}

impl Fields for () {
    const ARE_PLAIN: bool = true;
    const BYTES: usize = 0;
}

impl<F: Persist> Fields for *const F {
    const ARE_PLAIN: bool = F::PLAIN.holds();
    const BYTES: usize = size_of::<F>();
}

impl<L: Fields, R: Fields> Fields for (L, R) {
    const ARE_PLAIN: bool = L::ARE_PLAIN && R::ARE_PLAIN;
    const BYTES: usize = L::BYTES + R::BYTES;
}

impl<T> Plain<T> {
    /// Holds if the fields are plain, leave no gap, and lie in the order in which they are saved.
    ///
    /// # Safety
    /// `T` must be a struct, and `_fields` must point to each of its fields once.
    pub const unsafe fn of_fields<F: Fields>(are_in_order: bool, _fields: fn(&T) -> F) -> Self {
        // SAFETY: fields do not overlap, so plain ones of this size cover every byte of `T`.
        unsafe { Self::when(are_in_order && F::ARE_PLAIN && F::BYTES == size_of::<T>()) }
    }
}
