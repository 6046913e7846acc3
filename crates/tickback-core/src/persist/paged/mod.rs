//! A large array that notes its own writes.

mod holes;
mod saving;
mod tree;

use std::fmt;
use std::ops::{Deref, Index, IndexMut};
use std::slice::SliceIndex;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use holes::{Hole, PageSink, STUB_BYTES, Stubbed, has_stub, stub_of};
pub(crate) use tree::{PAGE_BYTES, PagePools, PageTree, digest_of, items_per_page};

use super::Persist;
use crate::marks::Marks;

/// A list for tile maps, voxels and other large arrays, which costs a snapshot only the pages of
/// about 1 KiB that have been written to. It can lie anywhere in a component or a resource.
///
/// It reads as a slice. Indexing it mutably notes the pages that the index covers, so
/// `tiles[7] = 1` notes one, and `tiles[..].fill(0)` all. No write can escape that.
///
/// Its items have a fixed size and are hashed whole: no strings, collections or `no_hash` parts.
/// A schema that holds one writes version 2 of the formats. A save that held a `Vec` loads into it.
///
/// ```
/// use tickback::Paged;
/// use tickback::prelude::*;
///
/// #[derive(Persist)]
/// struct Map { tiles: Paged<u8> }
///
/// let mut store = Store::new(Schema::builder().resource::<Map>().build()?, WorldId(1));
/// let mut world = hecs::World::new();
/// store.insert_resource(Map { tiles: vec![0; 512 * 512].into() })?;
/// let mut arena = Arena::sharing(8, store.size_bound(&world));
/// arena.capture(Tick(0), &mut store, &world)?;
///
/// // The next capture and the restore each copy one page, and not the map.
/// store.resource_mut::<Map>()?.tiles[70_000] = 1;
/// arena.capture(Tick(1), &mut store, &world)?;
/// store.restore(&mut world, arena.get(Tick(0))?, TransientPolicy::Keep)?;
/// assert_eq!(store.resource::<Map>()?.tiles[70_000], 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Paged<T> {
    items: Vec<T>,
    /// Locked, since a capture has only `&self`.
    ledger: Mutex<Ledger>,
}

/// A page that is `clean` holds the items that it has in `saved`.
#[derive(Clone, Default)]
struct Ledger {
    saved: Option<PageTree>,
    clean: Marks,
}

impl<T> Paged<T> {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[inline]
fn unlocked(ledger: &mut Mutex<Ledger>) -> &mut Ledger {
    ledger.get_mut().unwrap_or_else(PoisonError::into_inner)
}

impl<T: Persist> Paged<T> {
    const PAGE_ITEMS: usize = items_per_page(super::stride(T::SIZE));

    /// Like a slice's `get_mut`. It notes the pages that `index` covers.
    #[inline]
    pub fn get_mut<I: SliceIndex<[T]>>(&mut self, index: I) -> Option<&mut I::Output> {
        let start = self.items.as_ptr().addr();
        let part = self.items.get_mut(index)?;
        Self::note(&mut self.ledger, start, part);
        Some(part)
    }

    /// An index can be of many types, but what it gives always tells where it lies.
    #[inline]
    fn note<P: ?Sized>(ledger: &mut Mutex<Ledger>, start: usize, part: &P) {
        let (offset, clean) =
            (std::ptr::from_ref(part).addr() - start, &mut unlocked(ledger).clean);
        let page = |offset| offset / (size_of::<T>().max(1) * Self::PAGE_ITEMS);
        if let Some(last) = size_of_val(part).checked_sub(1) {
            (page(offset)..page(offset + last) + 1).for_each(|page| clean.remove(page));
        }
    }

    /// Adds an item at the end.
    pub fn push(&mut self, item: T) {
        self.note_end(self.items.len());
        self.items.push(item);
    }

    /// Drops the items from `len` on.
    pub fn truncate(&mut self, len: usize) {
        self.note_end(len);
        self.items.truncate(len);
    }

    /// Drops items, or adds copies of `item`, until there are `len`.
    pub fn resize(&mut self, len: usize, item: T)
    where
        T: Clone,
    {
        self.note_end(len);
        self.items.resize(len, item);
    }

    /// The length is about to change, and the items before `kept` stay.
    fn note_end(&mut self, kept: usize) {
        let page = kept.min(self.items.len()) / Self::PAGE_ITEMS;
        unlocked(&mut self.ledger).clean.remove_from(page);
    }
}

impl<T> Deref for Paged<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T, I: SliceIndex<[T]>> Index<I> for Paged<T> {
    type Output = I::Output;

    #[inline]
    fn index(&self, index: I) -> &I::Output {
        &self.items[index]
    }
}

impl<T: Persist, I: SliceIndex<[T]>> IndexMut<I> for Paged<T> {
    #[inline]
    fn index_mut(&mut self, index: I) -> &mut I::Output {
        let start = self.items.as_ptr().addr();
        let part = &mut self.items[index];
        Self::note(&mut self.ledger, start, part);
        part
    }
}

impl<T> From<Vec<T>> for Paged<T> {
    fn from(items: Vec<T>) -> Self {
        Self { items, ledger: Mutex::default() }
    }
}

impl<T> From<Paged<T>> for Vec<T> {
    fn from(paged: Paged<T>) -> Self {
        paged.items
    }
}

impl<T> FromIterator<T> for Paged<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<'a, T> IntoIterator for &'a Paged<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.items.iter()
    }
}

impl<T> Default for Paged<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T: Clone> Clone for Paged<T> {
    fn clone(&self) -> Self {
        Self { items: self.items.clone(), ledger: Mutex::new(self.ledger().clone()) }
    }
}

impl<T: PartialEq> PartialEq for Paged<T> {
    fn eq(&self, other: &Self) -> bool {
        self.items == other.items
    }
}

impl<T: Eq> Eq for Paged<T> {}

impl<T: fmt::Debug> fmt::Debug for Paged<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.items.fmt(f)
    }
}
