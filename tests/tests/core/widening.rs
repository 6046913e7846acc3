//! A change of type that can lose nothing loads as it is, and any other is refused.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::num::NonZero;

use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::{LoadOptions, SaveFile, SaveOptions, Saved, SchemaBuilder};
use tickback_tests::game::Rng;

fn saved<T: Persist + Send + Sync>(value: T) -> Snapshot {
    let schema = Schema::builder().resource_as(Saved::<T>::named("value")).build().unwrap();
    let mut store = Store::new(schema, WorldId(1));
    store.insert_resource(value).unwrap();
    let snapshot = store.capture(&hecs::World::new()).unwrap();
    let bytes = SaveFile::encode(&snapshot, &SaveOptions::default()).unwrap();
    SaveFile::parse(&bytes).unwrap().into_snapshot()
}

fn load<T: Persist + Send + Sync>(old: &Snapshot) -> Result<T, String> {
    let schema = migrations().resource_as(Saved::<T>::named("value")).build().unwrap();
    let loaded = old.migrate(&schema, LoadOptions::default()).map_err(|error| error.to_string())?;
    Ok(loaded.snapshot.resource().unwrap())
}

#[track_caller]
fn loads<T: Persist + Send + Sync + PartialEq + Debug>(old: impl Persist + Send + Sync, new: T) {
    assert_eq!(load(&saved(old)), Ok(new));
}

#[track_caller]
fn refused<T: Persist + Send + Sync + Debug>(old: impl Persist + Send + Sync) {
    let error = load::<T>(&saved(old)).unwrap_err();
    assert!(error.starts_with("cannot load `value"), "{error}");
}

macro_rules! types {
    ($($item:item)*) => {$(
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Persist)]
        $item
    )*};
}

types! {
    struct Wrapper<T>(T);
    struct Pair<T>(T, T);
    struct Point<T> { x: T, y: T }
    struct Speed<T> { speed: T }
    struct Armour<T> { armour: T }
    enum Order<T> { Wait, Go(T), Aim { at: T } }
    struct Endless(Vec<Endless>);
    #[persist(name = "length")]
    struct Metres(u16);
    #[persist(name = "length", version = 2)]
    struct Centimetres(u32);
    #[persist(name = "length", version = 3)]
    struct Millimetres(u32);
}

fn migrations() -> SchemaBuilder<Hecs> {
    Schema::builder().migration(|Metres(metres)| Ok(Centimetres(u32::from(metres) * 100)))
}

#[test]
fn an_integer_loads_as_exactly_those_numbers_that_hold_its_whole_range() {
    let mut rng = Rng(13);
    macro_rules! check {
        ($($old:ty),*) => {$({
            let mut values = vec![<$old>::MIN, <$old>::MAX, <$old>::MAX - 1, 0];
            values.extend((0..20).map(|_| (u128::from(rng.draw()) << 64 | u128::from(rng.draw())) as $old));
            let old = saved(values.clone());
            check!(values, old: u8, u16, u32, u64, u128, i8, i16, i32, i64, i128);
            check!(values, old; f32, f64);
        })*};
        ($values:ident, $old:ident: $($new:ty),*) => {$(
            let model = $values.iter().map(|value| value.to_string().parse().ok()).collect();
            assert_eq!(load::<Vec<$new>>(&$old).ok(), model);
        )*};
        ($values:ident, $old:ident; $($new:ty),*) => {$(
            let exact = |text: String| text.parse().ok().filter(|new: &$new| format!("{new:.0}") == text);
            let model = $values.iter().map(|value| exact(value.to_string())).collect();
            assert_eq!(load::<Vec<$new>>(&$old).ok(), model);
        )*};
    }
    check!(u8, u16, u32, u64, u128, i8, i16, i32, i64, i128);
}

#[test]
fn a_float_widens_by_its_bits() {
    let mut rng = Rng(5);
    let random = (0..500).map(|_| f32::from_bits(rng.draw() as u32)).filter(|x| !x.is_nan());
    let old: Vec<_> = random.chain([-0.0, f32::from_bits(1), f32::NEG_INFINITY]).collect();
    let new = load::<Vec<f64>>(&saved(old.clone())).unwrap();
    assert!(old.iter().map(|x| f64::from(*x).to_bits()).eq(new.iter().map(|x| x.to_bits())));

    let nans = load::<[f64; 2]>(&saved([0x7f80_0001, 0xffc0_1234].map(f32::from_bits))).unwrap();
    assert_eq!(nans.map(f64::to_bits), [0x7ff0_0000_2000_0000, 0xfff8_0246_8000_0000]);
}

#[test]
fn flags_characters_and_non_zero_numbers_widen() {
    let seven = NonZero::new(7u8).unwrap();
    loads((true, false, true), (1u8, 0i64, 1f32));
    loads((seven, seven, seven), (7u8, 7i16, NonZero::new(7u64).unwrap()));
    loads(('ß', '🦀'), ("ß".to_owned(), 0x1f980u32));
}

#[test]
fn values_load_into_options_and_lists() {
    loads(3u8, Some(3u16));
    loads("a".to_owned(), vec!["a".to_owned()]);
    loads((Some(3u8), None::<u8>), (vec![3u16], Vec::<u8>::new()));
    loads([None, Some(1u8)], vec![None, Some(Some(1u8))]);
    loads([1u8, 2], vec![[1u8, 2]]);
    loads(vec![1u8, 2], Some(Box::new(vec![1i16, 2])));
    loads(BTreeSet::from([2u8, 1]), vec![1u32, 2]);
    loads(BTreeMap::from([(2u8, 'b'), (1, 'a')]), vec![(1u16, "a".to_owned()), (2, "b".into())]);
    loads(Some(Endless(vec![])), vec![Endless(vec![])]);
}

#[test]
fn values_load_into_and_out_of_newtypes_and_tuples() {
    loads((1u8, Wrapper(2u8), Speed { speed: 3u8 }), (Wrapper(1u16), 2u16, 3u16));
    loads(1u8, Speed { speed: Armour { armour: 1u8 } });
    loads(Point { x: 1u8, y: 2 }, Wrapper(Point { x: 1u16, y: 2 }));
    loads(Wrapper(Point { x: 1u8, y: 2 }), Point { x: 1u16, y: 2 });
    loads(Wrapper(None::<u8>), None::<u16>);
    loads((1u8, 2u8), Wrapper((1u8, 2u8)));
    loads((1u8, 2u8), Wrapper(vec![1u8, 2]));
    loads(((1u8, 2u8), (3u8, 4u16), [5u8, 6]), (Pair(1u16, 2), [3u16, 4], Pair(5u8, 6)));
}

#[test]
fn widening_reaches_variants_and_keys_and_keys_are_sorted_again() {
    loads(
        vec![Order::Wait, Order::Go(1u8), Order::Aim { at: 2 }],
        vec![Order::Wait, Order::Go(Some(1i64)), Order::Aim { at: Some(2) }],
    );
    loads(
        BTreeSet::from([1u8, 2]).into_iter().map(|key| (key, key)).collect::<BTreeMap<_, _>>(),
        BTreeMap::from([(Wrapper(1i16), 1f32), (Wrapper(2), 2.0)]),
    );
    types! { struct Flipped { y: u16, x: u16 } }
    loads(
        BTreeSet::from([Point { x: 1u8, y: 9 }, Point { x: 2, y: 0 }]),
        BTreeSet::from([Some(Flipped { x: 1, y: 9 }), Some(Flipped { x: 2, y: 0 })]),
    );
}

#[test]
fn a_versioned_type_is_migrated_exactly_once_whatever_is_wrapped_around_it() {
    loads(Centimetres(5), Some(Centimetres(5)));
    loads(Centimetres(5), Wrapper(Centimetres(5)));
    loads(Wrapper(Centimetres(5)), Centimetres(5));
    loads(Centimetres(5), 5u64);
    loads(Metres(5), vec![Centimetres(500)]);
    loads(Metres(5), Wrapper(Centimetres(500)));
    loads(Wrapper(Metres(5)), Centimetres(500));
    loads(5u8, Centimetres(500));

    types! {
        #[persist(name = "place", version = 2)]
        struct Flat { x: u8, y: u8 }
        #[persist(name = "place", version = 2)]
        struct Nested(Point<u8>);
    }
    loads(Flat { x: 1, y: 2 }, Nested(Point { x: 1, y: 2 }));
    loads(Nested(Point { x: 1, y: 2 }), Flat { x: 1, y: 2 });

    refused::<Millimetres>(Centimetres(5));
    refused::<Option<Millimetres>>(Centimetres(5));
    refused::<Option<Centimetres>>(Millimetres(5));
    refused::<Wrapper<Centimetres>>(Millimetres(5));
    refused::<Wrapper<u32>>(Millimetres(5));
}

#[test]
fn a_change_that_could_lose_something_is_refused_even_if_this_value_fits() {
    refused::<f32>(1f64);
    refused::<i64>(1f32);
    refused::<bool>(1u8);
    refused::<NonZero<u16>>(1u8);
    refused::<char>("a".to_owned());
    refused::<Vec<u64>>([PersistentId::from_bits(1)]);
    refused::<u8>(Some(1u8));
    refused::<Option<u8>>(vec![1u8]);
    refused::<Vec<u8>>(None::<u16>);
    refused::<BTreeSet<u8>>([1u8, 2]);
    refused::<BTreeMap<u8, u8>>(vec![(1u8, 2u8)]);
    refused::<[u8; 2]>((1u8, 2u8, 3u8));
    refused::<[u8; 2]>(Point { x: 1u8, y: 2 });
    refused::<Armour<Option<u8>>>(Speed { speed: 1u8 });
    refused::<Wrapper<()>>(Point { x: 1u8, y: 2 });
    refused::<Endless>(1u8);
    assert!(
        load::<Point<u8>>(&saved(Point { x: 1u16, y: 2 }))
            .unwrap_err()
            .starts_with("cannot load `value.x`: it was saved as `u16` and is now `u8`")
    );
}

#[test]
fn fields_that_match_by_name_are_not_taken_for_a_wrapping() {
    types! { struct Defaulted(#[persist(default)] Option<Point<u8>>); }
    loads(Point { x: 1u8, y: 2 }, Defaulted(None));
    loads((1u8, 2u8), Wrapper(1u8));
    loads(Vec::<u64>::new(), Vec::<u8>::new());
}
