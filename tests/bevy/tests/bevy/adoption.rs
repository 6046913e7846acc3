//! `Entity` in saved values, Bevy's maps, plain spawns and state beside the world.

use std::collections::BTreeMap;

use bevy_ecs::entity::{EntityHashMap, EntityIndexSet};
use bevy_ecs::prelude::*;
use bevy_platform::collections::HashSet;
use tickback::bevy_0_20::Bevy;
use tickback::bevy_0_20::prelude::*;
use tickback::rollback::{Inputs, RollbackOptions, Step, SyncTest, SyncTestError};
use tickback::{
    CaptureError, HoldsWorld, RestoreMode, RestoreOptions, SchemaBuilder, SchemaError, Scope,
};
use tickback_allocations::count;

use crate::game::{Game, Health, Random, Sprite};

#[derive(Component, Persist)]
struct Target(Entity);

#[derive(Component, Persist)]
#[component(immutable, storage = "SparseSet")]
struct Owner(Option<Entity>);

#[derive(Component, Persist)]
#[relationship(relationship_target = Admirers)]
struct Admires(Entity);

#[derive(Component)]
#[relationship_target(relationship = Admires)]
struct Admirers(Vec<Entity>);

#[derive(Resource, Persist, Default)]
struct Roster {
    scores: EntityHashMap<u8>,
    queue: EntityIndexSet,
    seen: HashSet<u8>,
}

fn schema() -> SchemaBuilder<Bevy> {
    let links = Schema::builder().component::<Target>().component::<Owner>().component::<Admires>();
    links.component::<Health>().resource::<Roster>()
}

fn game(schema: SchemaBuilder<Bevy>, order: QueryOrder) -> Game {
    let mut world = World::new();
    world.insert_store(Store::new(schema.build().unwrap(), WorldId(1)).with_order(order));
    world.init_resource::<Roster>();
    Game { store: world.remove_store().unwrap(), world }
}

type Found = Option<PersistentId>;

/// What every handle finds, through Bevy alone.
fn observe(game: &mut Game) -> impl PartialEq + std::fmt::Debug + use<> {
    let mut query = game.world.query::<(
        &Persistent,
        Option<&Target>,
        Option<&Owner>,
        Option<&Admires>,
        Option<&Admirers>,
    )>();
    let find = |entity: Entity| game.world.get::<Persistent>(entity).map(|it| it.id());
    let entities = query.iter(&game.world).map(|(id, target, owner, admires, admirers)| {
        let links = [target.map(|it| it.0), owner.and_then(|it| it.0), admires.map(|it| it.0)];
        let admirers = admirers.into_iter().flat_map(|it| it.0.iter().copied().map(find));
        let mut admirers: Vec<Found> = admirers.collect();
        admirers.sort();
        (id.id(), (links.map(|link| link.map(find)), admirers))
    });
    let Roster { scores, queue, .. } = game.world.resource();
    let mut scores = Vec::from_iter(scores.iter().map(|(key, score)| (find(*key), *score)));
    scores.sort();
    (BTreeMap::from_iter(entities), scores, Vec::from_iter(queue.iter().copied().map(find)))
}

fn act(game: &mut Game, random: &mut Random) {
    game.spawn(Health(1));
    let ids = game.rows::<()>();
    let [holder, other] = [(); 2].map(|()| game.entity(ids[random.below(ids.len())]));
    match random.below(8) {
        0 | 1 => _ = game.world.despawn(holder),
        2 => _ = game.world.entity_mut(holder).insert(Target(other)),
        3 => _ = game.world.entity_mut(holder).insert(Owner(Some(other))),
        4 if holder != other => _ = game.world.entity_mut(holder).insert(Admires(other)),
        5 => _ = game.world.resource_mut::<Roster>().scores.insert(other, ids.len() as u8),
        6 => _ = game.world.resource_mut::<Roster>().queue.insert(other),
        _ => _ = game.world.entity_mut(holder).insert(Target(Entity::PLACEHOLDER)),
    }
}

#[test]
fn after_any_restore_every_handle_finds_what_it_found() {
    for (seed, order) in (0..30).zip([QueryOrder::Exact, QueryOrder::ById].into_iter().cycle()) {
        let (mut played, mut random) = (game(schema(), order), Random(seed));
        for round in 0..8 {
            (0..6).for_each(|_| act(&mut played, &mut random));
            let (snapshot, seen) = (played.capture(), observe(&mut played));
            (0..12).for_each(|_| act(&mut played, &mut random));
            let mode = if round == 5 { RestoreMode::Spawn } else { RestoreMode::Reconcile };
            played.restore_with(
                &snapshot,
                RestoreOptions::from(TransientPolicy::Keep).with_mode(mode),
            );
            assert_eq!(observe(&mut played), seen, "seed {seed}, round {round}");

            let mut fresh = game(schema(), order);
            fresh.restore(&snapshot);
            assert_eq!(observe(&mut fresh), seen, "seed {seed}, round {round}");
        }
    }
}

#[test]
fn only_holders_whose_target_was_revived_are_marked_changed_and_ticks_are_not_trusted_for_them() {
    let mut game = game(schema().seldom_changed::<Target>(), QueryOrder::Exact);
    let targets = [1, 2].map(|health| game.spawn(Health(health)));
    let holders = targets.map(|target| game.spawn(Target(target)));
    let (id, mut arena) = (game.id(targets[0]), Arena::new(2, game.store.size_bound(&game.world)));
    arena.capture(Tick(0), &mut game.store, &game.world).unwrap();
    game.world.despawn(targets[0]);
    arena.capture(Tick(1), &mut game.store, &game.world).unwrap();
    assert_eq!(arena.get(Tick(1)).unwrap(), &game.capture());

    game.world.clear_trackers();
    game.restore(arena.get(Tick(0)).unwrap());
    assert_eq!(game.world.get::<Target>(holders[0]).unwrap().0, game.entity(id));
    assert_eq!(game.rows::<Changed<Target>>(), [game.id(holders[0])]);
}

#[test]
fn a_scoped_restore_relinks_an_immutable_holder_outside_it() {
    let mut game = game(schema(), QueryOrder::Exact);
    let target = game.spawn(Health(1));
    let (holder, id) = (game.spawn(Owner(Some(target))), game.id(target));
    let snapshot = game.capture();
    game.world.despawn(target);
    game.store.restore_scoped(&mut game.world, &snapshot, &Scope::entities([id])).unwrap();
    assert_eq!(game.world.get::<Owner>(holder).unwrap().0, Some(game.entity(id)));
}

#[test]
fn frames_with_handles_allocate_nothing() {
    let mut game = game(schema(), QueryOrder::ById);
    let mut last = game.spawn((Health(0), Target(Entity::PLACEHOLDER)));
    (0..300).for_each(|health| last = game.spawn((Health(health), Target(last))));
    let bound = game.store.size_bound(&game.world).with_spare_entities(50);
    game.store.warm_up(&mut game.world, bound);
    let mut arena = Arena::new(1, bound);
    let counts = (0..20).map(|frame| {
        let captures = count(|| _ = arena.capture(Tick(0), &mut game.store, &game.world).unwrap());
        let id = game.rows::<()>()[frame];
        game.world.despawn(game.entity(id));
        let (saved, Game { store, world }) = (arena.get(Tick(0)).unwrap(), &mut game);
        captures + count(|| _ = store.restore(world, saved, TransientPolicy::Keep).unwrap())
    });
    // Bevy learns a bundle at its first use.
    assert_eq!(counts.skip(2).sum::<u64>(), 0);
}

#[test]
fn the_handle_of_another_ecs_is_refused() {
    #[derive(Component, Persist)]
    struct Stray(Vec<hecs::Entity>);
    let error = Schema::builder().component::<Stray>().build().unwrap_err();
    assert!(matches!(error, SchemaError::ForeignHandle { .. }), "{error}");
}

fn sync_test(game: &mut Game) -> Result<(), SyncTestError> {
    let Game { store, world } = game;
    let mut test = SyncTest::new(store, world, RollbackOptions::default())?;
    (0..20).try_for_each(|_| {
        let step = |store: &mut _, world: &mut _, run: &mut Step<u8>| {
            run_simulation(store, world, run.tick())
        };
        test.advance(store, world, Inputs::new(), step).map(drop)
    })
}

#[test]
fn what_commands_spawn_is_adopted_after_each_tick() {
    let filtered = schema().persistent::<(With<Health>, Without<Sprite>)>();
    let mut game = game(filtered, QueryOrder::ById);
    let (first, decor) =
        (game.world.spawn(Health(9)).id(), game.world.spawn((Health(9), Sprite(0))).id());
    assert!(matches!(
        game.store.capture(&game.world),
        Err(CaptureError::Unadopted { count: 1, .. })
    ));
    assert_eq!(game.store.adopt(&mut game.world), Ok(1));
    let start = game.capture();

    // It spawns in the order of a plain query, which the sync test reverses.
    let breed = |mut commands: Commands, mut all: Query<(Entity, &mut Health), Without<Sprite>>| {
        for (entity, mut health) in &mut all {
            health.0 -= 1;
            match health.0 {
                0 => commands.entity(entity).despawn(),
                3 | 6 => _ = commands.spawn((Health(health.0 + 2), Target(entity))),
                _ => {}
            }
        }
    };
    game.world.resource_mut::<Schedules>().add_systems(Simulation, breed);
    sync_test(&mut game).unwrap();
    assert!(game.count::<With<Persistent>>() > 5 && game.world.get_entity(first).is_err());

    let late = game.world.spawn(Health(1)).id();
    game.restore(&start);
    assert!(game.world.get_entity(late).is_err() && game.world.get::<Persistent>(decor).is_none());
}

#[test]
fn a_sync_test_names_one_of_bevys_maps() {
    let mut game = game(schema(), QueryOrder::Exact);
    game.spawn(Health(0));
    game.world.resource_mut::<Roster>().seen.extend(1..9);
    let pick = |roster: Res<Roster>, mut health: Single<&mut Health>| {
        health.0 = (*roster.seen.iter().next().unwrap()).into();
    };
    game.world.resource_mut::<Schedules>().add_systems(Simulation, pick);
    let Err(SyncTestError::Diverged(divergence)) = sync_test(&mut game) else { panic!() };
    assert_eq!(divergence.order_dependent_maps(), ["Roster.seen"]);
}

#[test]
fn fields_beside_a_bevy_world_are_compared_even_where_change_ticks_are_trusted() {
    #[derive(HoldsWorld)]
    struct Host {
        #[persist(world)]
        world: World,
        tiles: Vec<u8>,
        chosen: Entity,
    }
    let mut store = tickback::Store::new(schema().within::<Host>().build().unwrap(), WorldId(1));
    store.backend_mut().trust_change_ticks();
    let mut host =
        Host { world: World::new(), tiles: vec![0; 1 << 19], chosen: Entity::PLACEHOLDER };
    let id = store.spawn(&mut host, Health(1));
    host.chosen = store.entity(&host, id).unwrap();
    let mut arena = Arena::new(2, store.size_bound(&host));
    for tick in [Tick(0), Tick(1)] {
        host.tiles[5] += 1;
        arena.capture(tick, &mut store, &host).unwrap();
    }
    host.world.despawn(host.chosen);
    for (tick, tile) in [(Tick(0), 1), (Tick(1), 2)] {
        store.restore(&mut host, arena.get(tick).unwrap(), TransientPolicy::Keep).unwrap();
        assert_eq!((host.tiles[5], Some(host.chosen)), (tile, store.entity(&host, id)));
    }
}
