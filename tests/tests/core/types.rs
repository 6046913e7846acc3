//! Every supported type survives a capture and both ways of restoring.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::Debug;
use std::marker::PhantomData;
use std::num::{NonZeroU32, Wrapping};
use std::time::Duration;

use arrayvec::{ArrayString, ArrayVec};
use glam::{Affine3A, BVec3, IVec2, Mat2, Mat4, Quat, Vec3, Vec3A, Vec4};
use smallvec::{SmallVec, smallvec};
use tickback::prelude::*;
use tickback::{Adapter, Saved, Serde, UntrustedSnapshot, ValueError, decode_value, encode_value};
use tickback_tests::game::Game;

pub fn game_of<T: Persist + Send + Sync>() -> Game {
    let schema = Schema::builder()
        .component_as(Saved::<T>::named("value"))
        .resource_as(Saved::<(T,)>::named("held"))
        .build()
        .unwrap();
    Game { world: hecs::World::new(), store: Store::new(schema, WorldId(1)) }
}

/// Restores each value over each other one, and into an empty world.
pub fn round_trip<T: Persist + Clone + PartialEq + Debug + Send + Sync>(values: &[T]) {
    for (saved, later) in
        values.iter().flat_map(|saved| values.iter().map(move |later| (saved, later)))
    {
        let mut game = game_of::<T>();
        let ids = [later, saved].map(|value| game.spawn((value.clone(),)));
        game.store.insert_resource((saved.clone(),)).unwrap();
        let snapshot = UntrustedSnapshot::new(&game.capture().to_bytes())
            .validate(game.store.schema())
            .unwrap();
        *game.world.get::<&mut T>(game.entity(ids[1])).unwrap() = later.clone();
        game.store.insert_resource((later.clone(),)).unwrap();
        assert_eq!(game.hash() == snapshot.state_hash(), saved == later);
        assert_eq!(snapshot.diff(&game.capture()).is_empty(), saved == later);
        assert_eq!(game.restore(&snapshot).resource_changed::<(T,)>(), saved != later);

        let mut fresh = game_of::<T>();
        fresh.restore(&snapshot);
        for mut game in [game, fresh] {
            assert_eq!(*game.world.get::<&T>(game.entity(ids[1])).unwrap(), *saved);
            assert_eq!(game.store.resource::<(T,)>().unwrap().0, *saved);
            assert_eq!(game.capture(), snapshot);
        }
    }
}

pub fn bytes(value: &impl Persist) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_value(value, &mut bytes).unwrap();
    bytes
}

#[test]
fn scalars_options_arrays_and_tuples() {
    round_trip(&[(true, 'é', -1i8, u128::MAX, 0.5f64), (false, '\0', 1, 0, -2.0)]);
    round_trip(&[(NonZeroU32::MIN, Wrapping(1i16)), (NonZeroU32::MAX, Wrapping(-1))]);
    round_trip(&[None, Some(None), Some(Some(0u16)), Some(Some(7))]);
    round_trip(&[[Some(String::new()), None], [None, Some("b".to_owned())]]);
    round_trip(&[None, Some([0u64; 40]), Some([1; 40])]);
    round_trip(&[((), [(); 3], [0u8; 0], PhantomData::<str>)]);
}

#[test]
fn strings_and_collections() {
    round_trip(&[String::new(), "ünï".to_owned(), "a longer text".to_owned()]);
    round_trip(&[vec![], vec![vec![1u8], vec![]], vec![vec![], vec![1], vec![2, 3]]]);
    round_trip(&[vec![], vec![(); 3]]);
    round_trip(&[Box::new(Box::new(())), Box::default()]);
    round_trip(&[BTreeSet::new(), ["a".to_owned()].into(), ["b".to_owned()].into()]);
    round_trip(&[
        BTreeMap::new(),
        [(1i8, vec![1u8]), (2, vec![])].into(),
        [(1, vec![]), (2, vec![2])].into(),
        [(1, vec![9]), (-3, vec![])].into(),
    ]);

    let mut wrapped = VecDeque::from(["b".to_owned(), "c".to_owned()]);
    wrapped.push_front("a".to_owned());
    assert!(!wrapped.as_slices().1.is_empty());
    assert_eq!(bytes(&wrapped), bytes(&Vec::from(wrapped.clone())));
    round_trip(&[VecDeque::new(), wrapped]);
}

#[test]
fn generic_recursive_and_over_aligned_types() {
    #[derive(Debug, Clone, PartialEq, Persist)]
    enum Tree<T, const N: usize> {
        Leaf([T; N]),
        Fork { left: Box<Self>, others: Vec<Tree<T, N>> },
    }
    let leaf = |text: &str| Tree::Leaf([text.to_owned()]);
    round_trip(&[
        leaf("a"),
        Tree::Fork { left: Box::new(leaf("b")), others: vec![leaf("c"), leaf("")] },
    ]);

    #[derive(Debug, Clone, PartialEq, Persist)]
    #[repr(align(128))]
    struct Aligned([u8; 128]);
    #[derive(Debug, Clone, PartialEq, Persist)]
    #[repr(align(64))]
    struct Empty;
    round_trip(&[Aligned([1; 128]), Aligned([2; 128])]);
    round_trip(&[Empty]);
}

#[test]
fn padding_and_field_reordering_never_reach_the_bytes() {
    #[derive(Persist)]
    #[repr(C)]
    struct Padded(u8, u32, u16);
    #[derive(Persist)]
    struct Reordered(u8, u16, u8);
    assert_eq!(bytes(&Padded(1, 2, 3)), [1, 2, 0, 0, 0, 3, 0]);
    assert_eq!(bytes(&vec![Reordered(1, 2, 3)]), [1, 0, 0, 0, 1, 2, 0, 3]);
    assert_eq!(bytes(&Vec3A::from_vec4(Vec4::new(1.0, 2.0, 3.0, 99.0))), bytes(&[1f32, 2.0, 3.0]));
    assert_eq!(
        bytes(&vec![Mat2::from_cols_array(&[1.0, 2.0, 3.0, 4.0])]),
        bytes(&vec![[1f32, 2.0, 3.0, 4.0]])
    );
}

#[test]
fn glam_arrayvec_and_smallvec() {
    round_trip(&[
        (Vec3::X, Vec3A::Y, IVec2::NEG_ONE, BVec3::TRUE),
        (Vec3::Y, Vec3A::Z, IVec2::ONE, BVec3::FALSE),
    ]);
    round_trip(&[Quat::IDENTITY, Quat::from_rotation_x(1.0)]);
    round_trip(&[Mat4::IDENTITY, Mat4::from_rotation_y(1.0)]);
    round_trip(&[
        Affine3A::IDENTITY,
        Affine3A::from_rotation_translation(Quat::from_rotation_z(1.0), Vec3::X),
    ]);
    round_trip(&[ArrayVec::new(), ArrayVec::from([1u16, 2])]);
    round_trip(&[ArrayString::<4>::new(), ArrayString::from("abcd").unwrap()]);
    round_trip::<SmallVec<[u8; 2]>>(&[smallvec![1], smallvec![1, 2, 3]]);
    assert!(decode_value::<ArrayVec<u8, 2>>(&bytes(&vec![1u8, 2, 3])).is_err());
    assert!(decode_value::<ArrayString<2>>(&bytes(&"abc".to_owned())).is_err());
}

struct SecondsAndNanos;

impl Adapter for SecondsAndNanos {
    type Value = Duration;
    type Saved = (u64, u32);

    fn save(duration: &Duration) -> (u64, u32) {
        (duration.as_secs(), duration.subsec_nanos())
    }

    fn load((seconds, nanos): (u64, u32)) -> Duration {
        Duration::new(seconds, nanos)
    }

    fn check(&(_, nanos): &(u64, u32)) -> Result<(), ValueError> {
        if nanos < 1_000_000_000 { Ok(()) } else { Err(ValueError::new("too many nanoseconds")) }
    }
}

#[test]
fn foreign_types_are_adapted_or_opaque() {
    #[derive(Debug, Clone, PartialEq, Persist)]
    struct Timer {
        #[persist(with = SecondsAndNanos)]
        left: Duration,
        #[persist(with = Serde)]
        address: std::net::IpAddr,
    }
    let timer = |millis, address: &str| Timer {
        left: Duration::from_millis(millis),
        address: address.parse().unwrap(),
    };
    round_trip(&[timer(1500, "::1"), timer(1500, "127.0.0.1"), timer(1, "::1")]);
    let forged = bytes(&(u64::MAX, u32::MAX, vec![0u8; 5]));
    assert_eq!(decode_value::<Timer>(&forged).unwrap_err().to_string(), "too many nanoseconds");
}

#[test]
fn a_skipped_field_stays_with_a_survivor_and_is_the_default_in_a_revived_entity() {
    #[derive(Debug, Clone, Copy, PartialEq, Persist)]
    enum Cached {
        Value(u8, #[persist(skip, default = 5)] usize),
    }
    let mut game = game_of::<Option<Cached>>();
    let ids = [(); 2].map(|()| game.spawn((Some(Cached::Value(1, 10)),)));
    let snapshot = game.capture();
    game.world.insert_one(game.entity(ids[0]), Some(Cached::Value(2, 20))).unwrap();
    game.despawn(ids[1]);
    game.restore(&snapshot);
    let values = ids.map(|id| game.world.get::<&Option<Cached>>(game.entity(id)).unwrap().unwrap());
    assert_eq!(values, [Cached::Value(1, 20), Cached::Value(1, 5)]);
}
