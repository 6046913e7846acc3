//! The recorder: truncation, bounds, the writer thread and allocations.

use std::sync::atomic::{AtomicBool, Ordering};

use tickback::prelude::*;
use tickback::replay::{
    Checkpoints, Log, OutcomesOnly, Position, ReadError, Reader, RecordError, RecordKind,
    RecordOptions, Recorder, Replay, WhenBehind,
};
use tickback::{Scope, decode_value};
use tickback_tests::game::{Action, Game, Health, Rng, kind};
use tickback_tests::replays::{BUILD, Command, Disk, Level, Rules, Session, Viewer};

pub fn assert_is(log: &Log, session: &Session) {
    let events = log.events().unwrap().into_iter();
    let events = events.map(|event| (String::from_utf8(event.key).unwrap(), event.position));
    assert_eq!(events.collect::<Vec<_>>(), session.events);
    assert_eq!(log.end().as_ref(), session.truth.keys().next_back());
    let mut viewer = Viewer::new(log);
    for (position, state) in session.truth.iter().rev() {
        viewer.seek(*position).unwrap();
        assert_eq!(&viewer.game.capture(), state, "at {position}");
    }
}

#[test]
fn truncating_drops_entries_keys_and_checkpoints_and_recording_goes_on() {
    for (level, seed) in
        Level::ALL.into_iter().flat_map(|level| (0..4).map(move |seed| (level, seed)))
    {
        let (disk, mut session, mut rng) = (Disk::default(), Session::new(level, seed), Rng(seed));
        let mut recorder = match seed % 2 {
            0 => Recorder::on_medium(disk.clone(), &session.game.store, level.options(4)),
            _ => Recorder::in_memory(&session.game.store, level.options(4)),
        }
        .unwrap();
        let mut early = Viewer::new(recorder.log());
        for _ in 0..3 {
            session.play(&mut recorder, 14);
            session.forget_after(recorder.end());
            recorder.publish().unwrap();
            early.seek(recorder.end().unwrap()).unwrap();
            assert_eq!(early.game.capture(), session.truth[&recorder.end().unwrap()]);

            let positions: Vec<_> = session.truth.keys().copied().collect();
            let [kept, dropped] =
                *positions[rng.below(positions.len() - 1)..].first_chunk().unwrap();
            let gone: Vec<_> = session
                .events
                .iter()
                .filter(|(_, position)| *position >= dropped)
                .cloned()
                .collect();
            recorder.truncate(dropped).unwrap();
            assert_eq!(recorder.end(), Some(kept));
            assert!(recorder.log().checkpoints().iter().all(|position| *position < dropped));
            assert!(recorder.log().records().all(|record| record.unwrap().position < dropped));
            assert!(gone.iter().all(|(key, _)| matches!(
                recorder.log().find_event(key),
                Err(ReadError::NoSuchEvent(_))
            )));

            session.forget_after(Some(kept));
            session.game.restore(&session.truth[&kept]);
            session.tick = kept.tick().next();
            if level != Level::Outcomes {
                session.game.step();
            }
        }
        session.play(&mut recorder, 6);
        session.forget_after(recorder.end());
        recorder.flush().unwrap();
        let unfinished = disk.bytes();
        let (log, mut saved) = (recorder.finish().unwrap(), Vec::new());
        assert!(log.write_intact(&mut saved, |_, _| ()).unwrap().is_sound());
        assert_is(&log, &session);
        for file in [unfinished, disk.bytes(), saved].into_iter().filter(|file| !file.is_empty()) {
            let log = Log::from_bytes(file).unwrap();
            assert_eq!(
                log.verify(|_, _| ()).unwrap().damage.len(),
                usize::from(!log.is_finished())
            );
            assert_is(&log, &session);
        }
    }
}

#[test]
fn a_truncated_key_is_free_again_and_the_whole_log_can_go() {
    let mut game = Game::default();
    let mut recorder = Recorder::in_memory(&game.store, RecordOptions::new(BUILD)).unwrap();
    let mut goal = |recorder: &mut Recorder, tick| {
        recorder.keyed("goal").record_outcome(Tick(tick), &mut game.store, &game.world)
    };
    let first = goal(&mut recorder, 5).unwrap();
    assert!(
        matches!(goal(&mut recorder, 6), Err(RecordError::DuplicateKey { position, .. }) if position == first)
    );
    recorder.truncate(first).unwrap();
    assert_eq!((recorder.end(), recorder.log().start()), (None, None));
    let second = goal(&mut recorder, 1).unwrap();
    assert_eq!(recorder.finish().unwrap().find_event("goal").unwrap(), second);
}

#[test]
fn a_refused_entry_changes_nothing() {
    let (mut game, command) = (Game::default(), Command::Spawn(3));
    let mut recorder = Recorder::in_memory(
        &game.store,
        Level::Inputs.options(10).with_queue(1, WhenBehind::Block),
    )
    .unwrap();
    assert!(matches!(recorder.record_input(Tick(0), &command), Err(RecordError::NoStartingState)));
    recorder.record_tick(Tick(5), &mut game.store, &game.world).unwrap();
    let state = game.capture();
    let id = game.spawn((Health(1),));
    game.world.spawn((id,));
    let refusals = [
        (recorder.record_input(Tick(4), &command), "tick 4 is before the end"),
        (recorder.record_input(Tick(5), &7u8), "declare their type"),
        (recorder.keyed(&[0; 1025]).record_input(Tick(5), &command), "over the limit of 1024"),
        (
            recorder.record_outcome_from(Tick(5), &state.with_world_id(WorldId(9))),
            "the state is of world 9, but the log is of world 1",
        ),
        (
            recorder.record_outcome_from(Tick(5), &state.narrowed(&Scope::all_entities()).unwrap()),
            "holds only a scope",
        ),
        (
            recorder.keyed("").record_outcome(Tick(6), &mut game.store, &game.world),
            "two entities have the id",
        ),
    ];
    for (result, message) in refusals {
        assert!(result.as_ref().unwrap_err().to_string().contains(message), "{result:?}");
    }
    let position = recorder.keyed("").record_input(Tick(5), &command).unwrap();
    recorder.record_outcome_from(Tick(5), &state).unwrap();
    let records: Vec<_> = recorder.finish().unwrap().records().map(Result::unwrap).collect();
    assert_eq!(
        (position, records.len(), records[0].key.as_deref()),
        (Position::new(Tick(5), 1), 2, Some(&[][..]))
    );
    assert!(
        matches!(&records[0].kind, RecordKind::Input { bytes, .. } if decode_value(bytes) == Ok(command))
    );
}

#[test]
fn a_writer_that_is_behind_gives_an_error_or_blocks_and_never_drops() {
    for when_behind in [WhenBehind::Fail, WhenBehind::Block] {
        let (disk, mut game, has_resumed) =
            (Disk::default(), Game::default(), AtomicBool::new(false));
        let options = Level::Outcomes.options(1).with_queue(3, when_behind);
        let mut recorder = Recorder::on_medium(disk.clone(), &game.store, options).unwrap();
        let mut record = |tick| recorder.record_outcome(Tick(tick), &mut game.store, &game.world);
        disk.set_stalled(true);
        let queued = [0, 1, 2].map(&mut record);
        let (fourth, has_waited) = std::thread::scope(|scope| {
            if when_behind == WhenBehind::Block {
                scope.spawn(|| {
                    std::thread::sleep(std::time::Duration::from_millis(30));
                    has_resumed.store(true, Ordering::SeqCst);
                    disk.set_stalled(false);
                });
            }
            (record(3), has_resumed.load(Ordering::SeqCst))
        });
        disk.set_stalled(false);
        assert!(queued.iter().all(Result::is_ok));
        match when_behind {
            WhenBehind::Fail => assert!(matches!(fourth, Err(RecordError::Behind))),
            _ => assert!(fourth.is_ok() && has_waited),
        }
        assert_eq!(recorder.finish().unwrap().records().count(), 3 + usize::from(fourth.is_ok()));
    }
}

#[test]
fn a_flush_is_durable_only_once_it_is_synced_and_dropping_finishes() {
    let (disk, mut session) = (Disk::default(), Session::new(Level::Inputs, 1));
    let mut recorder =
        Recorder::on_medium(disk.clone(), &session.game.store, Level::Inputs.options(10)).unwrap();
    session.play(&mut recorder, 5);
    recorder.publish().unwrap();
    assert_eq!((recorder.durable(), recorder.log().end()), (None, recorder.end()));
    disk.set_stalled(true);
    let (started, early) = (recorder.start_flush(), recorder.durable());
    disk.set_stalled(false);
    recorder.publish().unwrap();
    assert_eq!((started.ok(), early, recorder.durable()), (Some(()), None, recorder.end()));
    drop(recorder);
    assert!(Log::from_bytes(disk.bytes()).unwrap().is_finished());
}

#[test]
fn the_threadless_mode_writes_the_same_file() {
    let [threaded, threadless] = [Level::Mixed.options(10), Level::Mixed.options(10).threadless()]
        .map(|options| {
            let (disk, mut session) = (Disk::default(), Session::new(Level::Mixed, 2));
            let mut recorder =
                Recorder::on_medium(disk.clone(), &session.game.store, options).unwrap();
            session.play(&mut recorder, 100);
            recorder.finish().map(|_| disk.bytes()).unwrap()
        });
    assert!(threaded == threadless);
}

#[test]
fn another_thread_seeks_during_recording() {
    let (directory, mut session) = (tempfile::tempdir().unwrap(), Session::new(Level::Mixed, 3));
    let mut recorder = Recorder::create(
        directory.path().join("live"),
        &session.game.store,
        Level::Mixed.options(7),
    )
    .unwrap();
    let (log, (sender, receiver)) = (recorder.log().clone(), std::sync::mpsc::sync_channel(0));
    let watcher = std::thread::spawn(move || {
        let mut viewer = Viewer::new(&log);
        let see = |()| {
            (
                viewer.seek(log.last_tick().unwrap().saturating_sub(1)).unwrap(),
                viewer.game.capture(),
            )
        };
        receiver.into_iter().map(see).collect::<Vec<_>>()
    });
    for _ in 0..20 {
        session.play(&mut recorder, 5);
        recorder.publish().unwrap();
        sender.send(()).unwrap();
    }
    drop(sender);
    let seen = watcher.join().unwrap();
    assert!(
        seen[0].0 < seen[19].0
            && seen.iter().all(|(position, state)| session.truth[position] == *state)
    );
}

#[test]
fn checkpoints_in_memory_are_thinned_evenly_and_every_position_stays_reachable() {
    for level in Level::ALL {
        let mut session = Session::new(level, 4);
        session.most_entries = 1;
        let options = level.options(2).with_checkpoint_budget(8_000);
        let mut recorder = Recorder::in_memory(&session.game.store, options).unwrap();
        session.play(&mut recorder, 120);
        session.forget_after(recorder.end());
        let log = recorder.finish().unwrap();
        let ticks: Vec<_> = log.checkpoints().into_iter().map(Position::tick).collect();
        assert!(log.checkpoint_bytes() <= 8_000 && (4..30).contains(&ticks.len()), "{ticks:?}");
        let widest = ticks.windows(2).map(|pair| pair[1].since(pair[0])).max().unwrap();
        assert!(ticks[0] == Tick(3) && widest <= 3 * 120 / ticks.len() as u64, "{ticks:?}");
        assert_is(&log, &session);
    }
}

#[test]
fn checkpoints_work_alone() {
    let (state, at) = (Game::default().capture(), |tick| Position::start_of(Tick(tick)));
    let mut checkpoints = Checkpoints::new(10, 5 * state.byte_len());
    for tick in 0..=160 {
        if checkpoints.is_due(Tick(tick)) {
            checkpoints.insert(at(tick), state.clone());
        }
    }
    let held: Vec<_> = checkpoints.positions().collect();
    assert_eq!(
        (held.len(), held[0], held[4], checkpoints.byte_len()),
        (5, at(0), at(160), 5 * state.byte_len())
    );
    assert_eq!(checkpoints.nearest(at(159)).unwrap().0, held[3]);
    checkpoints.truncate(held[3]);
    assert!(checkpoints.positions().eq(held[..3].iter().copied()));
}

#[test]
fn a_log_in_memory_stops_at_its_limit() {
    let mut session = Session::new(Level::Outcomes, 5);
    let options = Level::Outcomes.options(5).with_memory_limit(4_000).threadless();
    let mut recorder = Recorder::in_memory(&session.game.store, options).unwrap();
    let error = (0..500).try_for_each(|_| session.try_tick(&mut recorder)).unwrap_err();
    assert!(
        error.to_string().contains("limit of 4000 bytes") && recorder.log().entry_bytes() <= 4_000
    );
    let end = recorder.log().end().unwrap();
    assert_eq!(Reader::new(recorder.log()).state_at(end).unwrap().snapshot, &session.truth[&end]);
}

#[test]
fn steady_recording_allocates_nothing_on_the_games_thread() {
    for (level, scope) in [
        (Level::Outcomes, None),
        (Level::Inputs, None),
        (Level::Outcomes, Some(Scope::all_entities())),
    ] {
        let mut game = Game::default();
        (0..50).for_each(|_| game.act(Action::Spawn { kinds: kind::POSITION | kind::MOOD }));
        let options = scope.into_iter().fold(level.options(5), RecordOptions::with_scope);
        let mut recorder = Recorder::in_memory(&game.store, options).unwrap();
        let mut allocations = 0;
        for tick in (0..400).map(Tick) {
            game.act(Action::Despawn { pick: tick.0 as u8 });
            game.act(Action::Spawn { kinds: kind::POSITION | kind::MOOD });
            game.step();
            let count = tickback_allocations::count(|| match level {
                Level::Outcomes => {
                    _ = recorder.record_outcome(tick, &mut game.store, &game.world).unwrap()
                }
                _ => {
                    recorder.record_tick(tick, &mut game.store, &game.world).unwrap();
                    recorder.record_input(tick, &Command::Spawn(1)).unwrap();
                }
            });
            recorder.publish().unwrap();
            allocations += if tick < Tick(100) { 0 } else { count };
        }
        assert_eq!(allocations, 0, "{level:?}");
    }
}

#[test]
fn one_call_sets_up_a_history_to_seek_in_and_resume_from() {
    let mut game = Game::default();
    game.spawn((Health(1),));
    let mut replay =
        Replay::in_memory(&game.store, RecordOptions::new(BUILD), OutcomesOnly).unwrap();
    let mut hashes = Vec::new();
    for tick in (0..20).map(Tick) {
        game.step();
        replay.recorder_mut().record_outcome(tick, &mut game.store, &game.world).unwrap();
        hashes.push(game.hash());
    }
    assert_eq!(replay.advance(&mut game.store, &mut game.world).unwrap(), None);
    replay.seek(&mut game.store, &mut game.world, Tick(7), TransientPolicy::Keep).unwrap();
    let position = replay.advance(&mut game.store, &mut game.world).unwrap();
    assert_eq!((game.hash(), replay.position()), (hashes[8], position));
    assert_eq!(replay.resume().unwrap(), position);
    game.spawn((Health(2),));
    let end = replay.recorder_mut().record_outcome(Tick(9), &mut game.store, &game.world).unwrap();
    assert_eq!((replay.position(), replay.resume().unwrap()), (Some(end), Some(end)));
    let log = replay.finish().unwrap();
    assert_eq!(
        (log.end(), Reader::new(&log).state_at(Tick(9)).unwrap().snapshot),
        (Some(end), &game.capture())
    );
}

#[test]
fn a_noted_jump_is_stored_as_an_outcome() {
    let mut game = Game::default();
    let mut replay =
        Replay::in_memory(&game.store, Level::Inputs.options(100), Rules::default()).unwrap();
    for tick in (0..10).map(Tick) {
        game.step();
        if tick == Tick(4) {
            game.spawn((Health(1),));
            replay.recorder_mut().note_jump();
        }
        replay.recorder_mut().record_tick(tick, &mut game.store, &game.world).unwrap();
    }
    let live = game.capture();
    replay.seek(&mut game.store, &mut game.world, Tick(0), TransientPolicy::Keep).unwrap();
    while replay.advance(&mut game.store, &mut game.world).unwrap().is_some() {}
    assert_eq!((game.capture(), replay.log().verify(|_, _| ()).unwrap().outcomes), (live, 1));
}
