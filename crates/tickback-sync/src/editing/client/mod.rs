//! The end that predicts.

mod follow;
mod link;
mod pending;
mod requests;

use std::collections::VecDeque;
use std::fmt;

use super::event::EventOf;
use super::message::Body;
use super::replica::{Replica, Stage};
use super::{
    EditId, EditLimits, Event, PlayerId, ProtocolError, RegionError, Regions, Revision, Rules,
    Seed, SessionId, Stats, Store, SubmitError, World,
};
use link::Link;
use pending::{Pending, PendingEdit, State};
use requests::Requests;

/// One player's end. Its world is the host's, as far as it has heard, plus its own pending edits.
///
/// It outlives connections: keep it while the player is offline, and the next welcome makes it
/// catch up. Pass the same store and world to every call.
pub struct Client<R: Rules> {
    replica: Replica<R>,
    membership: Option<Membership>,
    /// The number of the latest connection that it has heard of.
    connection: u64,
    link: Option<Link<R>>,
    /// The place in the host's order up to which it has every change. `None` while it has none.
    revision: Option<u64>,
    next_number: u64,
    pending: Pending<R>,
    requests: Requests<R::Region>,
}

/// What the first welcome says.
#[derive(Clone, Copy)]
struct Membership {
    session: SessionId,
    seed: Seed,
    player: PlayerId,
}

impl<R: Rules> Client<R> {
    /// A client for the world of `store`, in which no region exists yet. It waits for a welcome.
    pub fn new(rules: R, store: &Store<R>) -> Self {
        Self {
            replica: Replica::new(rules, store),
            membership: None,
            connection: 0,
            link: None,
            revision: None,
            next_number: 0,
            pending: Pending(VecDeque::new()),
            requests: Requests::new(),
        }
    }

    /// Replaces the default limits. Call it before the first message.
    #[must_use]
    pub fn with_limits(mut self, limits: EditLimits) -> Self {
        self.replica.limits = limits;
        self
    }

    /// Takes one message for the next [`update`](Self::update). Messages may come late, twice or
    /// out of order. Those of a connection that has ended are ignored.
    ///
    /// # Errors
    /// If the message is malformed, past a limit, from an incompatible host, or says that the host
    /// has dropped this client. The connection then ends, and [`Event::Dropped`] says the same.
    pub fn receive(&mut self, message: &[u8]) -> Result<(), ProtocolError> {
        self.read(message).inspect_err(|error| self.drop_link(error.clone()))
    }

    /// Applies what the host has sent, undoing the pending edits that are in the way and redoing
    /// them once at the end.
    pub fn update(&mut self, store: &mut Store<R>, world: &mut World<R>) {
        let Some(membership) = self.membership else { return };
        let stage = &mut Stage::new(store, world);
        while self.replica.has_room_for_events()
            && let Some(message) = self.link.as_mut().and_then(|link| link.inbox.take())
        {
            if let Err(error) = self.follow(stage, membership, message) {
                self.drop_link(error);
            }
        }
        if let Err(error) = self.pending.redo(&mut self.replica, stage) {
            self.drop_link(error.into());
        }
    }

    /// Applies an edit at once and queues it for the host, also while offline. An
    /// [`Event::Accepted`] or an [`Event::Rejected`] follows.
    ///
    /// # Errors
    /// If it does not apply here, is past a limit, or no welcome has ever come. The world is then
    /// unchanged, and nothing is sent.
    pub fn submit(
        &mut self,
        store: &mut Store<R>,
        world: &mut World<R>,
        edit: &R::Edit,
    ) -> Result<EditId, SubmitError<R::Refusal>> {
        let Membership { session, seed, player } = self.membership.ok_or(RegionError::NotJoined)?;
        if self.pending.0.len() >= self.replica.limits.pending_edits {
            return Err(SubmitError::TooManyPending { limit: self.replica.limits.pending_edits });
        }
        let (edit, encoded) = self.replica.admit(edit)?;
        let touched = self.replica.touched(&edit).map_err(SubmitError::Rejected)?;
        let id = EditId { session, author: player, number: self.next_number };

        let stage = &mut Stage::new(store, world);
        self.pending.redo(&mut self.replica, stage)?;
        let generated = self.replica.generate(stage, seed, &touched)?;
        let applied = (self.replica.apply(stage, id, &edit, &touched).map_err(SubmitError::from))
            .and_then(|verdict| verdict.map_err(SubmitError::Rejected))
            .inspect_err(|_| self.replica.discard(stage, &generated))?;

        self.next_number += 1;
        self.replica.emit(id, applied.effects);
        if let Some(link) = &mut self.link {
            link.outbox.push_back(Body::edit(id.number, &encoded));
        }
        let state = State::Applied(applied.undo, applied.checksums);
        let pending = PendingEdit { id, edit, encoded, touched, state, is_superseded: false };
        self.pending.0.push_back(pending);
        Ok(id)
    }

    /// Generates a region at once, unless it exists, and has the host check it.
    ///
    /// # Errors
    /// As for [`verify`](Self::verify).
    pub fn explore(
        &mut self,
        store: &mut Store<R>,
        world: &mut World<R>,
        region: R::Region,
    ) -> Result<(), RegionError> {
        if self.regions().contains(region) { Ok(()) } else { self.verify(store, world, region) }
    }

    /// Like [`explore`](Self::explore), but also has a region checked that exists. That finds
    /// damage where nobody edits.
    ///
    /// # Errors
    /// If too many regions wait, no welcome has ever come, the world has no such region, or the
    /// generator breaks a rule.
    pub fn verify(
        &mut self,
        store: &mut Store<R>,
        world: &mut World<R>,
        region: R::Region,
    ) -> Result<(), RegionError> {
        let seed = self.seed().ok_or(RegionError::NotJoined)?;
        let limit = self.replica.limits.waiting_regions;
        if !self.requests.has_room_for(region, limit) {
            return Err(RegionError::TooManyWaiting { limit });
        }
        self.replica.generate(&mut Stage::new(store, world), seed, &[region])?;
        self.requests.check(region);
        Ok(())
    }

    /// Despawns a region if it is as the seed gives it and no pending edit touches it, and says
    /// whether it is gone.
    ///
    /// # Errors
    /// If the region cannot be captured.
    pub fn release(
        &mut self,
        store: &mut Store<R>,
        world: &mut World<R>,
        region: R::Region,
    ) -> Result<bool, RegionError> {
        Ok(!self.pending.touches(region)
            && self.replica.release(&mut Stage::new(store, world), region)?)
    }

    /// The next message to send to the host, reliably. Leave it here while the transport is full.
    pub fn next_message(&mut self) -> Option<Vec<u8>> {
        let link = self.link.as_mut()?;
        if let Some(request) = self.requests.next(self.replica.limits.regions_in_flight) {
            link.outbox.push_back(Body::request::<R>(request));
        }
        link.next_message().inspect(|message| self.replica.stats.bytes_sent += message.len() as u64)
    }

    /// The oldest unread event.
    pub fn next_event(&mut self) -> Option<EventOf<R>> {
        self.replica.events.pop_front()
    }

    /// A region that may have changed since it was last returned, for rebuilding its mesh.
    pub fn next_changed_region(&mut self) -> Option<R::Region> {
        self.replica.regions.next_changed()
    }

    /// The regions that exist in this world.
    pub fn regions(&self) -> &Regions<R> {
        &self.replica.regions
    }

    /// This client's player, once a welcome has come.
    pub fn player(&self) -> Option<PlayerId> {
        self.membership.map(|membership| membership.player)
    }

    /// The world's seed, once a welcome has come.
    pub fn seed(&self) -> Option<Seed> {
        self.membership.map(|membership| membership.seed)
    }

    /// How far it has followed the host's order, or `None` while it is joining.
    pub fn revision(&self) -> Option<Revision> {
        self.revision.filter(|_| self.is_caught_up()).map(Revision)
    }

    /// The edits that await the host's decision, oldest first.
    pub fn pending(&self) -> impl ExactSizeIterator<Item = (EditId, &R::Edit)> {
        self.pending.0.iter().map(|pending| (pending.id, &pending.edit))
    }

    /// Whether it has joined and awaits no decision, check or repair.
    pub fn is_settled(&self) -> bool {
        self.is_caught_up() && self.pending.0.is_empty() && self.requests.is_empty()
    }

    /// The game's rules.
    pub fn rules(&self) -> &R {
        &self.replica.rules
    }

    /// The totals so far.
    pub fn stats(&self) -> Stats {
        self.replica.stats
    }

    fn is_caught_up(&self) -> bool {
        self.link.as_ref().is_some_and(|link| link.is_caught_up)
    }

    /// A flood of bad messages with no connection to end gives one event.
    fn drop_link(&mut self, error: ProtocolError) {
        let is_repeat = matches!(self.replica.events.back(), Some(Event::Dropped { .. }));
        if self.link.take().is_some() || !is_repeat {
            self.replica.events.push_back(Event::Dropped { player: PlayerId::HOST, error });
        }
    }
}

impl<R: Rules> fmt::Debug for Client<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("player", &self.player())
            .field("pending", &self.pending.0.len())
            .field("stats", &self.replica.stats)
            .finish_non_exhaustive()
    }
}
