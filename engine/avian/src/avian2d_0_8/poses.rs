//! Keeps `Position` and `Rotation` in step with `Transform`.

use avian2d::physics_transform::PhysicsTransformConfig;
use avian2d::prelude::*;
use bevy::prelude::*;
use tickback::Persist;

use super::frames::Frames;
use super::roster::Roster;
use super::saved::RotationDef;

/// Both sides as they were when they last agreed. The side that differs from it has been moved.
#[derive(Component, Persist, Clone, Copy, PartialEq)]
#[persist(name = "avian.agreed_pose")]
pub(super) struct AgreedPose {
    position: Vec2,
    #[persist(with = RotationDef)]
    rotation: Rotation,
    transform_position: Vec2,
    #[persist(with = RotationDef)]
    transform_rotation: Rotation,
}

impl Default for AgreedPose {
    fn default() -> Self {
        Self::between(NOWHERE, NOWHERE)
    }
}

type Pose = (Position, Rotation);

const NOWHERE: Pose = (Position::PLACEHOLDER, Rotation::PLACEHOLDER);

impl AgreedPose {
    fn between(physics: Pose, transform: Pose) -> Self {
        Self {
            position: physics.0.0,
            rotation: physics.1,
            transform_position: transform.0.0,
            transform_rotation: transform.1,
        }
    }

    /// Whether the entity has just been spawned. One that a restore brings back is not new.
    pub fn is_new(&self) -> bool {
        *self == Self::default()
    }

    /// Fills in what a spawn has left open. A pose that it did give wins over the `Transform`.
    pub fn start(position: &mut Position, rotation: &mut Rotation, transform: Pose) -> Self {
        if *position == NOWHERE.0 {
            *position = transform.0;
        }
        if *rotation == NOWHERE.1 {
            *rotation = transform.1;
        }
        Self::between(transform, transform)
    }
}

/// Follows a `Transform` that the game has moved, unless it has also set the physical side.
pub(super) fn read_transforms(
    roster: Res<Roster>,
    config: Res<PhysicsTransformConfig>,
    frames: Frames,
    mut posed: Query<
        (&mut Position, &mut Rotation, &mut AgreedPose),
        Or<(With<RigidBody>, Without<ColliderOf>)>,
    >,
) {
    if !config.transform_to_position {
        return;
    }
    for &entity in &roster.all {
        let Ok((mut position, mut rotation, mut agreed)) = posed.get_mut(entity) else { continue };
        let (at, facing) = frames.world_pose(entity);
        if at.0 != agreed.transform_position {
            agreed.transform_position = at.0;
            if position.0 == agreed.position {
                (*position, agreed.position) = (at, at.0);
            }
        }
        if facing != agreed.transform_rotation {
            agreed.transform_rotation = facing;
            if *rotation == agreed.rotation {
                (*rotation, agreed.rotation) = (facing, facing);
            }
        }
    }
}

pub(super) fn place_child_colliders(
    bodies: Query<(&Position, &Rotation), With<RigidBody>>,
    mut children: Query<
        (&ColliderOf, &ColliderTransform, &mut Position, &mut Rotation, &mut AgreedPose),
        Without<RigidBody>,
    >,
) {
    for (of, place, mut position, mut rotation, mut agreed) in &mut children {
        let Ok((origin, &turn)) = bodies.get(of.body) else { continue };
        position.set_if_neq(Position(origin.0 + turn * place.translation));
        rotation.set_if_neq((Rot2::from(turn) * place.rotation).into());
        // Should it leave its body, it goes where its `Transform` then says.
        agreed.set_if_neq(AgreedPose::between((*position, *rotation), NOWHERE));
    }
}

pub(super) fn write_transforms(
    roster: Res<Roster>,
    config: Res<PhysicsTransformConfig>,
    mut posed: Query<(&Position, &Rotation, &mut AgreedPose)>,
    mut frames: ParamSet<(Frames, Query<&mut Transform>)>,
) {
    if !config.position_to_transform {
        for (position, rotation, mut agreed) in &mut posed {
            agreed.set_if_neq(AgreedPose { position: position.0, rotation: *rotation, ..*agreed });
        }
        return;
    }
    let has_moved = |entity: &&Entity| {
        posed.get(**entity).is_ok_and(|(position, rotation, agreed)| {
            position.0 != agreed.position || *rotation != agreed.rotation
        })
    };
    let hierarchy = frames.p0();
    let mut moved: Vec<_> =
        roster.all.iter().filter(has_moved).map(|it| (hierarchy.depth(*it), *it)).collect();
    // A child is placed in its parent's new frame.
    moved.sort_by_key(|(depth, _)| *depth);

    for (_, entity) in moved {
        let Ok((&position, &rotation, mut agreed)) = posed.get_mut(entity) else { continue };
        let parent = frames.p0().of_parent(entity);
        if let Ok(mut transform) = frames.p1().get_mut(entity) {
            let mut wanted =
                Transform::from_translation(position.extend(0.0)).with_rotation(rotation.into());
            if let Some(parent) = parent {
                wanted = GlobalTransform::from(wanted).reparented_to(&parent);
            }
            transform.translation = wanted.translation.with_z(transform.translation.z);
            transform.rotation = wanted.rotation;
        }
        *agreed = AgreedPose::between((position, rotation), frames.p0().world_pose(entity));
    }
}
