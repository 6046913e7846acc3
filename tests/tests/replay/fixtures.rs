//! Replay files that an earlier build wrote.

use std::path::PathBuf;

use tickback::replay::{DamageKind, Log};
use tickback_tests::fixtures::{LEVELS, session};
use tickback_tests::replays::{Level, read_replay, seeds};

use crate::recording::assert_is;

fn path(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "fixtures", &format!("v1-{name}.replay")].iter().collect()
}

#[test]
fn version_1_files_play_as_the_game_did() {
    for (level, name) in LEVELS {
        let log = Log::open(path(name)).unwrap();
        assert!(log.is_finished() && log.verify(|_, _| ()).unwrap().is_sound());
        assert_is(&log, &session(level).0);
    }
}

#[test]
fn a_version_1_file_without_its_index_holds_all_that_was_flushed() {
    let (log, (mut session, _, flushes)) =
        (Log::open(path("crashed")).unwrap(), session(Level::Outcomes));
    assert_eq!(log.verify(|_, _| ()).unwrap().damage[0].kind, DamageKind::CutShort);
    session.forget_after(Some(flushes[1].1));
    assert_is(&log, &session);
}

#[test]
fn the_fuzz_target_accepts_its_seeds_and_survives_edits_behind_the_checksums() {
    for seed in seeds() {
        assert!(read_replay(&seed));
        for offset in (0..seed.len()).step_by(83) {
            let mut edited = seed.clone();
            edited[offset] = edited[offset].wrapping_add(1);
            read_replay(&edited);
        }
    }
}
