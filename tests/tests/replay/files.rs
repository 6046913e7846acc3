//! No file is harmed by another writer, or by starting anew.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tickback::prelude::*;
use tickback::replay::{Log, ReadError, Reader, RecordError, RecordOptions, Recorder};
use tickback::{SaveOptions, Scope};
use tickback_tests::game::Game;
use tickback_tests::replays::{BUILD, Level, Session, Viewer, chunks};

fn folder() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("match.replay");
    (folder, path)
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

fn create(path: &Path) -> Result<Recorder, RecordError> {
    Recorder::create(path, &Game::default().store, Level::Outcomes.options(10))
}

fn recorded(path: &Path, level: Level, seed: u64) -> Session {
    let mut session = Session::new(level, seed);
    let mut recorder = Recorder::create(path, &session.game.store, level.options(10)).unwrap();
    session.play(&mut recorder, 25);
    session.forget_after(recorder.end());
    recorder.finish().unwrap();
    session
}

fn assert_shows(log: &Log, session: &Session) {
    let mut viewer = Viewer::new(log);
    for (position, state) in session.truth.range(log.start().unwrap()..) {
        viewer.seek(*position).unwrap();
        assert_eq!(viewer.game.capture().state_hash(), state.state_hash(), "at {position}");
    }
    for (key, position) in &session.events {
        assert_eq!(log.find_event(key).unwrap(), *position);
    }
    assert!(log.verify(|_, _| {}).unwrap().is_sound());
}

fn is_busy<T>(result: Result<T, RecordError>) -> bool {
    matches!(result, Err(RecordError::Write(error)) if error.kind() == ErrorKind::ResourceBusy)
}

#[test]
fn a_path_has_one_writer_at_a_time() {
    let (folder, path) = folder();
    let mut game = Game::default();
    for replaces in [false, true] {
        let mut session = Session::new(Level::Outcomes, 1);
        let mut first = create(&path).unwrap();
        for _ in 0..2 {
            assert!(is_busy(create(&path)), "{replaces}");
            assert!(is_busy(Recorder::append(&path, &game.store, RecordOptions::new(BUILD))));
            let refused = tickback::file::save(&path, &game.capture(), &SaveOptions::default());
            assert!(refused.unwrap_err().to_string().contains("a recorder is writing"));
            session.play(&mut first, 10);
            first.flush().unwrap();
        }
        session.forget_after(first.end());
        // The log that it returns does not keep the path.
        let _log = first.finish().unwrap();
        assert_shows(&Log::open(&path).unwrap(), &session);
        assert_eq!(names(folder.path()), ["match.replay"]);
    }
}

#[test]
fn an_old_replay_is_whole_until_the_new_one_has_a_state_and_its_readers_go_on() {
    let (folder, path) = folder();
    let old = recorded(&path, Level::Outcomes, 1);
    let (bytes, reader) = (fs::read(&path).unwrap(), Log::open(&path).unwrap());
    let mut unused = create(&path).unwrap();
    unused.flush().unwrap();
    assert_eq!(fs::read(&path).unwrap(), bytes);
    drop(unused);
    assert_eq!((fs::read(&path).unwrap(), names(folder.path()).len()), (bytes, 1));

    let new = recorded(&path, Level::Outcomes, 2);
    assert_shows(&Log::open(&path).unwrap(), &new);
    assert_shows(&reader, &old);
}

/// Run by the test below, as a process that is killed while it holds a path.
#[test]
#[ignore = "it waits to be killed"]
fn hold_a_path() {
    let Some(path) = std::env::var_os("TICKBACK_HELD_PATH") else { return };
    let _recorder = create(path.as_ref()).unwrap();
    fs::write(Path::new(&path).with_file_name("ready"), "").unwrap();
    _ = std::io::stdin().read_line(&mut String::new());
}

#[test]
fn another_process_is_kept_out_and_what_a_killed_one_leaves_is_cleared_away() {
    let (folder, path) = folder();
    let (old, ready) = (recorded(&path, Level::Outcomes, 1), folder.path().join("ready"));
    let save = || {
        let state = Game::default().capture();
        tickback::file::save(folder.path().join("a.save"), &state, &SaveOptions::default()).unwrap()
    };
    let mut child = Command::new(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", "files::hold_a_path"])
        .env("TICKBACK_HELD_PATH", &path)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    while fs::remove_file(&ready).is_err() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    assert!(is_busy(create(&path)));
    save();
    assert_eq!(names(folder.path()).len(), 4, "a living writer keeps its two files");
    child.kill().unwrap();
    child.wait().unwrap();
    assert_shows(&Log::open(&path).unwrap(), &old);

    fs::write(folder.path().join(".tickback-0.tmp"), "half a save").unwrap();
    fs::write(folder.path().join("notes.tmp"), "not ours").unwrap();
    save();
    assert_eq!(names(folder.path()), ["a.save", "match.replay", "notes.tmp"]);
}

#[test]
fn saves_to_one_path_from_many_threads_all_succeed_and_leave_one_whole() {
    let ((folder, path), state) = (folder(), Game::default().capture());
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                for _ in 0..25 {
                    tickback::file::save(&path, &state, &SaveOptions::default()).unwrap();
                    assert_eq!(*tickback::file::open(&path).unwrap().snapshot(), state);
                }
            });
        }
    });
    assert_eq!(names(folder.path()), ["match.replay"]);
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_pipes_refused() {
    use std::os::unix::fs::{FileTypeExt, symlink};

    let ((folder, path), state) = (folder(), Game::default().capture());
    let at = |name| folder.path().join(name);
    let save = |name| tickback::file::save(at(name), &state, &SaveOptions::default());
    symlink("second", at("first")).unwrap();
    symlink("real.save", at("second")).unwrap();
    save("first").unwrap();
    assert!(at("first").is_symlink() && at("second").is_symlink() && at("real.save").is_file());

    symlink(&path, at("alias")).unwrap();
    let recorder = create(&at("alias")).unwrap();
    assert!(is_busy(create(&path)) && at("alias").is_symlink());
    drop(recorder);

    symlink("loop", at("loop")).unwrap();
    assert!(Command::new("mkfifo").arg(at("pipe")).status().unwrap().success());
    for name in ["loop", "pipe", "missing/"] {
        assert!(save(name).is_err() && create(&at(name)).is_err(), "{name}");
    }
    assert!(fs::metadata(at("pipe")).unwrap().file_type().is_fifo() && !at("missing").exists());
}

#[test]
fn recording_goes_on_after_the_last_intact_tick_wherever_the_file_ends() {
    for level in Level::ALL {
        let (folder, path) = folder();
        recorded(&path, level, 4);
        let whole = fs::read(&path).unwrap();
        let ends = chunks(&whole).into_iter().skip(3).flat_map(|(_, at)| [at.end - 30, at.end]);
        for len in ends {
            let mut session = recorded(&path, level, 4);
            fs::write(&path, &whole[..len]).unwrap();
            let reader = Log::open(&path).unwrap();
            let mut recorder =
                Recorder::append(&path, &session.game.store, level.options(10)).unwrap();
            let end = recorder.end().unwrap();
            assert_eq!(Some(end), reader.end());
            session.forget_after(Some(end));
            if let Some((key, _)) = session.events.first() {
                let again =
                    recorder.keyed(key).record_outcome_from(end.tick(), &session.game.capture());
                assert!(matches!(again, Err(RecordError::DuplicateKey { .. })));
            }

            // The game is further on than the log, so the first state must be stored whole.
            session.tick = end.tick().next();
            recorder
                .record_outcome(session.tick, &mut session.game.store, &session.game.world)
                .unwrap();
            let mut later = Session::new(level, 9);
            (later.game, later.tick) = (std::mem::take(&mut session.game), session.tick.next());
            if level != Level::Outcomes {
                later.game.step();
            }
            later.play(&mut recorder, 25);
            later.forget_after(recorder.end());
            recorder.finish().unwrap();
            session.truth.append(&mut later.truth);
            session.events.append(&mut later.events);
            assert_shows(&Log::open(&path).unwrap(), &session);
            assert!(Reader::new(&reader).state_at(end).is_ok() && reader.events().is_ok());
            assert_eq!(names(folder.path()), ["match.replay"]);
        }
    }
}

#[test]
fn the_first_tick_appended_to_a_log_of_inputs_need_not_follow_from_the_last() {
    let (_folder, path) = folder();
    let tick = recorded(&path, Level::Inputs, 4).tick;
    let Session { mut game, .. } = Session::new(Level::Inputs, 5);
    let mut recorder = Recorder::append(&path, &game.store, Level::Inputs.options(10)).unwrap();
    recorder.record_tick(tick, &mut game.store, &game.world).unwrap();
    let mut viewer = Viewer::new(&recorder.finish().unwrap());
    viewer.seek(tick).unwrap();
    assert_eq!(viewer.game.capture().state_hash(), game.capture().state_hash());
}

#[test]
fn appending_to_another_kind_of_file_is_an_error_that_leaves_it_alone() {
    let ((folder, path), store) = (folder(), Game::default().store);
    let fresh = Recorder::append(&path, &store, RecordOptions::new(BUILD)).unwrap();
    assert_eq!(fresh.finish().unwrap().end(), None);
    recorded(&path, Level::Outcomes, 1);
    let bytes = fs::read(&path).unwrap();
    let other_world = Store::new(store.schema().clone(), WorldId(77));
    let other_schema = Store::new(Schema::builder().build().unwrap(), store.world_id());
    for (store, options, expected) in [
        (&store, RecordOptions::new("another"), "build"),
        (&store, Level::Inputs.options(10), "input type"),
        (&store, RecordOptions::new(BUILD).with_scope(Scope::default()), "scope"),
        (&other_world, RecordOptions::new(BUILD), "world id"),
        (&other_schema, RecordOptions::new(BUILD), "schema"),
    ] {
        let error = Recorder::append(&path, store, options).unwrap_err();
        assert!(
            matches!(error, RecordError::OtherHeader { what, .. } if what == expected),
            "{error}"
        );
        assert_eq!(fs::read(&path).unwrap(), bytes);
    }
    fs::write(&path, "my notes").unwrap();
    let error = Recorder::append(&path, &store, RecordOptions::new(BUILD)).unwrap_err();
    assert!(matches!(error, RecordError::Read(ReadError::Foreign)));
    assert_eq!((fs::read(&path).unwrap(), names(folder.path()).len()), (b"my notes".into(), 1));
}
