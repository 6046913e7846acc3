//! `info`, `dump` and `diff` on sound files.

use std::process::Stdio;

use serde_json::json;
use tickback::prelude::*;
use tickback::{SaveOptions, Saved};

use crate::Folder;
use crate::hunt::{FAULT, HOSTILE, Hunt};

fn save<T: Persist + Send + Sync>(folder: &Folder, name: &str, value: T) {
    let schema = Schema::builder().component_as(Saved::<T>::named("value")).build().unwrap();
    let (mut world, mut store) = (hecs::World::new(), Store::new(schema, WorldId(u64::MAX)));
    store.spawn(&mut world, (value,));
    tickback::file::save(
        folder.0.path().join(name),
        &store.capture(&world).unwrap(),
        &SaveOptions::default().with_label(HOSTILE),
    )
    .unwrap();
}

#[test]
fn info_describes_a_save() {
    let folder = Folder::new();
    let info = folder.run("info v1-compressed.save --json").json();
    assert_eq!(
        [&info["kind"], &info["tick"], &info["compressed"], &info["state"]["entities"]],
        [&json!("save"), &json!(120), &json!(true), &json!(5)]
    );
    let position =
        info["types"].as_array().unwrap().iter().find(|ty| ty["name"] == "position").unwrap();
    assert_eq!((&position["count"], &position["bytes"]), (&json!(3), &json!(24)));
    let (text, listing) =
        (folder.run("info v1.save").stdout, String::from_utf8(folder.read("v1.save.txt")).unwrap());
    assert!(
        listing.lines().take(2).all(|line| text.contains(line.split(' ').nth(1).unwrap())),
        "{text}"
    );
}

#[test]
fn info_describes_a_replay_and_dump_finds_its_ticks_and_events() {
    let folder = Folder::new().with_outcomes("a", false, 200);
    let info = folder.run("info --json a").json();
    assert_eq!(
        [&info["first_tick"], &info["last_tick"], &info["checkpoints"][1]["tick"]],
        [0, 200, 60]
    );
    assert!(folder.run("info a").stdout.contains("caught"));

    assert_eq!(folder.run("dump a --tick 77").json()["resources"]["clock"]["ticks"], 77);
    assert_eq!(folder.run("dump a").json()["hash"], info["state"]["hash"]);
    for event in &info["events"].as_array().unwrap()[..3] {
        let output =
            folder.command("dump a --event").arg(event["key"].as_str().unwrap()).output().unwrap();
        assert_eq!(
            serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["tick"],
            event["tick"]
        );
    }
    let entities = &folder.run("dump a --tick 0 --entity #3").json()["entities"];
    assert_eq!(
        (entities.as_array().unwrap().len(), &entities[0]["components"]["wolf"]["name"]),
        (1, &json!(HOSTILE))
    );
}

#[test]
fn a_dump_loses_nothing() {
    let folder = Folder::new();
    let floats = [-0.0, 0.1, f32::from_bits(0x7fc0_1234), f32::INFINITY, f32::NEG_INFINITY];
    save(
        &folder,
        "a",
        (
            floats,
            u64::MAX,
            i64::MIN,
            1u64 << 52,
            PersistentId::derived("region", 0),
            [None, Some(None::<u8>)],
        ),
    );
    let output = folder.run("dump a");
    let expected = r#"{"0":[-0.0,0.1,"NaN:0x7fc01234","Infinity","-Infinity"],"1":"18446744073709551615","2":"-9223372036854775808","3":4503599627370496,"4":{"$entity":"k2a8b57d2a1cb789b"},"5":[null,{"Some":null}]}"#;
    assert!(output.stdout.contains(expected), "{}", output.stdout);
    assert_eq!(output.json()["world"], u64::MAX.to_string());
    assert_eq!(
        (folder.run("info a").code, &folder.run("info a --json").json()["label"]),
        (0, &json!(HOSTILE))
    );

    let clerk = &folder.run("dump v1.save --entity 3").json()["entities"][0]["components"];
    assert_eq!(
        clerk["relations"]["debts"][0],
        json!(["ale", { "0": -5, "1": { "$entity": "2" } }])
    );
    assert_eq!(clerk["plan"]["Any"]["0"][0], "Idle");
}

#[test]
fn two_saves_are_compared_field_by_field() {
    let folder = Folder::new();
    assert_eq!(folder.run("diff v1.save v1-compressed.save").code, 0);
    save(&folder, "a", (0.0f32, HOSTILE.to_owned()));
    save(&folder, "b", (-0.0f32, String::new()));
    let output = folder.run("diff a b");
    assert!(
        output.code == 1 && output.stdout.contains("entity 1: value.0: 0.0 -> -0.0 (bits"),
        "{}",
        output.stdout
    );
    let change = &folder.run("diff a b --json").json()["changes"][1];
    assert_eq!([&change["path"], &change["left"], &change["right"]], ["value.1", HOSTILE, ""]);
}

#[test]
fn two_replays_part_at_the_first_tick_that_differs() {
    let folder = Folder::new()
        .with_outcomes("a", false, 300)
        .with_outcomes("b", true, 300)
        .with_outcomes("short", true, 100);
    let output = folder.run("diff a b --json");
    let report = output.json();
    assert_eq!(
        (output.code, &report["tick"], &report["changes"][0]["path"]),
        (1, &json!(FAULT.0), &json!("wolf.stamina"))
    );
    let same = folder.run("diff a a");
    assert_eq!((same.code, &*same.stdout), (0, "no differences in 301 states and hashes\n"));
    let report = folder.run("diff a short --json").json();
    assert_eq!((&report["reason"], &report["tick"]), (&json!("range"), &json!(101)));

    let mut hunt = Hunt::new(20, false).unwrap();
    (0..FAULT.0).for_each(|_| _ = hunt.step().unwrap());
    tickback::file::save(
        folder.0.path().join("dump"),
        &hunt.store.capture(&hunt.world).unwrap(),
        &SaveOptions::default().with_tick(FAULT),
    )
    .unwrap();
    assert_eq!([folder.run("diff dump a").code, folder.run("diff b dump").code], [0, 1]);
}

#[test]
fn a_replay_of_inputs_shows_what_it_has_and_says_what_needs_the_game() {
    let folder = Folder::new()
        .with_inputs("a", false, |_| 7)
        .with_inputs("faulty", true, |_| 7)
        .with_inputs("other", false, |tick| 7 + u8::from(tick == 33));
    for command in ["info a", "verify a", "diff a a", "dump a --tick 130"] {
        let output = folder.run(command);
        assert!(
            output.code == 0 && output.stdout.contains("only the game can compute"),
            "{command}"
        );
    }
    let dump = folder.run("dump a --tick 130").json();
    assert_eq!(
        (&dump["exact"], &dump["tick"], &dump["resources"]["clock"]["ticks"]),
        (&json!(false), &json!(100), &json!(100))
    );
    let records = dump["records"].as_array().unwrap();
    assert_eq!(records.iter().filter(|record| record["input"] == "07").count(), 31);
    assert!(records.iter().any(|record| record["tick"] == 120 && record["hash"].is_string()));

    let parting = |other| {
        let report = folder.run(&format!("diff a {other} --json")).json();
        json!([report["reason"], report["tick"], report["diff_tick"]])
    };
    assert_eq!(parting("faulty"), json!(["hash", 260, 300]));
    assert_eq!(parting("other"), json!(["inputs", 33, null]));
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = Folder::new();
    save(&folder, "a", vec![0u32; 200_000]);
    let mut child =
        folder.command("dump a").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn wrong_usage_has_its_own_code() {
    let folder = Folder::new();
    for arguments in [
        "",
        "inspect a",
        "diff v1.save",
        "dump a --tick -1",
        "dump a --tick 1 --event x",
        "dump a --entity x",
        "view a b c",
    ] {
        let output = folder.run(arguments);
        assert_eq!((output.code, &*output.stdout), (2, ""), "{arguments}");
    }
}

#[test]
fn every_json_result_has_its_version_and_the_keys_that_the_manual_lists() {
    let manual = std::fs::read_to_string(format!("{}/../../docs/cli.md", crate::FIXTURES)).unwrap();
    let folder = Folder::new().with_inputs("inputs.replay", false, |tick| tick as u8);
    let commands = ["info {} --json", "dump {}", "diff {} {} --json", "verify {} --json"];
    let runs = commands
        .into_iter()
        .flat_map(|command| ["v1.save", "inputs.replay"].map(|file| command.replace("{}", file)));
    for arguments in runs.chain(["dump inputs.replay --tick 150".into()]) {
        let result = folder.run(&arguments).json();
        assert_eq!(result["json_version"], 1, "{arguments}");
        let section = format!("\n### `{}", arguments.split(' ').next().unwrap());
        let listed = manual.split_once(&section).unwrap().1.split("\n#").next().unwrap();
        for key in result.as_object().unwrap().keys().skip(1) {
            assert!(listed.contains(&format!("`{key}`")), "{arguments}: {key}");
        }
    }
}
