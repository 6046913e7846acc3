//! The difference between a predicted and an actual column.

use super::varint::{self, Input};
use crate::DecodeError;
use crate::compare::first_difference;
use crate::snapshot::{ColumnBuilder, ColumnBytes};

const WORD: usize = 4;

fn word(bytes: &[u8]) -> u32 {
    bytes.iter().rev().fold(0, |word, byte| word << 8 | u32::from(*byte))
}

/// Runs of changed words, each as its length, the gap before it and the words' differences. A
/// difference of neighbouring floats has zeros in its high bytes, which helps a compressor.
fn encode_bytes(predicted: &[u8], actual: &[u8], out: &mut Vec<u8>) {
    let mut done = 0;
    while let Some(offset) = first_difference(&predicted[done..], &actual[done..]) {
        let start = done + offset / WORD * WORD;
        let changed = predicted[start..]
            .chunks(WORD)
            .zip(actual[start..].chunks(WORD))
            .take_while(|(a, b)| a != b);
        let words = changed.clone().count();
        varint::put_size(out, words);
        varint::put_size(out, (start - done) / WORD);
        for (predicted, actual) in changed {
            out.extend_from_slice(
                &word(actual).wrapping_sub(word(predicted)).to_le_bytes()[..actual.len()],
            );
        }
        done = (start + words * WORD).min(actual.len());
    }
    out.push(0);
}

fn apply_bytes(mut bytes: &mut [u8], input: &mut Input<'_>) -> Result<(), DecodeError> {
    loop {
        let words_left = bytes.len().div_ceil(WORD);
        let words = input.at_most(words_left)?;
        if words == 0 {
            return Ok(());
        }
        let rest = &mut bytes[input.at_most(words_left - words)? * WORD..];
        let run;
        (run, bytes) = rest.split_at_mut(rest.len().min(words * WORD));
        let differences = input.take(run.len())?;
        for (bytes, difference) in run.chunks_mut(WORD).zip(differences.chunks(WORD)) {
            bytes.copy_from_slice(
                &word(bytes).wrapping_add(word(difference)).to_le_bytes()[..bytes.len()],
            );
        }
    }
}

pub(super) fn encode_column(
    predicted: ColumnBytes<'_>,
    actual: ColumnBytes<'_>,
    has_tail: bool,
    out: &mut Vec<u8>,
) {
    if !actual.cells.is_empty() {
        encode_bytes(predicted.cells, actual.cells, out);
    }
    if !has_tail {
        return;
    }
    let mut next_row = 0;
    for row in (0..actual.rows).filter(|row| predicted.tail(*row) != actual.tail(*row)) {
        varint::put_size(out, row - next_row + 1);
        next_row = row + 1;
        // What stays at both ends is patched. What is added or cut lies between them.
        let (old, new) = (predicted.tail(row), actual.tail(row));
        let suffix = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
        let kept = old.len().min(new.len()) - suffix;
        varint::put_size(out, kept);
        varint::put_size(out, suffix);
        encode_bytes(&old[..kept], &new[..kept], out);
        varint::put_size(out, new.len() - suffix - kept);
        out.extend_from_slice(&new[kept..new.len() - suffix]);
    }
    out.push(0);
}

/// Working memory for the tails.
#[derive(Default)]
pub(super) struct Patcher {
    patched: ColumnBuilder,
    tail: Vec<u8>,
}

impl Patcher {
    pub fn apply_column<'a>(
        &'a mut self,
        ty: &crate::inspect::SavedType,
        predicted: &'a mut ColumnBuilder,
        input: &mut Input<'_>,
    ) -> Result<ColumnBytes<'a>, DecodeError> {
        if !predicted.cells.is_empty() {
            apply_bytes(&mut predicted.cells, input)?;
        }
        let column = predicted.bytes();
        if !ty.has_tail {
            return Ok(column);
        }
        self.patched.start(ty);
        self.patched.try_reserve(column.cells.len())?;
        let mut next_row = 0;
        while let Some(gap) = input.at_most(column.rows - next_row)?.checked_sub(1) {
            let (row, old) = (next_row + gap, column.tail(next_row + gap));
            self.patched.push_rows(column, next_row..row);
            next_row = row + 1;
            let kept = input.at_most(old.len())?;
            let suffix = input.at_most(old.len() - kept)?;
            self.tail.clear();
            self.tail.extend_from_slice(&old[..kept]);
            apply_bytes(&mut self.tail, input)?;
            let added = input.count()?;
            self.tail.extend_from_slice(input.take(added)?);
            self.tail.extend_from_slice(&old[old.len() - suffix..]);
            self.patched.push(column.cell(row), &self.tail);
        }
        self.patched.push_rows(column, next_row..column.rows);
        Ok(self.patched.bytes())
    }
}
