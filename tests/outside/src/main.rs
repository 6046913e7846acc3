//! Plays one match of snake through rollback, a save and a replay, and fails if any of them differs
//! from the match played on time. It leaves its files in the current folder.

mod game;

use tickback::prelude::*;
use tickback::replay::{Log, PlayOptions, Player, RecordOptions, Recorder, StepReplayer};
use tickback::rollback::{Driver, EffectStatus, Inputs, PlayerId, RollbackOptions};
use tickback::{LoadOptions, SaveOptions};

use game::{Heading, Sound};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const BUILD: &str = "snake 1";
const SAVE: &str = "snake.save";
const REPLAY: &str = "snake.replay";
const TICKS: u64 = 400;
const LOCAL: PlayerId = PlayerId(0);
const REMOTE: PlayerId = PlayerId(1);

#[derive(Default)]
struct Match {
    /// The state before each tick, and the one after the last.
    states: Vec<Snapshot>,
    sounds: Vec<(Tick, Sound)>,
    rollbacks: u32,
    cancelled_sounds: u32,
}

fn main() -> Result<()> {
    let on_time = play(0, "on-time.replay")?;
    let late = play(5, REPLAY)?;
    check_rollback(&on_time, &late);
    check_save(&on_time, &late)?;
    check_replay(&on_time)?;
    println!(
        "{TICKS} ticks, {} rollbacks, {} sounds: all equal",
        late.rollbacks,
        late.sounds.len()
    );
    Ok(())
}

/// A scripted player, who turns on about one tick in four.
fn input(player: PlayerId, tick: u64) -> Option<Heading> {
    let roll = (tick * 2 + u64::from(player.0)).pow(2).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60;
    [Heading::North, Heading::East, Heading::South, Heading::West].get(roll as usize).copied()
}

/// Plays and records a match in which the remote player's inputs come `lag` ticks late.
fn play(lag: u64, replay: &str) -> Result<Match> {
    let (mut store, mut world) = game::new_match()?;
    let mut driver =
        Driver::new(&mut store, &mut world, RollbackOptions::default())?.with_prediction(|_| None);
    driver.join(LOCAL, Tick(0))?;
    driver.join(REMOTE, Tick(0))?;
    let options = RecordOptions::new(BUILD).with_inputs::<Inputs<Heading>>();
    let mut recorder = Recorder::create(replay, &store, options)?;

    let mut played = Match::default();
    for frame in 0..TICKS + lag {
        if let Some(tick) = frame.checked_sub(lag) {
            driver.add_input(REMOTE, Tick(tick), input(REMOTE, tick))?;
        }
        let advance = if frame < TICKS {
            driver.add_input(LOCAL, Tick(frame), input(LOCAL, frame))?;
            driver.advance(&mut store, &mut world, game::step)?
        } else {
            driver.settle(&mut store, &mut world, game::step)?
        };
        recorder.record_confirmed(&advance)?;
        played.rollbacks += u32::from(advance.rolled_back_to().is_some());
        for tick in advance.confirmed() {
            played.states.push(tick.snapshot().ok_or("a final tick has no snapshot")?.clone());
        }
        for event in advance.effects() {
            match event.status {
                EffectStatus::Confirmed => played.sounds.push((event.tick, event.effect)),
                EffectStatus::Cancelled => played.cancelled_sounds += 1,
                _ => {}
            }
        }
    }
    // A confirmed tick holds the state before its step, so the log would end one state short.
    recorder.checkpoint(driver.tick(), &mut store, &world)?;
    recorder.finish()?;
    played.states.push(store.capture(&world)?);
    Ok(played)
}

fn assert_same(what: &str, expected: &Snapshot, found: &Snapshot) {
    let diff = expected.diff(found);
    assert!(diff.is_empty(), "{what} differs from the match played on time:\n{diff}");
}

fn check_rollback(on_time: &Match, late: &Match) {
    assert_eq!(on_time.rollbacks, 0);
    assert!(late.cancelled_sounds > 0, "no rollback undid a bite or a crash");
    let has_crash = on_time.sounds.iter().any(|(_, sound)| matches!(sound, Sound::Crash(_)));
    assert!(has_crash, "no snake was despawned");
    assert_eq!(late.sounds, on_time.sounds);
    assert_eq!(late.states.len() as u64, TICKS + 1);
    for (tick, (expected, found)) in on_time.states.iter().zip(&late.states).enumerate() {
        assert_same(&format!("tick {tick} of the late match"), expected, found);
    }
}

fn check_save(on_time: &Match, late: &Match) -> Result<()> {
    let last = TICKS as usize;
    let options = SaveOptions::default().with_compression(true).with_tick(Tick(TICKS));
    tickback::file::save(SAVE, &late.states[last], &options)?;

    let (mut store, mut world) = game::blank()?;
    let loaded = tickback::file::open(SAVE)?.load(store.schema(), LoadOptions::default())?;
    store.restore(&mut world, &loaded.snapshot, TransientPolicy::Despawn)?;
    assert_same("the loaded save", &on_time.states[last], &store.capture(&world)?);
    Ok(())
}

fn check_replay(on_time: &Match) -> Result<()> {
    let (mut store, mut world) = game::blank()?;
    let log = Log::open(REPLAY)?;
    let replayer = StepReplayer::new(game::step);
    let mut player = Player::with_replayer(&log, &store, PlayOptions::new(BUILD), replayer)?;
    for tick in [333, 17, 18, 0, TICKS - 1, TICKS] {
        player.seek(&mut store, &mut world, Tick(tick), TransientPolicy::Despawn)?;
        let what = format!("tick {tick} of the replay");
        assert_same(&what, &on_time.states[tick as usize], &store.capture(&world)?);
    }
    Ok(())
}
