//! One player's end.

mod assembly;
mod clock;
mod effects;
mod link;
mod options;
mod playback;
mod replica;
mod report;
mod tolerance;
mod turns;

use std::fmt;
use std::sync::Arc;

use tickback_core::backend::Backend;
use tickback_core::{
    EntityWatch, Persist, PersistentId, QueryOrder, SchemaInfo, Snapshot, Store, Tick,
};

pub use options::ClientOptions;
pub use report::ClientAdvance;
pub use tolerance::Mismatch;

use super::limits::{EFFECTS, INPUT_PACKET_BYTES};
use super::packets::{ClientPacket, Header};
use super::update::UpdateReader;
use super::{ClientError, PacketError, ServerEffect};
use crate::player::PlayerId;
use crate::rollback::{Presence, Quiet, Step};
use crate::view::{Control, Moment, State, TICK, View};
use clock::Clock;
use effects::Effects;
use link::Link;
use replica::Replica;
use report::Progress;
use turns::{Input, Turns};

/// A view stands for what the player sees during so many advances.
const LONGEST_FRAME: u32 = 8;

/// Runs a player's entities ahead of the [`Server`](super::Server), and keeps the rest of the world
/// as the server last sent it.
///
/// In every frame, pass on what has been [received](Self::receive), [`advance`](Self::advance) for
/// each tick that is due, send the [`packet`](Self::packet), and draw what is not
/// [predicted](Self::predicts) from the [`view`](Self::view).
///
/// ```
/// use hecs::World;
/// use tickback::Scope;
/// use tickback::prediction::{Client, ClientOptions, Server, ServerOptions};
/// use tickback::prelude::*;
/// use tickback::rollback::{PlayerId, Step};
///
/// #[derive(Persist)]
/// struct Runner { x: u32 }
///
/// const ANN: PlayerId = PlayerId(1);
///
/// fn step(_: &mut Store, world: &mut World, step: &mut Step<u32>) {
///     for (id, runner) in world.query_mut::<(&PersistentId, &mut Runner)>() {
///         if step.simulates(*id) {
///             runner.x += step.inputs().get(ANN).unwrap_or(&0);
///         }
///     }
/// }
///
/// let schema = Schema::builder().component::<Runner>().build()?;
/// let new_store = || Store::new(schema.clone(), WorldId(1)).with_order(QueryOrder::ById);
/// let (mut server_store, mut server_world) = (new_store(), World::new());
/// let runner = server_store.spawn(&mut server_world, (Runner { x: 0 },));
/// let mut server = Server::<u32>::new(ServerOptions::default());
/// server.connect(ANN)?;
/// server.set_scope(ANN, [Scope::all_entities()])?;
/// server.set_predicted(ANN, [runner])?;
///
/// let (mut store, mut world) = (new_store(), World::new());
/// let mut client = Client::<_, u32>::new(&store, ANN, ClientOptions::default())?;
/// for _tick in 0..60 {
///     server.advance(&mut server_store, &mut server_world, step);
///     server.send(&mut server_store, &server_world, |_, packet| client.receive(packet).unwrap())?;
///
///     client.advance(&mut store, &mut world, Some(1), step)?;
///     if let Some(packet) = client.packet() {
///         server.receive(ANN, packet)?;
///     }
/// }
///
/// // Ann sees her runner where the server will have it when her inputs arrive.
/// let x = |world: &mut World| world.query_mut::<&Runner>().into_iter().next().unwrap().x;
/// assert!(x(&mut world) > x(&mut server_world));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Client<B: Backend, I, E = ()> {
    player: PlayerId,
    options: ClientOptions,
    reader: UpdateReader,
    link: Option<Link<E>>,
    /// The session that the turns, the history and the effects belong to.
    session: Option<u64>,
    /// The newest state that has been compared.
    seen: Option<Arc<State>>,
    /// How far past the server's last word the client was, when it last kept up.
    usual_lead: u64,
    /// The last moment that was drawn, and how many advances ago.
    drawn: Option<(Moment, u32)>,
    turns: Turns<I>,
    replica: Replica<B>,
    effects: Effects<E>,
    reported_events: usize,
    watch: EntityWatch<B::Entity>,
    step: Step<I, E>,
    quiet: Quiet,
    packet: Vec<u8>,
}

impl<B: Backend, I: Persist + Clone, E: ServerEffect> Client<B, I, E> {
    /// A client for the player that the server [connects](super::Server::connect) it as.
    ///
    /// It never touches an entity that the game itself spawns, such as those of a level, unless the
    /// server sends one with that id.
    ///
    /// # Errors
    /// If the store does not [order by id](QueryOrder::ById), or a tolerance is for no component.
    pub fn new(
        store: &Store<B>,
        player: PlayerId,
        options: ClientOptions,
    ) -> Result<Self, ClientError> {
        if store.order() != QueryOrder::ById {
            return Err(ClientError::ExactOrder);
        }
        options.tolerances.check(store.schema())?;
        let limits = store.limits().with_snapshot_bytes(options.state_bytes);
        // A state can be older than the server's last word, by the time that it took to send.
        let depth = 2 * options.window as usize;
        Ok(Self {
            player,
            options,
            reader: UpdateReader::new(SchemaInfo::clone(store.schema()), store.world_id(), limits),
            link: None,
            session: None,
            seen: None,
            usual_lead: 0,
            drawn: None,
            turns: Turns::new(depth),
            replica: Replica::new(store, depth + 1),
            effects: Effects::default(),
            reported_events: 0,
            watch: EntityWatch::new(store),
            step: Step::default(),
            quiet: Quiet::new(),
            packet: Vec::new(),
        })
    }

    /// Forgets the server, for a new connection to it or to another. The world stays as it is until
    /// a state comes.
    pub fn reconnect(&mut self) {
        (self.link, self.session) = (None, None);
    }

    /// Takes a packet of the server. It need not be trusted. The world changes in the next advance.
    ///
    /// # Errors
    /// If it is unsound, or completes an update that is. The client goes on as if that had been lost.
    pub fn receive(&mut self, packet: &[u8]) -> Result<(), PacketError> {
        let packet @ (header, _) = Header::read(packet, self.reader.most_bytes())?;
        match &mut self.link {
            Some(link) if header.session < link.header.session => {}
            Some(link) if header.session == link.header.session => {
                link.receive(packet, &mut self.reader, self.player)?;
            }
            _ => {
                let mut link = Link::new(header, self.options.margin);
                link.receive(packet, &mut self.reader, self.player)?;
                self.link = Some(link);
            }
        }
        Ok(())
    }

    /// Takes in the server's newest state, rolls back if the prediction for that tick was not close
    /// enough, and runs a new tick with `input`. Call it once for every tick's worth of time.
    ///
    /// # Errors
    /// If the input cannot be sent, or the store fails. The client can go on after either.
    pub fn advance(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        input: Option<I>,
        mut step: impl FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>),
    ) -> Result<ClientAdvance<'_, B::Entity, E>, ClientError> {
        let input = input.map(Input::new).transpose()?;
        // What an advance that failed has left is reported by the next.
        let surplus = self.effects.events.len().saturating_sub(4 * EFFECTS);
        self.effects.events.drain(..std::mem::take(&mut self.reported_events).max(surplus));
        self.replica.look(store, world, false);
        let mut progress = Progress::default();
        self.follow_session();
        self.reconcile(store, world, &mut step, &mut progress)?;
        self.run_new_ticks(store, world, input, &mut step, &mut progress)?;
        progress.predicted_ticks = self.seen.as_ref().map_or(0, |it| self.tick().since(it.tick));
        progress.lead = self.link.as_ref().map_or(0.0, |link| link.clock.lead());
        self.reported_events = self.effects.events.len();
        let entities = self.watch.update(store, world);
        Ok(ClientAdvance { progress, effects: &self.effects.events, entities })
    }

    /// Starts a new session, and skips the ticks that the server has run while the client stalled.
    fn follow_session(&mut self) {
        let session = self.link.as_ref().map(|link| link.header.session);
        let is_new = session.is_none() || std::mem::replace(&mut self.session, session) != session;
        if is_new {
            (self.seen, self.drawn) = (None, None);
            self.effects.end_session();
        }
        let Some(link) = &mut self.link else { return };
        if is_new || self.turns.end() < link.header.tick {
            self.turns.start_at(link.header.tick);
            self.replica.forget_history();
            self.effects.is_out_of_time = true;
            link.clock = Clock::new(self.options.margin, link.next_packet, self.usual_lead);
        } else if link.clock.lead().abs() < 2.0 {
            // A silence raises it only until the server is heard again.
            let lead = self.turns.end().since(link.header.tick);
            self.usual_lead = lead.min(self.usual_lead + 1);
        }
    }

    fn reconcile(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        step: &mut impl FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>),
        progress: &mut Progress,
    ) -> Result<(), ClientError> {
        let Some(link) = &mut self.link else { return Ok(()) };
        let is_new =
            |state: &&Arc<State>| self.seen.as_ref().is_none_or(|it| !Arc::ptr_eq(it, state));
        let Some(state) = link.newest().filter(is_new).cloned() else { return Ok(()) };
        self.seen = Some(state.clone());
        self.effects.settle(link.reported.drain(..), state.tick, &state.control);

        let predicted = self.replica.predicted_at(state.tick);
        progress.mismatch =
            predicted.and_then(|own| self.options.tolerances.find_mismatch(own, &state));
        let keeps_prediction = predicted.is_some() && progress.mismatch.is_none();
        let _quiet = self.quiet.enter();
        if !keeps_prediction {
            self.replica.forget_history();
        }
        self.replica.apply(store, world, &state, keeps_prediction)?;
        if keeps_prediction {
            self.effects.is_out_of_time = false;
            return Ok(());
        }

        // A state that took longer than the history to come is taken for a later one.
        let now = self.turns.end();
        let first = state.tick.max(now.saturating_sub(2 * self.options.window));
        progress.rolled_back_to = Some(first);
        self.effects.undo_from(first);
        self.effects.is_out_of_time = first > state.tick;
        self.replica.record(store, world, first, &state.control)?;
        for tick in (first.0..now.0).map(Tick) {
            self.run(store, world, (tick, true), &state.control, step)?;
            progress.resimulated_ticks += 1;
        }
        Ok(())
    }

    fn run_new_ticks(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        mut input: Option<Input<I>>,
        step: &mut impl FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>),
        progress: &mut Progress,
    ) -> Result<(), ClientError> {
        let Some(link) = &mut self.link else { return Ok(()) };
        self.drawn =
            self.drawn.map(|(time, age)| (time, age + 1)).filter(|it| it.1 <= LONGEST_FRAME);
        let seen = self.drawn.map(|(time, _)| time).or(link.playback.moment(1.0));
        let view = seen.and_then(|time| link.view(time));
        if let Some(state) = &self.seen {
            link.playback.beat(state.tick);
            self.effects.show(Tick(link.playback.moment(1.0).map_or(0, |it| (it / TICK) as u64)));
        }

        let room = (link.header.tick + self.options.window).since(self.turns.end());
        for left in (0..link.clock.ticks_to_run(link.next_packet, room)).rev() {
            let (tick, state) = (self.turns.end(), self.seen.clone());
            // Until a state comes, ticks pass only to set the clock.
            self.turns.push(input.take_if(|_| left == 0 && state.is_some()), view.clone());
            if let Some(state) = state {
                self.run(store, world, (tick, false), &state.control, step)?;
                progress.new_ticks += 1;
            }
        }
        Ok(())
    }

    fn run(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        (tick, is_resimulation): (Tick, bool),
        control: &Control,
        step: &mut impl FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>),
    ) -> Result<(), ClientError> {
        let ((input, view), it) = (self.turns.get(tick), &mut self.step);
        (it.tick, it.is_resimulation, it.control) = (tick, is_resimulation, Some(control.clone()));
        it.inputs.clear();
        it.inputs.set(self.player, Presence::Playing, input.cloned());
        it.views.clear();
        it.views.extend(view.map(|view| (self.player, view.clone())));
        step(store, world, it);
        it.effects.drain(..).for_each(|effect| self.effects.predict(tick, effect, control));
        Ok(self.replica.record(store, world, tick.next(), control)?)
    }

    /// The packet to send now, with the last inputs and a receipt. There is none until the server
    /// has been heard. Send one after each frame that advanced. It needs no reliable channel.
    pub fn packet(&mut self) -> Option<&[u8]> {
        let link = self.link.as_mut().filter(|link| Some(link.header.session) == self.session)?;
        let (session, serial, tick) = (link.header.session, link.next_packet, self.turns.end());
        link.next_packet = serial.saturating_add(1);
        let (receipt, turns) = (link.receipt(), self.turns.take_for_packet());
        ClientPacket { session, serial, receipt, tick, turns }
            .write(INPUT_PACKET_BYTES, &mut self.packet);
        Some(&self.packet)
    }

    /// What to draw of the entities that are not predicted, `fraction` of the way through a tick.
    ///
    /// It lies just far enough in the server's past to move evenly. The next input tells the server
    /// of the last view, for [`Step::seen_by`].
    pub fn view(&mut self, fraction: f32) -> Option<View> {
        let link = self.link.as_ref()?;
        let time = link.playback.moment(fraction)?;
        self.drawn = Some((time, 0));
        link.view_for_drawing(time)
    }

    /// Whether the entity is run ahead of the server: its id is of the player's
    /// [issuer](PlayerId::issuer), or the server has [said so](super::Server::set_predicted).
    pub fn predicts(&self, id: PersistentId) -> bool {
        id.issuer() == Some(self.player.issuer())
            || self.seen.as_ref().is_some_and(|state| state.control.covers(id))
    }

    /// The player.
    pub fn player(&self) -> PlayerId {
        self.player
    }

    /// The next tick to run.
    pub fn tick(&self) -> Tick {
        self.turns.end()
    }

    /// The newest state that the server has sent, bit for bit, and its tick.
    pub fn server_state(&self) -> Option<(Tick, &Snapshot)> {
        self.link.as_ref()?.newest().map(|state| (state.tick, &state.snapshot))
    }

    /// The switch that is on while a state is restored or ticks run again.
    pub fn quiet(&self) -> &Quiet {
        &self.quiet
    }
}

impl<B: Backend, I, E> fmt::Debug for Client<B, I, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("player", &self.player)
            .field("tick", &self.turns.end())
            .finish_non_exhaustive()
    }
}
