//! A runner that moves by its input, with a hat and a feather below it.

use std::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use bevy_transform::prelude::*;
use tickback::StateHash;
use tickback::bevy_0_20::prelude::*;
use tickback::bevy_0_20::{CurrentStep, PresentPlugin, Teleports};
use tickback::rollback::PlayerId;

pub const TICK: Duration = Duration::from_millis(16);
pub const FRAME: Duration = Duration::from_millis(4);

#[derive(Component, Persist)]
#[require(Persistent, Transform, Teleports)]
pub struct Runner;

/// Where the simulation has seen the runner's `GlobalTransform`.
#[derive(Component, Persist, Default)]
pub struct Seen(pub f32);

pub struct Game {
    pub app: App,
    pub runner: Entity,
    /// A transient grandchild of the runner, 100 further on.
    pub feather: Entity,
}

fn run(
    step: Option<Res<CurrentStep<i8>>>,
    mut runners: Query<(&mut Transform, &GlobalTransform, Option<&mut Seen>), With<Runner>>,
) {
    let stride = step.map_or(4, |step| step.inputs().get(PlayerId(0)).copied().unwrap_or(0));
    for (mut transform, global, seen) in &mut runners {
        transform.translation.x += f32::from(stride);
        if let Some(mut seen) = seen {
            seen.0 = global.translation().x;
        }
    }
}

impl Game {
    pub fn new(set_up: impl FnOnce(&mut App)) -> Self {
        Self::unpresented(|app| set_up(app.add_plugins(PresentPlugin::<Transform>::default())))
    }

    pub fn unpresented(set_up: impl FnOnce(&mut App)) -> Self {
        let mut app = App::new();
        app.add_plugins((
            TimePlugin,
            TransformPlugin,
            TickbackPlugin::default().with_timestep(TICK),
        ))
        .insert_resource(TimeUpdateStrategy::ManualDuration(FRAME))
        .insert_resource(bevy_time::Time::<bevy_time::Fixed>::from_duration(TICK))
        .save_with(|schema| schema.transform())
        .save_component::<Runner>()
        .save_component::<Seen>()
        .save_component::<Teleports>()
        .add_systems(Simulation, run);
        set_up(&mut app);
        // No time passes in the first.
        app.update();
        let world = app.world_mut();
        let runner = world.spawn((Runner, Seen::default())).id();
        let hat = world.spawn((Transform::from_xyz(60.0, 0.0, 0.0), ChildOf(runner))).id();
        let feather = world.spawn((Transform::from_xyz(40.0, 0.0, 0.0), ChildOf(hat))).id();
        Self { app, runner, feather }
    }

    pub fn world(&mut self) -> &mut World {
        self.app.world_mut()
    }

    pub fn drawn(&self, entity: Entity) -> f32 {
        self.app.world().get::<GlobalTransform>(entity).unwrap().translation().x
    }

    /// Where the runner is drawn in the next frame.
    pub fn frame(&mut self) -> f32 {
        self.app.update();
        let drawn = self.drawn(self.runner);
        assert!((self.drawn(self.feather) - drawn - 100.0).abs() < 1e-3);
        drawn
    }

    pub fn frames<const N: usize>(&mut self) -> [f32; N] {
        std::array::from_fn(|_| self.frame())
    }

    pub fn real(&self) -> f32 {
        self.app.world().get::<Transform>(self.runner).unwrap().translation.x
    }

    pub fn hash(&mut self) -> StateHash {
        self.world().with_store(|store, world| store.state_hash(world)).unwrap()
    }
}

/// For a game that runs the simulation itself.
pub fn tick(world: &mut World, mut next: Local<Tick>) {
    world.with_store(|store, world| run_simulation(store, world, *next));
    *next += 1;
}
