//! Types that can only be cloned.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tickback::bevy_0_20::prelude::*;

use super::harness::*;
use crate::game::Health;

#[derive(Component, Clone, Debug, PartialEq)]
struct Path {
    points: Vec<usize>,
    #[entities]
    goal: Entity,
}

#[derive(Resource, Clone, Debug, PartialEq)]
struct Weather(usize);

fn wander(
    dice: Res<Dice>,
    all: QueryById<Entity, With<Health>>,
    mut paths: Query<&mut Path>,
    mut commands: Commands,
) {
    paths.iter_mut().for_each(|mut path| path.points.push(dice.0));
    let new = commands.spawn_persistent(Health(0)).id();
    let Some(chosen) = all.iter().nth(dice.0 % 6) else { return };
    match (dice.0 >> 8) % 6 {
        0 => _ = commands.entity(chosen).remove::<Path>(),
        1 | 2 => _ = commands.entity(chosen).insert(Path { points: Vec::new(), goal: new }),
        3 => commands.insert_resource(Weather(dice.0)),
        4 => commands.remove_resource::<Weather>(),
        _ => commands.entity(chosen).despawn(),
    }
    all.iter()
        .last()
        .into_iter()
        .filter(|it| *it != chosen && dice.0 & 64 == 0)
        .for_each(|it| commands.entity(it).despawn());
}

fn setup(app: &mut App) {
    app.save_component::<Health>().save_with(|it| it.cloned::<Path>().cloned_resource::<Weather>());
    app.add_systems(Simulation, wander);
}

#[test]
fn they_roll_back_with_their_handles() {
    let (paths, _) = assert_rollbacks_leave_no_trace(setup, |world| {
        let mut query = world.query::<(&Persistent, &Path)>();
        let goal = |path: &Path| world.get::<Persistent>(path.goal).copied();
        let paths = query.iter(world).map(|(id, path)| (*id, path.points.clone(), goal(path)));
        let mut paths: Vec<_> = paths.collect();
        paths.sort();
        (paths, world.get_resource::<Weather>().cloned())
    });
    assert!(!paths.is_empty());
}

#[test]
fn what_would_leave_them_out_is_refused_by_name() {
    let mut app = app(setup);
    step(&mut app, 0, 0);
    let snapshot = capture(&mut app);
    let folder = tempfile::tempdir().unwrap();
    app.world_mut().with_store(|store, _| {
        let path = folder.path().join("game");
        let errors = [
            tickback::file::save(&path, &snapshot, &Default::default()).unwrap_err().to_string(),
            tickback::UntrustedSnapshot::new(&snapshot.to_bytes())
                .validate(store.schema())
                .unwrap_err()
                .to_string(),
            tickback::replay::Recorder::create(
                &path,
                store,
                tickback::replay::RecordOptions::new("1"),
            )
            .unwrap_err()
            .to_string(),
        ];
        for error in errors {
            assert!(error.contains("cloned::Path") || error.contains("cloned::Weather"), "{error}");
        }
        assert!(!path.exists());
    });
}
