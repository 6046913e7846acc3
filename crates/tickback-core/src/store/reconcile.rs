//! Brings every entity into its archetype and row, with work only for rows that differ.
//!
//! An ECS offers two moves: add a last row, and remove a row by swapping the last one in. Adding
//! the entity that a row should hold and then removing the row's occupant therefore mends exactly
//! that row. The occupant is then free to mend its own row, and so on along a chain. Each misplaced
//! entity is set aside once and put back once, and nothing that stands right is disturbed.

use super::homes::Homes;
use super::tracker::{Entry, Place, Tracker};
use super::{RestoreReport, reserve_total};
use crate::backend::{Backend, Blueprint, UnsavedKey};
use crate::compare::for_each_differing_row;
use crate::{PersistentId, SchemaInfo, Snapshot};

/// An entity that is not where the snapshot has it.
#[derive(Clone, Copy)]
struct Misfit<E> {
    id: PersistentId,
    state: State<E>,
    /// The archetype that it was found in.
    origin: Option<u32>,
    /// `None` if the snapshot lacks it.
    goal: Option<Goal>,
}

impl<E> Misfit<E> {
    /// Its archetype and row, before anything has moved.
    fn found_at(&self) -> (Option<usize>, usize) {
        let row = if let State::InRow(_, row) = self.state { row } else { 0 };
        (self.origin.map(|archetype| archetype as usize), row as usize)
    }
}

#[derive(Clone, Copy)]
enum State<E> {
    InRow(E, u32),
    Aside(E),
    /// Despawned or parked.
    Absent,
    Done,
}

#[derive(Clone, Copy)]
struct Goal {
    table: u32,
    row: u32,
}

/// A table whose entities will all land in one archetype, so that their order can be restored.
#[derive(Clone, Copy)]
struct Ordered {
    archetype: usize,
    /// Rows from here on are appended last, in order.
    len: usize,
}

pub(super) struct Plan<E> {
    misfits: Vec<Misfit<E>>,
    /// The misfits that have a goal, by table and row.
    wanted: Vec<u32>,
    /// By archetype and row, the misfit that stands there. Only those rows are kept up to date.
    occupants: Vec<Vec<u32>>,
    /// By table.
    ordered: Vec<Option<Ordered>>,
}

impl<E> Default for Plan<E> {
    fn default() -> Self {
        Self { misfits: Vec::new(), wanted: Vec::new(), occupants: Vec::new(), ordered: Vec::new() }
    }
}

impl<E> Plan<E> {
    pub fn reserve(&mut self, mirror: &[Vec<PersistentId>], entities: usize) {
        // Those to remove, those to revive, and one more for each cycle.
        reserve_total(&mut self.misfits, 2 * entities);
        reserve_total(&mut self.wanted, entities);
        reserve_total(&mut self.ordered, mirror.len());
        self.occupants.resize_with(mirror.len(), Vec::new);
        self.occupants
            .iter_mut()
            .zip(mirror)
            .for_each(|(rows, ids)| reserve_total(rows, ids.capacity()));
    }
}

impl<E: Copy> Plan<E> {
    /// Does what a sync would, without comparing, once every entity is known to stand in its row.
    pub fn update_tracker<B: Backend<Entity = E>>(
        &self,
        tracker: &mut Tracker<B>,
        world: &B::World,
        homes: &Homes,
        snapshot: &Snapshot,
        report: &RestoreReport<E>,
    ) {
        for &archetype in &tracker.persistent {
            let len = homes.ids_for(archetype, snapshot).len();
            tracker.mirror[archetype].resize(len, PersistentId::from_bits(0));
        }
        for (id, _) in &report.removed {
            tracker.map.remove(id);
        }
        for misfit in self.wanted.iter().map(|misfit| &self.misfits[*misfit as usize]) {
            let Some(Goal { table, row }) = misfit.goal else { continue };
            let Some(archetype) = homes.archetype_of[table as usize] else { continue };
            let (entity, place) = (
                tracker.backend.entity_at(world, archetype, row as usize),
                Place::new(archetype, row as usize),
            );
            tracker.mirror[archetype][row as usize] = misfit.id;
            tracker.map.insert(misfit.id, Entry { entity, place });
        }
        report
            .removed
            .iter()
            .chain(&report.revived)
            .for_each(|(id, _)| tracker.order.note_change(*id));
    }
}

pub(super) struct Reconciler<'a, B: Backend> {
    pub plan: &'a mut Plan<B::Entity>,
    /// In sync with the world at the start, and not kept so.
    pub tracker: &'a mut Tracker<B>,
    pub homes: &'a mut Homes,
    pub report: &'a mut RestoreReport<B::Entity>,
    pub schema: &'a SchemaInfo,
    pub snapshot: &'a Snapshot,
    pub world: &'a mut B::World,
}

impl<B: Backend> Reconciler<'_, B> {
    pub fn run(mut self) {
        self.find_misfits();
        let standing = self.plan.misfits.len();
        self.find_goals(standing);

        // Backwards, so that rows past a table's end leave without disturbing any other.
        (0..standing).rev().for_each(|misfit| self.clear_away(misfit));
        for index in 0..self.plan.wanted.len() {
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

    fn find_misfits(&mut self) {
        let Plan { misfits, occupants, .. } = self.plan;
        misfits.clear();
        occupants.resize_with(self.tracker.mirror.len(), Vec::new);
        for &archetype in &self.tracker.persistent {
            let (ids, occupants) = (&self.tracker.mirror[archetype], &mut occupants[archetype]);
            let wanted = self.homes.ids_for(archetype, self.snapshot);
            occupants.resize(ids.len().max(occupants.len()), 0);
            let mut add = |row: usize| {
                occupants[row] = misfits.len() as u32;
                let state = State::InRow(
                    self.tracker.backend.entity_at(self.world, archetype, row),
                    row as u32,
                );
                misfits.push(Misfit {
                    id: ids[row],
                    state,
                    origin: Some(archetype as u32),
                    goal: None,
                });
            };
            for_each_differing_row(ids, wanted, &mut add);
            (wanted.len()..ids.len()).for_each(add);
        }
    }

    fn find_goals(&mut self, standing: usize) {
        let (Plan { misfits, wanted, occupants, ordered }, tracker) =
            (&mut *self.plan, &*self.tracker);
        wanted.clear();
        ordered.clear();
        for ((table_index, table), home) in
            (0..).zip(self.snapshot.tables()).zip(&self.homes.archetype_of)
        {
            let (ids, present) = (table.ids(), home.map_or(&[][..], |home| &tracker.mirror[home]));
            // The rows that hold the wrong entity are known already, and lie side by side in the list.
            let before = |place: (Option<usize>, usize)| {
                misfits[..standing].partition_point(|misfit| misfit.found_at() < place)
            };
            let wrong = before((*home, 0))..before((*home, ids.len()));
            let mut home = *home;
            for step in wrong.map(Ok).chain((present.len()..ids.len()).map(Err)) {
                let row = step
                    .map_or_else(|missing_row| missing_row, |misfit| misfits[misfit].found_at().1);
                let id = ids[row];
                let (misfit, unsaved) = match tracker.map.get(&id).map(|entry| entry.place) {
                    Some(Place { archetype, row }) => (
                        occupants[archetype as usize][row as usize],
                        tracker.archetype(archetype as usize).unsaved,
                    ),
                    None => {
                        misfits.push(Misfit { id, state: State::Absent, origin: None, goal: None });
                        (
                            misfits.len() as u32 - 1,
                            tracker.parking.unsaved_of(id).unwrap_or(UnsavedKey::NONE),
                        )
                    }
                };
                misfits[misfit as usize].goal = Some(Goal { table: table_index, row: row as u32 });
                wanted.push(misfit);
                home = home.filter(|home| tracker.archetype(*home).unsaved == unsaved);
            }
            ordered.push(
                home.map(|archetype| Ordered { archetype, len: present.len().min(ids.len()) }),
            );
        }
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
        let Some((table, Ordered { archetype, len })) = self.ordered_home(origin) else { return };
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
            let entity = self.tracker.backend.entity_at(self.world, archetype, len - 1);
            self.plan.occupants[archetype][row as usize] = self.plan.misfits.len() as u32;
            self.plan.misfits.push(Misfit {
                id: self.snapshot.table(table).ids()[len - 1],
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
                .has_types(&self.tracker.archetype(origin as usize).types)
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
