//! A small game under random rollbacks, beside a world that never rolls back.
#![allow(missing_docs)]

mod game;

use std::collections::VecDeque;

use hecs::World;
use tickback::prelude::*;
use tickback::rollback::{Driver, EffectStatus, PlayerId, RollbackOptions, Step};

use crate::game::{Death, Dice, Means, TAUNT};

/// After so many ticks, every target must have the hash in [`KNOWN_HASHES`].
pub const KNOWN_TICK: u64 = 10_000;
pub const KNOWN_HASHES: [(QueryOrder, u64); 2] =
    [(QueryOrder::Exact, 0x9524_879d_38a6_fdc7), (QueryOrder::ById, 0xb9b1_102e_4f0c_e74a)];

const PLAYERS: [PlayerId; 2] = [PlayerId(0), PlayerId(1)];
const WINDOW: u32 = 8;

/// What has happened so far, so that a test can tell that it was put to the test.
#[derive(Debug, Clone, Copy, Default)]
pub struct Counts {
    pub rollbacks: u64,
    pub resimulated_ticks: u64,
    pub cold_paths: u64,
    pub deaths: u64,
}

pub struct Soak {
    driver: Driver<tickback::hecs_0_11::Hecs, u8, Death>,
    store: Store,
    world: World,
    straight: Straight,
    /// Rolls the inputs, and nothing else, so that the game does not depend on the lag.
    players: Dice,
    /// Rolls what the game must not depend on.
    noise: Dice,
    last_inputs: [u8; 2],
    /// The second player's inputs that have not arrived.
    in_flight: VecDeque<(Tick, u8)>,
    /// On one frame in so many, inputs start to be late.
    lag_one_in: u32,
    counts: Counts,
}

/// The world that never rolls back. It is never captured either.
struct Straight {
    store: Store,
    world: World,
    tick: Tick,
    hash: u64,
}

impl Soak {
    /// The states do not depend on `lag_one_in`, but the rollbacks do: 1 makes the most.
    pub fn new(order: QueryOrder, lag_one_in: u32) -> Self {
        let (mut store, mut world) = (game::new_store(order), World::new());
        let options = RollbackOptions::default().with_window(WINDOW);
        let mut driver = Driver::new(&mut store, &mut world, options).unwrap();
        PLAYERS.into_iter().for_each(|player| driver.join(player, Tick(0)).unwrap());
        Self {
            driver,
            store,
            world,
            straight: Straight::new(order),
            players: Dice(2),
            noise: Dice(3),
            last_inputs: [0; 2],
            in_flight: VecDeque::new(),
            lag_one_in,
            counts: Counts::default(),
        }
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// Plays until `end` ticks are final, and returns the hash after them.
    ///
    /// # Panics
    /// At the first final tick whose hash or deaths are not those of the straight world.
    pub fn play_until(&mut self, end: u64) -> u64 {
        while self.driver.tick().0 < end {
            self.send_inputs();
            let is_lagging = self.in_flight.len() > 1 || self.noise.below(self.lag_one_in) == 0;
            let late = if is_lagging { self.noise.below(WINDOW) } else { 0 };
            self.receive_all_but(late as usize);
            self.run_frame(true);
        }
        self.receive_all_but(0);
        self.run_frame(false);
        assert_eq!(self.straight.tick, Tick(end));
        assert_eq!(self.store.state_hash(&self.world).unwrap().to_bits(), self.straight.hash);
        self.straight.hash
    }

    /// No player holds a taunt, so only a wrong prediction curses. In exact order, undoing the
    /// component set that this makes takes the cold path, however long the game has run.
    fn send_inputs(&mut self) {
        let inputs = self.last_inputs.map(|last| match self.players.below(400) {
            0 if last != TAUNT => TAUNT,
            ..100 if last != TAUNT => last,
            _ => self.players.below(TAUNT.into()) as u8,
        });
        self.last_inputs = inputs;
        let tick = self.driver.tick();
        self.driver.add_input(PLAYERS[0], tick, Some(inputs[0])).unwrap();
        self.in_flight.push_back((tick, inputs[1]));
    }

    fn receive_all_but(&mut self, late: usize) {
        for (tick, input) in self.in_flight.drain(..self.in_flight.len().saturating_sub(late)) {
            self.driver.add_input(PLAYERS[1], tick, Some(input)).unwrap();
        }
    }

    fn run_frame(&mut self, runs_new_tick: bool) {
        let Self { driver, store, world, straight, counts, .. } = self;
        let step = |store: &mut Store, world: &mut World, step: &mut Step<u8, Death>| {
            let inputs = PLAYERS.map(|player| step.inputs().get(player).copied().unwrap_or(0));
            game::step(store, world, Means::Tickback, inputs, |death| step.emit(death));
        };
        let advance = match runs_new_tick {
            true => driver.advance(store, world, step).unwrap(),
            false => driver.settle(store, world, step).unwrap(),
        };
        assert!(!advance.is_waiting());
        if advance.rolled_back_to().is_some() {
            counts.rollbacks += 1;
            counts.resimulated_ticks += advance.resimulated_ticks();
            counts.cold_paths += u64::from(store.last_restore().ran_cold_path());
        }

        let mut expected = Vec::new();
        for confirmed in advance.confirmed() {
            let hash = confirmed.state_hash().expect("the driver captures every tick").to_bits();
            assert_eq!((confirmed.tick(), hash), (straight.tick, straight.hash));
            let inputs = PLAYERS.map(|player| *confirmed.inputs().get(player).unwrap());
            straight.step(inputs, &mut expected);
        }
        let confirmed = advance.effects().iter().filter(|it| it.status == EffectStatus::Confirmed);
        let mut deaths = Vec::from_iter(confirmed.map(|event| (event.tick, event.effect)));
        deaths.sort_unstable();
        expected.sort_unstable();
        assert_eq!(deaths, expected);
        counts.deaths += deaths.len() as u64;

        game::draw(world, store.order(), &mut self.noise);
    }
}

impl Straight {
    fn new(order: QueryOrder) -> Self {
        let (mut store, world) = (game::new_store(order), World::new());
        let hash = store.state_hash(&world).unwrap().to_bits();
        Self { store, world, tick: Tick(0), hash }
    }

    fn step(&mut self, inputs: [u8; 2], deaths: &mut Vec<(Tick, Death)>) {
        let Self { store, world, tick, hash } = self;
        game::step(store, world, Means::Plain, inputs, |death| deaths.push((*tick, death)));
        *hash = store.state_hash(world).unwrap().to_bits();
        tick.0 += 1;
    }
}

/// With few rollbacks, so that a build without optimisation can afford it under emulation.
///
/// # Panics
/// If this target reaches another hash than the known one, in either order.
pub fn check_known_hashes() {
    for (order, known) in KNOWN_HASHES {
        let mut soak = Soak::new(order, 100);
        assert_eq!(soak.play_until(KNOWN_TICK), known, "{order:?}");
        assert!(soak.counts().rollbacks > 100, "{:?}", soak.counts());
    }
}
