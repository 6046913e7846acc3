//! Columns that come in several runs, and callers that break the rules.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bevy_ecs::prelude::*;
use tickback::backend::Backend;
use tickback::bevy_0_20::prelude::*;

use crate::game::{Burning, Game, Health, Random, Title};

#[test]
fn hashing_while_copying_agrees_where_archetypes_share_a_table() {
    let (mut game, mut random) = (Game::new(), Random(1));
    for number in 0..2500 {
        let entity = game.spawn((Health(number), Title(number.to_string())));
        if random.below(12) == 0 {
            game.world.entity_mut(entity).insert(Burning(number));
        }
    }
    let mut arena = Arena::new(1, game.store.size_bound(&game.world));
    let fused = arena.capture_and_hash(Tick(0), &mut game.store, &game.world).unwrap().1;
    let snapshot = game.capture();
    assert_eq!(arena.get(Tick(0)).unwrap(), &snapshot);
    assert_eq!([snapshot.state_hash(), game.store.state_hash(&game.world).unwrap()], [fused; 2]);
}

#[test]
fn a_backend_that_is_given_another_world_or_wrong_rows_panics() {
    let [mut game, mut other] = [Game::new(), Game::new()];
    let (entity, twin) = (game.spawn(Health(1)), other.spawn(Title("other".into())));
    game.capture();
    let archetype = game.world.entity(entity).archetype().id();
    assert_eq!(other.world.entity(twin).archetype().id(), archetype);
    assert_eq!(game.world.component_id::<Health>(), other.world.component_id::<Title>());

    let health = game.store.schema().find("Health").unwrap().index();
    let backend = game.store.backend_mut();
    let panics = |world: &World, rows| {
        let read = || backend.read(world, archetype.index(), health, 0..rows, &mut |_| {});
        catch_unwind(AssertUnwindSafe(read)).is_err()
    };
    assert!(!panics(&game.world, 1));
    assert!(panics(&game.world, 2) && panics(&other.world, 1));
}
