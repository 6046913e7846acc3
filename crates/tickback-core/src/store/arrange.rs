//! Putting a world into one of two opposite orders, to find code that depends on the order.

use super::{Access, Share, Store, unlocked};
use crate::backend::Backend;

/// One of two orders in which every pair of entities stands the other way round.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// Rows by rising id, and archetypes by their types.
    Rising,
    /// The reverse.
    Falling,
}

impl Direction {
    /// Says whether that changed anything.
    fn sort<T, K: Ord>(self, items: &mut [T], key: impl Fn(&T) -> K) -> bool {
        let compare = |a: &T, b: &T| match self {
            Self::Rising => key(a).cmp(&key(b)),
            Self::Falling => key(b).cmp(&key(a)),
        };
        let was_sorted = items.is_sorted_by(|a, b| compare(a, b).is_le());
        items.sort_unstable_by(compare);
        !was_sorted
    }
}

/// Sorts the rows of every archetype, and those archetypes that the ECS can reorder. State and
/// handles stay. It leaves a half-restored world to the next restore.
pub fn arrange<B: Backend>(store: &mut Store<B>, world: &mut B::World, direction: Direction) {
    if store.is_half_restored {
        return;
    }
    let tracker = unlocked(&mut store.tracker);
    tracker.sync(world);
    tracker.shelves.doubt_all();
    let (backend, archetypes, rows, _) = tracker.split();
    let mut misplaced = Vec::new();
    for &archetype in archetypes.positions() {
        let mut ids: Vec<_> = rows.mirror()[archetype].iter().enumerate().collect();
        if direction.sort(&mut ids, |(_, id)| **id) {
            misplaced.extend(ids.iter().map(|(row, _)| backend.entity_at(world, archetype, *row)));
        }
    }
    misplaced.iter().for_each(|entity| backend.set_aside(world, *entity));
    misplaced.iter().for_each(|entity| backend.put_back(world, *entity));

    let pure = archetypes.iter().filter(|(_, archetype)| archetype.is_pure());
    let mut order: Vec<_> = pure.map(|(_, archetype)| archetype.types()).collect();
    if B::CAN_REORDER_ARCHETYPES && direction.sort(&mut order, |types| *types) {
        backend.reorder_archetypes(world, &order);
        store.reserve_capacity(world);
    }
    // A piece that is in doubt would hide a change that the next step fails to note.
    if store.trusts_notes() {
        let _ = store.measure(&mut Access::Exclusive(world), Share::WhatFits, None);
    }
}
