//! Puts islands to sleep, and wakes them.

use avian2d::dynamics::integrator::VelocityIntegrationData;
use avian2d::prelude::*;
use bevy::ecs::entity::EntityHashSet;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use tickback::bevy_0_20::prelude::*;

use super::contacts::Upheaval;
use super::digest::Digest;
use super::islands::Islands;
use super::joints::Joints;
use super::roster::Roster;

/// The circumstances in which the last step left a body asleep. It wakes when they differ.
#[derive(Component, Persist, Default, PartialEq)]
#[persist(name = "avian.slumber")]
pub(super) struct Slumber(Option<Digest>);

#[derive(SystemParam)]
pub(super) struct Circumstances<'w, 's> {
    gravity: Res<'w, Gravity>,
    joints: Res<'w, JointGraph>,
    ids: Query<'w, 's, &'static Persistent>,
    motion: Query<
        'w,
        's,
        (&'static Position, &'static Rotation, &'static LinearVelocity, &'static AngularVelocity),
    >,
    pulls: Query<
        'w,
        's,
        AnyOf<(
            &'static GravityScale,
            &'static ConstantForce,
            &'static ConstantTorque,
            &'static ConstantLocalForce,
            &'static ConstantLinearAcceleration,
            &'static ConstantAngularAcceleration,
            &'static ConstantLocalLinearAcceleration,
        )>,
    >,
}

impl Circumstances<'_, '_> {
    /// `Forces` wakes a body by resetting its timer.
    fn of(&self, body: Entity, timer: SleepTimer) -> Digest {
        let mut digest = Digest::default().vector(self.gravity.0);
        if let Ok((position, rotation, linear, angular)) = self.motion.get(body) {
            digest = digest.vector(position.0).pair(rotation.cos, rotation.sin);
            digest = digest.vector(linear.0).pair(angular.0, timer.0);
        }
        if let Ok((scale, force, torque, local_force, linear, angular, local)) =
            self.pulls.get(body)
        {
            digest = digest
                .pair(scale.map_or(1.0, |it| it.0), torque.map_or(0.0, |it| it.0))
                .pair(angular.map_or(0.0, |it| it.0), 0.0)
                .vector(force.map_or(Vec2::ZERO, |it| it.0))
                .vector(local_force.map_or(Vec2::ZERO, |it| it.0))
                .vector(linear.map_or(Vec2::ZERO, |it| it.0))
                .vector(local.map_or(Vec2::ZERO, |it| it.0));
        }
        let ties = self.joints.joints_of(body).flat_map(|it| [it.entity, it.body1, it.body2]);
        let ids = ties.filter_map(|entity| self.ids.get(entity).ok());
        ids.fold(digest, |digest, id| digest.word(id.id().to_bits()))
    }
}

pub(super) fn find_islands(
    roster: Res<Roster>,
    graph: Res<ContactGraph>,
    joints: Res<Joints>,
    bodies: Query<(&RigidBody, Has<RigidBodyDisabled>)>,
    mut sleepers: Query<(Entity, &mut Slumber), With<Sleeping>>,
    mut islands: ResMut<Islands>,
    mut commands: Commands,
) {
    let can_move = |body: &Entity| {
        bodies.get(*body).is_ok_and(|(kind, is_disabled)| !kind.is_static() && !is_disabled)
    };
    let touching = graph.iter_active_touching().chain(graph.iter_sleeping_touching());
    let contacts = touching
        .filter(|pair| pair.generates_constraints())
        .filter_map(|pair| Some([pair.body1?, pair.body2?]));
    islands.find(roster.bodies.iter().copied().filter(can_move), contacts.chain(joints.links()));

    for (body, mut slumber) in sleepers.iter_mut().filter(|(body, _)| !can_move(body)) {
        slumber.0 = None;
        commands.entity(body).remove::<Sleeping>();
    }
}

pub(super) fn wake(
    islands: Res<Islands>,
    upheaval: Res<Upheaval>,
    circumstances: Circumstances,
    mut bodies: Query<(&mut SleepTimer, &mut Slumber, Has<Sleeping>, Has<SleepingDisabled>)>,
    mut commands: Commands,
) {
    let shaken: EntityHashSet = upheaval.shaken.iter().copied().collect();
    let stirs = |body| {
        bodies.get(body).is_ok_and(|(timer, slumber, is_asleep, is_sleepless)| {
            // One that the game has just put to sleep has no circumstances yet.
            let is_disturbed =
                |known| shaken.contains(&body) || known != circumstances.of(body, *timer);
            !is_asleep || is_sleepless || slumber.0.is_some_and(is_disturbed)
        })
    };
    let awake: Vec<_> = islands.spread(stirs).filter(|(_, is_awake)| *is_awake).collect();
    for (body, _) in awake {
        if let Ok((mut timer, mut slumber, is_asleep, _)) = bodies.get_mut(body)
            && (is_asleep || slumber.0.is_some())
        {
            (timer.0, slumber.0) = (0.0, None);
            commands.entity(body).remove::<Sleeping>();
        }
    }
}

pub(super) fn fall_asleep(
    islands: Res<Islands>,
    circumstances: Circumstances,
    speeds: Query<(&LinearVelocity, &AngularVelocity, &SleepThreshold, Has<SleepingDisabled>)>,
    mut bodies: Query<(&mut SleepTimer, &mut Slumber, &mut VelocityIntegrationData, Has<Sleeping>)>,
    time_to_sleep: Res<TimeToSleep>,
    unit: Res<PhysicsLengthUnit>,
    time: Res<Time>,
    mut commands: Commands,
) {
    let is_restless = |body| {
        let Ok((mut timer, _, _, false)) = bodies.get_mut(body) else { return false };
        let is_slow = speeds.get(body).is_ok_and(|(linear, angular, limit, is_sleepless)| {
            !is_sleepless
                && linear.length() < limit.linear * unit.0
                && angular.abs() < limit.angular
        });
        timer.0 = if is_slow { timer.0 + time.delta_secs() } else { 0.0 };
        !is_slow || timer.0 < time_to_sleep.0
    };
    let tired: Vec<_> = islands.spread(is_restless).filter(|(_, is_awake)| !is_awake).collect();
    for (body, _) in tired {
        let Ok((mut timer, mut slumber, mut pending, _)) = bodies.get_mut(body) else { continue };
        // avian adds gravity and constant forces to sleeping bodies too, but clears only the others.
        (pending.linear_increment, pending.angular_increment) = (Vec2::ZERO, 0.0);
        if slumber.0.is_none() {
            // Above zero, so that a reset shows.
            timer.0 = timer.0.max(time.delta_secs());
            slumber.0 = Some(circumstances.of(body, *timer));
            commands.entity(body).insert(Sleeping);
        }
    }
}
