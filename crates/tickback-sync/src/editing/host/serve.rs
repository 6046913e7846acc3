//! Sending regions and checksums: to a client that joins, explores or needs a repair.

use super::Host;
use super::outbox::Cause;
use super::peer::Phase;
use crate::editing::message::{Body, Request};
use crate::editing::replica::{Replica, Stage};
use crate::editing::{Event, PlayerId, ProtocolError, RegionError, Rules};

impl<R: Rules> Host<R> {
    pub(super) fn join(
        &mut self,
        stage: &mut Stage<'_, R>,
        player: PlayerId,
        since: Option<u64>,
        oldest_pending: u64,
    ) -> Result<(), ProtocolError> {
        ProtocolError::require(since <= Some(self.revision), "it is ahead of the host")?;
        let record = &self.players[&player];
        let first_kept = record.decided - record.decisions.len() as u64;
        let is_known = (first_kept..=record.decided).contains(&oldest_pending);
        ProtocolError::require(is_known, "its pending edits are not the player's latest")?;
        let missed = record.decisions.iter().skip((oldest_pending - first_kept) as usize);
        let touched: Vec<_> = missed.clone().flat_map(|missed| &missed.touched).copied().collect();
        let settled: Vec<_> = missed.map(|missed| missed.settled.clone()).collect();

        let owed = self.history.iter().filter(|(_, last)| match since {
            Some(since) => last.revision > since,
            None => !last.is_pristine,
        });
        let owed = owed.map(|(region, _)| *region).collect();
        let link = self.link(player);
        (link.owed, link.phase) = (owed, Phase::Joining);

        // Results go first, so that an accepted edit never vanishes from its author's screen.
        self.send_owed(stage, player, &touched, Cause::Paced)?;
        for body in settled {
            self.link(player).send(&body, Cause::Paced);
        }
        Ok(())
    }

    /// Queues no more than can be sent now, so that edits do not wait behind the whole world.
    pub(super) fn go_on_joining(
        &mut self,
        stage: &mut Stage<'_, R>,
        player: PlayerId,
    ) -> Result<(), RegionError> {
        while let Some(link) = self.links.get_mut(&player)
            && link.phase == Phase::Joining
            && link.outbox.has_room(&self.replica.limits)
        {
            if let Some(&region) = link.owed.first() {
                self.send_region(stage, player, region, Cause::Paced)?;
            } else {
                link.phase = Phase::Joined;
                link.send(&Body::caught_up(self.revision), Cause::Paced);
                self.replica.events.push_back(Event::Joined { player });
            }
        }
        Ok(())
    }

    /// No edit comes between the parts of an answer, so its regions agree with one another.
    pub(super) fn answer(
        &mut self,
        stage: &mut Stage<'_, R>,
        player: PlayerId,
        Request { is_repair, regions }: &Request<R::Region>,
    ) -> Result<(), ProtocolError> {
        let link = self.link(player);
        let in_flight = link.open_regions.count(&link.outbox) + regions.len() as u64;
        let limit = self.replica.limits.regions_in_flight;
        ProtocolError::check("regions in flight", in_flight, limit)?;
        let mut checksums = Vec::new();
        for &region in regions {
            if *is_repair {
                self.send_region(stage, player, region, Cause::Paced)?;
                self.replica.stats.repairs += 1;
            } else {
                self.send_owed(stage, player, &[region], Cause::Paced)?;
                checksums.push(self.visit(stage, region, Replica::checksum)?);
            }
        }
        let link = self.link(player);
        link.send(&Body::answer(&checksums), Cause::Paced);
        link.open_regions.add(&link.outbox, regions.len());
        Ok(())
    }

    pub(super) fn send_owed(
        &mut self,
        stage: &mut Stage<'_, R>,
        player: PlayerId,
        regions: &[R::Region],
        cause: Cause,
    ) -> Result<(), RegionError> {
        for &region in regions {
            if self.link(player).owed.contains(&region) {
                self.send_region(stage, player, region, cause)?;
            }
        }
        Ok(())
    }

    fn send_region(
        &mut self,
        stage: &mut Stage<'_, R>,
        player: PlayerId,
        region: R::Region,
        cause: Cause,
    ) -> Result<(), RegionError> {
        let packed = self.visit(stage, region, Replica::pack)?;
        self.replica.stats.snapshots += 1;
        let link = self.link(player);
        link.owed.remove(&region);
        link.send(&Body::region::<R>(region, &packed), cause);
        Ok(())
    }

    /// An absent region exists only while it is read, so exploring clients cost the host no memory.
    fn visit<T>(
        &mut self,
        stage: &mut Stage<'_, R>,
        region: R::Region,
        read: impl Fn(&mut Replica<R>, &mut Stage<'_, R>, R::Region) -> Result<T, RegionError>,
    ) -> Result<T, RegionError> {
        let generated = self.replica.generate(stage, self.seed, &[region])?;
        let result = read(&mut self.replica, stage, region);
        self.replica.discard(stage, &generated);
        result
    }
}
