//! A restore that hooks disturb ends with the snapshot's state, or with an error.

use bevy_ecs::prelude::*;
use tickback::bevy_0_20::prelude::*;
use tickback::{CaptureError, RestoreError, RestoreMode, Scope};

use crate::game::{Game, Health, Score, Team};

/// Gives `check` each way to restore a world that has lost its `Team` and its `Score`.
fn restore_each_way(
    observe: impl Fn(&mut World) -> Entity,
    check: impl Fn(Result<(), RestoreError>, &mut Game, &Snapshot, Option<RestoreMode>),
) {
    for order in [QueryOrder::Exact, QueryOrder::ById] {
        for mode in [Some(RestoreMode::Reconcile), Some(RestoreMode::Spawn), None] {
            let mut game = Game::with_order(order);
            game.spawn(Health(5));
            let entity = game.spawn((Team(1), Health(1)));
            game.world.insert_resource(Score(1));
            let snapshot = game.capture();
            game.world.despawn(entity);
            game.world.remove_resource::<Score>();

            let observer = observe(&mut game.world);
            let scope = Scope::all_entities().resource::<Score>().counter(Default::default());
            let result = match mode {
                Some(mode) => game.store.restore(&mut game.world, &snapshot, mode),
                None => game.store.restore_scoped(&mut game.world, &snapshot, &scope),
            };
            let result = result.map(drop);
            game.world.despawn(observer);
            check(result, &mut game, &snapshot, mode);
        }
    }
}

#[track_caller]
fn assert_fails(culprit: &str, observe: impl Fn(&mut World) -> Entity) {
    restore_each_way(observe, |result, game, snapshot, mode| {
        let error = result.unwrap_err();
        assert!(error.to_string().contains(culprit), "{error}");
        let refusal = mode.map(|_| CaptureError::HalfRestored);
        assert_eq!(game.store.capture(&game.world).err(), refusal);
        game.restore(snapshot);
    });
}

#[track_caller]
fn assert_settles(observe: impl Fn(&mut World) -> Entity) {
    restore_each_way(observe, |result, game, snapshot, mode| {
        assert_eq!(result, Ok(()));
        assert_eq!(game.capture().state_hash(), snapshot.state_hash(), "{mode:?}");
    });
}

#[test]
fn an_observer_that_despawns_every_revived_entity_fails_the_restore() {
    assert_fails("entity 2", |world| {
        let fight =
            |on: On<Add<Team>>, mut commands: Commands| commands.entity(on.entity).despawn();
        world.add_observer(fight).id()
    });
}

#[test]
fn an_observer_that_keeps_a_saved_component_away_fails_the_restore() {
    assert_fails("Team", |world| {
        let fight = |on: On<Add<Team>>, mut commands: Commands| {
            commands.entity(on.entity).remove::<Team>();
        };
        world.add_observer(fight).id()
    });
}

#[test]
fn an_observer_that_keeps_replacing_a_value_fails_the_restore() {
    assert_fails("Team", |world| {
        let fight = |on: On<Insert<Team>>, teams: Query<&Team>, mut commands: Commands| {
            if teams.get(on.entity) == Ok(&Team(1)) {
                commands.entity(on.entity).insert(Team(2));
            }
        };
        world.add_observer(fight).id()
    });
}

#[test]
fn an_observer_that_keeps_a_resource_away_fails_the_restore() {
    assert_fails("Score", |world| {
        let fight = |_: On<Add<Score>>, mut commands: Commands| commands.remove_resource::<Score>();
        world.add_observer(fight).id()
    });
}

#[test]
fn what_the_observer_of_a_resource_does_to_saved_state_is_undone() {
    assert_settles(|world| {
        let meddle = |_: On<Add<Score>>, mut all: Query<&mut Health>, mut commands: Commands| {
            all.iter_mut().for_each(|mut health| health.0 += 1);
            commands.insert_resource(Score(9));
        };
        world.add_observer(meddle).id()
    });
}

#[test]
fn what_the_observer_of_a_revival_does_to_saved_state_is_undone() {
    assert_settles(|world| {
        let meddle = |_: On<Add<Team>>, mut all: Query<&mut Health>, mut commands: Commands| {
            all.iter_mut().for_each(|mut health| health.0 += 1);
            commands.spawn_persistent(Health(0));
        };
        world.add_observer(meddle).id()
    });
}
