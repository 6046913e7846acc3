//! Accepting or rejecting an edit, and telling the clients.

use super::outbox::Cause;
use super::peer::{Decision, Phase};
use super::{Change, Host};
use crate::editing::message::Body;
use crate::editing::replica::{Stage, Verdict};
use crate::editing::wire::Checksum;
use crate::editing::{EditId, Event, PlayerId, ProtocolError, RegionError, Rejection, Rules};

impl<R: Rules> Host<R> {
    pub(super) fn decide(
        &mut self,
        stage: &mut Stage<'_, R>,
        author: PlayerId,
        number: u64,
        edit: &R::Edit,
        encoded: &[u8],
    ) -> Result<(), ProtocolError> {
        let is_next = number == self.players[&author].decided;
        ProtocolError::require(is_next, "its edit is not the player's next")?;
        let (limits, link) = (self.replica.limits, self.link(author));
        let pending = link.open_edits.count(&link.outbox) + 1;
        ProtocolError::check("pending edits", pending, limits.pending_edits)?;
        let id = EditId { session: self.session, author, number };
        let verdict = self.order(stage, id, edit, encoded)?;

        let settled = Body::settled::<R>(number, verdict.as_ref().err(), &limits);
        let touched = verdict.unwrap_or_else(|rejection| {
            self.link(author).send(&settled, Cause::Edit);
            self.replica.events.push_back(Event::Rejected { edit: id, rejection });
            self.drop_stalled();
            Vec::new()
        });
        if let Some(link) = self.links.get_mut(&author) {
            link.open_edits.add(&link.outbox, 1);
        }
        let record = self.players.entry(author).or_default();
        record.decided += 1;
        if record.decisions.len() >= limits.pending_edits {
            record.decisions.pop_front();
        }
        record.decisions.push_back(Decision { settled, touched });
        Ok(())
    }

    /// Returns the regions that an accepted edit touched.
    pub(super) fn order(
        &mut self,
        stage: &mut Stage<'_, R>,
        id: EditId,
        edit: &R::Edit,
        encoded: &[u8],
    ) -> Result<Verdict<Vec<R::Region>, R>, RegionError> {
        let permitted = self.replica.touched(edit).and_then(|touched| {
            let permission = self.replica.rules.permit(stage.world, id, edit);
            permission.map(|()| touched).map_err(Rejection::Refused)
        });
        let Ok(touched) = permitted else { return Ok(permitted) };

        // A client that is joining needs these regions as they are before the edit.
        let followers = self.links.iter().filter(|(_, link)| link.phase != Phase::Welcomed);
        let followers: Vec<_> = followers.map(|(player, _)| *player).collect();
        for &player in &followers {
            self.send_owed(stage, player, &touched, Cause::Edit)?;
        }

        let mut generated = self.replica.generate(stage, self.seed, &touched)?;
        let verdict = self.commit(stage, id, edit, &touched);
        generated.retain(|region| self.history.get(region).is_none_or(|last| last.is_pristine));
        self.replica.discard(stage, &generated);
        Ok(verdict?.map(|checksums| {
            let body = Body::ordered(id.author, id.number, &checksums, encoded);
            for player in followers {
                self.link(player).send(&body, Cause::Edit);
            }
            self.replica.events.push_back(Event::Accepted { edit: id });
            self.drop_stalled();
            touched
        }))
    }

    fn commit(
        &mut self,
        stage: &mut Stage<'_, R>,
        id: EditId,
        edit: &R::Edit,
        touched: &[R::Region],
    ) -> Result<Verdict<Vec<Checksum>, R>, RegionError> {
        let applied = match self.replica.apply(stage, id, edit, touched)? {
            Ok(applied) => applied,
            Err(rejection) => return Ok(Err(rejection)),
        };
        self.revision += 1;
        for &region in touched {
            // `apply` has just captured it. Were this to fail, the region would count as changed.
            let digest = self.replica.digest(stage, region).ok();
            let pristine = self.replica.regions.pristine(region);
            let former = self.history.get(&region).map_or(pristine, |last| last.digest);
            if digest.is_none() || digest != former {
                let is_pristine = digest.is_some() && digest == pristine;
                self.history
                    .insert(region, Change { revision: self.revision, digest, is_pristine });
            }
        }
        self.replica.emit(id, applied.effects);
        Ok(Ok(applied.checksums))
    }

    fn drop_stalled(&mut self) {
        let limits = self.replica.limits;
        let stalled = self.links.iter().filter(|(_, link)| link.outbox.is_stalled(&limits));
        for player in stalled.map(|(player, _)| *player).collect::<Vec<_>>() {
            self.drop_link(player, ProtocolError::Stalled { limit: limits.backlog_bytes });
        }
    }
}
