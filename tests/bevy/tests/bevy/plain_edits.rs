//! Look-ups, id order and parking are right after anything that the game does to its plain world.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use bevy_ecs::system::RunSystemOnce;
use tickback::bevy_0_20::prelude::*;
use tickback::bevy_0_20::run_simulation;
use tickback::{Scope, SnapshotBuffer};

use crate::game::{Game, Health, Random, Sprite, Team};

fn living(world: &mut World) -> BTreeMap<PersistentId, Entity> {
    let mut query = world.query::<(&Persistent, Entity)>();
    query.iter(world).map(|(persistent, entity)| (persistent.id(), entity)).collect()
}

#[test]
fn what_is_parked_in_one_world_is_no_entity_of_another() {
    for is_released in [false, true] {
        let mut game = Game::new();
        let entity = game.spawn((Health(1), Sprite(1)));
        let (id, snapshot) = (game.id(entity), game.capture());
        game.store.park(&mut game.world, id);

        let mut first = std::mem::take(&mut game.world);
        let bystanders = [0; 64].map(|_| game.world.spawn(Sprite(7)).id());
        assert!(bystanders.contains(&entity));
        game.store.spawn(&mut game.world, ());
        if is_released {
            game.store.release_parked();
        }
        assert_eq!(game.restore(&snapshot).unparked(), []);
        assert_eq!(game.count::<(With<Sprite>, Without<Persistent>)>(), bystanders.len());

        game.store.spawn(&mut first, ());
        assert!(first.get_entity(entity).is_err(), "it is dropped when the store comes back");
    }
}

#[test]
fn a_parked_entity_waits_for_the_store_to_come_back() {
    let mut game = Game::new();
    let entity = game.spawn((Health(1), Sprite(1)));
    let (id, snapshot) = (game.id(entity), game.capture());
    game.store.park(&mut game.world, id);
    game.store.spawn(&mut World::new(), ());
    assert_eq!(game.restore(&snapshot).unparked(), [id]);
}

#[test]
fn a_world_that_has_lost_its_resources_is_set_up_again() {
    let mut game = Game::new();
    let entity = game.spawn(Health(1));
    let (id, bound) = (game.id(entity), game.store.size_bound(&game.world));
    game.world.clear_resources();
    game.store.warm_up(&mut game.world, bound);
    assert_eq!(game.world.run_system_once(move |ids: Ids| ids.entity(id)).unwrap(), Some(entity));
}

#[test]
fn id_order_gives_the_living_handles_after_a_clear() {
    let mut game = Game::new();
    let entity = game.spawn(Health(1));
    let id = game.id(entity);
    game.store.in_id_order(&game.world);
    game.world.clear_entities();
    (0..64).for_each(|_| _ = game.world.spawn(Sprite(7)));
    let entity = game.world.spawn((Persistent::new(id), Health(2))).id();
    assert_eq!(*game.store.in_id_order(&game.world), [(id, entity)]);
    assert_eq!(game.entity(id), entity);
    let later = game.spawn(Health(3));
    let listed = game.world.run_system_once(|ids: Ids| Vec::from_iter(ids.in_order()));
    assert_eq!(listed.unwrap(), [entity, later]);
}

#[test]
fn systems_take_ids_from_the_store_that_runs_them() {
    let (mut game, mut visitor) = (Game::new(), Game::new().store);
    visitor.spawn(&mut game.world, ());
    run_simulation(&mut game.store, &mut game.world, Tick(0));
    let reserved = game.world.run_system_once(|mut ids: IdsMut| ids.reserve()).unwrap();
    assert_eq!([reserved, game.store.reserve_id()].map(PersistentId::to_bits), [1, 2]);
}

/// The model is the world itself, read by a plain query. No id is given to two of its entities.
fn play(seed: u64, order: QueryOrder) {
    let (mut game, mut other_world, mut random) =
        (Game::with_order(order), World::new(), Random(seed));
    let mut ids = vec![PersistentId::derived("key", 0)];
    ids.extend((0..1 + seed % 7).map(|_| game.store.spawn(&mut game.world, Health(0))));
    let (mut snapshot, mut parked) = (game.capture(), BTreeMap::new());
    for number in 0..200 {
        let [id, other] = [(); 2].map(|()| ids[random.below(ids.len())]);
        let (before, scope) = (living(&mut game.world), Scope::entities([id, other]));
        let (entity, bundle) = (before.get(&id).copied(), (Health(number), Sprite(number)));
        let Game { world, store } = &mut game;
        let mut unparked = Vec::new();
        match (random.below(17), entity, before.get(&other).copied()) {
            (0..=2, None, _) => _ = world.spawn((Persistent::new(id), bundle)),
            (3, None, _) => {
                world.commands().spawn((Persistent::new(id), bundle));
                world.flush();
            }
            (4, None, Some(partner)) => _ = world.entity_mut(partner).insert(Persistent::new(id)),
            (0, Some(entity), _) => _ = world.despawn(entity),
            (1, Some(entity), _) => {
                world.despawn(entity);
                world.spawn((Persistent::new(id), bundle));
            }
            (2, Some(entity), _) => _ = world.entity_mut(entity).insert(Team(1)),
            (3, Some(entity), _) => _ = world.entity_mut(entity).remove::<Persistent>(),
            (4, Some(entity), Some(partner)) => {
                world.entity_mut(entity).insert(Persistent::new(other));
                world.entity_mut(partner).insert(Persistent::new(id));
            }
            (5, ..) => std::mem::swap(world, &mut other_world),
            (6 | 7, ..) => assert_eq!(store.entity(world, id), entity),
            (8, ..) => assert_eq!(*store.in_id_order(world), Vec::from_iter(before.clone())),
            (9, ..) => assert_eq!(store.despawn(world, id), entity.is_some()),
            (10, ..) => {
                parked.extend(entity.map(|entity| (id, (world.id(), entity))));
                assert_eq!(store.park(world, id), entity.is_some());
            }
            (11, ..) => assert_eq!(store.spawn_with_id(world, id, ()).is_ok(), entity.is_none()),
            (12, ..) => {
                snapshot = game.capture();
                parked.retain(|id, _| !before.contains_key(id));
            }
            (13, ..) => {
                let mut buffer = SnapshotBuffer::new();
                let part = store.capture_scoped(world, &scope, &mut buffer).unwrap();
                assert_eq!(part.find(id).is_some(), entity.is_some());
            }
            (14, ..) => unparked = game.restore(&snapshot).unparked().to_vec(),
            (15, ..) => {
                unparked =
                    store.restore_scoped(world, &snapshot, &scope).unwrap().unparked().to_vec();
                assert_eq!(living(world).contains_key(&id), snapshot.find(id).is_some());
            }
            (16, ..) => {
                run_simulation(store, world, Tick(0));
                let listed = world.run_system_once(|ids: Ids| Vec::from_iter(ids.in_order()));
                assert_eq!(listed.unwrap(), Vec::from_iter(before.values().copied()));
            }
            _ => {}
        }
        for id in unparked {
            let entity = living(&mut game.world)[&id];
            assert_eq!(parked.remove(&id), Some((game.world.id(), entity)), "seed {seed}");
        }
    }
}

#[test]
fn the_store_agrees_with_plain_queries() {
    for seed in 0..60 {
        play(seed, if seed % 2 == 0 { QueryOrder::Exact } else { QueryOrder::ById });
    }
}
