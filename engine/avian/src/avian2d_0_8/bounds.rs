//! Surveys the enabled colliders: their boxes, their part in collisions, and whether they have moved.

use avian2d::collider_tree::{ColliderTreeProxyFlags, ColliderTreeType};
use avian2d::collision::collider::EnlargedAabb;
use avian2d::prelude::*;
use bevy::ecs::entity::EntityHashMap;
use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use tickback::bevy_0_20::prelude::*;

use super::digest::Digest;
use super::roster::Roster;

/// How the last step left a collider. If it differs now, the game has changed it.
#[derive(Component, Persist, Default, PartialEq)]
#[persist(name = "avian.footprint")]
pub(super) struct Footprint(Digest);

pub(super) struct Surveyed {
    pub entity: Entity,
    pub id: PersistentId,
    pub body: Option<Entity>,
    pub body_id: Option<PersistentId>,
    pub kind: ColliderTreeType,
    pub layers: CollisionLayers,
    pub flags: ColliderTreeProxyFlags,
    pub bounds: ColliderAabb,
    pub was_changed: bool,
    /// Whether its contacts may differ from those of the last step.
    pub is_active: bool,
    footprint: Digest,
}

/// The enabled colliders, in id order.
#[derive(Resource, Default)]
pub(super) struct Survey {
    colliders: Vec<Surveyed>,
    places: EntityHashMap<usize>,
}

impl Survey {
    pub fn iter(&self) -> impl Iterator<Item = &Surveyed> {
        self.colliders.iter()
    }

    pub fn by_id(&self, id: PersistentId) -> Option<&Surveyed> {
        self.colliders.get(self.colliders.binary_search_by_key(&id, |it| it.id).ok()?)
    }

    pub fn by_handle(&self, entity: Entity) -> Option<&Surveyed> {
        self.colliders.get(*self.places.get(&entity)?)
    }
}

pub(super) fn survey(
    mut survey: ResMut<Survey>,
    roster: Res<Roster>,
    mut colliders: Query<
        (
            (&Persistent, &Collider, &Position, &Rotation, &CollisionLayers, &Footprint),
            (Option<&ColliderOf>, Option<&CollisionMargin>, Option<&ActiveCollisionHooks>),
            (Has<Sensor>, Has<CollisionEventsEnabled>),
            (&mut ColliderAabb, &mut EnlargedAabb),
        ),
        Without<ColliderDisabled>,
    >,
    bodies: Query<(
        &Persistent,
        &RigidBody,
        Option<&CollisionMargin>,
        Has<RigidBodyDisabled>,
        Has<Sleeping>,
    )>,
    sweeping: Query<(
        &SpeculativeCcd,
        &Position,
        &Rotation,
        &ComputedCenterOfMass,
        &LinearVelocity,
        &AngularVelocity,
    )>,
    config: Res<NarrowPhaseConfig>,
    unit: Res<PhysicsLengthUnit>,
    time: Res<Time>,
) {
    let Survey { colliders: found, places } = &mut *survey;
    found.clear();
    places.clear();
    for &entity in &roster.colliders {
        let Ok((required, optional, (is_sensor, has_events), (mut tight, mut enlarged))) =
            colliders.get_mut(entity)
        else {
            continue;
        };
        let (id, collider, position, &rotation, &layers, last_footprint) = required;
        let (of, margin, hooks) = optional;
        let owner = of.and_then(|of| Some((of.body, bodies.get(of.body).ok()?)));
        let (body_id, kind, body_margin, is_disabled, is_asleep) = match owner {
            Some((_, (id, kind, margin, is_disabled, is_asleep))) => {
                (Some(id.id()), Some(*kind), margin, is_disabled, is_asleep)
            }
            // Its body is `Disabled`.
            None if of.is_some() => continue,
            None => (None, None, None, false, false),
        };
        let body = owner.map(|(body, _)| body);
        let is_awake = kind.is_some_and(|kind| !kind.is_static()) && !is_disabled && !is_asleep;

        let growth =
            unit.0 * config.contact_tolerance + margin.or(body_margin).map_or(0.0, |it| it.0);
        let at_rest = collider.aabb(position.0, rotation, growth);
        // avian pads these boxes to spare its trees, by an amount that depends on their history.
        let bounds = match body.and_then(|body| sweeping.get(body).ok()) {
            Some((ccd, origin, facing, center, linear, angular)) => {
                let arm = position.0 - (origin.0 + facing * center.0);
                let travel = (linear.0 + angular.0 * arm.perp()) * time.delta_secs();
                let end = position.0 + travel.clamp_length_max(ccd.max_distance.max(0.0));
                let turned = Rot2::radians(angular.0 * time.delta_secs()) * Rot2::from(rotation);
                collider.swept_aabb(position.0, rotation, end, turned, growth)
            }
            None => at_rest,
        };
        tight.set_if_neq(bounds);
        enlarged.set_if_neq(EnlargedAabb::new(bounds));

        let kind = ColliderTreeType::from_body(kind);
        let hooks = hooks.copied().unwrap_or_default();
        let flags = ColliderTreeProxyFlags::new(is_sensor, is_disabled, has_events, hooks);
        let footprint = Digest::default()
            .vector(position.0)
            .pair(rotation.cos, rotation.sin)
            .vector(at_rest.min)
            .vector(at_rest.max)
            .word(u64::from(layers.memberships.0) << 32 | u64::from(layers.filters.0))
            .word(u64::from(flags.bits()) << 2 | kind as u64)
            .word(body_id.map_or(0, PersistentId::to_bits));
        let was_changed = footprint != last_footprint.0;
        places.insert(entity, found.len());
        found.push(Surveyed {
            entity,
            id: id.id(),
            body,
            body_id,
            kind,
            layers,
            flags,
            bounds,
            was_changed,
            is_active: is_awake || was_changed,
            footprint,
        });
    }
}

/// A collider that is disabled leaves none, so that it counts as changed when it returns.
pub(super) fn leave_footprints(
    survey: Res<Survey>,
    mut footprints: Query<(Entity, &mut Footprint), Allow<Disabled>>,
) {
    for (entity, mut footprint) in &mut footprints {
        let left = survey.by_handle(entity).map(|it| it.footprint);
        footprint.set_if_neq(Footprint(left.unwrap_or_default()));
    }
}
