//! The types of other crates that a feature adds, but for generators.

use fixed::types::{I0F8, I16F16, I64F64, U8F8, U32F32};
use nalgebra::{
    Complex, DMatrix, DVector, Isometry2, Isometry3, Matrix2x3, Point3, Quaternion, Rotation2,
    Scale2, Unit, Vector2,
};
use ordered_float::{NotNan, OrderedFloat};
use tickback::{FlagBits, Persist};
use uuid::Uuid;
pub use {fixed, nalgebra, ordered_float, uuid};

use crate::{Dice, Sample};

bitflags::bitflags! {
    #[derive(Debug, Clone, Copy, PartialEq, Persist)]
    #[persist(name = "status")]
    pub struct Status: u16 {
        const BURNING = 1;
        const WET = 1 << 9;
    }

    /// It stands for the flags of another crate.
    #[derive(Debug, Clone, Copy)]
    pub struct Groups: u32 {
        const WALLS = 1;
    }
}

#[derive(Debug, Clone, Persist)]
pub struct Numbers {
    status: Status,
    #[persist(with = Option<FlagBits>)]
    groups: Option<Groups>,
    id: Uuid,
    fixed: (I0F8, U8F8, I16F16, U32F32, I64F64),
    wrapped: (fixed::Wrapping<I16F16>, fixed::Saturating<U8F8>),
    ordered: (OrderedFloat<f32>, NotNan<f64>),
}

impl Sample for Numbers {
    fn new(dice: &mut Dice) -> Self {
        Self {
            status: Status::from_bits_retain(dice.wide() as u16),
            groups: dice.flip().then(|| Groups::from_bits_retain(dice.wide() as u32)),
            id: Uuid::from_u64_pair(dice.wide(), dice.wide()),
            fixed: (
                I0F8::from_bits(dice.wide() as i8),
                U8F8::from_bits(dice.wide() as u16),
                I16F16::from_bits(dice.wide() as i32),
                U32F32::from_bits(dice.wide()),
                I64F64::from_bits(i128::from(dice.wide() as i64) << 60),
            ),
            wrapped: (
                fixed::Wrapping(I16F16::from_bits(dice.wide() as i32)),
                fixed::Saturating(U8F8::from_bits(dice.wide() as u16)),
            ),
            ordered: (
                OrderedFloat(if dice.flip() { dice.float() } else { f32::from_bits(0x7fc0_0001) }),
                NotNan::new(dice.float().into()).expect("the dice give no NaN"),
            ),
        }
    }

    fn observe(&self) -> String {
        format!("{self:?}")
    }
}

#[derive(Debug, Clone, Persist)]
pub struct Algebra {
    matrix: Matrix2x3<f32>,
    cell: Vector2<usize>,
    point: Point3<f64>,
    scale: Scale2<f32>,
    direction: Unit<Vector2<f32>>,
    rotation: Rotation2<f32>,
    flat: Isometry2<f32>,
    pose: Isometry3<f32>,
    weights: DVector<f32>,
    heights: DMatrix<u8>,
}

impl Sample for Algebra {
    /// No value is normalised, so a load that normalises shows.
    fn new(dice: &mut Dice) -> Self {
        let (rows, columns) = (dice.below(3).into(), dice.below(3).into());
        let quaternion = Quaternion { coords: floats::<4>(dice).into() };
        Self {
            matrix: Matrix2x3::from_fn(|_, _| dice.float()),
            cell: Vector2::new(dice.index(), dice.index()),
            point: floats(dice).map(f64::from).into(),
            scale: floats(dice).into(),
            direction: Unit::new_unchecked(floats(dice).into()),
            rotation: Rotation2::from_matrix_unchecked([floats(dice), floats(dice)].into()),
            flat: Isometry2 {
                rotation: Unit::new_unchecked(Complex::new(dice.float(), dice.float())),
                translation: floats(dice).into(),
            },
            pose: Isometry3 {
                rotation: Unit::new_unchecked(quaternion),
                translation: floats(dice).into(),
            },
            weights: DVector::from_vec(dice.several(Dice::float)),
            heights: DMatrix::from_fn(rows, columns, |_, _| dice.below(9)),
        }
    }

    fn observe(&self) -> String {
        format!("{self:?}")
    }
}

fn floats<const N: usize>(dice: &mut Dice) -> [f32; N] {
    std::array::from_fn(|_| dice.float())
}

macro_rules! glam_sample {
    ($name:ident: $glam:ident, $narrowest:ident) => {
        #[derive(Debug, Clone, Persist)]
        pub struct $name {
            pub vectors: ($glam::Vec2, $glam::Vec3A, $glam::Vec4, $glam::BVec2, $glam::$narrowest),
            pub rotation: $glam::Quat,
            pub matrices: Vec<$glam::Mat2>,
            pub affine: ($glam::Affine2, $glam::Affine3A),
        }

        impl Sample for $name {
            fn new(dice: &mut Dice) -> Self {
                Self {
                    vectors: (
                        floats(dice).into(),
                        floats(dice).into(),
                        floats(dice).into(),
                        $glam::BVec2::new(dice.flip(), dice.flip()),
                        $glam::$narrowest::new(dice.wide() as _, dice.wide() as _),
                    ),
                    rotation: $glam::Quat::from_array(floats(dice)),
                    matrices: dice.several(|dice| $glam::Mat2::from_cols_array(&floats(dice))),
                    affine: (
                        $glam::Affine2::from_cols_array(&floats(dice)),
                        $glam::Affine3A::from_cols_array(&floats(dice)),
                    ),
                }
            }

            fn observe(&self) -> String {
                format!("{self:?}")
            }
        }
    };
}

glam_sample!(Glam24: glam_0_24, IVec2);
glam_sample!(Glam27: glam_0_27, I16Vec2);
glam_sample!(Glam32: glam_0_32, I8Vec2);
