//! Types whose memory is their saved form, so that a column of them is one `memcpy`.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::marker::PhantomData;

/// Evidence that `T` has no padding, no destructor and no invalid bit pattern.
///
/// It is tied to `T` and only `unsafe` code can make it say yes, so a wrong hand-written `Persist`
/// cannot reach the casts below.
#[doc(hidden)]
pub struct Plain<T>(bool, PhantomData<fn(T) -> T>);

/// The same evidence, for code that does not know the type.
#[derive(Clone, Copy)]
pub(crate) struct PlainType(TypeId);

impl PlainType {
    #[inline]
    pub fn id(self) -> TypeId {
        self.0
    }
}

impl<T> Plain<T> {
    pub const NO: Self = Self(false, PhantomData);

    /// # Safety
    /// If `condition` holds, every byte of a `T` must be initialised, every bit pattern must be a
    /// valid `T`, and `T` must have no interior mutability.
    pub const unsafe fn when(condition: bool) -> Self {
        Self(condition && !std::mem::needs_drop::<T>(), PhantomData)
    }

    pub const fn holds(self) -> bool {
        self.0
    }

    pub(crate) const fn of_pod() -> Self
    where
        T: bytemuck::Pod,
    {
        Self(true, PhantomData)
    }

    pub(crate) fn erased(self) -> Option<PlainType>
    where
        T: 'static,
    {
        self.0.then(|| PlainType(TypeId::of::<T>()))
    }

    /// An array has no padding between its items.
    pub(crate) const fn array<const N: usize>(self) -> Plain<[T; N]> {
        Plain(self.0, PhantomData)
    }

    #[inline]
    pub(crate) fn bytes(self, values: &[T]) -> Option<&[u8]> {
        // SAFETY: every byte of a plain type is initialised, and none changes behind `&`.
        self.0.then(|| unsafe {
            std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values))
        })
    }

    #[inline]
    pub(crate) fn bytes_mut(self, values: &mut [T]) -> Option<&mut [u8]> {
        let len = size_of_val(values);
        // SAFETY: as in `bytes`, and whatever is written leaves valid values.
        self.0.then(|| unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), len) })
    }

    pub(crate) fn values(self, bytes: &[u8], len: usize) -> Option<&[T]> {
        let start = bytes.as_ptr().cast::<T>();
        let fits = start.is_aligned() && len.checked_mul(size_of::<T>()) == Some(bytes.len());
        // SAFETY: alignment and length are checked, and any bytes are valid values.
        (self.0 && fits).then(|| unsafe { std::slice::from_raw_parts(start, len) })
    }
}
