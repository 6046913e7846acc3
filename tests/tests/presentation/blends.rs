//! The blends that come with the library.

use glam::{DQuat, IVec2, Quat, Vec3};
use nalgebra::{Complex, Isometry, Quaternion, Translation, Unit, Vector2};
use tickback::presentation::{Angle, Blend};

#[track_caller]
fn assert_near<const N: usize>(found: [f32; N], wanted: [f32; N]) {
    assert!(found.distance_to(&wanted) < 1e-3, "{found:?} is not {wanted:?}");
}

#[test]
fn integers_round_and_saturate() {
    assert_eq!(10_u8.blend(&0, 0.26), 7);
    assert_eq!(200_u8.blend(&250, 2.0), 255);
    assert_eq!(3_u8.shifted(&10, &0), 0);
    assert_eq!((u64::MAX - 4).blend(&u64::MAX, 0.5), u64::MAX - 2);
    assert_eq!(i64::MIN.blend(&i64::MAX, f32::INFINITY), i64::MAX);
    assert_eq!(5_i32.blend(&9, f32::NAN), 5);
    assert_eq!(IVec2::ZERO.blend(&IVec2::new(4, -8), 0.25), IVec2::new(1, -2));
}

#[test]
fn turning_adds_nothing_to_a_distance() {
    let from = (0.0_f32, [0.0_f64], Angle::default(), Quat::IDENTITY);
    let to = (3.0, [4.0], Angle::from_radians(3.0), Quat::from_rotation_x(2.0));
    assert_eq!(from.distance_to(&to), 5.0);
}

#[test]
fn an_angle_takes_the_short_way_from_any_range() {
    let angle = |degrees: f32| Angle::from_radians(degrees.to_radians());
    let degrees = |angle: Angle| [angle.radians().to_degrees()];
    assert_near(degrees(angle(170.0).blend(&angle(-170.0), 0.25)), [175.0]);
    assert_near(degrees(angle(0.0).blend(&angle(-740.0), 0.5)), [-10.0]);
    assert_near(degrees(angle(90.0).shifted(&angle(359.0), &angle(1.0))), [92.0]);
}

#[test]
fn a_quaternion_takes_the_short_way_and_stays_near_slerp() {
    let from = Quat::from_axis_angle(Vec3::ONE.normalize(), 0.7);
    let to = Quat::from_rotation_y(std::f32::consts::FRAC_PI_2) * from;
    for fraction in [0.0, 0.2, 0.5, 0.8, 1.0] {
        for blended in [to, -to].map(|to| from.blend(&to, fraction)) {
            assert!(blended.is_normalized());
            assert!(blended.angle_between(from.slerp(to, fraction)).to_degrees() < 1.0);
        }
    }
    assert_near(from.shifted(&from, &to).to_array(), to.to_array());
    let halfway = DQuat::IDENTITY.blend(&DQuat::from_rotation_z(1.0), 0.5);
    assert!(halfway.abs_diff_eq(DQuat::from_rotation_z(0.5), 1e-12));
}

#[test]
fn a_quaternion_keeps_its_length_over_any_turn() {
    let from = Quat::from_axis_angle(Vec3::ONE.normalize(), 0.7);
    for degrees in 0..360_u16 {
        let to = Quat::from_rotation_y(f32::from(degrees).to_radians()) * from;
        for fraction in [0.1, 0.5, 2.0] {
            let blended = from.blend(&to, fraction);
            assert!(blended.abs_diff_eq(from.lerp(to, fraction), 1e-6) || degrees == 180);
            assert!((blended.length() - 1.0).abs() < 1e-6, "over {degrees}° to {fraction}");
        }
    }
}

#[test]
fn what_stands_still_keeps_its_bits() {
    for number in (0..100).map(|number| number as f32 * 0.37) {
        let pose =
            (Vec3::splat(number), Quat::from_rotation_x(number), Angle::from_radians(number));
        assert_eq!(pose.blend(&pose, 0.3), pose);
    }
}

#[test]
fn a_games_own_blend_gets_a_shift_that_keeps_what_does_not_blend() {
    #[derive(Debug, PartialEq)]
    struct Walker(f32, char);

    impl Blend for Walker {
        fn blend(&self, to: &Self, fraction: f32) -> Self {
            Self(self.0.blend(&to.0, fraction), to.1)
        }

        fn distance_to(&self, other: &Self) -> f32 {
            self.0.distance_to(&other.0)
        }
    }

    assert_eq!(Walker(10.0, 'a').shifted(&Walker(1.0, 'b'), &Walker(4.0, 'c')), Walker(13.0, 'a'));
}

#[test]
fn nalgebra_agrees_with_glam() {
    let unit = |it: Quat| Unit::new_unchecked(Quaternion { coords: it.to_array().into() });
    let [a, b, c] = [Vec3::X, Vec3::Y, -Vec3::ONE].map(Quat::from_scaled_axis);
    assert_near(unit(a).blend(&unit(-b), 0.3).coords.into(), a.blend(&b, 0.3).to_array());
    assert_near(unit(a).shifted(&unit(b), &unit(c)).coords.into(), a.shifted(&b, &c).to_array());

    let pose = |x: f32, angle: f32| Isometry {
        translation: Translation { vector: Vector2::new(x, 0.0) },
        rotation: Unit::new_unchecked(Complex::new(angle.cos(), angle.sin())),
    };
    let between = pose(0.0, 3.0).blend(&pose(8.0, -3.0), 0.5);
    let found = [between.translation.vector.x, between.rotation.re, between.rotation.im];
    assert_near(found, [4.0, -1.0, 0.0]);
    assert_eq!(pose(0.0, 3.0).distance_to(&pose(8.0, -3.0)), 8.0);
}
