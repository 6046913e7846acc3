//! Derives what colliders mean to their bodies: who owns them, their scale, mass and size.

use std::sync::Arc;

use avian2d::parry::shape::SharedShape;
use avian2d::physics_transform::PhysicsTransformConfig;
use avian2d::prelude::*;
use bevy::ecs::entity::EntityHashMap;
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::relationship::RelationshipTarget;
use bevy::prelude::*;

use super::frames::Frames;
use super::poses::AgreedPose;
use super::roster::{Mobility, Roster};
use super::saved::as_loaded;

/// What is costly to compute from a shape. It follows from the shape alone, so no restore spoils it.
#[derive(Component, Default)]
pub(super) struct ShapeCache(Option<Measured>);

struct Measured {
    /// Holding them keeps their addresses from being reused, and their contents from changing.
    shapes: [SharedShape; 2],
    density: ColliderDensity,
    mass: ColliderMassProperties,
    thickness: f32,
}

impl ShapeCache {
    fn measure(&mut self, collider: &mut Mut<Collider>, density: ColliderDensity) -> &Measured {
        let is_current = |known: &Measured| {
            known.density == density
                && Arc::ptr_eq(&known.shapes[0].0, &collider.shape().0)
                && Arc::ptr_eq(&known.shapes[1].0, &collider.shape_scaled().0)
        };
        self.0.take_if(|known| !is_current(known));
        self.0.get_or_insert_with(|| {
            // A shape holds more than is saved, such as normals and a tree, and their bits depend on
            // how it was made. So every shape is made as a load makes it.
            if let Some(loaded) = as_loaded(collider) {
                **collider = loaded;
            }
            Measured {
                shapes: [collider.shape().clone(), collider.shape_scaled().clone()],
                density,
                mass: collider.mass_properties(density.0).into(),
                thickness: collider.ccd_thickness(),
            }
        })
    }
}

type Shaped = (
    &'static mut Collider,
    &'static ColliderDensity,
    &'static mut ShapeCache,
    &'static mut ColliderMassProperties,
    &'static mut ColliderTransform,
);

fn fit(shaped: &mut Query<Shaped>, entity: Entity, frames: &Frames, is_scaled: bool) {
    let Ok((mut collider, density, mut cache, mut mass, mut place)) = shaped.get_mut(entity) else {
        return;
    };
    place.set_if_neq(frames.attachment(entity).1);
    if is_scaled && collider.scale() != place.scale {
        collider.set_scale(place.scale, super::saved::SCALING_DETAIL);
    }
    *mass = cache.measure(&mut collider, *density).mass;
}

/// Gives a new entity its pose and its mass at once, so that it can be pushed before its first step.
pub(super) fn welcome(
    added: On<Add<AgreedPose>>,
    config: Res<PhysicsTransformConfig>,
    frames: Frames,
    mut posed: Query<(&mut Position, &mut Rotation, &mut AgreedPose, Option<&RigidBody>)>,
    mut masses: ParamSet<(Query<Shaped>, MassPropertyHelper)>,
    mut commands: Commands,
) {
    let entity = added.entity;
    let Ok((mut position, mut rotation, mut agreed, body)) = posed.get_mut(entity) else { return };
    if !agreed.is_new() {
        return;
    }
    *agreed = AgreedPose::start(&mut position, &mut rotation, frames.world_pose(entity));
    fit(&mut masses.p0(), entity, &frames, config.transform_to_collider_scale);
    masses.p1().update_mass_properties(entity);
    if body.is_some_and(|body| !body.is_static()) {
        commands.entity(entity).try_insert_if_new(Mobility::default());
    }
}

pub(super) fn attach(
    roster: Res<Roster>,
    frames: Frames,
    owners: Query<&ColliderOf>,
    former: Query<Entity, (With<ColliderTransform>, Without<Collider>)>,
    mut commands: Commands,
) {
    for entity in &former {
        commands.entity(entity).remove::<(ColliderOf, ColliderTransform, ColliderMarker)>();
    }
    for &collider in &roster.colliders {
        let body = frames.attachment(collider).0;
        if body != owners.get(collider).ok().map(|of| of.body) {
            match body {
                Some(body) => commands.entity(collider).insert(ColliderOf { body }),
                None => commands.entity(collider).remove::<ColliderOf>(),
            };
        }
    }
}

/// avian's hooks list a body's colliders in the order of their coming, which sweeps depend on.
pub(super) fn list_by_body(
    roster: Res<Roster>,
    owners: Query<&ColliderOf>,
    mut lists: Query<(Entity, &mut RigidBodyColliders), Allow<Disabled>>,
    mut commands: Commands,
) {
    for (_, mut list) in &mut lists {
        list.bypass_change_detection().collection_mut_risky().clear();
    }
    let mut missing = EntityHashMap::<Vec<Entity>>::default();
    for &collider in &roster.colliders {
        let Ok(&ColliderOf { body }) = owners.get(collider) else { continue };
        match lists.get_mut(body) {
            Ok((_, mut list)) => {
                list.bypass_change_detection().collection_mut_risky().push(collider)
            }
            Err(_) => missing.entry(body).or_default().push(collider),
        }
    }
    for (body, list) in missing {
        commands.entity(body).insert(RigidBodyColliders::from_collection_risky(list));
    }
    for (body, _) in lists.iter().filter(|(_, list)| list.is_empty()) {
        commands.entity(body).remove::<RigidBodyColliders>();
    }
}

/// Bevy despawns all that the list names, and that may include a collider that has since left. Those
/// that still belong to the body are its children, and go anyway.
pub(super) fn spare_former_colliders(
    despawned: On<Despawn<RigidBodyColliders>>,
    mut lists: Query<&mut RigidBodyColliders, Allow<Disabled>>,
) {
    if let Ok(mut list) = lists.get_mut(despawned.entity) {
        list.collection_mut_risky().clear();
    }
}

pub(super) fn fit_shapes(
    roster: Res<Roster>,
    config: Res<PhysicsTransformConfig>,
    frames: Frames,
    mut shaped: Query<Shaped>,
) {
    for &entity in &roster.colliders {
        fit(&mut shaped, entity, &frames, config.transform_to_collider_scale);
    }
}

pub(super) fn weigh_bodies(roster: Res<Roster>, mut masses: MassPropertyHelper) {
    roster.bodies.iter().for_each(|body| masses.update_mass_properties(*body));
}

pub(super) fn measure_bodies(
    mut bodies: Query<(&mut BodySizeMetrics, &ComputedCenterOfMass, Option<&RigidBodyColliders>)>,
    colliders: Query<(&Collider, &ColliderTransform, &ShapeCache)>,
) {
    for (mut metrics, center, list) in &mut bodies {
        let mut size = BodySizeMetrics::default();
        for (collider, place, cache) in
            list.into_iter().flatten().filter_map(|it| colliders.get(it).ok())
        {
            let reach = collider.max_distance_to_point(center.0 - place.translation);
            size.sweep_radius = size.sweep_radius.max(reach);
            if let Some(measured) = &cache.0 {
                size.ccd_thickness = size.ccd_thickness.min(measured.thickness);
            }
        }
        *metrics = size;
    }
}
