//! What the rollback driver adds to the restore and the captures that it needs.

use std::time::Duration;

use hecs::World;
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::rollback::{Driver, Effect, PlayerId, RollbackOptions, Step};
use tickback_allocations::count;
use tickback_benches::timing::{Lines, ratio, time};
use tickback_benches::workloads::{Bench, ENTITIES, Kind, SLOTS};

const LOCAL: PlayerId = PlayerId(0);
const REMOTE: PlayerId = PlayerId(1);
/// With the new tick, a frame has as many steps and captures as the standard rollback frame.
const RESIMULATED: u64 = SLOTS as u64 - 1;

pub fn print(lines: &Lines) {
    lines.print("driver_steady_allocations", || {
        let mut driven = Driven::new();
        count(|| (0..300).for_each(|_| _ = driven.frame()))
    });
    let against_bare = |hashes| {
        let (mut driven, mut bare) = (Driven::new(), Game::new());
        ratio(15, 20, || driven.frame(), || bare.bare_frame(hashes))
    };
    lines.print("driver_vs_bare_frame", || against_bare(Hashes::EveryTick));
    lines.print("driver_vs_bare_frame_one_hash", || against_bare(Hashes::FinalTick));
}

/// What a loop with no driver hashes. The standard rollback frame hashes every capture. The driver
/// hashes only final ticks, so `FinalTick` is the same work.
#[derive(Clone, Copy, PartialEq)]
enum Hashes {
    EveryTick,
    FinalTick,
}

#[derive(Clone)]
struct Sound(u32);

impl Effect for Sound {
    type Key = u32;

    fn key(&self) -> u32 {
        self.0
    }
}

struct Game(Bench);

impl Game {
    fn new() -> Self {
        Self(Bench::new(Kind::Standard, ENTITIES))
    }

    /// Only the newest tick churns, by 1%, and the next frame's restore undoes that.
    fn step(&mut self, is_new: bool) {
        if is_new {
            self.0.churn(1);
        }
    }

    /// The steps are not timed.
    fn bare_frame(&mut self, hashes: Hashes) -> Duration {
        let Bench { store, world, arena, tick, .. } = &mut self.0;
        *tick = tick.saturating_sub(RESIMULATED);
        let snapshot = arena.get(*tick).expect("the arena is full");
        let mut total = time(|| {
            _ = store.restore(world, snapshot, TransientPolicy::Keep).expect("it is sound")
        });
        for step in 0..=RESIMULATED {
            self.step(step == RESIMULATED);
            let is_hashed = hashes == Hashes::EveryTick || step == 0;
            total += if is_hashed { self.0.capture_and_hash_mut() } else { self.0.capture_mut() };
        }
        total
    }
}

/// The remote player's inputs are all late and all mispredicted.
struct Driven {
    driver: Driver<Hecs, u64, Sound>,
    store: Store,
    world: World,
    /// Its store and world are stand-ins, except during a step.
    game: Game,
}

impl Driven {
    fn new() -> Self {
        let (Game(Bench { mut store, mut world, .. }), game) = (Game::new(), Game::new());
        let bound = store.size_bound(&world).with_spare_entities(ENTITIES / 10);
        let options = RollbackOptions::default().with_bound(bound);
        let mut driver = Driver::new(&mut store, &mut world, options).expect("it fits");
        for player in [LOCAL, REMOTE] {
            driver.join(player, Tick(0)).expect("there is room");
        }
        let mut driven = Self { driver, store, world, game };
        // The game's own first spawns allocate in hecs.
        (0..2 * SLOTS).for_each(|_| _ = driven.frame());
        driven
    }

    /// All that the driver does in a frame, with the hash of the confirmed tick. The churn is not timed.
    fn frame(&mut self) -> Duration {
        let Self { driver, store, world, game } = self;
        let (now, mut churning) = (driver.tick(), Duration::ZERO);
        let step = |store: &mut Store, world: &mut World, step: &mut Step<u64, Sound>| {
            (0..4).for_each(|sound| step.emit(Sound(sound)));
            let mut exchange = |game: &mut Game| {
                std::mem::swap(&mut game.0.store, store);
                std::mem::swap(&mut game.0.world, world);
            };
            churning += time(|| {
                exchange(game);
                game.step(!step.is_resimulation());
                exchange(game);
            });
        };
        let total = time(|| {
            driver.add_input(LOCAL, now, Some(0)).expect("it is new");
            if let Some(late) = now.0.checked_sub(RESIMULATED) {
                driver.add_input(REMOTE, Tick(late), Some(late)).expect("it is new");
            }
            let advance = driver.advance(store, world, step).expect("it fits");
            assert!(now.0 < RESIMULATED || advance.resimulated_ticks() == RESIMULATED);
            advance.confirmed().last().and_then(|confirmed| confirmed.state_hash())
        });
        total - churning
    }
}
