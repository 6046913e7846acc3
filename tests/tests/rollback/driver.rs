use hecs::World;
use tickback::prelude::*;
use tickback::rollback::{
    AdvanceError, Driver, EffectStatus, InputError, Inputs, PlayerId, Quiet, RollbackOptions,
    RosterError, Step,
};
use tickback::{CaptureError, EntityChange, EntityWatch, OverflowPolicy};

use crate::brawl::{self, A, B, Cue, FIRE, Fighter, Peer, new_world, on_time, script, scripted};

fn options() -> RollbackOptions {
    RollbackOptions::default()
}

/// Runs `ticks` ticks in which A does nothing and B is not heard from.
fn run_without_b(peer: &mut Peer, ticks: u64) {
    for _ in 0..ticks {
        peer.driver.add_input(A, peer.driver.tick(), None).unwrap();
        assert!(!peer.advance().is_waiting());
    }
}

#[test]
fn many_late_inputs_cost_one_rollback_to_the_earliest_wrong_tick() {
    let mut peer = Peer::new(2, options());
    run_without_b(&mut peer, 6);
    for (tick, input) in [(4, Some(2)), (0, None), (2, Some(FIRE)), (1, None), (3, Some(1))] {
        peer.driver.add_input(B, Tick(tick), input).unwrap();
    }
    let advance = peer.advance();
    assert_eq!((advance.rolled_back_to(), advance.resimulated_ticks()), (Some(Tick(2)), 4));
    assert_eq!((advance.new_ticks(), advance.tick()), (1, Tick(7)));
    assert_eq!(advance.confirmed_tick(), Tick(5));
}

#[test]
fn a_right_prediction_costs_no_rollback() {
    let mut peer = Peer::new(2, options());
    peer.driver.add_input(B, Tick(0), Some(FIRE)).unwrap();
    run_without_b(&mut peer, 5);
    (1..5).for_each(|tick| peer.driver.add_input(B, Tick(tick), Some(FIRE)).unwrap());
    assert_eq!(peer.settle().confirmed_tick(), Tick(5));
    assert_eq!(peer.audience.rollbacks, 0);
}

#[test]
fn the_users_rule_predicts() {
    let mut peer = Peer::new(2, options());
    peer.driver = peer.driver.with_prediction(|guess| Some(guess.last? + guess.age? as u8));
    peer.driver.add_input(B, Tick(0), Some(10)).unwrap();
    run_without_b(&mut peer, 4);
    (1..4).for_each(|tick| peer.driver.add_input(B, Tick(tick), Some(10 + tick as u8)).unwrap());
    let advance = peer.settle();
    assert_eq!((advance.rolled_back_to(), advance.confirmed_tick()), (None, Tick(4)));
}

#[test]
fn a_full_window_says_wait() {
    for window in [0, 1, 8] {
        let mut peer = Peer::new(2, options().with_window(window));
        run_without_b(&mut peer, window.into());
        peer.driver.add_input(A, Tick(window.into()), None).unwrap();
        let advance = peer.advance();
        assert!(advance.is_waiting() && advance.tick() == Tick(window.into()));
        assert!(peer.driver.missing_players().eq([B]));

        peer.driver.add_input(B, Tick(0), Some(FIRE)).unwrap();
        let advance = peer.advance();
        assert!(!advance.is_waiting());
        assert_eq!(advance.confirmed().filter_map(|tick| tick.snapshot()).count(), 1);
    }
}

#[test]
fn bad_inputs_get_typed_errors_and_change_nothing() {
    let mut peer = Peer::new(2, options().with_input_history(20).with_input_lead(10));
    peer.play_until(50);
    let before = peer.hash();
    let mut add = |player, tick, input| peer.driver.add_input(player, Tick(tick), input);
    assert!(matches!(add(B, 29, None), Err(InputError::TooOld { oldest: Tick(30), .. })));
    assert!(matches!(add(B, 30, None), Err(InputError::Conflict { tick: Tick(30), .. })));
    assert_eq!(add(B, 30, Some(script(B, Tick(30)))), Ok(()));
    for tick in [61, u64::MAX] {
        assert!(matches!(
            add(B, tick, None),
            Err(InputError::TooFarAhead { newest: Tick(60), .. })
        ));
    }
    assert_eq!(add(B, 60, None), Ok(()));
    assert!(matches!(add(B, 60, Some(0)), Err(InputError::Conflict { .. })));
    assert!(matches!(add(PlayerId(9), 50, None), Err(InputError::NotPlaying { .. })));
    assert_eq!(peer.settle().rolled_back_to(), None);
    assert_eq!(peer.hash(), before);
}

#[test]
fn no_input_and_the_two_zeros_are_three_inputs() {
    #[derive(Persist)]
    struct Speed(f32);
    let speed_after = |first: Option<f32>, late: Option<f32>| {
        let schema = Schema::builder().resource::<Speed>().build().unwrap();
        let (mut store, mut world) = (Store::new(schema, WorldId(1)), World::new());
        store.insert_resource(Speed(-0.0)).unwrap();
        let step = |store: &mut Store, _: &mut World, step: &mut Step<f32>| {
            if let Some(push) = step.inputs().get(A) {
                store.resource_mut::<Speed>().unwrap().0 += push;
            }
        };
        let mut driver = Driver::new(&mut store, &mut world, options()).unwrap();
        driver.join(A, Tick(0)).unwrap();
        driver.add_input(A, Tick(0), first).unwrap();
        (0..2).for_each(|_| _ = driver.advance(&mut store, &mut world, step).unwrap());
        driver.add_input(A, Tick(1), late).unwrap();
        driver.settle(&mut store, &mut world, step).unwrap();
        store.resource::<Speed>().unwrap().0.to_bits()
    };
    assert_eq!(speed_after(None, None), (-0.0f32).to_bits());
    assert_eq!(speed_after(None, Some(0.0)), 0);
    assert_eq!(speed_after(Some(-0.0), Some(0.0)), 0);
}

#[test]
fn players_join_leave_and_return_at_agreed_ticks_even_when_told_late() {
    let b_plays = |tick| (10..20).contains(&tick) || tick >= 30;
    let expected = on_time(40, |tick| {
        let (inputs, input) = (scripted(1, tick), Some(script(B, tick)));
        match tick.0 {
            10 | 30 => inputs.with_joined(B, input),
            20 => inputs.with_left(B),
            tick if b_plays(tick) => inputs.with_player(B, input),
            _ => inputs,
        }
    });
    let mut peer = Peer::new(1, options());
    for now in 0..45u64 {
        if let Some(tick) = now.checked_sub(5) {
            match tick {
                10 | 30 => peer.driver.join(B, Tick(tick)).unwrap(),
                20 => peer.driver.leave(B, Tick(tick)).unwrap(),
                _ => {}
            }
            peer.hear(A, Tick(tick));
            b_plays(tick).then(|| peer.hear(B, Tick(tick)));
        }
        peer.advance();
    }
    assert_eq!(peer.audience.history, expected);
}

#[test]
fn the_roster_refuses_what_peers_could_not_agree_on() {
    let mut peer = Peer::new(2, options().with_max_players(2));
    peer.play_until(5);
    let (driver, c) = (&mut peer.driver, PlayerId(2));
    assert_eq!(driver.join(A, Tick(0)), Ok(()));
    assert!(matches!(driver.join(A, Tick(7)), Err(RosterError::AlreadyJoined { .. })));
    assert!(matches!(driver.leave(A, Tick(4)), Err(RosterError::AlreadyConfirmed { .. })));
    assert!(matches!(driver.leave(c, Tick(7)), Err(RosterError::NotJoined { .. })));
    assert!(matches!(driver.join(c, Tick(7)), Err(RosterError::Full { limit: 2, .. })));
    assert_eq!([driver.leave(B, Tick(7)), driver.leave(B, Tick(7))], [Ok(()), Ok(())]);
    assert!(matches!(driver.leave(B, Tick(8)), Err(RosterError::AlreadyLeaving { .. })));
    assert!(matches!(driver.join(c, Tick(6)), Err(RosterError::Full { .. })));
    assert_eq!(driver.join(c, Tick(7)), Ok(()));
}

#[test]
fn a_new_match_owes_nothing_to_the_old() {
    let mut peer = Peer::new(2, options());
    let empty = peer.store.capture(&peer.world).unwrap();
    peer.play_until(40);
    peer.driver.add_input(A, Tick(40), Some(FIRE)).unwrap();
    peer.advance();

    peer.store.restore(&mut peer.world, &empty, TransientPolicy::Keep).unwrap();
    let advance = peer.driver.restart(&mut peer.store, &peer.world, Tick(0)).unwrap();
    let cancelled =
        advance.effects().iter().filter(|event| event.status == EffectStatus::Cancelled);
    assert!(cancelled.map(|event| event.effect).any(|cue| cue == Cue::Throw(0)));
    peer.audience.watch(&advance, &peer.world);
    assert!(peer.audience.playing.is_empty() && peer.audience.entities.is_empty());

    peer.audience.history = Default::default();
    [A, B].into_iter().for_each(|player| peer.driver.join(player, Tick(0)).unwrap());
    peer.play_until(20);
    assert_eq!(peer.audience.history, on_time(20, |tick| scripted(2, tick)));
}

fn spawn_a_crowd(store: &mut Store, world: &mut World, _: &mut Step<u8, Cue>) {
    (0..2_000).for_each(|player| _ = store.spawn(world, (Fighter { player, wounds: 0 },)));
}

#[test]
fn the_arena_grows_by_default() {
    let Peer { mut store, mut world, mut driver, .. } = Peer::new(0, options());
    let advance = driver.advance(&mut store, &mut world, spawn_a_crowd).unwrap();
    assert_eq!(advance.entities().len(), 2_000);
}

#[test]
fn a_tick_that_could_not_be_captured_runs_again() {
    let mut peer = Peer::new(2, options().with_overflow(OverflowPolicy::Error));
    peer.play_until(10);
    let failed = peer.driver.advance(&mut peer.store, &mut peer.world, spawn_a_crowd);
    assert!(matches!(failed, Err(AdvanceError::Capture(CaptureError::SlotTooSmall { .. }))));
    [A, B].into_iter().for_each(|player| peer.hear(player, Tick(10)));
    assert_eq!(peer.advance().tick(), Tick(11));
    peer.play_until(20);
    assert_eq!(peer.audience.history, on_time(20, |tick| scripted(2, tick)));
}

#[test]
fn an_entity_replaced_in_its_row_has_a_new_handle() {
    let (mut store, mut world) = new_world();
    let fighter = (Fighter { player: 0, wounds: 0 },);
    let id = store.spawn(&mut world, fighter);
    let (mut watch, old) = (EntityWatch::new(&store), store.entity(&world, id).unwrap());
    assert_eq!(watch.update(&mut store, &world), [EntityChange::Appeared { id, entity: old }]);
    world.despawn(old).unwrap();
    let new = store.spawn_with_id(&mut world, id, fighter).unwrap();
    assert_eq!(watch.update(&mut store, &world), [EntityChange::NewHandle { id, old, new }]);
    assert_eq!(watch.update(&mut store, &world), []);
}

#[test]
fn callbacks_are_silent_in_resimulation_and_effects_are_not() {
    let quiet = Quiet::new();
    let mut peer = Peer::new(2, options().with_quiet(quiet.clone()));
    run_without_b(&mut peer, 3);
    peer.driver.add_input(B, Tick(2), Some(FIRE)).unwrap();
    let mut heard = Vec::new();
    let step = |store: &mut Store, world: &mut World, step: &mut Step<u8, Cue>| {
        drop(quiet.enter());
        quiet.unless_quiet(|| heard.push(step.tick()));
        brawl::step(store, world, step);
    };
    let advance = peer.driver.advance(&mut peer.store, &mut peer.world, step).unwrap();
    assert!(advance.delivered().eq(&[Cue::Throw(1); 2]));
    assert!(heard == [Tick(3)] && !quiet.is_quiet());
}

#[test]
fn inputs_are_in_player_order_whatever_the_order_of_joining() {
    let inputs =
        Inputs::new().with_player(B, Some(1u8)).with_joined(A, None).with_left(PlayerId(2));
    assert!(inputs.iter().eq([(A, None), (B, Some(&1))]));
    assert!(inputs.joined().eq([A]) && inputs.left().eq([PlayerId(2)]));
}

#[test]
fn a_warm_driver_allocates_nothing() {
    let Peer { mut store, mut world, mut driver, .. } = Peer::new(2, options());
    let mut rollbacks = 0;
    let mut frame = |now: u64| {
        for (player, tick) in [(A, Tick(now)), (B, Tick(now.saturating_sub(6)))] {
            driver.add_input(player, tick, Some(script(player, tick))).unwrap();
        }
        let advance = driver.advance(&mut store, &mut world, brawl::step).unwrap();
        rollbacks += u32::from(advance.rolled_back_to().is_some());
        if let Some(&report) = advance.hash_reports().first() {
            driver.add_hash(B, report).unwrap();
        }
    };
    // hecs allocates when it first sees a query or a bundle.
    (0..40).for_each(&mut frame);
    assert_eq!(tickback_allocations::count(|| (40..600).for_each(&mut frame)), 0);
    assert!(rollbacks > 100 && driver.hashes_compared() > 10);
}
