//! What the host and a client both hold, and do to their world.

mod apply;
mod generate;
mod stage;

use std::collections::VecDeque;

pub(super) use apply::{Undo, Verdict};
pub(super) use stage::Stage;
use tickback_core::{Limits, PersistentId, Scope, Snapshot, SnapshotBuffer};

use super::event::EventOf;
use super::message::Build;
use super::wire::Checksum;
use super::{EditId, EditLimits, Event, RegionError, Regions, Rules, Stats, Store};

pub(super) struct Replica<R: Rules> {
    pub rules: R,
    pub build: Build,
    pub limits: EditLimits,
    pub regions: Regions<R>,
    pub events: VecDeque<EventOf<R>>,
    pub stats: Stats,
    scope: Scope,
    buffer: SnapshotBuffer,
}

impl<R: Rules> Replica<R> {
    /// What a region is written and read within.
    pub fn transfer_limits(&self, stage: &Stage<'_, R>) -> Limits {
        stage.store.limits().with_snapshot_bytes(self.limits.region_bytes)
    }

    pub fn new(rules: R, store: &Store<R>) -> Self {
        Self {
            rules,
            build: Build::of::<R>(store),
            limits: EditLimits::default(),
            regions: Regions::new(),
            events: VecDeque::new(),
            stats: Stats::default(),
            scope: Scope::default(),
            buffer: SnapshotBuffer::new(),
        }
    }

    pub fn has_room_for_events(&self) -> bool {
        self.events.len() < self.limits.unread_events
    }

    pub fn emit(&mut self, id: EditId, effects: Vec<R::Effect>) {
        self.events.extend(effects.into_iter().map(|effect| Event::Effect { edit: id, effect }));
    }

    pub fn capture(
        &mut self,
        stage: &mut Stage<'_, R>,
        region: R::Region,
    ) -> Result<&Snapshot, RegionError> {
        self.scope.set_entities(self.regions.members(region).iter().copied());
        stage.capture(&self.scope, &mut self.buffer)
    }

    pub fn checksum(
        &mut self,
        stage: &mut Stage<'_, R>,
        region: R::Region,
    ) -> Result<Checksum, RegionError> {
        Ok(self.capture(stage, region)?.state_hash().into())
    }

    /// The first of `ids` that is alive and not in `region`.
    pub fn find_misplaced(
        &self,
        stage: &Stage<'_, R>,
        region: R::Region,
        mut ids: impl Iterator<Item = PersistentId>,
    ) -> Option<PersistentId> {
        ids.find(|id| {
            let entity = stage.store.entity(stage.world, *id);
            entity.is_some_and(|entity| self.rules.region_of(stage.world, entity) != Some(region))
        })
    }
}
