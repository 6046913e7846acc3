//! The live scenes on bevy_ecs 0.20, under Tickback.

use std::hint::black_box;

use bevy_ecs_0_20::component::{Mutable, StorageType};
use bevy_ecs_0_20::prelude::*;
use tickback::bevy_0_20::prelude::*;
use tickback_benches::for_each_status;
use tickback_benches::live::{Game, Scene, WINDOW};
use tickback_benches::workloads::Random;

// The derive would find the peer's Bevy in the manifest, and implement that one's trait.
macro_rules! components {
    ($($name:ident($value:ty)),*) => {$(
        #[derive(Persist)]
        struct $name($value);

        impl Component for $name {
            const STORAGE_TYPE: StorageType = StorageType::Table;
            type Mutability = Mutable;
        }
    )*};
}

components!(
    Position([f32; 3]),
    Velocity([f32; 3]),
    Rotation([f32; 4]),
    Health(u32),
    Shape([f32; 4])
);

#[derive(Persist)]
struct Status<const KIND: usize>(u32);

impl<const KIND: usize> Component for Status<KIND> {
    const STORAGE_TYPE: StorageType = StorageType::Table;
    type Mutability = Mutable;
}

pub struct BevyGame {
    world: World,
    store: Store,
    arena: Option<Arena>,
    victims: Vec<Entity>,
}

impl BevyGame {
    pub fn new(scene: Scene) -> Self {
        let schema = Schema::builder().component::<Position>().component::<Velocity>();
        let mut schema = schema.component::<Rotation>().component::<Health>();
        if scene.walls > 0 {
            schema = schema.component::<Shape>().seldom_changed_entities::<Shape>();
        }
        macro_rules! register {
            ($kind:literal) => {
                let status = tickback::Saved::<Status<$kind>>::named(concat!("status", $kind));
                schema = schema.component_as(status);
            };
        }
        if scene.afflictions > 0 {
            for_each_status!(register);
        }
        let store = Store::new(schema.build().expect("it is sound"), WorldId(1));
        Self { world: World::new(), store, arena: None, victims: Vec::new() }
    }

    /// The order of the plugin's default.
    pub fn by_id(self) -> Self {
        Self { store: self.store.with_order(QueryOrder::ById), ..self }
    }
}

impl Game for BevyGame {
    fn spawn(&mut self, shape: usize, random: &mut Random) {
        let Self { world, store, .. } = self;
        let moving = (Position(random.floats()), Velocity(random.floats()));
        let id = match shape % 4 {
            0 => store.spawn(world, moving),
            1 => store.spawn(world, (moving, Rotation(random.floats()))),
            2 => store.spawn(world, (moving, Health(100))),
            _ => store.spawn(world, (moving, Rotation(random.floats()), Health(100))),
        };
        self.victims.extend(store.entity(world, id));
    }

    fn despawn(&mut self, nth: usize) {
        self.world.despawn(self.victims.swap_remove(nth));
    }

    fn move_all(&mut self) {
        self.world.clear_trackers();
        self.victims.clear();
        let mut movers = self.world.query::<(Entity, &mut Position, &Velocity)>();
        for (entity, mut position, velocity) in movers.iter_mut(&mut self.world) {
            position.0 = [0, 1, 2].map(|axis| position.0[axis] + velocity.0[axis] / 60.0);
            self.victims.push(entity);
        }
    }

    fn afflict(&mut self, nth: usize, kind: usize, until: Tick) {
        let mut entity = self.world.entity_mut(self.victims[nth]);
        macro_rules! insert {
            ($kind:literal) => {
                if kind == $kind {
                    entity.insert(Status::<$kind>(until.0 as u32));
                }
            };
        }
        for_each_status!(insert);
    }

    fn expire(&mut self, now: Tick) {
        let world = &mut self.world;
        macro_rules! remove {
            ($kind:literal) => {
                let mut all = world.query::<(Entity, &Status<$kind>)>();
                let over = all.iter(world).filter(|(_, status)| u64::from(status.0) <= now.0);
                for entity in over.map(|(entity, _)| entity).collect::<Vec<_>>() {
                    world.entity_mut(entity).remove::<Status<$kind>>();
                }
            };
        }
        for_each_status!(remove);
    }

    fn spawn_wall(&mut self, random: &mut Random) {
        self.store.spawn(&mut self.world, (Position(random.floats()), Shape(random.floats())));
    }

    fn change_wall(&mut self, nth: usize, shape: Option<[f32; 4]>) {
        let wall = self.world.query_filtered::<Entity, With<Shape>>().iter(&self.world).nth(nth);
        let mut wall = self.world.entity_mut(wall.expect("there are so many"));
        match shape {
            Some(shape) => wall.get_mut::<Shape>().expect("it is a wall").0 = shape,
            None => wall.despawn(),
        }
    }

    fn prepare(&mut self) {
        let spare = self.world.entity_count() as usize / 10;
        let bound = self.store.size_bound(&self.world).with_spare_entities(spare);
        self.store.warm_up(&mut self.world, bound);
        self.arena = Some(Arena::new(WINDOW, bound));
    }

    fn save(&mut self, tick: Tick) {
        let arena = self.arena.as_mut().expect("it is prepared");
        black_box(
            arena.capture_and_hash_mut(tick, &mut self.store, &mut self.world).expect("it fits"),
        );
    }

    fn load(&mut self, tick: Tick) {
        let arena = self.arena.as_ref().expect("it is prepared");
        let snapshot = arena.get(tick).expect("it is in the window");
        self.store.restore(&mut self.world, snapshot, TransientPolicy::Keep).expect("it is sound");
    }
}
