//! When capture, hash and restore allocate: never within the declared capacity, but for heap values that must grow.

use std::collections::BTreeMap;

use tickback::prelude::*;
use tickback::{Scope, SnapshotBuffer};
use tickback_allocations::count;
use tickback_tests::game::*;

const KINDS: u8 = kind::POSITION | kind::HEALTH | kind::STUNNED | kind::MOOD | kind::SPRITE;

fn warm(game: &mut Game, spare: usize) -> Arena {
    let bound = game
        .store
        .size_bound(&game.world)
        .with_spare_entities(spare)
        .with_spare_heap_bytes(1024)
        .with_parked_entities(spare);
    game.store.warm_up(&mut game.world, bound);
    Arena::new(8, bound)
}

/// The count starts with the very first capture after warm-up.
fn allocations_under_churn(policy: TransientPolicy, archetypes: &[u8]) -> u64 {
    let (mut game, mut rng) = (Game::default(), Rng(9));
    for kinds in archetypes.iter().cycle().take(128) {
        game.act(Action::Spawn { kinds: *kinds });
    }
    let mut arena = warm(&mut game, 400);
    let (mut tick, mut allocations, mut structural_changes) = (Tick(0), 0, 0);
    for frame in 0..120 {
        allocations += count(|| {
            let (_, hash) = arena.capture_and_hash(tick, &mut game.store, &game.world).unwrap();
            assert_eq!(hash, game.hash());
            assert!(game.store.in_id_order(&game.world).is_sorted());
        });
        for _ in 0..6 {
            let (kinds, handles) = (archetypes[rng.below(archetypes.len())], game.handles());
            let (id, entity) = handles[rng.below(handles.len())];
            match rng.below(6) {
                0 => game.despawn(id),
                1 => allocations += count(|| assert!(game.store.park(&mut game.world, id))),
                2 | 3 => game.act(Action::Spawn { kinds }),
                4 => {
                    // In one move, so that the game itself makes no archetype on the way.
                    game.world.spawn_at(entity, game.bundle(kinds).add(id).build());
                }
                _ => _ = game.world.spawn((Particle(1),)),
            }
        }
        game.step();
        tick = tick.next();
        if frame % 5 == 4 {
            tick = tick.saturating_sub(1 + rng.below(4) as u64);
            allocations += count(|| {
                let report =
                    game.store.restore(&mut game.world, arena.get(tick).unwrap(), policy).unwrap();
                structural_changes += report.revived().len() + report.removed().len();
            });
            assert_eq!(game.hash(), arena.get(tick).unwrap().state_hash());
        }
    }
    assert!(structural_changes > 100);
    allocations
}

#[test]
fn capture_hash_and_restore_allocate_nothing_under_churn_and_changing_component_sets() {
    let all: Vec<u8> = (0..=KINDS).collect();
    // These differ in several components, and the sets between them are no archetypes.
    let far_apart =
        [kind::POSITION | kind::MOOD, kind::HEALTH | kind::STUNNED | kind::SPRITE, KINDS, 0];
    for policy in [TransientPolicy::Keep, TransientPolicy::Despawn] {
        assert_eq!(allocations_under_churn(policy, &all), 0);
        assert_eq!(allocations_under_churn(policy, &far_apart), 0);
    }
}

#[test]
fn replacing_every_entity_allocates_nothing() {
    let mut game = Game::default();
    let ids: Vec<_> = (0..1000).map(|number| game.spawn((Health(number),))).collect();
    let mut arena = warm(&mut game, 0);
    arena.capture(Tick(0), &mut game.store, &game.world).unwrap();
    for id in ids {
        game.despawn(id);
        game.spawn((Health(0),));
    }
    let work = || {
        arena.capture(Tick(1), &mut game.store, &game.world).unwrap();
        assert_eq!(game.restore(arena.get(Tick(0)).unwrap()).revived().len(), 1000);
        arena.capture(Tick(1), &mut game.store, &game.world).unwrap();
    };
    assert_eq!(count(work), 0);
}

#[test]
fn the_cold_path_leaves_the_new_world_warm() {
    let mut game = Game::default();
    let ids: Vec<_> = (0..200).map(|number| game.spawn((Health(number),))).collect();
    warm(&mut game, 100);
    let snapshot = game.capture();
    game.spawn((Stunned,));
    assert!(game.restore(&snapshot).ran_cold_path());
    ids[..100].iter().for_each(|id| game.despawn(*id));
    assert_eq!(count(|| _ = game.restore(&snapshot)), 0);
}

#[test]
fn warm_up_leaves_state_hash_and_query_order_alone() {
    let mut game = tickback_tests::rich::game();
    game.spawn((Health(3), Glow(1)));
    game.world.spawn((Particle(1),));
    let state = |game: &mut Game| {
        (
            game.capture(),
            game.hash(),
            game.world.iter().map(|entity| entity.entity()).collect::<Vec<_>>(),
        )
    };
    let before = state(&mut game);
    warm(&mut game, 100);
    assert_eq!(state(&mut game), before);
}

#[derive(Persist)]
struct Belongings {
    name: String,
    items: Vec<String>,
    prices: BTreeMap<String, u32>,
    pet: Option<Box<u8>>,
}

fn restore_allocations(change: impl FnOnce(&mut Game, PersistentId)) -> u64 {
    let mut game = Game::with_schema(schema_builder().component::<Belongings>());
    let (items, prices) = (vec!["axe".into(), "rope".into()], [("axe".into(), 1)].into());
    let id =
        game.spawn((Belongings { name: "Ada".into(), items, prices, pet: Some(Box::new(1)) },));
    let mut arena = warm(&mut game, 4);
    assert_eq!(
        count(|| _ = (arena.capture(Tick(0), &mut game.store, &game.world).unwrap(), game.hash())),
        0
    );
    change(&mut game, id);
    let allocations = count(|| _ = game.restore(arena.get(Tick(0)).unwrap()));
    assert_eq!(&game.capture(), arena.get(Tick(0)).unwrap());
    allocations
}

fn after_editing(edit: impl FnOnce(&mut Belongings)) -> u64 {
    restore_allocations(|game, id| {
        edit(&mut game.world.get::<&mut Belongings>(game.entity(id)).unwrap())
    })
}

#[test]
fn heap_values_are_restored_in_place_while_their_capacity_lasts() {
    let edit = |belongings: &mut Belongings| {
        belongings.name.clear();
        belongings.items[0].push_str(" of sharpness");
        belongings.items.push("lamp".into());
        belongings.prices.insert("axe".into(), 2);
        belongings.pet = Some(Box::new(2));
    };
    assert_eq!(after_editing(edit), 0);
    assert_eq!(restore_allocations(|game, id| assert!(game.store.park(&mut game.world, id))), 0);
}

#[test]
fn a_restore_allocates_exactly_for_heap_values_that_are_gone_or_too_small() {
    assert_eq!(after_editing(|belongings| belongings.name = String::new()), 1);
    assert_eq!(after_editing(|belongings| _ = belongings.items.pop()), 1);
    assert_eq!(after_editing(|belongings| belongings.pet = None), 1);
    assert!(after_editing(|belongings| _ = belongings.prices.insert("rope".into(), 1)) > 0);
    assert!(restore_allocations(|game, id| game.despawn(id)) > 0);
}

#[test]
fn scoped_operations_allocate_nothing_the_second_time() {
    let mut game = Game::default();
    let ids: Vec<_> = (0..50).map(|number| game.spawn((Health(number),))).collect();
    warm(&mut game, 50);
    let (scope, mut buffer) = (Scope::entities(ids[..10].iter().copied()), SnapshotBuffer::new());
    let mut round = || {
        game.store.scoped_hash(&game.world, &scope).unwrap();
        let snapshot = game.store.capture_scoped(&game.world, &scope, &mut buffer).unwrap();
        game.despawn(ids[3]);
        game.store.restore_scoped(&mut game.world, snapshot, &scope).unwrap();
    };
    round();
    assert_eq!(count(round), 0);
}
