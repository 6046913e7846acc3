//! The working memory of id-ordered queries. Each thread keeps it for its next query of any type.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::mem::MaybeUninit;

use hecs::Archetype;
use tickback_core::__private::Place;
use tickback_core::PersistentId;

/// The most rows that a query sorts by itself.
pub(crate) const FEW_ROWS: usize = 256;

/// An archetype as a query sees it. If it has rows, it has a fetch.
pub(crate) struct Slot<F> {
    fetch: MaybeUninit<F>,
    rows: u32,
}

impl<F> Slot<F> {
    pub const NO_MATCH: Self = Self { fetch: MaybeUninit::uninit(), rows: 0 };

    #[inline]
    pub fn new(fetch: F, rows: u32) -> Self {
        Self { fetch: MaybeUninit::new(fetch), rows }
    }

    /// One comparison says both that the archetype matches and that it has the row.
    #[inline]
    pub fn fetch_for(&self, row: u32) -> Option<&F> {
        // SAFETY: only `new` gives it rows.
        (row < self.rows).then(|| unsafe { self.fetch.assume_init_ref() })
    }
}

#[derive(Default)]
struct Buffers {
    /// Only its capacity is used.
    slots: Vec<u128>,
    rows: Vec<(PersistentId, Place)>,
}

thread_local! {
    static SPARE: RefCell<Vec<Buffers>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct Memory {
    buffers: Buffers,
    slot_count: usize,
}

impl Memory {
    #[inline]
    pub fn take() -> Self {
        let spare = SPARE.try_with(|spare| spare.borrow_mut().pop());
        Self { buffers: spare.ok().flatten().unwrap_or_default(), slot_count: 0 }
    }

    /// Makes room on this thread for a query of 15 components, and for another inside it.
    pub fn reserve(archetypes: usize) {
        for mut memory in [Self::take(), Self::take()] {
            memory.buffers.slots.reserve(archetypes * 8);
            memory.buffers.rows.clear();
            memory.buffers.rows.reserve(FEW_ROWS);
        }
    }

    #[inline]
    pub fn set_slots<F>(&mut self, slots: impl ExactSizeIterator<Item = Slot<F>>) {
        const { assert!(align_of::<Slot<F>>() <= align_of::<u128>()) };
        let count = slots.len();
        self.buffers.slots.reserve((count * size_of::<Slot<F>>()).div_ceil(size_of::<u128>()));
        let start = self.buffers.slots.as_mut_ptr().cast::<Slot<F>>();
        self.slot_count = 0;
        for slot in slots.take(count) {
            // SAFETY: there is aligned room for `count` of them.
            unsafe { start.add(self.slot_count).write(slot) };
            self.slot_count += 1;
        }
    }

    /// It points to slots only if `F` is the type that they were set with.
    #[inline]
    pub fn slots<F>(&self) -> *const [Slot<F>] {
        let start = self.buffers.slots.as_ptr().cast();
        std::ptr::slice_from_raw_parts(start, self.slot_count)
    }

    /// Lists the rows of those of the archetypes that hold persistent entities, sorted by id.
    pub fn sort_rows<'a>(&mut self, archetypes: impl Iterator<Item = (usize, &'a Archetype)>) {
        let rows = &mut self.buffers.rows;
        rows.clear();
        for (index, archetype) in archetypes {
            let Some(ids) = archetype.get::<&PersistentId>() else { continue };
            rows.extend(ids.iter().enumerate().map(|(row, id)| (*id, Place::new(index, row))));
        }
        rows.sort_unstable_by_key(|(id, _)| *id);
    }

    #[inline]
    pub fn rows(&self) -> &[(PersistentId, Place)] {
        &self.buffers.rows
    }
}

impl Drop for Memory {
    #[inline]
    fn drop(&mut self) {
        // A thread that is ending has no next query.
        let _ = SPARE.try_with(|spare| spare.borrow_mut().push(std::mem::take(&mut self.buffers)));
    }
}
