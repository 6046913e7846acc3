//! One connected player: what it may see, and its connection.

use std::sync::Arc;

use tickback_core::__private::{readable, union};
use tickback_core::backend::Backend;
use tickback_core::{
    CaptureError, Persist, PersistentId, Scope, Snapshot, SnapshotBuffer, Store, Tick, decode_value,
};

use super::ServerOptions;
use super::feed::Feed;
use super::inputs::InputQueue;
use super::transfer::Outlet;
use crate::player::PlayerId;
use crate::prediction::packets::{ClientPacket, Header};
use crate::prediction::update::UpdateWriter;
use crate::prediction::wire::require;
use crate::prediction::{PacketError, ServerError};
use crate::view::{Control, State};

/// An encoded effect, for every client that may hear of it.
pub(super) struct News {
    pub tick: Tick,
    pub subject: Option<PersistentId>,
    pub bytes: Arc<[u8]>,
}

/// What a round is the same in for every client.
pub(super) struct Round<'a, B: Backend> {
    pub store: &'a mut Store<B>,
    pub world: &'a B::World,
    pub news: &'a [News],
    pub writer: &'a mut UpdateWriter,
    pub options: &'a ServerOptions,
}

/// What the game grants a player. It outlasts a session.
pub(super) struct Grant {
    player: PlayerId,
    /// The first covers the player's id counter.
    scopes: Vec<Scope>,
    /// Sorted.
    pub given: Vec<PersistentId>,
}

impl Grant {
    pub fn new(player: PlayerId) -> Self {
        let mut grant = Self { player, scopes: Vec::new(), given: Vec::new() };
        grant.set_scopes(std::iter::empty());
        grant
    }

    pub fn set_scopes(&mut self, mut scopes: impl Iterator<Item = Scope>) {
        let first = scopes.next().unwrap_or_else(|| Scope::entities([]));
        self.scopes.clear();
        self.scopes.push(first.counter(self.player.issuer()));
        self.scopes.extend(scopes);
    }

    fn capture_union<B: Backend>(
        &self,
        round: &mut Round<'_, B>,
    ) -> Result<Snapshot, CaptureError> {
        let mut capture = |scope| {
            let mut buffer = SnapshotBuffer::new();
            round.store.capture_scoped(round.world, scope, &mut buffer)?;
            Ok(buffer.into_snapshot().expect("the capture succeeded"))
        };
        let first = capture(&self.scopes[0])?;
        let others =
            self.scopes[1..].iter().map(capture).collect::<Result<Vec<_>, CaptureError>>()?;
        if others.is_empty() { Ok(first) } else { union(&first, &others) }
    }

    fn capture<B: Backend>(
        &self,
        round: &mut Round<'_, B>,
        header: Header,
    ) -> Result<Arc<State>, ServerError> {
        let player = self.player;
        let snapshot =
            self.capture_union(round).map_err(|source| ServerError::Capture { player, source })?;
        let limits = round.store.limits().with_snapshot_bytes(round.options.state_bytes);
        readable(&snapshot, limits).map_err(|source| ServerError::Unreadable { player, source })?;
        // The id of an entity outside the scope is hidden too.
        let mut given =
            Vec::from_iter(snapshot.ids().filter(|id| self.given.binary_search(id).is_ok()));
        given.sort_unstable();
        let control = Control { issuer: player.issuer(), given: given.into() };
        Ok(Arc::new(State::new(header.round, header.tick, snapshot, control)))
    }
}

/// One connection of a player.
pub(super) struct Session<I> {
    number: u64,
    since: Tick,
    round: u64,
    /// The serial and the tick of the client's newest packet.
    newest: (u32, Tick),
    captured: Option<Arc<State>>,
    pub inputs: InputQueue<I>,
    pub feed: Feed,
}

impl<I: Persist + Clone> Session<I> {
    pub fn new(number: u64, since: Tick) -> Self {
        let (inputs, feed) = Default::default();
        Self { number, since, round: 0, newest: (0, since), captured: None, inputs, feed }
    }

    /// All of the packet is checked before any of it counts.
    pub fn receive(&mut self, now: Tick, bytes: &[u8]) -> Result<(), PacketError> {
        let ClientPacket { session, serial, receipt, tick, turns } = ClientPacket::read(bytes)?;
        if session != self.number {
            return Ok(());
        }
        require(receipt.round <= self.round, "it acknowledges what was never sent")?;
        let inputs = turns.iter().map(|turn| turn.input.map(decode_value).transpose());
        let inputs = inputs.collect::<Result<Vec<Option<I>>, _>>()?;

        for ((age, turn), input) in (1..).zip(&turns).zip(inputs) {
            self.inputs.add(now, tick.saturating_sub(age), input, turn.sight);
        }
        if serial > self.newest.0 {
            self.newest = (serial, tick);
            self.feed.acknowledge(receipt);
        }
        Ok(())
    }

    pub fn next_header(&mut self, tick: Tick) -> Header {
        self.round += 1;
        let (echo, clients_tick) = self.newest;
        let slack = (i128::from(clients_tick.0) - i128::from(tick.0)).clamp(-127, 127) as i8;
        Header { session: self.number, round: self.round, tick, echo, slack }
    }

    pub fn send<B: Backend>(
        &mut self,
        grant: &Grant,
        round: &mut Round<'_, B>,
        outlet: &mut Outlet<'_>,
    ) -> Result<(), ServerError> {
        let has_room = self.feed.go_on(round.options, outlet);
        // Also without room, since the next round must know what has left the scope by now.
        let captured = grant.capture(round, outlet.header);
        let before = self.captured.take();
        self.captured = captured.as_ref().ok().cloned();
        let holds =
            |state: &Option<Arc<State>>, id| state.as_ref().is_some_and(|it| it.row(id).is_some());
        let may_hear = |id| {
            holds(&self.captured, id)
                || holds(&before, id) && round.store.entity(round.world, id).is_none()
        };
        for news in round.news.iter().filter(|news| news.tick >= self.since) {
            if news.subject.is_none_or(may_hear) {
                self.feed.add_effect(news.tick, news.bytes.clone());
            }
        }
        let state = captured?;
        if has_room {
            self.feed.begin(state, round.writer, round.options, outlet);
        }
        Ok(())
    }
}
