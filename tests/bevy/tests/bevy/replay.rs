//! The replay resource, and a ghost in a Bevy world.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::system::RunSystemOnce;
use tickback::StateHash;
use tickback::bevy_0_20::prelude::*;
use tickback::bevy_0_20::{ReplayResource, SimulationReplayer};
use tickback::replay::{
    Ghost, GhostOptions, Log, OutcomesOnly, PlayOptions, RecordOptions, Replay,
};

use crate::game::{Health, schema};

#[derive(Persist)]
struct Recruit(u32);

fn recruit(store: &mut Store, world: &mut World, Recruit(health): Recruit) {
    store.spawn(world, Health(health));
}

fn app() -> App {
    let mut app = App::new();
    app.add_plugins(TickbackPlugin::new(schema(), WorldId(1)));
    app.add_systems(Simulation, |all: Query<(Entity, &mut Health)>, mut commands: Commands| {
        for (entity, mut health) in all {
            health.0 -= 1;
            if health.0 == 0 {
                commands.entity(entity).despawn();
            }
        }
    });
    app
}

fn hash(store: &mut Store, world: &World) -> StateHash {
    store.state_hash(world).unwrap()
}

#[test]
fn one_call_installs_a_history_of_inputs() {
    type Rules = SimulationReplayer<Recruit>;
    let mut app = app();
    let options = RecordOptions::new("build").with_inputs::<Recruit>().with_checkpoint_interval(8);
    app.world_mut().insert_replay(options, Rules::new(recruit)).unwrap();
    app.world_mut().with_replay(|replay: &mut Replay<Rules>, store, world| {
        let mut hashes = Vec::new();
        for tick in (0..30).map(Tick) {
            hashes.push(hash(store, world));
            replay.recorder_mut().record_tick(tick, store, world).unwrap();
            if tick.0 % 3 == 0 {
                replay.recorder_mut().record_input(tick, &Recruit(7)).unwrap();
                recruit(store, world, Recruit(7));
            }
            run_simulation(store, world, tick);
        }
        for tick in [21, 4, 29, 13] {
            replay.seek(store, world, Tick(tick), TransientPolicy::Keep).unwrap();
            assert_eq!(hash(store, world), hashes[tick as usize]);
        }
    });
    let time_bar = |replay: Res<ReplayResource<Rules>>| {
        replay.get().map(|replay| (replay.position().unwrap().tick(), replay.log().last_tick()))
    };
    assert_eq!(
        app.world_mut().run_system_once(time_bar).unwrap(),
        Some((Tick(13), Some(Tick(29))))
    );
}

#[test]
fn outcomes_recorded_to_a_file_play_as_a_ghost() {
    let (mut app, directory) = (app(), tempfile::tempdir().unwrap());
    let (world, path) = (app.world_mut(), directory.path().join("bevy.replay"));
    world.insert_replay_at(&path, RecordOptions::new("build"), OutcomesOnly).unwrap();
    world.with_replay(|replay: &mut Replay, store, world| {
        recruit(store, world, Recruit(10));
        for tick in (0..4).map(Tick) {
            replay.recorder_mut().record_outcome(tick, store, world).unwrap();
            run_simulation(store, world, tick);
        }
    });
    world.resource_mut::<ReplayResource>().take().unwrap().finish().unwrap();

    world.with_store(|store, world| {
        let (log, options) =
            (Log::open(&path).unwrap(), GhostOptions::new(PlayOptions::new("build")));
        let mut ghost = Ghost::spawn(&log, store, world, options).unwrap();
        ghost.advance(store, world).unwrap();
        let clone = store.entity(world, ghost.clones()[0]).unwrap();
        assert_eq!(world.get(clone), Some(&Health(9)));
    });
    let mut healths: Vec<_> = world.query::<&Health>().iter(world).map(|health| health.0).collect();
    healths.sort_unstable();
    assert_eq!(healths, [6, 9]);
}
