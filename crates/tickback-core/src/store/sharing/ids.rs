//! Syncing the ids of an archetype that has a shelf, piece by piece.

use std::ops::Range;

use super::{Declared, Shelf};
use crate::PersistentId;
use crate::backend::Backend;
use crate::store::Access;
use crate::store::rows::Rows;

/// Passes the ids of `rows` to `visit` in runs, each with its first row.
#[inline]
pub(in crate::store) fn read_ids_in<B: Backend>(
    backend: &B,
    access: &mut Access<'_, B::World>,
    archetype: usize,
    rows: Range<usize>,
    mut visit: impl FnMut(usize, &[PersistentId]),
) {
    let mut first = 0;
    access.read_ids(backend, archetype, |ids| {
        let (start, end) = (rows.start.max(first), rows.end.min(first + ids.len()));
        if start < end {
            visit(start, &ids[start - first..end - first]);
        }
        first += ids.len();
    });
}

impl Shelf {
    /// Whether entities enter and leave only at the end, or with a note. Hooks take no notes.
    pub fn trusts_rows<B: Backend>(&self) -> bool {
        self.declared == Declared::Entities && !B::RUNS_HOOKS
    }

    /// Updates the archetype's rows, and doubts the pieces in which an id has changed. Says whether
    /// it took any on trust.
    pub fn sync_ids<B: Backend>(
        &mut self,
        backend: &B,
        access: &mut Access<'_, B::World>,
        archetype: usize,
        rows: &mut Rows<B::Entity>,
    ) -> bool {
        let (known, len) = (rows.mirror()[archetype].len(), backend.len(access.world(), archetype));
        let is_trusted = self.trusts_rows::<B>();
        if known != len {
            self.doubt_from(known.min(len));
        }
        if is_trusted {
            // Whatever leaves, noted or not, moves a last row. So the end is read back to the first
            // piece that still ends as it did, and an entity that vanishes there gives the change away.
            let mut end = known.min(len).saturating_sub(1) / self.piece_rows() * self.piece_rows();
            let mut has_changed = true;
            while end > 0 && has_changed {
                read_ids_in(backend, access, archetype, end - 1..end, |row, ids| {
                    has_changed = rows.mirror()[archetype][row] != ids[0];
                });
                end -= if has_changed { self.piece_rows() } else { 0 };
            }
            self.doubt_from(end);
        }
        let (mut first, mut read) = (0, 0);
        access.read_ids(backend, archetype, |ids| {
            let (mut piece, end) = (first / self.piece_rows(), first + ids.len());
            loop {
                piece = if is_trusted { self.clean().next_gap(piece) } else { piece };
                let span = self.rows_of(piece, end);
                if span.start.max(first) >= end {
                    break;
                }
                let run = &ids[span.start.max(first) - first..span.end - first];
                let before = rows.mirror().revision();
                rows.update(archetype, span.start.max(first), run);
                if rows.mirror().revision() != before {
                    self.doubt_piece(piece);
                }
                (piece, read) = (piece + 1, read + run.len());
            }
            first = end;
        });
        rows.truncate(archetype, len);
        read < len
    }
}
