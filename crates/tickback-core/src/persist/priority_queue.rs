//! `BinaryHeap`, saved as a list in the order of its array, which decides how ties pop.
//!
//! std makes a heap of a `Vec` in place, and moves an item only if it is less than a child. So an
//! array that was a heap comes back as it was.

use std::collections::BinaryHeap;

use super::shape::{Describer, Description};
use super::slices::{self, saved_as_slice};
use super::{Coded, Native, Persist, Reader, ValueError, Writer, sequence};

impl<T: Persist + Ord> Persist for BinaryHeap<T> {
    saved_as_slice!(BinaryHeap::as_slice);

    fn describe(shapes: &mut Describer) -> Description {
        shapes.note_typed_rule();
        Vec::<T>::describe(shapes)
    }

    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
        let items = Vec::<T>::read(cell, tail)?;
        // Such items would be moved, and the world would differ from the snapshot.
        if !tail.allows_any_key_order() && !is_heap(&items) && !holds_handle::<T>() {
            return Err(ValueError::new("the items of a `BinaryHeap` are not in heap order"));
        }
        Ok(items.into())
    }

    fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        let mut items = std::mem::take(self).into_vec();
        let result = items.read_into(cell, tail);
        *self = items.into();
        result
    }
}

/// It compares as std does, which uses `PartialOrd` even where `Ord` disagrees with it.
fn is_heap<T: Ord>(items: &[T]) -> bool {
    (1..items.len()).all(|child| items[(child - 1) / 2] >= items[child])
}

/// ECS handles are ordered by each world in its own way, so the bytes cannot show a wrong order.
#[cold]
fn holds_handle<T: Persist>() -> bool {
    let mut shapes = Describer::default();
    shapes.shape::<T>();
    !shapes.notes.handles.is_empty()
}
