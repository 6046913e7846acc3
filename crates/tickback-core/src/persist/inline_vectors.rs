//! arrayvec and smallvec. They are saved like `Vec` and `String`, so a field can change among them.

use super::sequence::{self, List, persist_list, vector_methods};
use super::shape::{Describer, Description, Shape};
use super::{Coded, Persist, Reader, Writer};

#[cfg(feature = "arrayvec-0-7")]
sequence::persist_text!([const N: usize] arrayvec::ArrayString<N>, N);

#[cfg(feature = "arrayvec-0-7")]
persist_list!([T: Persist, const N: usize] arrayvec::ArrayVec<T, N>);

#[cfg(feature = "arrayvec-0-7")]
impl<T: Persist, const N: usize> List for arrayvec::ArrayVec<T, N> {
    type Item = T;
    const MAX_LEN: usize = N;

    fn with_room(_: usize) -> Self {
        Self::new()
    }

    vector_methods!();
}

#[cfg(feature = "smallvec-1")]
persist_list!([A: smallvec::Array + 'static] smallvec::SmallVec<A> where A::Item: Persist);

#[cfg(feature = "smallvec-1")]
impl<A: smallvec::Array<Item: Persist>> List for smallvec::SmallVec<A> {
    type Item = A::Item;

    fn with_room(len: usize) -> Self {
        Self::with_capacity(len)
    }

    vector_methods!();
}
