use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use tickback::bevy_0_20::prelude::*;

use crate::game::{Burning, Game, Health, Score, Team, Title};

fn changes_one_of_a_hundred<T: Component + Clone>(usual: T, odd: T) {
    let mut game = Game::new();
    let entities: Vec<_> = (0..100).map(|_| game.spawn(usual.clone())).collect();
    let snapshot = game.capture();
    game.world.entity_mut(entities[37]).insert(odd);
    game.world.clear_trackers();
    game.restore(&snapshot);
    assert_eq!(game.rows::<Changed<T>>(), [game.id(entities[37])]);
    assert_eq!(game.count::<Added<T>>(), 0);
}

#[test]
fn one_change_in_a_hundred_gives_one_changed_and_no_added() {
    changes_one_of_a_hundred(Health(1), Health(2));
    changes_one_of_a_hundred(Title("knight".into()), Title("knave".into()));
    changes_one_of_a_hundred(Burning(1), Burning(2));
    changes_one_of_a_hundred(Team(1), Team(2));
    changes_one_of_a_hundred(Transform::IDENTITY, Transform::from_xyz(-0.0, 0.0, 0.0));
}

#[test]
fn exactly_the_differing_rows_are_marked_in_any_pattern() {
    for pattern in 0..=u8::MAX {
        let mut game = Game::new();
        let entities: Vec<_> =
            (0..8).map(|row| game.spawn((Health(row), Title("x".repeat(row as usize))))).collect();
        let snapshot = game.capture();
        let mut expected = Vec::new();
        for (_, entity) in entities.iter().enumerate().filter(|(row, _)| pattern >> row & 1 == 1) {
            game.world.entity_mut(*entity).insert((Health(99), Title("changed!".into())));
            expected.push(game.id(*entity));
        }
        game.world.clear_trackers();
        game.restore(&snapshot);
        assert_eq!(game.rows::<Changed<Health>>(), expected);
        assert_eq!(game.rows::<Changed<Title>>(), expected);
    }
}

#[test]
fn survivors_that_change_rows_are_neither_changed_nor_added() {
    let mut game = Game::new();
    let entities: Vec<_> = (0..20).map(|health| game.spawn(Health(health))).collect();
    let (snapshot, revived) = (game.capture(), game.id(entities[3]));
    game.world.despawn(entities[3]);
    game.world.entity_mut(entities[5]).insert(Team(1));
    game.world.clear_trackers();
    game.restore(&snapshot);
    assert_eq!(game.rows::<Changed<Health>>(), [revived]);
    assert_eq!(game.rows::<Or<(Added<Health>, Added<Persistent>)>>(), [revived]);
    assert_eq!(game.world.removed::<Health>().count(), 0);
    assert_eq!(game.world.removed::<Team>().collect::<Vec<_>>(), [entities[5]]);
}

#[test]
fn a_resource_is_marked_only_if_it_differs() {
    let mut game = Game::new();
    game.world.insert_resource(Score(1));
    let snapshot = game.capture();
    for live in [1, 2] {
        game.world.insert_resource(Score(live));
        game.world.clear_trackers();
        game.restore(&snapshot);
        assert_eq!(game.world.is_resource_changed::<Score>(), live != 1);
        assert!(!game.world.is_resource_added::<Score>());
    }
}

#[test]
fn a_system_sees_the_restore_once() {
    let mut game = Game::new();
    let entity = game.spawn(Health(1));
    let system =
        game.world.register_system(|changed: Query<(), Changed<Health>>| changed.iter().count());
    let snapshot = game.capture();
    game.world.entity_mut(entity).insert(Health(2));
    assert_eq!([(); 2].map(|()| game.world.run_system(system).unwrap()), [1, 0]);
    game.restore(&snapshot);
    assert_eq!([(); 2].map(|()| game.world.run_system(system).unwrap()), [1, 0]);
}
