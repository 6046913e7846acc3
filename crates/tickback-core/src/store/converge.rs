//! Restoring into an ECS where one change can cause others.
//!
//! A pass plans all its moves up front, and a hook can upset that plan. But whatever a hook did is
//! then simply part of the world, so the next pass finds the few rows that are still wrong.

use super::{QueryOrder, RestoreMode, Store, unlocked};
use crate::Snapshot;
use crate::backend::Backend;

/// Two or three are usual. The bound is for hooks that undo what the restore does.
const MAX_PASSES: usize = 8;

impl<B: Backend> Store<B> {
    /// Says whether every entity ended in its saved row.
    pub(super) fn converge(
        &mut self,
        world: &mut B::World,
        snapshot: &Snapshot,
        mode: RestoreMode,
    ) -> bool {
        if mode == RestoreMode::Spawn {
            unlocked(&mut self.tracker).sync(world);
            self.respawn(world, snapshot);
            unlocked(&mut self.tracker).backend.apply_deferred(world);
        }
        let is_ordered = match self.order {
            QueryOrder::Exact => self.converge_on_rows(world, snapshot),
            QueryOrder::ById => {
                self.converge_on_members(world, snapshot);
                false
            }
        };
        // A hook may have taken ids, for entities that a later pass removed.
        self.ids.lock().replace(snapshot.counters());
        is_ordered
    }

    /// Values are written in the first pass that finds nothing else to do.
    fn converge_on_members(&mut self, world: &mut B::World, snapshot: &Snapshot) {
        for pass in 1..=MAX_PASSES {
            let tracker = unlocked(&mut self.tracker);
            tracker.sync(world);
            self.homes.assign(tracker, snapshot);
            let has_mended = pass < MAX_PASSES && self.mend_members(world, snapshot);
            if !has_mended {
                self.write_anywhere(world, snapshot);
            }
            if !(unlocked(&mut self.tracker).backend.apply_deferred(world) || has_mended) {
                break;
            }
        }
    }

    fn converge_on_rows(&mut self, world: &mut B::World, snapshot: &Snapshot) -> bool {
        let mut is_ordered = false;
        for pass in 0..MAX_PASSES {
            let before = self.report.revived.len() + self.report.removed.len();
            is_ordered = self.run_pass(world, snapshot);
            let is_calm =
                pass > 0 && before == self.report.revived.len() + self.report.removed.len();
            if unlocked(&mut self.tracker).backend.apply_deferred(world) {
                is_ordered = false;
            } else if is_ordered || is_calm {
                break;
            }
        }
        is_ordered
    }

    fn run_pass(&mut self, world: &mut B::World, snapshot: &Snapshot) -> bool {
        let tracker = unlocked(&mut self.tracker);
        tracker.survey(world);
        self.homes.assign(tracker, snapshot);
        if self.homes.hold_same_rows(tracker, world, snapshot) {
            return self.write_in_place(world, snapshot);
        }
        tracker.sync(world);
        self.homes.reconsider(tracker, snapshot);
        let is_ordered = self.reconcile(world, snapshot);
        let tracker = unlocked(&mut self.tracker);
        let archetypes = tracker.archetypes().positions().iter();
        let present: usize = archetypes.map(|index| tracker.backend.len(world, *index)).sum();
        is_ordered && present == snapshot.tables().map(|table| table.len()).sum()
    }
}
