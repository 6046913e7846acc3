//! Shared values whose memory is used again, so that sharing allocates nothing.

use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::bulk::prefetch;

pub(crate) trait Recycle: Default {
    /// Lets go of whatever it shares, and keeps its capacity.
    fn recycle(&mut self);
}

/// Gets the address and the size of a shared value. Says whether to go on to those that it holds.
pub(crate) trait VisitMemory: FnMut(usize, usize) -> bool {}
impl<F: FnMut(usize, usize) -> bool> VisitMemory for F {}

/// It tells shared values apart, for as long as they are held.
pub(crate) fn address<T: Recycle>(value: &T) -> usize {
    std::ptr::from_ref(value).addr()
}

struct Entry<T> {
    value: T,
    home: Weak<FreeList<T>>,
}

/// Last in, first out, so that the next write finds its memory in the cache.
type FreeList<T> = Mutex<Vec<Arc<Entry<T>>>>;

fn lock<T>(list: &FreeList<T>) -> MutexGuard<'_, Vec<Arc<Entry<T>>>> {
    list.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Its free list has room for every value that it has made.
#[derive(Default)]
pub(crate) struct Pool<T> {
    free: Arc<FreeList<T>>,
    made: usize,
}

impl<T: Recycle> Pool<T> {
    /// How many values can be taken without allocating.
    pub fn available(&self) -> usize {
        lock(&self.free).len()
    }

    /// Makes values until so many are available.
    pub fn stock(&mut self, count: usize, mut make: impl FnMut() -> T) {
        let mut free = lock(&self.free);
        let missing = count.saturating_sub(free.len());
        self.made += missing;
        let room = self.made - free.len();
        free.reserve(room);
        let entry = |_| Arc::new(Entry { value: make(), home: Arc::downgrade(&self.free) });
        free.extend((0..missing).map(entry));
    }

    /// A recycled value, or else a new one.
    pub fn take(&mut self) -> Pooled<T> {
        let recycled = lock(&self.free).pop();
        Pooled(recycled.or_else(|| {
            self.stock(1, T::default);
            lock(&self.free).pop()
        }))
    }
}

/// Its last owner, on any thread, gives the value back to its pool. If two let go at the same
/// instant it may be freed instead, and the pool has one less.
pub(crate) struct Pooled<T: Recycle>(Option<Arc<Entry<T>>>);

const HELD: &str = "only dropping empties it";

impl<T: Recycle> Pooled<T> {
    #[inline]
    pub fn is_same(&self, other: &Self) -> bool {
        std::ptr::eq::<T>(&**self, &**other)
    }

    /// Changing its count of owners waits for the memory, so ask for that of several first.
    #[inline]
    pub fn fetch_ahead(&self) {
        // The counts lie just before the value. Were that to change, only the hint would be lost.
        prefetch(Arc::as_ptr(self.0.as_ref().expect(HELD)).cast::<usize>().wrapping_sub(2));
    }

    /// If others share the value, it is first replaced by one from `pool` that `copy` fills.
    #[inline]
    pub fn edit(&mut self, pool: &mut Pool<T>, copy: impl FnOnce(&mut T, &T)) -> &mut T {
        let is_shared = Arc::strong_count(self.0.as_ref().expect(HELD)) > 1;
        let original = is_shared.then(|| std::mem::replace(self, pool.take()));
        let value = self.sole();
        original.inspect(|original| copy(value, original));
        value
    }

    /// # Panics
    /// If it is shared, which a value is not when it has just been taken.
    pub fn sole(&mut self) -> &mut T {
        &mut Arc::get_mut(self.0.as_mut().expect(HELD)).expect("no one shares it").value
    }
}

impl<T: Recycle> Deref for Pooled<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0.as_ref().expect(HELD).value
    }
}

impl<T: Recycle> Clone for Pooled<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Recycle> Drop for Pooled<T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(mut last) = self.0.take().filter(|entry| Arc::strong_count(entry) == 1)
            && let Some(entry) = Arc::get_mut(&mut last)
            && let Some(home) = entry.home.upgrade()
        {
            entry.value.recycle();
            lock(&home).push(last);
        }
    }
}
