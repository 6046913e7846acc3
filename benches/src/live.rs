//! The live frame: a rollback of eight ticks in a game that really runs.

use std::hint::black_box;
use std::time::Duration;

use tickback::Tick;

use crate::timing::time;
use crate::workloads::{ENTITIES, Random};

/// How many ticks a frame rolls back.
const DEPTH: u64 = 8;
/// The ticks that a frame runs, and the states that are kept.
pub const WINDOW: usize = DEPTH as usize + 1;
pub const STATUS_KINDS: usize = 10;

/// A world, and what happens in it on every tick besides all entities moving.
#[derive(Debug, Clone, Copy)]
pub struct Scene {
    pub entities: usize,
    /// How many entities are despawned at random, and how many spawned.
    pub churn: usize,
    /// How many entities gain a status component, which lasts 60 to 300 ticks.
    pub afflictions: usize,
    /// Entities that stand still. One at random changes, and on every tenth tick one is despawned.
    pub walls: usize,
    /// One-byte tiles in a resource, of which ten at random change.
    pub tiles: usize,
}

impl Scene {
    pub const LIVE: Self =
        Self { entities: ENTITIES, churn: 10, afflictions: 0, walls: 0, tiles: 0 };
    pub const BUSY: Self = Self { churn: 100, ..Self::LIVE };
    pub const SMALL: Self = Self { entities: 200, churn: 1, ..Self::LIVE };
    pub const STATUS: Self = Self { afflictions: 20, ..Self::LIVE };
    pub const ACTORS: Self = Self { entities: 1_000, ..Self::SMALL };
    pub const SCENERY: Self = Self { walls: 100_000, ..Self::ACTORS };
    pub const GRID: Self = Self { tiles: 4_000_000, ..Self::ACTORS };
}

/// A scene on one ECS, under one way of rolling it back. `nth` counts entities in any order.
pub trait Game {
    /// Spawns an entity with a rotation if bit 0 of `shape` is set, and a health if bit 1 is.
    fn spawn(&mut self, shape: usize, random: &mut Random);
    fn despawn(&mut self, nth: usize);
    fn move_all(&mut self);

    fn afflict(&mut self, nth: usize, kind: usize, until: Tick) {
        unimplemented!("this game has no status {kind} to give entity {nth} until {until}");
    }

    /// Removes the statuses that last until `now`.
    fn expire(&mut self, now: Tick) {
        unimplemented!("this game has no statuses to end at {now}");
    }

    /// Spawns a position and a shape, after all that moves.
    fn spawn_wall(&mut self, _random: &mut Random) {
        unimplemented!("this game has no walls");
    }

    /// Gives a wall this shape, or despawns it.
    fn change_wall(&mut self, nth: usize, shape: Option<[f32; 4]>) {
        unimplemented!("this game has no wall {nth} to make {shape:?}");
    }

    fn change_tile(&mut self, nth: usize) {
        unimplemented!("this game has no tile {nth}");
    }

    /// Called once, when the scene's entities exist.
    fn prepare(&mut self) {}
    fn save(&mut self, tick: Tick);
    fn load(&mut self, tick: Tick);
}

/// The slot of `tick`, for a game that keeps its states in a ring.
pub fn slot(tick: Tick) -> usize {
    tick.0 as usize % WINDOW
}

/// Plays a game frame by frame. The random numbers never roll back, so each resimulation is another
/// branch.
pub struct Frames<G> {
    pub game: G,
    scene: Scene,
    tick: Tick,
    random: Random,
}

impl<G: Game> Frames<G> {
    /// Fills the world, and plays until the window is full.
    pub fn new(game: G, scene: Scene) -> Self {
        let mut frames = Self::unprepared(game, scene);
        frames.prepare();
        frames
    }

    /// Only fills the world.
    pub fn unprepared(mut game: G, scene: Scene) -> Self {
        let mut random = Random(1);
        (0..scene.entities).for_each(|shape| game.spawn(shape, &mut random));
        (0..scene.walls).for_each(|_| game.spawn_wall(&mut random));
        Self { game, scene, tick: Tick(0), random }
    }

    pub fn prepare(&mut self) {
        self.game.prepare();
        self.game.save(Tick(0));
        (0..DEPTH).for_each(|_| self.advance());
    }

    /// Plays and saves one tick, with no rollback.
    pub fn advance(&mut self) {
        self.step();
        self.game.save(self.tick);
    }

    /// Plays one tick, and returns the next.
    pub fn step(&mut self) -> Tick {
        let Self { game, scene, tick, random } = self;
        game.move_all();
        (0..scene.churn).for_each(|gone| game.despawn(random.below(scene.entities - gone)));
        (0..scene.churn).for_each(|_| game.spawn(random.below(4), random));
        if scene.afflictions > 0 {
            game.expire(*tick);
        }
        for _ in 0..scene.afflictions {
            let until = *tick + 60 + random.below(241) as u64;
            game.afflict(random.below(scene.entities), random.below(STATUS_KINDS), until);
        }
        if scene.walls > 0 {
            let standing = scene.walls - tick.0 as usize / 10;
            game.change_wall(random.below(standing), Some(random.floats()));
            if tick.0 % 10 == 9 {
                game.change_wall(random.below(standing), None);
            }
        }
        (0..scene.tiles.min(10)).for_each(|_| game.change_tile(random.below(scene.tiles)));
        *tick += 1;
        *tick
    }

    /// Plays a frame, and adds up what `measure` says of its load and of each of its saves.
    pub fn measure<T: std::iter::Sum>(&mut self, measure: impl Fn(&mut dyn FnMut()) -> T) -> T {
        self.tick = self.tick.saturating_sub(DEPTH);
        let load = measure(&mut || self.game.load(self.tick));
        let saves = (0..WINDOW).map(|_| {
            self.step();
            measure(&mut || self.game.save(self.tick))
        });
        [load].into_iter().chain(saves).sum()
    }

    /// Plays a frame, and returns its time without the steps'.
    pub fn frame(&mut self) -> Duration {
        self.measure(|work| time(work))
    }
}

/// The baseline: a frame's copies of one block.
pub struct MemcpyFrames {
    live: Vec<f32>,
    saved: [Vec<f32>; WINDOW],
    oldest: usize,
}

impl MemcpyFrames {
    pub fn new(bytes: usize) -> Self {
        let block = || vec![1.0; bytes / size_of::<f32>()];
        Self { live: block(), saved: [(); WINDOW].map(|()| block()), oldest: 0 }
    }

    pub fn frame(&mut self) -> Duration {
        let Self { live, saved, oldest } = self;
        let mut total = time(|| black_box(&mut *live).copy_from_slice(&saved[*oldest]));
        *oldest = (*oldest + 1) % WINDOW;
        for age in 0..WINDOW {
            // Positions and velocities are each two sevenths of the standard world.
            let moving = live.len() * 2 / 7;
            let (positions, velocities) = live.split_at_mut(moving);
            positions.iter_mut().zip(velocities).for_each(|(at, speed)| *at += *speed / 60.0);
            total += time(|| black_box(&mut saved[(*oldest + age) % WINDOW]).copy_from_slice(live));
        }
        total
    }
}

/// Calls a macro with the number of each kind of status.
#[macro_export]
macro_rules! for_each_status {
    ($apply:ident) => {
        $crate::for_each_status!($apply: 0 1 2 3 4 5 6 7 8 9)
    };
    ($apply:ident: $($kind:literal)*) => {{ $($apply!($kind);)* }};
}
