//! Brings every entity into its archetype and row, with work only for rows that differ.
//!
//! An ECS offers two moves: add a last row, and remove a row by swapping the last one in. Adding
//! the entity that a row should hold and then removing the row's occupant therefore mends exactly
//! that row. The occupant is then free to mend its own row, and so on along a chain. Each misplaced
//! entity is set aside once and put back once, and nothing that stands right is disturbed.

use super::RestoreReport;
use super::homes::Homes;
use super::plan::{Goal, Misfit, Ordered, Plan, State};
use super::tracker::Tracker;
use crate::backend::{Backend, Blueprint};
use crate::{SchemaInfo, Snapshot};

const FETCHED_ROWS: usize = 64;

pub(super) struct Reconciler<'a, B: Backend> {
    pub plan: &'a mut Plan<B::Entity>,
    pub tracker: &'a mut Tracker<B>,
    pub homes: &'a mut Homes,
    pub report: &'a mut RestoreReport<B::Entity>,
    pub schema: &'a SchemaInfo,
    pub snapshot: &'a Snapshot,
    pub world: &'a mut B::World,
}

impl<B: Backend> Reconciler<'_, B> {
    pub fn run(mut self) {
        let standing = self.plan.standing;

        // Backwards, so that rows past a table's end leave without disturbing any other.
        (0..standing).rev().for_each(|misfit| self.clear_away(misfit));
        for index in 0..self.plan.wanted.len() {
            if index % FETCHED_ROWS == 0 {
                self.fetch_ahead(index);
            }
            let misfit = self.plan.wanted[index] as usize;
            if matches!(self.plan.misfits[misfit].state, State::Aside(_) | State::Absent) {
                self.follow_chain(misfit);
            }
        }
        (0..standing).for_each(|misfit| self.break_cycle(misfit));
        // Entities of unordered tables go last, since they may land in an ordered one's archetype.
        for is_ordered in [true, false] {
            for index in 0..self.plan.wanted.len() {
                let misfit = self.plan.wanted[index] as usize;
                if self.ordered_goal(misfit).is_some() == is_ordered {
                    self.append(misfit);
                }
            }
        }
    }

    /// The saved rows of the next entities to revive are scattered, and rarely in the cache. Read in one
    /// loop, their misses overlap, where each spawn would wait for its own.
    fn fetch_ahead(&self, first_wanted: usize) {
        let (plan, mut touched) = (&*self.plan, 0);
        for &misfit in plan.wanted[first_wanted..].iter().take(FETCHED_ROWS) {
            let Misfit { state: State::Absent, goal: Some(goal), .. } =
                plan.misfits[misfit as usize]
            else {
                continue;
            };
            let (table, row) = (self.snapshot.table(goal.table as usize), goal.row as usize);
            touched ^= table.ids()[row].to_bits() as u8;
            for column in table.columns() {
                touched ^= column.bytes.cell(row).first().unwrap_or(&0);
            }
        }
        std::hint::black_box(touched);
    }

    fn ordered_home(&self, archetype: u32) -> Option<(usize, Ordered)> {
        let table = self.homes.table_of[archetype as usize]?;
        Some((table, self.plan.ordered[table]?))
    }

    fn ordered_goal(&self, misfit: usize) -> Option<(usize, Ordered)> {
        let Goal { table, row } = self.plan.misfits[misfit].goal?;
        Some((row as usize, self.plan.ordered[table as usize]?))
    }

    /// Deals with a misfit whose row nobody is waiting for.
    fn clear_away(&mut self, misfit: usize) {
        let Misfit { state: State::InRow(_, row), origin: Some(origin), .. } =
            self.plan.misfits[misfit]
        else {
            return;
        };
        match self.ordered_home(origin) {
            Some((_, home)) if (row as usize) < home.len => {}
            None if self.ordered_goal(misfit).is_none() && self.has_goal_types(misfit) => {
                self.plan.misfits[misfit].state = State::Done;
            }
            _ => self.evict(misfit),
        }
    }

    /// Returns the misfit at which the chain stopped because its row does not exist yet.
    fn follow_chain(&mut self, mut misfit: usize) -> usize {
        while let Some((row, home)) =
            self.ordered_goal(misfit).filter(|(row, home)| *row < home.len)
        {
            self.append(misfit);
            misfit = self.plan.occupants[home.archetype][row] as usize;
            self.evict(misfit);
        }
        misfit
    }

    /// What still stands in a wrong row after the chains only waits for another such row.
    fn break_cycle(&mut self, misfit: usize) {
        let Misfit { state: State::InRow(_, row), origin: Some(origin), .. } =
            self.plan.misfits[misfit]
        else {
            return;
        };
        let Some((table, Ordered { archetype, len })) = self.ordered_home(origin) else {
            return self.evict(misfit);
        };
        let last_row = len as u32 - 1;

        // The last row can leave without disturbing another, so its own cycle goes first.
        let last = self.plan.occupants[archetype][len - 1] as usize;
        let stands_last = |other: &Misfit<_>| {
            other.origin == Some(origin)
                && matches!(other.state, State::InRow(_, row) if row == last_row)
        };
        if self.plan.misfits.get(last).is_some_and(stands_last) {
            self.rotate(last, table);
        }
        if matches!(self.plan.misfits[misfit].state, State::InRow(..)) {
            // The last row is right now, but evicting the misfit swaps it into the misfit's row.
            let (backend, id) = (&self.tracker.backend, self.snapshot.table(table).ids()[len - 1]);
            let last = (backend.len(self.world, archetype) == len)
                .then(|| backend.entity_at(self.world, archetype, len - 1))
                .filter(|entity| !B::RUNS_HOOKS || backend.id_of(self.world, *entity) == Some(id));
            let Some(entity) = last else {
                // A hook has moved rows, so order is left to the next pass.
                self.plan.ordered.fill(None);
                return self.evict(misfit);
            };
            self.plan.occupants[archetype][row as usize] = self.plan.misfits.len() as u32;
            self.plan.misfits.push(Misfit {
                id,
                state: State::InRow(entity, row),
                origin: Some(origin),
                goal: Some(Goal { table: table as u32, row: last_row }),
            });
            self.rotate(misfit, table);
        }
    }

    /// Evicts `misfit`, which leaves `table` a row short until the chain ends with that row's entity.
    fn rotate(&mut self, misfit: usize, table: usize) {
        let whole = self.plan.ordered[table];
        self.plan.ordered[table] = whole.map(|home| Ordered { len: home.len - 1, ..home });
        self.evict(misfit);
        let last = self.follow_chain(misfit);
        self.append(last);
        self.plan.ordered[table] = whole;
    }

    fn evict(&mut self, misfit: usize) {
        let Misfit { id, state, goal, .. } = &mut self.plan.misfits[misfit];
        let State::InRow(entity, _) = *state else { return };
        if goal.is_some() {
            *state = State::Aside(entity);
            self.tracker.backend.set_aside(self.world, entity);
        } else {
            *state = State::Done;
            self.report.removed.push((*id, entity));
            self.tracker.backend.despawn(self.world, entity);
        }
    }

    fn has_goal_types(&self, misfit: usize) -> bool {
        let Misfit { origin: Some(origin), goal: Some(Goal { table, .. }), .. } =
            self.plan.misfits[misfit]
        else {
            return false;
        };
        self.homes.archetype_of[table as usize] == Some(origin as usize)
            || self
                .snapshot
                .table(table as usize)
                .has_types(&self.tracker.archetypes().get(origin as usize).types)
    }

    /// Makes a misfit that is set aside or absent the last row of its archetype.
    fn append(&mut self, misfit: usize) {
        let Misfit { state, goal: Some(goal), .. } = self.plan.misfits[misfit] else { return };
        match state {
            State::InRow(..) | State::Done => return,
            State::Aside(entity) if self.has_goal_types(misfit) => {
                self.tracker.backend.put_back(self.world, entity)
            }
            State::Aside(_) | State::Absent => {
                let table = self.snapshot.table(goal.table as usize);
                let row = table.row(goal.row as usize).expect("a goal is a row of the snapshot");
                let blueprint = Blueprint::new(self.schema, row, self.homes.types_of(table));
                if let State::Aside(entity) = state {
                    self.tracker.backend.mend(self.world, entity, blueprint);
                    self.tracker.backend.put_back(self.world, entity);
                } else {
                    self.tracker.revive(self.world, blueprint, self.report);
                }
            }
        }
        self.plan.misfits[misfit].state = State::Done;
    }
}

impl<B: Backend> Tracker<B> {
    /// An entity that comes back from parking still has the values that it was parked with.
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
