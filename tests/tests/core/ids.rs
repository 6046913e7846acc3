//! Ids, and the map between them and entities.

use hecs::CommandBuffer;
use tickback::prelude::*;
use tickback::{Issuer, SpawnError};
use tickback_allocations::live_bytes;
use tickback_tests::game::*;

fn spawn_deferred(game: &mut Game, health: u32) -> PersistentId {
    let (mut commands, id) = (CommandBuffer::new(), game.store.reserve_id());
    commands.spawn((id, Health(health)));
    assert_eq!(game.store.entity(&game.world, PersistentId::from_bits(u64::from(u32::MAX))), None);
    commands.run_on(&mut game.world);
    id
}

#[test]
fn ids_reserved_inside_a_query_are_found_once_their_commands_have_run() {
    let mut game = Game::default();
    game.spawn((Health(1),));
    let (mut commands, mut child) = (CommandBuffer::new(), None);
    for health in &mut game.world.query::<&mut Health>() {
        health.0 = game.store.resource_mut::<Rng>().unwrap().draw() as u32;
        commands.spawn((*child.insert(game.store.reserve_id()), Stunned));
    }
    assert_eq!(game.store.entity(&game.world, child.unwrap()), None);
    commands.run_on(&mut game.world);
    assert!(game.world.satisfies::<&Stunned>(game.entity(child.unwrap())));
}

#[test]
fn an_id_spawned_again_by_a_resimulation_gets_its_new_handle() {
    for restores_again in [false, true] {
        let mut game = Game::default();
        game.spawn((Health(0),));
        let before = game.capture();
        let ids = [1, 2].map(|health| spawn_deferred(&mut game, health));
        let after = game.capture();
        game.restore(&before);
        let mut commands = CommandBuffer::new();
        [1, 2]
            .into_iter()
            .for_each(|health| commands.spawn((game.store.reserve_id(), Health(health))));
        commands.run_on(&mut game.world);
        match restores_again {
            true => _ = game.restore(&after),
            false => _ = game.capture(),
        }
        assert_eq!(ids.map(|id| (id, game.entity(id))), game.handles()[1..]);
    }
}

#[test]
fn a_chosen_id_must_be_free_and_handed_out() {
    let mut game = Game::default();
    let (taken, unissued) = (game.spawn(()), PersistentId::from_bits(99));
    assert_eq!(
        game.store.spawn_with_id(&mut game.world, taken, ()),
        Err(SpawnError::DuplicateId(taken))
    );
    assert_eq!(
        game.store.spawn_with_id(&mut game.world, unissued, ()),
        Err(SpawnError::UnissuedId(unissued))
    );
    assert_eq!(game.world.len(), 1);
}

#[test]
fn the_id_of_an_entity_that_a_restore_has_just_revived_is_taken() {
    for order in [QueryOrder::Exact, QueryOrder::ById] {
        let Game { world, store } = Game::default();
        let mut game = Game { world, store: store.with_order(order) };
        let id = PersistentId::derived("chunk", 1);
        let spawn = |game: &mut Game| game.store.spawn_with_id(&mut game.world, id, (Health(1),));
        spawn(&mut game).unwrap();
        let before = game.capture();
        game.despawn(id);
        game.restore(&before);
        assert_eq!(spawn(&mut game), Err(SpawnError::DuplicateId(id)));
    }
}

#[test]
fn issuers_count_apart_and_derived_ids_count_nothing() {
    let mut game = Game::default();
    let ghost = game.store.id_source().reserve_from(Issuer(2));
    game.store.spawn_with_id(&mut game.world, PersistentId::derived("chunk", 1), ()).unwrap();
    assert_eq!([ghost, game.spawn(())].map(|id| id.to_string()), ["2:1", "1"]);
    assert_ne!(PersistentId::derived("chunk", 1), PersistentId::derived("chunk", 2));
    assert_ne!(PersistentId::derived("chunk", 1), PersistentId::derived("chunks", 1));
}

#[test]
fn ids_parse_as_they_print() {
    let derived = PersistentId::derived("key", 0);
    for id in [PersistentId::from_bits(12), PersistentId::from_bits(3 << 47 | 5), derived] {
        for text in [id.to_string(), format!(" {id:?}\n"), id.to_string().to_uppercase()] {
            assert_eq!(text.parse(), Ok(id));
        }
    }
    for text in ["", "-1", "1.0", "70000:1", "k12", "140737488355328"] {
        assert!(text.parse::<PersistentId>().is_err(), "{text}");
    }
}

#[test]
fn memory_follows_live_entities_even_without_captures() {
    let mut game = Game::default();
    let mut churn = |count| {
        for _ in 0..count {
            let id = game.spawn((Health(1),));
            game.despawn(id);
        }
        live_bytes()
    };
    let settled = churn(3_000);
    // The id map may double once more, at a time that depends on its random seed.
    assert!(churn(30_000) - settled < 30_000, "a byte or more is kept for each entity");
}

#[test]
fn an_entity_replaced_in_its_row_under_its_own_id_is_found() {
    let mut game = Game::default();
    let id = game.spawn((Health(1),));
    game.capture();
    game.world.despawn(game.entity(id)).unwrap();
    let replacement = game.world.spawn((id, Health(2)));
    game.capture();
    assert_eq!(game.store.entity(&game.world, id), Some(replacement));
}
