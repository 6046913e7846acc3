//! A server and its clients, a tick at a time.

use std::collections::BTreeMap;

use hecs::World;
use tickback::prediction::{Client, ClientOptions, Mismatch, Server, ServerOptions};
use tickback::prelude::*;
use tickback::rollback::{EffectEvent, PlayerId, Step};
use tickback::{EntityChange, Scope, hecs_0_11::Hecs};

use super::rules::{self, Avatar, Cargo, Fuse, Input, Place, Plan, Score, Sound, Speed};
use crate::game::Rng;

/// Each way. Times are in ticks, and shares in percent.
#[derive(Debug, Clone, Copy, Default)]
pub struct Weather {
    pub delay: u64,
    pub jitter: usize,
    pub loss: usize,
    pub doubles: usize,
}

pub const CALM: Weather = Weather { delay: 4, jitter: 0, loss: 0, doubles: 0 };
pub const ROUGH: Weather = Weather { delay: 4, jitter: 4, loss: 20, doubles: 10 };

#[derive(Default)]
pub struct Line(Vec<(u64, Vec<u8>)>);

impl Line {
    fn push(&mut self, packet: &[u8], now: u64, weather: Weather, rng: &mut Rng) {
        for _ in 0..=usize::from(rng.below(100) < weather.doubles) {
            let due = now + weather.delay + rng.below(weather.jitter + 1) as u64;
            self.0.extend((rng.below(100) >= weather.loss).then(|| (due, packet.into())));
        }
    }

    fn take(&mut self, now: u64) -> Vec<Vec<u8>> {
        self.0.extract_if(.., |(due, _)| *due <= now).map(|(_, packet)| packet).collect()
    }
}

pub type Rules = Box<dyn FnMut(&mut Store, &mut World, &mut Step<Input, Sound>)>;

pub struct Seat {
    pub client: Client<Hecs, Input, Sound>,
    pub store: Store,
    pub world: World,
    pub rules: Rules,
    pub input: Option<Input>,
    pub weather: Weather,
    pub is_stalled: bool,
    pub up: Line,
    pub down: Line,
    pub mismatches: Vec<Mismatch>,
    pub rollbacks: usize,
    /// Advances that ran no tick, or several.
    pub jolts: usize,
    /// With the client's tick at the time.
    pub effects: Vec<(Tick, EffectEvent<Sound>)>,
    pub changes: Vec<EntityChange<hecs::Entity>>,
    /// What the server has sent it, round by round.
    pub sent: Vec<Vec<Vec<u8>>>,
}

impl Seat {
    pub fn new(player: PlayerId, weather: Weather, options: ClientOptions) -> Self {
        let store = rules::new_store();
        Self {
            client: Client::new(&store, player, options).unwrap(),
            store,
            world: World::new(),
            rules: Box::new(rules::step),
            input: None,
            weather,
            is_stalled: false,
            up: Line::default(),
            down: Line::default(),
            mismatches: Vec::new(),
            rollbacks: 0,
            jolts: 0,
            effects: Vec::new(),
            changes: Vec::new(),
            sent: Vec::new(),
        }
    }

    pub fn advance(&mut self) {
        let (store, world, tick) = (&mut self.store, &mut self.world, self.client.tick());
        let advance = self.client.advance(store, world, self.input, &mut self.rules).unwrap();
        self.mismatches.extend(advance.mismatch().cloned());
        self.rollbacks += usize::from(advance.rolled_back_to().is_some());
        self.jolts += usize::from(advance.new_ticks() != 1);
        self.effects.extend(advance.effects().iter().map(|event| (tick, event.clone())));
        self.changes.extend(advance.entities());
    }

    pub fn forget(&mut self) {
        (self.rollbacks, self.jolts) = (0, 0);
        self.mismatches.clear();
        self.effects.clear();
        self.changes.clear();
    }

    pub fn place(&self, id: PersistentId) -> Option<f32> {
        Some(self.world.get::<&Place>(self.store.entity(&self.world, id)?).ok()?.0)
    }
}

/// All but the secrets of others, and the plan.
pub fn usual_scopes(player: PlayerId) -> Vec<Scope> {
    let public = Scope::all_entities().component::<Place>().component::<Avatar>();
    let public = public.component::<Speed>().component::<Fuse>().component::<Cargo>();
    vec![public.resource::<Score>(), Scope::all_entities().issued_by(player.issuer())]
}

pub struct Network {
    pub server: Server<Input, Sound>,
    pub store: Store,
    pub world: World,
    pub rules: Rules,
    pub seats: BTreeMap<PlayerId, Seat>,
    pub is_paused: bool,
    pub ticks_per_send: u64,
    pub emitted: Vec<(Tick, Sound)>,
    pub rng: Rng,
    now: u64,
}

impl Network {
    pub fn new(seed: u64, options: ServerOptions) -> Self {
        let mut store = rules::new_store();
        store.insert_resource(Score(0)).unwrap();
        store.insert_resource(Plan(0x5ec2_e7ed_0a1b_2c3d)).unwrap();
        Self {
            server: Server::new(options),
            store,
            world: World::new(),
            rules: Box::new(rules::step),
            seats: BTreeMap::new(),
            is_paused: false,
            ticks_per_send: 1,
            emitted: Vec::new(),
            rng: Rng(seed),
            now: 0,
        }
    }

    pub fn join(&mut self, player: PlayerId, weather: Weather, options: ClientOptions) {
        self.connect(player);
        self.seats.insert(player, Seat::new(player, weather, options));
    }

    pub fn connect(&mut self, player: PlayerId) {
        self.server.connect(player).unwrap();
        self.server.set_scope(player, usual_scopes(player)).unwrap();
    }

    pub fn seat(&mut self, player: PlayerId) -> &mut Seat {
        self.seats.get_mut(&player).unwrap()
    }

    pub fn spawn(&mut self, bundle: impl hecs::DynamicBundle) -> PersistentId {
        self.store.spawn(&mut self.world, bundle)
    }

    /// Spawns bytes that do not compress.
    pub fn load(&mut self, words: usize) -> PersistentId {
        let cargo = Cargo((0..words).map(|_| self.rng.draw()).collect());
        self.spawn((Place(0.0), cargo))
    }

    pub fn get<T: hecs::Component>(&mut self, id: PersistentId) -> &mut T {
        let entity = self.store.entity(&self.world, id).unwrap();
        self.world.query_one_mut::<&mut T>(entity).unwrap()
    }

    pub fn avatar(&self, player: PlayerId) -> PersistentId {
        rules::avatar_of(&self.world, player).unwrap()
    }

    pub fn run(&mut self, ticks: usize) {
        (0..ticks).for_each(|_| self.tick());
    }

    pub fn tick(&mut self) {
        self.now += 1;
        let Self { server, store, world, seats, rng, now, .. } = self;
        for (&player, seat) in seats.iter_mut() {
            let is_connected = server.players().any(|other| other == player);
            for packet in seat.up.take(*now) {
                assert_eq!(server.receive(player, &packet).is_ok(), is_connected);
            }
            seat.sent.push(Vec::new());
        }
        if !self.is_paused {
            let ran = server.advance(store, world, &mut self.rules);
            self.emitted.extend(ran.emitted().iter().map(|sound| (ran.tick(), *sound)));
        }
        let deliver = |player, packet: &[u8]| {
            let Some(seat) = seats.get_mut(&player) else { return };
            seat.sent.last_mut().unwrap().push(packet.into());
            seat.down.push(packet, *now, seat.weather, rng);
        };
        if now.is_multiple_of(self.ticks_per_send) {
            server.send(store, world, deliver).unwrap();
        }
        for seat in seats.values_mut().filter(|seat| !seat.is_stalled) {
            seat.down.take(*now).iter().for_each(|packet| seat.client.receive(packet).unwrap());
            seat.advance();
            if let Some(packet) = seat.client.packet() {
                seat.up.push(packet, *now, seat.weather, rng);
            }
        }
    }
}
