//! Slices with their type erased, as `dyn Any` does for single values.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::marker::PhantomData;
use std::ops::Range;

use crate::persist::PlainType;

/// A `&[T]` on its way from an adapter to the store.
#[derive(Debug, Clone, Copy)]
pub struct Values<'a> {
    start: *const u8,
    len: usize,
    item_size: usize,
    item_type: TypeId,
    borrow: PhantomData<&'a ()>,
}

impl<'a> Values<'a> {
    /// Erases the type of `values`.
    #[inline]
    pub fn new<T: 'static>(values: &'a [T]) -> Self {
        let (start, len) = (values.as_ptr().cast(), values.len());
        Self {
            start,
            len,
            item_size: size_of::<T>(),
            item_type: TypeId::of::<T>(),
            borrow: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        self.len
    }

    pub(crate) fn slice(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len);
        Self {
            start: self.start.wrapping_add(range.start * self.item_size),
            len: range.len(),
            ..self
        }
    }

    #[inline]
    pub(crate) fn plain_bytes(self, plain: PlainType) -> Option<&'a [u8]> {
        // SAFETY: these are the parts of a `&'a [T]`, and every byte of a plain type is initialised
        // and stays as it is behind `&`.
        (self.item_type == plain.id())
            .then(|| unsafe { std::slice::from_raw_parts(self.start, self.len * self.item_size) })
    }

    #[inline]
    pub(crate) fn downcast<T: 'static>(self) -> Option<&'a [T]> {
        // SAFETY: these are the parts of a `&'a [T]`, or of a range within it.
        (self.item_type == TypeId::of::<T>())
            .then(|| unsafe { std::slice::from_raw_parts(self.start.cast(), self.len) })
    }
}

/// A `&mut [T]` on its way from an adapter to the store.
#[derive(Debug)]
pub struct ValuesMut<'a> {
    start: *mut u8,
    len: usize,
    item_type: TypeId,
    borrow: PhantomData<&'a mut ()>,
}

impl<'a> ValuesMut<'a> {
    /// Erases the type of `values`.
    #[inline]
    pub fn new<T: 'static>(values: &'a mut [T]) -> Self {
        Self {
            len: values.len(),
            start: values.as_mut_ptr().cast(),
            item_type: TypeId::of::<T>(),
            borrow: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn downcast<T: 'static>(self) -> Option<&'a mut [T]> {
        // SAFETY: these are the parts of a `&'a mut [T]`, and `self` is consumed.
        (self.item_type == TypeId::of::<T>())
            .then(|| unsafe { std::slice::from_raw_parts_mut(self.start.cast(), self.len) })
    }
}
