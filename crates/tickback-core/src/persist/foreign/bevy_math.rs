//! Bevy's directions, rotations and isometries.

use bevy_math::{
    CompassOctant, CompassQuadrant, Dir2, Dir3, Dir3A, Dir4, Isometry2d, Isometry3d, Quat, Rot2,
    Vec2, Vec3, Vec3A, Vec4,
};

use crate::persist::forward::{persist_remote, persist_stand_in};
use crate::{Persist, ValueError};

/// Past this error in the square of its length, a debug build of Bevy panics at a direction.
const TOLERANCE: f32 = 2e-2;

macro_rules! directions {
    ($($direction:ident: $vector:ident),*) => {$(
        persist_stand_in!([] $direction as $vector,
            save: |direction| **direction,
            load: |vector| Ok(Self::new_unchecked(vector)),
            check: |vector| match (vector.length_squared() - 1.0).abs() <= TOLERANCE {
                true => Ok(()),
                false => Err(ValueError::new("a direction does not have the length 1")),
            },
        );
    )*};
}

directions!(Dir2: Vec2, Dir3: Vec3, Dir3A: Vec3A, Dir4: Vec4);

#[derive(Persist)]
#[persist(remote = Rot2)]
struct Rot2Def {
    cos: f32,
    sin: f32,
}

#[derive(Persist)]
#[persist(remote = Isometry2d)]
struct Isometry2dDef {
    rotation: Rot2,
    translation: Vec2,
}

#[derive(Persist)]
#[persist(remote = Isometry3d)]
struct Isometry3dDef {
    rotation: Quat,
    translation: Vec3A,
}

#[derive(Persist)]
#[persist(remote = CompassQuadrant)]
enum QuadrantDef {
    North,
    East,
    South,
    West,
}

#[derive(Persist)]
#[persist(remote = CompassOctant)]
enum OctantDef {
    North,
    NorthEast,
    East,
    SouthEast,
    South,
    SouthWest,
    West,
    NorthWest,
}

persist_remote!([] Rot2 as Rot2Def);
persist_remote!([] Isometry2d as Isometry2dDef);
persist_remote!([] Isometry3d as Isometry3dDef);
persist_remote!([] CompassQuadrant as QuadrantDef);
persist_remote!([] CompassOctant as OctantDef);
