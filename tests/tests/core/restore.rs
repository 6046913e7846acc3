//! A restore is exact.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};

use tickback::prelude::*;
use tickback::{CaptureError, ResourceError, RestoreMode, RestoredOrder};
use tickback_tests::game::*;

const ORIGIN: Position = Position { x: 0.0, y: 0.0 };

#[test]
fn a_reference_finds_the_revived_entity_and_never_the_one_that_took_its_slot() {
    #[derive(Persist)]
    struct Friends(Vec<PersistentId>);
    let mut game = Game::with_schema(schema_builder().component::<Friends>());
    let b = game.spawn((Health(2),));
    let a = game.spawn((Friends(vec![b]),));
    let (snapshot, old_handle) = (game.capture(), game.entity(b));
    game.despawn(b);
    let c = game.spawn((Health(3),));
    assert_eq!(game.entity(c).id(), old_handle.id());

    for _ in 0..2 {
        game.restore(&snapshot);
        let friend = game.world.get::<&Friends>(game.entity(a)).unwrap().0[0];
        assert_eq!(*game.world.get::<&Health>(game.entity(friend)).unwrap(), Health(2));
        assert_eq!(game.store.entity(&game.world, c), None);
        assert!(!game.world.contains(old_handle));
    }
}

#[test]
fn the_next_ids_are_the_same_after_a_restore_in_any_world() {
    let mut game = Game::default();
    let ids = [(); 5].map(|()| game.spawn((ORIGIN,)));
    [3, 0, 4].into_iter().for_each(|index| game.despawn(ids[index]));
    let snapshot = game.capture();
    let expected = [(); 3].map(|()| game.spawn((ORIGIN,)));
    assert!(expected.iter().all(|id| !ids.contains(id)));
    for mut game in [game, Game::default()] {
        game.restore(&snapshot);
        assert_eq!([(); 3].map(|()| game.spawn((ORIGIN,))), expected);
    }
}

#[test]
fn a_mispredicted_spawn_leaves_no_trace() {
    let [mut wrong, mut right] = [(); 2].map(|()| Game::default());
    for game in [&mut wrong, &mut right] {
        (0..3).for_each(|_| _ = game.spawn((ORIGIN,)));
    }
    let snapshot = wrong.capture();
    wrong.spawn((ORIGIN, Health(1)));
    wrong.restore(&snapshot);
    assert_eq!(wrong.spawn((ORIGIN, Stunned)), right.spawn((ORIGIN, Stunned)));
    assert_eq!((wrong.seen(), wrong.hash()), (right.seen(), right.hash()));
}

/// Returns whether the restore took the cold path, and the archetypes that it blamed.
fn undo_a_branch_that_made_archetypes_in_another_order(
    new_game: fn() -> Game,
) -> (bool, Vec<Vec<String>>) {
    let [mut rolled_back, mut straight] = [(); 2].map(|()| {
        let mut game = new_game();
        game.spawn((ORIGIN,));
        let bound = game.store.size_bound(&game.world).with_spare_entities(4);
        game.store.warm_up(&mut game.world, bound);
        game
    });
    let (snapshot, survivor) = (rolled_back.capture(), rolled_back.handles());
    let particle = rolled_back.world.spawn((Particle(5),));
    rolled_back.spawn((ORIGIN, Health(1)));
    rolled_back.spawn((ORIGIN, Stunned));
    let report = rolled_back.restore(&snapshot).clone();
    assert_eq!(report.order(), RestoredOrder::Exact);
    assert_eq!(rolled_back.handles(), survivor);
    assert_eq!(*rolled_back.world.get::<&Particle>(particle).unwrap(), Particle(5));

    for game in [&mut rolled_back, &mut straight] {
        game.spawn((ORIGIN, Stunned));
        game.spawn((ORIGIN, Health(1)));
        game.step();
    }
    assert_eq!(rolled_back.seen(), straight.seen());
    (report.ran_cold_path(), report.undeclared_archetypes().to_vec())
}

#[test]
fn archetypes_of_an_undone_branch_do_not_change_the_order_and_are_named() {
    let (ran_cold_path, blamed) =
        undo_a_branch_that_made_archetypes_in_another_order(Game::default);
    assert!(ran_cold_path);
    assert_eq!(blamed, [["health", "position"], ["position", "stunned"]]);
}

#[test]
fn declared_archetypes_and_transients_never_take_the_cold_path() {
    let declared = || {
        Game::with_schema(
            schema_builder().archetype::<(Position, Health)>().archetype::<(Stunned, Position)>(),
        )
    };
    assert_eq!(undo_a_branch_that_made_archetypes_in_another_order(declared), (false, vec![]));
}

#[test]
fn a_fresh_world_captures_the_bytes_that_it_was_restored_from() {
    let mut game = tickback_tests::rich::game();
    game.spawn((Health(1), Stunned));
    game.despawn(game.handles().last().unwrap().0);
    let snapshot = game.capture();
    assert!(snapshot.tables().any(|table| table.is_empty()));
    for mode in [RestoreMode::Reconcile, RestoreMode::Spawn] {
        let mut fresh = tickback_tests::rich::empty_game();
        assert!(!fresh.store.restore(&mut fresh.world, &snapshot, mode).unwrap().ran_cold_path());
        assert_eq!(fresh.capture().to_bytes(), snapshot.to_bytes());
    }
}

#[test]
fn a_store_follows_its_game_to_another_world() {
    let mut game = Game::default();
    let ids = [game.spawn((ORIGIN,)), game.spawn((Health(1),))];
    let (snapshot, seen) = (game.capture(), game.seen());
    game.world = hecs::World::new();
    game.world.spawn((Particle(1),));
    game.world.spawn((Particle(1), ORIGIN));
    game.restore(&snapshot);
    assert_eq!(game.seen(), seen);
    assert_eq!(ids.map(|id| (id, game.entity(id))).to_vec(), game.handles());
}

#[test]
fn zeros_and_nan_payloads_survive() {
    let bits = [0x8000_0000, 0, 0x7fc0_1234, 0xffa0_0001];
    let mut game = Game::default();
    let ids = bits.map(|bits| game.spawn((Position { x: f32::from_bits(bits), y: 1.0 },)));
    let snapshot = game.capture();
    game.step();
    game.despawn(ids[3]);
    game.restore(&snapshot);
    assert_eq!(game.seen().iter().map(|seen| seen.position.unwrap()[0]).collect::<Vec<_>>(), bits);
}

#[test]
fn any_permutation_of_rows_is_undone() {
    let (mut game, mut rng) = (Game::default(), Rng(5));
    for number in 0..60 {
        let id = game.spawn((Health(number),));
        game.world.insert_one(game.entity(id), Stunned).unwrap();
    }
    let toggle = |game: &mut Game, index: usize| {
        let entity = game.handles()[index].1;
        if game.world.remove_one::<Stunned>(entity).is_err() {
            game.world.insert_one(entity, Stunned).unwrap();
        }
    };
    for round in 0..200 {
        let (snapshot, handles) = (game.capture(), game.handles());
        // Out and back in again keeps the tables' sizes, so that only cycles are left.
        for _ in 0..round % 40 {
            let index = rng.below(60);
            let entity = game.handles()[index].1;
            toggle(&mut game, index);
            let index = game.handles().iter().position(|(_, other)| *other == entity).unwrap();
            toggle(&mut game, if round % 2 == 0 { index } else { rng.below(60) });
        }
        game.restore(&snapshot);
        assert_eq!(game.handles(), handles);
        toggle(&mut game, rng.below(60));
    }
}

#[test]
fn the_report_names_resources_that_were_replaced_inserted_or_removed() {
    let mut game = Game::default();
    let without = game.capture();
    game.store.insert_resource(Gravity(0.0)).unwrap();
    let with = game.capture();
    assert_eq!(game.restore(&with).changed_resources().len(), 0);

    game.store.insert_resource(Gravity(-0.0)).unwrap();
    let report = game.restore(&with);
    assert!(report.resource_changed::<Gravity>() && !report.resource_changed::<Rng>());
    assert_eq!(game.restore(&without).changed_resources().collect::<Vec<_>>(), ["gravity"]);
    assert!(matches!(game.store.resource::<Gravity>(), Err(ResourceError::Absent(_))));
    assert!(game.restore(&with).resource_changed::<Gravity>());
    assert_eq!(game.store.resource::<Gravity>().unwrap().0.to_bits(), 0);
}

#[test]
fn misusing_a_resource_is_an_error_and_no_panic() {
    let mut game = Game::default();
    assert!(matches!(game.store.insert_resource(Health(1)), Err(ResourceError::NotRegistered(_))));
    let _held = game.store.resource_mut::<Rng>().unwrap();
    assert!(
        matches!(game.store.resource::<Rng>(), Err(ResourceError::Borrowed(name)) if name.ends_with("Rng"))
    );
}

#[test]
#[cfg(debug_assertions)]
fn unsaved_components_are_named_and_finding_their_names_changes_nothing() {
    struct Lantern<const LETTER: char>(String);
    let mut game = Game::default();
    game.spawn((Health(0), Glow(1)));
    for health in 1..5 {
        let id = game.spawn((Health(health),));
        game.world.insert_one(game.entity(id), Lantern::<'\n'>(health.to_string())).unwrap();
    }
    game.despawn(game.handles()[1].0);
    let names = |found: Vec<tickback::UnsavedComponent>| {
        Vec::from_iter(found.into_iter().map(|it| it.name))
    };
    let [glow, lantern] = [std::any::type_name::<Glow>(), std::any::type_name::<Lantern<'\n'>>()]
        .map(|name| Some(name.to_owned()));
    assert_eq!(names(game.store.unsaved_components(&game.world)), [glow.clone(), None]);

    let seen = |game: &mut Game| {
        let lanterns = game.world.query_mut::<&Lantern<'\n'>>().into_iter();
        let lanterns = Vec::from_iter(lanterns.map(|lantern| lantern.0.clone()));
        (lanterns, game.capture(), game.handles(), Vec::from_iter(game.world.freelist()))
    };
    let before = seen(&mut game);
    assert_eq!(
        names(game.store.unsaved_components_mut(&mut game.world)),
        [glow.clone(), lantern.clone()]
    );
    assert_eq!(seen(&mut game), before);
    assert_eq!(names(game.store.unsaved_components(&game.world)), [glow, lantern]);
}

#[test]
fn unsaved_components_are_listed_and_weaken_only_the_promise_of_order() {
    let mut game = Game::default();
    let ids = [
        game.spawn((Health(1), Glow(1))),
        game.spawn((Health(2), Glow(2))),
        game.spawn((Glow(3), Shadow, Sprite(1))),
    ];
    let mut unsaved: Vec<_> = game
        .store
        .unsaved_components(&game.world)
        .iter()
        .map(|found| (found.holder, found.count))
        .collect();
    unsaved.sort();
    assert_eq!(unsaved, [(ids[0], 3), (ids[2], 1)]);

    let snapshot = game.capture();
    game.step();
    assert_eq!(game.restore(&snapshot).order(), RestoredOrder::WithinArchetypes);
    game.despawn(ids[0]);
    let report = game.restore(&snapshot);
    assert_eq!(
        (report.order(), report.revived()[0].0, report.unparked().len()),
        (RestoredOrder::Unpromised, ids[0], 0)
    );
    assert_eq!(game.hash(), snapshot.state_hash());
}

#[test]
fn after_a_panic_in_the_games_code_the_world_is_not_captured_until_it_is_restored() {
    static PANICS: AtomicBool = AtomicBool::new(true);
    struct Handle;
    let factory =
        |_| if PANICS.swap(false, Ordering::Relaxed) { panic!("out of handles") } else { Handle };
    let mut game = Game::with_schema(schema_builder().local("handle", factory));
    let ids = [1, 2, 3].map(|number| game.spawn((Health(number), Log(vec![1]), Handle)));
    let (snapshot, handles) = (game.capture(), game.handles());
    game.world.remove::<(Handle, Health)>(game.entity(ids[0])).unwrap();

    assert!(catch_unwind(AssertUnwindSafe(|| _ = game.restore(&snapshot))).is_err());
    assert_eq!(game.store.capture(&game.world), Err(CaptureError::HalfRestored));
    game.restore(&snapshot);
    assert_eq!((game.capture(), game.handles()), (snapshot, handles));
}

#[test]
fn a_destructor_that_panics_leaves_every_other_entity_with_its_own_row() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            assert!(std::thread::panicking(), "a destructor failed");
        }
    }
    let mut game = Game::default();
    let snapshot = game.capture();
    let [first, last] = [1, 2].map(|number| game.spawn((Health(number), Some(Bomb))));
    let last = game.entity(last);
    std::mem::forget(game.world.get::<&mut Option<Bomb>>(last).unwrap().take());

    let despawn = || game.store.despawn(&mut game.world, first);
    assert!(catch_unwind(AssertUnwindSafe(despawn)).is_err());
    // It takes the row that `last` has left.
    game.spawn((Health(3), None::<Bomb>));
    assert_eq!(game.world.get::<&Health>(last).unwrap().0, 2);
    game.restore(&snapshot);
    assert_eq!(game.world.len(), 0);
}
