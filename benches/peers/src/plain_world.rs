//! The standard world on hecs alone, for the peers that work on hecs.

use hecs::{Entity, EntityBuilder, World};
use serde::{Deserialize, Serialize};
use tickback_benches::workloads::{ENTITIES, Random};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Id(u64);
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Position([f32; 3]);
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Velocity([f32; 3]);
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Rotation([f32; 4]);
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Health(u32);

pub struct PlainWorld {
    pub world: World,
    random: Random,
    spawned: u64,
    /// The serializer saves handles, which then serve as ids, so it is spared an id column.
    has_ids: bool,
}

impl PlainWorld {
    pub fn new(has_ids: bool) -> Self {
        let mut plain = Self { world: World::new(), random: Random(1), spawned: 0, has_ids };
        (0..ENTITIES).for_each(|_| plain.spawn());
        plain
    }

    fn spawn(&mut self) {
        self.spawned += 1;
        let mut builder = EntityBuilder::new();
        builder.add(Position(self.random.floats())).add(Velocity(self.random.floats()));
        if self.has_ids {
            builder.add(Id(self.spawned));
        }
        if self.spawned & 1 == 1 {
            builder.add(Rotation(self.random.floats()));
        }
        if self.spawned & 2 == 2 {
            builder.add(Health(100));
        }
        self.world.spawn(builder.build());
    }

    pub fn churn(&mut self) {
        let mut entities: Vec<Entity> = self.world.iter().map(|entity| entity.entity()).collect();
        assert_eq!(entities.len(), ENTITIES);
        for _ in 0..ENTITIES / 100 {
            let victim = entities.swap_remove(self.random.below(entities.len()));
            self.world.despawn(victim).expect("it is alive");
        }
        (0..ENTITIES / 100).for_each(|_| self.spawn());
    }
}

/// Calls a macro with each component type and a number for it.
macro_rules! for_each_component {
    ($apply:ident) => {
        $apply!(0, $crate::plain_world::Id);
        $apply!(1, $crate::plain_world::Position);
        $apply!(2, $crate::plain_world::Velocity);
        $apply!(3, $crate::plain_world::Rotation);
        $apply!(4, $crate::plain_world::Health);
    };
}
pub(crate) use for_each_component;
