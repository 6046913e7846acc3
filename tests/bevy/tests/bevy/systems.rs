//! The plugin, commands and system parameters.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::system::RunSystemOnce;
use bevy_time::Time;
use bevy_transform::prelude::*;
use tickback::bevy_0_20::prelude::*;
use tickback::{CaptureError, hecs_0_11};

use crate::game::{Game, Health, Score, Sprite, schema};

fn app() -> App {
    let mut app = App::new();
    let plugin = TickbackPlugin::new(schema(), WorldId(1)).with_timestep(Duration::from_millis(20));
    app.add_plugins(plugin.with_transient_filter::<With<Sprite>>());
    app
}

#[test]
fn time_depends_only_on_the_tick_and_the_apps_own_comes_back() {
    #[derive(Resource, Default)]
    struct Seen(Vec<(u64, u128, u128)>);

    let mut app = app();
    app.init_resource::<Seen>().add_systems(
        Simulation,
        |time: Res<Time>, tick: Res<SimulationTick>, mut seen: ResMut<Seen>| {
            seen.0.push((tick.get().0, time.delta().as_millis(), time.elapsed().as_millis()));
        },
    );
    app.world_mut().resource_mut::<Time>().advance_by(Duration::from_secs(5));
    for tick in [0, 9, 0, u64::MAX] {
        app.world_mut().with_store(|store, world| run_simulation(store, world, Tick(tick)));
    }
    let last = (u64::MAX, 20, 20 << 64);
    assert_eq!(app.world().resource::<Seen>().0, [(0, 20, 20), (9, 20, 200), (0, 20, 20), last]);
    assert_eq!(app.world().resource::<Time>().elapsed(), Duration::from_secs(5));
}

#[test]
fn systems_spawn_and_resolve_with_the_store_outside_the_world() {
    let mut app = app();
    let spawn = |mut ids: IdsMut, mut commands: Commands| {
        let id = ids.reserve();
        commands.spawn((Persistent::new(id), Health(1)));
        commands.spawn_persistent(Health(2)).insert(Sprite(0));
    };
    let resolve = |ids: Ids, all: Query<(Entity, &Persistent)>, mut commands: Commands| {
        let resolved = all.iter().filter(|(entity, own)| ids.entity(own.id()) == Some(*entity));
        commands.insert_resource(Score(resolved.count() as u32));
    };
    app.add_systems(Simulation, (spawn, resolve).chain());
    let world = app.world_mut();
    let mut store = world.remove_store().unwrap();
    let start = store.capture(world).unwrap();
    let hashes = [(); 2].map(|()| {
        world.spawn(Sprite(1));
        assert_eq!(
            store.restore(world, &start, TransientPolicy::Despawn).unwrap().despawned_transients(),
            1
        );
        (0..3).for_each(|tick| run_simulation(&mut store, world, Tick(tick)));
        assert_eq!(world.resource::<Score>(), &Score(6));
        store.state_hash(world).unwrap()
    });
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn transform_propagation_follows_a_restore() {
    let mut app = app();
    app.add_plugins(TransformPlugin);
    let (child, snapshot) = app.world_mut().with_store(|store, world| {
        let parent = store.spawn(world, Transform::from_xyz(1.0, 0.0, 0.0));
        let parent = store.entity(world, parent).unwrap();
        let child = store.spawn(world, (Transform::from_xyz(2.0, 0.0, 0.0), ChildOf(parent)));
        let snapshot = store.capture(world).unwrap();
        world.entity_mut(parent).insert(Transform::from_xyz(5.0, 0.0, 0.0));
        (store.entity(world, child).unwrap(), snapshot)
    });
    let global_x = |app: &mut App| {
        (0..3).for_each(|_| app.update());
        app.world().get::<GlobalTransform>(child).unwrap().translation().x
    };
    assert_eq!(global_x(&mut app), 7.0);
    app.world_mut().with_store(|store, world| {
        _ = store.restore(world, &snapshot, TransientPolicy::Keep).unwrap()
    });
    assert_eq!(global_x(&mut app), 3.0);
}

#[test]
fn the_store_returns_to_the_world_after_a_panic() {
    let mut app = app();
    let nested =
        AssertUnwindSafe(|| app.world_mut().with_store(|_, world| world.with_store(|_, _| ())));
    assert!(catch_unwind(nested).is_err());
    assert_eq!(app.world_mut().with_store(|store, _| store.world_id()), WorldId(1));
}

#[test]
fn a_second_holder_of_an_id_is_named_and_takes_it_over() {
    let mut game = Game::new();
    let original = game.spawn(Health(1));
    let id = game.id(original);
    let clone = game.world.spawn((Persistent::new(id), Health(1))).id();
    assert!(
        matches!(game.store.capture(&game.world), Err(CaptureError::DuplicateId(found)) if found == id)
    );
    game.world.despawn(original);
    assert_eq!(game.world.run_system_once(move |ids: Ids| ids.entity(id)).unwrap(), Some(clone));
}

#[test]
fn snapshots_cross_between_hecs_and_bevy() {
    let schema = hecs_0_11::Schema::builder().component::<Health>().resource::<Score>().transform();
    let (mut server, mut server_store) =
        (hecs::World::new(), hecs_0_11::Store::new(schema.build().unwrap(), WorldId(1)));
    let schema = Schema::builder().transform().resource::<Score>().component::<Health>();
    let mut game =
        Game { world: World::new(), store: Store::new(schema.build().unwrap(), WorldId(1)) };

    let mut turned = Transform::from_xyz(1.0, 2.0, 3.0).with_scale([4.0, 5.0, 6.0].into());
    turned.rotate_x(0.5);
    turned.rotate_y(0.2);
    let id = server_store.spawn(&mut server, (Health(3), turned));
    server_store.insert_resource(Score(4)).unwrap();
    game.restore(&server_store.capture(&server).unwrap());
    assert_eq!(game.world.get(game.entity(id)), Some(&turned));

    game.spawn(Health(5));
    let snapshot = game.capture();
    server_store.restore(&mut server, &snapshot, TransientPolicy::Keep).unwrap();
    assert_eq!(server_store.state_hash(&server).unwrap(), snapshot.state_hash());
    assert_eq!(server.query_mut::<&Health>().into_iter().map(|health| health.0).sum::<u32>(), 8);
}

/// Saves hold these, so a change would need a migration.
#[test]
fn bevys_own_components_keep_their_saved_names_and_fields() {
    let schema = Schema::builder().transform().hierarchy().disabled().build().unwrap();
    let types = schema.types().iter().map(|ty| format!("{}: {}", ty.name(), ty.describe()));
    let expected = [
        "bevy.child_of: bevy.child_of { parent: Option<PersistentId>, previous_sibling: Option<PersistentId> }",
        "bevy.disabled: {}",
        "bevy.transform: bevy.transform { translation: [f32; 3], rotation: [f32; 4], scale: [f32; 3] }",
    ];
    assert_eq!(types.collect::<Vec<_>>(), expected);
}
