//! What is promised about order: rows within an archetype, and id order for the rest.

use bevy_ecs::prelude::*;
use bevy_ecs::system::RunSystemOnce;
use bevy_transform::prelude::*;
use tickback::RestoredOrder;
use tickback::bevy_0_20::prelude::*;

use crate::game::{Burning, Game, Health, Random, Sprite};

fn churn(game: &mut Game, random: &mut Random, spawn: impl Fn(&mut Game)) {
    for _ in 0..random.below(12) {
        let rows = game.rows::<()>();
        if random.below(2) == 0 && !rows.is_empty() {
            game.world.despawn(game.entity(rows[random.below(rows.len())]));
        } else {
            spawn(game);
        }
    }
}

#[test]
fn entities_with_required_components_return_to_their_rows() {
    let spawn = |game: &mut Game| _ = game.spawn((Health(1), Transform::from_xyz(1.0, 2.0, 3.0)));
    let (mut game, mut random) = (Game::new(), Random(1));
    (0..40).for_each(|_| spawn(&mut game));
    for _ in 0..50 {
        churn(&mut game, &mut random, spawn);
        let (snapshot, rows) = (game.capture(), game.rows::<With<GlobalTransform>>());
        assert!(snapshot.tables().all(|table| !table.holds_unsaved()));
        churn(&mut game, &mut random, spawn);
        for game in [&mut game, &mut Game::new()] {
            assert_eq!(game.restore(&snapshot).order(), RestoredOrder::WithinArchetypes);
            assert_eq!(game.rows::<With<GlobalTransform>>(), rows);
        }
    }
}

#[test]
fn order_is_not_promised_with_sparse_sets_or_lost_components() {
    let (mut sparse, mut stripped) = (Game::new(), Game::new());
    sparse.spawn((Health(1), Burning(1)));
    let snapshot = sparse.capture();
    assert_eq!(sparse.restore(&snapshot).order(), RestoredOrder::Unpromised);

    let [first, _] = [(); 2].map(|()| stripped.spawn((Health(1), Sprite(1))));
    let snapshot = stripped.capture();
    stripped.world.despawn(first);
    assert_eq!(stripped.restore(&snapshot).order(), RestoredOrder::Unpromised);
}

#[test]
fn systems_see_id_order_through_spawns_despawns_parking_and_restores() {
    let spawn = |game: &mut Game| {
        let id = PersistentId::derived("rock", game.store.reserve_id().to_bits());
        game.store.spawn_with_id(&mut game.world, id, Burning(1)).unwrap();
        game.spawn(Health(1));
    };
    let check = |game: &mut Game| {
        let mut expected = game.rows::<()>();
        expected.sort();
        let in_order = |ids: Ids, all: Query<&Persistent>| {
            let found: Vec<_> =
                ids.in_order().map(|entity| all.get(entity).unwrap().id()).collect();
            assert!(found.iter().map(|id| ids.entity(*id).unwrap()).eq(ids.in_order()));
            found
        };
        assert_eq!(game.world.run_system_once(in_order).unwrap(), expected);
    };
    let (mut game, mut random) = (Game::new(), Random(2));
    for _ in 0..40 {
        churn(&mut game, &mut random, spawn);
        spawn(&mut game);
        let (snapshot, first) = (game.capture(), game.rows::<()>()[0]);
        game.store.park(&mut game.world, first);
        churn(&mut game, &mut random, spawn);
        check(&mut game);
        game.restore(&snapshot);
        check(&mut game);
    }
}
