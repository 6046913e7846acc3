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
    players: Players,
    /// Rolls what the game must not depend on.
    noise: Dice,
    /// The second player's inputs that have not arrived.
    in_flight: VecDeque<(Tick, u8)>,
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
    pub fn new(order: QueryOrder) -> Self {
        let (mut store, mut world) = (game::new_store(order), World::new());
        let options = RollbackOptions::default().with_window(WINDOW);
        let mut driver = Driver::new(&mut store, &mut world, options).unwrap();
        PLAYERS.into_iter().for_each(|player| driver.join(player, Tick(0)).unwrap());
        Self {
            driver,
            store,
            world,
            straight: Straight::new(order),
            players: Players::new(),
            noise: Dice(3),
            in_flight: VecDeque::new(),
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
            let late = self.noise.below(WINDOW);
            self.receive_all_but(late as usize);
            self.run_frame(true);
        }
        self.receive_all_but(0);
        self.run_frame(false);
        assert_eq!(self.straight.tick, Tick(end));
        assert_eq!(self.store.state_hash(&self.world).unwrap().to_bits(), self.straight.hash);
        self.straight.hash
    }

    fn send_inputs(&mut self) {
        let (tick, inputs) = (self.driver.tick(), self.players.next_inputs());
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

/// Its dice roll nothing else, so the game does not depend on its rollbacks.
struct Players {
    dice: Dice,
    last: [u8; 2],
}

impl Players {
    fn new() -> Self {
        Self { dice: Dice(2), last: [0; 2] }
    }

    /// No player holds a taunt, so only a wrong prediction curses. In exact order, undoing the
    /// component set that this makes takes the cold path, however long the game has run.
    fn next_inputs(&mut self) -> [u8; 2] {
        self.last = self.last.map(|last| match self.dice.below(400) {
            0 if last != TAUNT => TAUNT,
            ..100 if last != TAUNT => last,
            _ => self.dice.below(TAUNT.into()) as u8,
        });
        self.last
    }
}

/// Plays the same game, but captures only where it rolls back, so that a build without optimisation
/// can afford it under emulation.
///
/// # Panics
/// If this target reaches another hash than the known one, in either order.
pub fn check_known_hashes() {
    for (order, known) in KNOWN_HASHES {
        let (store, world) = (&mut game::new_store(order), &mut World::new());
        let (mut players, mut noise) = (Players::new(), Dice(4));
        for _ in 0..KNOWN_TICK {
            if noise.below(64) == 0 {
                let snapshot = store.capture(world).unwrap();
                for _ in 0..=noise.below(WINDOW) {
                    game::step(store, world, Means::Tickback, [0, TAUNT], drop);
                }
                store.restore(world, &snapshot, TransientPolicy::Keep).unwrap();
            }
            game::step(store, world, Means::Tickback, players.next_inputs(), drop);
        }
        assert_eq!(store.state_hash(world).unwrap().to_bits(), known, "{order:?}");
    }
}
