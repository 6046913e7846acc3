//! hecs queries in id order.
//!
//! A query sorts its rows itself if they are a small share of the world, and otherwise follows the
//! store's list. Each test takes both ways.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hecs::{Entity, Or, Query, With, Without};
use tickback::prelude::*;
use tickback_allocations::count;
use tickback_tests::game::*;

const ORDERS: [QueryOrder; 2] = [QueryOrder::Exact, QueryOrder::ById];

/// All have a position, half have health, and four have a mood. Neither rows nor archetypes are in
/// id order, and transients have the same components.
fn crowd(order: QueryOrder) -> Game {
    let Game { world, store } = Game::default();
    let mut game = Game { world, store: store.with_order(order) };
    for number in 0..200 {
        let kinds = [0, kind::HEALTH, kind::STUNNED, kind::HEALTH | kind::STUNNED][number % 4];
        let mood = if number % 51 == 2 { kind::MOOD } else { 0 };
        game.act(Action::Spawn { kinds: kind::POSITION | kinds | mood });
    }
    (0..5).for_each(|_| game.act(Action::Despawn { pick: 0 }));
    game.world.spawn((Position { x: 0.0, y: 0.0 }, Health(7), Mood::Calm));
    game
}

/// What a plain query finds, sorted.
fn sorted<Q: Query>(game: &Game) -> Vec<(PersistentId, Entity)> {
    let mut query = game.world.query::<(&PersistentId, Entity, Q)>();
    let mut all = Vec::from_iter(query.iter().map(|(id, entity, _)| (*id, entity)));
    all.sort();
    all
}

#[track_caller]
fn check<Q: Query>(game: &mut Game) {
    let expected = sorted::<Q>(game);
    let mut shared = game.store.query_by_id::<(&PersistentId, Entity, Q)>(&game.world);
    for _ in 0..2 {
        assert_eq!(Vec::from_iter(shared.iter().map(|(id, entity, _)| (*id, entity))), expected);
    }
    drop(shared);
    // This one does not ask for the id, and still must leave transients out.
    let exclusive = game.store.query_mut_by_id::<(Entity, Q)>(&mut game.world);
    assert!(exclusive.map(|(entity, _)| entity).eq(expected.iter().map(|(_, entity)| *entity)));
}

fn panics<T>(action: impl FnOnce() -> T) -> bool {
    catch_unwind(AssertUnwindSafe(action)).is_err()
}

#[test]
fn order_and_members_are_right_after_any_change_whether_or_not_it_was_captured() {
    for order in ORDERS {
        let (mut game, mut rng) = (crowd(order), Rng(5));
        let mut snapshots = vec![game.capture()];
        for round in 0..150 {
            // A burst is more than the store mends its list for.
            for _ in 0..if round % 25 == 24 { 150 } else { 1 + rng.below(3) } {
                let (pick, any) = (rng.draw() as u8, rng.draw() as u8);
                let kinds = any & (kind::HEALTH | kind::STUNNED | kind::SPRITE | kind::GLOW);
                match rng.below(12) {
                    0 => game.act(Action::Spawn { kinds }),
                    1 => game.act(Action::SpawnDeferred { kinds }),
                    2 => {
                        game.act(Action::SpawnDerived { kinds: kinds | kind::MOOD, key: pick % 4 })
                    }
                    3 => game.act(Action::Despawn { pick }),
                    4 => game.act(Action::Park { pick }),
                    5..=7 => game.act(Action::Insert { pick, kinds }),
                    8..=10 => game.act(Action::Remove { pick, kinds }),
                    _ => _ = game.world.spawn((Health(1), Particle(1))),
                }
            }
            match rng.below(6) {
                0 => snapshots.push(game.capture()),
                1 => _ = game.restore(&snapshots[rng.below(snapshots.len())]),
                2 => continue,
                _ => {}
            }
            check::<&Mood>(&mut game);
            check::<()>(&mut game);
            check::<&mut Health>(&mut game);
        }
    }
}

#[test]
fn filters_and_options_select_what_they_do_in_a_plain_query() {
    let game = &mut crowd(QueryOrder::ById);
    assert_eq!([sorted::<&Mood>(game).len(), sorted::<&Health>(game).len()], [4, 100]);
    check::<With<&Health, &Stunned>>(game);
    check::<Without<&mut Health, &Stunned>>(game);
    check::<With<&Position, &Mood>>(game);
    check::<Without<&Mood, &Health>>(game);
    check::<Or<&Mood, &Health>>(game);
    check::<&Log>(game);

    let mut query = game.store.query_by_id::<(Option<&Health>, Option<&Mood>)>(&game.world);
    let found = Vec::from_iter(query.iter().map(|(health, mood)| (health.copied(), mood.copied())));
    let mut seen = game.seen();
    seen.sort_by_key(|seen| seen.id);
    assert_eq!(found, Vec::from_iter(seen.iter().map(|seen| (seen.health, seen.mood))));
}

#[test]
fn a_world_without_persistent_entities_has_none_to_visit() {
    let mut game = Game::default();
    assert_eq!(game.store.query_mut_by_id::<Entity>(&mut game.world).count(), 0);
    game.world.spawn((Health(1),));
    assert_eq!(game.store.query_by_id::<&Health>(&game.world).iter().count(), 0);
}

#[test]
fn an_entity_that_is_replaced_in_its_row_is_visited_by_its_new_handle() {
    let mut game = Game::default();
    let id = game.spawn((Health(1),));
    check::<&Health>(&mut game);
    game.despawn(id);
    let new = game.world.spawn((id, Health(2)));
    let found = game.store.query_mut_by_id::<(Entity, &Health)>(&mut game.world);
    assert_eq!(Vec::from_iter(found), [(new, &Health(2))]);
}

#[test]
fn writes_reach_the_entity_whose_turn_it_is() {
    fn number_turns<Filter: Query>(game: &mut Game) {
        let turns = game.store.query_mut_by_id::<With<&mut Position, Filter>>(&mut game.world);
        // The items outlive the iterator, whose memory the next query takes over.
        let turns = Vec::from_iter(turns);
        assert_eq!(game.store.query_by_id::<&Log>(&hecs::World::new()).iter().count(), 0);
        turns.into_iter().zip(0u8..).for_each(|(position, turn)| position.x = turn.into());
        let mut shared = game.store.query_by_id::<With<&mut Position, Filter>>(&game.world);
        (&mut shared).into_iter().zip(0u8..).for_each(|(position, turn)| position.y = turn.into());
        drop(shared);
        for ((_, entity), turn) in sorted::<Filter>(game).into_iter().zip(0u8..) {
            let expected = Position { x: turn.into(), y: turn.into() };
            assert_eq!(*game.world.get::<&Position>(entity).unwrap(), expected);
        }
    }
    number_turns::<()>(&mut crowd(QueryOrder::ById));
    number_turns::<&Mood>(&mut crowd(QueryOrder::ById));
}

#[test]
fn queries_and_look_ups_run_inside_a_query() {
    fn nest<Outer: Query, Inner: Query>(game: &Game) {
        let (Game { world, store }, mut visited) = (game, Vec::new());
        let expected = sorted::<Inner>(game);
        let mut outer =
            store.query_by_id::<With<(&PersistentId, Entity, &mut Position), Outer>>(world);
        for (id, entity, _) in &mut outer {
            let mut inner = store.query_by_id::<(&PersistentId, Entity, Inner)>(world);
            assert!(inner.iter().map(|(id, entity, _)| (*id, entity)).eq(expected.iter().copied()));
            assert_eq!(store.entity(world, *id), Some(entity));
            visited.push((*id, entity));
        }
        assert_eq!(visited, sorted::<Outer>(game));
    }
    let game = crowd(QueryOrder::ById);
    nest::<&Health, &mut Health>(&game);
    nest::<&Health, &mut Mood>(&game);
    nest::<&Mood, &Health>(&game);
    nest::<&Mood, &Mood>(&game);
}

#[test]
fn borrows_conflict_exactly_where_those_of_plain_queries_do() {
    /// Each pairing has a world of its own, since hecs leaks borrows when it panics.
    fn conflicts<First: Query, Second: Query>() -> bool {
        fn holding<Q: Query>(game: &Game, is_by_id: bool, work: impl FnOnce()) {
            if is_by_id {
                let mut query = game.store.query_by_id::<Q>(&game.world);
                query.iter().next().inspect(|_| work());
            } else {
                game.world.query::<Q>().iter().next().inspect(|_| work());
            }
        }
        let verdicts = [(false, false), (false, true), (true, false), (true, true)].map(|by_id| {
            let game = crowd(QueryOrder::ById);
            let inner = || holding::<Second>(&game, by_id.1, || {});
            panics(|| holding::<First>(&game, by_id.0, inner))
        });
        assert_eq!(verdicts, [verdicts[0]; 4]);
        verdicts[0]
    }
    assert!(conflicts::<&mut Health, &mut Health>());
    assert!(conflicts::<&mut Health, &Health>());
    assert!(conflicts::<&Mood, Option<&mut Mood>>());
    assert!(conflicts::<With<&mut Position, &Mood>, &Position>());
    assert!(conflicts::<&Position, (&mut Mood, &Mood)>());
    assert!(!conflicts::<&Health, &Health>());
    assert!(!conflicts::<&mut Health, With<&mut Mood, &Health>>());
    assert!(!conflicts::<With<&mut Position, &Mood>, Without<&mut Position, &Mood>>());
}

#[test]
fn an_exclusive_query_refuses_to_hand_out_one_value_twice() {
    let Game { world, store } = &mut crowd(QueryOrder::ById);
    assert!(panics(|| store.query_mut_by_id::<(&mut Health, &Health)>(world).count()));
    assert!(panics(|| store.query_mut_by_id::<(Option<&mut Mood>, &mut Mood)>(world).count()));
    assert_eq!(store.query_mut_by_id::<(&Health, &Health)>(world).count(), 100);
}

#[test]
fn a_query_that_meets_a_borrowed_column_gives_back_what_it_had_borrowed() {
    let mut game = crowd(QueryOrder::ById);
    let last = game.spawn((Health(1), Shadow));
    let held = game.world.get::<&mut Health>(game.entity(last)).unwrap();
    assert!(panics(|| game.store.query_by_id::<&mut Health>(&game.world)));
    assert!(panics(|| game.world.get::<&Health>(game.entity(last)).is_ok()), "it is still held");
    drop(held);
    assert_eq!(game.store.query_by_id::<&mut Health>(&game.world).iter().count(), 101);
}

#[test]
fn entities_that_share_an_id_are_never_visited_twice() {
    let mut game = crowd(QueryOrder::ById);
    check::<()>(&mut game);
    let (id, original) = sorted::<&Mood>(&game)[0];
    let twin = game.world.spawn((id, Mood::Calm));
    let all = Vec::from_iter(game.store.query_mut_by_id::<Entity>(&mut game.world));
    assert_eq!(std::collections::BTreeSet::from_iter(&all).len(), all.len());
    assert!(all.contains(&original) || all.contains(&twin));
    game.world.despawn(original).unwrap();
    check::<()>(&mut game);
}

#[test]
fn queries_and_restores_by_id_allocate_nothing_after_warm_up() {
    let (mut game, mut rng) = (crowd(QueryOrder::ById), Rng(3));
    let bound = game.store.size_bound(&game.world).with_spare_entities(300);
    game.store.warm_up(&mut game.world, bound);
    let (start, mut allocations, mut visits) = (game.capture(), 0, 0);
    for frame in 0..40 {
        for _ in 0..if frame % 8 == 6 { 100 } else { 4 } {
            game.act(Action::Spawn { kinds: kind::POSITION | kind::HEALTH });
            game.act(Action::Despawn { pick: rng.draw() as u8 });
            game.act(Action::Insert { pick: rng.draw() as u8, kinds: kind::POSITION });
        }
        allocations += count(|| {
            if frame % 4 == 3 {
                game.restore(&start);
            }
            let Game { world, store } = &mut game;
            visits += store.query_mut_by_id::<(&mut Position, Option<&Health>)>(world).count();
            for _ in &mut store.query_by_id::<&Mood>(world) {
                visits += store.query_by_id::<&mut Health>(world).iter().count();
            }
        });
    }
    assert!(visits > 40 * 300, "{visits}");
    assert_eq!(allocations, 0);
}
