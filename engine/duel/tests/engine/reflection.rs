//! Types that have only `Reflect`.

use std::collections::HashMap;
use std::time::Instant;

use bevy::prelude::*;
use tickback::UntrustedSnapshot;
use tickback::bevy_0_20::prelude::*;

use crate::{Unit, capture, restore};

#[derive(Reflect, Debug, Clone, PartialEq)]
enum Order {
    Wait,
    Go(Vec2),
    Guard { ward: Entity },
}

#[derive(Component, Reflect, Debug, Clone, PartialEq)]
struct Brain {
    orders: Vec<Order>,
    grudges: HashMap<String, f32>,
    mood: ([u8; 2], Option<bool>),
}

#[derive(Component, Reflect)]
struct Born(Instant);

fn game() -> App {
    let mut app = App::new();
    app.add_plugins(TickbackPlugin::default()).save_component::<Unit>();
    app.save_with(|schema| {
        schema.reflected::<Brain>().reflected::<Visibility>().reflected::<Born>()
    });
    app
}

fn brain(ward: Entity) -> Brain {
    Brain {
        orders: vec![Order::Wait, Order::Go(vec2(1.0, -2.0)), Order::Guard { ward }],
        grudges: (0..9).map(|n| (n.to_string(), n as f32)).collect(),
        mood: ([1, 2], Some(true)),
    }
}

fn guard_of_itself(app: &mut App) -> Entity {
    let guard = app.world_mut().spawn((Unit(0), Visibility::Hidden)).id();
    app.world_mut().entity_mut(guard).insert(brain(guard)).id()
}

#[test]
fn they_reach_another_world_through_bytes_with_their_handles() {
    let (mut first, mut second) = (game(), game());
    guard_of_itself(&mut first);
    second.world_mut().spawn_batch([(); 50]);
    let bytes = capture(&mut first).to_bytes();
    let received = second
        .world_mut()
        .with_store(|store, _| UntrustedSnapshot::new(&bytes).validate(store.schema()));
    let guard = restore(&mut second, &received.unwrap());
    assert_eq!(second.world().get(guard), Some(&brain(guard)));
    assert_eq!(second.world().get(guard), Some(&Visibility::Hidden));
}

#[test]
fn they_are_hashed_and_diffed_by_field() {
    let (mut first, mut second) = (game(), game());
    let guard = [&mut first, &mut second].map(guard_of_itself)[1];
    assert_eq!(capture(&mut first).state_hash(), capture(&mut second).state_hash());
    second.world_mut().get_mut::<Brain>(guard).unwrap().grudges.insert("4".into(), 0.5);
    let diff = capture(&mut first).diff(&capture(&mut second)).to_string();
    assert!(["Brain", "grudges", "0.5"].iter().all(|part| diff.contains(part)), "{diff}");
}

#[test]
fn a_part_that_reflection_cannot_see_into_is_refused_by_name() {
    let mut app = game();
    app.world_mut().spawn((Unit(0), Born(Instant::now())));
    let error =
        app.world_mut().with_store(|store, world| store.capture(world).unwrap_err().to_string());
    assert!(error.contains("Born") && error.contains("Instant"), "{error}");
}
