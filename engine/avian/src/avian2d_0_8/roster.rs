//! Who takes part in physics, in id order.

use avian2d::dynamics::integrator::VelocityIntegrationData;
use avian2d::prelude::*;
use bevy::prelude::*;
use tickback::bevy_0_20::prelude::*;

/// What avian gives to every body that can move. `Forces` needs it.
pub(super) type Mobility = (VelocityIntegrationData, SleepTimer, SleepThreshold);

#[derive(Resource, Default)]
pub(super) struct Roster {
    pub bodies: Vec<Entity>,
    pub colliders: Vec<Entity>,
    /// Those that are either.
    pub all: Vec<Entity>,
}

pub(super) fn call_roll(
    mut roster: ResMut<Roster>,
    members: QueryById<
        (Entity, Has<RigidBody>, Has<Collider>),
        Or<(With<RigidBody>, With<Collider>)>,
    >,
    immobile: Query<
        (Entity, &RigidBody),
        Or<(Without<VelocityIntegrationData>, Without<SleepTimer>, Without<SleepThreshold>)>,
    >,
    mut commands: Commands,
) {
    let Roster { bodies, colliders, all } = &mut *roster;
    bodies.clear();
    colliders.clear();
    all.clear();
    for (entity, is_body, is_collider) in members.iter() {
        bodies.extend(is_body.then_some(entity));
        colliders.extend(is_collider.then_some(entity));
        all.push(entity);
    }
    for (entity, _) in immobile.iter().filter(|(_, body)| !body.is_static()) {
        commands.entity(entity).insert_if_new(Mobility::default());
    }
}
