//! Restores, the plugin and the sync test under order by id.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::system::ScheduleSystem;
use tickback::bevy_0_20::prelude::*;
use tickback::bevy_0_20::run_step;
use tickback::rollback::{Inputs, RollbackOptions, SyncTest, SyncTestError};
use tickback::{RestoreMode, RestoredOrder};

use crate::game::{Aura, Burning, Game, Health, Hero, Random, Sprite, Team, Title, schema};

fn new_game() -> Game {
    Game::with_order(QueryOrder::ById)
}

#[test]
fn a_restore_moves_no_row_that_only_stands_elsewhere() {
    let mut game = new_game();
    let entities = Vec::from_iter((0..6).map(|health| game.spawn(Health(health))));
    let (snapshot, saved_rows) = (game.capture(), game.rows::<()>());
    game.world.entity_mut(entities[0]).insert((Health(9), Team(1))).remove::<Team>();
    game.world.entity_mut(entities[2]).insert((Health(9), Sprite(1)));
    let rows = game.rows::<()>();
    assert_ne!(rows, saved_rows);
    assert_eq!(game.restore(&snapshot).order(), RestoredOrder::Unpromised);
    assert_eq!(game.rows::<()>(), rows);
    assert_eq!(game.world.get(entities[2]), Some(&Sprite(1)));
}

#[test]
fn observers_run_only_for_real_changes_and_see_the_saved_values() {
    #[derive(Resource, Default)]
    struct Seen(Vec<(&'static str, u8)>);

    let mut game = new_game();
    let entities = Vec::from_iter((0..10).map(|team| game.spawn(Team(team))));
    let snapshot = game.capture();
    game.world.despawn(entities[2]);
    game.world.entity_mut(entities[4]).insert(Health(1));
    game.world.entity_mut(entities[5]).remove::<Team>();
    game.world.entity_mut(entities[6]).insert(Team(66));
    game.spawn(Team(99));
    game.world.init_resource::<Seen>();
    game.world.add_observer(|on: On<Insert<Team>>, teams: Query<&Team>, mut seen: ResMut<Seen>| {
        seen.0.push(("insert", teams.get(on.entity).unwrap().0));
    });
    game.world.add_observer(|on: On<Remove<Team>>, teams: Query<&Team>, mut seen: ResMut<Seen>| {
        seen.0.push(("remove", teams.get(on.entity).unwrap().0));
    });
    game.restore(&snapshot);
    let seen = &mut game.world.resource_mut::<Seen>().0;
    seen.sort();
    assert_eq!(*seen, [("insert", 2), ("insert", 5), ("insert", 6), ("remove", 99)]);
}

#[test]
fn what_an_observer_does_to_saved_state_is_undone_and_its_sprites_stay() {
    for mode in [RestoreMode::Reconcile, RestoreMode::Spawn] {
        let mut game = new_game();
        game.world.add_observer(
            |on: On<Add<Team>>, mut all: Query<&mut Health>, mut commands: Commands| {
                all.iter_mut().for_each(|mut health| health.0 += 1);
                commands.spawn_persistent(Health(0));
                commands.entity(on.entity).insert(Sprite(1));
            },
        );
        let leader = game.spawn(Team(1));
        let (snapshot, next_id) = (game.capture(), game.store.reserve_id());
        game.world.despawn(leader);
        game.restore_with(&snapshot, mode);
        assert_eq!((game.rows::<()>().len(), game.store.reserve_id()), (2, next_id));
        assert_eq!(game.count::<(With<Team>, With<Sprite>)>(), 1);
    }
}

#[test]
fn an_observer_that_fights_the_restore_cannot_make_it_loop() {
    let mut game = new_game();
    let (entity, bystander) = (game.spawn(Team(1)), game.spawn(Health(1)));
    let snapshot = game.capture();
    game.world.despawn(entity);
    game.world.entity_mut(bystander).insert(Health(2));
    game.world.add_observer(|on: On<Add<Team>>, mut commands: Commands| {
        commands.entity(on.entity).despawn()
    });
    let error = game.store.restore(&mut game.world, &snapshot, TransientPolicy::Keep).unwrap_err();
    assert!(matches!(error, tickback::RestoreError::Unsettled { type_name: None, .. }), "{error}");
    assert_eq!(game.world.get(bystander), Some(&Health(1)));
}

/// Each entity's parent, children and whether it has what `Hero` requires, by id.
fn family(game: &mut Game) -> Vec<(PersistentId, Option<PersistentId>, Vec<PersistentId>, bool)> {
    let describe = |&(id, entity): &(PersistentId, Entity)| {
        let entity = game.world.entity(entity);
        let children = entity.get::<Children>().into_iter().flatten();
        (
            id,
            entity.get::<ChildOf>().map(|child_of| game.id(child_of.parent())),
            children.map(|child| game.id(*child)).collect(),
            entity.contains::<Hero>() && entity.contains::<Aura>(),
        )
    };
    game.store.in_id_order(&game.world).iter().map(describe).collect()
}

#[test]
fn hierarchies_required_components_and_sparse_sets_come_back() {
    fn churn(game: &mut Game, random: &mut Random) {
        for _ in 0..random.below(10) {
            let all = game.store.in_id_order(&game.world).to_vec();
            let (at, number) = (random.below(all.len() + 1), random.below(99) as u32);
            let Some(&(id, entity)) = all.get(at) else {
                game.spawn(Health(number));
                continue;
            };
            let elder = all[random.below(at + 1)].1;
            match random.below(12) {
                0 => _ = game.world.despawn(entity),
                1 => assert!(game.store.park(&mut game.world, id)),
                2 if elder != entity => _ = game.world.entity_mut(entity).insert(ChildOf(elder)),
                3 => _ = game.world.entity_mut(entity).remove::<(ChildOf, Hero, Burning)>(),
                4 => _ = game.world.entity_mut(entity).insert((Hero, Burning(number))),
                5 => _ = game.world.entity_mut(entity).insert((Sprite(1), Team(number as u8))),
                6 | 7 => _ = game.spawn((ChildOf(entity), Title(number.to_string()))),
                _ => _ = game.spawn(Health(number)),
            }
        }
    }
    let (mut game, mut random, mut links) = (new_game(), Random(4), 0);
    for _ in 0..80 {
        churn(&mut game, &mut random);
        let (snapshot, expected) = (game.capture(), family(&mut game));
        links += expected.iter().filter(|(_, parent, ..)| parent.is_some()).count();
        churn(&mut game, &mut random);
        for game in [&mut game, &mut new_game()] {
            game.restore(&snapshot);
            assert_eq!(family(game), expected);
        }
    }
    assert!(links > 100, "{links}");
}

/// Runs `system` for 20 ticks of a sync test, in an app whose view hands out sprites meanwhile.
fn sync_test<M>(system: impl IntoScheduleConfigs<ScheduleSystem, M>) -> Result<(), SyncTestError> {
    let mut app = App::new();
    app.add_plugins(TickbackPlugin::new(schema(), WorldId(1)).with_order(QueryOrder::ById));
    app.add_systems(Simulation, system).world_mut().with_store(|store, world| {
        assert_eq!(store.order(), QueryOrder::ById);
        (0..8).for_each(|health| _ = store.spawn(world, Health(health)));
        let mut test = SyncTest::<u8>::new(store, world, RollbackOptions::default())?;
        for frame in 0..20 {
            test.advance(store, world, Inputs::new(), run_step)?;
            let entity = store.in_id_order(world)[frame % 5].1;
            world.entity_mut(entity).insert(Sprite(1));
        }
        Ok(())
    })
}

#[test]
fn under_the_plugin_an_id_ordered_system_passes_the_sync_test() {
    let system = |mut all: QueryById<(Entity, &mut Health)>, mut commands: Commands| {
        let mut carried = 0;
        for (entity, mut health) in all.iter_mut() {
            carried = (carried * 31 + health.0 + 1) % 1009;
            health.0 = carried;
            match carried % 16 {
                0 => {
                    commands.entity(entity).despawn();
                    commands.spawn_persistent(Health(carried));
                }
                1..4 => _ = commands.entity(entity).insert((Team(1), Burning(carried))),
                4..8 => _ = commands.entity(entity).remove::<(Team, Burning)>(),
                _ => {}
            }
        }
    };
    sync_test(system).unwrap();
}

#[test]
fn under_the_plugin_a_system_that_depends_on_order_is_caught_and_its_field_named() {
    let system = |mut all: Query<&mut Health>| {
        all.iter_mut().zip(0..).for_each(|(mut health, turn)| health.0 = turn);
    };
    let Err(SyncTestError::Diverged(divergence)) = sync_test(system) else { panic!("it passed") };
    let paths = Vec::from_iter(divergence.diff.changes().iter().map(|change| change.path()));
    assert_eq!((divergence.tick, paths), (Tick(0), vec![Some("Health.0"); 8]), "{divergence}");
}

#[test]
fn undoing_a_removal_brings_back_the_local_component_that_it_requires() {
    #[derive(Component, Default)]
    struct Flames;
    #[derive(Component, Persist)]
    #[require(Flames)]
    struct Ablaze;

    let schema = Schema::builder().component::<Ablaze>().local("flames", |_| Flames);
    let mut store = Store::new(schema.build().unwrap(), WorldId(1)).with_order(QueryOrder::ById);
    let mut world = World::new();
    let id = store.spawn(&mut world, Ablaze);
    let (entity, before) = (store.entity(&world, id).unwrap(), store.capture(&world).unwrap());
    world.entity_mut(entity).remove_with_requires::<Ablaze>();
    store.restore(&mut world, &before, TransientPolicy::Keep).unwrap();
    assert!(world.entity(entity).contains::<Flames>());
}
