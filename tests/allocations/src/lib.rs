//! A counting allocator. Using this crate installs it.
//!
//! It counts per thread, so tests that run side by side do not see one another.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static CALLS: Cell<u64> = const { Cell::new(0) };
    static LIVE_BYTES: Cell<isize> = const { Cell::new(0) };
    static PEAK_BYTES: Cell<isize> = const { Cell::new(0) };
    static CAP_BYTES: Cell<isize> = const { Cell::new(isize::MAX) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Says whether the request is within the cap.
fn admit(growth: isize) -> bool {
    let live = LIVE_BYTES.get().saturating_add(growth);
    if live > CAP_BYTES.get() {
        return false;
    }
    CALLS.set(CALLS.get() + 1);
    LIVE_BYTES.set(live);
    PEAK_BYTES.set(PEAK_BYTES.get().max(live));
    true
}

// SAFETY: every request goes to the system allocator unchanged, or is refused with a null pointer.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if !admit(layout.size().cast_signed()) {
            return std::ptr::null_mut();
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size().cast_signed());
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        if !admit(new_size.cast_signed() - layout.size().cast_signed()) {
            return std::ptr::null_mut();
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { System.realloc(pointer, layout, new_size) }
    }
}

/// How often this thread has allocated or reallocated so far.
pub fn so_far() -> u64 {
    CALLS.get()
}

/// How often `work` allocates or reallocates.
pub fn count(work: impl FnOnce()) -> u64 {
    let before = so_far();
    work();
    so_far() - before
}

/// The bytes that this thread has allocated and not freed.
pub fn live_bytes() -> isize {
    LIVE_BYTES.get()
}

/// The most bytes that `work` holds at once.
pub fn peak_bytes(work: impl FnOnce()) -> usize {
    let before = live_bytes();
    PEAK_BYTES.set(before);
    work();
    (PEAK_BYTES.get() - before).cast_unsigned()
}

/// Runs `work` with allocations failing once it holds `bytes`, as under a memory limit.
pub fn capped<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    let outer = CAP_BYTES.replace(live_bytes().saturating_add_unsigned(bytes));
    let result = work();
    CAP_BYTES.set(outer);
    result
}
