//! The parts that stand in for avian's own do what a game expects of avian.

use std::time::Duration;

use avian2d::prelude::*;
use bevy::ecs::system::{RunSystemOnce, SystemParam};
use bevy::prelude::*;
use tickback::bevy_0_20::prelude::*;
use tickback_avian::avian2d_0_8::AvianPlugin;

use crate::peer::{Peer, at, spawn};

/// avian alone, with a step as long as Tickback's.
pub fn plain_avian() -> App {
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), PhysicsPlugins::new(Simulation)));
    app.edit_schedule(Simulation, |schedule| {
        schedule.set_executor(bevy::ecs::schedule::SingleThreadedExecutor::new());
    });
    app.init_resource::<Time>();
    app.world_mut().resource_mut::<Time>().advance_by(Duration::from_secs(1) / 60);
    app.finish();
    app.cleanup();
    app
}

#[test]
fn bodies_and_joints_move_as_in_plain_avian() {
    fn build(world: &mut World) -> [Entity; 4] {
        let turned = at(0.0, 2.0).with_rotation(Quat::from_rotation_z(0.3));
        spawn(world, (RigidBody::Static, Collider::rectangle(100.0, 2.0), at(0.0, -1.0)));
        let hammer = spawn(
            world,
            (
                RigidBody::Dynamic,
                Collider::rectangle(1.0, 0.3),
                turned.with_scale(Vec3::splat(1.5)),
            ),
        );
        spawn(world, (ChildOf(hammer), Collider::rectangle(0.4, 0.6), at(0.6, 0.0)));
        let ball = spawn(
            world,
            (RigidBody::Dynamic, Collider::circle(0.5), at(5.0, 2.0), Restitution::new(0.8)),
        );
        let base = spawn(world, (RigidBody::Static, at(-9.0, 9.0)));
        let wheel = spawn(world, (RigidBody::Dynamic, Collider::circle(0.5), at(-9.0, 9.0)));
        let bob = spawn(world, (RigidBody::Dynamic, Collider::circle(0.3), at(-7.0, 9.0)));
        let motor =
            AngularMotor { enabled: true, target_velocity: 2.0, max_torque: 5.0, ..default() };
        spawn(world, RevoluteJoint::new(base, wheel).with_motor(motor));
        spawn(
            world,
            (
                DistanceJoint::new(wheel, bob).with_limits(2.0, 2.0),
                JointDamping { linear: 0.7, angular: 2.0 },
            ),
        );
        [hammer, ball, wheel, bob]
    }

    let (mut peer, mut plain) = (Peer::plain(), plain_avian());
    let ours = build(peer.world());
    let theirs = build(plain.world_mut());
    for tick in 0..120 {
        peer.run(1);
        plain.world_mut().run_schedule(Simulation);
        for (index, (ours, theirs)) in ours.into_iter().zip(theirs).enumerate() {
            let (ours, theirs) =
                (peer.get::<Transform>(ours), plain.world().get::<Transform>(theirs).unwrap());
            assert!(
                ours.translation.abs_diff_eq(theirs.translation, 0.03)
                    && ours.rotation.angle_between(theirs.rotation) < 0.03,
                "body {index} at tick {tick}: {ours:?} against {theirs:?}"
            );
        }
    }
}

#[test]
fn an_island_wakes_when_it_is_disturbed_and_no_other_does() {
    type Disturbance = fn(&mut World, [Entity; 2]);
    let disturbances: [(&str, Disturbance); 10] = [
        ("velocity", |world, [_, low]| world.get_mut::<LinearVelocity>(low).unwrap().x = 1.0),
        ("transform", |world, [_, low]| {
            world.get_mut::<Transform>(low).unwrap().translation.x = 3.0
        }),
        ("force", |world, [_, low]| {
            world.query::<Forces>().get_mut(world, low).unwrap().apply_force(Vec2::X);
        }),
        ("constant force", |world, [_, low]| {
            _ = world.entity_mut(low).insert(ConstantForce(Vec2::X))
        }),
        ("marker", |world, [_, low]| _ = world.entity_mut(low).remove::<Sleeping>()),
        ("despawn", |world, [_, low]| _ = world.despawn(low)),
        ("sensor", |world, [_, low]| _ = world.entity_mut(low).insert(Sensor)),
        ("support", |world, [shelf, _]| world.get_mut::<Position>(shelf).unwrap().y -= 1.0),
        ("joint", |world, [shelf, low]| _ = spawn(world, DistanceJoint::new(shelf, low))),
        ("blow", |world, _| {
            _ = spawn(world, (RigidBody::Dynamic, Collider::circle(0.5), at(0.9, 0.5)))
        }),
    ];
    let mut peer = Peer::plain();
    let [shelf, _] = [0.0, 10.0]
        .map(|x| peer.spawn((RigidBody::Static, Collider::rectangle(4.0, 2.0), at(x, -1.0))));
    peer.spawn_box(0.0, 0.5);
    let (top, apart) = (peer.spawn_box(0.0, 1.5), peer.spawn_box(10.0, 0.5));
    let low = PersistentId::from_bits(peer.id(top).to_bits() - 1);
    peer.run(20);
    assert!(!peer.is_asleep(top));
    peer.run(60);
    let asleep = peer.capture();

    for (name, disturb) in disturbances {
        peer.restore(&asleep);
        peer.run(2);
        assert!(peer.is_asleep(top), "the restore before the {name} woke it");
        let low = peer.world().with_store(|store, world| store.entity(world, low).unwrap());
        disturb(peer.world(), [shelf, low]);
        peer.run(2);
        assert!(!peer.is_asleep(top) && peer.is_asleep(apart), "after the {name}");
    }
}

#[test]
fn a_new_body_can_be_pushed_before_its_first_step() {
    let mut peer = Peer::plain();
    let body = peer.spawn((RigidBody::Dynamic, Collider::rectangle(2.0, 1.0)));
    let world = peer.world();
    world.query::<Forces>().get_mut(world, body).unwrap().apply_linear_impulse(Vec2::X);
    assert_eq!(peer.get::<LinearVelocity>(body).x, 0.5);
}

#[test]
fn a_bullet_stops_at_a_thin_wall() {
    let mut peer = Peer::plain();
    peer.spawn((RigidBody::Static, Collider::rectangle(0.1, 20.0), at(10.0, 0.0)));
    let bullet =
        peer.spawn((RigidBody::Dynamic, Collider::circle(0.1), LinearVelocity(Vec2::X * 250.0)));
    peer.run(10);
    assert!((9.0..10.0).contains(&peer.get::<Position>(bullet).x));
}

#[test]
fn a_collider_that_has_changed_bodies_outlives_the_first() {
    let mut peer = Peer::plain();
    let [first, second] = [0.0, 5.0].map(|x| peer.spawn_box(x, 0.0));
    let child = peer.spawn((ChildOf(first), Collider::circle(0.5), at(1.0, 0.0)));
    peer.run(1);
    peer.world().entity_mut(child).insert(ChildOf(second));
    peer.world().despawn(first);
    peer.run(1);
    assert_eq!(peer.get::<ColliderOf>(child).body, second);
    assert_eq!(peer.get::<Position>(child).x, 6.0);
}

#[test]
fn a_system_with_no_stated_order_sees_the_restored_world() {
    #[derive(Resource, Default)]
    struct Hits(Vec<usize>);

    /// It has Tickback put the systems that touch it into a line.
    #[derive(Message, Persist)]
    struct Ping;

    fn probe(space: SpatialQuery, _: MessageWriter<Ping>, mut hits: ResMut<Hits>) {
        hits.0.push(space.point_intersections(Vec2::ZERO, &default()).len());
    }

    let mut peer = Peer::new(AvianPlugin::default(), |app| {
        app.save_message::<Ping>()
            .init_resource::<Hits>()
            .add_systems(Simulation, probe.before(PhysicsSystems::First));
    });
    let wall = peer.spawn((RigidBody::Static, Collider::circle(1.0)));
    let before = peer.capture();
    peer.world().despawn(wall);
    peer.run(1);
    peer.restore(&before);
    peer.run(1);
    assert_eq!(peer.world().resource::<Hits>().0, [0, 1]);
}

#[test]
fn hooks_filter_pairs_and_modify_contacts() {
    #[derive(SystemParam)]
    struct Conveyor;

    impl CollisionHooks for Conveyor {
        fn filter_pairs(&self, _: Entity, _: Entity, _: &mut Commands) -> bool {
            false
        }

        fn modify_contacts(&self, pair: &mut ContactPair, _: &mut Commands) -> bool {
            pair.manifolds.iter_mut().for_each(|manifold| manifold.tangent_speed = 1.0);
            true
        }
    }

    let mut peer = Peer::new(AvianPlugin::default().with_collision_hooks::<Conveyor>(), |_| {});
    peer.spawn_ground();
    let [ghost, parcel] = [-9.0, 9.0].map(|x| peer.spawn_box(x, 0.5));
    peer.world().entity_mut(ghost).insert(ActiveCollisionHooks::FILTER_PAIRS);
    peer.world().entity_mut(parcel).insert(ActiveCollisionHooks::MODIFY_CONTACTS);
    peer.run(60);
    assert!(peer.get::<Position>(ghost).y < -2.0);
    assert!((peer.get::<LinearVelocity>(parcel).x.abs() - 1.0).abs() < 0.05);
    let touching = |collisions: Collisions| collisions.iter().count();
    assert_eq!(peer.world().run_system_once(touching).unwrap(), 1);
}
