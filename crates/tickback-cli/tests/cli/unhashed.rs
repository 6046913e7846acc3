//! Differences that the state hash leaves out must not hide a desync.

use serde_json::json;
use tickback::SaveOptions;
use tickback::prelude::*;
use tickback::replay::{RecordOptions, Recorder};

use crate::Folder;
use crate::server::Viewer;

#[derive(Persist)]
struct Body {
    #[persist(no_hash)]
    glow: Vec<u8>,
    mass: u8,
}

#[derive(Persist)]
#[persist(no_hash)]
struct Trail;

struct Sprite;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Quirk {
    None,
    Field,
    /// More changes than a diff lists.
    ManyFields,
    Component,
    Local,
    Order,
}

/// Writes a replay up to tick 90, and a save of its last state.
fn record(folder: &Folder, name: &str, quirk: Quirk, desync: Option<u64>) {
    let schema = Schema::builder().component::<Body>().component::<Trail>();
    let mut store = Store::new(schema.local("sprite", |_| Sprite).build().unwrap(), WorldId(1));
    let mut world = hecs::World::new();
    let mut ids = [store.reserve_id(), store.reserve_id()];
    let [first, last] = ids;
    if quirk == Quirk::Order {
        ids.reverse();
    }
    for id in ids {
        let mut glow = vec![u8::from(quirk == Quirk::ManyFields); 10_001];
        glow[0] = u8::from(quirk == Quirk::Field);
        world.spawn((id, Body { glow, mass: 1 }));
    }
    let [first, last] = [first, last].map(|id| store.entity(&world, id).unwrap());
    match quirk {
        Quirk::Component => world.insert_one(first, Trail).unwrap(),
        Quirk::Local => world.insert_one(first, Sprite).unwrap(),
        _ => {}
    }
    let path = folder.0.path().join(name);
    let mut recorder = Recorder::create(&path, &store, RecordOptions::new("test")).unwrap();
    for tick in [0, 40, 78, 90] {
        if desync == Some(tick) {
            world.get::<&mut Body>(last).unwrap().mass = 2;
        }
        recorder.record_outcome(Tick(tick), &mut store, &world).unwrap();
    }
    recorder.finish().unwrap();
    let state = store.capture(&world).unwrap();
    tickback::file::save(path.with_extension("save"), &state, &SaveOptions::default()).unwrap();
}

#[test]
fn the_first_hashed_difference_is_found_and_an_earlier_unhashed_one_is_mentioned() {
    let folder = Folder::new();
    record(&folder, "a", Quirk::None, None);
    for quirk in [Quirk::Field, Quirk::ManyFields, Quirk::Component, Quirk::Local, Quirk::Order] {
        record(&folder, "b", quirk, Some(78));
        let output = folder.run("diff a b --json");
        let report = output.json();
        assert_eq!(
            json!([output.code, report["tick"], report["hashed"], report["unhashed"]["tick"]]),
            json!([1, 78, true, 0]),
            "{quirk:?}"
        );
        for report in [report, folder.run("diff a.save b.save --json").json()] {
            assert_eq!(report["changes"][0]["path"], "Body.mass", "{quirk:?}");
        }
    }
    let text = folder.run("diff a b").stdout;
    assert!(text.starts_with("the states differ at tick 78") && text.contains("tick 0"), "{text}");

    let parting = &Viewer::start(&folder, "a b").ask("overview")["parting"];
    assert_eq!([&parting["tick"], &parting["path"]], [&json!(78), &json!("Body.mass")]);
    assert!(parting["text"].as_str().unwrap().contains("tick 0"), "{parting}");
}

#[test]
fn files_that_differ_only_outside_the_hash_are_different_and_said_to_be_in_sync() {
    let folder = Folder::new();
    record(&folder, "a", Quirk::None, None);
    for quirk in [Quirk::Field, Quirk::Component, Quirk::Local, Quirk::Order] {
        record(&folder, "b", quirk, None);
        for files in ["a b", "a.save b.save"] {
            let (output, report) =
                (folder.run(&format!("diff {files}")), folder.run(&format!("diff {files} --json")));
            assert!(output.code == 1 && output.stdout.starts_with("no hashed difference"));
            let report = report.json();
            assert_eq!([&report["equal"], &report["hashed"]], [false, false]);
            assert!(report["changes"][0].is_object(), "{quirk:?}");
        }
    }
}
