//! The words in which some bytes differ from their prediction.

use std::ops::Range;

use super::varint::{self, Input};
use crate::DecodeError;
use crate::compare::first_difference;

const WORD: usize = 4;

/// Gathers an edit from the spans that may differ, in order. Bytes that it is not shown are equal.
#[derive(Default)]
pub(super) struct Edit {
    /// The runs of changed words, each as its first word and its length.
    runs: Vec<(usize, usize)>,
    /// Their differences. One of neighbouring floats has zeros in its high bytes, which helps a
    /// compressor.
    differences: Vec<u32>,
    /// The end of the last byte that differs.
    end: usize,
}

impl Edit {
    pub fn clear(&mut self) {
        self.runs.clear();
        self.differences.clear();
        self.end = 0;
    }

    /// 0 if nothing differs.
    pub fn end(&self) -> usize {
        self.end
    }

    /// Adds the bytes from `offset` on. Both are as long.
    pub fn compare(&mut self, offset: usize, predicted: &[u8], actual: &[u8]) {
        let mut at = 0;
        while let Some(same) = first_difference(&predicted[at..], &actual[at..]) {
            at += same;
            loop {
                // Equal bytes add nothing to a word's difference, so a word can be taken in parts.
                let skipped = (offset + at) % WORD;
                let part = at..actual.len().min(at + WORD - skipped);
                let (old, new) = (word(&predicted[part.clone()]), word(&actual[part.clone()]));
                if old == new {
                    break;
                }
                self.add((offset + at) / WORD, new.wrapping_sub(old) << (8 * skipped));
                self.end = offset + at + WORD - (old ^ new).leading_zeros() as usize / 8;
                at = part.end;
            }
        }
    }

    /// Adds bytes that are predicted to be zero.
    pub fn compare_with_zeros(&mut self, offset: usize, actual: &[u8]) {
        const ZEROS: [u8; 256] = [0; 256];
        for (offset, actual) in (offset..).step_by(ZEROS.len()).zip(actual.chunks(ZEROS.len())) {
            self.compare(offset, &ZEROS[..actual.len()], actual);
        }
    }

    #[inline]
    fn add(&mut self, position: usize, difference: u32) {
        match (self.runs.last_mut(), self.differences.last_mut()) {
            (Some((first, len)), Some(last)) if *first + *len == position + 1 => {
                return *last = last.wrapping_add(difference);
            }
            (Some((first, len)), _) if *first + *len == position => *len += 1,
            _ => self.runs.push((position, 1)),
        }
        self.differences.push(difference);
    }

    /// Each run as its length, the gap before it and its differences. The edit is of `len` bytes, so
    /// the last word may be short.
    pub fn encode(&self, len: usize, out: &mut Vec<u8>) {
        let (mut done, mut differences) = (0, bytemuck::cast_slice::<_, u8>(&self.differences));
        for &(first, words) in &self.runs {
            varint::put_size(out, words);
            varint::put_size(out, first - done);
            let run;
            (run, differences) = differences.split_at(words * WORD);
            out.extend_from_slice(&run[..run.len().min(len - first * WORD)]);
            done = first + words;
        }
        out.push(0);
    }
}

#[inline]
fn word(bytes: &[u8]) -> u32 {
    match bytes.first_chunk() {
        Some(whole) => u32::from_le_bytes(*whole),
        None => bytes.iter().rev().fold(0, |word, byte| word << 8 | u32::from(*byte)),
    }
}

/// `touch` is told of each run of bytes that it changes.
#[inline]
pub(super) fn apply(
    mut bytes: &mut [u8],
    input: &mut Input<'_>,
    mut touch: impl FnMut(Range<usize>),
) -> Result<(), DecodeError> {
    let len = bytes.len();
    loop {
        let words_left = bytes.len().div_ceil(WORD);
        let words = input.at_most(words_left)?;
        if words == 0 {
            return Ok(());
        }
        let rest = &mut bytes[input.at_most(words_left - words)? * WORD..];
        let run;
        (run, bytes) = rest.split_at_mut(rest.len().min(words * WORD));
        touch(len - bytes.len() - run.len()..len - bytes.len());
        let (differences, short_difference) = input.take(run.len())?.as_chunks::<WORD>();
        let (whole, short) = run.as_chunks_mut::<WORD>();
        for (bytes, difference) in whole.iter_mut().zip(differences) {
            *bytes = word(bytes).wrapping_add(word(difference)).to_le_bytes();
        }
        if !short.is_empty() {
            let sum = word(short).wrapping_add(word(short_difference)).to_le_bytes();
            short.copy_from_slice(&sum[..short.len()]);
        }
    }
}
