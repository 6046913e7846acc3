//! The counters that counted ids come from.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::id::SERIAL_END;
use crate::{Issuer, PersistentId};

/// Serials start at 1, so that zeroed memory is never a live entity's id.
pub(crate) const FIRST_SERIAL: u64 = 1;

/// A shared handle to a store's id counters, for code that cannot borrow the store.
///
/// Ids are handed out in call order, so a deterministic game reserves them in a fixed order.
#[derive(Debug, Clone, Default)]
pub struct IdSource(Arc<Mutex<Counters>>);

impl IdSource {
    /// Takes the default issuer's next id.
    pub fn reserve(&self) -> PersistentId {
        self.reserve_from(Issuer::DEFAULT)
    }

    /// Takes the next id of `issuer`.
    ///
    /// # Panics
    /// If the issuer has handed out 2^47 ids. A snapshot from outside leaves at least half of them.
    pub fn reserve_from(&self, issuer: Issuer) -> PersistentId {
        let mut counters = self.lock();
        let counter = counters.entry(issuer);
        assert!(counter.next < SERIAL_END, "issuer {} has run out of ids", issuer.0);
        counter.next += 1;
        PersistentId::counted(issuer, counter.next - 1)
    }

    /// Whether `issuer` has handed out any id.
    pub fn is_used(&self, issuer: Issuer) -> bool {
        self.lock().next(issuer) > FIRST_SERIAL
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, Counters> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Has every issuer start over. No entity may have a counted id.
pub fn restart_ids(ids: &IdSource) {
    ids.lock().replace(std::iter::empty());
}

#[derive(Debug)]
struct Counter {
    issuer: Issuer,
    next: u64,
    /// Ids from here up to `next` may have been spawned behind the store's back.
    unseen_from: u64,
    /// Ids from `next` up to here were handed out in a branch that was undone since the last capture.
    undone_end: u64,
}

impl Counter {
    fn set(&mut self, next: u64) {
        self.undone_end = self.undone_end.max(self.next);
        (self.next, self.unseen_from) = (next, next);
    }
}

/// Sorted by issuer.
#[derive(Debug, Default)]
pub(crate) struct Counters(Vec<Counter>);

impl Counters {
    #[inline]
    fn find(&self, issuer: Issuer) -> Result<usize, usize> {
        self.0.binary_search_by_key(&issuer, |counter| counter.issuer)
    }

    fn entry(&mut self, issuer: Issuer) -> &mut Counter {
        let position = self.find(issuer).unwrap_or_else(|position| {
            let next = FIRST_SERIAL;
            let counter = Counter { issuer, next, unseen_from: next, undone_end: next };
            self.0.insert(position, counter);
            position
        });
        &mut self.0[position]
    }

    #[inline]
    pub fn next(&self, issuer: Issuer) -> u64 {
        self.find(issuer).map_or(FIRST_SERIAL, |position| self.0[position].next)
    }

    /// The counters that have moved: those are all that a snapshot or a hash holds.
    #[inline]
    pub fn used(&self) -> impl Iterator<Item = (Issuer, u64)> {
        self.0.iter().filter(|c| c.next > FIRST_SERIAL).map(|c| (c.issuer, c.next))
    }

    pub fn set(&mut self, issuer: Issuer, next: u64) {
        self.entry(issuer).set(next);
    }

    pub fn replace(&mut self, saved: impl Iterator<Item = (Issuer, u64)>) {
        self.0.iter_mut().for_each(|counter| counter.set(FIRST_SERIAL));
        saved.for_each(|(issuer, next)| self.set(issuer, next));
    }

    /// Makes sure that `id` is never handed out again. Says whether a counter moved, and so no
    /// longer knows which of its ids are unseen.
    pub fn move_past(&mut self, id: PersistentId) -> bool {
        let behind = id.issuer().filter(|issuer| self.next(*issuer) <= id.serial());
        behind.map(|issuer| self.set(issuer, id.serial() + 1)).is_some()
    }

    #[inline]
    pub fn has_issued(&self, id: PersistentId) -> bool {
        id.issuer().is_none_or(|issuer| (FIRST_SERIAL..self.next(issuer)).contains(&id.serial()))
    }

    /// The ids that a restore has taken back since the last capture, and that are not out again.
    #[inline]
    pub fn undone(&self) -> impl Iterator<Item = PersistentId> {
        self.0.iter().flat_map(|c| {
            (c.next..c.undone_end).map(|serial| PersistentId::counted(c.issuer, serial))
        })
    }

    #[inline]
    pub fn unseen(&self) -> impl Iterator<Item = PersistentId> {
        self.0.iter().flat_map(|c| {
            (c.unseen_from..c.next).map(|serial| PersistentId::counted(c.issuer, serial))
        })
    }

    /// Narrows the unseen ranges past every id for which `seen` holds.
    pub fn skip_seen(&mut self, seen: impl Fn(PersistentId) -> bool) {
        for Counter { issuer, next, unseen_from, .. } in &mut self.0 {
            while unseen_from < next && seen(PersistentId::counted(*issuer, *unseen_from)) {
                *unseen_from += 1;
            }
        }
    }

    /// Stops expecting the ids reserved so far.
    #[inline]
    pub fn settle(&mut self) {
        self.0.retain_mut(|counter| {
            (counter.unseen_from, counter.undone_end) = (counter.next, counter.next);
            counter.next > FIRST_SERIAL
        });
    }

    pub fn reserve_issuers(&mut self, additional: usize) {
        self.0.reserve(additional);
    }
}
