//! glam's vectors, quaternions and matrices, saved field by field.
//!
//! The hidden fourth lane of `Vec3A` is not saved, so it cannot reach bytes or hashes.
#![allow(unsafe_code)]

use super::shape::{Describer, Description};
use super::{Coded, Label, Native, Persist, Plain, Reader, Writer};

/// `$build` makes the type from its fields. `$ordered` says that they lie in memory in this order.
macro_rules! by_fields {
    ($glam:ident::$name:ident { $($field:ident: $ty:ty),* } $build:expr, $ordered:expr) => {
        impl Persist for $glam::$name {
            const LABEL: Label = Label::named(stringify!($name));
            const SIZE: usize = 0 $(+ <$ty>::SIZE)*;
            const HAS_TAIL: bool = false;
            // SAFETY: glam's types hold only numbers, and one that is no larger than its plain
            // fields has no padding.
            const PLAIN: Plain<Self> = unsafe {
                Plain::when($ordered && size_of::<Self>() == Self::SIZE $(&& <$ty>::PLAIN.holds())*)
            };

            fn describe(shapes: &mut Describer) -> Description {
                let fields = vec![$(shapes.field::<$ty, Native>(stringify!($field), &[], true, None)),*];
                Description::of_struct(Self::LABEL, fields)
            }

            #[inline]
            fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
                ($(self.$field,)*).write(cell, tail)
            }

            #[inline]
            fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
                let ($($field,)*) = <($($ty,)*)>::read(cell, tail)?;
                Ok($build($($field),*))
            }

            #[inline]
            fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
                ($(self.$field,)*).matches(cell, tail)
            }

            #[inline]
            fn key_order(left: &Self, right: &Self) -> std::cmp::Ordering {
                Persist::key_order(&($(left.$field,)*), &($(right.$field,)*))
            }
        }
    };
}

macro_rules! vectors {
    ($glam:ident: $($ty:ty => $two:ident $three:ident $four:ident),*) => {$(
        by_fields!($glam::$two { x: $ty, y: $ty } Self::new, true);
        by_fields!($glam::$three { x: $ty, y: $ty, z: $ty } Self::new, true);
        by_fields!($glam::$four { x: $ty, y: $ty, z: $ty, w: $ty } Self::new, true);
    )*};
}

macro_rules! matrix {
    ($glam:ident::$name:ident of $column:ident: $($axis:ident)*) => {
        by_fields!($glam::$name { $($axis: $glam::$column),* } Self::from_cols, true);
    };
}

macro_rules! affine {
    ($glam:ident::$name:ident { $field:ident: $matrix:ident, $vector:ident }) => {
        by_fields!(
            $glam::$name { $field: $glam::$matrix, translation: $glam::$vector } | $field,
            translation | Self { $field, translation },
            false
        );
    };
}

macro_rules! glam_types {
    ($glam:ident) => {
        vectors!($glam: f32 => Vec2 Vec3 Vec4, f64 => DVec2 DVec3 DVec4,
            i32 => IVec2 IVec3 IVec4, u32 => UVec2 UVec3 UVec4,
            i64 => I64Vec2 I64Vec3 I64Vec4, u64 => U64Vec2 U64Vec3 U64Vec4,
            bool => BVec2 BVec3 BVec4);
        by_fields!($glam::Vec3A { x: f32, y: f32, z: f32 } Self::new, false);
        by_fields!($glam::Quat { x: f32, y: f32, z: f32, w: f32 } Self::from_xyzw, true);
        by_fields!($glam::DQuat { x: f64, y: f64, z: f64, w: f64 } Self::from_xyzw, true);
        matrix!($glam::Mat2 of Vec2: x_axis y_axis);
        matrix!($glam::Mat3 of Vec3: x_axis y_axis z_axis);
        matrix!($glam::Mat3A of Vec3A: x_axis y_axis z_axis);
        matrix!($glam::Mat4 of Vec4: x_axis y_axis z_axis w_axis);
        matrix!($glam::DMat2 of DVec2: x_axis y_axis);
        matrix!($glam::DMat3 of DVec3: x_axis y_axis z_axis);
        matrix!($glam::DMat4 of DVec4: x_axis y_axis z_axis w_axis);
        affine!($glam::Affine2 { matrix2: Mat2, Vec2 });
        affine!($glam::Affine3A { matrix3: Mat3A, Vec3A });
        affine!($glam::DAffine2 { matrix2: DMat2, DVec2 });
        affine!($glam::DAffine3 { matrix3: DMat3, DVec3 });
    };
    ($glam:ident, down to 16 bits) => {
        glam_types!($glam);
        vectors!($glam: i16 => I16Vec2 I16Vec3 I16Vec4, u16 => U16Vec2 U16Vec3 U16Vec4);
    };
    ($glam:ident, down to 8 bits) => {
        glam_types!($glam, down to 16 bits);
        vectors!($glam: i8 => I8Vec2 I8Vec3 I8Vec4, u8 => U8Vec2 U8Vec3 U8Vec4);
    };
}

#[cfg(feature = "glam-0-24")]
glam_types!(glam_0_24);
#[cfg(feature = "glam-0-27")]
glam_types!(glam_0_27, down to 16 bits);
#[cfg(feature = "glam-0-32")]
glam_types!(glam_0_32, down to 8 bits);
#[cfg(feature = "glam-0-33")]
glam_types!(glam_0_33, down to 8 bits);
#[cfg(feature = "glam-0-34")]
glam_types!(glam_0_34, down to 8 bits);
