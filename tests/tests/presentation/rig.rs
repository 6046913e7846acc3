//! A world whose state a test dictates tick by tick, and a game that really runs.

use std::time::Duration;

use hecs::World;
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::presentation::{PresentOptions, Presenter};
use tickback::rollback::{PlayerId, Step};

pub const HALF_LIFE: Duration = Duration::from_millis(100);
pub const NO_TIME: Duration = Duration::ZERO;
pub const TICK: Duration = Duration::from_millis(16);

#[derive(Persist)]
pub struct Place(pub f32);

#[derive(Persist)]
pub struct Warps(pub u32);

#[derive(Persist)]
pub struct Runner(pub PlayerId);

pub fn new_store() -> Store {
    let schema = Schema::builder().component::<Place>().component::<Warps>().component::<Runner>();
    Store::new(schema.build().unwrap(), WorldId(1)).with_order(QueryOrder::ById)
}

pub fn new_presenter(store: &Store, options: PresentOptions) -> Presenter<Hecs, f32> {
    Presenter::new(store, |place: &Place| place.0, options)
        .and_then(|presenter| presenter.with_teleport_count(|warps: &Warps| warps.0))
        .unwrap()
}

pub fn id(number: u64) -> PersistentId {
    PersistentId::derived("thing", number)
}

/// Each player's runner moves by its input.
pub fn race(store: &mut Store, world: &mut World, step: &mut Step<i8>) {
    for player in step.inputs().joined() {
        store.spawn_with_id(world, id(player.0.into()), (Runner(player), Place(0.0))).unwrap();
    }
    for (runner, place) in world.query_mut::<(&Runner, &mut Place)>() {
        place.0 += f32::from(step.inputs().get(runner.0).copied().unwrap_or(0));
    }
}

pub struct Rig {
    pub store: Store,
    pub world: World,
    pub presenter: Presenter<Hecs, f32>,
}

impl Rig {
    pub fn new(options: PresentOptions) -> Self {
        let store = new_store();
        Self { presenter: new_presenter(&store, options), store, world: World::new() }
    }

    /// Entity 0 has gone 10 a tick, to 50 at tick 5, and has been drawn halfway through the last.
    pub fn moving(options: PresentOptions) -> Self {
        let mut rig = Self::new(options);
        for tick in 0..=5 {
            rig.reach(tick, &[(0, 10.0 * tick as f32)]);
            rig.draw(0.5, TICK);
        }
        rig
    }

    /// Leaves exactly these entities, by number and place.
    pub fn set(&mut self, things: &[(u64, f32)]) {
        let present: Vec<_> =
            self.world.query_mut::<&PersistentId>().into_iter().copied().collect();
        for gone in present.into_iter().filter(|it| things.iter().all(|thing| id(thing.0) != *it)) {
            self.store.despawn(&mut self.world, gone);
        }
        for &(number, place) in things {
            match self.store.entity(&self.world, id(number)) {
                Some(entity) => self.world.insert_one(entity, Place(place)).unwrap(),
                None => {
                    self.store.spawn_with_id(&mut self.world, id(number), (Place(place),)).unwrap();
                }
            }
        }
    }

    pub fn set_warps(&mut self, number: u64, warps: u32) {
        let entity = self.store.entity(&self.world, id(number)).unwrap();
        self.world.insert_one(entity, Warps(warps)).unwrap();
    }

    /// A step ends with these entities. Ticks count from 100, so that 0 has one before it.
    pub fn reach(&mut self, tick: u64, things: &[(u64, f32)]) {
        self.set(things);
        self.presenter.after_step(&self.store, &self.world, Tick(99 + tick));
    }

    /// An authority's state has these entities.
    pub fn restore(&mut self, tick: u64, things: &[(u64, f32)]) {
        self.set(things);
        self.presenter.after_restore(&self.store, &self.world, Tick(100 + tick));
    }

    /// Where entity 0 is drawn.
    pub fn draw(&mut self, fraction: f32, elapsed: Duration) -> Option<f32> {
        self.presenter.update(fraction, elapsed);
        self.drawn(0)
    }

    pub fn drawn(&self, number: u64) -> Option<f32> {
        self.presenter.get(id(number)).copied()
    }
}

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, end: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) % end
    }
}
