//! Cursors over the variable part of a value.

use super::context::Slot;
use super::paged::{Hole, PageSink};
use super::{Coded, ValueError};

/// Hands out the tail's bytes front to back.
#[doc(hidden)]
pub struct Writer<'a>(&'a mut [u8], Option<&'a mut PageSink>, &'a [Slot]);

impl<'a> Writer<'a> {
    #[inline]
    pub(crate) fn new(tail: &'a mut [u8]) -> Self {
        Self(tail, None, &[])
    }

    /// For cells without tails. With the context's `slots` at hand, the loop over a column of handles
    /// is short enough to have many of them in flight.
    #[inline]
    pub(crate) fn with_slots(slots: &'a [Slot]) -> Self {
        Self(&mut [], None, slots)
    }

    #[inline]
    #[cfg_attr(not(any(feature = "hecs-0-11", feature = "bevy-ecs-0-20")), allow(dead_code))]
    pub(super) fn slots(&self) -> &'a [Slot] {
        self.2
    }

    /// From now on, large paged values leave stubs here and their pages in `sink`.
    pub(crate) fn send_pages_to(&mut self, sink: &'a mut PageSink) {
        self.1 = Some(sink);
    }

    pub(crate) fn page_sink(&mut self) -> Option<&mut PageSink> {
        self.1.as_deref_mut()
    }

    #[inline]
    pub(crate) fn take(&mut self, len: usize) -> Coded<&'a mut [u8]> {
        self.0.split_off_mut(..len).ok_or_else(changed_size)
    }

    /// For bytes that were measured to fit.
    #[inline]
    pub(crate) fn put(&mut self, bytes: &[u8]) {
        self.take(bytes.len()).expect("room was made for these bytes").copy_from_slice(bytes);
    }

    #[inline]
    pub(crate) fn remaining(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn finish(self) -> Coded<()> {
        if self.0.is_empty() { Ok(()) } else { Err(changed_size()) }
    }

    #[cfg(feature = "serde")]
    pub(crate) fn rest(&mut self) -> &mut [u8] {
        self.0
    }
}

#[cold]
fn changed_size() -> ValueError {
    ValueError::new("the value changed its size between being measured and being written")
}

/// Consumes the tail's bytes front to back.
#[doc(hidden)]
#[derive(Clone)]
pub struct Reader<'a> {
    rest: &'a [u8],
    levels_left: u32,
    trusted: bool,
    keys_in_any_order: bool,
    holes: Option<&'a Vec<Hole>>,
}

impl<'a> Reader<'a> {
    /// For bytes that were written from a value, or checked since.
    #[inline]
    pub(crate) fn trusted(tail: &'a [u8]) -> Self {
        Self {
            rest: tail,
            levels_left: u32::MAX,
            trusted: true,
            keys_in_any_order: true,
            holes: None,
        }
    }

    pub(crate) fn untrusted(tail: &'a [u8], nesting: u32) -> Self {
        Self {
            rest: tail,
            levels_left: nesting,
            trusted: false,
            keys_in_any_order: false,
            holes: None,
        }
    }

    /// For bytes that a migration or a remapping has changed, which may have reordered keys.
    pub(crate) fn rewritten(tail: &'a [u8]) -> Self {
        Self { trusted: false, ..Self::trusted(tail) }
    }

    /// For bytes that have stubs if there are `holes`.
    #[inline]
    pub(crate) fn with_holes(self, holes: Option<&'a Vec<Hole>>) -> Self {
        Self { holes, ..self }
    }

    pub(crate) fn holes(&self) -> Option<&'a Vec<Hole>> {
        self.holes
    }

    pub(crate) fn allows_any_key_order(&self) -> bool {
        self.keys_in_any_order
    }

    #[inline]
    pub(crate) fn is_trusted(&self) -> bool {
        self.trusted
    }

    #[inline]
    pub(crate) fn take(&mut self, len: usize) -> Coded<&'a [u8]> {
        let missing = || ValueError::new("a length reaches past the end of the value");
        self.rest.split_off(..len).ok_or_else(missing)
    }

    /// Runs `read` one box or collection further down.
    #[inline]
    pub(crate) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Coded<T>) -> Coded<T> {
        let too_deep = || ValueError::new("boxes and collections are nested past the limit");
        self.levels_left = self.levels_left.checked_sub(1).ok_or_else(too_deep)?;
        let result = read(self);
        self.levels_left += 1;
        result
    }

    pub(crate) fn remaining(&self) -> usize {
        self.rest.len()
    }

    pub(crate) fn finish(self) -> Coded<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(ValueError::new("bytes follow the value")) }
    }
}
