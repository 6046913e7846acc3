//! Unsigned LEB128: seven bits a byte, lowest first, with the top bit set in all but the last byte.

const MORE: u8 = 0x80;

/// Why a number could not be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Leb128Error {
    /// The input ends inside the number.
    CutShort,
    /// The number goes on past the bytes that are allowed.
    TooLong,
}

/// Appends `value` in as few bytes as it needs.
#[inline]
pub fn write_leb128(out: &mut Vec<u8>, mut value: u64) {
    while value >= u64::from(MORE) {
        out.push(value as u8 | MORE);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Takes a number of at most `MAX_BYTES` bytes off the front of `input`.
///
/// Padding with zero groups is accepted, and bits past the 64th are dropped.
#[inline]
pub fn read_leb128<const MAX_BYTES: u32>(input: &mut &[u8]) -> Result<u64, Leb128Error> {
    const { assert!(MAX_BYTES <= u64::BITS.div_ceil(7), "a `u64` takes at most ten bytes") };
    let mut value = 0;
    for group in 0..MAX_BYTES {
        let byte = *input.split_off_first().ok_or(Leb128Error::CutShort)?;
        value |= u64::from(byte & !MORE) << (7 * group);
        if byte & MORE == 0 {
            return Ok(value);
        }
    }
    Err(Leb128Error::TooLong)
}
