//! Foreign types that are described by `#[persist(remote = ...)]`.

use tickback::prelude::*;
use tickback::{Codec, LoadOptions, SaveFile, SaveOptions, Saved, Serde, decode_value};
use tickback_catalog::remote::engine::{Figure, Layer, Point};
use tickback_catalog::remote::{FigureDef, LayerDef, PointDef};
use tickback_tests::game::Game;

use crate::catalog::{allocations, assert_key_order, loaded_as};
use crate::types::{bytes, round_trip};

#[derive(Debug, Clone, PartialEq, Persist)]
struct Drawing {
    #[persist(with = Vec<LayerDef>)]
    layers: Vec<Layer>,
    #[persist(with = Option<Box<PointDef<u16>>>)]
    pivot: Option<Box<Point<u16>>>,
}

fn drawing(names: &[&str], x: Option<u16>) -> Drawing {
    let layers = names.iter().map(|name| Layer((*name).into(), 1)).collect();
    Drawing { layers, pivot: x.map(|x| Box::new(Point { x, y: 2 })) }
}

fn game_with(schema: tickback::SchemaBuilder<tickback::hecs_0_11::Hecs>) -> Game {
    Game { world: hecs::World::new(), store: Store::new(schema.build().unwrap(), WorldId(1)) }
}

#[test]
fn a_described_type_is_saved_as_if_it_had_the_derive() {
    #[derive(Debug, Clone, PartialEq, Persist)]
    struct Own {
        layers: Vec<(String, u8)>,
        pivot: Option<Box<OwnPoint>>,
    }
    #[derive(Debug, Clone, PartialEq, Persist)]
    struct OwnPoint {
        x: u16,
        y: u16,
    }
    let own = Own { layers: vec![("a".into(), 1)], pivot: Some(Box::new(OwnPoint { x: 1, y: 2 })) };
    assert_eq!(bytes(&drawing(&["a"], Some(1))), bytes(&own));
    assert_eq!(loaded_as(drawing(&["a"], Some(1))), Ok(own));

    let drawings = [
        drawing(&[], None),
        drawing(&[], Some(1)),
        drawing(&[], Some(256)),
        drawing(&["a"], None),
        drawing(&["a", ""], None),
        drawing(&["b"], None),
    ];
    round_trip(&drawings);
    assert_key_order(&drawings);
}

#[test]
fn it_is_restored_in_place() {
    let change = |drawing: &mut Drawing| {
        drawing.layers[0].0.clear();
        drawing.pivot.as_mut().unwrap().x += 1;
    };
    assert_eq!(allocations(drawing(&["sky"], Some(1)), change), 0);
}

#[test]
fn the_foreign_layout_decides_whether_it_is_copied_as_memory() {
    #[derive(Persist)]
    #[persist(remote = Point<u8>)]
    struct Swapped {
        y: u8,
        x: u8,
    }
    #[derive(Persist)]
    struct Segment(#[persist(with = [PointDef<f32>; 2])] [Point<f32>; 2]);
    #[derive(Persist)]
    struct Backwards(#[persist(with = Vec<Swapped>)] Vec<Point<u8>>);

    assert!(Segment::PLAIN.holds());
    assert!(!<PointDef<bool> as Codec<Point<bool>>>::PLAIN.holds());
    assert_eq!(bytes(&Backwards(vec![Point { x: 1, y: 2 }])), [1, 0, 0, 0, 2, 1]);
}

#[test]
fn a_whole_component_is_registered_and_migrated_through_its_definition() {
    #[derive(Persist)]
    #[persist(remote = Point<f32>, version = 2, renamed_from = "spot")]
    struct InMetres {
        x: f32,
        #[persist(skip, default = 9.0)]
        y: f32,
    }
    let mut old = game_with(
        Schema::builder().component_as(Saved::<Point<u16>>::with::<PointDef<u16>>("spot")),
    );
    let id = old.spawn((Point { x: 150u16, y: 1 },));
    let before = old.capture();
    old.world.get::<&mut Point<u16>>(old.entity(id)).unwrap().y = 2;
    assert!(before.diff(&old.capture()).to_string().contains("spot.y"));

    #[derive(Persist)]
    struct InCentimetres {
        x: u16,
    }
    let schema = Schema::builder()
        .component_as(Saved::<Point<f32>>::with::<InMetres>("position"))
        .migration(|old: InCentimetres| Ok(InMetres { x: f32::from(old.x) / 100.0, y: 0.0 }));
    let mut new = game_with(schema);
    let save = SaveFile::encode(&before, &SaveOptions::default()).unwrap();
    let loaded = SaveFile::parse(&save).unwrap().load(new.store.schema(), LoadOptions::default());
    new.restore(&loaded.unwrap().snapshot);
    assert_eq!(*new.world.get::<&Point<f32>>(new.entity(id)).unwrap(), Point { x: 1.5, y: 9.0 });
}

#[test]
fn any_codec_goes_inside_a_container() {
    #[derive(Debug, Clone, PartialEq, Persist)]
    struct Hosts(#[persist(with = Vec<Option<Serde>>)] Vec<Option<std::net::IpAddr>>);
    round_trip(&[Hosts(vec![]), Hosts(vec![None, "::1".parse().ok()])]);
}

#[test]
fn the_nesting_limit_reaches_into_a_recursive_foreign_type() {
    #[derive(Debug, Persist)]
    struct Deep(#[persist(with = FigureDef<u8, 1>)] Figure<u8, 1>);
    let wrappers: [fn(_) -> _; 2] = [
        |inner| Figure::Group(vec![inner]),
        |inner| Figure::Moved { by: None, inner: Box::new(inner) },
    ];
    for wrap in wrappers {
        let deep = |levels| Deep((0..levels).fold(Figure::Empty, |inner, _| wrap(inner)));
        assert!(decode_value::<Deep>(&bytes(&deep(64))).is_ok());
        assert!(decode_value::<Deep>(&bytes(&deep(65))).is_err());
    }
}
