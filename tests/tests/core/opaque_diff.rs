//! Diffs of values that are saved through serde.

use std::collections::{BTreeMap, HashSet};
use std::ffi::CString;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tickback::prelude::*;
use tickback::{Paged, SaveFile, SaveOptions, Saved, Serde};

fn store_of<T: Serialize + DeserializeOwned + Send + Sync + 'static>(value: T) -> Store {
    let schema = Schema::builder().resource_as(Saved::<T>::with::<Serde>("it"));
    let mut store = Store::new(schema.build().unwrap(), WorldId(1));
    store.insert_resource(value).unwrap();
    store
}

fn captured(mut store: Store) -> Snapshot {
    store.capture(&hecs::World::new()).unwrap()
}

fn lines(diff: tickback::Diff) -> Vec<String> {
    diff.changes().iter().map(|change| change.to_string().replace("resource: ", "")).collect()
}

fn diff<T: Serialize + DeserializeOwned + Send + Sync + 'static>(left: T, right: T) -> Vec<String> {
    lines(captured(store_of(left)).diff(&captured(store_of(right))))
}

fn without_types(snapshot: &Snapshot) -> Snapshot {
    let bytes = SaveFile::encode(snapshot, &SaveOptions::default()).unwrap();
    SaveFile::parse(&bytes).unwrap().snapshot().clone()
}

#[derive(Clone, Serialize, Deserialize)]
struct Meters(f32);

#[derive(Clone, Serialize, Deserialize)]
enum Shape {
    Point,
    Ball(Meters),
    Line(i8, i128),
    Box { size: [f64; 2], is_solid: bool },
}

#[derive(Clone, Serialize, Deserialize)]
struct Body {
    name: String,
    letter: char,
    shapes: Vec<Shape>,
    parent: Option<u64>,
    #[serde(skip)]
    _cache: u8,
    tags: BTreeMap<String, (u16, ())>,
    raw: CString,
}

fn body() -> Body {
    let solid = Shape::Box { size: [1.0, 2.0], is_solid: true };
    Body {
        name: "crate".into(),
        letter: 'c',
        shapes: vec![Shape::Point, Shape::Ball(Meters(0.0)), Shape::Line(-1, -2), solid],
        parent: Some(300),
        _cache: 0,
        tags: [("a".into(), (1, ())), ("b".into(), (2, ()))].into(),
        raw: c"abc".into(),
    }
}

#[test]
fn every_kind_of_serde_value_is_named_by_its_path() {
    let mut other = body();
    other.name.push('\n');
    (other.letter, other.parent, other.raw) = ('é', Some(301), c"abd".into());
    let hollow = Shape::Box { size: [1.0, 2.5], is_solid: false };
    other.shapes = vec![hollow.clone(), Shape::Ball(Meters(-0.0)), Shape::Line(-1, 7), hollow];
    other.shapes.push(Shape::Ball(Meters(3.0)));
    other.tags = [("b".into(), (3, ())), ("c".into(), (4, ()))].into();
    assert_eq!(
        diff(vec![body(), body()], vec![body(), other]),
        [
            r#"it[1].name: "crate" -> "crate\n""#,
            "it[1].letter: 'c' -> 'é'",
            "it[1].shapes[0]: Point -> Box { size: [1.0, 2.5], is_solid: false }",
            "it[1].shapes[1].Ball: 0.0 -> -0.0 (bits 0x00000000 -> 0x80000000: zeros with different signs)",
            "it[1].shapes[2].Line[1]: -2 -> 7",
            "it[1].shapes[3].Box.size[1]: 2.0 -> 2.5",
            "it[1].shapes[3].Box.is_solid: true -> false",
            "it[1].shapes[4]: (absent) -> Ball(3.0)",
            "it[1].parent: 300 -> 301",
            r#"it[1].tags["a"]: [1, ()] -> (absent)"#,
            r#"it[1].tags["b"][0]: 2 -> 3"#,
            r#"it[1].tags["c"]: (absent) -> [4, ()]"#,
            "it[1].raw[2]: 99 -> 100",
        ]
    );
    assert_eq!(diff(Some(1u8), None), ["it: Some(1) -> None"]);
}

#[test]
fn the_types_of_either_side_or_of_the_store_will_do() {
    let [left, right] = [1, 2].map(|parent| Body { parent: Some(parent), ..body() });
    let [left, right] = [left, right].map(|body| captured(store_of(body)));
    let [bare_left, bare_right] = [&left, &right].map(without_types);
    let by_field = ["it.parent: 1 -> 2"];
    assert_eq!(lines(left.diff(&bare_right)), by_field);
    assert_eq!(lines(bare_left.diff(&right)), by_field);
    assert_eq!(lines(store_of(body()).diff(&bare_left, &bare_right)), by_field);
    let by_byte = lines(bare_left.diff(&bare_right));
    assert!(matches!(&by_byte[..], [line] if line.starts_with("it.bytes[")), "{by_byte:?}");
}

#[test]
fn each_opaque_field_is_opened_by_its_own_type_and_keeps_its_hashing() {
    #[derive(Persist)]
    #[persist(name = "scene")]
    struct Scene {
        tiles: Paged<u8>,
        #[persist(with = Serde)]
        height: Meters,
        #[persist(with = Serde, no_hash)]
        shape: Shape,
    }
    let [left, right] = [1.0, 2.0].map(|size| {
        let mut store =
            Store::new(Schema::builder().resource::<Scene>().build().unwrap(), WorldId(1));
        let (tiles, shape) = (vec![0; 3000].into(), Shape::Ball(Meters(size)));
        store.insert_resource(Scene { tiles, height: Meters(-size), shape }).unwrap();
        store.capture_into(&hecs::World::new(), &mut Default::default()).unwrap().clone()
    });
    assert_eq!(
        lines(left.diff(&right)),
        ["scene.height: -1.0 -> -2.0", "scene.shape.Ball: 1.0 -> 2.0 (not hashed)"]
    );
}

#[test]
fn a_hash_set_is_compared_as_it_was_written() {
    let set = HashSet::<u32>::from_iter(0..50);
    assert_eq!(diff((set.clone(), 1u8), (set, 2)), ["it[1]: 1 -> 2"]);
}

#[test]
fn maps_that_differ_only_in_their_order_still_differ() {
    struct InOrder(Vec<u8>);
    impl Serialize for InOrder {
        fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
            to.collect_map(self.0.iter().map(|key| (key, ())))
        }
    }
    impl<'de> Deserialize<'de> for InOrder {
        fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
            BTreeMap::<u8, ()>::deserialize(from).map(|map| Self(map.into_keys().collect()))
        }
    }
    assert_eq!(diff(InOrder(vec![1, 2]), InOrder(vec![2, 1])), ["it.bytes[1]: 1 -> 2"]);
}

#[test]
fn aliases_lend_no_field_or_variant_a_wrong_name() {
    #[derive(Serialize, Deserialize)]
    enum Gait {
        #[serde(alias = "Amble")]
        Walk,
        Run,
    }
    #[derive(Serialize, Deserialize)]
    struct Legs {
        #[serde(alias = "number")]
        count: u8,
        gait: Gait,
    }
    let [left, right] = [Gait::Walk, Gait::Run].map(|gait| Legs { count: 2, gait });
    assert_eq!(diff(left, right), ["it[1]: #0 -> #1"]);
}

#[test]
fn bytes_that_cannot_be_opened_are_compared_as_bytes() {
    #[derive(Serialize, Deserialize)]
    struct Link(Option<Box<Link>>);
    let chain = |len| (0..len).fold(Link(None), |rest, _| Link(Some(Box::new(rest))));
    assert_eq!(diff(chain(200), chain(201)), ["it.bytes[200]: 0 -> 1"]);

    // A file's schema does not say which type an opaque value is, so any bytes pass for any.
    let typed = captured(store_of(vec![(); 1]));
    let endless = without_types(&captured(store_of(u64::from(u32::MAX))));
    assert_eq!(lines(typed.diff(&endless)), ["it.bytes[0]: 1 -> 255"]);
    let too_long = without_types(&captured(store_of((2u8, 9u8))));
    assert_eq!(lines(typed.diff(&too_long)), ["it.bytes[0]: 1 -> 2"]);
}
