//! The promise that if writing succeeded, reading gives the same state.

use std::fs;

use tickback::prelude::*;
use tickback::replay::{Log, Reader, RecordOptions, Recorder};
use tickback::{Limits, SaveFile, SaveOptions};

use crate::replays::{BUILD, Level, Session, mend_checksums};

/// A save and a log of `snapshot` are each refused, or hold it.
pub fn check_writers(snapshot: &Snapshot, store: &Store) {
    let limits = store.limits();
    if let Ok(bytes) = SaveFile::encode(snapshot, &SaveOptions::default().with_limits(limits)) {
        assert_same(SaveFile::parse_with_limits(&bytes, limits).unwrap().snapshot(), snapshot);
    }
    let mut recorder = Recorder::in_memory(store, RecordOptions::new(BUILD).threadless()).unwrap();
    let recorded = recorder.record_outcome_from(Tick(0), snapshot);
    if let (Ok(position), Ok(log)) = (recorded, recorder.finish()) {
        assert_same(Reader::new(&log).state_at(position).unwrap().snapshot, snapshot);
    }
}

/// A writer may leave out empty tables.
fn assert_same(read: &Snapshot, written: &Snapshot) {
    assert!(read.diff(written).is_empty() && read.ids().eq(written.ids()));
}

/// The fuzz target: appending to any file is an error that leaves it alone, or gives a sound file
/// with the old states and the new.
pub fn append_replay(input: &[u8]) -> bool {
    let (mut old_bytes, limits) = (input.to_vec(), Limits::default().with_snapshot_bytes(1 << 20));
    mend_checksums(&mut old_bytes);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("replay");
    fs::write(&path, &old_bytes).unwrap();
    let old = Log::open_with_limits(&path, limits).ok();
    let has_inputs = old.as_ref().is_some_and(|old| old.header().input_fingerprint().is_some());
    let level = if has_inputs { Level::Inputs } else { Level::Outcomes };

    let mut session = Session::new(Level::Outcomes, input.len() as u64);
    session.game.store.set_limits(limits);
    let options = level.options(3).threadless();
    let Ok(mut recorder) = Recorder::append(&path, &session.game.store, options) else {
        assert_eq!(fs::read(&path).unwrap(), old_bytes);
        return false;
    };
    let old_end = recorder.end();
    session.tick = old_end.map_or(Tick(0), |end| Tick(end.tick().0.min(u64::MAX - 8)));
    (0..4).try_for_each(|_| session.try_tick(&mut recorder)).ok();
    session.forget_after(recorder.end());
    if recorder.finish().is_err() {
        return false;
    }

    let log = Log::open_with_limits(&path, limits).unwrap();
    assert_eq!(log.verify(|_, _| {}).unwrap().damage, []);
    let mut reader = Reader::new(&log);
    for (position, state) in session.truth.iter().filter(|(position, _)| position.sequence() > 0) {
        assert_same(reader.state_at(*position).unwrap().snapshot, state);
    }
    if let Some(old) = old.filter(|old| old.verify(|_, _| {}).unwrap().is_sound()) {
        let mut old_reader = Reader::new(&old);
        for position in old.checkpoints().into_iter().take(8).chain(old_end) {
            if let Ok(state) = old_reader.state_at(position) {
                assert_eq!(reader.state_at(position).unwrap().snapshot, state.snapshot);
            }
        }
    }
    old_end.is_some()
}
