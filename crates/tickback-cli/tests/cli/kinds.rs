//! Paged values, handles, hash maps and constants, in a replay, a rolling log and a save of version 2.

use serde_json::json;

use crate::{Folder, town};

#[test]
fn every_command_reads_them() {
    let folder = Folder::new().with_town();
    for name in ["town.replay", "rolling.replay", "town.save"] {
        assert_eq!(folder.run(&format!("info {name} --json")).json()["format_version"], 2);
        assert_eq!(folder.run(&format!("verify {name}")).code, 0);
        assert_eq!(folder.run(&format!("recover {name} {name}.copy")).code, 0);
        assert_eq!(folder.run(&format!("diff {name}.copy town.save")).code, 0);

        let state = folder.run(&format!("dump {name} --entity 2")).json();
        let villager = json!({
            "friend": { "$entity": "1" }, "bag": [["gold", -5], ["old rope", 1]], "trade": "baker",
            "home": ["NaN:0x7fc00000", -3.0],
        });
        assert_eq!(state["entities"][0]["components"]["villager"], villager);
        let land = &state["resources"]["land"];
        assert_eq!(
            [&land["climate"], &land["tiles"][town::TILES - 1]],
            [&json!("wet"), &json!(100)]
        );

        let fields = "villager.friend villager.bag[gold] land.tiles[2999] land.climate";
        let table = folder.run(&format!("csv {name} {fields} --from 100")).stdout;
        assert!(table.ends_with("\n100,#1,#1:0,-5,100,wet\n100,#2,#1,-5,100,wet\n"), "{table}");
    }
}

#[test]
fn a_rolling_log_is_a_replay_that_starts_late() {
    let folder = Folder::new().with_town();
    assert_eq!(folder.run("info rolling.replay --json").json()["first_tick"], 60);
    let report = folder.run("diff town.replay rolling.replay --json").json();
    assert_eq!([&report["reason"], &report["compared"]], [&json!("range"), &json!(41)]);
    assert!(folder.run("trim rolling.replay start --to 65").stdout.contains("ticks 60 to 65"));
    assert_eq!(folder.run("dump start").stdout, folder.run("dump town.replay --tick 65").stdout);
}
