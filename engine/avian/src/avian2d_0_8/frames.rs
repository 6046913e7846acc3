//! Where an entity is by its `Transform`s. `GlobalTransform` is not saved, so it is never read.

use avian2d::prelude::*;
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;

#[derive(SystemParam)]
pub(super) struct Frames<'w, 's> {
    nodes: Query<
        'w,
        's,
        (Option<&'static Transform>, Option<&'static ChildOf>, Has<RigidBody>),
        Allow<Disabled>,
    >,
}

impl Frames<'_, '_> {
    /// The entity and then its ancestors, each with its transform and whether it is a body.
    fn lineage(&self, entity: Entity) -> impl Iterator<Item = (Entity, Transform, bool)> {
        let mut next = Some(entity);
        std::iter::from_fn(move || {
            let entity = next?;
            let (transform, parent, is_body) = self.nodes.get(entity).ok()?;
            next = parent.map(ChildOf::parent);
            Some((entity, transform.copied().unwrap_or_default(), is_body))
        })
    }

    pub fn depth(&self, entity: Entity) -> usize {
        self.lineage(entity).count()
    }

    /// The frame in which the entity's `Transform` is given, unless that is the world's.
    pub fn of_parent(&self, entity: Entity) -> Option<GlobalTransform> {
        compose(self.lineage(entity).skip(1))
    }

    pub fn world_pose(&self, entity: Entity) -> (Position, Rotation) {
        let frame = compose(self.lineage(entity)).unwrap_or_default().affine();
        // Bevy reads a mirrored frame as a negative scale along x.
        let axis = frame.matrix3.x_axis.truncate() * frame.matrix3.determinant().signum();
        let Vec2 { x: cos, y: sin } = axis.normalize_or(Vec2::X);
        (Position(frame.translation.truncate()), Rotation { cos, sin })
    }

    /// The nearest body at or above a collider, and the collider's place on it.
    pub fn attachment(&self, collider: Entity) -> (Option<Entity>, ColliderTransform) {
        let (mut body, mut place) = (None, ColliderTransform::default());
        for (entity, transform, is_body) in self.lineage(collider) {
            body = body.or(is_body.then_some(entity));
            let scale = transform.scale.truncate();
            place.scale *= scale;
            if body.is_some() {
                place.translation *= scale;
            } else {
                let step = ColliderTransform::from(transform);
                place.translation = step.transform_point(place.translation);
                place.rotation = step.rotation * place.rotation;
            }
        }
        (body, place)
    }
}

fn compose(lineage: impl Iterator<Item = (Entity, Transform, bool)>) -> Option<GlobalTransform> {
    lineage
        .map(|(_, transform, _)| GlobalTransform::from(transform))
        .reduce(|inner, outer| outer * inner)
}
