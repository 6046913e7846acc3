//! Seeking and playing, against the states that the recorded game really had.

use std::collections::BTreeMap;

use tickback::prelude::*;
use tickback::replay::{
    Checkpoints, Log, PlayError, PlayOptions, Player, Position, ReadError, Reader, RecordOptions,
    Recorder, Standing, Target,
};
use tickback::{Limits, RestoreMode, RestoreOptions, Scope};
use tickback_tests::game::{self, Game, Health, Particle, Rng};
use tickback_tests::replays::{BUILD, Command, Disk, Level, Rules, Session, Viewer, record};

pub fn recorded(level: Level, interval: u64, ticks: u64) -> (Session, Log) {
    let (session, file, _) = record(Session::new(level, 11), interval, ticks, 1000);
    (session, Log::from_bytes(file).unwrap())
}

fn seek_everywhere(level: Level, seed: u64) {
    for (interval, flush_every) in [(1, 89), (7, 1), (7, 33), (64, 19)] {
        let (session, file, _) =
            record(Session::new(level, seed + flush_every), interval, 70, flush_every);
        let log = Log::from_bytes(file).unwrap();
        assert!(log.verify(|_, _| ()).unwrap().is_sound());

        let mut straight = Viewer::new(&log);
        for position in session.ticks.values() {
            assert_eq!(straight.advance().unwrap(), Some(*position));
            assert_eq!(straight.game.capture(), session.truth[position]);
        }
        while straight.advance().unwrap().is_some() {}
        assert_eq!(straight.player.position(), log.end());

        // One seek for each position, which goes by its key or its tick if it has one.
        let mut targets: BTreeMap<_, Target<'_>> =
            session.truth.keys().map(|position| (*position, (*position).into())).collect();
        targets.extend(session.ticks.iter().map(|(tick, position)| (*position, (*tick).into())));
        targets
            .extend(session.events.iter().map(|(key, position)| (*position, Target::event(key))));
        let mut targets = Vec::from_iter(targets);

        let Viewer { game, player } = Viewer::new(&log);
        let keeping =
            Viewer { game, player: player.with_checkpoints(Checkpoints::new(3, 16 << 10)) };
        let (mut viewers, mut rng) = ([keeping, straight], Rng(seed));
        while !targets.is_empty() {
            let (position, target) = targets.swap_remove(rng.below(targets.len()));
            let Viewer { game, player } = &mut viewers[rng.below(2)];
            let mode = if rng.below(3) == 0 { RestoreMode::Spawn } else { RestoreMode::Reconcile };
            assert_eq!(
                player.seek(&mut game.store, &mut game.world, target, mode).unwrap(),
                position
            );
            assert_eq!(game.capture(), session.truth[&position], "{interval} {position}");
        }
    }
}

#[test]
fn seeking_everywhere_in_outcomes_matches_straight_playback() {
    seek_everywhere(Level::Outcomes, 100);
}

#[test]
fn seeking_everywhere_in_inputs_matches_straight_playback() {
    seek_everywhere(Level::Inputs, 200);
}

#[test]
fn seeking_everywhere_in_mixed_entries_matches_straight_playback() {
    seek_everywhere(Level::Mixed, 300);
}

#[test]
fn seeking_into_a_tick_with_a_checkpoint_gives_the_state_after_that_entry() {
    let mut game = Game::default();
    let mut recorder = Recorder::in_memory(&game.store, Level::Inputs.options(1)).unwrap();
    recorder.record_tick(Tick(0), &mut game.store, &game.world).unwrap();
    let positions = [(); 3].map(|()| {
        Command::Spawn(1).apply(&mut game);
        recorder.record_input(Tick(0), &Command::Spawn(1)).unwrap()
    });
    assert_eq!(recorder.checkpoint(Tick(0), &mut game.store, &game.world).unwrap(), positions[2]);
    let mut viewer = Viewer::new(&recorder.finish().unwrap());
    for spawned in [3, 1, 2] {
        viewer.seek(positions[spawned - 1]).unwrap();
        assert_eq!(viewer.game.handles().len(), spawned);
    }
}

/// One entity until tick 4, another from tick 6.
fn lives(interval: u64) -> (Log, [PersistentId; 2]) {
    let mut game = Game::default();
    let mut recorder = Recorder::in_memory(&game.store, Level::Outcomes.options(interval)).unwrap();
    let mut ids = [game.spawn((Health(1),)); 2];
    for tick in 0..10 {
        match tick {
            4 => game.despawn(ids[0]),
            6 => ids[1] = game.spawn((Health(2),)),
            _ => {}
        }
        recorder.record_outcome(Tick(tick), &mut game.store, &game.world).unwrap();
    }
    (recorder.finish().unwrap(), ids)
}

#[test]
fn an_entity_despawned_between_checkpoints_is_gone_whatever_the_interval() {
    for interval in 1..=11 {
        let (log, [first, _]) = lives(interval);
        let mut viewer = Viewer::new(&log);
        viewer.seek(Tick(3)).unwrap();
        let handle = viewer.game.entity(first);
        viewer.seek(Tick(5)).unwrap();
        assert!(viewer.game.handles().is_empty() && !viewer.game.world.contains(handle));
        assert_eq!(viewer.player.replayer_mut().steps, 0, "outcomes run no systems");
    }
}

#[test]
fn seeking_backwards_in_spawn_mode_removes_later_entities_and_obeys_the_transient_policy() {
    let (log, [first, _]) = lives(3);
    let Viewer { mut game, mut player } = Viewer::new(&log);
    let particle = game.world.spawn((Particle(1),));
    for transients in [TransientPolicy::Keep, TransientPolicy::Despawn] {
        let options = RestoreOptions::from(transients).with_mode(RestoreMode::Spawn);
        for tick in [9, 2] {
            player.seek(&mut game.store, &mut game.world, Tick(tick), options).unwrap();
        }
        assert_eq!(game.seen().iter().map(|seen| seen.id).collect::<Vec<_>>(), [first]);
        assert_eq!(game.world.contains(particle), transients == TransientPolicy::Keep);
    }
}

#[test]
fn playing_forward_does_not_return_to_a_checkpoint() {
    let (_, log) = recorded(Level::Inputs, 10, 40);
    let mut viewer = Viewer::new(&log);
    while viewer.advance().unwrap().is_some() {}
    let rules = viewer.player.replayer_mut();
    assert_eq!((rules.restores, rules.steps), (1, 39));

    let mut viewer = Viewer::new(&log);
    viewer.seek(Tick(18)).unwrap();
    viewer.seek(Tick(19)).unwrap();
    let rules = viewer.player.replayer_mut();
    assert_eq!((rules.restores, rules.steps), (1, 6));
}

#[test]
fn a_seek_does_not_go_on_from_a_world_that_was_changed() {
    let (session, log) = recorded(Level::Inputs, 10, 40);
    let mut viewer = Viewer::new(&log);
    viewer.seek(Tick(18)).unwrap();
    viewer.game.spawn((Health(1),));
    let position = viewer.seek(Tick(19)).unwrap();
    assert_eq!(viewer.game.capture(), session.truth[&position]);

    let (mut game, options) = (viewer.game, PlayOptions::new(BUILD).ignore_divergence());
    let player = Player::with_replayer(&log, &game.store, options, Rules::default()).unwrap();
    let mut player = player.with_checkpoints(Checkpoints::new(1, 1 << 20));
    player.seek(&mut game.store, &mut game.world, Tick(15), TransientPolicy::Keep).unwrap();
    game.spawn((Health(1),));
    player.advance(&mut game.store, &mut game.world).unwrap();
    player.seek(&mut game.store, &mut game.world, Tick(19), TransientPolicy::Keep).unwrap();
    assert_eq!(game.capture(), session.truth[&position]);
}

#[test]
fn ticks_without_entries_advance_an_input_driven_game() {
    let mut session = Session::new(Level::Inputs, 1);
    session.most_entries = 0;
    let options = Level::Inputs.options(1000).with_hash_interval(0);
    let mut recorder = Recorder::in_memory(&session.game.store, options).unwrap();
    session.play(&mut recorder, 150);
    let log = recorder.finish().unwrap();
    assert_eq!((log.records().count(), log.last_tick()), (0, Some(Tick(152))));
    let mut viewer = Viewer::new(&log);
    let position = viewer.seek(Tick(152)).unwrap();
    assert_eq!(viewer.game.capture(), session.truth[&position]);
    let Viewer { game, player } = &mut viewer;
    let error = player.check_cold(&mut game.store, &mut game.world).unwrap_err();
    assert!(matches!(error.cause, PlayError::NothingToCompare), "{error}");
}

#[test]
fn a_failed_seek_leaves_the_world_or_says_where_it_stands() {
    let (session, log) = recorded(Level::Inputs, 10, 40);
    let mut viewer = Viewer::new(&log);
    let here = viewer.seek(Tick(20)).unwrap();
    let targets =
        [Tick(2).into(), Tick(43).into(), Position::new(Tick(9), 9).into(), Target::event("never")];
    let messages = ["2.0 is outside", "43.0 is outside", "no entry at 9.9", "event key \"never\""];
    for (target, message) in targets.into_iter().zip(messages) {
        let error = viewer.seek(target).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
        assert_eq!((error.standing, viewer.player.position()), (Standing::Unchanged, Some(here)));
        assert_eq!(viewer.game.capture(), session.truth[&here]);
    }

    viewer.player.replayer_mut().fails_at = Some(Tick(35));
    let last = *session.truth.range(..Position::start_of(Tick(36))).next_back().unwrap().0;
    assert_eq!(viewer.seek(Tick(38)).unwrap_err().standing, Standing::Interrupted(last));
    assert_eq!((viewer.player.position(), &viewer.game.capture()), (None, &session.truth[&last]));
}

#[test]
fn recorded_hashes_catch_a_divergence_during_playback() {
    let mut viewer = Viewer::new(&recorded(Level::Inputs, 100, 40).1);
    viewer.player.replayer_mut().errs_at = Some(Tick(17));
    let (error, diverged) = (viewer.seek(Tick(30)).unwrap_err(), Position::start_of(Tick(18)));
    assert!(
        matches!(error.cause, PlayError::Diverged { position, .. } if position == diverged),
        "{error}"
    );
    assert_eq!(error.standing, Standing::At(diverged));
}

#[test]
fn a_forged_tick_cannot_hang_a_seek() {
    let mut game = Game::default();
    let mut recorder = Recorder::in_memory(&game.store, Level::Inputs.options(10)).unwrap();
    recorder.record_tick(Tick(0), &mut game.store, &game.world).unwrap();
    recorder.record_input(Tick(u64::MAX), &Command::ToggleGravity).unwrap();
    let mut viewer = Viewer::new(&recorder.finish().unwrap());
    assert!(matches!(viewer.seek(Tick(u64::MAX)).unwrap_err().cause, PlayError::TooFar { .. }));
    let error = viewer.player.check_cold(&mut game.store, &mut game.world).unwrap_err();
    assert!(matches!(error.cause, PlayError::TooFar { .. }));
}

#[test]
fn without_a_replayer_only_stored_states_are_reached() {
    let (session, log) = recorded(Level::Inputs, 10, 40);
    let mut game = Game::default();
    let mut player = Player::new(&log, &game.store, PlayOptions::new("any build")).unwrap();
    let mut seek =
        |tick| player.seek(&mut game.store, &mut game.world, Tick(tick), TransientPolicy::Keep);
    let checkpoint = seek(13).unwrap();
    assert!(matches!(seek(14).unwrap_err().cause, PlayError::NeedsReplayer { .. }));
    assert_eq!(game.capture(), session.truth[&checkpoint]);

    let mut reader = Reader::new(&log);
    let state = reader.state_at(Tick(14)).unwrap();
    assert_eq!((state.stored_at, state.is_exact), (checkpoint, false));
}

#[test]
fn a_scoped_recording_restores_only_its_scope() {
    let mut game = Game::default();
    let [inside, outside] =
        [1, 2].map(|health| game.spawn((Health(health), game::Position { x: 0.0, y: 0.0 })));
    let options =
        RecordOptions::new(BUILD).with_scope(Scope::entities([inside]).component::<Health>());
    let mut recorder = Recorder::in_memory(&game.store, options).unwrap();
    for tick in 0..5 {
        recorder.record_outcome(Tick(tick), &mut game.store, &game.world).unwrap();
        game.step();
    }
    let mut expected = game.seen();
    expected[0].health = Some(Health(1));
    let mut player =
        Player::new(&recorder.finish().unwrap(), &game.store, PlayOptions::new(BUILD)).unwrap();
    let before = game.capture();
    for options in [RestoreOptions::from(TransientPolicy::Despawn), RestoreMode::Spawn.into()] {
        let error = player.seek(&mut game.store, &mut game.world, Tick(0), options).unwrap_err();
        assert!(matches!(error.cause, PlayError::ScopedLog), "{error}");
        assert_eq!((error.standing, &game.capture()), (Standing::Unchanged, &before));
    }
    player.seek(&mut game.store, &mut game.world, Tick(0), TransientPolicy::Keep).unwrap();
    assert_eq!((game.seen(), expected[1].id), (expected, outside));
}

#[test]
fn opening_and_seeking_read_only_what_they_need() {
    let mut session = Session::new(Level::Outcomes, 2);
    session.most_entries = 1;
    let (session, file, _) = record(session, 60, 3000, 10_000);
    let disk = Disk::holding(&file);
    let mut reader = Reader::new(&Log::from_medium(disk.clone(), Limits::default()).unwrap());
    let state = reader.state_at(Tick(1530)).unwrap();
    assert_eq!(state.snapshot, &session.truth[&state.target]);
    assert!(
        disk.state().bytes_read < file.len() / 10,
        "{} of {}",
        disk.state().bytes_read,
        file.len()
    );
}

#[test]
fn an_empty_log_says_so() {
    let disk = Disk::default();
    let recorder =
        Recorder::on_medium(disk.clone(), &Game::default().store, RecordOptions::new(BUILD));
    recorder.unwrap().finish().unwrap();
    let log = Log::from_bytes(disk.bytes()).unwrap();
    assert!(log.verify(|_, _| {}).unwrap().is_sound());
    assert!(matches!(Reader::new(&log).state_at(Tick(0)), Err(ReadError::NothingRecorded)));
    assert_eq!(Viewer::new(&log).advance().unwrap(), None);
}
