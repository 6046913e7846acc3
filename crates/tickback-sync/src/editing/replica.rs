//! What the host and a client both do to their world: generate, apply, undo and release.

use std::collections::VecDeque;

use tickback_core::{PersistentId, Scope, Snapshot, SnapshotBuffer, decode_value, encode_value};

use super::event::EventOf;
use super::message::Build;
use super::wire::{Checksum, Output};
use super::{
    EditId, EditLimits, Event, Generation, RegionError, Regions, Rejection, Rules, Seed, Site,
    Stats, Store, SubmitError, World,
};

/// The game's store and world, for the length of one call.
pub(super) struct Stage<'a, R: Rules> {
    pub store: &'a mut Store<R>,
    pub world: &'a mut World<R>,
    were_spawns_tracked: bool,
}

impl<'a, R: Rules> Stage<'a, R> {
    /// Regions are spawned only through the store, so no look-up need scan the world meanwhile.
    pub fn new(store: &'a mut Store<R>, world: &'a mut World<R>) -> Self {
        Self { were_spawns_tracked: store.set_spawns_tracked(true), store, world }
    }

    /// Also removes those of `present` that the snapshot lacks.
    pub fn restore(
        &mut self,
        snapshot: &Snapshot,
        present: impl IntoIterator<Item = PersistentId>,
    ) -> Result<(), RegionError> {
        let scope = Scope::entities(snapshot.ids().chain(present));
        self.store.restore_scoped(self.world, snapshot, &scope)?;
        Ok(())
    }

    pub fn save(
        &mut self,
        ids: impl IntoIterator<Item = PersistentId>,
    ) -> Result<Snapshot, RegionError> {
        let mut buffer = SnapshotBuffer::new();
        self.store.capture_scoped(self.world, &Scope::entities(ids), &mut buffer)?;
        Ok(buffer.into_snapshot().expect("the capture succeeded"))
    }
}

impl<R: Rules> Drop for Stage<'_, R> {
    fn drop(&mut self) {
        self.store.set_spawns_tracked(self.were_spawns_tracked);
    }
}

/// The touched regions before an edit.
pub(super) struct Undo<K> {
    snapshot: Snapshot,
    members: Vec<(K, Vec<PersistentId>)>,
}

pub(super) struct Applied<R: Rules> {
    pub undo: Undo<R::Region>,
    /// Of each touched region afterwards.
    pub checksums: Vec<Checksum>,
    pub effects: Vec<R::Effect>,
}

/// A local edit as the other peers will read it, and its bytes.
type Admitted<R> = (<R as Rules>::Edit, Vec<u8>);

pub(super) type Verdict<T, R> = Result<T, Rejection<<R as Rules>::Refusal>>;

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

    pub fn admit(&self, edit: &R::Edit) -> Result<Admitted<R>, SubmitError<R::Refusal>> {
        if !self.has_room_for_events() {
            return Err(SubmitError::UnreadEvents { limit: self.limits.unread_events });
        }
        let mut encoded = Vec::new();
        encode_value(edit, &mut encoded)?;
        let (bytes, limit) = (encoded.len(), self.limits.edit_bytes);
        if bytes > limit {
            return Err(SubmitError::TooLarge { bytes, limit });
        }
        Ok((decode_value(&encoded)?, encoded))
    }

    /// Sorted, each once.
    pub fn touched(&self, edit: &R::Edit) -> Verdict<Vec<R::Region>, R> {
        let limit = self.limits.regions_per_edit;
        let mut touched: Vec<_> = self.rules.touched(edit).take(limit.saturating_add(1)).collect();
        if touched.len() > limit {
            return Err(Rejection::TooManyRegions);
        }
        if !touched.iter().all(|region| self.rules.has_region(*region)) {
            return Err(Rejection::OutsideWorld);
        }
        touched.sort_unstable();
        touched.dedup();
        Ok(touched)
    }

    pub fn capture(
        &mut self,
        stage: &mut Stage<'_, R>,
        region: R::Region,
    ) -> Result<&Snapshot, RegionError> {
        self.scope.set_entities(self.regions.members(region).iter().copied());
        Ok(stage.store.capture_scoped(stage.world, &self.scope, &mut self.buffer)?)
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

    /// Generates those of `regions` that are absent, and returns them.
    pub fn generate(
        &mut self,
        stage: &mut Stage<'_, R>,
        seed: Seed,
        regions: &[R::Region],
    ) -> Result<Vec<R::Region>, RegionError> {
        let mut generated = Vec::new();
        for &region in regions {
            if self.regions.contains(region) {
                continue;
            }
            generated.push(region);
            if let Err(error) = self.generate_one(stage, seed, region) {
                self.discard(stage, &generated);
                return Err(error);
            }
        }
        Ok(generated)
    }

    fn generate_one(
        &mut self,
        stage: &mut Stage<'_, R>,
        seed: Seed,
        region: R::Region,
    ) -> Result<(), RegionError> {
        if !self.rules.has_region(region) {
            return Err(RegionError::OutsideWorld { region: format!("{region:?}") });
        }
        let mut generation = Generation {
            store: stage.store,
            world: stage.world,
            key: &Output(vec![b'r']).region(&region).0,
            next_index: 0,
            spawned: Vec::new(),
        };
        self.rules.generate(seed, region, &mut generation);
        self.regions.set_members(region, generation.spawned);
        let members = self.regions.members(region).iter().copied();
        if let Some(entity) = self.find_misplaced(stage, region, members) {
            return Err(RegionError::Misplaced { region: format!("{region:?}"), entity });
        }
        let digest = self.digest(stage, region)?;
        self.regions.set_pristine(region, digest);
        Ok(())
    }

    pub fn discard(&mut self, stage: &mut Stage<'_, R>, regions: &[R::Region]) {
        for id in regions.iter().flat_map(|region| self.regions.remove(*region)) {
            stage.store.despawn(stage.world, id);
        }
    }

    /// Discards a region if the seed can give it back, and says whether it is gone.
    pub fn release(
        &mut self,
        stage: &mut Stage<'_, R>,
        region: R::Region,
    ) -> Result<bool, RegionError> {
        if let Some(pristine) = self.regions.pristine(region)
            && self.digest(stage, region)? == pristine
        {
            self.discard(stage, &[region]);
        }
        Ok(!self.regions.contains(region))
    }

    /// Applies an edit to regions that exist. Unless it succeeds, they are as they were.
    pub fn apply(
        &mut self,
        stage: &mut Stage<'_, R>,
        id: EditId,
        edit: &R::Edit,
        touched: &[R::Region],
    ) -> Result<Verdict<Applied<R>, R>, RegionError> {
        let members: Vec<_> = touched
            .iter()
            .map(|region| (*region, self.regions.members(*region).to_vec()))
            .collect();
        let mut ids: Vec<_> = members.iter().flat_map(|(_, ids)| ids).copied().collect();
        ids.sort_unstable();
        let undo = Undo { snapshot: stage.save(ids.iter().copied())?, members };
        let entities: Vec<_> = ids
            .iter()
            .filter_map(|id| Some((*id, stage.store.entity(stage.world, *id)?)))
            .collect();

        let mut site = Site {
            store: stage.store,
            world: stage.world,
            id,
            entities: &entities,
            next_index: 0,
            spawned: Vec::new(),
            duplicate: None,
            effects: Vec::new(),
        };
        let result = self.rules.apply(edit, &mut site);
        let Site { spawned, duplicate, effects, .. } = site;
        ids.extend(&spawned);
        let outcome = match (duplicate, result) {
            (Some(id), _) => Ok(Err(Rejection::DuplicateId(id))),
            (None, Err(refusal)) => Ok(Err(Rejection::Refused(refusal))),
            (None, Ok(())) => self.settle_members(stage, &ids, touched),
        };
        if !matches!(outcome, Ok(Ok(_))) {
            stage.restore(&undo.snapshot, spawned)?;
            self.restore_members(&undo);
        }
        Ok(outcome?.map(|checksums| Applied { undo, checksums, effects }))
    }

    /// Sorts the survivors of `ids` into the touched regions, and returns their checksums.
    fn settle_members(
        &mut self,
        stage: &mut Stage<'_, R>,
        ids: &[PersistentId],
        touched: &[R::Region],
    ) -> Result<Verdict<Vec<Checksum>, R>, RegionError> {
        let mut members = vec![Vec::new(); touched.len()];
        for &id in ids {
            let Some(entity) = stage.store.entity(stage.world, id) else { continue };
            let region = self.rules.region_of(stage.world, entity);
            match region.and_then(|region| touched.binary_search(&region).ok()) {
                Some(index) => members[index].push(id),
                None => return Ok(Err(Rejection::Escaped(id))),
            }
        }
        let (mut checksums, limit) = (Vec::new(), self.limits.region_bytes);
        for (&region, members) in touched.iter().zip(members) {
            self.regions.set_members(region, members);
            let snapshot = self.capture(stage, region)?;
            if snapshot.byte_len() > limit {
                return Ok(Err(Rejection::RegionFull));
            }
            checksums.push(snapshot.state_hash().into());
        }
        Ok(Ok(checksums))
    }

    pub fn undo(
        &mut self,
        stage: &mut Stage<'_, R>,
        undo: &Undo<R::Region>,
    ) -> Result<(), RegionError> {
        let present = undo.members.iter().flat_map(|(region, _)| self.regions.members(*region));
        stage.restore(&undo.snapshot, present.copied())?;
        self.restore_members(undo);
        Ok(())
    }

    fn restore_members(&mut self, undo: &Undo<R::Region>) {
        for (region, members) in &undo.members {
            self.regions.set_members(*region, members.clone());
        }
    }
}
