//! Acting on the host's messages, in the host's order.

use super::pending::State;
use super::{Client, Membership};
use crate::editing::message::FromHost;
use crate::editing::replica::Stage;
use crate::editing::transfer::Packed;
use crate::editing::wire::Checksum;
use crate::editing::{EditId, Event, ProtocolError, RegionError, Rejection, Rules, Seed};

impl<R: Rules> Client<R> {
    pub(super) fn follow(
        &mut self,
        stage: &mut Stage<'_, R>,
        Membership { session, seed, player }: Membership,
        message: FromHost<R>,
    ) -> Result<(), ProtocolError> {
        // From here on the world may hold something that the seed does not give.
        let revision = *self.revision.get_or_insert(0);
        match message {
            FromHost::Ordered { author, number, checksums, edit } => {
                let id = EditId { session, author, number };
                let touched = self.replica.touched(&edit).ok();
                let touched = touched.filter(|touched| touched.len() == checksums.len());
                let touched = touched
                    .ok_or(ProtocolError::Malformed("its edit touches other regions here"))?;
                let own = match author == player {
                    true => self.confirm(stage, id, &touched)?,
                    false => self.apply_foreign(stage, seed, id, &edit, &touched)?,
                };
                for ((&region, own), expected) in touched.iter().zip(own).zip(checksums) {
                    self.compare(region, own, expected, &touched);
                }
                if self.is_caught_up() {
                    self.revision = Some(revision + 1);
                }
            }
            FromHost::Settled { number, rejection } => {
                self.settle(stage, EditId { session, author: player, number }, rejection)?;
            }
            FromHost::Region(region, packed) => self.replace(stage, region, &packed)?,
            FromHost::Answer(checksums) => self.take_answer(stage, &checksums)?,
            FromHost::CaughtUp(revision) => {
                self.revision = Some(revision);
                self.link.iter_mut().for_each(|link| link.is_caught_up = true);
                self.replica.events.push_back(Event::Joined { player });
            }
        }
        Ok(())
    }

    fn oldest_touched(&self, id: EditId) -> Result<Vec<R::Region>, ProtocolError> {
        let oldest = self.pending.0.front().filter(|oldest| oldest.id == id);
        let oldest =
            oldest.ok_or(ProtocolError::Malformed("its edit is not the oldest pending"))?;
        Ok(oldest.touched.clone())
    }

    /// Returns our checksums right after the edit. If the prediction stands, they are known.
    fn confirm(
        &mut self,
        stage: &mut Stage<'_, R>,
        id: EditId,
        touched: &[R::Region],
    ) -> Result<Vec<Checksum>, ProtocolError> {
        let is_ours = self.oldest_touched(id)? == touched;
        ProtocolError::require(is_ours, "its edit is not the one that was submitted")?;
        if !matches!(self.pending.0[0].state, State::Applied(..)) {
            self.pending.undo(&mut self.replica, stage, touched.iter().copied())?;
            let oldest = &self.pending.0[0];
            if let Ok(applied) = self.replica.apply(stage, id, &oldest.edit, touched)? {
                self.pending.0[0].state = State::Applied(applied.undo, applied.checksums);
            }
        }
        self.replica.events.push_back(Event::Accepted { edit: id });
        match self.pending.0.pop_front().map(|oldest| oldest.state) {
            Some(State::Applied(_, checksums)) => Ok(checksums),
            _ => Ok(self.checksums(stage, touched)?),
        }
    }

    /// Returns our checksums right after the edit.
    fn apply_foreign(
        &mut self,
        stage: &mut Stage<'_, R>,
        seed: Seed,
        id: EditId,
        edit: &R::Edit,
        touched: &[R::Region],
    ) -> Result<Vec<Checksum>, RegionError> {
        let has_undone = self.pending.undo(&mut self.replica, stage, touched.iter().copied())?;
        self.replica.stats.reorders += u64::from(has_undone);
        self.replica.generate(stage, seed, touched)?;
        match self.replica.apply(stage, id, edit, touched)? {
            Ok(applied) => {
                self.replica.emit(id, applied.effects);
                Ok(applied.checksums)
            }
            // It applied on the host, so a region differs here, and the checksums will say which.
            Err(_) => self.checksums(stage, touched),
        }
    }

    fn checksums(
        &mut self,
        stage: &mut Stage<'_, R>,
        regions: &[R::Region],
    ) -> Result<Vec<Checksum>, RegionError> {
        regions.iter().map(|region| self.replica.checksum(stage, *region)).collect()
    }

    fn compare(&mut self, region: R::Region, own: Checksum, host: Checksum, with: &[R::Region]) {
        if own != host && self.requests.repair(region, with) {
            self.replica.events.push_back(Event::Desync { region });
        }
    }

    /// The edit was rejected, or was accepted earlier and its result has come as snapshots.
    fn settle(
        &mut self,
        stage: &mut Stage<'_, R>,
        id: EditId,
        rejection: Option<Rejection<R::Refusal>>,
    ) -> Result<(), ProtocolError> {
        let touched = self.oldest_touched(id)?;
        self.pending.undo(&mut self.replica, stage, touched.iter().copied())?;
        self.pending.0.pop_front();
        // No checksum came with it, and the edit may have been what generated the regions.
        touched.into_iter().for_each(|region| self.requests.check(region));
        self.replica.events.push_back(match rejection {
            Some(rejection) => Event::Rejected { edit: id, rejection },
            None => Event::Accepted { edit: id },
        });
        Ok(())
    }

    fn replace(
        &mut self,
        stage: &mut Stage<'_, R>,
        region: R::Region,
        packed: &Packed,
    ) -> Result<(), ProtocolError> {
        let snapshot = self.replica.unpack(stage, region, packed)?;
        self.pending.undo(&mut self.replica, stage, [region])?;
        // An entity that is new to the region may be in any other, or in what undoes an edit there.
        if snapshot.ids().any(|id| self.replica.regions.home(id) != Some(region)) {
            self.pending.undo_all(&mut self.replica, stage)?;
        }
        self.replica.install(stage, region, &snapshot, packed.is_pristine)?;
        self.replica.stats.snapshots += 1;

        let decided = self.link.as_ref().map_or(0, |link| link.decided_before);
        for pending in self.pending.0.iter_mut().take_while(|pending| pending.id.number < decided) {
            pending.is_superseded |= pending.touched.contains(&region);
        }
        Ok(())
    }

    fn take_answer(
        &mut self,
        stage: &mut Stage<'_, R>,
        checksums: &[Checksum],
    ) -> Result<(), ProtocolError> {
        let request = self.requests.oldest().filter(|request| {
            checksums.len() == if request.is_repair { 0 } else { request.regions.len() }
        });
        let request = request.ok_or(ProtocolError::Malformed("it answers no request"))?;
        let regions = request.regions.clone();
        if request.is_repair {
            self.replica.stats.repairs += regions.len() as u64;
            self.replica.events.extend(regions.iter().map(|&region| Event::Repaired { region }));
        }
        for (&region, &expected) in regions.iter().zip(checksums) {
            if self.replica.regions.contains(region) {
                self.pending.undo(&mut self.replica, stage, [region])?;
                let own = self.replica.checksum(stage, region)?;
                self.compare(region, own, expected, &[]);
            }
        }
        self.requests.finish_oldest();
        Ok(())
    }
}
