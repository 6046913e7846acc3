//! A single value outside any snapshot: an input, an edit, a header.

use std::cell::RefCell;
use std::cmp::Ordering;

use super::paged::Stubbed;
use super::{Codec, Coded, Native, Persist, Reader, ValueError, Writer};

/// How many boxes and collections may lie inside one another, unless the limits say otherwise.
pub(crate) const DEFAULT_NESTING: u32 = 64;

/// Appends `value` to `out`. The bytes are portable but carry no name, version or checksum.
///
/// # Errors
/// If an opaque part fails to serialise, or the value holds an `Entity` or a constant, which only a
/// store can save. `out` is then as it was.
pub fn encode_value<T: Persist>(value: &T, out: &mut Vec<u8>) -> Result<(), ValueError> {
    encode_with::<T, Native>(value, out)
}

/// Reads what [`encode_value`] wrote. The bytes need not be trusted.
///
/// # Errors
/// If `bytes` are not exactly one valid `T` within the default nesting limit.
pub fn decode_value<T: Persist>(bytes: &[u8]) -> Result<T, ValueError> {
    decode_with(Reader::untrusted(bytes, DEFAULT_NESTING))
}

pub(crate) fn encode_with<T, C: Codec<T> + ?Sized>(value: &T, out: &mut Vec<u8>) -> Coded<()> {
    let start = out.len();
    // An adapter may call this while a capture measures, and these bytes have no stubs.
    let (tail_len, _) = Stubbed::during(|| C::tail_len(value));
    out.resize(start + C::SIZE + tail_len?, 0);
    let (cell, tail) = out[start..].split_at_mut(C::SIZE);
    let mut tail = Writer::new(tail);
    C::write(value, cell, &mut tail)
        .and_then(|()| tail.finish())
        .inspect_err(|_| out.truncate(start))
}

pub(crate) fn decode_with<T: Persist>(mut reader: Reader<'_>) -> Coded<T> {
    let value = T::read(reader.take(T::SIZE)?, &mut reader)?;
    reader.finish()?;
    Ok(value)
}

/// For types that have no parts to compare. It leaves errors to the write that follows.
pub(super) fn order_by_bytes<T, C: Codec<T> + ?Sized>(left: &T, right: &T) -> Ordering {
    let [left, right] = [left, right].map(|value| {
        let mut bytes = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        bytes.clear();
        (encode_with::<T, C>(value, &mut bytes).is_ok(), bytes)
    });
    let order = left.0.then_some(&left.1).cmp(&right.0.then_some(&right.1));
    SPARE.with_borrow_mut(|spare| spare.extend([right.1, left.1]));
    order
}

thread_local! {
    /// For [`order_by_bytes`], which may run inside itself.
    static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// Prepares this thread to order values of so many bytes.
pub(crate) fn reserve_ordering(len: usize) {
    SPARE.with_borrow_mut(|spare| {
        spare.resize_with(spare.len().max(2), Vec::new);
        for bytes in spare {
            bytes.clear();
            bytes.reserve_exact(len);
        }
    });
}
