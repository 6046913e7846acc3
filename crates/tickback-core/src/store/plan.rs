//! Finds the entities that are not where a snapshot has them. It only reads the world.

use std::hash::BuildHasher;

use super::homes::Homes;
use super::reserve_total;
use super::tracker::Tracker;
use crate::backend::{Backend, SPARE_ARCHETYPES, UnsavedKey};
use crate::compare::for_each_differing_row;
use crate::{PersistentId, Snapshot};

/// An entity that is not where the snapshot has it.
#[derive(Clone, Copy)]
pub(super) struct Misfit<E> {
    pub id: PersistentId,
    pub state: State<E>,
    /// The archetype that it was found in.
    pub origin: Option<u32>,
    /// `None` if the snapshot lacks it.
    pub goal: Option<Goal>,
}

#[derive(Clone, Copy)]
pub(super) enum State<E> {
    InRow(E, u32),
    Aside(E),
    /// Despawned or parked.
    Absent,
    Done,
}

#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub table: u32,
    pub row: u32,
}

/// A table whose entities will all land in one archetype, so that their order can be restored.
#[derive(Clone, Copy)]
pub(super) struct Ordered {
    pub archetype: usize,
    /// Rows from here on are appended last, in order.
    pub len: usize,
}

pub(super) struct Plan<E> {
    /// First those that are in the world, by archetype and row.
    pub misfits: Vec<Misfit<E>>,
    /// How many are in the world.
    pub standing: usize,
    /// The misfits that have a goal, by table and row.
    pub wanted: Vec<u32>,
    /// By archetype and row, the misfit that stands there. Only those rows are kept up to date.
    pub occupants: Vec<Vec<u32>>,
    /// By table.
    pub ordered: Vec<Option<Ordered>>,
    /// The standing misfits by id, in buckets. It is sized to them and so stays in the cache, which
    /// a map with room for the whole world would not.
    buckets: Vec<u32>,
    hasher: foldhash::fast::RandomState,
}

const VACANT: u32 = u32::MAX;

impl<E> Default for Plan<E> {
    fn default() -> Self {
        let (misfits, wanted, occupants, ordered, buckets, hasher) = Default::default();
        Self { misfits, standing: 0, wanted, occupants, ordered, buckets, hasher }
    }
}

fn bucket_count(misfits: usize) -> usize {
    (2 * misfits + 1).next_power_of_two()
}

impl<E: Copy> Plan<E> {
    pub fn reserve(&mut self, mirror: &[Vec<PersistentId>], entities: usize) {
        // Those to remove, those to revive, and one more for each cycle.
        reserve_total(&mut self.misfits, 2 * entities);
        reserve_total(&mut self.wanted, entities);
        reserve_total(&mut self.ordered, mirror.len());
        reserve_total(&mut self.buckets, bucket_count(entities));
        self.occupants.resize_with(mirror.len(), Vec::new);
        self.occupants.reserve(SPARE_ARCHETYPES);
        self.occupants
            .iter_mut()
            .zip(mirror)
            .for_each(|(rows, ids)| reserve_total(rows, ids.capacity()));
    }

    /// Says whether the plan also proves that no two entities in the world have one id.
    pub fn build<B: Backend<Entity = E>>(
        &mut self,
        tracker: &Tracker<B>,
        world: &B::World,
        homes: &Homes,
        snapshot: &Snapshot,
    ) -> bool {
        self.find_misfits(tracker, world, homes, snapshot);
        let are_distinct = self.index_misfits();
        self.find_goals(tracker, world, homes, snapshot);

        // A misfit with a goal cannot also stand in a right row, nor can one that is too new.
        let is_too_new = |id: PersistentId| {
            id.issuer().is_some_and(|issuer| {
                snapshot.counters().all(|(other, next)| other != issuer || id.serial() >= next)
            })
        };
        are_distinct
            && self.misfits.iter().all(|misfit| misfit.goal.is_some() || is_too_new(misfit.id))
    }

    fn find_misfits<B: Backend<Entity = E>>(
        &mut self,
        tracker: &Tracker<B>,
        world: &B::World,
        homes: &Homes,
        snapshot: &Snapshot,
    ) {
        let Self { misfits, occupants, .. } = self;
        misfits.clear();
        occupants.resize_with(tracker.mirror().columns().len(), Vec::new);
        for &archetype in tracker.archetypes().positions() {
            let (wanted, occupants, mut first) =
                (homes.ids_for(archetype, snapshot), &mut occupants[archetype], 0);
            occupants.resize(tracker.backend.len(world, archetype).max(occupants.len()), 0);
            tracker.backend.read_ids(world, archetype, |ids| {
                let wanted = wanted.get(first..).unwrap_or_default();
                let mut add = |offset: usize| {
                    let row = first + offset;
                    occupants[row] = misfits.len() as u32;
                    let state =
                        State::InRow(tracker.backend.entity_at(world, archetype, row), row as u32);
                    misfits.push(Misfit {
                        id: ids[offset],
                        state,
                        origin: Some(archetype as u32),
                        goal: None,
                    });
                };
                for_each_differing_row(ids, wanted, &mut add);
                (wanted.len()..ids.len()).for_each(add);
                first += ids.len();
            });
        }
        self.standing = misfits.len();
    }

    /// The bucket that holds `id`, or the vacant one where it would go.
    #[inline]
    fn bucket_of(&self, id: PersistentId) -> usize {
        let mask = self.buckets.len() - 1;
        let mut bucket = self.hasher.hash_one(id) as usize & mask;
        while self.buckets[bucket] != VACANT && self.misfits[self.buckets[bucket] as usize].id != id
        {
            bucket = (bucket + 1) & mask;
        }
        bucket
    }

    /// Says whether their ids are distinct.
    fn index_misfits(&mut self) -> bool {
        self.buckets.clear();
        self.buckets.resize(bucket_count(self.standing), VACANT);
        (0..self.standing).fold(true, |are_distinct, misfit| {
            let bucket = self.bucket_of(self.misfits[misfit].id);
            (std::mem::replace(&mut self.buckets[bucket], misfit as u32) == VACANT) & are_distinct
        })
    }

    fn find_goals<B: Backend<Entity = E>>(
        &mut self,
        tracker: &Tracker<B>,
        world: &B::World,
        homes: &Homes,
        snapshot: &Snapshot,
    ) {
        self.wanted.clear();
        self.ordered.clear();
        for ((table, ids), &home) in
            (0..).zip(snapshot.tables().map(|table| table.ids())).zip(&homes.archetype_of)
        {
            let len = home.map_or(0, |home| tracker.backend.len(world, home)).min(ids.len());
            let before = |row| {
                self.misfits[..self.standing]
                    .partition_point(|misfit| misfit.found_at() < (home, row))
            };
            let occupants = before(0)..before(len);

            let mut lands_at_home = true;
            let mut want = |plan: &mut Self, row: usize| {
                let unsaved = plan.set_goal(tracker, ids[row], Goal { table, row: row as u32 });
                lands_at_home &=
                    home.is_some_and(|home| tracker.archetypes().get(home).unsaved == unsaved);
            };
            occupants.for_each(|occupant| want(self, self.misfits[occupant].found_at().1));
            (len..ids.len()).for_each(|row| want(self, row));
            self.ordered
                .push(home.filter(|_| lands_at_home).map(|archetype| Ordered { archetype, len }));
        }
    }

    /// Returns the unsaved components that the entity will have.
    fn set_goal<B: Backend<Entity = E>>(
        &mut self,
        tracker: &Tracker<B>,
        id: PersistentId,
        goal: Goal,
    ) -> UnsavedKey {
        let mut index = self.buckets[self.bucket_of(id)];
        if index == VACANT {
            index = self.misfits.len() as u32;
            self.misfits.push(Misfit { id, state: State::Absent, origin: None, goal: None });
        }
        self.wanted.push(index);
        let misfit = &mut self.misfits[index as usize];
        misfit.goal = Some(goal);
        match misfit.origin {
            Some(archetype) => tracker.archetypes().get(archetype as usize).unsaved,
            None => tracker.parking.unsaved_of(id).unwrap_or(UnsavedKey::NONE),
        }
    }
}

impl<E> Misfit<E> {
    /// Its archetype and row, before anything has moved.
    fn found_at(&self) -> (Option<usize>, usize) {
        let row = if let State::InRow(_, row) = self.state { row } else { 0 };
        (self.origin.map(|archetype| archetype as usize), row as usize)
    }
}
