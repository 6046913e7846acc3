//! A game that meddles with a pile in every way that avian's API offers, and notes all that it sees.

use avian2d::prelude::*;
use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use tickback::bevy_0_20::prelude::*;
use tickback_avian::avian2d_0_8::{AvianPlugin, CollisionEvents};

use crate::peer::{Dice, Peer, at, spawn};

/// The input of a tick. With `None`, the pile is left alone.
#[derive(Resource, Default)]
pub struct Whim(pub Option<Dice>);

#[derive(Resource, Clone, Copy)]
struct Size(usize);

impl Size {
    fn columns(self) -> usize {
        (2 * self.0).isqrt()
    }

    fn half_width(self) -> f32 {
        0.55 * self.columns() as f32 + 0.5
    }
}

/// It is saved, so whatever the game sees differently shows in the hash.
#[derive(Resource, Persist, Default, Clone, Debug)]
pub struct Witness {
    before_step: u64,
    after_step: u64,
    observed: u64,
    pub starts: u32,
    pub ends: u32,
    pub spawns: u32,
    pub despawns: u32,
    pub joints: u32,
}

fn note(digest: &mut u64, value: u64) {
    *digest = Dice(*digest ^ value).roll();
}

pub fn new_peer(bodies: usize) -> Peer {
    Peer::new(AvianPlugin::default(), |app| {
        app.save_resource::<Witness>().allow_unsaved(std::any::type_name::<Whim>());
        app.init_resource::<Whim>().init_resource::<Witness>().insert_resource(Size(bodies));
        app.add_observer(observe).add_systems(
            Simulation,
            (
                (look_before, cut_restless_joints, meddle).chain().before(PhysicsSystems::First),
                (look_after, meddle).chain().after(PhysicsSystems::Last),
            ),
        );
    })
}

/// The bodies of the pile, for the plugin or for plain avian.
pub fn fill(world: &mut World, bodies: usize) {
    let (size, mut dice) = (Size(bodies), Dice(7));
    let wall = |x| (RigidBody::Static, Collider::rectangle(2.0, 100.0), at(x, 0.0));
    spawn(world, (RigidBody::Static, Collider::rectangle(200.0, 2.0), at(0.0, -1.0)));
    spawn(world, wall(-size.half_width() - 1.0));
    spawn(world, wall(size.half_width() + 1.0));
    for index in 0..bodies {
        let (column, row) = ((index % size.columns()) as f32, (index / size.columns()) as f32);
        let place =
            at(1.1 * column - size.half_width() + 1.0 + 0.1 * dice.signed(), 0.6 + 1.1 * row);
        let body = spawn(world, (RigidBody::Dynamic, shape(&mut dice), place));
        world.entity_mut(body).insert((AngularDamping(4.0), LinearDamping(0.5)));
        if index % 3 == 0 {
            world.entity_mut(body).insert((CollisionEventsEnabled, CollidingEntities::default()));
        }
    }
}

pub fn set_up(world: &mut World) {
    let size = *world.resource::<Size>();
    fill(world, size.0);
    spawn(world, (Collider::circle(1.5), Sensor, CollisionEventsEnabled, at(0.0, 1.0)));

    // Beside the pit, a machine that never rests, with several joints on each body.
    let x = size.half_width() + 10.0;
    let base = spawn(world, (RigidBody::Static, at(x, 8.0)));
    let parts = [0.0, 1.0, 2.0, 3.0].map(|step| {
        spawn(
            world,
            (RigidBody::Dynamic, Collider::circle(0.3), at(x + step, 8.0), SleepingDisabled),
        )
    });
    let motor = AngularMotor { enabled: true, target_velocity: 2.0, max_torque: 50.0, ..default() };
    let piston = LinearMotor { enabled: true, target_position: 1.5, max_force: 50.0, ..default() };
    let gauges = || (JointForces::new(), JointDamping { linear: 0.5, angular: 0.5 });
    spawn(world, (RevoluteJoint::new(base, parts[0]).with_motor(motor), gauges()));
    spawn(world, (PrismaticJoint::new(parts[0], parts[1]).with_motor(piston), gauges()));
    for (a, b) in [(1, 2), (2, 3), (1, 3)] {
        spawn(world, (DistanceJoint::new(parts[a], parts[b]).with_limits(0.9, 1.2), gauges()));
    }
}

fn shape(dice: &mut Dice) -> Collider {
    let size = 0.8 + 0.15 * dice.signed();
    match dice.below(6) {
        0 => Collider::circle(size / 2.0),
        1 => Collider::capsule(size / 4.0, size / 2.0),
        2 => {
            let corners = [(-0.5, -0.4), (0.5, -0.4), (0.3, 0.4), (-0.2, 0.45)];
            Collider::convex_hull(&corners.map(|it| size * Vec2::from(it))).unwrap()
        }
        _ => Collider::rectangle(size, 0.8),
    }
}

fn in_id_order<T: Component>(world: &mut World, keep: impl Fn(&T) -> bool) -> Vec<Entity> {
    let mut query = world.query_filtered::<(&Persistent, Entity, &T), Allow<Disabled>>();
    let mut found: Vec<_> =
        query.iter(world).filter(|it| keep(it.2)).map(|it| (it.0.id(), it.1)).collect();
    found.sort_by_key(|it| it.0);
    found.into_iter().map(|it| it.1).collect()
}

fn toggle<T: Component>(world: &mut World, entity: Entity, component: T) {
    let mut entity = world.entity_mut(entity);
    if entity.take::<T>().is_none() {
        entity.insert(component);
    }
}

/// Takes `T` from the first entity that has it, or else gives it to `entity`.
fn pass_on<T: Component>(world: &mut World, entity: Entity, component: T) {
    let holder = in_id_order::<T>(world, |_| true).first().copied();
    toggle(world, holder.unwrap_or(entity), component);
}

fn meddle(world: &mut World) {
    let Some(mut dice) = world.resource::<Whim>().0 else { return };
    // The second call of a tick does something else.
    world.resource_mut::<Whim>().0 = Some(Dice(dice.roll()));
    let size = *world.resource::<Size>();
    let pile = in_id_order::<AngularDamping>(world, |_| true);
    let Some(body) = dice.pick(&pile) else { return };
    let position = world.get::<Position>(body).unwrap().0;
    let above = at((size.half_width() - 1.0) * dice.signed(), size.columns() as f32 * 0.6 + 2.0);
    let push = Vec2::new(dice.signed(), dice.signed());

    match dice.below(40) {
        0..=7 if pile.len() <= size.0 => {
            let damping = (AngularDamping(4.0), LinearDamping(0.5));
            let new = spawn(world, (RigidBody::Dynamic, shape(&mut dice), above, damping));
            world
                .entity_mut(new)
                .insert((CollisionEventsEnabled, LinearVelocity(Vec2::NEG_Y * 5.0)));
            match dice.below(4) {
                0 => _ = spawn(world, (ChildOf(new), Collider::circle(0.3), at(0.4, 0.1))),
                1 => _ = world.entity_mut(new).insert(LinearVelocity(Vec2::NEG_Y * 40.0)),
                2 => _ = world.entity_mut(new).insert(SpeculativeCcd::new(1.0)),
                _ => {}
            }
            world.resource_mut::<Witness>().spawns += 1;
        }
        0..=3 => {
            world.despawn(body);
            world.resource_mut::<Witness>().despawns += 1;
        }
        8 | 9 => {
            let distance = |it: &Entity| world.get::<Position>(*it).unwrap().distance(position);
            let others = pile.iter().filter(|it| **it != body);
            let other = *others.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap();
            let middle = position.midpoint(world.get::<Position>(other).unwrap().0);
            let rope = DistanceJoint::new(body, other).with_limits(0.0, distance(&other) + 0.1);
            let joint = match dice.below(3) {
                0 => spawn(world, rope),
                1 => spawn(world, RevoluteJoint::new(body, other).with_anchor(middle)),
                _ => {
                    let weld =
                        FixedJoint::new(body, other).with_anchor(middle).with_basis(Rot2::IDENTITY);
                    spawn(world, (weld, JointCollisionDisabled))
                }
            };
            world.entity_mut(joint).insert(JointForces::new());
            world.resource_mut::<Witness>().joints += 1;
        }
        10 | 11 => {
            // The first five are the machine's.
            let joints = in_id_order::<JointForces>(world, |_| true);
            if joints.len() > 5 + size.0 / 12 {
                world.despawn(joints[5]);
            } else {
                pass_on(world, dice.pick(&joints).unwrap(), JointDisabled);
            }
        }
        12 | 13 => {
            if let Ok(mut forces) = world.query::<Forces>().get_mut(world, body) {
                forces.apply_linear_impulse(push);
                forces.apply_torque(push.x);
                forces.apply_local_force(push);
            }
        }
        14 => world.get_mut::<LinearVelocity>(body).unwrap().0 = push,
        15 => world.get_mut::<Transform>(body).unwrap().translation.y += 0.2,
        16 => world.get_mut::<Position>(body).unwrap().y += 0.2,
        17 => world.get_mut::<Transform>(body).unwrap().scale = Vec3::new(0.9, 1.0, 1.0),
        18 => _ = world.entity_mut(body).insert(shape(&mut dice)),
        19 => toggle(world, body, Mass(1.0)),
        20 => toggle(world, body, Friction::new(0.9)),
        21 => toggle(world, body, Sleeping),
        22 => pass_on(world, body, RigidBodyDisabled),
        23 => pass_on(world, body, Disabled),
        24 => pass_on(world, body, ConstantForce(push)),
        25 => {
            let frozen = pile.iter().find(|it| world.get::<RigidBody>(**it).unwrap().is_static());
            match frozen {
                Some(frozen) => world.entity_mut(*frozen).insert(RigidBody::Dynamic),
                None => world.entity_mut(body).insert(RigidBody::Static),
            };
        }
        26..=28 => {
            let Some(child) = dice.pick(&in_id_order::<ChildOf>(world, |_| true)) else { return };
            match dice.below(4) {
                0 => _ = world.entity_mut(child).insert(ChildOf(body)),
                1 => toggle(world, child, Sensor),
                2 => toggle(world, child, ColliderDisabled),
                _ => _ = world.despawn(child),
            }
        }
        29 => world.resource_mut::<Gravity>().0.x = 0.2 * dice.signed(),
        30 => {
            let Some(child) = dice.pick(&in_id_order::<ChildOf>(world, |_| true)) else { return };
            toggle(world, child, Collider::circle(0.3));
        }
        31 if pile.len() >= size.0 => world.commands().entity(body).park(),
        _ => {}
    }
    world.flush();
}

/// Joints that fight each other or a contact twitch for ever, and would keep the whole pile awake.
fn cut_restless_joints(
    tick: Res<SimulationTick>,
    joints: Res<JointGraph>,
    pile: QueryById<(Entity, &SleepTimer), With<AngularDamping>>,
    mut commands: Commands,
) {
    if [240, 300].contains(&(tick.get().0 % 500)) {
        for (body, _) in pile.iter().filter(|(_, timer)| timer.0 < 0.2) {
            joints.joints_of(body).for_each(|joint| commands.entity(joint.entity).try_despawn());
        }
    }
}

fn look_before(
    space: SpatialQuery,
    collisions: Collisions,
    events: Res<CollisionEvents>,
    lists: QueryById<(&CollidingEntities, Option<&RigidBodyColliders>)>,
    ids: Query<&Persistent>,
    mut witness: ResMut<Witness>,
) {
    let seen = &mut witness.before_step;
    let id = |entity| ids.get(entity).unwrap().id().to_bits();
    let (all, probe) = (SpatialQueryFilter::default(), Collider::circle(2.0));
    for hit in space.shape_intersections(&probe, Vec2::Y, 0.0, &all) {
        note(seen, id(hit));
    }
    let hit = space.cast_ray(Vec2::new(0.3, 40.0), Dir2::NEG_Y, 50.0, true, &all).unwrap();
    note(seen, id(hit.entity) ^ u64::from(hit.distance.to_bits()));
    for pair in collisions.iter() {
        note(seen, id(pair.collider1) ^ u64::from(pair.total_normal_impulse_magnitude().to_bits()));
    }
    events.iter().for_each(|event| note(seen, event.colliders()[1].to_bits()));
    for (touching, own) in lists.iter() {
        note(seen, touching.iter().fold(0, |sum, it| sum ^ id(*it)));
        own.into_iter().flatten().for_each(|it| note(seen, id(it)));
    }
}

fn look_after(
    mut starts: MessageReader<CollisionStart>,
    mut ends: MessageReader<CollisionEnd>,
    ids: Query<&Persistent>,
    mut witness: ResMut<Witness>,
) {
    let id = |entity| ids.get(entity).map_or(0, |it| it.id().to_bits());
    for start in starts.read() {
        note(&mut witness.after_step, id(start.collider1) + 1000 * id(start.collider2));
        witness.starts += 1;
    }
    for end in ends.read() {
        note(&mut witness.after_step, id(end.collider1) + 1000 * id(end.collider2));
        witness.ends += 1;
    }
}

fn observe(start: On<CollisionStart>, ids: Query<&Persistent>, mut witness: ResMut<Witness>) {
    note(&mut witness.observed, ids.get(start.collider2).unwrap().id().to_bits());
}
