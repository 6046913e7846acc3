//! The sync test and the driver under order by id.

use hecs::{Entity, World};
use tickback::prelude::*;
use tickback::rollback::{
    Divergence, Driver, Inputs, RollbackOptions, Step, SyncTest, SyncTestError,
};
use tickback_tests::game::{Glow, Health, Rng, Sprite, Stunned};
use tickback_tests::horde::{self, Rules};

use crate::brawl::{A, B, script, scripted};

fn new_world() -> (Store, World) {
    (horde::new_store(QueryOrder::ById), World::new())
}

#[test]
fn an_id_ordered_step_passes_the_sync_test_however_it_is_dressed() {
    let ((mut store, mut world), (mut plain_store, mut plain_world)) = (new_world(), new_world());
    let mut test = SyncTest::new(&mut store, &mut world, RollbackOptions::default()).unwrap();
    let mut view = Rng(1);
    for tick in (0..40).map(Tick) {
        test.advance(&mut store, &mut world, scripted(2, tick), |store, world, step| {
            Rules::SMALL.step(store, world, step);
            horde::dress(world, &mut view);
        })
        .unwrap();
        horde::dress(&mut world, &mut view);
        let mut step = Step::new(tick, scripted(2, tick));
        Rules::SMALL.step(&mut plain_store, &mut plain_world, &mut step);
        assert_eq!(store.state_hash(&world), plain_store.state_hash(&plain_world), "at {tick}");
    }
    assert_eq!(test.ticks_compared(), (1..=40).map(|ticks: u64| ticks.min(8)).sum::<u64>());
}

/// From tick 5 on, numbers the entities in the order of a plain query. Nothing else changes, so
/// only the sync test can bring another order about.
fn number_in_query_order(
    order: QueryOrder,
    populate: impl FnOnce(&mut Store, &mut World),
) -> Option<Box<Divergence>> {
    let (mut store, mut world) = (horde::new_store(order), World::new());
    populate(&mut store, &mut world);
    let mut test = SyncTest::new(&mut store, &mut world, RollbackOptions::default()).unwrap();
    let step = |_: &mut Store, world: &mut World, step: &mut Step<u8>| {
        if step.tick() >= Tick(5) {
            let all = world.query_mut::<&mut Health>().into_iter();
            all.zip(1..).for_each(|(health, turn)| health.0 = turn);
        }
    };
    (0..12).find_map(|_| match test.advance(&mut store, &mut world, Inputs::new(), step) {
        Ok(_) => None,
        Err(SyncTestError::Diverged(divergence)) => Some(divergence),
        Err(other) => panic!("{other}"),
    })
}

#[track_caller]
fn assert_names_health(divergence: Option<Box<Divergence>>) {
    let divergence = divergence.expect("the step depends on order");
    let paths = Vec::from_iter(divergence.diff.changes().iter().map(|change| change.path()));
    assert_eq!((divergence.tick, paths), (Tick(5), vec![Some("health.0"); 2]), "{divergence}");
    assert!(divergence.to_string().contains("opposite order"), "{divergence}");
}

#[test]
fn a_step_that_depends_on_the_order_of_rows_is_caught_and_its_field_named() {
    let twins = |store: &mut Store, world: &mut World| {
        (0..2).for_each(|_| _ = store.spawn(world, (Health(0),)));
    };
    assert_names_health(number_in_query_order(QueryOrder::ById, twins));
    assert!(number_in_query_order(QueryOrder::Exact, twins).is_none());
}

#[test]
fn a_step_that_depends_on_the_order_of_archetypes_is_caught() {
    assert_names_health(number_in_query_order(QueryOrder::ById, |store, world| {
        store.spawn(world, (Health(0),));
        store.spawn(world, (Health(0), Stunned));
    }));
    assert_names_health(number_in_query_order(QueryOrder::ById, |store, world| {
        store.spawn(world, (Health(0), Sprite(1)));
        store.spawn(world, (Health(0),));
    }));
}

#[test]
fn rows_are_reversed_even_if_they_have_unsaved_components() {
    assert_names_health(number_in_query_order(QueryOrder::ById, |store, world| {
        (0..2).for_each(|_| _ = store.spawn(world, (Health(0), Glow(1))));
    }));
}

#[test]
fn a_diff_by_id_leaves_out_order_and_local_components_but_no_state() {
    let (mut store, mut world) = new_world();
    let [first, _] = [1, 2].map(|health| store.spawn(&mut world, (Health(health),)));
    let (before, entity) = (store.capture(&world).unwrap(), store.entity(&world, first).unwrap());
    world.insert_one(entity, Sprite(1)).unwrap();
    let dressed = store.capture(&world).unwrap();
    world.remove_one::<Sprite>(entity).unwrap();
    let reordered = store.capture(&world).unwrap();
    world.insert(entity, (Sprite(1), Stunned)).unwrap();
    let stunned = store.capture(&world).unwrap();

    let changes = |store: &Store| {
        [&dressed, &reordered, &stunned].map(|after| store.diff(&before, after).changes().len())
    };
    assert_eq!(changes(&store), [0, 0, 1]);
    assert_eq!(changes(&horde::new_store(QueryOrder::Exact)), [1, 1, 2]);
}

#[test]
fn a_driver_with_late_inputs_confirms_the_hashes_of_a_world_that_is_dressed_otherwise() {
    const TICKS: u64 = 120;
    let ((mut store, mut world), mut view) = (new_world(), Rng(1));
    let on_time = Vec::from_iter((0..TICKS).map(Tick).map(|tick| {
        let hash = store.state_hash(&world).unwrap();
        Rules::SMALL.step(&mut store, &mut world, &mut Step::new(tick, scripted(2, tick)));
        horde::dress(&mut world, &mut view);
        (tick, Some(hash))
    }));

    let ((mut store, mut world), mut view) = (new_world(), Rng(2));
    let mut driver = Driver::new(&mut store, &mut world, RollbackOptions::default()).unwrap();
    [A, B].into_iter().for_each(|player| driver.join(player, Tick(0)).unwrap());
    let sprites = |world: &mut World| {
        let all = world.query_mut::<(Entity, Option<&Sprite>)>().into_iter();
        Vec::from_iter(all.map(|(entity, sprite)| (entity, sprite.copied())))
    };
    let (mut confirmed, mut rollbacks) = (Vec::new(), 0);
    for tick in (0..TICKS).map(Tick) {
        for (player, tick) in [(A, tick), (B, tick.saturating_sub(5))] {
            driver.add_input(player, tick, Some(script(player, tick))).unwrap();
        }
        let before = sprites(&mut world);
        let step =
            |store: &mut _, world: &mut _, step: &mut _| Rules::SMALL.step(store, world, step);
        let advance = driver.advance(&mut store, &mut world, step).unwrap();
        rollbacks += u32::from(advance.rolled_back_to().is_some());
        confirmed.extend(advance.confirmed().map(|tick| (tick.tick(), tick.state_hash())));
        assert!(!store.last_restore().ran_cold_path());
        let after = sprites(&mut world);
        assert!(before.iter().all(|pair| !world.contains(pair.0) || after.contains(pair)));
        horde::dress(&mut world, &mut view);
    }
    assert!(rollbacks > 20, "{rollbacks}");
    assert_eq!(confirmed, on_time[..TICKS as usize - 5]);
}
