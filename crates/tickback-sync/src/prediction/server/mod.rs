//! The authority.

mod feed;
mod inputs;
mod options;
mod seat;
mod transfer;

use std::collections::{BTreeMap, VecDeque};
use std::fmt;

use tickback_core::backend::Backend;
use tickback_core::{Persist, PersistentId, Scope, Store, Tick};

pub use options::ServerOptions;

use super::limits::{EFFECT_BYTES, EFFECTS, GIVEN};
use super::update::UpdateWriter;
use super::wire::encoded;
use super::{PacketError, ServerEffect, ServerError};
use crate::player::PlayerId;
use crate::rollback::{Guess, Predictor, Presence, Step};
use inputs::repeat_for_a_while;
use seat::{Grant, News, Round, Session};
use transfer::Outlet;

/// Of all clients together, between two sends.
const UNSENT_EFFECTS: usize = 16 * EFFECTS;

/// Runs the game with its clients' inputs, and sends each of them its part of the world.
///
/// `I` is a player's input and `E` an effect. Every tick, pass on what has been
/// [received](Self::receive), [`advance`](Self::advance), bring the [scopes](Self::set_scope) up to
/// date, and [`send`](Self::send). It never waits and never rolls back.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Health(u32);
/// # let schema = Schema::builder().component::<Health>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// use tickback::Scope;
/// use tickback::prediction::{Server, ServerOptions};
/// use tickback::rollback::PlayerId;
///
/// let (ann, mut server) = (PlayerId(1), Server::<u8>::new(ServerOptions::default()));
/// server.connect(ann)?;
/// server.set_scope(ann, [Scope::all_entities()])?;
///
/// server.advance(&mut store, &mut world, |store, world, step| {
///     for _player in step.inputs().joined() {
///         store.spawn(world, (Health(10),));
///     }
/// });
/// let mut packets = Vec::new();
/// server.send(&mut store, &world, |player, packet| packets.push((player, packet.to_vec())))?;
/// assert_eq!((world.len(), packets[0].0), (1, ann));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Server<I, E = ()> {
    tick: Tick,
    options: ServerOptions,
    seats: BTreeMap<PlayerId, (Grant, Session<I>)>,
    /// Those of the last tick, sorted.
    playing: Vec<PlayerId>,
    sessions: u64,
    predictor: Predictor<I>,
    step: Step<I, E>,
    unsent: VecDeque<(Tick, E)>,
    writer: UpdateWriter,
    packet: Vec<u8>,
}

impl<I: Persist + Clone, E: ServerEffect> Server<I, E> {
    /// A server with no players.
    pub fn new(options: ServerOptions) -> Self {
        Self {
            tick: options.start,
            options,
            seats: BTreeMap::new(),
            playing: Vec::new(),
            sessions: 0,
            predictor: Box::new(repeat_for_a_while),
            step: Step { is_final: true, ..Step::default() },
            unsent: VecDeque::new(),
            writer: UpdateWriter::default(),
            packet: Vec::new(),
        }
    }

    /// Sets what stands in for an input that has not come in time. By default the last one is
    /// repeated for 30 ticks. For button presses, use `|_| None`.
    #[must_use]
    pub fn with_prediction(
        self,
        rule: impl Fn(Guess<'_, I>) -> Option<I> + Send + Sync + 'static,
    ) -> Self {
        Self { predictor: Box::new(rule), ..self }
    }

    /// The next tick to run.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The connected players, in order.
    pub fn players(&self) -> impl ExactSizeIterator<Item = PlayerId> {
        self.seats.keys().copied()
    }

    /// Lets a player [join](crate::rollback::Inputs::joined) in the next tick. It sees nothing
    /// until it has a [scope](Self::set_scope).
    ///
    /// For one who is connected already, it starts the connection over, and the step sees no change.
    ///
    /// # Errors
    /// If the server is full, or the number is 32,768 or more.
    pub fn connect(&mut self, player: PlayerId) -> Result<(), ServerError> {
        if player.0 >= PlayerId::ISSUER_END {
            return Err(ServerError::HighNumber(player));
        }
        let grant = self.seats.remove(&player).map_or_else(|| Grant::new(player), |seat| seat.0);
        ServerError::check("players", self.seats.len() + 1, self.options.max_players)?;
        self.sessions += 1;
        self.seats.insert(player, (grant, Session::new(self.sessions, self.tick)));
        Ok(())
    }

    /// Has a player [leave](crate::rollback::Inputs::left) in the next tick, and forgets its scope.
    /// Says whether it was connected.
    pub fn disconnect(&mut self, player: PlayerId) -> bool {
        self.seats.remove(&player).is_some()
    }

    fn grant(&mut self, player: PlayerId) -> Result<&mut Grant, ServerError> {
        self.seats.get_mut(&player).map(|seat| &mut seat.0).ok_or(ServerError::NotConnected(player))
    }

    /// Has the player see all that any of `scopes` covers, and nothing else. One scope can show
    /// the positions of all who are near, and another everything about the player's own entities.
    ///
    /// # Errors
    /// If the player is not connected.
    pub fn set_scope(
        &mut self,
        player: PlayerId,
        scopes: impl IntoIterator<Item = Scope>,
    ) -> Result<(), ServerError> {
        self.grant(player).map(|grant| grant.set_scopes(scopes.into_iter()))
    }

    /// Has the player's client predict these entities, such as a car that it drives, besides those
    /// of its [issuer](PlayerId::issuer). It replaces the earlier list.
    ///
    /// # Errors
    /// If the player is not connected, or there are more than 4,096.
    pub fn set_predicted(
        &mut self,
        player: PlayerId,
        ids: impl IntoIterator<Item = PersistentId>,
    ) -> Result<(), ServerError> {
        let mut ids = Vec::from_iter(ids);
        ids.sort_unstable();
        ids.dedup();
        ServerError::check("predicted entities", ids.len(), GIVEN)?;
        self.grant(player).map(|grant| grant.given = ids)
    }

    /// Takes a packet of the player's client. It need not be trusted, but the inputs in it are
    /// only sure to be values of their type.
    ///
    /// # Errors
    /// If it is unsound. It has then changed nothing.
    pub fn receive(&mut self, player: PlayerId, packet: &[u8]) -> Result<(), PacketError> {
        let (_, session) = self.seats.get_mut(&player).ok_or(PacketError::NotConnected(player))?;
        session.receive(self.tick, packet)
    }

    /// Runs one tick, and returns its inputs and effects.
    pub fn advance<B: Backend>(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        step: impl FnOnce(&mut Store<B>, &mut B::World, &mut Step<I, E>),
    ) -> &Step<I, E> {
        let (tick, Step { inputs, views, effects, .. }) = (self.tick, &mut self.step);
        inputs.clear();
        views.clear();
        effects.clear();
        self.playing.iter().for_each(|player| inputs.set(*player, Presence::Left, None));
        for (&player, (_, session)) in &mut self.seats {
            let (input, sight) = session.inputs.take(player, tick, &self.predictor);
            let was_playing = self.playing.binary_search(&player).is_ok();
            inputs.set(
                player,
                if was_playing { Presence::Playing } else { Presence::Joined },
                input,
            );
            let oldest = tick.saturating_sub(self.options.rewind);
            views.extend(sight.and_then(|sight| Some((player, session.feed.view(sight, oldest)?))));
        }
        self.playing.clear();
        self.playing.extend(self.seats.keys());
        self.step.tick = tick;
        step(store, world, &mut self.step);
        self.tick = tick.next();
        self.unsent.extend(self.step.effects.iter().map(|effect| (tick, effect.clone())));
        self.unsent.drain(..self.unsent.len().saturating_sub(UNSENT_EFFECTS));
        &self.step
    }

    /// Gives every client at least one packet, and at most its budget. Call it after every tick, or
    /// after every few to save bandwidth. The packets need no reliable channel.
    ///
    /// # Errors
    /// The first scope or effect that could not be sent. All the rest has been.
    pub fn send<B: Backend>(
        &mut self,
        store: &mut Store<B>,
        world: &B::World,
        mut deliver: impl FnMut(PlayerId, &[u8]),
    ) -> Result<(), ServerError> {
        let (mut news, mut result) = (Vec::new(), Ok(()));
        for (tick, effect) in self.unsent.drain(..) {
            result = result.and(encoded(&effect).map_err(ServerError::Effect).and_then(|bytes| {
                ServerError::check("bytes in an effect", bytes.len(), EFFECT_BYTES)?;
                news.push(News { tick, subject: effect.subject(), bytes: bytes.into() });
                Ok(())
            }));
        }
        let Self { tick, options, seats, writer, packet, .. } = self;
        let mut round = Round { store, world, news: &news, writer, options };
        for (&player, (grant, session)) in seats {
            let (header, deliver) = (session.next_header(*tick), &mut |it: &_| deliver(player, it));
            let mut outlet = Outlet { header, allowance: options.budget, packet, deliver };
            result = result.and(session.send(grant, &mut round, &mut outlet));
            // The client sets its clock by these, and its receipts of them reveal losses.
            if outlet.allowance == options.budget {
                outlet.send(None);
            }
        }
        result
    }
}

impl<I, E> fmt::Debug for Server<I, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("tick", &self.tick)
            .field("players", &self.seats.keys())
            .finish_non_exhaustive()
    }
}
