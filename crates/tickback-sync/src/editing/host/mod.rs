//! The end that orders the edits.

mod adopt;
mod order;
mod outbox;
mod peer;
mod serve;

use std::collections::BTreeMap;
use std::fmt;

use super::event::EventOf;
use super::message::{CLOSED, FromClient, REASON_BYTES, Welcome, frame};
use super::replica::{Replica, Stage};
use super::{
    EditId, EditLimits, Event, PlayerId, ProtocolError, RegionError, Regions, Revision, Rules,
    Seed, SessionId, SetupError, Stats, Store, SubmitError, World,
};
use peer::{Link, Phase, Player};

/// Decides the order of edits, and holds the world that the clients follow.
///
/// Whatever a client sends ends at most that client's connection. Pass the same store and world to
/// every call.
pub struct Host<R: Rules> {
    replica: Replica<R>,
    seed: Seed,
    session: SessionId,
    /// Counts accepted edits. An adopted world starts at 1.
    revision: u64,
    own_edits: u64,
    history: BTreeMap<R::Region, Change>,
    players: BTreeMap<PlayerId, Player<R::Region>>,
    links: BTreeMap<PlayerId, Link<R>>,
}

/// The latest change to a region.
struct Change {
    revision: u64,
    /// `None` for an adopted region.
    digest: Option<u64>,
    /// Whether it led back to what the seed gives.
    is_pristine: bool,
}

impl<R: Rules> Host<R> {
    /// A host for the world of `store`, in which no region exists yet.
    pub fn new(rules: R, store: &Store<R>, seed: Seed, session: SessionId) -> Self {
        let (history, players, links) = Default::default();
        let replica = Replica::new(rules, store);
        Self { replica, seed, session, revision: 0, own_edits: 0, history, players, links }
    }

    /// Replaces the default limits. Call it before anyone connects.
    #[must_use]
    pub fn with_limits(mut self, limits: EditLimits) -> Self {
        self.replica.limits = limits;
        self
    }

    /// Starts a connection to `player`, in place of any earlier one, and queues the welcome.
    ///
    /// # Errors
    /// If `player` is [`PlayerId::HOST`].
    pub fn connect(&mut self, player: PlayerId) -> Result<(), SetupError> {
        if player == PlayerId::HOST {
            return Err(SetupError::HostAsClient);
        }
        let Self { replica, seed, session, .. } = self;
        let record = self.players.entry(player).or_default();
        record.connection += 1;
        let welcome = Welcome { session: *session, seed: *seed, player, decided: record.decided };
        record.notice = Some(welcome.framed(record.connection, replica.build, &replica.limits));
        self.links.insert(player, Link::new(record.connection));
        Ok(())
    }

    /// Ends the connection to `player` and frees its queues. The player may connect again.
    pub fn disconnect(&mut self, player: PlayerId) {
        self.links.remove(&player);
        self.players.entry(player).and_modify(|record| record.notice = None);
    }

    /// Takes one message for the next [`update`](Self::update). Messages may come late, twice or
    /// out of order. Those of a connection that has ended are ignored.
    ///
    /// # Errors
    /// If the message is malformed or past a limit. The connection then ends, and
    /// [`Event::Dropped`] says the same.
    pub fn receive(&mut self, player: PlayerId, message: &[u8]) -> Result<(), ProtocolError> {
        let Some(link) = self.links.get_mut(&player) else { return Ok(()) };
        let received = link.receive(message, &self.replica.limits);
        received.inspect_err(|error| self.drop_link(player, error.clone()))
    }

    /// Orders the edits that have arrived, taking the players in turns, answers their requests, and
    /// goes on sending regions to those who are joining.
    pub fn update(&mut self, store: &mut Store<R>, world: &mut World<R>) {
        let stage = &mut Stage::new(store, world);
        let players: Vec<_> = self.links.keys().copied().collect();
        let mut active = players.clone();
        while !active.is_empty() && self.replica.has_room_for_events() {
            active.retain(|&player| {
                let message = self.links.get_mut(&player).and_then(|link| link.inbox.take());
                let Some(message) = message else { return false };
                let handled = self.handle(stage, player, message);
                handled.map_err(|error| self.drop_link(player, error)).is_ok()
            });
        }
        for player in players {
            if let Err(error) = self.go_on_joining(stage, player) {
                self.drop_link(player, error.into());
            }
        }
    }

    fn handle(
        &mut self,
        stage: &mut Stage<'_, R>,
        player: PlayerId,
        message: FromClient<R>,
    ) -> Result<(), ProtocolError> {
        let is_join = matches!(message, FromClient::Join { .. });
        let is_first = self.link(player).phase == Phase::Welcomed;
        ProtocolError::require(is_join == is_first, "a connection starts with one join")?;
        match message {
            FromClient::Join { since, oldest_pending } => {
                self.join(stage, player, since, oldest_pending)
            }
            FromClient::Edit { number, edit, encoded } => {
                self.decide(stage, player, number, &edit, &encoded)
            }
            FromClient::Request(request) => self.answer(stage, player, &request),
        }
    }

    /// Applies an edit of the host's own player and puts it last in the order.
    ///
    /// # Errors
    /// If it is rejected or past a limit. The world is then unchanged.
    pub fn submit(
        &mut self,
        store: &mut Store<R>,
        world: &mut World<R>,
        edit: &R::Edit,
    ) -> Result<EditId, SubmitError<R::Refusal>> {
        let (edit, encoded) = self.replica.admit(edit)?;
        let id = EditId { session: self.session, author: PlayerId::HOST, number: self.own_edits };
        let verdict = self.order(&mut Stage::new(store, world), id, &edit, &encoded)?;
        verdict.map_err(SubmitError::Rejected)?;
        self.own_edits += 1;
        Ok(id)
    }

    /// Generates a region for the host's own player, unless it exists.
    ///
    /// # Errors
    /// If the world has no such region, or the generator breaks a rule.
    pub fn explore(
        &mut self,
        store: &mut Store<R>,
        world: &mut World<R>,
        region: R::Region,
    ) -> Result<(), RegionError> {
        self.replica.generate(&mut Stage::new(store, world), self.seed, &[region]).map(drop)
    }

    /// Despawns a region if it is as the seed gives it, and says whether it is gone.
    ///
    /// # Errors
    /// If the region cannot be captured.
    pub fn release(
        &mut self,
        store: &mut Store<R>,
        world: &mut World<R>,
        region: R::Region,
    ) -> Result<bool, RegionError> {
        self.replica.release(&mut Stage::new(store, world), region)
    }

    /// The next message to send to `player`, reliably. Leave it here while the transport is full.
    pub fn next_message(&mut self, player: PlayerId) -> Option<Vec<u8>> {
        let notice = self.players.get_mut(&player)?.notice.take();
        let message =
            notice.or_else(|| self.links.get_mut(&player)?.outbox.next(&self.replica.limits))?;
        self.replica.stats.bytes_sent += message.len() as u64;
        Some(message)
    }

    /// The oldest unread event.
    pub fn next_event(&mut self) -> Option<EventOf<R>> {
        self.replica.events.pop_front()
    }

    /// A region that may have changed since it was last returned, for rebuilding its mesh.
    pub fn next_changed_region(&mut self) -> Option<R::Region> {
        self.replica.regions.next_changed()
    }

    /// The regions that exist in the host's world.
    pub fn regions(&self) -> &Regions<R> {
        &self.replica.regions
    }

    /// The regions that differ from what the seed gives, in ascending order.
    pub fn edited_regions(&self) -> impl Iterator<Item = R::Region> {
        self.history.iter().filter(|(_, change)| !change.is_pristine).map(|(region, _)| *region)
    }

    /// How far the order has come. A client that has heard every edit has the same revision.
    pub fn revision(&self) -> Revision {
        Revision(self.revision)
    }

    /// The world's seed, to save with the world.
    pub fn seed(&self) -> Seed {
        self.seed
    }

    /// The game's rules.
    pub fn rules(&self) -> &R {
        &self.replica.rules
    }

    /// The game's rules, for changing what [`Rules::permit`] decides by.
    pub fn rules_mut(&mut self) -> &mut R {
        &mut self.replica.rules
    }

    /// The totals so far.
    pub fn stats(&self) -> Stats {
        self.replica.stats
    }

    fn link(&mut self, player: PlayerId) -> &mut Link<R> {
        self.links.get_mut(&player).expect("the player is connected")
    }

    fn drop_link(&mut self, player: PlayerId, error: ProtocolError) {
        if let (Some(_), Some(record)) = (self.links.remove(&player), self.players.get_mut(&player))
        {
            let reason = error.to_string();
            let reason = &reason.as_bytes()[..reason.floor_char_boundary(REASON_BYTES)];
            record.notice = Some(frame(CLOSED, &[record.connection]).bytes(reason).0);
            self.replica.events.push_back(Event::Dropped { player, error });
        }
    }
}

impl<R: Rules> fmt::Debug for Host<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host")
            .field("session", &self.session)
            .field("connected", &self.links.keys())
            .field("stats", &self.replica.stats)
            .finish_non_exhaustive()
    }
}
