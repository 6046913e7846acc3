//! Hands avian's solver the bodies and the contacts of this step, and clears up after it.

use avian2d::dynamics::rigid_body::forces::AccumulatedLocalAcceleration;
use avian2d::dynamics::solver::constraint_graph::ConstraintGraph;
use avian2d::dynamics::solver::solver_body::{SolverBodies, SolverBodyIndex};
use avian2d::prelude::*;
use bevy::prelude::*;

use super::roster::Roster;

pub(super) fn list_solver_bodies(
    roster: Res<Roster>,
    bodies: Query<&RigidBody, (Without<Sleeping>, Without<RigidBodyDisabled>)>,
    mut indices: Query<(Entity, &mut SolverBodyIndex)>,
    mut solver: ResMut<SolverBodies>,
    mut commands: Commands,
) {
    solver.clear();
    for &body in &roster.bodies {
        if bodies.get(body).is_ok_and(|kind| !kind.is_static()) {
            let index = solver.push(body, default(), default());
            match indices.get_mut(body) {
                Ok((_, mut known)) => *known = index,
                Err(_) => _ = commands.entity(body).insert(index),
            }
        }
    }
    // avian follows an index without checking it, so a stale one must not survive.
    for (entity, index) in &indices {
        if solver.get_entity(*index) != Some(entity) {
            commands.entity(entity).remove::<SolverBodyIndex>();
        }
    }
}

/// A contact's colour is its turn in the solver, and depends on those that were coloured before it.
pub(super) fn colour_contacts(
    contacts: Res<ContactGraph>,
    awake: Query<(), With<SolverBodyIndex>>,
    mut constraints: ResMut<ConstraintGraph>,
    mut changes: ResMut<ContactStatusChangeQueue>,
) {
    changes.clear();
    constraints.clear();
    // The pairs of an island that has woken in this step are still among the sleeping ones.
    for pair in contacts.iter_active_touching().chain(contacts.iter_sleeping_touching()) {
        if pair.generates_constraints()
            && [pair.body1, pair.body2].into_iter().flatten().any(|body| awake.contains(body))
        {
            pair.manifolds.iter().for_each(|_| constraints.push_manifold(pair));
        }
    }
}

/// avian clears only those that have changed since its last step, and so misses one that was applied
/// before its body was `Disabled`, unless a restore has written it since.
pub(super) fn clear_local_forces(mut pending: Query<&mut AccumulatedLocalAcceleration>) {
    for mut acceleration in &mut pending {
        acceleration.set_if_neq(default());
    }
}
