//! avian's resources that a game may change, and on which peers must agree.

use std::time::Duration;

use avian2d::dynamics::solver::SolverConfig;
use avian2d::physics_transform::PhysicsTransformConfig;
use avian2d::prelude::*;
use bevy::prelude::*;
use tickback::{Adapter, Persist, Saved, ValueError};

use super::bodies::{FrictionDef, RestitutionDef};
use super::{Builder, require, simple};

pub(super) fn register(schema: Builder) -> Builder {
    simple! { schema.resource_as:
        "avian.gravity" Gravity(Vec2),
        "avian.length_unit" PhysicsLengthUnit(f32),
        "avian.time_to_sleep" TimeToSleep(f32),
    }
    schema
        .resource_as(Saved::<DefaultFriction>::with::<DefaultFrictionDef>("avian.default_friction"))
        .resource_as(Saved::<DefaultRestitution>::with::<DefaultRestitutionDef>(
            "avian.default_restitution",
        ))
        .resource_as(Saved::<SolverConfig>::with::<SolverDef>("avian.solver_config"))
        .resource_as(Saved::<NarrowPhaseConfig>::with::<NarrowDef>("avian.narrow_phase_config"))
        .resource_as(Saved::<PhysicsTransformConfig>::with::<SyncDef>("avian.transform_config"))
        .resource_as(Saved::with::<SubstepNumber>("avian.substep_count"))
        .resource_as(Saved::with::<Clock>("avian.time"))
}

#[derive(Persist)]
#[persist(remote = DefaultFriction)]
struct DefaultFrictionDef(#[persist(with = FrictionDef)] Friction);

#[derive(Persist)]
#[persist(remote = DefaultRestitution)]
struct DefaultRestitutionDef(#[persist(with = RestitutionDef)] Restitution);

#[derive(Persist)]
#[persist(remote = SolverConfig)]
struct SolverDef {
    contact_damping_ratio: f32,
    contact_frequency_factor: f32,
    max_overlap_solve_speed: f32,
    warm_start_coefficient: f32,
    restitution_threshold: f32,
    restitution_iterations: usize,
}

#[derive(Persist)]
#[persist(remote = NarrowPhaseConfig)]
struct NarrowDef {
    contact_tolerance: f32,
    recycle_distance: f32,
    recycle_angle: f32,
    match_contacts: bool,
}

#[derive(Persist)]
#[persist(remote = PhysicsTransformConfig)]
struct SyncDef {
    propagate_before_physics: bool,
    transform_to_position: bool,
    position_to_transform: bool,
    transform_to_collider_scale: bool,
}

struct SubstepNumber;

impl Adapter for SubstepNumber {
    type Value = SubstepCount;
    type Saved = u32;

    fn save(count: &SubstepCount) -> u32 {
        count.0
    }

    fn load(count: u32) -> SubstepCount {
        SubstepCount(count)
    }

    fn check(count: &u32) -> Result<(), ValueError> {
        require(*count > 0, "a step needs a substep")
    }
}

#[derive(Persist)]
struct Clock {
    elapsed: Duration,
    delta: Duration,
    speed: f64,
    is_paused: bool,
}

impl Adapter for Clock {
    type Value = Time<Physics>;
    type Saved = Self;

    fn save(time: &Time<Physics>) -> Self {
        Self {
            elapsed: time.elapsed(),
            delta: time.delta(),
            speed: time.relative_speed_f64(),
            is_paused: time.is_paused(),
        }
    }

    fn load(saved: Self) -> Time<Physics> {
        let mut time = Time::<Physics>::default().with_relative_speed_f64(saved.speed);
        time.advance_by(saved.elapsed - saved.delta);
        time.advance_by(saved.delta);
        if saved.is_paused {
            time.pause();
        }
        time
    }

    fn check(saved: &Self) -> Result<(), ValueError> {
        require(saved.delta <= saved.elapsed, "the last step is longer than all together")?;
        require(
            saved.speed.is_finite() && saved.speed >= 0.0,
            "the speed is negative or not finite",
        )
    }
}
