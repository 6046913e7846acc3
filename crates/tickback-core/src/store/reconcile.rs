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
use super::plan::{Move, Occupant, Plan};
use super::tracker::Tracker;
use crate::backend::{Backend, Blueprint};
use crate::bulk::prefetch;
use crate::inspect::Row;
use crate::{SchemaInfo, Snapshot};

/// How many moves ahead a revived entity's saved values are fetched.
const AHEAD: usize = 6;

pub(super) struct Reconciler<'a, B: Backend> {
    pub plan: &'a mut Plan<B::Entity>,
    pub tracker: &'a mut Tracker<B>,
    pub homes: &'a mut Homes,
    pub report: &'a mut RestoreReport<B::Entity>,
    pub schema: &'a SchemaInfo,
    pub snapshot: &'a Snapshot,
    pub world: &'a mut B::World,
}

impl<'a, B: Backend> Reconciler<'a, B> {
    pub fn run(mut self) {
        let moves = 0..self.plan.moves.len();
        self.plan.doomed_surplus.clone().for_each(|doomed| self.despawn(doomed));
        for head in moves.clone() {
            self.fetch_ahead(head + AHEAD);
            if self.plan.moves[head].from.is_none_or(|(_, place)| self.plan.is_surplus(place)) {
                self.begin_chain(head);
            }
        }
        // New rows are added in order, so the chains that end in them have had to wait.
        for end in moves.clone() {
            if let Occupant::Vacant { head } = self.plan.moves[end].occupant {
                self.follow(head as usize);
            }
        }
        // A last row can leave without disturbing another, so those cycles go first.
        for needs_last_row in [true, false] {
            moves.clone().for_each(|index| self.break_cycle(index, needs_last_row));
        }
    }

    fn saved_row(&self, step: &Move<B::Entity>) -> Row<'a> {
        let table = self.snapshot.table(step.table as usize);
        table.row(step.row as usize).expect("a move is to a row of the snapshot")
    }

    /// The saved rows of the entities to revive are scattered, and rarely in the cache.
    #[inline]
    fn fetch_ahead(&self, index: usize) {
        if let Some(step) = self.plan.moves.get(index).filter(|step| step.from.is_none()) {
            let row = self.saved_row(step);
            let cells = row.table().columns().map(|column| column.bytes.cell(row.index()));
            cells.for_each(|cell| prefetch(cell.as_ptr()));
        }
    }

    #[inline]
    fn despawn(&mut self, doomed: usize) {
        self.tracker.backend.despawn(self.world, self.report.removed[doomed].1);
    }

    fn begin_chain(&mut self, head: usize) {
        let mut end = head;
        loop {
            match &mut self.plan.moves[end].occupant {
                Occupant::Moving(next) => end = *next as usize,
                Occupant::Vacant { head: waiting } => return *waiting = head as u32,
                Occupant::Doomed(_) | Occupant::Settled => return self.follow(head),
            }
        }
    }

    fn follow(&mut self, mut index: usize) {
        loop {
            let step = self.plan.moves[index];
            self.plan.moves[index].occupant = Occupant::Settled;
            if !matches!(step.occupant, Occupant::Settled) {
                self.append(step);
            }
            match step.occupant {
                Occupant::Moving(next) => index = next as usize,
                Occupant::Doomed(doomed) => return self.despawn(doomed as usize),
                Occupant::Vacant { .. } | Occupant::Settled => return,
            }
        }
    }

    /// The first entity to leave swaps its archetype's last one into its row. The cycle ends by
    /// adding that row's own entity, so making the other one last again swaps both into place.
    fn break_cycle(&mut self, index: usize, needs_last_row: bool) {
        let Move { from: Some((entity, place)), occupant: Occupant::Moving(_), .. } =
            self.plan.moves[index]
        else {
            return;
        };
        let (backend, archetype) = (&self.tracker.backend, place.archetype as usize);
        let last_row = backend.len(self.world, archetype).checked_sub(1);
        let last = last_row.map(|row| backend.entity_at(self.world, archetype, row));
        let displaced = last.filter(|last| *last != entity);
        if displaced.is_none() || !needs_last_row {
            self.follow(index);
            if let Some(displaced) = displaced {
                self.tracker.backend.move_last(self.world, displaced, None);
            }
        }
    }

    /// Makes the move's entity the last row of the archetype that it belongs in.
    fn append(&mut self, step: Move<B::Entity>) {
        let row = self.saved_row(&step);
        let Some((entity, place)) = step.from else {
            let blueprint = Blueprint::new(self.schema, row, self.homes.types_of(row.table()));
            self.tracker.revive(self.world, blueprint, self.report);
            return;
        };
        let archetype = place.archetype;
        let is_at_home = self.homes.archetype_of[step.table as usize] == Some(archetype as usize);
        let types = &self.tracker.archetypes().get(archetype as usize).types;
        if !is_at_home && !row.table().has_types(types) {
            let blueprint = Blueprint::new(self.schema, row, self.homes.types_of(row.table()));
            self.tracker.backend.move_last(self.world, entity, Some(blueprint));
        } else if is_at_home || !self.plan.is_surplus(place) {
            // Otherwise its unsaved components keep it from its table, and it is in no one's way.
            self.tracker.backend.move_last(self.world, entity, None);
        }
    }
}

impl<B: Backend> Tracker<B> {
    /// An entity that comes back from parking still has the values that it was parked with.
    #[inline]
    pub(super) fn revive(
        &mut self,
        world: &mut B::World,
        blueprint: Blueprint<'_>,
        report: &mut RestoreReport<B::Entity>,
    ) -> B::Entity {
        let entity = match self.parking.take(blueprint.id()) {
            None => self.backend.spawn(world, blueprint),
            Some(parked) => {
                let entity = self.backend.unpark(world, parked);
                self.backend.mend(world, entity, blueprint);
                self.backend.put_back(world, entity);
                report.unparked.push(blueprint.id());
                entity
            }
        };
        report.revived.push((blueprint.id(), entity));
        entity
    }
}
