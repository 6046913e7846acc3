//! The net change of a world's persistent entities between two moments.

use super::sharing::{Look, Shelf};
use super::{Store, reserve_total, unlocked};
use crate::PersistentId;
use crate::backend::Backend;

/// One net change among the persistent entities. `H` is the ECS's entity handle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum EntityChange<H> {
    /// The entity exists now, and did not before.
    Appeared {
        /// Its id.
        id: PersistentId,
        /// Its handle.
        entity: H,
    },
    /// The entity existed before, and does not now.
    Vanished {
        /// Its id.
        id: PersistentId,
        /// The handle that it had.
        entity: H,
    },
    /// The entity was despawned and came back, so it has lost its unsaved components.
    NewHandle {
        /// Its id.
        id: PersistentId,
        /// The handle that it had.
        old: H,
        /// The handle that it has.
        new: H,
    },
}

/// Tells a renderer what became of the persistent entities, however many steps and restores lay
/// between two updates. An entity that came and went in between is never mentioned. Nor is one
/// that was replaced under the same id and an equal handle, as can happen when a world is cleared.
#[derive(Debug, Clone)]
pub struct EntityWatch<H> {
    /// Every archetype's rows as of the last update.
    rows: Vec<Vec<(PersistentId, H)>>,
    /// By archetype, the moment of that update on its shelf.
    looks: Vec<Look>,
    before: Vec<(PersistentId, H)>,
    after: Vec<(PersistentId, H)>,
    changes: Vec<EntityChange<H>>,
}

impl<H: Copy + Eq> EntityWatch<H> {
    /// A watch that has seen nothing, so its first update reports every entity as appeared.
    ///
    /// Made after [`Store::warm_up`], it allocates nothing while the world keeps to the bound.
    pub fn new<B: Backend<Entity = H>>(store: &Store<B>) -> Self {
        let rows: Vec<Vec<_>> = store
            .lock()
            .mirror()
            .columns()
            .iter()
            .map(|ids| Vec::with_capacity(ids.capacity()))
            .collect();
        let total = rows.iter().map(Vec::capacity).sum();
        Self {
            looks: Vec::with_capacity(rows.len()),
            rows,
            before: Vec::with_capacity(total),
            after: Vec::with_capacity(total),
            changes: Vec::with_capacity(total),
        }
    }

    /// Looks at the world, and returns what has changed since the last look, in id order.
    pub fn update<B: Backend<Entity = H>>(
        &mut self,
        store: &mut Store<B>,
        world: &B::World,
    ) -> &[EntityChange<H>] {
        let tracker = unlocked(&mut store.tracker);
        tracker.sync(world);
        let Self { rows, looks, before, after, .. } = self;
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
            reserve_total(seen, ids.len());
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
        self.pair_by_id();
        &self.changes
    }

    /// What the last update returned.
    pub fn changes(&self) -> &[EntityChange<H>] {
        &self.changes
    }

    /// An entity that has only moved to another row is on both sides with one handle.
    fn pair_by_id(&mut self) {
        self.changes.clear();
        self.before.sort_unstable_by_key(|(id, _)| *id);
        self.after.sort_unstable_by_key(|(id, _)| *id);
        let vanished = |(id, entity)| EntityChange::Vanished { id, entity };
        let mut before = self.before.iter().copied().peekable();
        for &(id, new) in &self.after {
            while let Some(gone) = before.next_if(|(other, _)| *other < id) {
                self.changes.push(vanished(gone));
            }
            match before.next_if(|(other, _)| *other == id) {
                None => self.changes.push(EntityChange::Appeared { id, entity: new }),
                Some((_, old)) if old == new => {}
                Some((_, old)) => self.changes.push(EntityChange::NewHandle { id, old, new }),
            }
        }
        self.changes.extend(before.map(vanished));
    }
}
