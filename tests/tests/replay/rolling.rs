//! A log that keeps only its last ticks, against the states that the recorded game really had.

use std::io::ErrorKind;

use tickback::prelude::*;
use tickback::replay::{
    Log, PlayError, Position, ReadError, RecordError, RecordOptions, Recorder, Target,
};
use tickback_tests::game::{Game, Health, Rng};
use tickback_tests::replays::{Disk, Level, Session, Viewer};

const ROOMY: u64 = u64::MAX;

fn start(level: Level, seed: u64, options: RecordOptions) -> (Session, Recorder) {
    let session = Session::new(level, seed);
    let recorder = Recorder::in_memory(&session.game.store, options).unwrap();
    (session, recorder)
}

fn bytes_of(log: &Log) -> u64 {
    log.entry_bytes() + log.checkpoint_bytes()
}

/// Checks every state and event key from the log's start on, and that nothing earlier is there.
fn assert_holds_the_end_of(session: &Session, log: &Log) {
    let (start, end) = (log.start().unwrap(), log.end().unwrap());
    let audit = log.verify(|_, _| ()).unwrap();
    assert!(audit.is_sound() && audit.lost.is_empty(), "{audit:?}");
    let mut viewer = Viewer::new(log);
    for (position, state) in session.truth.range(start..=end).rev() {
        viewer.seek(*position).unwrap();
        assert_eq!(&viewer.game.capture(), state, "at {position}");
    }
    let listed = log.events().unwrap();
    for (key, position) in &session.events {
        let found = listed.iter().find(|event| event.key == key.as_bytes());
        if *position != start {
            assert_eq!(found.map(|it| it.position), (*position > start).then_some(*position));
        }
    }

    let Viewer { mut game, mut player } = Viewer::new(log);
    match player.check_cold(&mut game.store, &mut game.world) {
        Ok(check) => assert!(check.divergence.is_none()),
        Err(error) => assert!(matches!(error.cause, PlayError::NothingToCompare), "{error}"),
    }
    while player.advance(&mut game.store, &mut game.world).unwrap().is_some() {}
    assert_eq!(game.capture(), session.truth[&end]);
}

#[test]
fn it_keeps_the_last_ticks_and_little_more() {
    for (level, ticks, interval) in Level::ALL.into_iter().flat_map(|level| {
        [(1, 300), (10, 300), (25, 4)].map(|(ticks, interval)| (level, ticks, interval))
    }) {
        let options = level.options(interval).with_rolling_window(ticks, ROOMY);
        let (mut session, mut recorder) = start(level, ticks, options);
        for played in 1..=120 {
            session.play(&mut recorder, 1);
            recorder.publish().unwrap();
            let log = recorder.log();
            let span = log.last_tick().unwrap().since(log.first_tick().unwrap());
            assert!(span >= ticks || log.first_tick() == Some(Tick(3)), "{level:?} {span}");
            // A log of outcomes has no state to make a checkpoint of in a tick without entries.
            let slack = if level == Level::Outcomes { 6 } else { 0 };
            assert!(span < ticks + interval.min(ticks) + slack, "{level:?} {span}");
            if played % 40 == 0 {
                assert_holds_the_end_of(&session, log);
            }
        }
    }
}

/// The most that a checkpoint of the test game takes in its first 150 ticks.
fn largest_checkpoint(level: Level, seed: u64) -> u64 {
    let (mut session, mut recorder) = start(level, seed, level.options(1).threadless());
    let growth = |_| {
        let before = recorder.log().checkpoint_bytes();
        session.play(&mut recorder, 1);
        recorder.log().checkpoint_bytes() - before
    };
    (0..150).map(growth).max().unwrap()
}

#[test]
fn it_stays_within_its_bytes_and_uses_them() {
    for level in Level::ALL {
        for states in [2, 3, 4] {
            let budget = states * largest_checkpoint(level, states);
            let options = level.options(300).with_rolling_window(1000, budget).threadless();
            let (mut session, mut recorder) = start(level, states, options);
            let mut most = 0;
            for _ in 0..150 {
                session.play(&mut recorder, 1);
                most = most.max(bytes_of(recorder.log()));
            }
            assert!((budget / 2..=budget).contains(&most), "{level:?}: {most} of {budget}");
            let log = recorder.finish().unwrap();
            assert!(log.first_tick() > Some(Tick(3)), "{level:?} {states}");
            assert_holds_the_end_of(&session, &log);
        }
    }
}

#[test]
fn it_can_be_saved_at_any_time_as_an_ordinary_replay() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("crash.replay");
    for level in Level::ALL {
        let options = level.options(5).with_rolling_window(12, ROOMY);
        let (mut session, mut recorder) = start(level, 4, options);
        for ticks in [1, 14, 1, 27] {
            session.play(&mut recorder, ticks);
            assert!(recorder.save(&path).unwrap().is_sound());
            let saved = Log::open(&path).unwrap();
            assert!(saved.is_finished());
            assert_eq!((saved.start(), saved.end()), (recorder.log().start(), recorder.end()));
            assert_holds_the_end_of(&session, &saved);
        }
        let mut appended = Recorder::append(&path, &session.game.store, level.options(5)).unwrap();
        appended
            .record_outcome(session.tick, &mut session.game.store, &session.game.world)
            .unwrap();
        let busy = recorder.save(&path).unwrap_err();
        assert!(matches!(busy, RecordError::Save(it) if it.kind() == ErrorKind::ResourceBusy));
        assert!(appended.finish().unwrap().verify(|_, _| ()).unwrap().is_sound());
    }
}

#[test]
fn a_game_can_rewind_into_it_again_and_again() {
    for level in Level::ALL {
        let options = level.options(4).with_rolling_window(15, ROOMY);
        let (mut session, mut recorder) = start(level, 8, options);
        let mut rng = Rng(5);
        for _ in 0..12 {
            session.play(&mut recorder, 1 + rng.below(30) as u64);
            recorder.publish().unwrap();
            let log = recorder.log().clone();
            let (start, end) = (log.start().unwrap(), log.end().unwrap());
            // The last position of a tick, from which the session can play on.
            let tick = start.tick() + rng.below(1 + end.tick().since(start.tick()) as usize) as u64;
            recorder.truncate(Position::start_of(tick.next())).unwrap();
            assert_eq!(log.start(), Some(start));
            session.forget_after(recorder.end());
            let Game { store, world, .. } = &mut session.game;
            store
                .restore(world, &session.truth[&log.end().unwrap()], TransientPolicy::Keep)
                .unwrap();
            if level != Level::Outcomes {
                session.game.step();
            }
            session.tick = tick.next();
            assert_holds_the_end_of(&session, &log);
        }
    }
}

fn record_keyed(
    recorder: &mut Recorder,
    game: &mut Game,
    tick: u64,
) -> Result<Position, RecordError> {
    recorder.keyed("kill").record_outcome(Tick(tick), &mut game.store, &game.world)
}

#[test]
fn an_event_key_is_free_again_once_its_entry_has_gone() {
    let mut game = Game::default();
    let options = Level::Outcomes.options(300).with_rolling_window(5, ROOMY);
    let mut recorder = Recorder::in_memory(&game.store, options).unwrap();
    for tick in 0..60 {
        match tick % 20 {
            0 => _ = record_keyed(&mut recorder, &mut game, tick).unwrap(),
            3 => {
                let refusal = record_keyed(&mut recorder, &mut game, tick);
                assert!(matches!(refusal, Err(RecordError::DuplicateKey { .. })));
                let found = Viewer::new(recorder.log()).seek(Target::event("kill"));
                assert_eq!(found.unwrap().tick(), Tick(tick - 3));
            }
            _ => _ = recorder.record_outcome(Tick(tick), &mut game.store, &game.world).unwrap(),
        }
    }
    let log = recorder.finish().unwrap();
    assert!(matches!(log.find_event("kill"), Err(ReadError::NoSuchEvent(_))));
}

#[test]
fn a_player_keeps_pace_a_window_behind_and_is_told_when_it_is_overtaken() {
    for level in Level::ALL {
        let options = level.options(3).with_rolling_window(10, ROOMY);
        let (mut session, mut recorder) = start(level, 2, options);
        session.play(&mut recorder, 30);
        recorder.publish().unwrap();
        let mut viewer = Viewer::new(recorder.log());
        viewer.seek(session.tick.saturating_sub(9)).unwrap();
        for _ in 0..40 {
            session.play(&mut recorder, 1);
            recorder.publish().unwrap();
            let position = viewer.advance().unwrap().unwrap();
            assert_eq!(viewer.game.capture(), session.truth[&position]);
        }
        session.play(&mut recorder, 30);
        recorder.publish().unwrap();
        let before = viewer.game.capture();
        let cause = viewer.advance().unwrap_err().cause;
        assert!(matches!(cause, PlayError::Read(ReadError::OutOfRange { .. })), "{cause}");
        assert_eq!(viewer.game.capture(), before);
        let position = viewer.seek(recorder.log().first_tick().unwrap()).unwrap();
        assert_eq!(viewer.game.capture(), session.truth[&position]);
    }
}

#[test]
fn a_state_over_the_budget_stops_it_and_what_came_before_can_be_saved() {
    let (mut game, mut rng) = (Game::default(), Rng(1));
    let options = Level::Outcomes.options(300).with_rolling_window(100, 4000).threadless();
    let mut recorder = Recorder::in_memory(&game.store, options).unwrap();
    let error = (0..).find_map(|tick| {
        (0..20).for_each(|_| _ = game.spawn((Health(rng.draw() as _),)));
        recorder.record_outcome(Tick(tick), &mut game.store, &game.world).err()
    });
    assert!(error.unwrap().to_string().ends_with("but the rolling log may have only 4000"));

    let folder = tempfile::tempdir().unwrap();
    let audit = recorder.save(folder.path().join("last.replay")).unwrap();
    assert!(audit.is_sound() && audit.last_tick > Some(Tick(5)), "{audit:?}");
}

#[test]
fn a_file_cannot_roll_and_is_left_alone() {
    let (game, folder) = (Game::default(), tempfile::tempdir().unwrap());
    let options = || Level::Outcomes.options(1).with_rolling_window(5, ROOMY);
    let path = folder.path().join("match.replay");
    for refusal in [
        Recorder::create(&path, &game.store, options()),
        Recorder::append(&path, &game.store, options()),
        Recorder::on_medium(Disk::default(), &game.store, options()),
    ] {
        assert!(matches!(refusal, Err(RecordError::RollingFile)));
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
