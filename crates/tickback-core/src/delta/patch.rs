//! Encoding the difference between a predicted and an actual column.

use super::edit::Edit;
use super::varint::put_size;
use crate::Snapshot;
use crate::inspect::SavedType;
use crate::snapshot::{ColumnBytes, Rope};

/// Consecutive rows of a column that lie in one piece, and whose prediction does too.
#[derive(Clone, Copy)]
pub(super) struct Span<'a> {
    /// In the whole column.
    pub first: usize,
    pub len: usize,
    /// Each a piece of a column, and the first row in it.
    pub actual: (ColumnBytes<'a>, usize),
    /// Without one, the prediction is a cell of zeros with no tail.
    pub predicted: Option<(ColumnBytes<'a>, usize)>,
}

/// Working memory, kept for its capacity.
#[derive(Default)]
pub(super) struct Patcher {
    edit: Edit,
    joined: [Vec<u8>; 2],
}

impl Patcher {
    /// The rows that no span covers are as predicted.
    pub fn encode_column<'a>(
        &mut self,
        [base, target]: [&'a Snapshot; 2],
        (ty, rows): (&SavedType, usize),
        spans: impl Iterator<Item = Span<'a>> + Clone,
        out: &mut Vec<u8>,
    ) {
        if rows * ty.size > 0 {
            self.edit.clear();
            for Span { first, len, actual, predicted } in spans.clone() {
                let cells = |(column, row): (ColumnBytes<'a>, usize)| {
                    &column.cells[row * ty.size..][..len * ty.size]
                };
                match predicted {
                    Some(old) => self.edit.compare(first * ty.size, cells(old), cells(actual)),
                    None => self.edit.compare_with_zeros(first * ty.size, cells(actual)),
                }
            }
            self.edit.encode(rows * ty.size, out);
        }
        if !ty.has_tail {
            return;
        }
        let mut next_row = 0;
        for Span { first, len, actual, predicted } in spans {
            for offset in 0..len {
                let tail = |snapshot: &'a Snapshot, (column, row): (ColumnBytes<'a>, usize)| {
                    snapshot.rope(column, column.tail(row + offset))
                };
                let old = predicted.map_or(Rope::default(), |old| tail(base, old));
                self.encode_tail(old, tail(target, actual), out, |out| {
                    put_size(out, first + offset - next_row + 1);
                    next_row = first + offset + 1;
                });
            }
        }
        out.push(0);
    }

    /// If the tails differ, `announce` names the row first. What stays at both ends is edited, and
    /// what is added or cut lies between them.
    #[inline]
    fn encode_tail(
        &mut self,
        old: Rope<'_>,
        new: Rope<'_>,
        out: &mut Vec<u8>,
        announce: impl FnOnce(&mut Vec<u8>),
    ) {
        let Self { edit, joined } = self;
        let (mut old_bytes, mut new_bytes) = (old.own, new.own);
        if !(old.holes.is_empty() && new.holes.is_empty()) {
            if old.is_cut_like(new) {
                compare_by_page(old, new, edit);
                if edit.end() > 0 {
                    announce(out);
                    encode_ends(edit, edit.end(), new.byte_len() - edit.end(), &[], out);
                }
                return;
            }
            for (rope, bytes) in [old, new].into_iter().zip(&mut *joined) {
                bytes.clear();
                rope.for_each_slice(|slice| bytes.extend_from_slice(slice));
            }
            (old_bytes, new_bytes) = (&joined[0], &joined[1]);
        }
        let (old, new) = (old_bytes, new_bytes);
        if old != new {
            announce(out);
            let suffix = common_suffix(old, new);
            let kept = old.len().min(new.len()) - suffix;
            edit.clear();
            edit.compare(0, &old[..kept], &new[..kept]);
            encode_ends(edit, kept, suffix, &new[kept..new.len() - suffix], out);
        }
    }
}

fn compare_by_page(old: Rope<'_>, new: Rope<'_>, edit: &mut Edit) {
    edit.clear();
    let mut offset = 0;
    for ((old, old_hole), (new, new_hole)) in old.runs().zip(new.runs()) {
        edit.compare(offset, old, new);
        offset += new.len();
        let Some((old, new)) = old_hole.zip(new_hole) else { return };
        new.pages.all_unshared(Some(&old.pages), |index, page| {
            edit.compare(offset + index * new.pages.page_bytes(), old.pages.page(index), page);
            true
        });
        offset += new.pages.byte_len();
    }
}

fn common_suffix(old: &[u8], new: &[u8]) -> usize {
    const BLOCK: usize = 256;
    let blocks = old.rchunks_exact(BLOCK).zip(new.rchunks_exact(BLOCK));
    let same = BLOCK * blocks.take_while(|(a, b)| a == b).count();
    let rest = old.iter().rev().skip(same).zip(new.iter().rev().skip(same));
    same + rest.take_while(|(a, b)| a == b).count()
}

fn encode_ends(edit: &Edit, kept: usize, suffix: usize, between: &[u8], out: &mut Vec<u8>) {
    put_size(out, kept);
    put_size(out, suffix);
    edit.encode(kept, out);
    put_size(out, between.len());
    out.extend_from_slice(between);
}
