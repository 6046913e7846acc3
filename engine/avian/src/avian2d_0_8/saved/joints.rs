//! Joints, with the impulses that start their motors.

use std::marker::PhantomData;

use avian2d::dynamics::solver::xpbd::XpbdConstraintSolverData;
use avian2d::dynamics::solver::xpbd::joints::{PrismaticJointSolverData, RevoluteJointSolverData};
use avian2d::prelude::*;
use bevy::prelude::*;
use tickback::{Adapter, Persist, Saved};

use super::{Builder, Rot2Def, simple};

pub(super) fn register(schema: Builder) -> Builder {
    simple! { schema.component_as:
        "avian.joint_disabled" JointDisabled,
        "avian.joint_collision_disabled" JointCollisionDisabled,
    }
    schema
        .component_as(Saved::<FixedJoint>::with::<FixedDef>("avian.fixed_joint"))
        .component_as(Saved::<RevoluteJoint>::with::<RevoluteDef>("avian.revolute_joint"))
        .component_as(Saved::<PrismaticJoint>::with::<PrismaticDef>("avian.prismatic_joint"))
        .component_as(Saved::<DistanceJoint>::with::<DistanceDef>("avian.distance_joint"))
        .component_as(Saved::<JointDamping>::with::<DampingDef>("avian.joint_damping"))
        .component_as(Saved::with::<Reactions>("avian.joint_forces"))
        .component_as(Saved::with::<MotorImpulse<RevoluteJointSolverData>>("avian.revolute_motor"))
        .component_as(Saved::with::<MotorImpulse<PrismaticJointSolverData>>(
            "avian.prismatic_motor",
        ))
}

#[derive(Persist)]
#[persist(remote = FixedJoint)]
struct FixedDef {
    body1: Entity,
    body2: Entity,
    #[persist(with = FrameDef)]
    frame1: JointFrame,
    #[persist(with = FrameDef)]
    frame2: JointFrame,
    point_compliance: f32,
    angle_compliance: f32,
}

#[derive(Persist)]
#[persist(remote = RevoluteJoint)]
struct RevoluteDef {
    body1: Entity,
    body2: Entity,
    #[persist(with = FrameDef)]
    frame1: JointFrame,
    #[persist(with = FrameDef)]
    frame2: JointFrame,
    #[persist(with = Option<AngleLimitDef>)]
    angle_limit: Option<AngleLimit>,
    point_compliance: f32,
    limit_compliance: f32,
    #[persist(with = AngularMotorDef)]
    motor: AngularMotor,
}

#[derive(Persist)]
#[persist(remote = PrismaticJoint)]
struct PrismaticDef {
    body1: Entity,
    body2: Entity,
    #[persist(with = FrameDef)]
    frame1: JointFrame,
    #[persist(with = FrameDef)]
    frame2: JointFrame,
    slider_axis: Vec2,
    #[persist(with = Option<DistanceLimitDef>)]
    limits: Option<DistanceLimit>,
    align_compliance: f32,
    angle_compliance: f32,
    limit_compliance: f32,
    #[persist(with = LinearMotorDef)]
    motor: LinearMotor,
}

#[derive(Persist)]
#[persist(remote = DistanceJoint)]
struct DistanceDef {
    body1: Entity,
    body2: Entity,
    #[persist(with = AnchorDef)]
    anchor1: JointAnchor,
    #[persist(with = AnchorDef)]
    anchor2: JointAnchor,
    #[persist(with = DistanceLimitDef)]
    limits: DistanceLimit,
    compliance: f32,
}

#[derive(Persist)]
#[persist(remote = JointFrame)]
struct FrameDef {
    #[persist(with = AnchorDef)]
    anchor: JointAnchor,
    #[persist(with = BasisDef)]
    basis: JointBasis,
}

#[derive(Persist)]
#[persist(remote = JointAnchor)]
enum AnchorDef {
    Local(Vec2),
    FromGlobal(Vec2),
}

#[derive(Persist)]
#[persist(remote = JointBasis)]
enum BasisDef {
    Local(#[persist(with = Rot2Def)] Rot2),
    FromGlobal(#[persist(with = Rot2Def)] Rot2),
}

#[derive(Persist)]
#[persist(remote = AngleLimit)]
struct AngleLimitDef {
    min: f32,
    max: f32,
}

#[derive(Persist)]
#[persist(remote = DistanceLimit)]
struct DistanceLimitDef {
    min: f32,
    max: f32,
}

#[derive(Persist)]
#[persist(remote = MotorModel)]
enum MotorModelDef {
    SpringDamper { frequency: f32, damping_ratio: f32 },
    ForceBased { stiffness: f32, damping: f32 },
    AccelerationBased { stiffness: f32, damping: f32 },
}

#[derive(Persist)]
#[persist(remote = AngularMotor)]
struct AngularMotorDef {
    enabled: bool,
    target_velocity: f32,
    target_position: f32,
    max_torque: f32,
    #[persist(with = MotorModelDef)]
    motor_model: MotorModel,
}

#[derive(Persist)]
#[persist(remote = LinearMotor)]
struct LinearMotorDef {
    enabled: bool,
    target_velocity: f32,
    target_position: f32,
    max_force: f32,
    #[persist(with = MotorModelDef)]
    motor_model: MotorModel,
}

#[derive(Persist)]
#[persist(remote = JointDamping)]
struct DampingDef {
    linear: f32,
    angular: f32,
}

#[derive(Persist)]
struct Reactions {
    force: Vec2,
    torque: f32,
    motor_force: f32,
}

impl Adapter for Reactions {
    type Value = JointForces;
    type Saved = Self;

    fn save(forces: &JointForces) -> Self {
        Self { force: forces.force(), torque: forces.torque(), motor_force: forces.motor_force() }
    }

    fn load(saved: Self) -> JointForces {
        let mut forces = JointForces::new();
        forces.set_force(saved.force);
        forces.set_torque(saved.torque);
        forces.set_motor_force(saved.motor_force);
        forces
    }
}

/// Each step overwrites the rest of a joint's solver data before it reads any.
struct MotorImpulse<D>(PhantomData<D>);

impl<D: XpbdConstraintSolverData + Struct + Default> Adapter for MotorImpulse<D> {
    type Value = D;
    type Saved = f32;

    fn save(data: &D) -> f32 {
        data.total_motor_lagrange()
    }

    fn load(impulse: f32) -> D {
        let mut data = D::default();
        // The field has no setter.
        *data.get_field_mut("total_motor_lagrange").expect("avian 0.8 has this field") = impulse;
        data
    }
}
