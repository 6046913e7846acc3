//! The `QueryById` system parameter.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryFilter;
use bevy_ecs::system::{RunSystemOnce, SystemState};
use tickback::bevy_0_20::prelude::*;
use tickback_allocations::count;

use crate::game::{Burning, Game, Health, Random, Sprite, Team};

fn churn(game: &mut Game, random: &mut Random) {
    for _ in 0..random.below(10) {
        // Sorted, so that the game does not depend on where a restore leaves the rows.
        let mut rows = game.rows::<()>();
        rows.sort();
        let Some(&id) = rows.get(random.below(rows.len() + 1)) else {
            game.spawn(Health(0));
            continue;
        };
        let entity = game.entity(id);
        match random.below(12) {
            0 => _ = game.world.despawn(entity),
            1 => assert!(game.store.park(&mut game.world, id)),
            2 => _ = game.world.entity_mut(entity).insert(Team(1)),
            3 => _ = game.world.entity_mut(entity).insert((Burning(1), Sprite(1))),
            4 => _ = game.world.entity_mut(entity).remove::<(Team, Burning, Disabled)>(),
            5 => _ = game.world.entity_mut(entity).insert(Disabled),
            6 => _ = game.world.spawn((Health(0), Team(1))),
            7 => {
                let id = PersistentId::derived("rock", game.store.reserve_id().to_bits());
                game.world.spawn((Persistent::new(id), Health(0)));
            }
            8 => _ = game.spawn(Team(1)),
            _ => _ = game.spawn(Health(0)),
        }
    }
}

/// Numbers the matches through `iter_mut`, and reads them back with and without Tickback.
#[track_caller]
fn check<F: QueryFilter + 'static>(world: &mut World) -> usize {
    let number = |mut query: QueryById<(Entity, &mut Health), F>| {
        query.iter_mut().zip(1..).for_each(|((_, mut health), turn)| health.0 = turn);
        Vec::from_iter(query.iter().map(|(entity, health)| (entity, health.0)))
    };
    let found = world.run_system_once(number).unwrap();
    let mut plain = world.query_filtered::<(&Persistent, Entity, &Health), F>();
    let mut expected = Vec::from_iter(plain.iter(world));
    expected.sort_by_key(|(id, ..)| **id);
    assert!(expected.iter().zip(1..).all(|((.., health), turn)| health.0 == turn));
    assert_eq!(found, Vec::from_iter(expected.iter().map(|(_, entity, it)| (*entity, it.0))));
    found.len()
}

#[test]
fn reads_and_writes_go_in_id_order_and_skip_what_a_plain_query_skips_and_transients() {
    for order in [QueryOrder::Exact, QueryOrder::ById] {
        let (mut game, mut random, mut most) = (Game::with_order(order), Random(1), [0; 3]);
        let mut check_all = |Game { world, .. }: &mut Game| {
            let found =
                [check::<()>(world), check::<With<Team>>(world), check::<Without<Burning>>(world)];
            most = std::array::from_fn(|at| found[at].max(most[at]));
        };
        for _ in 0..40 {
            churn(&mut game, &mut random);
            check_all(&mut game);
            let snapshot = game.capture();
            churn(&mut game, &mut random);
            check_all(&mut game);
            game.restore(&snapshot);
            check_all(&mut game);
        }
        assert!(most.iter().all(|matches| *matches > 2), "{most:?}");
    }
}

#[test]
fn entities_that_share_an_id_are_never_handed_out_twice() {
    let mut game = Game::with_order(QueryOrder::ById);
    let original = game.spawn(Health(1));
    let twin = game.world.spawn((Persistent::new(game.id(original)), Health(2))).id();
    let visit = |mut query: QueryById<(Entity, &mut Health)>| {
        Vec::from_iter(query.iter_mut().map(|(entity, _)| entity))
    };
    assert_eq!(game.world.run_system_once(visit).unwrap(), [original]);
    game.world.despawn(original);
    assert_eq!(game.world.run_system_once(visit).unwrap(), [twin]);
}

#[test]
fn it_conflicts_with_other_queries_as_a_plain_one_does() {
    let mut game = Game::with_order(QueryOrder::ById);
    game.spawn((Health(1), Team(1)));
    game.spawn(Health(2));
    let disjoint = |mut teams: QueryById<&mut Health, With<Team>>,
                    loners: QueryById<&Health, Without<Team>>| {
        for mut health in teams.iter_mut() {
            health.0 += loners.iter().map(|health| health.0).sum::<u32>();
        }
        teams.plain().single().unwrap().0
    };
    assert_eq!(game.world.run_system_once(disjoint).unwrap(), 3);
    let aliasing = |_: QueryById<&mut Health>, _: Query<&Health>| {};
    assert!(
        catch_unwind(AssertUnwindSafe(|| game.world.run_system_once(aliasing).is_ok())).is_err()
    );
}

#[test]
fn it_allocates_nothing_after_warm_up() {
    let (mut game, mut random) = (Game::with_order(QueryOrder::ById), Random(1));
    (0..300).for_each(|health| _ = game.spawn(Health(health)));
    let bound = game.store.size_bound(&game.world).with_spare_entities(100);
    game.store.warm_up(&mut game.world, bound);
    let mut state = SystemState::<QueryById<&mut Health>>::new(&mut game.world);
    let start = game.capture();
    for frame in 0..20 {
        // A burst is more than the index mends its list for.
        for _ in 0..if frame % 5 == 2 { 80 } else { 3 } {
            let rows = game.rows::<()>();
            game.store.despawn(&mut game.world, rows[random.below(rows.len())]);
            game.spawn(Health(0));
        }
        if frame % 4 == 3 {
            game.restore(&start);
        }
        let mut query = state.get_mut(&mut game.world).unwrap();
        let visit = || assert_eq!([query.iter_mut().count(), query.iter().count()], [300; 2]);
        assert_eq!(count(visit), 0, "in frame {frame}");
    }
}

#[test]
fn it_takes_whole_entities_and_those_that_a_filter_allows() {
    #[derive(Component)]
    struct Asleep;

    let mut game = Game::with_order(QueryOrder::ById);
    game.world.register_disabling_component::<Asleep>();
    game.spawn(Health(1));
    game.spawn((Health(2), Asleep));
    let whole = |mut all: QueryById<EntityMut, With<Health>>| all.iter_mut().count();
    assert_eq!(game.world.run_system_once(whole).unwrap(), 1);
    let allowing = |mut all: QueryById<&mut Health, Allow<Asleep>>| all.iter_mut().count();
    assert_eq!(game.world.run_system_once(allowing).unwrap(), 2);
}

#[test]
fn a_for_loop_takes_it_as_it_takes_a_plain_query() {
    let mut game = Game::with_order(QueryOrder::ById);
    game.spawn(Health(0));
    game.spawn((Health(0), Team(1)));
    game.spawn(Team(1));
    game.spawn(Health(0));
    let number = |mut query: QueryById<(&Persistent, &mut Health)>| {
        let mut found = Vec::new();
        for (id, mut health) in &mut query {
            health.0 = 7;
            found.push(*id);
        }
        for (id, health) in &query {
            assert_eq!(health.0, 7);
            found.push(*id);
        }
        found
    };
    let found = game.world.run_system_once(number).unwrap();
    assert!(found.len() == 6 && found[..3].is_sorted() && found[..3] == found[3..]);
}
