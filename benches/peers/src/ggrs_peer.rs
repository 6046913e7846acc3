//! bevy_ggrs 0.22, which needs Bevy 0.19, through its own save and load schedules.
//!
//! It gets its fastest configuration: the copy strategy, the single-threaded executor, no more
//! snapshots than the window, and a cheaper hash for each value than its default.

use bevy::ecs::schedule::SingleThreadedExecutor;
use bevy::prelude::*;
use bevy_ggrs::{
    ChecksumPlugin, ConfirmedFrameCount, EntityChecksumPlugin, LoadWorld, Rollback, RollbackApp,
    RollbackFrameCount, SaveWorld, SnapshotPlugin,
};
use tickback::Tick;
use tickback_benches::for_each_status;
use tickback_benches::live::{Game, Scene, WINDOW};
use tickback_benches::workloads::Random;

#[derive(Component, Clone, Copy)]
struct Position([f32; 3]);
#[derive(Component, Clone, Copy)]
struct Velocity([f32; 3]);
#[derive(Component, Clone, Copy)]
struct Rotation([f32; 4]);
#[derive(Component, Clone, Copy)]
struct Health(u32);
#[derive(Component, Clone, Copy)]
struct Shape([f32; 4]);
#[derive(Component, Clone, Copy)]
struct Status<const KIND: usize>(u32);

fn hash_floats(values: &[f32]) -> u64 {
    values.iter().fold(0, |hash, value| {
        (hash ^ u64::from(value.to_bits())).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    })
}

pub struct GgrsGame {
    app: App,
    entities: Vec<Entity>,
}

impl GgrsGame {
    pub fn new(scene: Scene) -> Self {
        let mut app = App::new();
        app.add_plugins((SnapshotPlugin, ChecksumPlugin, EntityChecksumPlugin))
            .rollback_component_with_copy::<Position>()
            .rollback_component_with_copy::<Velocity>()
            .rollback_component_with_copy::<Rotation>()
            .rollback_component_with_copy::<Health>()
            .checksum_component::<Position>(|position| hash_floats(&position.0))
            .checksum_component::<Velocity>(|velocity| hash_floats(&velocity.0))
            .checksum_component::<Rotation>(|rotation| hash_floats(&rotation.0))
            .checksum_component::<Health>(|health| health.0.into());
        macro_rules! register {
            ($kind:literal) => {
                app.rollback_component_with_copy::<Status<$kind>>()
                    .checksum_component::<Status<$kind>>(|status| status.0.into())
            };
        }
        if scene.afflictions > 0 {
            for_each_status!(register);
        }
        if scene.walls > 0 {
            app.rollback_component_with_copy::<Shape>()
                .checksum_component::<Shape>(|shape| hash_floats(&shape.0));
        }
        let on_one_thread =
            |schedule: &mut Schedule| _ = schedule.set_executor(SingleThreadedExecutor::new());
        app.edit_schedule(SaveWorld, on_one_thread).edit_schedule(LoadWorld, on_one_thread);
        Self { app, entities: Vec::new() }
    }
}

impl Game for GgrsGame {
    fn spawn(&mut self, shape: usize, random: &mut Random) {
        let moving = (Rollback, Position(random.floats()), Velocity(random.floats()));
        let mut entity = self.app.world_mut().spawn(moving);
        if shape & 1 == 1 {
            entity.insert(Rotation(random.floats()));
        }
        if shape & 2 == 2 {
            entity.insert(Health(100));
        }
        self.entities.push(entity.id());
    }

    fn despawn(&mut self, nth: usize) {
        self.app.world_mut().despawn(self.entities.swap_remove(nth));
    }

    fn move_all(&mut self) {
        let world = self.app.world_mut();
        self.entities.clear();
        let mut movers = world.query::<(Entity, &mut Position, &Velocity)>();
        for (entity, mut position, velocity) in movers.iter_mut(world) {
            position.0 = [0, 1, 2].map(|axis| position.0[axis] + velocity.0[axis] / 60.0);
            self.entities.push(entity);
        }
    }

    fn afflict(&mut self, nth: usize, kind: usize, until: Tick) {
        let mut entity = self.app.world_mut().entity_mut(self.entities[nth]);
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
        let world = self.app.world_mut();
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
        self.app.world_mut().spawn((Rollback, Position(random.floats()), Shape(random.floats())));
    }

    fn change_wall(&mut self, nth: usize, shape: Option<[f32; 4]>) {
        let world = self.app.world_mut();
        let wall = world.query_filtered::<Entity, With<Shape>>().iter(world).nth(nth);
        let mut wall = world.entity_mut(wall.expect("there are so many"));
        match shape {
            Some(shape) => wall.get_mut::<Shape>().expect("it is a wall").0 = shape,
            None => wall.despawn(),
        }
    }

    fn save(&mut self, tick: Tick) {
        let (world, frame) = (self.app.world_mut(), tick.0 as i32);
        world.insert_resource(RollbackFrameCount(frame));
        world.insert_resource(ConfirmedFrameCount(frame + 1 - WINDOW as i32));
        world.run_schedule(SaveWorld);
    }

    fn load(&mut self, tick: Tick) {
        let world = self.app.world_mut();
        world.insert_resource(RollbackFrameCount(tick.0 as i32));
        world.run_schedule(LoadWorld);
    }
}
