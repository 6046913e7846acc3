//! lightyear 0.31's prediction history, through its own plugin and systems, with no connection.
//!
//! A save runs its `FixedPostUpdate`, which records changed components, trims the histories and
//! drops entities that were despawned before the window. A load reports a mispredicted input and
//! runs its `PreUpdate`, which undoes spawns and despawns and restores the components. Its replay
//! loop is switched off, since `Frames` plays the ticks. `lightyear_prediction` has no state hash,
//! so none is taken. One step is ours: a load first drops what was despawned by its target tick.
//!
//! It gets its fastest configuration: local rollback with no server state to compare, the
//! single-threaded executor, no more history than the window, and no tracing.

use std::sync::atomic::Ordering;

use bevy_app::{App, FixedPostUpdate, PreUpdate};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::SingleThreadedExecutor;
use bevy_replicon::shared::replication::storage::ReplicationStorage;
use bevy_time::{Time, Virtual};
use lightyear_connection::network_topology::{NetworkTopology, NetworkingMetadata};
use lightyear_core::prelude::{LocalTimeline, Tick as PeerTick};
use lightyear_prediction::plugin::add_non_networked_rollback_systems;
use lightyear_prediction::prelude::{
    DeterministicPredicted, PredictionDespawnCommandsExt, PredictionDisable, PredictionManager,
    PredictionPlugin, RollbackMode, RollbackPolicy, RollbackSystems,
};
use lightyear_sync::prelude::{InputTimelineConfig, LocalTimelineSync};
use tickback::Tick;
use tickback_benches::live::{Frames, Game, Scene, WINDOW};
use tickback_benches::workloads::Random;

#[derive(Component, Clone, PartialEq)]
struct Position([f32; 3]);
#[derive(Component, Clone, PartialEq)]
struct Velocity([f32; 3]);
#[derive(Component, Clone, PartialEq)]
struct Rotation([f32; 4]);
#[derive(Component, Clone, PartialEq)]
struct Health(u32);
#[derive(Component, Clone, PartialEq)]
struct Shape([f32; 4]);

pub struct LightyearGame {
    app: App,
    actors: Vec<Entity>,
    despawned: QueryState<(Entity, &'static PredictionDisable)>,
    newest: Tick,
}

impl LightyearGame {
    pub fn new() -> Self {
        let rollback_policy = RollbackPolicy {
            state: RollbackMode::Disabled,
            input: RollbackMode::Check,
            max_rollback_ticks: WINDOW as u16 - 1,
        };
        let mut app = App::new();
        app.add_plugins(PredictionPlugin)
            .insert_resource(PredictionManager { rollback_policy, ..Default::default() })
            .init_resource::<LocalTimeline>()
            .init_resource::<LocalTimelineSync>()
            .init_resource::<InputTimelineConfig>()
            .init_resource::<ReplicationStorage>()
            .init_resource::<Time<Virtual>>()
            .configure_sets(PreUpdate, RollbackSystems::Rollback.run_if(|| false));
        add_non_networked_rollback_systems::<Position>(&mut app);
        add_non_networked_rollback_systems::<Velocity>(&mut app);
        add_non_networked_rollback_systems::<Rotation>(&mut app);
        add_non_networked_rollback_systems::<Health>(&mut app);
        add_non_networked_rollback_systems::<Shape>(&mut app);
        let on_one_thread =
            |schedule: &mut Schedule| _ = schedule.set_executor(SingleThreadedExecutor::new());
        app.edit_schedule(PreUpdate, on_one_thread).edit_schedule(FixedPostUpdate, on_one_thread);

        // Its systems run only for a client whose clock is synchronized.
        let world = app.world_mut();
        let link = world.spawn_empty().id();
        world.resource_mut::<NetworkingMetadata>().mode = NetworkTopology::Client(link);
        world.resource_mut::<LocalTimelineSync>().set_synced(true);
        let despawned = world.query();
        Self { app, actors: Vec::new(), despawned, newest: Tick(0) }
    }

    /// How many actors and walls are alive.
    pub fn population(&mut self) -> usize {
        let world = self.app.world_mut();
        world.query::<&Position>().iter(world).count()
    }

    fn set_clock(&mut self, tick: Tick) {
        let mut timeline = self.app.world_mut().resource_mut::<LocalTimeline>();
        let delta = peer_tick(tick) - timeline.tick();
        timeline.apply_delta(delta);
    }

    fn despawn_revocably(&mut self, entity: Entity) {
        let world = self.app.world_mut();
        world.commands().entity(entity).prediction_despawn();
        world.flush();
    }

    fn values<C: Component + Clone>(&mut self) -> Vec<(Entity, C)> {
        let world = self.app.world_mut();
        let mut query = world.query::<(Entity, &C)>();
        let mut all: Vec<_> = query.iter(world).map(|(id, value)| (id, value.clone())).collect();
        all.sort_by_key(|(id, _)| *id);
        all
    }
}

fn peer_tick(tick: Tick) -> PeerTick {
    PeerTick(tick.0 as u32)
}

impl Game for LightyearGame {
    fn spawn(&mut self, shape: usize, random: &mut Random) {
        let (at, speed) = (Position(random.floats()), Velocity(random.floats()));
        let mut actor = self.app.world_mut().spawn((DeterministicPredicted::default(), at, speed));
        if shape & 1 == 1 {
            actor.insert(Rotation(random.floats()));
        }
        if shape & 2 == 2 {
            actor.insert(Health(100));
        }
        self.actors.push(actor.id());
    }

    fn despawn(&mut self, nth: usize) {
        let actor = self.actors.swap_remove(nth);
        self.despawn_revocably(actor);
    }

    fn move_all(&mut self) {
        let world = self.app.world_mut();
        self.actors.clear();
        let mut movers = world.query::<(Entity, &mut Position, &Velocity)>();
        for (actor, mut position, velocity) in movers.iter_mut(world) {
            position.0 = [0, 1, 2].map(|axis| position.0[axis] + velocity.0[axis] / 60.0);
            self.actors.push(actor);
        }
    }

    fn spawn_wall(&mut self, random: &mut Random) {
        let (at, shape) = (Position(random.floats()), Shape(random.floats()));
        self.app.world_mut().spawn((DeterministicPredicted::default(), at, shape));
    }

    fn change_wall(&mut self, nth: usize, shape: Option<[f32; 4]>) {
        let world = self.app.world_mut();
        let wall = world.query_filtered::<Entity, With<Shape>>().iter(world).nth(nth);
        let wall = wall.expect("there are so many");
        match shape {
            Some(shape) => world.get_mut::<Shape>(wall).expect("it is a wall").0 = shape,
            None => self.despawn_revocably(wall),
        }
    }

    fn save(&mut self, tick: Tick) {
        self.app.world_mut().run_schedule(FixedPostUpdate);
        self.newest = tick;
        // Spawns and despawns are dated by the clock, so it must show the tick being played.
        self.set_clock(tick + 1);
    }

    fn load(&mut self, tick: Tick) {
        self.set_clock(self.newest);
        let world = self.app.world_mut();
        // A rollback revives every entity it still holds, even one despawned by the target tick.
        let dead = self.despawned.iter(world).filter(|(_, since)| since.tick <= peer_tick(tick));
        for entity in dead.map(|(entity, _)| entity).collect::<Vec<_>>() {
            world.despawn(entity);
        }
        let mismatch = &world.resource::<PredictionManager>().earliest_mismatch_input;
        mismatch.tick.set_if_lower(peer_tick(tick + 1));
        mismatch.has_mismatches.store(true, Ordering::Relaxed);
        world.run_schedule(PreUpdate);
        self.set_clock(tick + 1);
    }
}

/// lightyear skips its systems silently when it is set up wrongly, which would look like speed.
pub fn assert_rolls_back() {
    let scene = Scene { entities: 50, walls: 50, ..Scene::SCENERY };
    let state = |game: &mut LightyearGame| (game.values::<Position>(), game.values::<Shape>());
    // From ten ticks in a row, so that a wall's despawn falls before, on and after the target.
    for earlier_frames in 0..10 {
        let mut frames = Frames::new(LightyearGame::new(), scene);
        (0..earlier_frames).for_each(|_| _ = frames.frame());
        let (tick, (positions, shapes)) = (frames.game.newest, state(&mut frames.game));
        (1..WINDOW).for_each(|_| frames.advance());

        let (later_positions, later_shapes) = state(&mut frames.game);
        assert!(any_changed(&positions, &later_positions), "no actor moved");
        assert!(any_changed(&shapes, &later_shapes), "no wall changed");
        frames.game.load(tick);
        let (restored_positions, restored_shapes) = state(&mut frames.game);
        assert!(restored_shapes == shapes, "the walls of {tick} were not restored");
        assert!(restored_positions == positions, "the actors of {tick} were not restored");
    }
}

fn any_changed<C: PartialEq>(before: &[(Entity, C)], after: &[(Entity, C)]) -> bool {
    before.iter().any(|(id, old)| after.iter().any(|(other, new)| id == other && old != new))
}
