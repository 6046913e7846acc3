//! `trim`, against the replay that it was cut from.

use std::ops::RangeInclusive;

use hecs::World;
use tickback::Scope;
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::replay::{
    Log, PlayOptions, Player, Position, Reader, RecordKind, RecordOptions, Recorder, Replayer,
    ReplayerError,
};

use crate::Folder;

#[derive(Persist)]
struct Sum(u64);

struct Rules;

impl Replayer<Hecs> for Rules {
    type Input = u8;

    fn apply(
        &mut self,
        store: &mut Store,
        _: &mut World,
        _: Position,
        input: u8,
    ) -> Result<(), ReplayerError> {
        store.resource_mut::<Sum>()?.0 ^= u64::from(input);
        Ok(())
    }

    fn step(&mut self, store: &mut Store, _: &mut World, _: Tick) -> Result<(), ReplayerError> {
        let sum = &mut store.resource_mut::<Sum>()?.0;
        *sum = sum.wrapping_mul(31).wrapping_add(7);
        Ok(())
    }
}

fn game() -> (Store, World) {
    let mut store = Store::new(Schema::builder().resource::<Sum>().build().unwrap(), WorldId(1));
    store.insert_resource(Sum(1)).unwrap();
    (store, World::new())
}

/// Ticks 3 to 42 with up to three entries each, of which `outcomes` in three are outcomes.
fn record(outcomes: u64, edit: fn(RecordOptions) -> RecordOptions, truncates: bool) -> Vec<u8> {
    let ((mut store, mut world), has_inputs) = (game(), outcomes < 3);
    let options = edit(RecordOptions::new("sum").with_checkpoint_interval(7).threadless());
    let options = if has_inputs { options.with_inputs::<u8>() } else { options };
    let mut recorder = Recorder::in_memory(&store, options).unwrap();
    let mut dice = 11u64;
    let mut roll = |sides| {
        dice = dice.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (dice >> 33) % sides
    };
    for tick in (3..43).map(Tick) {
        if has_inputs {
            recorder.record_tick(tick, &mut store, &world).unwrap();
        }
        for entry in 0..roll(4).max(u64::from(tick.0 % 13 == 3)) {
            let (input, key) = (roll(256) as u8, format!("{tick}/{entry}"));
            Rules.apply(&mut store, &mut world, Position::default(), input).unwrap();
            match roll(3) < outcomes {
                true => recorder.keyed(&key).record_outcome(tick, &mut store, &world),
                false => recorder.keyed(&key).record_input(tick, &input),
            }
            .unwrap();
            if has_inputs && roll(12) == 0 {
                recorder.checkpoint(tick, &mut store, &world).unwrap();
            }
        }
        if truncates && tick == Tick(16) {
            let dropped =
                recorder.keyed("dropped").record_outcome(tick, &mut store, &world).unwrap();
            recorder.truncate(dropped).unwrap();
        }
        if roll(5) == 0 {
            recorder.publish().unwrap();
        }
        Rules.step(&mut store, &mut world, tick).unwrap();
    }
    intact(&recorder.finish().unwrap())
}

fn intact(log: &Log) -> Vec<u8> {
    let mut bytes = Vec::new();
    log.write_intact(&mut bytes, |_, _| ()).unwrap();
    bytes
}

fn played(log: &Log, tick: Tick) -> Option<u64> {
    let (mut store, mut world) = game();
    let (options, keep) = (PlayOptions::new("sum"), TransientPolicy::Keep);
    match log.header().input_fingerprint() {
        Some(_) => Player::with_replayer(log, &store, options, Rules)
            .unwrap()
            .seek(&mut store, &mut world, tick, keep),
        None => Player::new(log, &store, options).unwrap().seek(&mut store, &mut world, tick, keep),
    }
    .ok()?;
    Some(store.resource::<Sum>().unwrap().0)
}

fn check_copy(log: &Log, ticks: RangeInclusive<Tick>) {
    let mut bytes = Vec::new();
    if let Err(error) = log.write_ticks(ticks.clone(), &mut bytes) {
        return assert!(Reader::new(log).state_at(*ticks.start()).is_err(), "{ticks:?}: {error}");
    }
    let copy = Log::from_bytes(bytes).unwrap();
    assert_eq!(copy.verify(|_, _| ()).unwrap().damage, [], "{ticks:?}");
    assert!(copy.last_tick() <= Some(*ticks.end()), "{ticks:?}");
    let early = ticks.start().since(copy.first_tick().unwrap());
    assert!(early <= if log.header().input_fingerprint().is_some() { 7 } else { 0 }, "{ticks:?}");
    for tick in (ticks.start().0..=ticks.end().0).map(Tick) {
        assert_eq!(played(&copy, tick), played(log, tick), "{tick} of {ticks:?}");
    }
    let entries = |log: &Log| -> Vec<_> {
        let records = log
            .records()
            .map(Result::unwrap)
            .filter(|record| ticks.contains(&record.position.tick()));
        // The hash of the first state is in its checkpoint.
        let start = copy.start().unwrap();
        records
            .filter(|record| {
                record.position > start || !matches!(record.kind, RecordKind::Hash { .. })
            })
            .collect()
    };
    assert_eq!(entries(&copy), entries(log), "{ticks:?}");
}

#[test]
fn every_range_of_every_kind_of_replay_is_sound_and_plays_like_the_whole() {
    for outcomes in [0, 1, 3] {
        let plain = record(outcomes, |options| options, false);
        let mut damaged = plain.clone();
        damaged[plain.len() * 2 / 5..][..400].fill(0);
        let recovered = Log::from_bytes(intact(&Log::from_bytes(damaged).unwrap())).unwrap();
        assert_ne!(recovered.verify(|_, _| ()).unwrap().lost, []);
        let others = [
            plain[..plain.len() * 2 / 3].to_vec(),
            plain,
            record(outcomes, |options| options, true),
            record(outcomes, |options| options.with_rolling_window(15, 1 << 20), false),
            record(
                outcomes,
                |options| options.with_scope(Scope::all_entities().resource::<Sum>()),
                false,
            ),
        ];
        for log in others.map(|bytes| Log::from_bytes(bytes).unwrap()).iter().chain([&recovered]) {
            let last = log.last_tick().unwrap().0;
            for first in log.first_tick().unwrap().0..=last {
                for length in [0, 8] {
                    check_copy(log, Tick(first)..=Tick(last.min(first + length)));
                }
            }
        }
    }
}

#[test]
fn the_copy_is_small_and_says_what_it_holds() {
    let folder =
        Folder::new()
            .with_outcomes("a", false, 400)
            .with_inputs("inputs", false, |tick| tick as u8);
    let before = folder.read("a");
    let output = folder.run("trim a b --from 130 --to 140");
    assert!(
        output.code == 0 && output.stdout.starts_with("wrote ticks 130 to 140 in"),
        "{}",
        output.stderr
    );
    assert!(folder.read("b").len() * 5 < before.len() && folder.read("a") == before);
    assert_eq!(folder.run("dump b").stdout, folder.run("dump a --tick 140").stdout);
    assert!(folder.run("trim a c --from=390 --to 9999").stdout.contains("390 to 400"));

    let output = folder.run("trim inputs d --from 130 --to 140");
    assert!(output.stdout.contains("ticks 100 to 140") && output.stdout.contains("starts early"));
    for name in ["v1-outcomes", "v1-inputs", "v1-mixed", "v1-crashed", "v2-outcomes"] {
        for from in [9, 12, 14, 17] {
            let copy = format!("{name}-{from}");
            assert_eq!(
                folder.run(&format!("trim {name}.replay {copy} --from {from} --to 21")).code,
                0,
                "{copy}"
            );
            assert_eq!(
                folder.run(&format!("diff {name}.replay {copy} --json")).json()["reason"],
                "range",
                "{copy}"
            );
        }
    }
}

#[test]
fn a_refusal_names_its_cause_and_leaves_every_file_as_it_was() {
    let folder = Folder::new().with_outcomes("a", false, 400);
    let before = [folder.read("a"), folder.read("v1.save")];
    let lost = folder.damage("a", "damaged");
    std::fs::hard_link(folder.0.path().join("a"), folder.0.path().join("alias")).unwrap();
    for (arguments, code, cause) in [
        ("a a --to 5", 1, "never overwritten"),
        ("a alias --to 5", 1, "never overwritten"),
        ("a v1.save --to 5", 1, "never overwritten"),
        ("a no/out --to 5", 1, "no/out: No such file"),
        ("v1.save out --to 5", 1, "nothing to trim"),
        ("a out --from 401", 1, "only the ticks 0 to 400"),
        ("damaged out --from 5", 1, "tickback recover"),
        ("a out", 2, "--from"),
        ("a out --from 9 --to 5", 2, "--from is after --to"),
        ("a out --from -5", 2, "whole number"),
        ("a out --from 1,000", 2, "digits alone"),
        ("a out --from 5..9", 2, "one whole number"),
        ("a - --to 5", 2, "must be a file"),
    ] {
        let output = folder.run(&format!("trim {arguments}"));
        assert!(
            output.code == code && output.stderr.contains(cause),
            "{arguments}: {}",
            output.stderr
        );
        assert!(!folder.0.path().join("out").exists(), "{arguments}");
    }
    assert_eq!([folder.read("a"), folder.read("v1.save")], before);

    assert_eq!(folder.run(&format!("trim damaged early --to {}", lost.start() - 1)).code, 0);
    assert_eq!(folder.run(&format!("trim damaged late --from {}", lost.end() + 1)).code, 0);
    folder.run("recover damaged mended");
    let missing = format!("ticks {} to {} were missing", lost.start(), lost.end());
    assert!(folder.run("trim mended gapped --from 5").stdout.contains(&missing));
}
