//! The components of bodies and colliders.

use avian2d::dynamics::integrator::VelocityIntegrationData;
use avian2d::dynamics::rigid_body::forces::AccumulatedLocalAcceleration;
use avian2d::prelude::*;
use bevy::prelude::*;
use tickback::{Adapter, Persist, Saved, ValueError};

use super::{Builder, RotationDef, require, simple};

pub(super) fn register(schema: Builder) -> Builder {
    simple! { schema.component_as:
        "avian.position" Position(Vec2),
        "avian.linear_velocity" LinearVelocity(Vec2),
        "avian.angular_velocity" AngularVelocity(f32),
        "avian.max_linear_speed" MaxLinearSpeed(f32),
        "avian.max_angular_speed" MaxAngularSpeed(f32),
        "avian.linear_damping" LinearDamping(f32),
        "avian.angular_damping" AngularDamping(f32),
        "avian.gravity_scale" GravityScale(f32),
        "avian.dominance" Dominance(i8),
        "avian.rigid_body_disabled" RigidBodyDisabled,
        "avian.custom_position_integration" CustomPositionIntegration,
        "avian.custom_velocity_integration" CustomVelocityIntegration,
        "avian.constant_force" ConstantForce(Vec2),
        "avian.constant_torque" ConstantTorque(f32),
        "avian.constant_local_force" ConstantLocalForce(Vec2),
        "avian.constant_linear_acceleration" ConstantLinearAcceleration(Vec2),
        "avian.constant_angular_acceleration" ConstantAngularAcceleration(f32),
        "avian.constant_local_linear_acceleration" ConstantLocalLinearAcceleration(Vec2),
        "avian.mass" Mass(f32),
        "avian.angular_inertia" AngularInertia(f32),
        "avian.center_of_mass" CenterOfMass(Vec2),
        "avian.computed_center_of_mass" ComputedCenterOfMass(Vec2),
        "avian.no_auto_mass" NoAutoMass,
        "avian.no_auto_angular_inertia" NoAutoAngularInertia,
        "avian.no_auto_center_of_mass" NoAutoCenterOfMass,
        "avian.sleeping" Sleeping,
        "avian.sleeping_disabled" SleepingDisabled,
        "avian.sleep_timer" SleepTimer(f32),
        "avian.collider_density" ColliderDensity(f32),
        "avian.collider_disabled" ColliderDisabled,
        "avian.collision_margin" CollisionMargin(f32),
        "avian.collision_events_enabled" CollisionEventsEnabled,
        "avian.sensor" Sensor,
    }
    schema
        .component_as(Saved::<RigidBody>::with::<RigidBodyDef>("avian.rigid_body"))
        .component_as(Saved::<Rotation>::with::<RotationDef>("avian.rotation"))
        .component_as(Saved::<SleepThreshold>::with::<ThresholdDef>("avian.sleep_threshold"))
        .component_as(Saved::<Friction>::with::<FrictionDef>("avian.friction"))
        .component_as(Saved::<Restitution>::with::<RestitutionDef>("avian.restitution"))
        .component_as(Saved::<CollisionLayers>::with::<LayersDef>("avian.collision_layers"))
        .component_as(Saved::<SweptCcd>::with::<SweptDef>("avian.swept_ccd"))
        .component_as(Saved::<SpeculativeCcd>::with::<SpeculativeDef>("avian.speculative_ccd"))
        .component_as(Saved::<VelocityIntegrationData>::with::<PendingDef>("avian.pending_forces"))
        .component_as(Saved::<AccumulatedLocalAcceleration>::with::<PendingLocalDef>(
            "avian.pending_local_forces",
        ))
        .component_as(Saved::with::<InverseMass>("avian.inverse_mass"))
        .component_as(Saved::with::<InverseInertia>("avian.inverse_angular_inertia"))
        .component_as(Saved::with::<AxisBits>("avian.locked_axes"))
        .component_as(Saved::with::<HookBits>("avian.active_collision_hooks"))
        .component_as(Saved::with::<ListsCollisions>("avian.colliding_entities"))
}

#[derive(Persist)]
#[persist(remote = RigidBody)]
enum RigidBodyDef {
    Dynamic,
    Static,
    Kinematic,
}

#[derive(Persist)]
#[persist(remote = SleepThreshold)]
struct ThresholdDef {
    linear: f32,
    angular: f32,
}

#[derive(Persist)]
#[persist(remote = CoefficientCombine)]
enum CombineDef {
    Average,
    GeometricMean,
    Min,
    Multiply,
    Max,
}

#[derive(Persist)]
#[persist(remote = Friction)]
pub(super) struct FrictionDef {
    dynamic_coefficient: f32,
    static_coefficient: f32,
    #[persist(with = CombineDef)]
    combine_rule: CoefficientCombine,
}

#[derive(Persist)]
#[persist(remote = Restitution)]
pub(super) struct RestitutionDef {
    coefficient: f32,
    #[persist(with = CombineDef)]
    combine_rule: CoefficientCombine,
}

#[derive(Persist)]
#[persist(remote = LayerMask)]
struct MaskDef(u32);

#[derive(Persist)]
#[persist(remote = CollisionLayers)]
struct LayersDef {
    #[persist(with = MaskDef)]
    memberships: LayerMask,
    #[persist(with = MaskDef)]
    filters: LayerMask,
}

#[derive(Persist)]
#[persist(remote = SweepMode)]
enum SweepModeDef {
    Linear,
    NonLinear,
}

#[derive(Persist)]
#[persist(remote = SweptCcd)]
struct SweptDef {
    #[persist(with = FilterBits)]
    filter: CcdFilter,
    #[persist(with = SweepModeDef)]
    mode: SweepMode,
    threshold: f32,
}

#[derive(Persist)]
#[persist(remote = SpeculativeCcd)]
struct SpeculativeDef {
    max_distance: f32,
}

/// Forces that are applied after a step wait here for the next.
#[derive(Persist)]
#[persist(remote = VelocityIntegrationData)]
struct PendingDef {
    linear_increment: Vec2,
    angular_increment: f32,
    linear_damping_rhs: f32,
    angular_damping_rhs: f32,
}

#[derive(Persist)]
#[persist(remote = AccumulatedLocalAcceleration)]
struct PendingLocalDef {
    linear: Vec2,
}

macro_rules! adapt_bits {
    ($($adapter:ident: $ty:ty, $save:ident, $load:ident;)*) => {$(
        struct $adapter;

        impl Adapter for $adapter {
            type Value = $ty;
            type Saved = u8;

            fn save(flags: &$ty) -> u8 {
                flags.$save()
            }

            fn load(bits: u8) -> $ty {
                <$ty>::$load(bits)
            }
        }
    )*};
}

adapt_bits! {
    AxisBits: LockedAxes, to_bits, from_bits;
    HookBits: ActiveCollisionHooks, bits, from_bits_retain;
    FilterBits: CcdFilter, bits, from_bits_retain;
}

/// avian keeps the inverse, and inverting twice would round.
macro_rules! adapt_inverse {
    ($($adapter:ident: $ty:ty;)*) => {$(
        struct $adapter;

        impl Adapter for $adapter {
            type Value = $ty;
            type Saved = f32;

            fn save(value: &$ty) -> f32 {
                value.inverse()
            }

            fn load(inverse: f32) -> $ty {
                <$ty>::from_inverse(inverse)
            }

            fn check(inverse: &f32) -> Result<(), ValueError> {
                require(*inverse >= 0.0, "it is negative or not a number")
            }
        }
    )*};
}

adapt_inverse! {
    InverseMass: ComputedMass;
    InverseInertia: ComputedAngularInertia;
}

/// The set itself follows from the contacts.
struct ListsCollisions;

impl Adapter for ListsCollisions {
    type Value = CollidingEntities;
    type Saved = ();

    fn save(_: &CollidingEntities) {}

    fn load((): ()) -> CollidingEntities {
        CollidingEntities::default()
    }
}
