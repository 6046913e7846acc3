//! Checking, applying and undoing an edit.

use tickback_core::__private::readable;
use tickback_core::{DecodeError, PersistentId, Snapshot, decode_value, encode_value};

use super::{Replica, Stage};
use crate::editing::wire::Checksum;
use crate::editing::{EditId, RegionError, Rejection, Rules, Site, SubmitError};

/// The touched regions before an edit.
pub(in crate::editing) struct Undo<K> {
    snapshot: Snapshot,
    members: Vec<(K, Vec<PersistentId>)>,
}

pub(in crate::editing) struct Applied<R: Rules> {
    pub undo: Undo<R::Region>,
    /// Of each touched region afterwards.
    pub checksums: Vec<Checksum>,
    pub effects: Vec<R::Effect>,
}

/// A local edit as the other peers will read it, and its bytes.
type Admitted<R> = (<R as Rules>::Edit, Vec<u8>);

pub(in crate::editing) type Verdict<T, R> = Result<T, Rejection<<R as Rules>::Refusal>>;

impl<R: Rules> Replica<R> {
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
        let (mut checksums, limits) = (Vec::new(), self.transfer_limits(stage));
        for (&region, members) in touched.iter().zip(members) {
            self.regions.set_members(region, members);
            let snapshot = self.capture(stage, region)?;
            match readable(snapshot, limits) {
                Ok(_) => checksums.push(snapshot.state_hash().into()),
                Err(DecodeError::OverLimit { .. }) => return Ok(Err(Rejection::RegionFull)),
                Err(source) => return Err(RegionError::unreadable(region, source)),
            }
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
