//! The worlds that the benchmarks measure.

use std::time::Duration;

use hecs::{CommandBuffer, EntityBuilder, World};
use tickback::prelude::*;
use tickback::{Saved, StateHash};

use crate::timing::time;

pub const SLOTS: usize = 8;
pub const ENTITIES: usize = 10_000;
/// An id, a position and a velocity, and for half the entities each a rotation and a health.
pub const STANDARD_BYTES_PER_ENTITY: usize = 8 + 12 + 12 + (16 + 4) / 2;

#[derive(Debug, Clone, Copy, Persist)]
#[persist(name = "position")]
pub struct Position(pub [f32; 3]);

#[derive(Debug, Clone, Copy, Persist)]
#[persist(name = "velocity")]
pub struct Velocity(pub [f32; 3]);

#[derive(Debug, Clone, Copy, Persist)]
#[persist(name = "rotation")]
pub struct Rotation(pub [f32; 4]);

#[derive(Debug, Clone, Copy, Persist)]
#[persist(name = "health")]
pub struct Health(pub u32);

/// It has padding, a `bool`, an enum and an `Option`, so it is not plain.
#[derive(Debug, Clone, Copy, Persist)]
#[persist(name = "status")]
pub struct Status {
    pub stamina: f32,
    pub is_grounded: bool,
    pub stance: Stance,
    pub cooldown: Option<u16>,
}

#[derive(Debug, Clone, Copy, Persist)]
pub enum Stance {
    Standing,
    Crouching,
    Prone,
}

#[derive(Debug, Clone, Persist)]
#[persist(name = "name")]
pub struct Name(pub String);

#[derive(Debug, Clone, Persist)]
#[persist(name = "items")]
pub struct Items(pub Vec<u32>);

#[derive(Debug, Clone, Copy, Persist)]
struct Extra<const N: usize>(f32);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Four archetypes of plain components.
    Standard,
    /// Every entity also has a [`Status`].
    Mixed,
    /// A tenth of the entities also have a 24-byte [`Name`] and 8 [`Items`].
    Heap,
    /// The four archetypes, times the 64 combinations of six more 4-byte components: 256 archetypes,
    /// from a schema of 64 types.
    Fragmented,
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % end as u64) as usize
    }

    pub fn floats<const N: usize>(&mut self) -> [f32; N] {
        [(); N].map(|()| self.below(1 << 20) as f32 / 1024.0)
    }
}

#[inline]
pub fn advance((position, velocity): (&mut Position, &Velocity)) {
    position.0 = [0, 1, 2].map(|axis| position.0[axis] + velocity.0[axis] / 60.0);
}

pub fn schema(kind: Kind) -> Schema {
    let mut builder = Schema::builder()
        .component::<Position>()
        .component::<Velocity>()
        .component::<Rotation>()
        .component::<Health>();
    macro_rules! extras {
        ($($n:literal)*) => { $(builder = builder.component_as(Saved::<Extra<$n>>::named(concat!("extra", $n)));)* };
    }
    match kind {
        Kind::Standard => {}
        Kind::Mixed => builder = builder.component::<Status>(),
        Kind::Heap => builder = builder.component::<Name>().component::<Items>(),
        Kind::Fragmented => {
            extras!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29);
            extras!(30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59);
        }
    }
    builder.build().expect("the schema is sound")
}

/// Adds the components of the `number`th entity.
fn build(builder: &mut EntityBuilder, kind: Kind, number: usize, random: &mut Random) {
    builder.add(Position(random.floats())).add(Velocity(random.floats()));
    if number & 1 == 1 {
        builder.add(Rotation(random.floats()));
    }
    if number & 2 == 2 {
        builder.add(Health(100));
    }
    macro_rules! extras {
        ($($n:literal)*) => { $(if number >> (2 + $n) & 1 == 1 { builder.add(Extra::<$n>(1.0)); })* };
    }
    match kind {
        Kind::Mixed => {
            let stance = [Stance::Standing, Stance::Crouching, Stance::Prone][random.below(3)];
            let cooldown = (random.below(2) == 0).then_some(30);
            builder.add(Status {
                stamina: 1.0,
                is_grounded: random.below(2) == 0,
                stance,
                cooldown,
            });
        }
        Kind::Heap if (number / 4).is_multiple_of(10) => {
            builder.add(Name(format!("{number:024}"))).add(Items(vec![7; 8]));
        }
        Kind::Fragmented => {
            extras!(0 1 2 3 4 5);
        }
        _ => {}
    }
}

/// A warm world with a full arena.
pub struct Bench {
    pub world: World,
    pub store: Store,
    pub arena: Arena,
    /// The newest tick in the arena.
    pub tick: Tick,
    pub random: Random,
    kind: Kind,
    spawned: usize,
    restores: u64,
    builder: EntityBuilder,
    commands: CommandBuffer,
}

impl Bench {
    pub fn new(kind: Kind, entities: usize) -> Self {
        let (mut world, mut store) = (World::new(), Store::new(schema(kind), WorldId(1)));
        let (mut builder, mut random) = (EntityBuilder::new(), Random(1));
        for number in 0..entities {
            build(&mut builder, kind, number, &mut random);
            store.spawn(&mut world, builder.build());
        }
        let spare = if kind == Kind::Fragmented { 16 } else { entities / 10 };
        let mut bound = store.size_bound(&world).with_spare_entities(spare);
        if kind == Kind::Heap {
            bound = bound.with_spare_heap_bytes(spare * 56).with_parked_entities(spare);
        }
        store.warm_up(&mut world, bound);
        let (arena, commands) = (Arena::new(SLOTS, bound), CommandBuffer::new());
        let mut bench = Self {
            world,
            store,
            arena,
            tick: Tick(0),
            random,
            kind,
            spawned: entities,
            restores: 0,
            builder,
            commands,
        };
        (0..SLOTS).for_each(|_| _ = bench.capture());
        bench
    }

    pub fn newest(&self) -> &Snapshot {
        self.arena.get(self.tick).expect("the newest tick is held")
    }

    /// The bytes of the ids and the values, with no framing or padding.
    pub fn raw_bytes(&self) -> usize {
        let tables = self.newest().tables();
        tables
            .map(|table| {
                8 * table.len() + table.columns().map(|column| column.byte_len()).sum::<usize>()
            })
            .sum()
    }

    pub fn capture(&mut self) -> Duration {
        self.tick += 1;
        time(|| self.arena.capture(self.tick, &mut self.store, &self.world).expect("it fits"))
    }

    pub fn capture_and_hash(&mut self) -> Duration {
        self.tick += 1;
        time(|| {
            self.arena.capture_and_hash(self.tick, &mut self.store, &self.world).expect("it fits")
        })
    }

    pub fn capture_mut(&mut self) -> Duration {
        self.tick += 1;
        time(|| {
            self.arena.capture_mut(self.tick, &mut self.store, &mut self.world).expect("it fits")
        })
    }

    pub fn capture_and_hash_mut(&mut self) -> Duration {
        self.tick += 1;
        time(|| {
            self.arena
                .capture_and_hash_mut(self.tick, &mut self.store, &mut self.world)
                .expect("it fits")
        })
    }

    pub fn hash(&mut self) -> StateHash {
        self.store.state_hash(&self.world).expect("nothing is opaque")
    }

    /// Restores each slot in turn.
    pub fn restore(&mut self) -> Duration {
        self.restores += 1;
        self.restore_to(self.tick.saturating_sub(self.restores % SLOTS as u64))
    }

    pub fn restore_newest(&mut self) -> Duration {
        self.restore_to(self.tick)
    }

    fn restore_to(&mut self, tick: Tick) -> Duration {
        let snapshot = self.arena.get(tick).expect("the arena is full");
        time(|| {
            _ = self
                .store
                .restore(&mut self.world, snapshot, TransientPolicy::Keep)
                .expect("it is this world's")
        })
    }

    /// The `n`th persistent entity in query order.
    fn nth(&self, mut n: usize) -> PersistentId {
        for ids in self.world.archetypes().filter_map(|archetype| archetype.get::<&PersistentId>())
        {
            match ids.get(n) {
                Some(id) => return *id,
                None => n -= ids.len(),
            }
        }
        unreachable!("there are more than `n` entities")
    }

    fn churn_count(&self, percent: usize) -> usize {
        self.world.len() as usize * percent / 100
    }

    /// Despawns `percent` of the entities at random (the heap world parks them), and says how many.
    pub fn despawn_some(&mut self, percent: usize) -> usize {
        let count = self.churn_count(percent);
        self.despawn(count);
        count
    }

    fn despawn(&mut self, count: usize) {
        for _ in 0..count {
            let n = self.random.below(self.world.len() as usize);
            let id = self.nth(n);
            assert!(match self.kind {
                Kind::Heap => self.store.park(&mut self.world, id),
                _ => self.store.despawn(&mut self.world, id),
            });
        }
    }

    /// Half go through the store, and half through a command buffer.
    pub fn spawn_some(&mut self, count: usize) {
        for index in 0..count {
            self.spawned += 1;
            build(&mut self.builder, self.kind, self.spawned, &mut self.random);
            if index < count / 2 {
                self.store.spawn(&mut self.world, self.builder.build());
            } else {
                self.commands.spawn(self.builder.add(self.store.reserve_id()).build());
            }
        }
        self.commands.run_on(&mut self.world);
    }

    pub fn churn(&mut self, percent: usize) {
        let count = self.despawn_some(percent);
        self.spawn_some(count);
    }

    pub fn move_all(&mut self) {
        for body in self.world.query_mut::<(&mut Position, &Velocity)>() {
            advance(body);
        }
    }

    /// As in the live world, all move, and one in a thousand is despawned and another spawned.
    pub fn live_tick(&mut self) {
        let count = (self.world.len() as usize).div_ceil(1000);
        self.move_all();
        self.despawn(count);
        self.spawn_some(count);
    }

    /// Moves `percent` of the entities, picked at random.
    pub fn move_some(&mut self, percent: usize) {
        for _ in 0..self.churn_count(percent) {
            let n = self.random.below(self.world.len() as usize);
            let entity = self.store.entity(&self.world, self.nth(n)).expect("it is alive");
            let (position, velocity) = self
                .world
                .query_one_mut::<(&mut Position, &Velocity)>(entity)
                .expect("all have both");
            advance((position, velocity));
        }
    }

    /// One restore at 1% churn, then eight captures. The churn is not timed.
    pub fn rollback_frame(&mut self, hashes: bool) -> Duration {
        self.churn(1);
        self.restore()
            + (0..SLOTS)
                .map(|_| if hashes { self.capture_and_hash() } else { self.capture() })
                .sum()
    }

    /// A game's step: it despawns, spawns, looks up ids and iterates in id order.
    pub fn step(&mut self) -> u64 {
        self.churn(1);
        self.move_some(1);
        let order = self.store.in_id_order(&self.world);
        order.iter().fold(0, |digest, (id, entity)| {
            digest.rotate_left(1) ^ id.to_bits() ^ u64::from(entity.id())
        })
    }
}
