//! Tells the game of collisions that start and end.

use avian2d::prelude::*;
use bevy::prelude::*;
use tickback::bevy_0_20::CurrentStep;
use tickback::bevy_0_20::prelude::*;
use tickback::rollback::Effect;

use super::bounds::Survey;
use super::contacts::Upheaval;
use super::saved::Contacts;

/// Two colliders have started or stopped touching, and one has `CollisionEventsEnabled`.
///
/// As an [`Effect`], it is known by its colliders and by whether it is a start.
#[derive(Persist, Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[persist(name = "avian.collision_event")]
pub struct CollisionEvent {
    is_start: bool,
    colliders: [PersistentId; 2],
    bodies: [Option<PersistentId>; 2],
}

impl CollisionEvent {
    fn new(
        is_start: bool,
        mut colliders: [PersistentId; 2],
        mut bodies: [Option<PersistentId>; 2],
    ) -> Self {
        // A resimulation may find the pair from its other side, and it is still the same effect.
        if colliders[0] > colliders[1] {
            colliders.reverse();
            bodies.reverse();
        }
        Self { is_start, colliders, bodies }
    }

    /// Whether they have started touching, and not stopped.
    pub const fn is_start(&self) -> bool {
        self.is_start
    }

    /// The colliders, the lower id first. At an end, they may have been despawned.
    pub const fn colliders(&self) -> [PersistentId; 2] {
        self.colliders
    }

    /// The body of each of the [`colliders`](Self::colliders), if it has one.
    pub const fn bodies(&self) -> [Option<PersistentId>; 2] {
        self.bodies
    }
}

impl Effect for CollisionEvent {
    type Key = (bool, [PersistentId; 2]);

    fn key(&self) -> Self::Key {
        (self.is_start, self.colliders)
    }
}

/// The collisions that started and ended in the latest step.
///
/// It is saved. So a system that runs once a tick sees each event once: in the same tick if it runs
/// after the step, and in the next if it runs before.
#[derive(Resource, Persist, Debug, Default)]
#[persist(name = "avian.collision_events")]
pub struct CollisionEvents(Vec<CollisionEvent>);

impl CollisionEvents {
    /// The ends and then the starts, in the same order on every peer.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = CollisionEvent> {
        self.0.iter().copied()
    }
}

pub(super) fn forget_events(mut events: ResMut<CollisionEvents>) {
    events.0.clear();
}

/// A restore brings back neither these nor their readers' places, so none may outlive its tick.
pub(super) fn forget_messages(
    mut starts: ResMut<Messages<CollisionStart>>,
    mut ends: ResMut<Messages<CollisionEnd>>,
) {
    starts.clear();
    ends.clear();
}

pub(super) fn report(
    survey: Res<Survey>,
    contacts: Res<Contacts>,
    upheaval: Res<Upheaval>,
    ids: Ids,
    starts: Res<Messages<CollisionStart>>,
    mut ends: ResMut<Messages<CollisionEnd>>,
    mut events: ResMut<CollisionEvents>,
) {
    let by_ids = |is_start, a, b| {
        let (a, b) = (survey.by_handle(a)?, survey.by_handle(b)?);
        Some(CollisionEvent::new(is_start, [a.id, b.id], [a.body_id, b.body_id]))
    };
    let parted = ends.iter_current_update_messages();
    events.0.extend(parted.filter_map(|it| by_ids(false, it.collider1, it.collider2)));

    // A dead handle differs between peers, and a revived entity has left its old one behind.
    let handle = |id| ids.entity(id).unwrap_or(Entity::PLACEHOLDER);
    for contact in upheaval.broken.iter().map(|at| &contacts.0[*at]).filter(|it| it.has_events) {
        events.0.push(CollisionEvent::new(false, contact.colliders, contact.bodies));
        let [collider1, collider2] = contact.colliders.map(handle);
        let [body1, body2] = contact.bodies.map(|body| body.map(handle));
        ends.write(CollisionEnd { collider1, collider2, body1, body2 });
    }

    let met = starts.iter_current_update_messages();
    events.0.extend(met.filter_map(|it| by_ids(true, it.collider1, it.collider2)));
}

/// There is no `CurrentStep` until a driver has run.
pub(super) fn emit<I: Send + Sync + 'static, E: From<CollisionEvent> + Send + Sync + 'static>(
    events: Res<CollisionEvents>,
    step: Option<ResMut<CurrentStep<I, E>>>,
) {
    if let Some(mut step) = step {
        events.iter().for_each(|event| step.emit(event.into()));
    }
}
