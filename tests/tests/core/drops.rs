//! A restore moves components as bytes. Each must still be dropped exactly once.

use std::cell::RefCell;

use hecs::{Entity, EntityBuilder, World};
use tickback::prelude::*;
use tickback::{Adapter, RestoreMode, RestoreOptions, Saved};
use tickback_tests::game::{Health, Rng};

thread_local! {
    /// How often each token has been dropped, by its serial number.
    static DROPS: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
}

/// It owns no memory, so a second drop is counted and does no harm.
struct Token(usize);

impl Default for Token {
    fn default() -> Self {
        DROPS.with_borrow_mut(|drops| {
            drops.push(0);
            Self(drops.len() - 1)
        })
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        DROPS.with_borrow_mut(|drops| drops[self.0] += 1);
    }
}

/// Saved.
struct Purse(u32, Token);

impl Adapter for Purse {
    type Value = Self;
    type Saved = u32;

    fn save(purse: &Self) -> u32 {
        purse.0
    }

    fn load(coins: u32) -> Self {
        Self(coins, Token::default())
    }
}

/// Local, and aligned beyond what a buffer of bytes is.
#[derive(Default)]
#[repr(align(64))]
struct Voice(Token);

/// Unsaved.
#[derive(Default)]
struct Trail(Token);

fn new_store(order: QueryOrder) -> Store {
    let schema = (Schema::builder().component::<Health>())
        .component_as(Saved::with::<Purse>("purse"))
        .component_as(Saved::<u8>::named("byte"))
        .component_as(Saved::<u16>::named("pair"))
        .local("voice", |_| Voice::default());
    Store::new(schema.build().unwrap(), WorldId(1)).with_order(order)
}

fn some_parts(rng: &mut Rng, has_unsaved: bool) -> EntityBuilder {
    let mut parts = EntityBuilder::new();
    for _ in 0..rng.below(4) {
        match rng.below(6) {
            0 => parts.add(Health(1)),
            1 => parts.add(1u8),
            2 => parts.add(1u16),
            3 => parts.add(Voice::default()),
            4 if has_unsaved => parts.add(Trail::default()),
            _ => parts.add(Purse::load(rng.draw() as u32)),
        };
    }
    parts
}

fn churn(store: &mut Store, world: &mut World, rng: &mut Rng, has_unsaved: bool) {
    for _ in 0..rng.below(12) {
        let all = Vec::from_iter(world.query_mut::<(Entity, &PersistentId)>());
        let victim = all.get(rng.below(all.len().max(1))).map(|(entity, id)| (*entity, **id));
        match (rng.below(10), victim) {
            (0, _) => _ = world.spawn(some_parts(rng, true).build()),
            (1, Some((entity, _))) => world.despawn(entity).unwrap(),
            (2, Some((_, id))) => assert!(store.park(world, id)),
            (3, Some((entity, _))) => _ = world.remove_one::<Purse>(entity),
            (4, Some((entity, _))) => _ = world.remove_one::<Voice>(entity),
            (5 | 6, Some((entity, _))) => {
                world.insert(entity, some_parts(rng, has_unsaved).build()).unwrap();
            }
            _ => _ = store.spawn(world, some_parts(rng, has_unsaved).build()),
        }
    }
}

/// The tokens in the world are each there once and undropped, and all others were dropped once.
#[track_caller]
fn check_tokens(world: &mut World) {
    let mut fates = DROPS.with_borrow(Vec::clone);
    for parts in world.query_mut::<(Option<&Purse>, Option<&Voice>, Option<&Trail>)>() {
        let tokens = [parts.0.map(|it| &it.1), parts.1.map(|it| &it.0), parts.2.map(|it| &it.0)];
        tokens.into_iter().flatten().for_each(|token| fates[token.0] += 1);
    }
    assert_eq!(fates.iter().enumerate().find(|(_, fate)| **fate != 1), None);
}

/// Returns how many restores took the cold path.
fn play(order: QueryOrder, has_unsaved: bool, seed: u64) -> usize {
    let (mut store, mut world, mut rng) = (new_store(order), World::new(), Rng(seed));
    let mut cold_paths = 0;
    for round in 0..30 {
        churn(&mut store, &mut world, &mut rng, has_unsaved);
        if round == 3 && seed.is_multiple_of(2) {
            let bound = store.size_bound(&world).with_spare_entities(8).with_parked_entities(4);
            store.warm_up(&mut world, bound);
        }
        let snapshot = store.capture(&world).unwrap();
        churn(&mut store, &mut world, &mut rng, has_unsaved);
        let options = match rng.below(8) {
            0 => RestoreMode::Spawn.into(),
            1 => TransientPolicy::Despawn.into(),
            _ => RestoreOptions::default(),
        };
        let report = store.restore(&mut world, &snapshot, options).unwrap();
        cold_paths += usize::from(report.ran_cold_path());
        assert_eq!(store.state_hash(&world).unwrap(), snapshot.state_hash());
        store.release_parked();
        check_tokens(&mut world);
    }
    churn(&mut store, &mut world, &mut rng, has_unsaved);
    drop((store, world));
    check_tokens(&mut World::new());
    cold_paths
}

#[test]
fn row_moves_and_the_cold_path_drop_each_component_once() {
    let cold_paths: usize = (0..8).map(|seed| play(QueryOrder::Exact, false, seed)).sum();
    assert!(cold_paths > 40, "{cold_paths}");
}

#[test]
fn entities_with_unsaved_components_drop_each_once_under_either_order() {
    for seed in 0..8 {
        play(QueryOrder::Exact, true, seed);
        assert_eq!(play(QueryOrder::ById, true, seed), 0);
    }
}
