//! Restoring into an ECS where one change can cause others.
//!
//! A pass plans all its moves up front, and a hook can upset that plan. But whatever a hook did is
//! then simply part of the world, so the next pass finds the few rows that are still wrong.

use super::{QueryOrder, RestoreMode, Store, unlocked};
use crate::Snapshot;
use crate::backend::Backend;
use crate::inspect::{Role, TypeIndex};
use crate::persist::context::Mode;

/// Two or three are usual. The bound is for hooks that undo what the restore does.
pub(super) const MAX_PASSES: usize = 8;

/// How the passes ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    /// The state is the snapshot's, and every entity stands in its saved row.
    Ordered,
    /// The state is the snapshot's.
    Unordered,
    /// Hooks may have run after the last value was written.
    InDoubt,
}

impl Outcome {
    pub fn of_rows(are_ordered: bool) -> Self {
        if are_ordered { Self::Ordered } else { Self::Unordered }
    }
}

impl<B: Backend> Store<B> {
    /// Restores entities and resources.
    pub(super) fn converge(
        &mut self,
        world: &mut B::World,
        snapshot: &Snapshot,
        mode: RestoreMode,
    ) -> Outcome {
        if mode == RestoreMode::Spawn {
            unlocked(&mut self.tracker).sync(world);
            self.follow_handles(world, Mode::Provisional);
            self.respawn(world, snapshot);
            unlocked(&mut self.tracker).backend.apply_deferred(world);
        }
        let mut outcome = Outcome::InDoubt;
        for _ in 0..MAX_PASSES {
            let of_entities = match self.order {
                QueryOrder::Exact => self.converge_on_rows(world, snapshot),
                QueryOrder::ById => self.converge_on_members(world, snapshot),
            };
            let ran_hooks =
                self.restore_resources(world, snapshot, |_| true) | self.despawn_unadopted(world);
            let backend = &mut unlocked(&mut self.tracker).backend;
            let clones = snapshot.clones.as_ref();
            let ran_hooks = ran_hooks | clones.is_some_and(|it| backend.restore_clones(world, it));
            if !ran_hooks || of_entities == Outcome::InDoubt {
                outcome = of_entities;
                break;
            }
        }
        // A hook may have taken ids, for entities that a later pass removed.
        self.ids.lock().replace(snapshot.counters());
        outcome
    }

    /// Values are written in the first pass that finds nothing else to do.
    fn converge_on_members(&mut self, world: &mut B::World, snapshot: &Snapshot) -> Outcome {
        for pass in 1..=MAX_PASSES {
            self.follow_handles(world, Mode::Provisional);
            let tracker = unlocked(&mut self.tracker);
            tracker.sync(world);
            self.homes.assign(tracker, snapshot);
            let is_last = pass == MAX_PASSES;
            let has_mended = !is_last && self.mend_members(world, snapshot);
            if !has_mended {
                self.write_anywhere(world, snapshot);
                self.write_handles(world, snapshot);
            }
            if !(unlocked(&mut self.tracker).backend.apply_deferred(world) || has_mended || is_last)
            {
                return Outcome::Unordered;
            }
        }
        Outcome::InDoubt
    }

    fn converge_on_rows(&mut self, world: &mut B::World, snapshot: &Snapshot) -> Outcome {
        for pass in 0..MAX_PASSES {
            let before = self.report.revived.len() + self.report.removed.len();
            // Hooks see the handles in revived values, so those should be as right as they can be.
            self.follow_handles(world, Mode::Provisional);
            let is_ordered = self.run_pass(world, snapshot);
            self.write_handles(world, snapshot);
            let is_calm =
                pass > 0 && before == self.report.revived.len() + self.report.removed.len();
            if !unlocked(&mut self.tracker).backend.apply_deferred(world)
                && (is_ordered || is_calm && self.holds_members(snapshot))
            {
                return Outcome::of_rows(is_ordered);
            }
        }
        Outcome::InDoubt
    }

    /// Whether the last sync found just the snapshot's entities, each with its saved components.
    fn holds_members(&mut self, snapshot: &Snapshot) -> bool {
        let (_, archetypes, rows, shelves) = unlocked(&mut self.tracker).split();
        let is_saved = |ty: &TypeIndex| self.schema.get(*ty).role() != Role::Local;
        let mut tables = snapshot.pieced_tables().zip(&self.homes.archetype_of);
        rows.mirror().columns().iter().map(Vec::len).sum::<usize>() == snapshot.entity_count()
            && tables.all(|(table, home)| {
                let (at_home, mut holds) = (home.map_or(&[][..], |it| &rows.mirror()[it]), true);
                shelves.for_each_doubted(table, *home, |first, piece| {
                    let ids = (first..).zip(piece.ids());
                    holds &=
                        ids.filter(|(row, id)| at_home.get(*row) != Some(id)).all(|(_, id)| {
                            rows.place_of(*id).is_some_and(|place| {
                                let types = archetypes.get(place.archetype as usize).types().iter();
                                types.copied().filter(is_saved).eq(table.types().filter(is_saved))
                            })
                        });
                });
                holds
            })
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
        is_ordered && unlocked(&mut self.tracker).count_rows(world) == snapshot.entity_count()
    }
}
