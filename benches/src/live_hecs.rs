//! The live scenes on hecs, under Tickback.

use std::hint::black_box;

use hecs::{Entity, World};
use tickback::prelude::*;
use tickback::{OverflowPolicy, Saved};

use crate::for_each_status;
use crate::live::{Frames, Game, Scene, WINDOW};
use crate::workloads::{Health, Position, Random, Rotation, Velocity};

/// The tick until which it lasts.
#[derive(Persist)]
struct Status<const KIND: usize>(u32);

pub struct HecsGame {
    pub world: World,
    pub store: Store,
    arena: Option<Arena>,
    hashes: bool,
    cured: Vec<Entity>,
}

impl HecsGame {
    /// It declares no archetype.
    pub fn new(scene: Scene) -> Self {
        let mut schema = Schema::builder().component::<Position>().component::<Velocity>();
        schema = schema.component::<Rotation>().component::<Health>();
        macro_rules! register {
            ($kind:literal) => {
                schema =
                    schema.component_as(Saved::<Status<$kind>>::named(concat!("status", $kind)))
            };
        }
        if scene.afflictions > 0 {
            for_each_status!(register);
        }
        let store = Store::new(schema.build().expect("the schema is sound"), WorldId(1));
        Self { world: World::new(), store, arena: None, hashes: true, cured: Vec::new() }
    }

    pub fn frames(scene: Scene) -> Frames<Self> {
        Frames::new(Self::new(scene), scene)
    }

    pub fn by_id(self) -> Self {
        Self { store: self.store.with_order(QueryOrder::ById), ..self }
    }

    pub fn without_hashes(self) -> Self {
        Self { hashes: false, ..self }
    }

    /// The size of the newest snapshot.
    pub fn snapshot_bytes(&self) -> usize {
        let newest = self.arena.as_ref().and_then(|arena| arena.iter().next_back());
        newest.expect("the game has been saved").1.byte_len()
    }

    fn nth(&self, mut nth: usize) -> Entity {
        for archetype in self.world.archetypes() {
            if nth < archetype.len() as usize {
                let id = archetype.get::<&PersistentId>().expect("all are persistent")[nth];
                return self.store.entity(&self.world, id).expect("it is alive");
            }
            nth -= archetype.len() as usize;
        }
        unreachable!("there are more than `nth` entities")
    }
}

#[inline]
pub fn advance((position, velocity): (&mut Position, &Velocity)) {
    position.0 = [0, 1, 2].map(|axis| position.0[axis] + velocity.0[axis] / 60.0);
}

impl Game for HecsGame {
    fn spawn(&mut self, shape: usize, random: &mut Random) {
        let Self { world, store, .. } = self;
        let (at, speed) = (Position(random.floats()), Velocity(random.floats()));
        match shape % 4 {
            0 => store.spawn(world, (at, speed)),
            1 => store.spawn(world, (at, speed, Rotation(random.floats()))),
            2 => store.spawn(world, (at, speed, Health(100))),
            _ => store.spawn(world, (at, speed, Rotation(random.floats()), Health(100))),
        };
    }

    fn despawn(&mut self, nth: usize) {
        self.world.despawn(self.nth(nth)).expect("it is alive");
    }

    fn move_all(&mut self) {
        self.world.query_mut::<(&mut Position, &Velocity)>().into_iter().for_each(advance);
    }

    fn afflict(&mut self, nth: usize, kind: usize, until: Tick) {
        let entity = self.nth(nth);
        macro_rules! insert {
            ($kind:literal) => {
                if kind == $kind {
                    self.world
                        .insert_one(entity, Status::<$kind>(until.0 as u32))
                        .expect("it is alive");
                }
            };
        }
        for_each_status!(insert);
    }

    fn expire(&mut self, now: Tick) {
        macro_rules! remove {
            ($kind:literal) => {
                let all = self.world.query_mut::<(Entity, &Status<$kind>)>().into_iter();
                let over = all.filter(|(_, status)| u64::from(status.0) <= now.0);
                self.cured.extend(over.map(|(entity, _)| entity));
                for entity in self.cured.drain(..) {
                    self.world.remove_one::<Status<$kind>>(entity).expect("it has one");
                }
            };
        }
        for_each_status!(remove);
    }

    /// Slots may grow, as a driver's do.
    fn prepare(&mut self) {
        let spare = self.world.len() as usize / 10;
        let bound = self.store.size_bound(&self.world).with_spare_entities(spare);
        self.store.warm_up(&mut self.world, bound);
        self.arena = Some(Arena::new(WINDOW, bound).with_overflow(OverflowPolicy::GrowTo(1 << 30)));
    }

    fn save(&mut self, tick: Tick) {
        let Self { arena, store, world, hashes, .. } = self;
        let arena = arena.as_mut().expect("it is prepared");
        if *hashes {
            black_box(arena.capture_and_hash_mut(tick, store, world).expect("it fits"));
        } else {
            arena.capture_mut(tick, store, world).expect("it fits");
        }
    }

    fn load(&mut self, tick: Tick) {
        let arena = self.arena.as_ref().expect("it is prepared");
        let snapshot = arena.get(tick).expect("it is in the window");
        self.store.restore(&mut self.world, snapshot, TransientPolicy::Keep).expect("it is sound");
    }
}
