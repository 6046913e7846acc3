//! Brings every entity into its archetype and row, with work only for rows that differ.
//!
//! An ECS offers two moves: add a last row, and remove a row by swapping the last one in. Adding
//! the entity that a row should hold and then removing the row's occupant therefore mends exactly
//! that row. The occupant goes straight to the end of its own archetype, and so on along a chain:
//!
//! - A chain begins with an entity that leaves no gap: a revived one, or one in a surplus row.
//! - It ends at an occupant that the snapshot lacks, or in a row that does not exist yet.
//! - What no chain reaches is a cycle.
//!
//! Each misplaced entity moves once, and a cycle costs at most one move more.

use super::RestoreReport;
use super::homes::Homes;
use super::plan::{Kinship, Move, Occupant, Origin, Plan};
use super::tracker::Tracker;
use crate::backend::{Backend, Blueprint};
use crate::bulk::prefetch;
use crate::{SchemaInfo, Snapshot};

/// How many moves ahead a revived entity's saved values are fetched.
const AHEAD: usize = 6;

pub(super) struct Reconciler<'a, B: Backend> {
    pub plan: &'a mut Plan,
    pub tracker: &'a mut Tracker<B>,
    pub homes: &'a mut Homes,
    pub report: &'a mut RestoreReport<B::Entity>,
    pub schema: &'a SchemaInfo,
    pub snapshot: &'a Snapshot,
    pub world: &'a mut B::World,
}

impl<B: Backend> Reconciler<'_, B> {
    pub fn run(mut self) {
        let moves = 0..self.plan.moves.len();
        // These stand past the saved rows, so only other surplus rows swap into their places.
        self.plan.doomed_surplus.clone().for_each(|doomed| self.despawn(doomed));
        for head in moves.clone() {
            self.fetch_ahead(head + AHEAD);
            // One that stands in a saved row must wait until that row's own entity can replace it.
            if !matches!(self.plan.moves[head].origin, Origin::Present { is_surplus: false, .. }) {
                self.begin_chain(head);
            }
        }
        // New rows are added in order, so the chains that end in them have had to wait.
        for end in moves.clone() {
            if let Move { occupant: Occupant::Vacant, link, .. } = self.plan.moves[end] {
                self.follow(link as usize);
            }
        }
        // A last row can leave without disturbing another, so those cycles go first.
        for needs_last_row in [true, false] {
            moves.clone().for_each(|index| self.break_cycle(index, needs_last_row));
        }
    }

    /// The saved rows of the entities to revive are scattered, and rarely in the cache.
    #[inline]
    fn fetch_ahead(&self, index: usize) {
        if let Some(step) = self.plan.moves.get(index).filter(|step| step.origin == Origin::Absent)
        {
            let row = step.saved_row(self.snapshot);
            prefetch(&row.table().ids()[row.index()]);
            for (ty, data) in row.table().column_data() {
                prefetch(data.as_ptr().wrapping_add(row.index() * ty.size));
            }
        }
    }

    #[inline]
    fn despawn(&mut self, doomed: usize) {
        self.tracker.backend.despawn(self.world, self.report.removed[doomed].1);
    }

    /// The handle of a move's entity, which is present.
    fn entity_of(&self, step: &Move) -> B::Entity {
        self.tracker
            .rows()
            .get(step.saved_row(self.snapshot).id())
            .expect("the plan found it")
            .entity
    }

    fn begin_chain(&mut self, head: usize) {
        // Nothing moves yet, since a chain that ends in a new row only leaves its head there.
        let mut end = &mut self.plan.moves[head];
        while end.occupant == Occupant::Moving {
            let next = end.link as usize;
            end = &mut self.plan.moves[next];
        }
        match end.occupant {
            Occupant::Vacant => end.link = head as u32,
            _ => self.follow(head),
        }
    }

    fn follow(&mut self, mut index: usize) {
        loop {
            let step = self.plan.moves[index];
            self.plan.moves[index].occupant = Occupant::Settled;
            // Only a cycle comes to a settled move: the one with which it began.
            if step.occupant != Occupant::Settled {
                self.append(step);
            }
            match step.occupant {
                // As the occupant leaves for its own row, the entity just added swaps into this
                // one.
                Occupant::Moving => index = step.link as usize,
                Occupant::Doomed => return self.despawn(step.link as usize),
                Occupant::Vacant | Occupant::Settled => return,
            }
        }
    }

    /// Begins with the occupant of the move's row. As it leaves, its archetype's last entity takes
    /// that row. The cycle ends by adding the row's own entity, so making the other one last again
    /// swaps both into place.
    fn break_cycle(&mut self, index: usize, needs_last_row: bool) {
        let Move { table, occupant: Occupant::Moving, link, .. } = self.plan.moves[index] else {
            return;
        };
        let home = self.homes.archetype_of[table as usize].expect("an occupant has a row");
        let (backend, first) = (&self.tracker.backend, link as usize);
        let last_row = backend.len(self.world, home).checked_sub(1);
        let last = last_row.map(|row| backend.entity_at(self.world, home, row));
        let displaced = last.filter(|last| *last != self.entity_of(&self.plan.moves[first]));
        if displaced.is_none() || !needs_last_row {
            self.follow(first);
            if let Some(displaced) = displaced {
                self.tracker.backend.move_last(self.world, displaced, None);
            }
        }
    }

    /// Makes the move's entity the last row of the archetype that it belongs in.
    fn append(&mut self, step: Move) {
        let row = step.saved_row(self.snapshot);
        let entity = match step.origin {
            // It cannot get to its table's archetype, and is in no one's way.
            Origin::Present { is_surplus: true, archetype: Kinship::SameTypes } => return,
            Origin::Present { archetype: Kinship::Home | Kinship::SameTypes, .. } => {
                let entity = self.entity_of(&step);
                return self.tracker.backend.move_last(self.world, entity, None);
            }
            Origin::Present { archetype: Kinship::OtherTypes, .. } => Some(self.entity_of(&step)),
            Origin::Absent => None,
        };
        let blueprint = Blueprint::new(self.schema, row, self.homes.types_of(row.table().types()));
        match entity {
            Some(entity) => self.tracker.backend.move_last(self.world, entity, Some(blueprint)),
            None => _ = self.tracker.revive(self.world, blueprint, self.report),
        }
    }
}
