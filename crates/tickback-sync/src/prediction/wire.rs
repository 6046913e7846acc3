//! The numbers and values that packets are made of.

use tickback_core::__private::{read_leb128, write_leb128};
use tickback_core::{Persist, ValueError, decode_value, encode_value};

use super::PacketError;

pub(super) fn require(holds: bool, otherwise: &'static str) -> Result<(), PacketError> {
    holds.then_some(()).ok_or(PacketError::Malformed(otherwise))
}

pub(super) fn put(out: &mut Vec<u8>, numbers: &[u64]) {
    numbers.iter().for_each(|number| write_leb128(out, *number));
}

pub(super) fn put_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    write_leb128(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// The bytes of a value, if the other end can read them.
pub(super) fn encoded<T: Persist>(value: &T) -> Result<Vec<u8>, ValueError> {
    let mut bytes = Vec::new();
    encode_value(value, &mut bytes)?;
    decode_value::<T>(&bytes).map(|_| bytes)
}

pub(super) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], PacketError> {
        let (array, rest) =
            self.0.split_first_chunk().ok_or(PacketError::Malformed("it ends too early"))?;
        self.0 = rest;
        Ok(*array)
    }

    /// At most 63 bits, so that no sum of two can overflow.
    pub fn number(&mut self) -> Result<u64, PacketError> {
        read_leb128::<9>(&mut self.0)
            .map_err(|_| PacketError::Malformed("a number is cut short or too long"))
    }

    /// A number that is written as its distance below `later`.
    pub fn before(&mut self, later: u64) -> Result<u64, PacketError> {
        later.checked_sub(self.number()?).ok_or(PacketError::Malformed("a number is below zero"))
    }

    pub fn at_most(&mut self, limit: usize, unit: &'static str) -> Result<usize, PacketError> {
        let (found, limit) = (self.number()?, limit as u64);
        (found <= limit).then_some(found as usize).ok_or(PacketError::OverLimit {
            unit,
            found,
            limit,
        })
    }

    pub fn sized(&mut self, limit: usize, unit: &'static str) -> Result<&'a [u8], PacketError> {
        let len = self.at_most(limit, unit)?;
        self.0.split_off(..len).ok_or(PacketError::Malformed("it ends too early"))
    }
}
