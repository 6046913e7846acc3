//! The numbers in a delta.

use crate::DecodeError;
pub(super) use crate::leb128::write_leb128 as put;
use crate::leb128::{Leb128Error, read_leb128};

pub(super) fn put_size(out: &mut Vec<u8>, value: usize) {
    put(out, value as u64);
}

/// Small differences of either sign take one byte.
pub(super) fn put_difference(out: &mut Vec<u8>, difference: u64) {
    put(out, difference << 1 ^ (difference.cast_signed() >> 63).cast_unsigned());
}

pub(super) fn cut_short() -> DecodeError {
    DecodeError::malformed("the delta ends too early")
}

pub(super) fn out_of_range() -> DecodeError {
    DecodeError::malformed("a number in the delta is out of range")
}

pub(super) struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    pub fn take(&mut self, len: usize) -> Result<&'a [u8], DecodeError> {
        self.0.split_off(..len).ok_or_else(cut_short)
    }

    pub fn byte(&mut self) -> Result<u8, DecodeError> {
        Ok(self.take(1)?[0])
    }

    pub fn number(&mut self) -> Result<u64, DecodeError> {
        read_leb128::<10>(&mut self.0).map_err(|error| match error {
            Leb128Error::CutShort => cut_short(),
            Leb128Error::TooLong => out_of_range(),
        })
    }

    pub fn at_most(&mut self, max: usize) -> Result<usize, DecodeError> {
        usize::try_from(self.number()?).ok().filter(|value| *value <= max).ok_or_else(out_of_range)
    }

    pub fn below(&mut self, end: usize) -> Result<usize, DecodeError> {
        self.at_most(end.checked_sub(1).ok_or_else(out_of_range)?)
    }

    /// The number of items that follow, each of at least a byte.
    pub fn count(&mut self) -> Result<usize, DecodeError> {
        self.at_most(self.0.len())
    }

    pub fn difference(&mut self) -> Result<u64, DecodeError> {
        self.number().map(|value| value >> 1 ^ (value & 1).wrapping_neg())
    }
}
