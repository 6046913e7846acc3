//! Playing under order by id, in a world whose view attaches other sprites than the recorded one's.

use hecs::World;
use tickback::StateHash;
use tickback::prelude::*;
use tickback::replay::{
    ColdCheck, Log, PlayOptions, Player, RecordOptions, Recorder, StepReplayer,
};
use tickback::rollback::{Inputs, PlayerId, Step};
use tickback_tests::game::{Health, Rng};
use tickback_tests::horde::{self, Rules};

const BUILD: &str = "horde";
const TICKS: u64 = 60;

fn new_world() -> (Store, World) {
    (horde::new_store(QueryOrder::ById), World::new())
}

/// A log of inputs, a log of outcomes, and the hash at the start of each tick.
fn recorded() -> (Log, Log, Vec<StateHash>) {
    let ((mut store, mut world), mut rng) = (new_world(), Rng(1));
    let options = RecordOptions::new(BUILD).with_checkpoint_interval(10).with_hash_interval(1);
    let [mut of_inputs, mut of_outcomes] = [options.clone().with_inputs::<Inputs<u8>>(), options]
        .map(|options| Recorder::in_memory(&store, options).unwrap());
    let mut hashes = Vec::new();
    for tick in (0..TICKS).map(Tick) {
        hashes.push(store.state_hash(&world).unwrap());
        let inputs = Inputs::new().with_player(PlayerId(0), Some(rng.draw() as u8));
        of_outcomes.record_outcome(tick, &mut store, &world).unwrap();
        of_inputs.record_tick(tick, &mut store, &world).unwrap();
        of_inputs.record_input(tick, &inputs).unwrap();
        Rules::SMALL.step(&mut store, &mut world, &mut Step::new(tick, inputs));
        horde::dress(&mut world, &mut rng);
    }
    (of_inputs.finish().unwrap(), of_outcomes.finish().unwrap(), hashes)
}

fn dressing_step() -> impl FnMut(&mut Store, &mut World, &mut Step<u8>) {
    let mut view = Rng(2);
    move |store, world, step| {
        Rules::SMALL.step(store, world, step);
        horde::dress(world, &mut view);
    }
}

#[test]
fn seeks_reach_the_recorded_states_without_the_cold_path() {
    let (of_inputs, of_outcomes, hashes) = recorded();
    let ((mut store, mut world), mut rng) = (new_world(), Rng(3));
    let (options, replayer) = (|| PlayOptions::new(BUILD), StepReplayer::new(dressing_step()));
    let mut simulating = Player::with_replayer(&of_inputs, &store, options(), replayer).unwrap();
    let mut restoring = Player::new(&of_outcomes, &store, options()).unwrap();
    for round in 0..60 {
        let (at, keep) = (rng.below(hashes.len()), TransientPolicy::Keep);
        match round % 3 {
            0 => restoring.seek(&mut store, &mut world, Tick(at as u64), keep).unwrap(),
            _ => simulating.seek(&mut store, &mut world, Tick(at as u64), keep).unwrap(),
        };
        assert_eq!(store.state_hash(&world).unwrap(), hashes[at], "at tick {at}");
        assert!(!store.last_restore().ran_cold_path());
        horde::dress(&mut world, &mut rng);
    }
}

fn check_cold(step: impl FnMut(&mut Store, &mut World, &mut Step<u8>)) -> ColdCheck {
    let ((mut store, mut world), (log, ..)) = (new_world(), recorded());
    let player =
        Player::with_replayer(&log, &store, PlayOptions::new(BUILD), StepReplayer::new(step));
    player.unwrap().check_cold(&mut store, &mut world).unwrap()
}

#[test]
fn a_cold_check_passes_with_other_sprites() {
    let found = check_cold(dressing_step());
    assert!(found.divergence.is_none() && found.comparisons >= TICKS - 1, "{found:?}");
}

#[test]
fn a_cold_check_names_the_wrong_field_and_no_sprite() {
    let mut step = dressing_step();
    let found = check_cold(|store, world, run| {
        step(store, world, run);
        // The next tick has a checkpoint, so the error has no time to spread.
        if run.tick() == Tick(19) {
            store.query_mut_by_id::<&mut Health>(world).next().unwrap().0 ^= 1;
        }
    });
    let (position, diff) = found.divergence.unwrap().diff.unwrap();
    let paths = Vec::from_iter(diff.changes().iter().map(|change| change.path()));
    assert_eq!((position.tick(), paths), (Tick(20), vec![Some("health.0")]), "{diff}");
}
