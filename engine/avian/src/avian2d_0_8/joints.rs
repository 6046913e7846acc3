//! Solves joints in id order. Each sees what those before it did, and avian goes by query order.

use std::any::TypeId;

use avian2d::dynamics::joints::EntityConstraint;
use avian2d::dynamics::joints::joint_graph::JointGraphEdge;
use avian2d::dynamics::solver::schedule::SubstepSolverSystems;
use avian2d::dynamics::solver::solver_body::{
    SolverBodies, SolverBody, SolverBodyIndex, SolverBodyInertia,
};
use avian2d::dynamics::solver::xpbd::{self, XpbdConstraint, XpbdSolverSystems};
use avian2d::dynamics::solver::{SolverConfig, joint_damping};
use avian2d::prelude::*;
use bevy::ecs::component::Mutable;
use bevy::ecs::schedule::ScheduleCleanupPolicy;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use tickback::bevy_0_20::prelude::*;

pub(super) trait Joint:
    Component<Mutability = Mutable>
    + EntityConstraint<2>
    + XpbdConstraint<2, SolverData: Component<Mutability = Mutable> + Default>
{
}

impl Joint for FixedJoint {}
impl Joint for RevoluteJoint {}
impl Joint for PrismaticJoint {}
impl Joint for DistanceJoint {}

/// The enabled joints between two enabled bodies, in id order.
#[derive(Resource, Default)]
pub(super) struct Joints(Vec<Listed>);

struct Listed {
    entity: Entity,
    kind: TypeId,
    bodies: [Entity; 2],
}

impl Joints {
    pub fn links(&self) -> impl Iterator<Item = [Entity; 2]> {
        self.0.iter().map(|joint| joint.bodies)
    }
}

pub(super) fn list_joints(
    all: QueryById<
        (
            Entity,
            AnyOf<(&FixedJoint, &RevoluteJoint, &PrismaticJoint, &DistanceJoint)>,
            Has<JointCollisionDisabled>,
        ),
        (Without<JointDisabled>, Without<RigidBody>),
    >,
    enabled: Query<(), (With<RigidBody>, Without<RigidBodyDisabled>)>,
    projected: Query<Entity, With<XpbdVelocityProjection>>,
    mut joints: ResMut<Joints>,
    mut graph: ResMut<JointGraph>,
    mut commands: Commands,
) {
    fn ends<J: Joint>(joint: Option<&J>) -> Option<(TypeId, [Entity; 2])> {
        Some((TypeId::of::<J>(), joint?.entities()))
    }

    joints.0.clear();
    *graph = JointGraph::default();
    for (entity, (fixed, revolute, prismatic, distance), bars_collision) in all.iter() {
        if let Some((kind, bodies @ [a, b])) =
            ends(fixed).or(ends(revolute)).or(ends(prismatic)).or(ends(distance))
            && a != b
            && enabled.contains(a)
            && enabled.contains(b)
        {
            graph.add_joint(JointGraphEdge::new(entity, a, b, bars_collision));
            joints.0.push(Listed { entity, kind, bodies });
        }
    }
    // Even where it has nothing to project, it adds zero, which turns -0 into 0.
    for body in joints.links().flatten().filter(|body| !projected.contains(*body)) {
        commands.entity(body).insert(XpbdVelocityProjection);
    }
    for body in projected.iter().filter(|body| graph.entity_to_body(*body).is_none()) {
        commands.entity(body).remove::<XpbdVelocityProjection>();
    }
}

/// Leaves a step nothing to go by that a restore would not bring back.
pub(super) fn reset<J: Joint>(mut joints: Query<(&mut J, &mut J::SolverData, Has<JointDisabled>)>) {
    for (mut joint, mut data, is_disabled) in &mut joints {
        // avian makes a global anchor local only in a joint that has changed.
        joint.set_changed();
        if is_disabled {
            // Or it would go on reporting the forces of its last step.
            *data = default();
        }
    }
}

#[derive(SystemParam)]
struct JointSolver<'w, 's> {
    joints: Res<'w, Joints>,
    indices: Query<'w, 's, &'static SolverBodyIndex>,
    bodies: ResMut<'w, SolverBodies>,
}

impl JointSolver<'_, '_> {
    /// Visits the joints that have a body awake. A body that is not has no velocity and does not yield.
    fn for_each(
        &mut self,
        wanted: impl Fn(&Listed) -> bool,
        mut visit: impl FnMut(Entity, [&mut SolverBody; 2], [&SolverBodyInertia; 2]),
    ) {
        for joint in self.joints.0.iter().filter(|joint| wanted(joint)) {
            let indices = joint.bodies.map(|body| self.indices.get(body).ok().copied());
            if indices == [None; 2] {
                continue;
            }
            let mut bodies = indices.map(|index| {
                index.and_then(|it| self.bodies.get(it)).cloned().unwrap_or(SolverBody::DUMMY)
            });
            let inertias = indices.map(|index| {
                index
                    .and_then(|it| self.bodies.get_inertia(it))
                    .unwrap_or(&SolverBodyInertia::DUMMY)
            });
            visit(joint.entity, bodies.each_mut(), inertias);
            for (index, body) in indices.into_iter().zip(bodies) {
                if let Some(place) = index.and_then(|it| self.bodies.get_mut(it)) {
                    *place = body;
                }
            }
        }
    }
}

fn is<J: Joint>(joint: &Listed) -> bool {
    joint.kind == TypeId::of::<J>()
}

/// The body of higher dominance does not yield.
fn by_dominance([a, b]: [&SolverBodyInertia; 2]) -> [&SolverBodyInertia; 2] {
    [(a, b), (b, a)].map(|(own, other)| {
        if own.dominance() > other.dominance() { &SolverBodyInertia::DUMMY } else { own }
    })
}

fn warm_start<J: Joint>(
    mut solver: JointSolver,
    mut joints: Query<(&J, &mut J::SolverData)>,
    config: Res<SolverConfig>,
    time: Res<Time>,
) {
    solver.for_each(is::<J>, |entity, bodies, inertias| {
        if let Ok((joint, mut data)) = joints.get_mut(entity) {
            let (step, share) = (time.delta_secs(), config.warm_start_coefficient);
            joint.warm_start_motors(bodies, by_dominance(inertias), &mut data, step, share);
        }
    });
}

fn solve<J: Joint>(
    mut solver: JointSolver,
    mut joints: Query<(&mut J, &mut J::SolverData)>,
    time: Res<Time>,
) {
    solver.for_each(is::<J>, |entity, bodies, inertias| {
        if let Ok((mut joint, mut data)) = joints.get_mut(entity) {
            joint.solve(bodies, by_dominance(inertias), &mut data, time.delta_secs());
        }
    });
}

/// Takes a share of the relative velocity away, and splits the change by inverse mass.
fn damp(mut solver: JointSolver, dampings: Query<&JointDamping>, time: Res<Time>) {
    let share = |rate: f32| (rate * time.delta_secs()).min(1.0);
    let invert = |sum: f32| if sum > 0.0 { sum.recip() } else { 0.0 };
    let is_damped = |joint: &Listed| dampings.contains(joint.entity);
    solver.for_each(is_damped, |entity, [a, b], [of_a, of_b]| {
        let Ok(damping) = dampings.get(entity) else { return };
        let yielding = [(&a, of_a), (&b, of_b)].map(|(body, inertia)| {
            if body.flags.is_kinematic() { &SolverBodyInertia::DUMMY } else { inertia }
        });

        let [ease_a, ease_b] = yielding.map(SolverBodyInertia::effective_inv_angular_inertia);
        let slip = b.angular_velocity - a.angular_velocity;
        let impulse = slip * share(damping.angular) * invert(ease_a + ease_b);
        a.angular_velocity += impulse * ease_a;
        b.angular_velocity -= impulse * ease_b;

        let [ease_a, ease_b] = yielding.map(SolverBodyInertia::effective_inv_mass);
        let slip = b.linear_velocity - a.linear_velocity;
        let impulse = slip * share(damping.linear) * (ease_a + ease_b).map(invert);
        a.linear_velocity += impulse * ease_a;
        b.linear_velocity -= impulse * ease_b;
    });
}

#[derive(Resource)]
pub(super) struct SystemsReplaced;

/// Removing a system builds the queries of its schedule, which must know by then what Tickback hides.
/// So this waits for the first tick.
pub(super) fn replace_systems(world: &mut World) -> Result {
    fn remove<J: Joint>(schedule: &mut Schedule, world: &mut World, has_motor: bool) -> Result {
        let policy = || ScheduleCleanupPolicy::RemoveSystemsOnly;
        schedule.remove_systems_in_set(xpbd::solve_xpbd_joint::<J>, world, policy())?;
        schedule.remove_systems_in_set(joint_damping::<J>, world, policy())?;
        if has_motor {
            schedule.remove_systems_in_set(xpbd::warm_start_xpbd_motors::<J>, world, policy())?;
        }
        Ok(())
    }

    world.insert_resource(SystemsReplaced);
    world.schedule_scope(SubstepSchedule, |world, schedule| {
        remove::<FixedJoint>(schedule, world, false)?;
        remove::<RevoluteJoint>(schedule, world, true)?;
        remove::<PrismaticJoint>(schedule, world, true)?;
        remove::<DistanceJoint>(schedule, world, false)?;
        let motors = (warm_start::<RevoluteJoint>, warm_start::<PrismaticJoint>);
        let joints = (
            solve::<FixedJoint>,
            solve::<RevoluteJoint>,
            solve::<PrismaticJoint>,
            solve::<DistanceJoint>,
        );
        schedule.add_systems(
            (
                // avian leaves open whether contacts or motors come first.
                motors
                    .chain()
                    .after(SubstepSolverSystems::WarmStart)
                    .before(SubstepSolverSystems::SolveConstraints),
                joints
                    .chain()
                    .after(XpbdSolverSystems::SolveConstraints)
                    .before(XpbdSolverSystems::SolveUserConstraints),
                damp.in_set(SubstepSolverSystems::Damping),
            )
                .ambiguous_with_all(),
        );
        Ok(())
    })
}
