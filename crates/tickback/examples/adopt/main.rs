//! A game that was written for plain hecs gets undo, saves, replays and a sync test.
//!
//! `cargo run --release --example adopt`
//!
//! `crypt.rs` is the game. Tickback has added derives to it and one function, and has changed no
//! field and no system. Each check below compares with a game that is played straight through.

mod crypt;

use std::error::Error;
use std::io::{Write, stdout};
use std::ops::Range;
use std::path::Path;
use std::process::ExitCode;

use crypt::{Command, Crypt, new_store, scripted};
use tickback::hecs_0_11::{Hecs, StoreWithin};
use tickback::prelude::*;
use tickback::replay::{
    Log, PlayOptions, Player, Position, RecordOptions, Recorder, Replayer, ReplayerError,
};
use tickback::rollback::{Inputs, RollbackOptions, Step, SyncTest};
use tickback::{LoadOptions, OverflowPolicy, SaveOptions, Within};

const BUILD: &str = "crypt 1";
const TURNS: u64 = 200;
const UNDONE: u64 = 10;

type Fallible<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;
type Store = StoreWithin<Crypt>;

/// The game's own turn, and then ids for whatever it has spawned.
fn play(store: &mut Store, crypt: &mut Crypt, command: Command) {
    crypt.play(command);
    store.adopt(crypt).expect("the schema has a filter");
}

struct Session {
    store: Store,
    crypt: Crypt,
}

impl Session {
    fn new(seed: u64) -> Fallible<Self> {
        let (mut store, mut crypt) = (new_store()?, Crypt::new(seed));
        store.adopt(&mut crypt)?;
        Ok(Self { store, crypt })
    }

    fn play(&mut self, turns: Range<u64>) {
        turns.for_each(|turn| play(&mut self.store, &mut self.crypt, scripted(turn)));
    }

    /// What the player sees, and the hash of all that lies behind it.
    fn view(&mut self) -> Fallible<String> {
        Ok(format!("{}\nhash {}\n", self.crypt.draw(), self.store.state_hash(&self.crypt)?))
    }
}

fn compare(what: &str, found: &str, expected: &str) -> Fallible {
    match found == expected {
        true => Ok(()),
        false => Err(format!("{what} gave\n{found}\nin place of\n{expected}").into()),
    }
}

/// Every twenty turns the player blunders on for ten, and takes them back.
fn undo(views: &[String]) -> Fallible {
    let mut session = Session::new(7)?;
    let bound = session.store.size_bound(&session.crypt).with_spare_entities(50);
    let slots = UNDONE as usize + 1;
    let mut history = Arena::new(slots, bound).with_overflow(OverflowPolicy::GrowTo(1 << 20));
    for turn in (0..TURNS).step_by(20) {
        let Session { store, crypt } = &mut session;
        for tick in turn..turn + UNDONE {
            history.capture(Tick(tick), store, crypt)?;
            play(store, crypt, scripted(tick * 3));
        }
        let before = history.get(Tick(turn))?;
        store.restore(crypt, before, TransientPolicy::Keep)?;
        compare("an undo", &session.view()?, &views[turn as usize])?;
        session.play(turn..turn + 20);
    }
    compare("playing on after an undo", &session.view()?, &views[TURNS as usize])
}

fn save_and_resume(path: &Path, views: &[String]) -> Fallible {
    let mut session = Session::new(7)?;
    session.play(0..TURNS / 2);
    tickback::file::save(path, &session.store.capture(&session.crypt)?, &SaveOptions::default())?;
    let child =
        std::process::Command::new(std::env::current_exe()?).arg("--resume").arg(path).output()?;
    let said = String::from_utf8([child.stdout, child.stderr].concat())?;
    compare("the save, in a fresh process,", &said, &views[TURNS as usize])
}

/// The fresh process. It loads over another crypt, and plays the second half.
fn resume(path: &Path) -> Fallible {
    let mut session = Session::new(99)?;
    let loaded =
        tickback::file::open(path)?.load(session.store.schema(), LoadOptions::default())?;
    session.store.restore(&mut session.crypt, &loaded.snapshot, TransientPolicy::Keep)?;
    session.play(TURNS / 2..TURNS);
    Ok(stdout().write_all(session.view()?.as_bytes())?)
}

/// A command is a whole turn, so there is nothing more to a step.
struct Commands;

impl Replayer<Within<Hecs, Crypt>> for Commands {
    type Input = Command;

    fn apply(
        &mut self,
        store: &mut Store,
        crypt: &mut Crypt,
        _: Position,
        command: Command,
    ) -> Result<(), ReplayerError> {
        play(store, crypt, command);
        Ok(())
    }

    fn step(&mut self, _: &mut Store, _: &mut Crypt, _: Tick) -> Result<(), ReplayerError> {
        Ok(())
    }
}

fn replay(path: &Path, views: &[String]) -> Fallible {
    let Session { store, crypt } = &mut Session::new(7)?;
    let options = RecordOptions::new(BUILD).with_inputs::<Command>();
    let mut recorder = Recorder::create(path, store, options)?;
    for turn in 0..TURNS {
        recorder.record_tick(Tick(turn), store, crypt)?;
        recorder.record_input(Tick(turn), &scripted(turn))?;
        play(store, crypt, scripted(turn));
    }
    recorder.finish()?;

    let (log, mut viewer) = (Log::open(path)?, Session::new(99)?);
    let mut player = Player::with_replayer(&log, &viewer.store, PlayOptions::new(BUILD), Commands)?;
    for turn in [150, 3, TURNS - 1, 77] {
        player.seek(&mut viewer.store, &mut viewer.crypt, Tick(turn), TransientPolicy::Keep)?;
        compare("a seek in the replay", &viewer.view()?, &views[turn as usize])?;
    }
    Ok(())
}

fn sync_test(views: &[String]) -> Fallible {
    let mut session = Session::new(7)?;
    let Session { store, crypt } = &mut session;
    let mut test = SyncTest::new(store, crypt, RollbackOptions::default())?;
    for _ in 0..TURNS {
        test.advance(store, crypt, Inputs::new(), |store, crypt, step: &mut Step<()>| {
            play(store, crypt, scripted(step.tick().0));
        })?;
    }
    compare("the sync test", &session.view()?, &views[TURNS as usize])
}

fn check_all() -> Fallible {
    let (mut straight, folder, mut out) = (Session::new(7)?, tempfile::tempdir()?, stdout());
    let mut views = vec![straight.view()?];
    for turn in 0..TURNS {
        straight.play(turn..turn + 1);
        views.push(straight.view()?);
    }
    writeln!(out, "{}", views[TURNS as usize])?;
    undo(&views)?;
    writeln!(out, "undo: {UNDONE} turns taken back {} times, exactly", TURNS / 20)?;
    save_and_resume(&folder.path().join("crypt.save"), &views)?;
    writeln!(out, "save: a fresh process played the second half to the same end")?;
    replay(&folder.path().join("crypt.replay"), &views)?;
    writeln!(out, "replay: every seek showed the turn as it was")?;
    sync_test(&views)?;
    Ok(writeln!(out, "sync test: {TURNS} turns passed")?)
}

fn main() -> ExitCode {
    let result = match &Vec::from_iter(std::env::args_os().skip(1))[..] {
        [] => check_all(),
        [flag, path] if flag == "--resume" => resume(path.as_ref()),
        _ => Err("this example takes no arguments".into()),
    };
    result.map_or_else(
        |error| {
            eprintln!("adopt: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
