//! Every kind of collider goes through bytes, or is refused.

use avian2d::prelude::*;
use bevy::prelude::*;
use tickback::UntrustedSnapshot;
use tickback::bevy_0_20::prelude::*;

use crate::peer::{Peer, at};

#[test]
fn every_shape_collides_alike_after_a_load() {
    let corners =
        vec![vec2(-1.0, -0.5), vec2(0.0, -0.5), vec2(1.0, -0.5), vec2(0.7, 0.5), vec2(-0.9, 0.4)];
    let [a, b, c] = [corners[0], corners[2], corners[3]];
    let shapes = [
        Collider::circle(0.8),
        Collider::ellipse(1.0, 0.5),
        Collider::rectangle(2.0, 1.0),
        Collider::round_rectangle(2.0, 0.8, 0.1),
        Collider::capsule_endpoints(0.3, a, c),
        Collider::segment(a, b),
        Collider::triangle(a, b, c),
        Collider::regular_polygon(0.9, 5),
        Collider::convex_hull(&corners).unwrap(),
        Collider::polyline(corners.clone(), None),
        Collider::trimesh(corners.clone(), vec![[0, 2, 3], [0, 3, 4]]),
        Collider::heightfield(vec![0.4, 0.0, 0.1, 0.5], vec2(3.0, 1.0)),
        Collider::compound(vec![
            (vec2(-0.4, 0.0), Rot2::radians(0.4), Collider::rectangle(1.0, 0.5)),
            (vec2(0.5, 0.0), Rot2::IDENTITY, Collider::circle(0.4)),
        ]),
    ];
    let mut original = Peer::plain();
    original.spawn((RigidBody::Static, Collider::half_space(Vec2::Y), at(0.0, -3.0)));
    let mut boxes = Vec::new();
    for scale in [Vec3::ONE, vec3(1.2, 0.8, 1.0)] {
        for shape in &shapes {
            let x = 5.0 * boxes.len() as f32;
            original.spawn((RigidBody::Static, shape.clone(), at(x, 0.0).with_scale(scale)));
            let body = original.spawn_box(x + 0.1, 1.6);
            boxes.push(original.world().entity_mut(body).insert(CollidingEntities::default()).id());
        }
    }
    let mut loaded = Peer::plain();
    loaded.load_from(&mut original);
    for _ in 0..50 {
        original.run(1);
        loaded.run(1);
        loaded.assert_equals(&mut original);
        boxes.retain(|body| original.get::<CollidingEntities>(*body).is_empty());
    }
    assert_eq!(boxes, [], "these touched nothing");
}

#[test]
fn a_shape_that_cannot_be_saved_fails_the_capture() {
    let mut peer = Peer::plain();
    peer.spawn(Collider::voxels(Vec2::ONE, &[IVec2::ZERO]));
    let error = peer.world().with_store(|store, world| store.capture(world).unwrap_err());
    assert!(error.to_string().contains("a collider of voxels cannot be saved"), "{error}");
}

#[test]
fn a_shape_that_cannot_be_built_is_refused() {
    let mut peer = Peer::plain();
    peer.spawn(Collider::circle(-1.0));
    let bytes = peer.capture().1.to_bytes();
    let error = peer.world().with_store(|store, _| {
        UntrustedSnapshot::new(&bytes).validate(store.schema()).unwrap_err()
    });
    assert!(error.to_string().contains("a measure of the shape is negative"), "{error}");
}
