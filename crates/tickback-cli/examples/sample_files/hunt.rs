//! A small game of wolves and sheep, and recordings of it.

use std::error::Error;
use std::path::Path;

use hecs::World;
use tickback::prelude::*;
use tickback::replay::{RecordOptions, Recorder};

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A player's name that would do harm if it were taken for markup or for terminal codes.
pub const HOSTILE: &str = "<img src=x onerror=alert(1)>\u{1b}[2J\u{9b}0m\u{202e}";
/// From the state of this tick on, the faulty peer differs.
pub const FAULT: Tick = Tick(250);

#[derive(Clone, Copy, Persist)]
#[persist(name = "position")]
struct Position {
    x: f32,
    y: f32,
}

#[derive(Persist)]
#[persist(name = "wolf")]
struct Wolf {
    name: String,
    prey: Option<PersistentId>,
    stamina: f32,
    meals: u32,
}

#[derive(Persist)]
#[persist(name = "sheep")]
struct Sheep {
    wool: u8,
}

#[derive(Persist)]
#[persist(name = "clock")]
struct Clock {
    ticks: u64,
}

pub struct Hunt {
    pub world: World,
    pub store: Store,
    is_faulty: bool,
}

impl Hunt {
    /// The wolves get the ids 1 to 3, and the sheep those after.
    pub fn new(sheep: u32, is_faulty: bool) -> Result<Self> {
        let schema = Schema::builder()
            .component::<Position>()
            .component::<Wolf>()
            .component::<Sheep>()
            .resource::<Clock>()
            .build()?;
        let (mut world, mut store) = (World::new(), Store::new(schema, WorldId(1)));
        store.insert_resource(Clock { ticks: 0 })?;
        for (name, x) in [("Akela", 5.0), ("Raksha", 50.0), (HOSTILE, 95.0)] {
            store.spawn(
                &mut world,
                (
                    Position { x, y: 0.0 },
                    Wolf { name: name.into(), prey: None, stamina: 100.0, meals: 0 },
                ),
            );
        }
        for number in 0..sheep {
            let [x, y] = [7919, 104_729].map(|prime: u32| {
                ((number * 31 + 7).wrapping_pow(2).wrapping_mul(prime) % 9973) as f32 / 100.0
            });
            store.spawn(&mut world, (Position { x, y }, Sheep { wool: number as u8 }));
        }
        Ok(Self { world, store, is_faulty })
    }

    /// Returns a sheep that was caught.
    pub fn step(&mut self) -> Result<Option<PersistentId>> {
        self.store.resource_mut::<Clock>()?.ticks += 1;
        let now = self.store.resource::<Clock>()?.ticks;
        let flock: Vec<_> = self
            .world
            .query_mut::<(&PersistentId, &Position)>()
            .with::<&Sheep>()
            .into_iter()
            .map(|(id, at)| (*id, *at))
            .collect();
        let mut caught = None;
        for (at, wolf) in self.world.query_mut::<(&mut Position, &mut Wolf)>() {
            let distance = |to: &Position| {
                ((to.x - at.x) * (to.x - at.x) + (to.y - at.y) * (to.y - at.y)).sqrt()
            };
            let Some((id, to)) =
                flock.iter().min_by(|a, b| distance(&a.1).total_cmp(&distance(&b.1)))
            else {
                continue;
            };
            let (gap, speed) = (distance(to), wolf.stamina / 500.0);
            wolf.prey = Some(*id);
            // The fault: one peer tires its wolves by a setting that the other does not have.
            wolf.stamina -=
                if self.is_faulty && now >= FAULT.0 && wolf.name == "Raksha" { 0.5 } else { 0.25 };
            if gap > speed {
                *at = Position {
                    x: at.x + (to.x - at.x) / gap * speed,
                    y: at.y + (to.y - at.y) / gap * speed,
                };
            } else if caught.is_none() {
                (wolf.stamina, wolf.meals, wolf.prey, caught) =
                    (100.0, wolf.meals + 1, None, Some(*id));
            }
        }
        caught.inspect(|id| _ = self.store.despawn(&mut self.world, *id));
        Ok(caught)
    }

    /// Moves one sheep in a hundred, and nothing else.
    pub fn graze(&mut self, tick: u64) {
        let flock = self.world.query_mut::<&mut Position>().with::<&Sheep>().into_iter();
        flock.skip(tick as usize % 100).step_by(100).for_each(|at| at.x += 0.01);
    }

    /// Records the ticks up to `last` as outcomes. Each catch is an event.
    pub fn record_outcomes(mut self, path: &Path, last: u64) -> Result<()> {
        let mut recorder = Recorder::create(
            path,
            &self.store,
            RecordOptions::new("hunt 1.0").with_checkpoint_interval(60),
        )?;
        for key in ["start", HOSTILE] {
            recorder.keyed(key).record_outcome(Tick(0), &mut self.store, &self.world)?;
        }
        for tick in (1..=last).map(Tick) {
            match self.step()? {
                Some(id) => recorder.keyed(&format!("caught {id}")).record_outcome(
                    tick,
                    &mut self.store,
                    &self.world,
                )?,
                None => recorder.record_outcome(tick, &mut self.store, &self.world)?,
            };
        }
        recorder.finish()?;
        Ok(())
    }

    /// Records the ticks up to `last` as inputs, of which `input` gives one a tick.
    pub fn record_inputs(
        mut self,
        path: &Path,
        last: u64,
        input: impl Fn(u64) -> u8,
    ) -> Result<()> {
        let options = RecordOptions::new("hunt 1.0")
            .with_inputs::<u8>()
            .with_checkpoint_interval(100)
            .with_hash_interval(20);
        let mut recorder = Recorder::create(path, &self.store, options)?;
        for tick in 0..last {
            recorder.record_tick(Tick(tick), &mut self.store, &self.world)?;
            recorder.record_input(Tick(tick), &input(tick))?;
            self.step()?;
        }
        recorder.record_tick(Tick(last), &mut self.store, &self.world)?;
        recorder.finish()?;
        Ok(())
    }
}
