//! Rearranges a chunk's bodies so that LZ4 finds runs in smooth motion.
//!
//! Bodies of one length usually hold the same fields of successive ticks. They form a matrix that
//! is stored column by column, after each row has been replaced, some number of times, by its
//! difference from the row before. A row is subtracted as one long little-endian number, which
//! gives every word's difference to within a borrow without knowing where the words lie.

use std::ops::Range;

/// Arrangement 0 leaves the bodies as they are; arrangement `n` takes differences `n - 1` times.
pub(super) const ARRANGEMENTS: u8 = 5;

/// Sorts the bodies by length and then by order, and gives each length's.
fn matrices(bodies: &mut [Range<usize>]) -> impl Iterator<Item = &[Range<usize>]> {
    bodies.sort_unstable_by_key(|body| (body.len(), body.start));
    bodies.chunk_by(|a, b| a.len() == b.len())
}

/// Adds (`sign` 1) or subtracts (-1) the earlier row to or from the later one.
fn combine(bytes: &mut [u8], rows: &[Range<usize>], sign: i16) {
    let (earlier, later) = bytes.split_at_mut(rows[1].start);
    let mut carry = 0;
    for (byte, other) in later.iter_mut().zip(&earlier[rows[0].clone()]) {
        let sum = i16::from(*byte) + sign * i16::from(*other) + carry;
        (*byte, carry) = (sum as u8, sum >> 8);
    }
}

/// Appends the `bodies` that `bytes` consists of, and spoils `bytes`.
pub(super) fn arrange(
    arrangement: u8,
    bytes: &mut [u8],
    bodies: &mut [Range<usize>],
    out: &mut Vec<u8>,
) {
    let Some(passes) = arrangement.checked_sub(1) else { return out.extend_from_slice(bytes) };
    for rows in matrices(bodies) {
        for _ in 0..passes {
            rows.windows(2).rev().for_each(|pair| combine(bytes, pair, -1));
        }
        let start = out.len();
        out.resize(start + rows.len() * rows[0].len(), 0);
        for (row, body) in rows.iter().enumerate() {
            let cells = out[start..].iter_mut().skip(row).step_by(rows.len());
            cells.zip(&bytes[body.clone()]).for_each(|(cell, byte)| *cell = *byte);
        }
    }
}

/// Undoes [`arrange`] in place. The bodies cover `bytes` exactly.
pub(super) fn restore(arrangement: u8, bytes: &mut [u8], bodies: &mut [Range<usize>]) {
    let Some(passes) = arrangement.checked_sub(1) else { return };
    let arranged = bytes.to_vec();
    let mut rest = &arranged[..];
    for rows in matrices(bodies) {
        let matrix;
        (matrix, rest) = rest.split_at(rows.len() * rows[0].len());
        for (row, body) in rows.iter().enumerate() {
            let cells = matrix.iter().skip(row).step_by(rows.len());
            cells.zip(&mut bytes[body.clone()]).for_each(|(cell, byte)| *byte = *cell);
        }
        for _ in 0..passes {
            rows.windows(2).for_each(|pair| combine(bytes, pair, 1));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_arrangement_is_undone() {
        let original: Vec<u8> = (0..40u32).map(|index| (index * index * 37) as u8).collect();
        let bodies = [0..5, 5..5, 5..12, 12..17, 17..22, 22..23, 23..30, 30..35, 35..40, 40..40];
        for arrangement in 0..ARRANGEMENTS {
            let mut bytes = Vec::new();
            arrange(arrangement, &mut original.clone(), &mut bodies.clone(), &mut bytes);
            assert_eq!(bytes == original, arrangement == 0);
            restore(arrangement, &mut bytes, &mut bodies.clone());
            assert_eq!(bytes, original);
        }
    }
}
