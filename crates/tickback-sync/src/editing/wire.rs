//! The numbers and values that messages are made of.

use tickback_core::__private::{Leb128Error, read_leb128, write_leb128};
use tickback_core::{Persist, StateHash, decode_value, encode_value};

use super::ProtocolError;

const CUT_SHORT: ProtocolError = ProtocolError::Malformed("it ends too early");

/// The 32 bits of a region's state hash that travel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Checksum(u32);

impl From<StateHash> for Checksum {
    fn from(hash: StateHash) -> Self {
        Self((hash.to_bits() ^ hash.to_bits() >> 32) as u32)
    }
}

/// The size of every encoded `K`.
const fn fixed_len<K: Persist>() -> usize {
    const { assert!(!K::HAS_TAIL, "a region's name must have a fixed size") };
    K::SIZE
}

#[derive(Default, Clone)]
pub(super) struct Output(pub Vec<u8>);

impl Output {
    pub fn number(mut self, number: u64) -> Self {
        write_leb128(&mut self.0, number);
        self
    }

    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn region(mut self, region: &impl Persist) -> Self {
        encode_value(region, &mut self.0).expect("a value of fixed size has no opaque part");
        self
    }

    pub fn checksums(self, checksums: &[Checksum]) -> Self {
        let counted = self.number(checksums.len() as u64);
        checksums.iter().fold(counted, |output, checksum| output.bytes(&checksum.0.to_le_bytes()))
    }
}

pub(super) struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, len: usize) -> Result<&'a [u8], ProtocolError> {
        self.0.split_off(..len).ok_or(CUT_SHORT)
    }

    pub fn byte(&mut self) -> Result<u8, ProtocolError> {
        self.take(1).map(|bytes| bytes[0])
    }

    /// At most 63 bits, so that no count that starts from one can overflow.
    pub fn number(&mut self) -> Result<u64, ProtocolError> {
        read_leb128::<9>(&mut self.0).map_err(|error| match error {
            Leb128Error::CutShort => CUT_SHORT,
            Leb128Error::TooLong => ProtocolError::Malformed("a number has more than 63 bits"),
        })
    }

    pub fn flag(&mut self) -> Result<bool, ProtocolError> {
        self.fixed()
    }

    pub fn count(&mut self, unit: &'static str, limit: usize) -> Result<usize, ProtocolError> {
        let count = self.number()?;
        ProtocolError::check(unit, count, limit).map(|()| count as usize)
    }

    pub fn fixed<T: Persist>(&mut self) -> Result<T, ProtocolError> {
        Ok(decode_value(self.take(fixed_len::<T>())?)?)
    }

    pub fn checksums(&mut self, limit: usize) -> Result<Vec<Checksum>, ProtocolError> {
        (0..self.count("checksums", limit)?).map(|_| self.fixed().map(Checksum)).collect()
    }

    pub fn rest(&mut self, unit: &'static str, limit: usize) -> Result<&'a [u8], ProtocolError> {
        ProtocolError::check(unit, self.0.len() as u64, limit)?;
        Ok(std::mem::take(&mut self.0))
    }

    pub fn finish(self) -> Result<(), ProtocolError> {
        ProtocolError::require(self.0.is_empty(), "bytes follow its end")
    }
}
