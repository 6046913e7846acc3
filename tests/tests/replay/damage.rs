//! Files that are cut, flipped, half written or abandoned.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use tickback::Limits;
use tickback::prelude::*;
use tickback::replay::{
    Audit, DamageKind, Log, PlayError, Position, ReadError, Reader, RecordError, Recorder, Standing,
};
use tickback_tests::replays::{
    Disk, HEAD_BYTES, Level, Session, Viewer, chunks, mend_checksums, record,
};

const ENTRIES: u8 = 1;
const CHECKPOINT: u8 = 2;

fn verify(log: &Log) -> Audit {
    log.verify(|_, _| {}).unwrap()
}

/// The positions that can be read. None may give a wrong state.
fn readable(log: &Log, session: &Session) -> Vec<Position> {
    let mut reader = Reader::new(log);
    let is_readable = |position: &Position| {
        let Ok(state) = reader.state_at(*position) else { return false };
        let expected = if state.is_exact { position } else { &state.stored_at };
        assert_eq!(state.snapshot, &session.truth[expected], "at {position}");
        true
    };
    session.truth.keys().copied().filter(is_readable).collect()
}

fn assert_holds_through(log: &Log, session: &Session, durable: Option<Position>) {
    let wanted: Vec<_> =
        session.truth.keys().copied().filter(|position| Some(*position) <= durable).collect();
    assert!(readable(log, session).starts_with(&wanted), "through {durable:?}");
    for (key, position) in session.events.iter().filter(|(_, position)| Some(*position) <= durable)
    {
        assert_eq!(log.find_event(key).unwrap(), *position);
    }
}

fn small(level: Level) -> (Session, Vec<u8>, Vec<(usize, Position)>) {
    let mut session = Session::new(level, 3);
    session.most_entries = 2;
    record(session, 4, 6, 2)
}

fn flushed_within(flushes: &[(usize, Position)], len: usize) -> Option<Position> {
    flushes.iter().rfind(|(flushed, _)| *flushed <= len).map(|(_, position)| *position)
}

fn cut_at_every_length(level: Level) {
    let (session, file, flushes) = small(level);
    let header_end = chunks(&file)[0].1.end;
    for len in 0..file.len() {
        let Ok(log) = Log::from_bytes(&file[..len]) else {
            assert!(len < header_end);
            continue;
        };
        assert_holds_through(&log, &session, flushed_within(&flushes, len));
        if len % 16 == 0 {
            let damage = verify(&log).damage;
            assert!(
                matches!(&damage[..], [only] if only.kind == DamageKind::CutShort),
                "{damage:?}"
            );
        }
    }
}

#[test]
fn outcomes_cut_at_every_length_keep_all_that_was_flushed() {
    cut_at_every_length(Level::Outcomes);
}

#[test]
fn mixed_entries_cut_at_every_length_keep_all_that_was_flushed() {
    cut_at_every_length(Level::Mixed);
}

fn flip_every_byte(level: Level, has_index: bool) {
    let (session, mut file, flushes) = small(level);
    if !has_index {
        file.truncate(flushes.last().unwrap().0);
    }
    let places = chunks(&file);
    let last_checkpoint = places.iter().rfind(|(kind, _)| *kind == CHECKPOINT).unwrap().1.start;
    let resumes = *Log::from_bytes(file.clone()).unwrap().checkpoints().last().unwrap();
    for offset in 0..file.len() {
        let mut damaged = file.clone();
        damaged[offset] ^= 1 << (offset % 8);
        let Ok(log) = Log::from_bytes(damaged) else {
            assert!(offset < 12, "only the magic and the version are not repeated");
            continue;
        };
        let (kind, place) = places.iter().find(|(_, place)| place.contains(&offset)).unwrap();
        let is_history = [ENTRIES, CHECKPOINT].contains(kind);
        let durable = flushed_within(&flushes, if is_history { place.start } else { file.len() });
        let readable = readable(&log, &session);
        let is_safe = |position: &&Position| {
            Some(**position) <= durable || (offset < last_checkpoint && **position >= resumes)
        };
        assert!(
            session.truth.keys().filter(is_safe).all(|position| readable.contains(position)),
            "byte {offset}"
        );

        let audit = verify(&log);
        assert!(
            audit.damage.iter().any(|damage| damage.offset == place.start as u64),
            "byte {offset}: {audit:?}"
        );
    }
}

#[test]
fn no_flipped_byte_of_a_finished_file_gives_a_wrong_state() {
    flip_every_byte(Level::Mixed, true);
}

#[test]
fn no_flipped_byte_of_a_file_without_its_index_gives_a_wrong_state() {
    flip_every_byte(Level::Outcomes, false);
}

#[test]
fn recovery_reports_the_loss_and_gives_bad_data_no_fresh_checksum() {
    let cases = Level::ALL.into_iter().flat_map(|level| [(level, true), (level, false)]);
    for ((level, has_index), byte) in cases.flat_map(|case| [(case, 20), (case, HEAD_BYTES + 9)]) {
        let (session, mut file, flushes) = record(Session::new(level, 4), 20, 60, 5);
        if !has_index {
            file.truncate(flushes.last().unwrap().0);
        }
        // The chunk that follows the flush of tick 27.
        let offset = flushes[4].0;
        assert_eq!(file[offset + 4], ENTRIES);
        file[offset + byte] ^= 1;
        let payload = file[offset + HEAD_BYTES..][..48].to_vec();

        let (log, mut copy) = (Log::from_bytes(file).unwrap(), Vec::new());
        let audit = log.write_intact(&mut copy, |_, _| {}).unwrap();
        let resumes = log
            .checkpoints()
            .into_iter()
            .find(|position| position.tick() > Tick(32))
            .unwrap()
            .tick();
        let [lost] = &audit.lost[..] else { panic!("{audit:?}") };
        assert!(
            (Tick(27)..=Tick(30)).contains(lost.start()) && lost.end().next() == resumes,
            "{lost:?}"
        );
        let damage = &audit.damage[0];
        assert_eq!(
            (damage.offset, &damage.kind, damage.lost.as_ref()),
            (offset as u64, &DamageKind::Checksum, Some(lost))
        );
        assert_eq!(audit.damage.len(), if has_index { 1 } else { 2 });

        assert!(!copy.windows(payload.len()).any(|bytes| bytes == payload));
        let recovered = Log::from_bytes(copy).unwrap();
        let again = verify(&recovered);
        assert!(again.is_sound() && again.lost[0].end() == lost.end(), "{again:?}");
        for log in [&log, &recovered] {
            let mut viewer = Viewer::new(log);
            for (tick, position) in &session.ticks {
                match viewer.seek(*tick) {
                    Ok(_) => assert_eq!(viewer.game.capture(), session.truth[position]),
                    Err(error) => {
                        assert!(again.lost[0].contains(tick), "{level:?} {tick}: {error}");
                        if let Standing::At(position) = error.standing {
                            assert_eq!(viewer.game.capture(), session.truth[&position]);
                        }
                        let is_named = matches!(
                            error.cause,
                            PlayError::Read(ReadError::Damaged(_) | ReadError::Missing(_))
                        );
                        assert!(
                            is_named
                                && error.to_string().contains(&format!("to {} are", lost.end())),
                            "{error}"
                        );
                    }
                }
            }
            assert!(viewer.seek(Tick(31)).is_err());
        }
    }
}

#[test]
fn a_torn_last_chunk_is_reported_with_its_ticks() {
    let (_, file, flushes) = record(Session::new(Level::Inputs, 4), 100, 10, 5);
    let [(offset, durable), (end, _)] = flushes[..] else { panic!("{flushes:?}") };
    let zeroed = [&file[..end - 20], &[0; 20]].concat();
    for torn in [&file[..end - 20], &zeroed] {
        let log = Log::from_bytes(torn).unwrap();
        let (audit, lost) = (verify(&log), Tick(8)..=Tick(12));
        assert_eq!((log.end(), audit.damage[0].offset), (Some(durable), offset as u64));
        assert_eq!((&audit.damage[0].lost, &audit.lost[..]), (&Some(lost.clone()), &[lost][..]));
    }
}

#[test]
fn a_damaged_checkpoint_loses_no_tick() {
    for level in Level::ALL {
        let (session, mut file, _) = record(Session::new(level, 4), 10, 40, 100);
        let place =
            chunks(&file).into_iter().filter(|(kind, _)| *kind == CHECKPOINT).nth(2).unwrap().1;
        file[place.end - 1] ^= 1;
        let log = Log::from_bytes(file).unwrap();
        let audit = verify(&log);
        assert_eq!((audit.damage.len(), audit.lost.len()), (1, 0));
        let mut viewer = Viewer::new(&log);
        for (position, state) in session.truth.iter().rev() {
            viewer.seek(*position).unwrap();
            assert_eq!(&viewer.game.capture(), state);
        }
    }
}

#[test]
fn damage_does_not_bring_truncated_history_back() {
    let (disk, mut session) = (Disk::default(), Session::new(Level::Outcomes, 8));
    let mut recorder =
        Recorder::on_medium(disk.clone(), &session.game.store, Level::Outcomes.options(5)).unwrap();
    session.play(&mut recorder, 20);
    recorder.truncate_after(Tick(10)).unwrap();
    session.forget_after(recorder.end());
    session.tick = Tick(11);
    session.play(&mut recorder, 20);
    recorder.flush().unwrap();
    let mut file = disk.bytes();
    let places = chunks(&file);
    let cut = places.iter().position(|(kind, _)| *kind == 3).unwrap();
    file[places[cut].1.start..places[cut + 3].1.end].fill(0);
    let readable = readable(&Log::from_bytes(file).unwrap(), &session);
    assert!(
        readable.contains(&session.ticks[&Tick(10)]) && readable.contains(&recorder.end().unwrap())
    );
    assert!(!readable.contains(&session.ticks[&Tick(12)]));
}

#[test]
fn a_failed_write_reaches_the_caller_and_keeps_all_that_was_flushed() {
    let (whole, ..) = record(Session::new(Level::Mixed, 9), 5, 12, 3);
    for is_threadless in [false, true] {
        for failing in 1.. {
            let (disk, mut session) = (Disk::default(), Session::new(Level::Mixed, 9));
            disk.state().failing_write = Some(failing);
            let options = Level::Mixed.options(5);
            let options = if is_threadless { options.threadless() } else { options };
            let mut durable = None;
            let result = Recorder::on_medium(disk.clone(), &session.game.store, options).and_then(
                |mut recorder| {
                    let played = (0..4).try_for_each(|_| {
                        (0..3).try_for_each(|_| session.try_tick(&mut recorder))?;
                        recorder.flush().map(|flushed| durable = flushed)
                    });
                    if played.is_err() {
                        assert!(recorder.flush().is_err() && recorder.durable() == durable);
                    }
                    recorder.finish()
                },
            );
            if disk.state().writes < failing {
                assert!(result.is_ok() && failing > 12);
                break;
            }
            assert!(
                matches!(result, Err(RecordError::Write(error)) if error.to_string() == "the disk is full")
            );
            assert_eq!(disk.state().writes, failing, "nothing is written after a failure");
            // As the game's crash leaves it, and as a loss of power does.
            let synced = disk.state().synced;
            for bytes in [&disk.bytes()[..], &disk.bytes()[..synced]] {
                match Log::from_bytes(bytes) {
                    Ok(log) => assert_holds_through(&log, &whole, durable),
                    Err(_) => assert_eq!(durable, None),
                }
            }
        }
    }
}

const CHILD_FILE: &str = "TICKBACK_TEST_REPLAY_FILE";

/// Runs itself again as the child, which records until it is killed.
#[test]
fn a_killed_recording_keeps_all_that_was_flushed() {
    let options = Level::Mixed.options(25);
    if let Some(path) = std::env::var_os(CHILD_FILE) {
        let mut session = Session::new(Level::Mixed, 10);
        let mut recorder = Recorder::create(path, &session.game.store, options).unwrap();
        for _ in 0..1000 {
            session.play(&mut recorder, 17);
            let durable = recorder.flush().unwrap().unwrap();
            println!("\nflushed {} {}", durable.tick(), durable.sequence());
        }
        return;
    }
    let directory = tempfile::tempdir().unwrap();
    for flushes in [1, 5] {
        let path = directory.path().join(format!("{flushes}.replay"));
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args([
                "--exact",
                "damage::a_killed_recording_keeps_all_that_was_flushed",
                "--nocapture",
            ])
            .env(CHILD_FILE, &path)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
        let mut flushed = lines.filter_map(|line| {
            let (tick, sequence) = line.strip_prefix("flushed ")?.split_once(' ')?;
            Some(Position::new(Tick(tick.parse().ok()?), sequence.parse().ok()?))
        });
        let seen = flushed.nth(flushes - 1);
        child.kill().unwrap();
        assert!(!child.wait().unwrap().success());
        let durable = flushed.last().or(seen).unwrap();

        let log = Log::open(&path).unwrap();
        let mut session = Session::new(Level::Mixed, 10);
        let mut again = Recorder::in_memory(&session.game.store, options.clone()).unwrap();
        session.play(&mut again, log.last_tick().unwrap().0);
        assert!(!log.is_finished());
        assert_holds_through(&log, &session, Some(durable));
        let mut viewer = Viewer::new(&log);
        viewer.seek(durable).unwrap();
        assert_eq!(viewer.game.capture(), session.truth[&durable]);
    }
}

#[test]
fn forged_lengths_are_refused_before_anything_is_allocated_for_them() {
    let (_, file, flushes) = small(Level::Outcomes);
    let file = &file[..flushes[2].0];
    for (_, place) in chunks(file) {
        for field in [7, 11] {
            let mut forged = file.to_vec();
            forged[place.start + field..][..4].copy_from_slice(&0x7000_0000u32.to_le_bytes());
            let head = &mut forged[place.start..][..HEAD_BYTES];
            let checksum =
                twox_hash::XxHash3_64::oneshot_with_seed(place.start as u64, &head[..72]);
            head[72..].copy_from_slice(&checksum.to_le_bytes());
            let peak = tickback_allocations::peak_bytes(|| {
                let audit = verify(&Log::from_bytes(forged).unwrap());
                assert_eq!(audit.damage[0].offset, place.start as u64);
            });
            assert!(peak < 1 << 20, "{peak}");
        }
    }
    let log = Log::from_bytes_with_limits(file, Limits::default().with_entities(1)).unwrap();
    let error = Reader::new(&log).state_at(Tick(3)).unwrap_err();
    assert!(error.to_string().contains("over the limit of 1"), "{error}");
}

#[test]
fn a_state_that_does_not_have_its_recorded_hash_is_refused() {
    let (session, file, flushes) = small(Level::Outcomes);
    let mut file = file[..flushes[2].0].to_vec();
    let (position, state) =
        session.truth.iter().rfind(|(position, _)| position.sequence() > 0).unwrap();
    let hash = state.state_hash().to_bits().to_le_bytes();
    let place = file.windows(6).rposition(|bytes| bytes == &hash[1..7]).unwrap();
    file[place] ^= 1;
    mend_checksums(&mut file);
    let log = Log::from_bytes(file).unwrap();
    let is_hash = |kind: &DamageKind| matches!(kind, DamageKind::Hash { position: found, .. } if found == position);
    assert!(is_hash(&verify(&log).damage[0].kind));
    assert!(
        matches!(Reader::new(&log).state_at(*position), Err(ReadError::Damaged(damage)) if is_hash(&damage.kind))
    );
}

#[test]
fn a_missing_empty_foreign_or_newer_file_is_named() {
    let message = |bytes: &[u8]| Log::from_bytes(bytes).unwrap_err().to_string();
    assert_eq!(message(b""), "the file is empty");
    assert_eq!(message(b"TICKSAVE and more"), "not a Tickback replay");
    assert!(message(b"TICKRPLY\x03\0\0\0").contains("version 3 is not supported"));
    assert!(message(b"TICKRPLY\x01\0\0\0").contains("cut short"));
    let directory = tempfile::tempdir().unwrap();
    assert!(matches!(Log::open(directory.path().join("none")), Err(ReadError::Io(_))));
    assert!(matches!(Log::open(directory.path()), Err(ReadError::Io(_))));
}
