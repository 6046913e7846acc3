//! Registering from plugins, ids by a required component, and the engine's own types.

use std::time::Duration;

use bevy_app::{App, Startup};
use bevy_ecs::prelude::*;
use bevy_math::{Dir2, Dir3, Rot2, Vec3};
use bevy_time::{Fixed, Stopwatch, Time, Timer, TimerMode};
use bevy_transform::prelude::*;
use tickback::bevy_0_20::prelude::*;

use super::harness::*;
use crate::game::{Health, Score};

#[derive(Component, Persist, Clone, Debug, PartialEq)]
#[require(Persistent)]
struct Unit(u32);

fn units(app: &mut App) {
    app.save_component::<Unit>().save_component::<Health>();
}

fn scores(app: &mut App) {
    app.save_resource::<Score>().save_component::<Health>().insert_resource(Score(3));
}

#[test]
fn plugins_register_in_any_order() {
    let (mut first, mut second) = (App::new(), App::new());
    first.add_plugins((TickbackPlugin::default(), units, scores));
    second.add_plugins((scores, units, TickbackPlugin::default()));
    let [first, second] = [first, second].map(|mut app| {
        app.add_systems(Startup, |mut commands: Commands| _ = commands.spawn((Unit(1), Health(2))));
        app.update();
        capture(&mut app)
    });
    assert_eq!(first.to_bytes(), second.to_bytes());
    assert_eq!(first.ids().count(), 1);
    assert_eq!(first.resource::<Score>(), Some(Score(3)));
}

#[test]
#[should_panic = "the schema is already built"]
fn a_late_registration_says_so() {
    app(units).save_resource::<Score>();
}

#[test]
fn an_entity_spawned_while_plugins_are_built_gets_its_id() {
    let mut app = App::new();
    app.add_plugins((units, TickbackPlugin::default()));
    let [first, second] = [1, 2].map(|n| app.world_mut().spawn(Unit(n)).id());
    assert!(id(&app, first) < id(&app, second));
    assert_eq!(capture(&mut app).ids().count(), 2);
}

#[test]
fn a_copy_gets_a_new_id() {
    let mut app = app(units);
    let original = app.world_mut().spawn(Unit(1)).id();
    let copy = app.world_mut().entity_mut(original).clone_and_spawn();
    let copy_id = id(&app, copy);
    assert_ne!(id(&app, original), copy_id);
    assert_eq!(entity(&mut app, copy_id), copy);
    assert_eq!(capture(&mut app).ids().count(), 2);
}

#[test]
fn a_disabling_component_of_the_games_own_hides_nothing_from_a_restore() {
    #[derive(Component, Persist)]
    struct Frozen;

    let mut app = app(|app| {
        app.world_mut().register_disabling_component::<Frozen>();
        app.add_plugins(units).save_component::<Frozen>().save_with(|it| it.hierarchy());
    });
    let parent = app.world_mut().spawn((Unit(1), Frozen)).id();
    let child = app.world_mut().spawn((Unit(2), Frozen, ChildOf(parent))).id();
    let (saved, child_id) = (capture(&mut app), id(&app, child));
    assert_eq!(saved.ids().count(), 2);

    app.world_mut().entity_mut(child).insert(Unit(5)).remove::<ChildOf>();
    let extra = app.world_mut().spawn((Unit(3), Frozen, ChildOf(parent))).id();
    restore(&mut app, &saved);
    assert!(app.world().get_entity(extra).is_err());
    assert_eq!(entity(&mut app, child_id), child);
    assert_eq!(app.world().get::<Unit>(child), Some(&Unit(2)));
    assert_eq!(**app.world().get::<Children>(parent).unwrap(), [child]);
}

#[test]
fn the_engines_small_types_come_back_exactly() {
    #[derive(Component, Persist, Clone, Debug, PartialEq)]
    #[require(Persistent)]
    struct Turret {
        reload: Timer,
        fuse: Timer,
        age: Stopwatch,
        aim: (Dir2, Dir3, Rot2),
    }

    fn turn(time: Res<Time<Fixed>>, dice: Res<Dice>, mut all: Query<(&mut Turret, &mut Name)>) {
        for (mut turret, mut name) in &mut all {
            let delta = time.delta() * (dice.0 % 9) as u32;
            turret.reload.tick(delta);
            turret.fuse.tick(delta);
            turret.age.tick(delta);
            match dice.0 % 7 {
                0 => turret.reload.pause(),
                1 | 2 => turret.reload.unpause(),
                3 if turret.fuse.is_finished() => turret.fuse.reset(),
                4 => name.set(format!("turret {}", turret.reload.times_finished_this_tick())),
                _ => {}
            }
            let (flat, _, angle) = turret.aim;
            let turn = Rot2::radians(dice.0 as f32);
            turret.aim = (
                (turn * flat).fast_renormalize(),
                Dir3::new(flat.extend(1.0)).unwrap(),
                (angle * turn).fast_renormalize(),
            );
        }
    }

    let setup = |app: &mut App| {
        app.save_component::<Turret>().save_component::<Name>().add_systems(Simulation, turn);
        let turret = Turret {
            reload: Timer::new(Duration::from_millis(45), TimerMode::Repeating),
            fuse: Timer::new(Duration::from_millis(200), TimerMode::Once),
            age: Stopwatch::new(),
            aim: (Dir2::X, Dir3::Z, Rot2::IDENTITY),
        };
        app.world_mut().spawn((turret, Name::new("new")));
    };
    let (turret, name) = assert_rollbacks_leave_no_trace(setup, |world| {
        let (turret, name) = world.query::<(&Turret, &Name)>().single(world).unwrap();
        (turret.clone(), name.clone())
    });
    assert!(turret.age.elapsed() > Duration::from_secs(10) && name.starts_with("turret"));
}

#[test]
fn the_fixed_clock_follows_the_tick_and_only_inside_the_simulation() {
    let mut app = app(|app| {
        app.add_plugins(scores).add_systems(
            Simulation,
            |time: Res<Time<Fixed>>, mut score: ResMut<Score>| {
                assert_eq!(time.timestep(), time.delta());
                score.0 = time.elapsed().as_secs_f64().round() as u32;
            },
        );
    });
    for (tick, seconds) in [(599, 10), (59, 1)] {
        step(&mut app, tick, 0);
        assert_eq!(app.world().resource::<Score>().0, seconds);
        assert_eq!(app.world().resource::<Time<Fixed>>().elapsed(), Duration::ZERO);
    }
}

#[test]
fn global_transforms_are_right_in_a_resimulation() {
    let mut app = App::new();
    app.add_plugins((TickbackPlugin::default().with_global_transforms(), units, scores))
        .save_with(|schema| schema.transform().hierarchy())
        .init_resource::<Dice>()
        .add_systems(
            Simulation,
            |child: Single<&GlobalTransform, With<ChildOf>>, mut score: ResMut<Score>| {
                score.0 = child.translation().x as u32;
            },
        );
    let parent = app
        .world_mut()
        .spawn((Unit(0), Transform::from_xyz(10.0, 0.0, 0.0).with_scale(Vec3::splat(2.0))))
        .id();
    app.world_mut().spawn((Unit(1), Transform::from_xyz(3.0, 0.0, 0.0), ChildOf(parent)));
    let start = capture(&mut app);
    app.world_mut().entity_mut(parent).insert(Transform::IDENTITY);
    step(&mut app, 0, 0);
    assert_eq!(app.world().resource::<Score>().0, 3);
    restore(&mut app, &start);
    step(&mut app, 0, 0);
    assert_eq!(app.world().resource::<Score>().0, 16);
}

#[test]
#[cfg(debug_assertions)]
fn a_forgotten_hierarchy_or_transform_is_named_with_the_call_that_saves_it() {
    use tickback::bevy_0_20::Unregistered;

    fn grow(mut commands: Commands, mut all: Query<&mut Transform>) {
        all.iter_mut().for_each(|mut transform| transform.translation.x += 1.0);
        commands.spawn((Unit(0), Transform::default())).with_child(Unit(1));
    }

    let report = |setup: fn(&mut App)| {
        let mut app = app(|app| setup(app.add_plugins(units).add_systems(Simulation, grow)));
        (0..2).for_each(|tick| step(&mut app, tick, 0));
        app.world().resource::<Unregistered>().to_string()
    };
    let forgotten = report(|_| {});
    for part in ["::ChildOf`", "schema.hierarchy()", "::Transform`", "schema.transform()"] {
        assert!(forgotten.contains(part), "{forgotten}");
    }
    assert_eq!(report(|app| _ = app.save_with(|schema| schema.transform().hierarchy())), "");
    assert_eq!(report(|app| _ = app.allow_unsaved("bevy_")), "");
}
