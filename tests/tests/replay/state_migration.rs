//! Replays of outcomes go through the migrations of the whole state.

use tickback::Scope;
use tickback::prelude::*;
use tickback::replay::{
    Ghost, GhostOptions, Log, PlayError, PlayOptions, Player, RecordOptions, Recorder,
};
use tickback_tests::game::Game;
use tickback_tests::upgrading::{Follower, Mana, Treasury, Unit, new_schema, old, old_schema};

/// One more unit comes on every tick, and the first has a pet.
fn record(options: RecordOptions) -> Log {
    let mut game = Game::with_schema(old_schema());
    let mut recorder = Recorder::in_memory(&game.store, options).unwrap();
    game.spawn((old::Unit { health: 1, mana: 0, gold: 0 }, old::Pet(None)));
    for tick in 0..6 {
        recorder.record_outcome(Tick(tick), &mut game.store, &game.world).unwrap();
        game.spawn((old::Unit { health: 1, mana: 2, gold: 10 },));
    }
    recorder.finish().unwrap()
}

fn count<T: hecs::Component>(game: &Game) -> usize {
    game.world.query::<&T>().iter().count()
}

#[test]
fn a_player_shows_each_state_as_its_save_would_load() {
    let (log, mut game) = (record(RecordOptions::new("1")), Game::with_schema(new_schema()));
    let mut player = Player::new(&log, &game.store, PlayOptions::new("2")).unwrap();
    let mut pets = Vec::new();
    for tick in [4, 0, 5] {
        player.seek(&mut game.store, &mut game.world, Tick(tick), TransientPolicy::Keep).unwrap();
        assert_eq!(*game.store.resource::<Treasury>().unwrap(), Treasury(tick * 10));
        assert_eq!(count::<Mana>(&game) as u64, tick);
        pets.push(game.entity(PersistentId::derived("pet", 1)));
    }
    assert_eq!(pets, [pets[0]; 3]);
}

#[test]
fn a_ghost_clones_what_a_migration_spawns_with_its_references() {
    let (log, mut game) = (record(RecordOptions::new("1")), Game::with_schema(new_schema()));
    let options = GhostOptions::new(PlayOptions::new("2"));
    let mut ghost = Ghost::spawn(&log, &mut game.store, &mut game.world, options).unwrap();
    while ghost.advance(&mut game.store, &mut game.world).unwrap().is_some() {}
    assert_eq!([count::<Unit>(&game), count::<Mana>(&game)], [6, 5]);
    let leaders: Vec<_> = game.world.query::<&Follower>().iter().map(|pet| pet.leader).collect();
    assert_eq!(leaders, [ghost.live_id(PersistentId::from_bits(1)).unwrap()]);
}

#[test]
fn a_scoped_log_loses_nothing_that_a_migration_moves_out_of_its_scope() {
    let scope = Scope::all_entities().component::<old::Unit>();
    let log = record(RecordOptions::new("1").with_scope(scope));
    let mut game = Game::with_schema(new_schema());
    let refusal = Player::new(&log, &game.store, PlayOptions::new("2"));
    assert!(matches!(refusal, Err(PlayError::MigratedOutOfScope)));

    let scope = Scope::all_entities().component::<Unit>().component::<Mana>();
    let options = PlayOptions::new("2").with_migrated_scope(scope.resource::<Treasury>());
    let mut player = Player::new(&log, &game.store, options.clone()).unwrap();
    player.seek(&mut game.store, &mut game.world, Tick(3), TransientPolicy::Keep).unwrap();
    assert_eq!((count::<Mana>(&game), game.store.resource::<Treasury>().unwrap().0), (3, 30));

    let options = GhostOptions::new(options);
    let mut ghost = Ghost::spawn(&log, &mut game.store, &mut game.world, options).unwrap();
    ghost.advance(&mut game.store, &mut game.world).unwrap();
    assert_eq!(count::<Mana>(&game), 4);
}
