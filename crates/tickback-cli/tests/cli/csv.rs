//! `csv`

use tickback::SaveOptions;
use tickback::prelude::*;
use tickback::replay::{RecordOptions, Recorder};

use crate::Folder;

fn ticks(table: &str) -> Vec<u64> {
    table.lines().skip(1).map(|line| line.split(',').next().unwrap().parse().unwrap()).collect()
}

#[test]
fn it_has_a_row_for_each_tick_and_entity() {
    let folder = Folder::new().with_town();
    let output = folder.run("csv town.replay spark,land.rain --from 50 --to 52");
    let table = "tick,entity,spark.heat,land.rain\n50,,,501\n51,#3,-10,511\n52,#3,-20,521\n";
    assert_eq!((output.code, &*output.stdout, &*output.stderr), (0, table, ""));
    assert_eq!(ticks(&folder.run("csv town.replay spark.heat").stdout), [51, 52, 53, 54, 55]);
    assert_eq!(
        folder.run("csv town.replay land.rain --from 40 --to 40").stdout,
        "tick,entity,land.rain\n40,,403\n"
    );
    assert_eq!(
        folder.run("csv town.save villager.trade --entity #2,3").stderr.trim(),
        "tickback: town.save: no stored state in these ticks has the entity 3"
    );
    assert_eq!(
        folder.run("csv town.save villager.trade --entity #2").stdout,
        "tick,entity,villager.trade\n100,#2,baker\n"
    );
}

#[test]
fn text_stays_text_and_numbers_stay_numbers() {
    #[derive(Persist)]
    #[persist(name = "a")]
    struct Cell(String, f32);

    let cases = [
        ("=1+1", -1.5, "'=1+1,-1.5"),
        ("+1", -1e-20, "'+1,-1e-20"),
        ("-5", f32::NEG_INFINITY, "'-5,'-inf"),
        ("@SUM(A1)", f32::NAN, "'@SUM(A1),NaN"),
        ("\t=1", 0.1, "'\\t=1,0.1"),
        (" =1", 0.0, "' =1,0.0"),
        ("007", 0.0, "'007,0.0"),
        ("SEPT2", 0.0, "'SEPT2,0.0"),
        ("True", 0.0, "'True,0.0"),
        ("'tis", 0.0, "''tis,0.0"),
        ("Zoë, \"2\"\n=1", 0.0, "\"Zoë, \"\"2\"\"\\n=1\",0.0"),
    ];
    let mut store = Store::new(Schema::builder().component::<Cell>().build().unwrap(), WorldId(1));
    let (folder, mut world) = (Folder::new(), hecs::World::new());
    cases.iter().for_each(|(text, number, _)| {
        _ = store.spawn(&mut world, (Cell(text.to_string(), *number),))
    });
    tickback::file::save(
        folder.0.path().join("cells"),
        &store.capture(&world).unwrap(),
        &SaveOptions::default(),
    )
    .unwrap();
    let rows: String =
        (1..).zip(cases).map(|(id, (.., cells))| format!(",#{id},{cells}\n")).collect();
    assert_eq!(folder.run("csv cells a").stdout, format!("tick,entity,a.0,a.1\n{rows}"));
    assert!(folder.run("csv cells a --from 3").stderr.contains("not of tick 3"));
}

#[test]
fn what_is_unknown_or_lost_has_no_row_and_is_named() {
    let folder = Folder::new().with_outcomes("a", false, 400).with_inputs("inputs", false, |_| 0);
    let output = folder.run("csv inputs clock --from 50");
    assert_eq!((output.code, ticks(&output.stdout)), (0, vec![100, 200, 300]));
    assert!(output.stderr.contains("Only the stored ones"));

    let lost = folder.damage("a", "damaged");
    folder.run("recover damaged mended");
    for name in ["damaged", "mended"] {
        let output = folder.run(&format!("csv {name} clock"));
        let kept: Vec<_> = (0..=400).filter(|tick| !lost.contains(tick)).collect();
        assert_eq!((output.code, ticks(&output.stdout)), (3, kept));
        let named = format!(
            "tickback: ticks {} to {} are lost, and have no rows\n",
            lost.start(),
            lost.end()
        );
        assert_eq!(output.stderr, named);
    }
    folder.write("cut", &folder.read("a")[..folder.read("a").len() / 2]);
    assert_eq!(
        ["csv cut clock", "csv cut clock --to 20"].map(|arguments| folder.run(arguments).code),
        [3, 0]
    );
}

#[test]
fn a_long_silence_costs_nothing() {
    #[derive(Persist)]
    struct Still(u8);

    let mut store = Store::new(Schema::builder().resource::<Still>().build().unwrap(), WorldId(1));
    let (folder, world) = (Folder::new(), hecs::World::new());
    store.insert_resource(Still(1)).unwrap();
    let mut recorder =
        Recorder::create(folder.0.path().join("a"), &store, RecordOptions::new("")).unwrap();
    for tick in [0, u64::MAX] {
        recorder.record_outcome(Tick(tick), &mut store, &world).unwrap();
    }
    recorder.finish().unwrap();
    assert_eq!(ticks(&folder.run("csv a Still --from 7").stdout), [7, u64::MAX]);
    assert!(folder.run("trim a b --from 7 --to 9").stdout.contains("ticks 7 to 9"));
    assert!(folder.run("trim a c --from 7").stdout.contains(&format!("ticks 7 to {}", u64::MAX)));
    let viewer = crate::server::Viewer::start(&folder, "a");
    assert_eq!(
        viewer.ask(&format!("samples?to={}", u64::MAX))["ticks"].as_array().unwrap().len(),
        241
    );
}

#[test]
fn a_slip_of_the_keys_gets_its_cause_and_no_table() {
    let folder = Folder::new().with_town();
    for (arguments, cause) in [
        ("heat", "starts with one of land, spark, villager"),
        ("land.rian", "land has tiles, climate, rain"),
        ("land.tiles.7", "land.tiles[0]"),
        ("land.rain.x", "has no parts"),
        ("land.tiles[3000]", "no stored state in these ticks has land.tiles[3000]"),
        ("spark --to 50", "no stored state in these ticks has spark"),
        ("spark --entity 1", "in the chosen entities"),
        ("land out.csv", "put > before"),
        ("land --from 101", "only the ticks 0 to 100"),
        (",", "no name"),
    ] {
        let output = folder.run(&format!("csv town.replay {arguments}"));
        assert_eq!((output.code, &*output.stdout), (1, ""), "{arguments}");
        assert!(output.stderr.contains(cause), "{arguments}: {}", output.stderr);
    }
}
