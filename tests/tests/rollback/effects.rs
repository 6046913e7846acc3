use EffectStatus::{Cancelled, Confirmed, Delivered};
use hecs::World;
use proptest::prelude::*;
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::rollback::{Driver, EffectStatus, RollbackOptions, Step};

use crate::brawl::{A, Cue, new_world};

const HIT: Cue = Cue::Blast(0);
const X: Cue = Cue::Throw(0);
const Y: Cue = Cue::Throw(1);

/// A game whose effects the test dictates, with one player who is always late.
struct Stage {
    store: Store,
    world: World,
    driver: Driver<Hecs, u64, Cue>,
    heard: u64,
}

type Events = Vec<(EffectStatus, u64, Cue)>;

impl Stage {
    fn new() -> Self {
        let (mut store, mut world) = new_world();
        let options = RollbackOptions::default().with_window(32);
        let mut driver = Driver::new(&mut store, &mut world, options).unwrap();
        driver.join(A, Tick(0)).unwrap();
        Self { store, world, driver, heard: 0 }
    }

    fn call(&mut self, runs_new_tick: bool, cues: &[(u64, Cue)]) -> Events {
        let step = |_: &mut Store, _: &mut World, step: &mut Step<u64, Cue>| {
            let tick = step.tick().0;
            cues.iter().filter(|(at, _)| *at == tick).for_each(|(_, cue)| step.emit(*cue));
        };
        let call = if runs_new_tick { Driver::advance } else { Driver::settle };
        let advance = call(&mut self.driver, &mut self.store, &mut self.world, step).unwrap();
        advance.effects().iter().map(|event| (event.status, event.tick.0, event.effect)).collect()
    }

    fn run_until(&mut self, tick: u64, cues: &[(u64, Cue)]) -> Events {
        (self.driver.tick().0..tick).flat_map(|_| self.call(true, cues)).collect()
    }

    /// Sends the next `ticks` inputs, none of which was predicted.
    fn correct(&mut self, ticks: u64, cues: &[(u64, Cue)]) -> Events {
        for tick in self.heard..self.heard + ticks {
            self.driver.add_input(A, Tick(tick), Some(tick)).unwrap();
        }
        self.heard += ticks;
        self.call(false, cues)
    }
}

#[test]
fn a_hit_that_is_resimulated_three_times_sounds_once() {
    let (mut stage, cues) = (Stage::new(), [(5, HIT)]);
    assert_eq!(stage.run_until(8, &cues), [(Delivered, 5, HIT)]);
    (0..3).for_each(|_| assert_eq!(stage.correct(1, &cues), []));
    assert_eq!(stage.correct(3, &cues), [(Confirmed, 5, HIT)]);
}

#[test]
fn a_late_input_cancels_one_effect_and_delivers_another() {
    let mut stage = Stage::new();
    stage.run_until(8, &[(5, X)]);
    assert_eq!(stage.correct(1, &[(5, Y)]), [(Cancelled, 5, X), (Delivered, 5, Y)]);
    assert_eq!(stage.correct(7, &[(5, Y)]), [(Confirmed, 5, Y)]);
}

#[test]
fn an_effect_is_the_same_within_its_tolerance_and_another_past_it() {
    let mut stage = Stage::new();
    stage.run_until(12, &[(5, HIT)]);
    assert_eq!(stage.correct(1, &[(4, HIT)]), []);
    assert_eq!(stage.correct(1, &[(6, HIT)]), []);
    assert_eq!(stage.correct(1, &[(9, HIT)]), [(Cancelled, 6, HIT), (Delivered, 9, HIT)]);
}

#[test]
fn an_effect_may_move_into_a_tick_that_has_not_run_yet() {
    for (later, expected) in [(7, vec![]), (8, vec![(Cancelled, 5, HIT), (Delivered, 8, HIT)])] {
        let mut stage = Stage::new();
        stage.run_until(6, &[(5, HIT)]);
        assert_eq!(stage.correct(6, &[(later, HIT)]), []);
        assert_eq!(stage.run_until(12, &[(later, HIT)]), expected);
    }
}

#[test]
fn equal_effects_in_one_tick_are_counted() {
    let mut stage = Stage::new();
    assert_eq!(stage.run_until(8, &[(5, X); 2]), [(Delivered, 5, X); 2]);
    assert_eq!(stage.correct(1, &[(5, X); 3]), [(Delivered, 5, X)]);
    assert_eq!(stage.correct(1, &[(5, X)]), [(Cancelled, 5, X); 2]);
}

#[test]
fn of_two_near_effects_the_one_that_changed_is_reported() {
    let mut stage = Stage::new();
    stage.run_until(12, &[(5, HIT), (6, HIT)]);
    assert_eq!(stage.correct(1, &[(6, HIT)]), [(Cancelled, 5, HIT)]);
    assert_eq!(stage.correct(1, &[(5, HIT), (6, HIT)]), [(Delivered, 5, HIT)]);
}

#[test]
fn an_effect_that_cannot_be_undone_waits_for_its_tick_to_be_final() {
    let (mut stage, won) = (Stage::new(), Cue::Trophy(1));
    assert_eq!(stage.run_until(8, &[(5, Cue::Trophy(0))]), []);
    assert_eq!(stage.correct(5, &[(5, won)]), []);
    assert_eq!(stage.correct(1, &[(5, won)]), [(Delivered, 5, won), (Confirmed, 5, won)]);
}

/// Tries every pairing.
fn most_pairs(old: &[u64], new: &[u64]) -> usize {
    let Some((first, old)) = old.split_first() else { return 0 };
    let near = (0..new.len()).filter(|index| first.abs_diff(new[*index]) <= 2);
    let paired =
        near.map(|index| 1 + most_pairs(old, &[&new[..index], &new[index + 1..]].concat()));
    paired.fold(most_pairs(old, new), usize::max)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_pairing_would_play_fewer_effects(
        old in prop::collection::vec(1..12u64, 0..6),
        new in prop::collection::vec(1..12u64, 0..6),
    ) {
        let cues = |ticks: &[u64]| ticks.iter().map(|tick| (*tick, HIT)).collect::<Vec<_>>();
        let mut stage = Stage::new();
        stage.run_until(15, &cues(&old));
        let events = stage.correct(1, &cues(&new));
        let count = |status| events.iter().filter(|event| event.0 == status).count();
        let pairs = most_pairs(&old, &new);
        prop_assert_eq!((count(Cancelled), count(Delivered)), (old.len() - pairs, new.len() - pairs));
    }
}
