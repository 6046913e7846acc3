//! The cold-against-hot check.

use tickback::prelude::*;
use tickback::replay::{ColdCheck, Log, Position, Recorder};
use tickback_tests::game::{Game, Gravity, Health};
use tickback_tests::replays::{Level, Viewer};

use crate::seeking::recorded;

fn check(mut viewer: Viewer) -> ColdCheck {
    viewer.player.check_cold(&mut viewer.game.store, &mut viewer.game.world).unwrap()
}

#[test]
fn a_true_recording_passes_with_something_compared() {
    for level in Level::ALL {
        let found = check(Viewer::new(&recorded(level, 10, 40).1));
        assert!(found.divergence.is_none() && found.comparisons >= 39, "{found:?}");
    }
}

/// Only the checkpoint of tick 20 is of a spoiled copy of the game, and no hash gives it away.
fn with_wrong_checkpoint(spoil: impl Fn(&mut Game)) -> Log {
    let mut game = Game::default();
    game.spawn((Health(1),));
    let options = Level::Inputs.options(10).with_hash_interval(1000);
    let mut recorder = Recorder::in_memory(&game.store, options).unwrap();
    for tick in (0..40).map(Tick) {
        let mut copy = Game::default();
        copy.restore(&game.capture());
        if tick == Tick(20) {
            spoil(&mut copy);
        }
        recorder.record_tick_from(tick, &copy.capture()).unwrap();
        game.step();
    }
    recorder.finish().unwrap()
}

#[test]
fn a_wrong_checkpoint_is_found_even_if_only_a_resource_differs() {
    let wound = |game: &mut Game| {
        game.world.query_mut::<&mut Health>().into_iter().for_each(|health| health.0 ^= 1)
    };
    let weigh = |game: &mut Game| _ = game.store.insert_resource(Gravity(1.0));
    for (log, name) in
        [(with_wrong_checkpoint(wound), "health"), (with_wrong_checkpoint(weigh), "gravity")]
    {
        let divergence = check(Viewer::new(&log)).divergence.unwrap();
        let (position, diff) = divergence.diff.as_ref().unwrap();
        assert_eq!(
            (divergence.tick(), position.tick(), diff.changes().len()),
            (Tick(20), Tick(20), 1)
        );
        assert!(divergence.to_string().contains(name), "{divergence}");
    }
}

#[test]
fn the_first_diverging_tick_comes_with_the_next_diff() {
    let mut viewer = Viewer::new(&recorded(Level::Inputs, 10, 40).1);
    viewer.player.replayer_mut().errs_at = Some(Tick(15));
    let divergence = check(viewer).divergence.unwrap();
    let (position, diff) = divergence.diff.unwrap();
    assert_eq!(
        [divergence.position, position],
        [16, 23].map(|tick| Position::start_of(Tick(tick)))
    );
    assert!(diff.to_string().contains("rng"), "{diff}");
}
