//! Hooks, observers and required components.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use tickback::bevy_0_20::prelude::*;
use tickback::{RestoreMode, RestoredOrder};

use crate::game::{Aura, Game, Health, Hero, Sprite, Team, Title, schema};

#[derive(Resource, Default)]
struct Seen(Vec<(&'static str, Entity)>);

fn watch<T: Component>(world: &mut World) {
    world.init_resource::<Seen>();
    world.add_observer(|on: On<Add<T>>, mut seen: ResMut<Seen>| seen.0.push(("add", on.entity)));
    world.add_observer(|on: On<Insert<T>>, mut seen: ResMut<Seen>| {
        seen.0.push(("insert", on.entity))
    });
    world.add_observer(|on: On<Remove<T>>, mut seen: ResMut<Seen>| {
        seen.0.push(("remove", on.entity))
    });
}

#[test]
fn observers_run_only_for_real_structural_changes() {
    let mut game = Game::new();
    let entities: Vec<_> = (0..20).map(|health| game.spawn(Health(health))).collect();
    let (snapshot, lost) = (game.capture(), game.id(entities[2]));
    game.world.despawn(entities[2]);
    game.world.entity_mut(entities[4]).insert(Team(1));
    game.world.entity_mut(entities[6]).insert(Health(99));
    let newcomer = game.spawn(Health(0));
    watch::<Health>(&mut game.world);
    game.restore(&snapshot);

    let (revived, mut seen) = (game.entity(lost), game.world.resource::<Seen>().0.clone());
    seen.sort();
    assert_eq!(seen, [("add", revived), ("insert", revived), ("remove", newcomer)]);
}

#[test]
fn an_immutable_value_is_replaced_with_its_hooks_and_only_if_it_differs() {
    let mut game = Game::new();
    let [_, turncoat] = [(); 2].map(|()| game.spawn(Team(1)));
    let snapshot = game.capture();
    game.world.entity_mut(turncoat).insert(Team(2));
    watch::<Team>(&mut game.world);
    game.restore(&snapshot);
    assert_eq!(game.world.resource::<Seen>().0, [("insert", turncoat)]);
}

#[test]
fn rows_are_ordered_even_if_an_observer_adds_components() {
    let mut game = Game::new();
    game.world.add_observer(|on: On<Add<Health>>, mut commands: Commands| {
        commands.entity(on.entity).insert(Sprite(1));
    });
    let entities: Vec<_> = (0..20).map(|health| game.spawn(Health(health))).collect();
    let (snapshot, rows) = (game.capture(), game.rows::<With<Sprite>>());
    entities[2..7].iter().for_each(|entity| _ = game.world.despawn(*entity));
    assert_eq!(game.restore(&snapshot).order(), RestoredOrder::WithinArchetypes);
    assert_eq!(game.rows::<With<Sprite>>(), rows);
}

#[test]
fn what_an_observer_does_to_saved_state_is_undone() {
    for mode in [RestoreMode::Reconcile, RestoreMode::Spawn] {
        let mut game = Game::new();
        game.world.add_observer(
            |_: On<Add<Team>>, mut all: Query<&mut Health>, mut commands: Commands| {
                all.iter_mut().for_each(|mut health| health.0 += 1);
                commands.spawn_persistent(Health(0));
            },
        );
        let leader = game.spawn(Team(1));
        let snapshot = game.capture();
        let next_id = game.store.reserve_id();
        game.world.despawn(leader);
        game.restore_with(&snapshot, mode);
        assert_eq!((game.rows::<()>().len(), game.store.reserve_id()), (2, next_id));
    }
}

#[derive(Component)]
#[relationship(relationship_target = Followers)]
struct Follows(Entity);

#[derive(Component)]
#[relationship_target(relationship = Follows, linked_spawn)]
struct Followers(Vec<Entity>);

#[test]
fn a_survivor_does_not_go_with_the_target_of_its_relationship() {
    let mut game = Game::new();
    let entities: Vec<_> = (0..6).map(|health| game.spawn(Health(health))).collect();
    let (snapshot, follower) = (game.capture(), game.id(entities[1]));
    let leader = game.spawn(Health(9));
    game.world.entity_mut(entities[1]).insert(Follows(leader));
    let report = game.restore(&snapshot);
    assert_eq!((report.revived(), game.entity(follower)), (&[][..], entities[1]));
}

#[test]
fn a_required_component_that_was_removed_stays_removed() {
    let mut game = Game::new();
    let hero = game.spawn(Hero);
    game.world.entity_mut(hero).remove::<Health>();
    let (snapshot, mut fresh) = (game.capture(), Game::new());
    fresh.restore(&snapshot);
    assert_eq!((fresh.count::<(With<Hero>, With<Aura>)>(), fresh.count::<With<Health>>()), (1, 0));
}

#[test]
fn undoing_an_insert_removes_what_it_required_unless_something_else_does() {
    #[derive(Component)]
    #[require(Aura)]
    struct Halo;

    let mut game = Game::new();
    let [plain, holy] = [game.spawn(Health(1)), game.spawn((Health(1), Halo, Aura(7)))];
    let snapshot = game.capture();
    [plain, holy].iter().for_each(|entity| _ = game.world.entity_mut(*entity).insert(Hero));
    game.restore(&snapshot);
    assert_eq!([plain, holy].map(|entity| game.world.get::<Aura>(entity)), [None, Some(&Aura(7))]);
}

#[test]
fn a_required_component_that_is_not_saved_is_reported() {
    let mut game = Game::new();
    let parent = game.spawn(bevy_transform::prelude::Transform::IDENTITY);
    game.spawn(ChildOf(parent));
    assert_eq!(game.store.unsaved_components(&game.world), []);
    let hero = game.spawn(Hero);
    let holders: Vec<_> =
        game.store.unsaved_components(&game.world).iter().map(|found| found.holder).collect();
    assert_eq!(holders, [game.id(hero)]);
}

#[test]
fn disabled_entities_are_saved_and_disabling_is_rolled_back() {
    let mut game = Game::new();
    let [asleep, awake] = [game.spawn((Health(1), Disabled)), game.spawn(Health(2))];
    let snapshot = game.capture();
    game.world.entity_mut(asleep).remove::<Disabled>().insert(Health(3));
    game.world.entity_mut(awake).insert(Disabled);
    let expected = [game.id(asleep)];
    for game in [&mut game, &mut Game::new()] {
        game.restore(&snapshot);
        assert_eq!(game.rows::<With<Disabled>>(), expected);
        assert_eq!(game.world.get(game.entity(expected[0])), Some(&Health(1)));
    }
}

#[test]
fn a_revival_that_an_observer_interrupts_leaves_later_ones_whole() {
    let mut game = Game::new();
    let entities = ["first", "second"].map(|title| game.spawn((Hero, Title(title.into()))));
    let snapshot = game.capture();
    entities.iter().for_each(|entity| _ = game.world.despawn(*entity));
    let observer = game.world.add_observer(|_: On<Add<Title>>| -> () { panic!("no font") }).id();
    assert!(catch_unwind(AssertUnwindSafe(|| game.restore(&snapshot))).is_err());
    game.world.despawn(observer);

    // The damage is to the world, so another store meets it too.
    game.store = Store::new(schema(), WorldId(1));
    game.restore(&snapshot);
    assert_eq!((game.capture(), game.count::<With<Aura>>()), (snapshot, 2));
}
