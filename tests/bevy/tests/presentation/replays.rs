//! Watching what was recorded. The runner is at four times the tick.

use bevy_app::FixedUpdate;
use bevy_ecs::prelude::*;
use tickback::bevy_0_20::prelude::*;
use tickback::bevy_0_20::{ReplayPlayback, SimulationReplayer};
use tickback::replay::{
    OutcomesOnly, PlayOptions, Playback, Player, RecordOptions, Recorder, Replay,
};

use crate::game::*;

fn with_history() -> Game {
    let mut game = Game::new(|_| {});
    game.world().insert_replay(RecordOptions::new("test"), OutcomesOnly).unwrap();
    for tick in (0..=40).map(Tick) {
        game.world().with_replay(|replay: &mut Replay, store, world| {
            replay.recorder_mut().record_outcome(tick, store, world).unwrap();
            run_simulation(store, world, tick);
        });
    }
    game
}

fn check_playback(mut game: Game) {
    let mut set = |speed: f32, seek: Option<u64>| {
        let mut playback = game.world().resource_mut::<ReplayPlayback>();
        playback.set_speed(speed);
        seek.into_iter().for_each(|tick| playback.seek(Tick(tick)));
        game.frames::<5>()
    };
    assert_eq!(set(1.0, None), [0.0, 1.0, 2.0, 3.0, 4.0]);
    assert_eq!(set(0.25, None), [4.25, 4.5, 4.75, 5.0, 5.25]);
    assert_eq!(set(0.0, None), [5.25; 5]);
    assert_eq!(set(-0.5, None), [4.75, 4.25, 3.75, 3.25, 2.75]);
    assert_eq!(set(-2.0, Some(30)), [120.0, 118.0, 116.0, 114.0, 112.0]);
}

#[test]
fn the_worlds_own_history_plays_at_any_speed() {
    let mut game = with_history();
    game.world().insert_resource(ReplayPlayback::of_resource::<OutcomesOnly>(Playback::new(TICK)));
    check_playback(game);
}

#[test]
fn a_log_of_inputs_plays_at_any_speed() {
    let mut game = Game::new(|_| {});
    let runner = game.runner;
    game.world().entity_mut(runner).remove::<Seen>();
    let player = game.world().with_store(|store, world| {
        let options = RecordOptions::new("test").with_inputs::<u8>();
        let mut recorder = Recorder::in_memory(store, options).unwrap();
        for tick in (0..=40).map(Tick) {
            recorder.record_tick(tick, store, world).unwrap();
            run_simulation(store, world, tick);
        }
        let replayer = SimulationReplayer::<u8>::new(|_, _, _| {});
        Player::with_replayer(
            &recorder.finish().unwrap(),
            store,
            PlayOptions::new("test"),
            replayer,
        )
    });
    game.world().insert_resource(ReplayPlayback::new(Playback::new(TICK), player.unwrap()));
    check_playback(game);
}

#[test]
fn a_replay_that_the_game_moves_itself_snaps_at_a_seek_and_blends_as_it_advances() {
    let mut game = with_history();
    game.frames::<4>();
    game.world().with_replay(|replay: &mut Replay, store, world| {
        replay.seek(store, world, Tick(10), TransientPolicy::Keep).unwrap();
    });
    game.app.add_systems(FixedUpdate, |world: &mut World| {
        world
            .with_replay(|replay: &mut Replay, store, world| replay.advance(store, world).unwrap());
    });
    assert_eq!(game.frames(), [40.0, 40.0, 40.0, 40.0, 41.0, 42.0, 43.0, 44.0, 45.0]);
}
