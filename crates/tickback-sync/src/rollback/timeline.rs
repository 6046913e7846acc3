//! What every driver shares: the snapshots, inputs and effects of the ticks that may still change.
//!
//! A driver decides when to capture, roll back and step. The timeline does it, and keeps the books.

use std::ops::Range;

use tickback_core::__private::counts_on_sharing;
use tickback_core::backend::Backend;
use tickback_core::{
    Arena, EntityWatch, OverflowPolicy, SizeBound, Snapshot, Store, Tick, TransientPolicy,
};

use super::hashes::HashCheck;
use super::ledger::Ledger;
use super::{
    Advance, AdvanceError, Effect, HashError, HashReport, Inputs, PlayerId, Quiet, RollbackOptions,
    Step,
};

const DEFAULT_SPARE_ENTITIES: usize = 256;

/// What has happened since the last report.
#[derive(Debug, Clone, Default)]
pub(super) struct Progress {
    pub new_ticks: u64,
    pub resimulated_ticks: u64,
    pub rolled_back_to: Option<Tick>,
    pub has_recovered: bool,
    pub revises_final_ticks: bool,
    pub is_waiting: bool,
    pub confirmed: Range<Tick>,
}

/// How an arena is sized.
#[derive(Clone, Copy)]
pub(super) struct Sizing {
    bound: SizeBound,
    overflow: OverflowPolicy,
    /// The game has paged values or has declared what seldom changes, so slots need no room for that.
    shares: bool,
}

impl Sizing {
    /// Also warms the store up for the bound.
    pub fn warm_up<B: Backend>(
        store: &mut Store<B>,
        world: &mut B::World,
        options: &RollbackOptions,
    ) -> Self {
        let bound = (options.bound)
            .unwrap_or_else(|| store.size_bound(world).with_spare_entities(DEFAULT_SPARE_ENTITIES));
        store.warm_up(world, bound);
        let growing = OverflowPolicy::GrowTo(store.limits().snapshot_bytes());
        let shares = counts_on_sharing(store);
        Self { bound, overflow: options.overflow.unwrap_or(growing), shares }
    }

    pub fn arena(self, slots: usize) -> Arena {
        let new = if self.shares { Arena::sharing } else { Arena::new };
        new(slots, self.bound).with_overflow(self.overflow)
    }

    fn most_bytes(self) -> usize {
        match self.overflow {
            OverflowPolicy::GrowTo(cap) => cap.max(self.bound.bytes()),
            _ => self.bound.bytes(),
        }
    }
}

pub(super) struct Timeline<B: Backend, I, E> {
    /// The tick that the world is at.
    pub world_tick: Tick,
    /// The first tick that has never run.
    pub now: Tick,
    /// The first tick that is not final.
    pub confirmed: Tick,
    pub arena: Arena,
    pub hashes: HashCheck,
    pub ledger: Ledger<E>,
    pub watch: EntityWatch<B::Entity>,
    pub quiet: Quiet,
    sizing: Sizing,
    lead: u64,
    transients: TransientPolicy,
    /// What each tick last ran with, in a ring as long as the arena.
    used: Vec<Inputs<I>>,
    step: Step<I, E>,
    progress: Progress,
    pub reported: Progress,
}

impl<B: Backend, I, E> Timeline<B, I, E> {
    pub fn used_inputs(&self, tick: Tick) -> &Inputs<I> {
        &self.used[self.position(tick)]
    }

    fn position(&self, tick: Tick) -> usize {
        (tick.0 % self.used.len() as u64) as usize
    }
}

impl<B: Backend, I: Clone, E: Effect> Timeline<B, I, E> {
    pub fn new(
        store: &mut Store<B>,
        world: &mut B::World,
        options: &RollbackOptions,
        slots: usize,
    ) -> Self {
        let sizing = Sizing::warm_up(store, world, options);
        let retains = options.hash_interval > 0 && options.retained_snapshots > 0;
        let retained = retains.then(|| sizing.arena(options.retained_snapshots));
        let mut step = Step::default();
        step.effects.reserve(options.effect_capacity);
        Self {
            world_tick: options.start,
            now: options.start,
            confirmed: options.start,
            arena: sizing.arena(slots),
            hashes: HashCheck::new(options.hash_interval, retained, slots),
            ledger: Ledger::new(options.effect_capacity),
            watch: EntityWatch::new(store),
            quiet: options.quiet.clone(),
            sizing,
            lead: options.input_lead,
            transients: options.transients,
            used: (0..slots).map(|_| Inputs::new()).collect(),
            step,
            progress: Progress::default(),
            reported: Progress::default(),
        }
    }

    pub fn reserve_players(&mut self, players: usize) {
        let all = self.used.iter_mut().chain([&mut self.step.inputs]);
        all.for_each(|inputs| inputs.reserve_players(players));
    }

    /// Replaces the arena with an empty one. Call it only while every tick that has run is final.
    #[cfg(feature = "ggrs-0-13")]
    pub fn set_slots(&mut self, slots: usize) {
        self.arena = self.sizing.arena(slots);
        self.used.resize_with(slots, Inputs::new);
    }

    pub fn add_hash(&mut self, peer: PlayerId, report: HashReport) -> Result<(), HashError> {
        let newest = self.newest_accepted_tick();
        if report.tick > newest {
            return Err(HashError::TooFarAhead { tick: report.tick, newest });
        }
        self.hashes.add_remote(peer, report)
    }

    pub fn newest_accepted_tick(&self) -> Tick {
        self.now + self.lead
    }

    pub fn capture(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
    ) -> Result<(), AdvanceError> {
        self.arena.capture_mut(self.world_tick, store, world)?;
        Ok(())
    }

    pub fn roll_back(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        tick: Tick,
    ) -> Result<(), AdvanceError> {
        let _quiet = self.quiet.enter();
        store.restore(world, self.arena.get(tick)?, self.transients)?;
        self.note_rollback(tick);
        Ok(())
    }

    /// Restores a snapshot from elsewhere, if it fits a slot.
    pub fn replace_world(
        &self,
        store: &mut Store<B>,
        world: &mut B::World,
        snapshot: &Snapshot,
    ) -> Result<(), AdvanceError> {
        let (needed, available) = (snapshot.byte_len(), self.sizing.most_bytes());
        if needed > available {
            return Err(AdvanceError::SnapshotTooLarge { needed, available });
        }
        let _quiet = self.quiet.enter();
        store.restore(world, snapshot, self.transients)?;
        Ok(())
    }

    /// Rolls back, or skips ahead, to a final state from elsewhere. On an error nothing changes.
    pub fn adopt(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        tick: Tick,
        snapshot: &Snapshot,
    ) -> Result<(), AdvanceError> {
        self.replace_world(store, world, snapshot)?;
        self.arena.clear();
        self.arena.insert(tick, snapshot)?;
        self.note_rollback(tick);
        self.progress.has_recovered = true;
        self.ledger.undo_before(tick);
        self.now = self.now.max(tick);
        self.confirmed = self.confirmed.max(tick);
        Ok(())
    }

    fn note_rollback(&mut self, tick: Tick) {
        self.world_tick = tick;
        self.ledger.undo_from(tick);
        let earliest = self.progress.rolled_back_to.map_or(tick, |earlier| earlier.min(tick));
        self.progress.rolled_back_to = Some(earliest);
    }

    /// Runs the world's tick with the inputs that `fill` sets.
    pub fn run(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        fill: impl FnOnce(&mut Inputs<I>),
        step: &mut impl FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>),
    ) {
        let (tick, position) = (self.world_tick, self.position(self.world_tick));
        let inputs = &mut self.used[position];
        inputs.clear();
        fill(inputs);
        let is_resimulation = tick < self.now;
        self.step.inputs.copy_from(inputs);
        self.step.effects.clear();
        (self.step.tick, self.step.is_resimulation) = (tick, is_resimulation);
        {
            let _quiet = is_resimulation.then(|| self.quiet.enter());
            step(store, world, &mut self.step);
        }
        // A final tick runs again only in a recovery, and its effects have been confirmed.
        if tick >= self.confirmed {
            self.ledger.record(tick, self.step.effects.drain(..));
        }
        self.world_tick = tick.next();
        self.now = self.now.max(self.world_tick);
        self.progress.resimulated_ticks += u64::from(is_resimulation);
        self.progress.new_ticks += u64::from(!is_resimulation);
    }

    /// Makes the ticks before `confirmed` final, and reports all that has happened.
    pub fn publish(
        &mut self,
        store: &mut Store<B>,
        world: &B::World,
        confirmed: Tick,
        is_waiting: bool,
    ) -> Advance<'_, B, I, E> {
        let confirmed = self.confirmed..confirmed.min(self.now).max(self.confirmed);
        self.confirmed = confirmed.end;
        self.ledger.publish(self.now, self.confirmed, true);
        let progress = Progress { is_waiting, confirmed, ..std::mem::take(&mut self.progress) };
        self.report(store, world, progress)
    }

    /// Cancels all that is not final, and goes on from the world as it is, as `tick`.
    pub fn restart(
        &mut self,
        store: &mut Store<B>,
        world: &B::World,
        tick: Tick,
        is_same_match: bool,
    ) -> Advance<'_, B, I, E> {
        let revises_final_ticks = is_same_match && tick < self.confirmed;
        (self.world_tick, self.now, self.confirmed) = (tick, tick, tick);
        self.ledger.undo_from(Tick(0));
        self.ledger.publish(tick, tick, false);
        self.hashes.forget_waiting();
        self.progress = Progress::default();
        let progress = Progress { has_recovered: true, revises_final_ticks, ..Progress::default() };
        self.report(store, world, progress)
    }

    fn report(
        &mut self,
        store: &mut Store<B>,
        world: &B::World,
        progress: Progress,
    ) -> Advance<'_, B, I, E> {
        self.hashes.publish(&self.arena, self.confirmed);
        self.watch.update(store, world);
        self.reported = progress;
        Advance { timeline: self }
    }
}
