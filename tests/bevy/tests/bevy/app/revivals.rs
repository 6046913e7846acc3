//! What comes back with an entity after a plain despawn.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bevy_app::App;
use bevy_ecs::entity::{ComponentCloneCtx, SourceComponent};
use bevy_ecs::prelude::*;
use tickback::bevy_0_20::prelude::*;
use tickback::bevy_0_20::restoring;

use super::harness::*;
use crate::game::{Health, Score};

/// Its count tells a leak from a double drop.
#[derive(Component, Clone)]
struct Picture(Arc<u32>);

#[derive(Component, Clone, Debug, PartialEq)]
#[component(storage = "SparseSet", immutable)]
#[repr(align(64))]
struct Wide(u8);

#[derive(Component)]
struct Marker;

#[derive(Component)]
struct NotClone(#[expect(dead_code, reason = "it only gives the type a size")] u32);

#[derive(EntityEvent)]
struct Poke(Entity);

#[derive(Resource, Default)]
struct Pokes(u32);

fn game() -> App {
    app(|app| {
        _ = app.save_component::<Health>().save_with(|it| it.hierarchy()).init_resource::<Pokes>()
    })
}

fn dressed(app: &mut App, picture: &Arc<u32>) -> Entity {
    let own = (Picture(picture.clone()), Name::new("hero"), Wide(7), Marker, NotClone(1));
    let shadow = (Name::new("shadow"), children![Picture(picture.clone())]);
    let mut hero =
        app.world_mut().spawn((Persistent::default(), Health(1), own, children![shadow]));
    hero.observe(|_: On<Poke>, mut pokes: ResMut<Pokes>| pokes.0 += 1).id()
}

fn pictures_shown(app: &mut App) -> usize {
    app.world_mut().query::<&Picture>().iter(app.world()).count()
}

#[test]
fn components_observers_and_transient_children_return_every_time() {
    let (mut app, picture) = (game(), Arc::new(5));
    let mut hero = dressed(&mut app, &picture);
    let (saved, id) = (capture(&mut app), id(&app, hero));
    for round in 1..4 {
        app.world_mut().despawn(hero);
        assert_eq!(pictures_shown(&mut app), 0);
        restore(&mut app, &saved);
        hero = entity(&mut app, id);

        let found = app.world().entity(hero);
        assert_eq!(*found.get::<Picture>().unwrap().0, 5);
        assert_eq!(found.get::<Name>().unwrap().as_str(), "hero");
        assert_eq!(found.get(), Some(&Wide(7)));
        assert!(found.contains::<Marker>() && !found.contains::<NotClone>());
        let &[shadow] = &**found.get::<Children>().unwrap() else { panic!("it had one child") };
        assert_eq!(app.world().get::<Name>(shadow).unwrap().as_str(), "shadow");
        assert_eq!((pictures_shown(&mut app), Arc::strong_count(&picture)), (2, 3));
        app.world_mut().trigger(Poke(hero));
        assert_eq!(app.world().resource::<Pokes>().0, round);
    }
    app.world_mut().despawn(hero);
    drop(app);
    assert_eq!(Arc::strong_count(&picture), 1);
}

#[test]
fn what_was_kept_goes_when_the_window_has_passed() {
    let (mut app, picture) = (game(), Arc::new(5));
    let observers = |app: &mut App| app.world_mut().query::<&Observer>().iter(app.world()).count();
    let before = observers(&mut app);
    let hero = dressed(&mut app, &picture);
    let mut arena =
        app.world_mut().with_store(|store, world| Arena::new(4, store.size_bound(world)));
    for tick in 0..8 {
        app.world_mut()
            .with_store(|store, world| _ = arena.capture(Tick(tick), store, world).unwrap());
        if tick == 0 {
            app.world_mut().despawn(hero);
        }
        step(&mut app, tick, 0);
        if arena.get(Tick(0)).is_ok() {
            assert_eq!(Arc::strong_count(&picture), 3, "tick {tick}");
        }
    }
    assert_eq!((Arc::strong_count(&picture), observers(&mut app)), (1, before));
}

#[test]
fn an_id_that_goes_to_another_entity_brings_nothing_along() {
    let (mut app, picture) = (game(), Arc::new(5));
    let empty = capture(&mut app);
    let hero = dressed(&mut app, &picture);
    let hero_id = id(&app, hero);
    app.world_mut().despawn(hero);
    restore(&mut app, &empty);

    let rock = app.world_mut().spawn((Persistent::default(), Health(9))).id();
    assert_eq!(id(&app, rock), hero_id);
    let saved = capture(&mut app);
    app.world_mut().despawn(rock);
    restore(&mut app, &saved);
    assert_eq!(pictures_shown(&mut app), 0);
}

#[test]
fn a_forgotten_type_and_a_bare_revival_keep_nothing() {
    let picture = Arc::new(5);
    let mut forgetful = game();
    forgetful.forget_on_despawn::<Picture>();
    let mut bare = App::new();
    bare.add_plugins(TickbackPlugin::default().with_bare_revivals()).save_component::<Health>();
    for (mut app, keeps_name) in [(forgetful, true), (bare, false)] {
        let hero = dressed(&mut app, &picture);
        let (saved, id) = (capture(&mut app), id(&app, hero));
        app.world_mut().despawn(hero);
        restore(&mut app, &saved);
        let hero = entity(&mut app, id);
        assert!(app.world().get::<Picture>(hero).is_none());
        assert_eq!(app.world().get::<Name>(hero).is_some(), keeps_name);
    }
}

#[test]
fn a_game_that_dresses_new_entities_does_not_dress_a_revived_one_twice() {
    let by_system = |app: &mut App| {
        app.add_systems(
            bevy_app::Update,
            |new: Query<Entity, Added<Health>>, mut commands: Commands| {
                new.iter().for_each(|it| _ = commands.spawn((Marker, ChildOf(it))));
            },
        );
    };
    let by_observer = |app: &mut App| {
        app.add_observer(|add: On<Add<Health>>, mut commands: Commands| {
            commands.spawn((Marker, ChildOf(add.entity)));
        });
    };
    for dress in [by_system, by_observer] {
        let mut app = game();
        dress(&mut app);
        let hero = app.world_mut().spawn((Persistent::default(), Health(1))).id();
        app.update();
        let (saved, id) = (capture(&mut app), id(&app, hero));
        app.world_mut().despawn(hero);
        restore(&mut app, &saved);
        app.update();
        let hero = entity(&mut app, id);
        assert_eq!(app.world().get::<Children>(hero).unwrap().len(), 1);
    }
}

#[test]
fn a_rule_can_leave_a_restore_alone() {
    let mut app = game();
    let count = |_: On<Add<Health>>, mut score: ResMut<Score>| score.0 += 1;
    app.insert_resource(Score(0)).add_observer(count.run_if(not(restoring)));
    app.add_observer(|_: On<Add<Health>>, mut pokes: ResMut<Pokes>| pokes.0 += 1);
    let hero = app.world_mut().spawn((Persistent::default(), Health(1))).id();
    let saved = capture(&mut app);
    app.world_mut().despawn(hero);
    restore(&mut app, &saved);
    app.world_mut().spawn((Persistent::default(), Health(1)));
    assert_eq!((app.world().resource::<Score>().0, app.world().resource::<Pokes>().0), (2, 3));
}

#[test]
fn under_random_rollbacks_every_entity_keeps_its_own_name_and_child() {
    fn churn(dice: Res<Dice>, all: QueryById<Entity, With<Health>>, mut commands: Commands) {
        if let Some(victim) = all.iter().nth(dice.0 % 12) {
            commands.entity(victim).despawn();
        }
        let name = || Name::new(dice.0.to_string());
        commands.spawn_persistent((Health(dice.0 as u32), name(), children![name()]));
    }

    let setup = |app: &mut App| _ = app.save_component::<Health>().add_systems(Simulation, churn);
    let names = assert_rollbacks_leave_no_trace(setup, |world| {
        let mut names: Vec<_> = world.query::<&Name>().iter(world).map(Name::to_string).collect();
        names.sort();
        names
    });
    assert!(names.len() > 10);
}

#[test]
fn what_was_kept_survives_a_panic_in_another_despawn() {
    #[derive(Component)]
    struct Brittle(#[expect(dead_code, reason = "it only gives the type a size")] u32);

    impl Clone for Brittle {
        fn clone(&self) -> Self {
            panic!("it cannot be cloned after all")
        }
    }

    let (mut app, picture) = (game(), Arc::new(5));
    let hero = dressed(&mut app, &picture);
    let brittle = app.world_mut().spawn((Persistent::default(), Brittle(1))).id();
    let (saved, id) = (capture(&mut app), id(&app, hero));
    app.world_mut().despawn(hero);
    catch_unwind(AssertUnwindSafe(|| app.world_mut().despawn(brittle))).unwrap_err();
    restore(&mut app, &saved);
    let hero = entity(&mut app, id);
    assert_eq!(*app.world().get::<Picture>(hero).unwrap().0, 5);
}

/// A clone behaviour may queue work on the world that it runs in. This one drops that world with the
/// value that was lent to it, so the process must end before the value is dropped again.
#[test]
fn a_value_that_its_clone_behaviour_destroys_is_never_used_again() {
    fn meddle(_: &SourceComponent<'_>, clone: &mut ComponentCloneCtx<'_, '_>) {
        clone.queue_deferred(|world, _| {
            *world = World::new();
            (0..8).for_each(|_| _ = world.spawn(NotClone(1)));
        });
    }

    #[derive(Component)]
    #[component(clone_behavior = Custom(meddle))]
    struct Meddler(#[expect(dead_code, reason = "it is only dropped")] Arc<u32>);

    const IS_CHILD: &str = "TICKBACK_TEST_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        let mut app = game();
        app.world_mut().spawn((Persistent::default(), Meddler(Arc::new(5)))).despawn();
        return;
    }
    let child = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["a_value_that_its_clone_behaviour_destroys", "--nocapture"])
        .env(IS_CHILD, "1")
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&child.stderr);
    assert!(said.contains("has destroyed the value"), "{}: {said}", child.status);
}

#[test]
fn an_observer_of_two_returns_with_the_one_that_went_last() {
    let mut app = game();
    let [first, last] = [0; 2].map(|_| app.world_mut().spawn(Persistent::default()).id());
    let observer = Observer::new(|_: On<Poke>, mut pokes: ResMut<Pokes>| pokes.0 += 1);
    app.world_mut().spawn(observer.with_entities([first, last]));
    let id = id(&app, last);
    let mut arena =
        app.world_mut().with_store(|store, world| Arena::new(4, store.size_bound(world)));
    for tick in 0..8 {
        app.world_mut()
            .with_store(|store, world| _ = arena.capture(Tick(tick), store, world).unwrap());
        step(&mut app, tick, 0);
        match tick {
            0 => _ = app.world_mut().despawn(first),
            4 => _ = app.world_mut().despawn(last),
            _ => {}
        }
    }
    restore(&mut app, arena.get(Tick(4)).unwrap());
    let last = entity(&mut app, id);
    app.world_mut().trigger(Poke(last));
    assert_eq!(app.world().resource::<Pokes>().0, 1);
}

#[test]
fn a_revived_entity_has_its_saved_parent_and_not_its_last() {
    fn churn(dice: Res<Dice>, all: QueryById<Entity, With<Health>>, mut commands: Commands) {
        let all: Vec<_> = all.iter().collect();
        commands.spawn_persistent((Health(dice.0 as u32), children![Marker]));
        if all.len() > 4 {
            let (parent, child) = (all[dice.0 % 3], all[3 + (dice.0 >> 4) % (all.len() - 3)]);
            match (dice.0 >> 12) % 8 {
                0 => commands.entity(parent).despawn(),
                1 | 2 => commands.entity(child).insert(ChildOf(parent)).despawn(),
                3 => _ = commands.entity(child).remove::<ChildOf>(),
                _ => _ = commands.entity(child).insert(ChildOf(parent)),
            }
        }
    }

    let setup = |app: &mut App| {
        app.save_component::<Health>().save_with(|it| it.hierarchy());
        app.add_systems(Simulation, churn);
    };
    assert_rollbacks_leave_no_trace(setup, |world| world.query::<&Marker>().iter(world).count());
}
