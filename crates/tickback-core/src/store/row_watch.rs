//! Which rows have got another id or another handle since the last look.

use super::mirror::Mirror;
use super::reserve_total;
use super::sharing::{Look, Shelf};
use super::tracker::Tracker;
use crate::PersistentId;
use crate::backend::Backend;
use crate::compare::overwrite_differing_rows;

/// Two lists of one length, so that each can be compared in a tight loop.
#[derive(Debug, Clone)]
struct Seen<H> {
    ids: Vec<PersistentId>,
    handles: Vec<H>,
}

impl<H> Seen<H> {
    fn new() -> Self {
        Self { ids: Vec::new(), handles: Vec::new() }
    }
}

#[derive(Debug, Clone)]
pub(super) struct RowWatch<H> {
    /// Every archetype's rows as of the last look.
    rows: Vec<Seen<H>>,
    /// By archetype, the moment of that look on its shelf.
    looks: Vec<Look>,
    /// What the rows that the last look found changed held, and what they hold.
    pub before: Vec<(PersistentId, H)>,
    pub after: Vec<(PersistentId, H)>,
}

impl<H> Default for RowWatch<H> {
    fn default() -> Self {
        let (rows, looks, before, after) = Default::default();
        Self { rows, looks, before, after }
    }
}

impl<H: Copy + Eq> RowWatch<H> {
    /// Makes as much room as the mirror has.
    pub fn reserve(&mut self, mirror: &Mirror) {
        let (columns, rows) = (mirror.columns(), &mut self.rows);
        rows.resize_with(rows.len().max(columns.len()), Seen::new);
        reserve_total(rows, mirror.column_capacity());
        reserve_total(&mut self.looks, mirror.column_capacity());
        for (seen, ids) in rows.iter_mut().zip(columns) {
            reserve_total(&mut seen.ids, ids.capacity());
            reserve_total(&mut seen.handles, ids.capacity());
        }
        let total = columns.iter().map(Vec::capacity).sum();
        reserve_total(&mut self.before, total);
        reserve_total(&mut self.after, total);
    }

    /// Call it right after a sync.
    pub fn look<B: Backend<Entity = H>>(&mut self, tracker: &Tracker<B>, world: &B::World) {
        let Self { rows, looks, before, after } = self;
        before.clear();
        after.clear();
        rows.resize_with(rows.len().max(tracker.mirror().columns().len()), Seen::new);
        looks.resize(rows.len(), Look::default());
        for (archetype, (seen, look)) in rows.iter_mut().zip(looks).enumerate() {
            let shelf = tracker.shelves.table(archetype).filter(|shelf| shelf.trusts_rows::<B>());
            let look = std::mem::replace(look, shelf.map(Shelf::look).unwrap_or_default());
            let ids = tracker.mirror().columns().get(archetype).map_or(&[][..], Vec::as_slice);
            let kept = seen.ids.len().min(ids.len());
            before.extend(seen.ids.drain(kept..).zip(seen.handles.drain(kept..)));
            if ids.is_empty() {
                continue;
            }
            let entity_at = |row| tracker.backend.entity_at(world, archetype, row);
            let mut replace = |row: usize, id, handle: &mut H, new| {
                before.push((id, std::mem::replace(handle, new)));
                after.push((ids[row], new));
            };
            // Handles are compared too, since an entity may be replaced in its row under its own id.
            if let Some(shelf) = shelf {
                let pieces = 0..kept.div_ceil(shelf.piece_rows());
                let touched = pieces.filter(|piece| !shelf.is_untouched_since(*piece, look));
                for row in touched.flat_map(|piece| shelf.rows_of(piece, kept)) {
                    let (id, new) =
                        (std::mem::replace(&mut seen.ids[row], ids[row]), entity_at(row));
                    if (id, seen.handles[row]) != (ids[row], new) {
                        replace(row, id, &mut seen.handles[row], new);
                    }
                }
            } else {
                overwrite_differing_rows(&mut seen.ids, ids, |row, id| {
                    replace(row, id, &mut seen.handles[row], entity_at(row));
                });
                // That is rare, so the first sweep only finds out whether any has been.
                if !are_equal(&seen.handles, tracker.backend.entities_at(world, archetype)) {
                    let current = tracker.backend.entities_at(world, archetype);
                    for (row, (handle, new)) in seen.handles.iter_mut().zip(current).enumerate() {
                        if *handle != new {
                            replace(row, ids[row], handle, new);
                        }
                    }
                }
            }
            seen.ids.extend_from_slice(&ids[kept..]);
            seen.handles.extend((kept..ids.len()).map(entity_at));
            after.extend(ids[kept..].iter().copied().zip(seen.handles[kept..].iter().copied()));
        }
    }
}

#[inline(never)]
fn are_equal<H: Copy + Eq>(seen: &[H], current: impl Iterator<Item = H>) -> bool {
    seen.iter().zip(current).fold(true, |are_equal, (seen, current)| are_equal & (*seen == current))
}
