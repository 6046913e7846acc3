//! Hash maps and sets.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt::Debug;
use std::hash::{BuildHasherDefault, DefaultHasher, RandomState};

use indexmap::{IndexMap, IndexSet};
use proptest::collection::vec;
use proptest::prelude::*;
use tickback::prelude::*;
use tickback::rollback::{Divergence, Inputs, RollbackOptions, Step, SyncTest, SyncTestError};
use tickback::{LoadOptions, Saved, decode_value};
use tickback_allocations::{count, live_bytes};
use tickback_tests::game::Game;

use crate::{bytes, game, seeded};

/// It gives the same order in every run, so no rollback upsets it by luck.
type Fixed = BuildHasherDefault<DefaultHasher>;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Persist)]
enum Key {
    Named(String),
    At(i16, Option<i8>),
}

fn entries() -> impl Strategy<Value = Vec<(Key, Vec<u8>)>> {
    let at = (-300..300i16, any::<Option<i8>>()).prop_map(|(x, y)| Key::At(x, y));
    vec((prop_oneof!["[ab]{0,3}".prop_map(Key::Named), at], vec(any::<u8>(), 0..3)), 0..70)
}

fn holding<T: Persist + Send + Sync>(value: T) -> Game {
    let mut game = game(Schema::builder().resource_as(Saved::<T>::named("held")));
    game.store.insert_resource(value).unwrap();
    game
}

/// It has the bytes and the hash of `model`, and comes back over `later` and from bytes.
fn check<T: Persist + PartialEq + Debug + Send + Sync, I: Clone>(
    [saved, later]: [&[I]; 2],
    collect: fn(std::vec::IntoIter<I>) -> T,
    model: impl Persist + Send + Sync,
) {
    let make = |items: &[I]| collect(Vec::from(items).into_iter());
    assert_eq!(bytes(&make(saved)), bytes(&model));
    assert_eq!(decode_value::<T>(&bytes(&model)).unwrap(), make(saved));
    let (snapshot, mut game) = (holding(make(saved)).capture(), holding(make(later)));
    assert_eq!(snapshot.state_hash(), holding(model).hash());
    assert_eq!(
        game.restore(&snapshot).resource_changed::<T>(),
        bytes(&make(saved)) != bytes(&make(later))
    );
    assert_eq!(*game.store.resource::<T>().unwrap(), make(saved));
    assert_eq!(game.capture(), snapshot);
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn hash_maps_are_saved_like_ordered_ones(saved in entries(), other in entries(), keeps_keys: bool) {
        let changed = saved.iter().map(|(key, value)| (key.clone(), [&value[..], &[1]].concat()));
        let later = if keeps_keys { changed.collect() } else { other };
        let keys = [&saved, &later].map(|all| Vec::from_iter(all.iter().map(|it| it.0.clone())));
        macro_rules! check_all {
            ($($module:ident)::+, $hasher:ty) => {
                let model = BTreeMap::from_iter(saved.clone());
                check([&saved, &later], $($module)::+::HashMap::<_, _, $hasher>::from_iter, model);
                let model = BTreeSet::from_iter(keys[0].clone());
                check([&keys[0], &keys[1]], $($module)::+::HashSet::<_, $hasher>::from_iter, model);
            };
        }
        check_all!(std::collections, RandomState);
        check_all!(hashbrown_0_14, Fixed);
        check_all!(hashbrown_0_15, RandomState);
        check_all!(hashbrown_0_16, Fixed);
        check_all!(hashbrown_0_17, RandomState);
    }

    #[test]
    fn index_maps_are_saved_like_lists_in_their_order(saved in entries(), other in entries(), reverses: bool) {
        let later = if reverses { saved.iter().rev().cloned().collect() } else { other };
        let model = Vec::from_iter(IndexMap::<_, _>::from_iter(saved.clone()));
        let keys = [&saved, &later].map(|all| Vec::from_iter(all.iter().map(|it| it.0.clone())));
        let model_keys = Vec::from_iter(model.iter().map(|it| it.0.clone()));
        check([&saved, &later], IndexMap::<_, _>::from_iter, model);
        check([&keys[0], &keys[1]], IndexSet::<_>::from_iter, model_keys);
    }
}

#[test]
fn keys_from_outside_are_in_order_and_distinct() {
    for keys in [[2u8, 1], [1, 1]] {
        let error = decode_value::<HashSet<u8>>(&bytes(&keys.to_vec())).unwrap_err();
        assert_eq!(error.to_string(), "keys are repeated or out of order");
    }
    assert!(decode_value::<IndexSet<u8>>(&bytes(&vec![1u8, 1])).is_err());
    assert!(decode_value::<HashSet<u8>>(&u32::MAX.to_le_bytes()).is_err());
}

#[test]
fn a_save_moves_between_an_ordered_map_and_a_hash_map() {
    let ordered = BTreeMap::from([(-1i8, 1u8), (3, 2), (-100, 3)]);
    let mut new = holding(HashMap::<i16, u8>::new());
    let loaded = holding(ordered).capture().migrate(new.store.schema(), LoadOptions::default());
    new.restore(&loaded.unwrap().snapshot);
    assert_eq!(
        *new.store.resource::<HashMap<i16, u8>>().unwrap(),
        HashMap::from([(-1, 1), (3, 2), (-100, 3)])
    );
}

#[test]
fn a_small_set_beside_a_large_grid_costs_little_room_for_sorting() {
    let mut game = holding((vec![0u8; 1 << 20], HashSet::from([1u8, 2])));
    let (bound, before) = (game.store.size_bound(&game.world), live_bytes());
    game.store.warm_up(&mut game.world, bound);
    assert!(live_bytes() - before < 8 << 20, "{}", live_bytes() - before);
}

#[test]
fn large_and_nested_maps_allocate_nothing_after_warm_up() {
    type Nested = HashMap<u32, HashSet<u16>>;
    type Flat = HashMap<(u8, u32), f32>;
    let schema = Schema::builder().resource_as(Saved::<Nested>::named("nested"));
    let mut game = game(schema.resource_as(Saved::<Flat>::named("flat")));
    let nested: Nested = (0..50).map(|key| (key, (0..40).collect())).collect();
    game.store.insert_resource(nested).unwrap();
    game.store.insert_resource::<Flat>((0..500).map(|key| ((1, key), 0.0)).collect()).unwrap();
    let bound = game.store.size_bound(&game.world).with_spare_heap_bytes(50_000);
    game.store.warm_up(&mut game.world, bound);
    let (mut arena, mut allocations) = (Arena::new(2, bound), 0);
    for round in 0..20 {
        for tick in [Tick(0), Tick(1)] {
            let grown = (0..100).map(|key| ((round + 2, key + 100 * tick.0 as u32), 1.0));
            game.store.resource_mut::<Flat>().unwrap().extend(grown);
            game.store
                .resource_mut::<Nested>()
                .unwrap()
                .get_mut(&7)
                .unwrap()
                .insert(100 + tick.0 as u16);
            allocations += count(|| {
                arena.capture_and_hash(tick, &mut game.store, &game.world).unwrap();
                game.hash();
            });
        }
        allocations += count(|| _ = game.restore(arena.get(Tick(0)).unwrap()));
    }
    assert_eq!(allocations, 0);
}

#[derive(Persist)]
struct Caster {
    spent: u64,
    book: Book,
    visited: HashSet<u16, Fixed>,
}

#[derive(Persist)]
struct Book {
    cooldowns: HashMap<u8, u8, Fixed>,
}

fn divergence(spells: u8, mut step: impl FnMut(&mut Caster)) -> Option<(Game, Box<Divergence>)> {
    let mut game = game(Schema::builder().component::<Caster>());
    let book = Book { cooldowns: (1..=spells).map(|spell| (spell, 0)).collect() };
    game.spawn((Caster { spent: 0, book, visited: (0..9).collect() },));
    let Game { store, world } = &mut game;
    let mut test = SyncTest::new(store, world, RollbackOptions::default()).unwrap();
    let found = (0..12).find_map(|_| {
        let step = |_: &mut Store, world: &mut hecs::World, _: &mut Step<u8>| {
            world.query_mut::<&mut Caster>().into_iter().for_each(&mut step);
        };
        match test.advance(store, world, Inputs::new(), step).err()? {
            SyncTestError::Diverged(divergence) => Some(divergence),
            other => panic!("{other}"),
        }
    });
    Some(game).zip(found)
}

#[test]
fn a_sync_test_names_the_map_on_whose_order_a_step_depends() {
    for spells in [2, 3, 40] {
        let (mut game, divergence) = divergence(spells, |caster| {
            caster.spent += u64::from(*caster.book.cooldowns.keys().next().unwrap());
            caster.spent += u64::from(caster.visited.iter().sum::<u16>());
        })
        .unwrap();
        assert_eq!(divergence.order_dependent_maps(), ["Caster.book.cooldowns"]);
        assert!(divergence.to_string().contains("order in which `Caster.book.cooldowns` iterates"));
        assert_eq!(game.capture(), divergence.second);
    }
}

#[test]
fn a_sync_test_blames_no_map_for_other_faults_and_passes_a_step_that_ignores_order() {
    assert!(divergence(9, |it| it.book.cooldowns.values_mut().for_each(|it| *it += 1)).is_none());
    let mut calls = 0;
    let (_, divergence) = divergence(9, |caster| {
        calls += 1;
        caster.spent += calls;
    })
    .unwrap();
    assert!(divergence.order_dependent_maps().is_empty());
}
