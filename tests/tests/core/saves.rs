//! Save files: damage, forgery and the disk.

use std::fs;
use std::process::Command;

use tickback::file::{self, FileError};
use tickback::prelude::*;
use tickback::{DecodeError, Limits, LoadOptions, SaveFile, SaveOptions, SchemaInfo, decode_value};
use tickback_allocations::{capped, peak_bytes};
use tickback_tests::forge::{edited, replace};
use tickback_tests::game::*;
use tickback_tests::rich::{self, Plan};

const MEMORY_CAP: usize = 256 << 20;

fn encode(game: &mut Game, is_compressed: bool) -> Vec<u8> {
    SaveFile::encode(&game.capture(), &SaveOptions::default().with_compression(is_compressed))
        .unwrap()
}

fn load_into(game: &mut Game, bytes: &[u8]) -> Result<(), Box<dyn std::error::Error>> {
    let loaded = SaveFile::parse(bytes)?.load(game.store.schema(), LoadOptions::default())?;
    game.store.restore(&mut game.world, &loaded.snapshot, TransientPolicy::Despawn)?;
    Ok(())
}

#[test]
fn every_cut_and_every_flipped_byte_is_refused_and_changes_nothing() {
    let mut game = rich::game();
    for bytes in [false, true].map(|is_compressed| encode(&mut rich::game(), is_compressed)) {
        game.spawn((Health(1),));
        let before = (game.hash(), game.handles());
        for position in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[position] ^= 0xff;
            for damaged in [&bytes[..position], &flipped] {
                assert!(load_into(&mut game, damaged).unwrap_err().is::<DecodeError>());
            }
        }
        assert_eq!((game.hash(), game.handles()), before);
        load_into(&mut game, &bytes).unwrap();
        assert_eq!(game.capture(), rich::game().capture());
    }
}

#[test]
fn a_huge_count_anywhere_in_a_file_costs_no_memory() {
    let schema = rich::schema();
    for bytes in [false, true].map(|is_compressed| encode(&mut rich::game(), is_compressed)) {
        let mut refused = 0;
        for position in 0..bytes.len() - 28 {
            let forged = edited(&bytes, |payload| {
                payload[position..][..4].copy_from_slice(&0x3fff_fff0u32.to_le_bytes())
            });
            let load = || {
                SaveFile::parse(&forged)
                    .is_ok_and(|file| file.load(&schema, LoadOptions::default()).is_ok())
            };
            assert!(
                peak_bytes(|| refused += usize::from(!capped(MEMORY_CAP, load))) < 1 << 20,
                "at {position}"
            );
        }
        assert!(refused > bytes.len() * 9 / 10);
    }
}

#[test]
fn a_file_within_the_limits_but_past_the_memory_is_an_error() {
    let bytes = edited(&encode(&mut rich::game(), true), |payload| {
        payload[1..5].copy_from_slice(&(1u32 << 30).to_le_bytes());
        payload.resize(5 << 20, 0);
    });
    assert_eq!(
        capped(MEMORY_CAP, || SaveFile::parse(&bytes)).unwrap_err(),
        DecodeError::OutOfMemory(1 << 30)
    );
}

#[test]
fn nesting_past_the_limit_is_neither_written_nor_read() {
    let mut game = rich::empty_game();
    game.spawn(((0..100).fold(Plan::Idle, |plan, _| Plan::After(0.0, Box::new(plan))),));
    let (snapshot, raised) = (game.capture(), Limits::default().with_nesting(100));
    let message = "invalid `plan` on entity 1: boxes and collections are nested past the limit";
    assert_eq!(
        SaveFile::encode(&snapshot, &SaveOptions::default()).unwrap_err().to_string(),
        message
    );
    let bytes = SaveFile::encode(&snapshot, &SaveOptions::default().with_limits(raised)).unwrap();
    assert_eq!(SaveFile::parse(&bytes).unwrap_err().to_string(), message);
    assert_eq!(SaveFile::parse_with_limits(&bytes, raised).unwrap().snapshot(), &snapshot);

    // A million levels, which no stack would hold. Each is the tag of `After` and its number.
    let level = [2, 0, 0, 0, 0, 0, 0, 0, 0];
    assert!(capped(MEMORY_CAP, || decode_value::<Plan>(&level.repeat(1_000_000))).is_err());
    let mut game = rich::empty_game();
    game.spawn((Plan::Any(vec![Plan::After(0.0, Box::new(Plan::Idle)); 50_000]),));
    let bytes = edited(&encode(&mut game, false), |payload| {
        let list = [&[3][..], &50_000u32.to_le_bytes()].concat();
        replace(payload, &list, &level);
        let tails = payload.windows(18).position(|window| window == level.repeat(2)).unwrap();
        payload[tails..].chunks_mut(9).take(100_000).for_each(|cell| cell[0] = 2);
    });
    assert_eq!(capped(MEMORY_CAP, || SaveFile::parse(&bytes)).unwrap_err().to_string(), message);
}

#[test]
fn a_schema_that_holds_itself_or_endless_empty_parts_is_refused() {
    let describe = |shapes: &[(u32, u32)]| {
        let mut bytes = [0, shapes.len() as u32 + 1].map(u32::to_le_bytes).concat();
        for (item, len) in shapes {
            bytes.extend([&[5][..], &item.to_le_bytes(), &len.to_le_bytes(), &[0; 5]].concat());
        }
        bytes.extend([10, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0]);
        SchemaInfo::from_bytes(&bytes).map(drop).map_err(|error| error.to_string())
    };
    assert_eq!(describe(&[(1, 3)]), Ok(()));
    assert!(describe(&[(0, 1)]).unwrap_err().contains("more than 32 deep"));
    assert!(
        describe(&[(1, u32::MAX), (2, u32::MAX)]).unwrap_err().contains("too many empty parts")
    );
    assert!(describe(&[(9, 1)]).unwrap_err().contains("refers to none"));
}

#[test]
fn a_file_on_disk_keeps_its_tick_and_label_and_errors_name_it() {
    let folder = tempfile::tempdir().unwrap();
    let (path, snapshot) = (folder.path().join("slot 1.save"), rich::game().capture());
    assert!(matches!(file::open(&path), Err(FileError::Io { .. })));
    fs::write(&path, "a,b\n").unwrap();
    assert!(
        file::open(&path)
            .unwrap_err()
            .to_string()
            .ends_with("slot 1.save: not a Tickback save file")
    );

    file::save(&path, &snapshot, &SaveOptions::default().with_tick(Tick(7)).with_label("castle"))
        .unwrap();
    let file = file::open(&path).unwrap();
    assert_eq!((file.snapshot(), file.tick(), file.label()), (&snapshot, Some(Tick(7)), "castle"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

const CHILD_PATH: &str = "TICKBACK_TEST_SAVE_PATH";

/// Under a limit on file size, a write either fails as on a full disk or kills the process.
#[test]
#[cfg(unix)]
fn a_full_disk_or_a_crash_leaves_the_old_file_whole() {
    let mut large = Game::default();
    large.spawn((Log(vec![1; 100_000]),));
    if let Some(path) = std::env::var_os(CHILD_PATH) {
        assert!(matches!(
            file::save(path, &large.capture(), &SaveOptions::default()),
            Err(FileError::Io { .. })
        ));
        return;
    }
    for (survives, trap) in [(true, "trap '' XFSZ"), (false, "ulimit -c 0")] {
        let folder = tempfile::tempdir().unwrap();
        let (path, old) = (folder.path().join("game.save"), rich::game().capture());
        file::save(&path, &old, &SaveOptions::default()).unwrap();
        let script = format!("{trap}; ulimit -f 16; exec \"$0\" a_full_disk_or_a_crash");
        let child = Command::new("sh")
            .args(["-c", &script])
            .arg(std::env::current_exe().unwrap())
            .env(CHILD_PATH, &path)
            .output()
            .unwrap();
        assert_eq!(
            (child.status.success(), String::from_utf8_lossy(&child.stdout).contains("1 passed")),
            (survives, survives)
        );
        assert_eq!(file::open(&path).unwrap().snapshot(), &old);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), if survives { 1 } else { 2 });

        file::save(&path, &large.capture(), &SaveOptions::default()).unwrap();
        assert_eq!(file::open(&path).unwrap().snapshot(), &large.capture());
    }
}
