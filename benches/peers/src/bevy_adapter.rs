//! Tickback's rollback frame on bevy_ecs 0.20.
//!
//! A restore on Bevy writes only the values that differ. So that it has them to write and to mark
//! changed, every entity moves before it. The peer writes every value anyway.

use std::time::Duration;

use bevy_ecs_0_20::component::{Mutable, StorageType};
use bevy_ecs_0_20::prelude::*;
use tickback::bevy_0_20::prelude::*;
use tickback_benches::timing::time;
use tickback_benches::workloads::{ENTITIES, Random, SLOTS};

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

components!(Position([f32; 3]), Velocity([f32; 3]), Rotation([f32; 4]), Health(u32));

fn spawn(store: &mut Store, world: &mut World, number: usize, random: &mut Random) {
    let moving = (Position(random.floats()), Velocity(random.floats()));
    match number % 4 {
        0 => store.spawn(world, moving),
        1 => store.spawn(world, (moving, Rotation(random.floats()))),
        2 => store.spawn(world, (moving, Health(100))),
        _ => store.spawn(world, (moving, Rotation(random.floats()), Health(100))),
    };
}

pub fn frames() -> impl FnMut() -> Duration {
    let schema = Schema::builder().component::<Position>().component::<Velocity>();
    let schema = schema.component::<Rotation>().component::<Health>().build();
    let (mut world, mut store) =
        (World::new(), Store::new(schema.expect("it is sound"), WorldId(1)));
    let (mut random, mut tick) = (Random(1), Tick(0));
    (0..ENTITIES).for_each(|number| spawn(&mut store, &mut world, number, &mut random));
    let bound = store.size_bound(&world).with_spare_entities(ENTITIES / 10);
    store.warm_up(&mut world, bound);
    let mut arena = Arena::new(SLOTS, bound);
    let (_, saved_hash) = arena.capture_and_hash(tick, &mut store, &world).expect("it fits");

    move || {
        world.clear_trackers();
        let mut entities = Vec::new();
        let mut movers = world.query::<(Entity, &mut Position, &Velocity)>();
        for (entity, mut position, velocity) in movers.iter_mut(&mut world) {
            position.0 = [0, 1, 2].map(|axis| position.0[axis] + velocity.0[axis] / 60.0);
            entities.push(entity);
        }
        assert_eq!(entities.len(), ENTITIES);
        for number in 0..ENTITIES / 100 {
            world.despawn(entities.swap_remove(random.below(entities.len())));
            spawn(&mut store, &mut world, number, &mut random);
        }
        time(|| {
            let snapshot = arena.get(tick).expect("the newest tick is held");
            store.restore(&mut world, snapshot, TransientPolicy::Keep).expect("it is this world's");
            for _ in 0..SLOTS {
                tick += 1;
                let (_, hash) = arena.capture_and_hash(tick, &mut store, &world).expect("it fits");
                assert_eq!(hash, saved_hash);
            }
        })
    }
}
