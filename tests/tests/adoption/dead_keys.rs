//! Maps with several keys that are dead handles, which are all saved alike.

use std::collections::{BTreeSet, HashMap, HashSet};

use hecs::Entity;
use tickback::prelude::*;
use tickback::{Saved, UntrustedSnapshot};
use tickback_allocations::count;
use tickback_tests::game::Game;

/// `make` gets as many different dead handles as it takes.
fn holding<T: Persist + Send + Sync>(make: impl FnOnce(&mut dyn FnMut() -> Entity) -> T) -> Game {
    let mut game = crate::game(Schema::builder().resource_as(Saved::<T>::named("held")));
    let value = make(&mut || {
        let entity = game.world.spawn(());
        game.world.despawn(entity).unwrap();
        entity
    });
    game.store.insert_resource(value).unwrap();
    game
}

#[test]
fn a_diff_reports_just_the_entries_that_differ() {
    let changes = |left: &[u8], right: &[u8]| {
        let [left, right] = [left, right].map(|values| {
            let entries = values.iter();
            holding::<HashMap<_, _>>(|dead| entries.map(|it| (dead(), *it)).collect()).capture()
        });
        left.diff(&right).changes().len()
    };
    assert_eq!(changes(&[2], &[1, 2]), 1);
    assert_eq!(changes(&[1, 2, 3], &[2, 3]), 1);
    assert_eq!(changes(&[2, 2], &[2, 2, 2, 2]), 2);
    assert_eq!(changes(&[1, 2, 3], &[2, 3, 4]), 1);
}

#[test]
fn ordering_them_by_values_that_are_maps_allocates_nothing() {
    let mut game = holding::<HashMap<_, HashSet<u8>>>(|dead| {
        (0..5).map(|len| (dead(), (0..len).collect())).collect()
    });
    let bound = game.store.size_bound(&game.world);
    game.store.warm_up(&mut game.world, bound);
    let mut arena = Arena::new(1, bound);
    let allocations = count(|| {
        arena.capture_and_hash(Tick(0), &mut game.store, &game.world).unwrap();
        game.hash();
    });
    assert_eq!(allocations, 0);
    game.restore(arena.get(Tick(0)).unwrap());
    assert_eq!(&game.capture(), arena.get(Tick(0)).unwrap());
}

#[test]
fn keys_that_are_sets_of_them_stay_distinct() {
    let mut game = holding::<HashSet<BTreeSet<Entity>>>(|dead| {
        (0..3).map(|_| [dead(), dead()].into()).collect()
    });
    let snapshot = game.capture();
    let read = UntrustedSnapshot::new(&snapshot.to_bytes()).validate(game.store.schema());
    game.restore(&read.unwrap());
    assert_eq!(game.capture(), snapshot);
}
