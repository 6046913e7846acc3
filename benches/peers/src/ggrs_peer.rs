//! bevy_ggrs 0.22, which needs Bevy 0.19, through its own save and load schedules.
//!
//! It gets its fastest configuration: the copy strategy, the single-threaded executor, eight
//! snapshots, and a cheaper hash for each value than its default.

use std::time::Duration;

use bevy::ecs::schedule::SingleThreadedExecutor;
use bevy::prelude::*;
use bevy_ggrs::{
    ChecksumPlugin, ConfirmedFrameCount, EntityChecksumPlugin, LoadWorld, Rollback, RollbackApp,
    RollbackFrameCount, SaveWorld, SnapshotPlugin,
};
use tickback_benches::timing::time;
use tickback_benches::workloads::{ENTITIES, Random, SLOTS};

#[derive(Component, Clone, Copy)]
struct Position([f32; 3]);
#[derive(Component, Clone, Copy)]
struct Velocity([f32; 3]);
#[derive(Component, Clone, Copy)]
struct Rotation([f32; 4]);
#[derive(Component, Clone, Copy)]
struct Health(u32);

fn hash_floats(values: &[f32]) -> u64 {
    values.iter().fold(0, |hash, value| {
        (hash ^ u64::from(value.to_bits())).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    })
}

fn spawn(world: &mut World, number: usize, random: &mut Random) {
    let mut entity = world.spawn((Rollback, Position(random.floats()), Velocity(random.floats())));
    if number & 1 == 1 {
        entity.insert(Rotation(random.floats()));
    }
    if number & 2 == 2 {
        entity.insert(Health(100));
    }
}

fn save(world: &mut World, frame: i32) {
    world.insert_resource(RollbackFrameCount(frame));
    world.insert_resource(ConfirmedFrameCount(frame + 1 - SLOTS as i32));
    world.run_schedule(SaveWorld);
}

pub fn frames(hashes: bool) -> impl FnMut() -> Duration {
    let mut app = App::new();
    app.add_plugins(SnapshotPlugin)
        .rollback_component_with_copy::<Position>()
        .rollback_component_with_copy::<Velocity>()
        .rollback_component_with_copy::<Rotation>()
        .rollback_component_with_copy::<Health>();
    if hashes {
        app.add_plugins((ChecksumPlugin, EntityChecksumPlugin))
            .checksum_component::<Position>(|position| hash_floats(&position.0))
            .checksum_component::<Velocity>(|velocity| hash_floats(&velocity.0))
            .checksum_component::<Rotation>(|rotation| hash_floats(&rotation.0))
            .checksum_component::<Health>(|health| health.0.into());
    }
    app.edit_schedule(SaveWorld, |schedule| {
        _ = schedule.set_executor(SingleThreadedExecutor::new())
    });
    app.edit_schedule(LoadWorld, |schedule| {
        _ = schedule.set_executor(SingleThreadedExecutor::new())
    });

    let (mut random, mut frame) = (Random(1), 0);
    (0..ENTITIES).for_each(|number| spawn(app.world_mut(), number, &mut random));
    save(app.world_mut(), frame);
    move || {
        let world = app.world_mut();
        let mut entities: Vec<Entity> =
            world.query_filtered::<Entity, With<Position>>().iter(world).collect();
        assert_eq!(entities.len(), ENTITIES);
        for number in 0..ENTITIES / 100 {
            world.despawn(entities.swap_remove(random.below(entities.len())));
            spawn(world, number, &mut random);
        }
        time(|| {
            world.run_schedule(LoadWorld);
            for _ in 0..SLOTS {
                frame += 1;
                save(world, frame);
            }
        })
    }
}
