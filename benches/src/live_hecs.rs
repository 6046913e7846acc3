//! The live scenes on hecs, under Tickback.

use std::hint::black_box;
use std::iter::{repeat_n, repeat_with};

use hecs::{Entity, World};
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::{OverflowPolicy, Paged, Saved, SchemaBuilder};

use crate::for_each_status;
use crate::live::{Frames, Game, Scene, WINDOW};
use crate::workloads::{Health, Position, Random, Rotation, Velocity, advance};

/// The tick until which it lasts.
#[derive(Persist)]
struct Status<const KIND: usize>(u32);

#[derive(Persist)]
struct Shape([f32; 4]);

#[derive(Persist)]
struct Grid(Paged<u8>);

#[derive(Persist)]
struct Target<T>(T);

/// How every entity refers to another.
#[derive(Clone, Copy)]
pub enum Reference {
    Id,
    Handle,
}

pub struct HecsGame {
    pub world: World,
    pub store: Store,
    arena: Option<Arena>,
    hashes: bool,
    counts_on_sharing: bool,
    cured: Vec<Entity>,
    targets: Option<(Reference, Random)>,
}

impl HecsGame {
    /// It declares no archetype.
    pub fn new(scene: Scene) -> Self {
        Self::with_schema(scene, Schema::builder())
    }

    /// It declares that its walls seldom change.
    pub fn declared(scene: Scene) -> Self {
        match scene.walls {
            0 => Self::new(scene),
            _ => Self::with_schema(scene, Schema::builder().seldom_changed_entities::<Shape>()),
        }
    }

    /// Every entity has a target, chosen at random when it is spawned. On each spawn one other
    /// entity takes a new target too. Those whose target has gone keep the dead reference.
    pub fn with_targets(scene: Scene, reference: Reference) -> Self {
        let schema = match reference {
            Reference::Id => Schema::builder().component::<Target<PersistentId>>(),
            Reference::Handle => Schema::builder().component::<Target<Entity>>(),
        };
        Self { targets: Some((reference, Random(5))), ..Self::with_schema(scene, schema) }
    }

    fn aim(&mut self, holder: Entity) {
        let Some((reference, random)) = &mut self.targets else { return };
        let (reference, nth) = (*reference, random.below(self.world.len() as usize));
        let target = self.nth(nth);
        let id = self.store.id(&self.world, target).expect("all are persistent");
        let inserted = match reference {
            Reference::Id => self.world.insert_one(holder, Target(id)),
            Reference::Handle => self.world.insert_one(holder, Target(target)),
        };
        inserted.expect("it is alive");
    }

    fn with_schema(scene: Scene, mut schema: SchemaBuilder<Hecs>) -> Self {
        schema = schema.component::<Position>().component::<Velocity>();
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
        if scene.walls > 0 {
            schema = schema.component::<Shape>();
        }
        if scene.tiles > 0 {
            schema = schema.resource::<Grid>();
        }
        let mut store = Store::new(schema.build().expect("the schema is sound"), WorldId(1));
        if scene.tiles > 0 {
            // Runs of one of 16 kinds of tile, 16 long on average.
            let mut random = Random(4);
            let runs = repeat_with(|| repeat_n(random.below(16) as u8, 1 + random.below(31)));
            let grid = Grid(runs.flatten().take(scene.tiles).collect());
            store.insert_resource(grid).expect("it is registered");
        }
        Self {
            world: World::new(),
            store,
            arena: None,
            hashes: true,
            counts_on_sharing: false,
            cured: Vec::new(),
            targets: None,
        }
    }

    pub fn frames(scene: Scene) -> Frames<Self> {
        Frames::new(Self::new(scene), scene)
    }

    pub fn by_id(self) -> Self {
        Self { store: self.store.with_order(QueryOrder::ById), ..self }
    }

    pub fn sharing(self) -> Self {
        Self { counts_on_sharing: true, ..self }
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

impl Game for HecsGame {
    fn spawn(&mut self, shape: usize, random: &mut Random) {
        let Self { world, store, .. } = self;
        let (at, speed) = (Position(random.floats()), Velocity(random.floats()));
        let id = match shape % 4 {
            0 => store.spawn(world, (at, speed)),
            1 => store.spawn(world, (at, speed, Rotation(random.floats()))),
            2 => store.spawn(world, (at, speed, Health(100))),
            _ => store.spawn(world, (at, speed, Rotation(random.floats()), Health(100))),
        };
        if let Some((_, random)) = &mut self.targets {
            let other = random.below(self.world.len() as usize);
            let new = self.store.entity(&self.world, id).expect("it is alive");
            [new, self.nth(other)].into_iter().for_each(|holder| self.aim(holder));
        }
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

    fn spawn_wall(&mut self, random: &mut Random) {
        self.store.spawn(&mut self.world, (Position(random.floats()), Shape(random.floats())));
    }

    fn change_wall(&mut self, nth: usize, shape: Option<[f32; 4]>) {
        let Self { world, store, .. } = self;
        let walls = world.archetypes().find(|archetype| archetype.has::<Shape>());
        let id =
            walls.and_then(|walls| Some(walls.get::<&PersistentId>()?[nth])).expect("it has walls");
        let wall = store.entity_to_change(world, id).expect("it is alive");
        match shape {
            Some(shape) => world.get::<&mut Shape>(wall).expect("it is a wall").0 = shape,
            None => world.despawn(wall).expect("it is alive"),
        }
    }

    fn change_tile(&mut self, nth: usize) {
        self.store.resource_mut::<Grid>().expect("it has a grid").0[nth] ^= 1;
    }

    /// Slots may grow, as a driver's do.
    fn prepare(&mut self) {
        let spare = self.world.query_mut::<&Velocity>().into_iter().len() / 10;
        let bound = self.store.size_bound(&self.world).with_spare_entities(spare);
        self.store.warm_up(&mut self.world, bound);
        let new = if self.counts_on_sharing { Arena::sharing } else { Arena::new };
        self.arena = Some(new(WINDOW, bound).with_overflow(OverflowPolicy::GrowTo(1 << 30)));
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
