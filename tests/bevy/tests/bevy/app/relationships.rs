//! Relationships of the game's own.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_transform::TransformPlugin;
use bevy_transform::prelude::*;
use tickback::bevy_0_20::prelude::*;

use super::harness::*;
use crate::game::{Health, Score};

#[derive(Component, Persist)]
#[relationship(relationship_target = Inventory)]
struct CarriedBy(Entity);

#[derive(Component)]
#[relationship_target(relationship = CarriedBy, linked_spawn)]
struct Inventory(Vec<Entity>);

fn register(app: &mut App) {
    app.save_component::<Health>().save_with(|schema| schema.relationship::<CarriedBy>());
}

fn inventories(world: &mut World) -> Vec<(Persistent, Vec<Persistent>)> {
    let mut query = world.query::<(&Persistent, &Inventory)>();
    let ids =
        |items: &Inventory| items.iter().map(|it| *world.get::<Persistent>(it).unwrap()).collect();
    let mut all: Vec<_> = query.iter(world).map(|(id, items)| (*id, ids(items))).collect();
    all.sort();
    all
}

/// Only the oldest few carry, and nobody carries them, so there are no cycles.
fn trade(parks: bool) -> impl Fn(Res<Dice>, QueryById<Entity, With<Health>>, Commands) {
    move |dice, all, mut commands| {
        let all: Vec<_> = all.iter().collect();
        commands.spawn_persistent(Health(dice.0 as u32));
        if all.len() > 4 {
            let (carrier, item) = (all[dice.0 % 3], all[3 + (dice.0 >> 4) % (all.len() - 3)]);
            commands.entity(all[3]).remove::<CarriedBy>();
            let victim = match (dice.0 >> 12) % 12 {
                0 => carrier,
                1..4 => item,
                _ => {
                    commands.entity(item).insert(CarriedBy(carrier));
                    return;
                }
            };
            if parks { commands.entity(victim).park() } else { commands.entity(victim).despawn() }
        }
    }
}

#[test]
fn sources_keep_their_order() {
    for parks in [false, true] {
        let setup =
            |app: &mut App| _ = app.add_plugins(register).add_systems(Simulation, trade(parks));
        let last = assert_rollbacks_leave_no_trace(setup, inventories);
        assert!(last.iter().any(|(_, items)| !items.is_sorted()), "{last:?}");
    }
}

#[test]
fn the_order_is_hashed_and_reaches_another_world() {
    let (mut first, mut second) = (app(register), app(register));
    let carrier = first.world_mut().spawn(Persistent::default()).id();
    let items =
        [0; 3].map(|_| first.world_mut().spawn((Persistent::default(), CarriedBy(carrier))).id());
    let before = hash(&mut first);
    first.world_mut().entity_mut(items[0]).insert(CarriedBy(carrier));
    assert_ne!(hash(&mut first), before);
    restore(&mut second, &capture(&mut first));
    assert_eq!(inventories(second.world_mut()), inventories(first.world_mut()));
}

#[test]
fn parking_is_a_despawn_to_the_simulation() {
    let count = |all: Query<&Health>, mut score: ResMut<Score>| score.0 = all.iter().count() as u32;
    let [mut despawning, mut parking] = [false, true].map(|parks| {
        app(|app| {
            app.add_plugins(register).save_resource::<Score>().insert_resource(Score(0));
            app.add_systems(Simulation, (trade(parks), count).chain());
        })
    });
    let mut random = crate::game::Random(5);
    for tick in 0..300 {
        let dice = random.below(1 << 20);
        step(&mut despawning, tick, dice);
        step(&mut parking, tick, dice);
        assert_eq!(hash(&mut despawning), hash(&mut parking), "tick {tick}");
    }
}

#[test]
fn a_parked_entity_has_its_global_transform_in_the_next_frame() {
    let mut app = app(|app| {
        app.add_plugins((register, TransformPlugin)).save_with(|it| it.transform().hierarchy());
    });
    let at = |x| Transform::from_xyz(x, 0.0, 0.0);
    let root = app.world_mut().spawn((Persistent::default(), at(1.0))).id();
    let parked = app.world_mut().spawn((Persistent::default(), at(10.0), ChildOf(root))).id();
    let shadow = app.world_mut().spawn((at(100.0), ChildOf(parked))).id();
    let saved = capture(&mut app);
    app.world_mut().entity_mut(root).insert(at(2.0));
    app.update();
    app.world_mut().commands().entity(parked).park();
    app.world_mut().flush();
    (0..3).for_each(|_| app.update());
    restore(&mut app, &saved);
    app.update();
    let x = |entity| app.world().get::<GlobalTransform>(entity).unwrap().translation().x;
    assert_eq!([x(parked), x(shadow)], [11.0, 111.0]);
}
