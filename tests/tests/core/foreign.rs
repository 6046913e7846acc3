//! What is particular to bitflags, fixed, glam, nalgebra, ordered-float and uuid.

use tickback::{Persist, decode_value};
use tickback_catalog::foreign::fixed::types::{I16F16, I24F8, I48F16};
use tickback_catalog::foreign::nalgebra::{
    DMatrix, DVector, Isometry2, Isometry3, Matrix2x3, Point2, Rotation3, Unit, Vector2, Vector3,
};
use tickback_catalog::foreign::ordered_float::{NotNan, OrderedFloat};
use tickback_catalog::foreign::uuid::Uuid;
use tickback_catalog::foreign::{Glam24, Glam27, Glam32, Status};
use tickback_catalog::{Dice, Sample};

use crate::catalog::{allocations, assert_key_order, loaded_as, refusal};
use crate::types::bytes;

#[test]
fn types_that_are_only_numbers_are_copied_as_memory() {
    fn is_plain<T: Persist>() -> bool {
        T::PLAIN.holds()
    }
    assert!(is_plain::<Uuid>() && is_plain::<I16F16>() && is_plain::<OrderedFloat<f64>>());
    assert!(is_plain::<Matrix2x3<f32>>() && is_plain::<Point2<i32>>());
    assert!(is_plain::<Isometry2<f32>>() && is_plain::<Isometry3<f64>>());
    assert!(is_plain::<Unit<Vector3<f32>>>() && is_plain::<Rotation3<f32>>());
    assert!(!is_plain::<NotNan<f32>>() && !is_plain::<Unit<Vector2<bool>>>());
}

#[test]
fn the_bytes_are_as_the_format_says() {
    assert_eq!(bytes(&Matrix2x3::new(1u8, 2, 3, 4, 5, 6)), [1, 4, 2, 5, 3, 6]);
    let matrix = DMatrix::from_row_slice(2, 2, &[1u8, 2, 3, 4]);
    assert_eq!(bytes(&matrix), bytes(&(2u64, 2u64, vec![1u8, 3, 2, 4])));
    assert_eq!(bytes(&Uuid::from_u128(1)), 1u128.to_be_bytes());
    assert_eq!(bytes(&I16F16::from_num(1.5)), bytes(&0x1_8000i32));
    assert_eq!(bytes(&Status::from_bits_retain(0x8001)), [1, 0x80]);
    let odd_nan = bytes(&0xffc0_1234u32);
    assert_eq!(bytes(&decode_value::<OrderedFloat<f32>>(&odd_nan).unwrap()), odd_nan);
}

#[test]
fn what_no_value_could_have_written_is_refused_before_the_world_is_touched() {
    assert!(refusal(NotNan::new(1.25f32).unwrap(), f32::NAN).contains("NaN"));
    for (rows, columns) in [(2u64, 2u64), (1 << 63, 2)] {
        let forged = bytes(&(rows, columns, Vec::<u8>::new()));
        assert!(decode_value::<DMatrix<u8>>(&forged).is_err());
    }
}

#[test]
fn a_save_moves_between_types_that_hold_the_same() {
    #[derive(Persist)]
    struct Bits(u16);
    assert_eq!(loaded_as(Bits(0x201)), Ok(Status::BURNING | Status::WET));
    assert_eq!(Status::LABEL.name, "status");
    assert_eq!(loaded_as(Vector2::new(1f32, 2.0)), Ok(Point2::new(1f64, 2.0)));
    assert_eq!(loaded_as([1u8, 2]), Ok(Vector2::new(1u8, 2)));
    assert_eq!(loaded_as(0.5f32), Ok(OrderedFloat(0.5f32)));
    assert!(loaded_as::<NotNan<f64>>(f32::NAN).is_err());

    let newest = Glam32::new(&mut Dice(1));
    let older = loaded_as::<Glam27>(newest.clone()).unwrap();
    let oldest = loaded_as::<Glam24>(older).unwrap();
    assert_eq!(oldest.affine.1.to_cols_array(), newest.affine.1.to_cols_array());
}

#[test]
fn a_fixed_point_number_can_widen_but_not_change_its_scale() {
    assert_eq!(loaded_as(I16F16::from_num(-1.5)), Ok(I48F16::from_num(-1.5)));
    assert!(loaded_as::<I24F8>(I16F16::from_num(1.5)).unwrap_err().contains("q8"));
}

#[test]
fn dynamic_matrices_are_restored_in_place() {
    let turn = |matrix: &mut DMatrix<u8>| *matrix = matrix.transpose();
    assert_eq!(allocations(DMatrix::from_element(2, 3, 1u8), turn), 0);
    assert_eq!(allocations(DVector::from_element(3, 1u8), |vector| vector[1] = 2), 0);
}

#[test]
fn keys_are_ordered_by_their_saved_form() {
    assert_key_order(&[1, 256].map(Status::from_bits_retain));
    assert_key_order(&[1, 256, 1 << 127].map(Uuid::from_u128));
    assert_key_order(&[-1.0, 0.5, 2.0].map(I16F16::from_num));
    assert_key_order(&[-1.0, -0.0, 0.0, f32::NAN].map(OrderedFloat));
    assert_key_order(&[Point2::new(-1, 5), Point2::new(1, 1), Point2::new(1, 256)]);
    let matrices = [(1, 2, 1u16), (1, 2, 256), (2, 1, 0)];
    assert_key_order(
        &matrices.map(|(rows, columns, item)| DMatrix::from_element(rows, columns, item)),
    );
}
