//! `verify`, `recover`, and files that cannot be read.

use crate::Folder;

#[test]
fn a_file_that_cannot_be_read_gets_one_line_that_names_the_cause() {
    let folder = Folder::new().with_outcomes("a", false, 10);
    folder.write("empty", b"");
    folder.write("foreign", b"\x89PNG\r\n\x1a\n and so on");
    let mut newer = b"TICKSAVE\x03\0\0\0\0\0\0\0".to_vec();
    newer.extend(twox_hash::XxHash3_64::oneshot(&newer).to_le_bytes());
    folder.write("newer", &newer);
    let causes = [
        ("missing", "os error 2"),
        ("empty", "is empty"),
        ("foreign", "not a Tickback"),
        ("newer", "version 3"),
        ("v1.snapshot", "no schema"),
        (".", "os error"),
    ];
    let commands = ["info", "dump", "verify", "verify --json", "diff a", "view"];
    let on_files = causes
        .iter()
        .flat_map(|(file, cause)| commands.map(|command| (format!("{command} {file}"), *cause)));
    let others = [
        ("dump a --tick 11", "outside the log"),
        ("dump a --event x", "no entry has"),
        ("dump a --entity 999", "no entity has"),
        ("dump v1.save --tick 3", "one state"),
        ("recover empty out", "is empty"),
    ];
    for (arguments, cause) in
        on_files.chain(others.map(|(arguments, cause)| (arguments.into(), cause)))
    {
        let output = folder.run(&arguments);
        assert_eq!(
            (output.code, &*output.stdout, output.stderr.lines().count()),
            (1, "", 1),
            "{arguments}"
        );
        assert!(output.stderr.contains(cause), "{arguments}: {}", output.stderr);
    }
}

#[test]
fn the_fixtures_are_sound_and_damaged_copies_of_them_are_not() {
    let folder = Folder::new();
    let names = folder
        .0
        .path()
        .read_dir()
        .unwrap()
        .flatten()
        .map(|entry| entry.file_name().into_string().unwrap());
    let names: Vec<String> =
        names.filter(|name| name.ends_with(".save") || name.ends_with(".replay")).collect();
    assert!(names.iter().any(|name| name.ends_with(".replay")) && names.len() > 2);
    for name in names {
        assert_eq!(
            ["verify", "info", "dump"].map(|command| folder.run(&format!("{command} {name}")).code),
            [i32::from(name.contains("crashed")), 0, 0],
            "{name}"
        );
        let bytes = folder.read(&name);
        for position in (1..6).map(|part| bytes.len() * part / 6) {
            let mut flipped = bytes.clone();
            flipped[position] ^= 4;
            for damaged in [&flipped, &bytes[..position]] {
                folder.write("damaged", damaged);
                let output = folder.run("verify damaged --json");
                assert!(
                    output.code == 1 && output.json()["damage"][0]["cause"].is_string(),
                    "{name} at {position}"
                );
                assert!(
                    ["info", "dump"]
                        .iter()
                        .all(|command| folder.run(&format!("{command} damaged")).code <= 1)
                );
            }
        }
    }
}

#[test]
fn recovery_keeps_what_is_intact_and_lists_what_is_lost() {
    let folder = Folder::new().with_outcomes("a", false, 400);
    let mut bytes = folder.read("a");
    let position = bytes.len() / 2;
    bytes[position..position + 1200].fill(0xee);
    folder.write("damaged", &bytes);
    let report = folder.run("verify damaged --json").json();
    assert!(report["damage"][0]["offset"].as_u64().unwrap().abs_diff(position as u64) < 4000);
    let [first, last] =
        ["first_tick", "last_tick"].map(|end| report["lost"][0][end].as_u64().unwrap());

    let output = folder.run("recover damaged mended");
    assert!(
        output.code == 3 && output.stdout.contains(&format!("lost: ticks {first} to {last}")),
        "{}",
        output.stdout
    );
    assert_eq!((folder.run("verify mended").code, folder.read("damaged")), (0, bytes));
    for tick in [0, first - 1, 400] {
        assert_eq!(
            folder.run(&format!("dump mended --tick {tick}")).stdout,
            folder.run(&format!("dump a --tick {tick}")).stdout
        );
    }
    assert_eq!(folder.run(&format!("dump mended --tick {last}")).code, 1);
}

#[test]
fn a_replay_cut_short_is_damaged_and_recovers_with_loss() {
    let folder = Folder::new().with_outcomes("a", false, 400);
    let bytes = folder.read("a");
    folder.write("cut", &bytes[..bytes.len() * 2 / 3]);
    let output = folder.run("verify cut");
    assert!(output.code == 1 && output.stdout.contains("cut short"));
    assert_eq!([folder.run("recover cut mended").code, folder.run("verify mended").code], [3, 0]);
    let report = folder.run("diff a mended --json").json();
    assert!(report["reason"] == "range" && report["compared"].as_u64().unwrap() > 100, "{report}");
}

#[test]
fn recovery_never_overwrites_and_leaves_nothing_when_it_fails() {
    let folder = Folder::new().with_outcomes("a", false, 50);
    let before = (folder.read("a"), folder.read("v1.save"));
    for arguments in ["recover a a", "recover a v1.save"] {
        let output = folder.run(arguments);
        assert!(output.code == 1 && output.stderr.contains("never overwritten"));
    }
    assert_eq!((folder.read("a"), folder.read("v1.save")), before);
    assert_eq!(
        ["recover a b", "diff a b", "recover v1.save c", "diff v1.save c"]
            .map(|arguments| folder.run(arguments).code),
        [0; 4]
    );

    folder.write("cut", &before.1[..100]);
    assert_eq!(folder.run("recover cut d").code, 1);
    assert!(!folder.0.path().join("d").exists());
}
