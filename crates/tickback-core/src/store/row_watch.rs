//! Which rows have got another id or another handle since the last look.

use super::mirror::Mirror;
use super::reserve_total;
use super::sharing::{Look, Shelf};
use super::tracker::Tracker;
use crate::PersistentId;
use crate::backend::Backend;

#[derive(Debug, Clone)]
pub(super) struct RowWatch<H> {
    /// Every archetype's rows as of the last look.
    rows: Vec<Vec<(PersistentId, H)>>,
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
        rows.resize_with(rows.len().max(columns.len()), Vec::new);
        reserve_total(rows, mirror.column_capacity());
        reserve_total(&mut self.looks, mirror.column_capacity());
        rows.iter_mut().zip(columns).for_each(|(rows, ids)| reserve_total(rows, ids.capacity()));
        let total = columns.iter().map(Vec::capacity).sum();
        reserve_total(&mut self.before, total);
        reserve_total(&mut self.after, total);
    }

    /// Call it right after a sync.
    pub fn look<B: Backend<Entity = H>>(&mut self, tracker: &Tracker<B>, world: &B::World) {
        let Self { rows, looks, before, after } = self;
        before.clear();
        after.clear();
        rows.resize_with(rows.len().max(tracker.mirror().columns().len()), Vec::new);
        looks.resize(rows.len(), Look::default());
        for (archetype, (seen, look)) in rows.iter_mut().zip(looks).enumerate() {
            let shelf = tracker.shelves.table(archetype).filter(|shelf| shelf.trusts_rows::<B>());
            let look = std::mem::replace(look, shelf.map(Shelf::look).unwrap_or_default());
            let ids = tracker.mirror().columns().get(archetype).map_or(&[][..], Vec::as_slice);
            let kept = seen.len().min(ids.len());
            before.extend(seen.drain(kept..));
            if ids.is_empty() {
                continue;
            }
            // Handles are compared too, since an entity may be replaced in its row under its own id.
            let mut compare = |seen: &mut _, current| {
                if *seen != current {
                    before.push(std::mem::replace(seen, current));
                    after.push(current);
                }
            };
            seen.reserve(ids.len() - kept);
            if let Some(shelf) = shelf {
                let row = |row| (ids[row], tracker.backend.entity_at(world, archetype, row));
                let pieces = 0..kept.div_ceil(shelf.piece_rows());
                let touched = pieces.filter(|piece| !shelf.is_untouched_since(*piece, look));
                let touched = touched.flat_map(|piece| shelf.rows_of(piece, kept));
                touched.for_each(|at| compare(&mut seen[at], row(at)));
                seen.extend((kept..ids.len()).map(row));
            } else {
                let handles = tracker.backend.entities_at(world, archetype);
                let mut rows = ids.iter().copied().zip(handles);
                seen.iter_mut().zip(&mut rows).for_each(|(seen, current)| compare(seen, current));
                seen.extend(rows);
            }
            after.extend_from_slice(&seen[kept..]);
        }
    }
}
