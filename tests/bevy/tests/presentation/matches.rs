//! Under the plugins that roll back.

use bevy_app::App;
use bevy_transform::prelude::*;
use tickback::bevy_0_20::ggrs_0_13::{GgrsMatch, GgrsPlugin};
use tickback::bevy_0_20::prelude::*;
use tickback::bevy_0_20::{DriverMatch, DriverPlugin, LocalInputs, Presented, Unregistered};
use tickback::rollback::{PlayerId, RollbackOptions};

use crate::game::*;

fn add_driver(app: &mut App) {
    app.add_plugins(DriverPlugin::<i8>::default());
}

fn begin(game: &mut Game) {
    let mut running = DriverMatch::<i8>::new(game.world(), RollbackOptions::default()).unwrap();
    running.driver_mut().join(PlayerId(0), Tick(0)).unwrap();
    game.world().insert_resource(running);
}

/// The runner turns round every 8 ticks and stops at 64, and each time the news is 7 ticks late.
/// Returns the largest jump that was drawn.
fn play(game: &mut Game, mut each_frame: impl FnMut(&mut Game)) -> f32 {
    begin(game);
    let (mut last, mut largest) = (0.0_f32, 0.0_f32);
    for tick in 0..160_u64 {
        let mut running = game.world().resource_mut::<DriverMatch<i8>>();
        for late in (tick.saturating_sub(7)..=tick).filter(|_| tick % 8 == 7) {
            let stride = if late >= 64 { 0 } else { [5, -4][late as usize / 8 % 2] };
            running.driver_mut().add_input(PlayerId(0), Tick(late), Some(stride)).unwrap();
        }
        for _ in 0..4 {
            let drawn = game.frame();
            largest = largest.max((drawn - std::mem::replace(&mut last, drawn)).abs());
            each_frame(game);
        }
    }
    assert_eq!(last, game.real());
    largest
}

#[test]
fn corrections_are_eased_until_that_is_switched_off() {
    let smoothed = play(&mut Game::new(add_driver), |_| {});
    let mut game = Game::new(add_driver);
    game.world().resource_mut::<Presented<Transform>>().set_smoothing(false);
    let bare = play(&mut game, |_| {});
    assert!(bare > 50.0 && smoothed < bare / 10.0, "{smoothed} against {bare}");
}

/// The game is careless enough to save what it reads from `GlobalTransform`.
#[test]
fn no_frame_has_another_hash_than_without_the_plugin() {
    let hashes = [Game::new(add_driver), Game::unpresented(add_driver)].map(|mut game| {
        let mut hashes = Vec::new();
        play(&mut game, |game| hashes.push(game.hash()));
        let unsaved = game.world().get_resource::<Unregistered>().map(ToString::to_string);
        assert_eq!(unsaved.unwrap_or_default(), "");
        hashes
    });
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn a_new_match_does_not_ease_from_the_old_one() {
    let mut game = Game::new(add_driver);
    play(&mut game, |_| {});
    let runner = game.runner;
    game.world().get_mut::<Transform>(runner).unwrap().translation.x = -7.0;
    begin(&mut game);
    assert_eq!(game.frames(), [-7.0; 8]);
}

#[test]
fn motion_under_ggrs_is_even_through_a_rollback_on_every_tick() {
    struct Types;

    impl ggrs::Config for Types {
        type Input = i8;
        type InputPredictor = ggrs::PredictRepeatLast;
        type State = ();
        type Address = usize;
    }

    let mut game = Game::new(|app| _ = app.add_plugins(GgrsPlugin::<Types>::default()));
    let runner = game.runner;
    // What it has seen of `GlobalTransform` would fail the session's test.
    game.world().entity_mut(runner).remove::<Seen>();
    let session = ggrs::SessionBuilder::<Types>::new().with_num_players(1).unwrap();
    let session = session.start_synctest_session().unwrap();
    let running = GgrsMatch::<Types>::new(game.world(), session, RollbackOptions::default());
    game.world().insert_non_send(running);
    game.world().resource_mut::<LocalInputs<i8>>().set(PlayerId(0), 4);
    assert_eq!(game.frames(), [0.0; 4]);
    (1..60_u8).for_each(|drawn| assert_eq!(game.frame(), f32::from(drawn)));
}
