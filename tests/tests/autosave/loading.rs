//! Finding the newest sound save.

use std::fs::{self, File};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use tickback::autosave::{AutosaveError, AutosaveOptions, Autosaver, SkipReason, load_newest};
use tickback::prelude::*;
use tickback::{Limits, SaveOptions};

use crate::game::*;

#[test]
fn a_save_comes_back_with_its_tick_and_label() {
    let (folder, _) = folder();
    let labelled = |label| SaveOptions::default().with_compression(true).with_label(label);
    let options = AutosaveOptions::new(folder.path().join("not/there/yet"));
    let options = options.with_save_options(labelled("cave"));
    assert!(search(&options).newest().is_none() && files(&folder).is_empty());

    let mut game = Game::new(&options);
    let path = game.save(7);
    assert_eq!(path.file_name().unwrap(), "autosave-000001-752a.save");
    assert!(tickback::file::open(&path).unwrap().is_compressed());
    let found = search(&options);
    let newest = found.newest().unwrap();
    assert_eq!((newest.path(), newest.tick(), newest.label()), (&*path, Some(Tick(7)), "cave"));
    assert!(found.skipped().is_empty());

    let (mut store, mut world) = (Store::new(schema(), WorldId(1)), hecs::World::new());
    store.restore(&mut world, newest.snapshot(), TransientPolicy::Despawn).unwrap();
    assert_eq!(store.state_hash(&world), game.store.state_hash(&game.world));

    game.autosaver.set_save_options(labelled("tower"));
    game.autosaver.save_snapshot(None, newest.snapshot());
    drop(game);
    assert_eq!(search(&options).newest().map(|it| (it.tick(), it.label())), Some((None, "tower")));
}

#[test]
fn every_cut_and_every_flipped_byte_falls_back_and_is_named() {
    let (_folder, options) = folder();
    let mut game = Game::new(&options);
    let [_, last] = [1, 2].map(|tick| game.save(tick));
    let sound = fs::read(&last).unwrap();
    let reason_for = |bytes: &[u8]| {
        fs::write(&last, bytes).unwrap();
        let found = search(&options);
        assert_eq!(found.newest().unwrap().tick(), Some(Tick(1)));
        let [(path, reason)] = reasons(found.skipped()).try_into().unwrap();
        assert_eq!(path, last);
        reason
    };
    for at in 0..sound.len() {
        assert_eq!(reason_for(&sound[..at]), "Truncated", "cut at {at}");
        let mut flipped = sound.clone();
        flipped[at] ^= 0x80;
        let reason = reason_for(&flipped);
        let is_in_length = (12..16).contains(&at);
        assert!(reason == "Damaged" || (is_in_length && reason == "Truncated"), "{at}: {reason}");
    }
    assert_eq!(reason_for(&[&sound[..], b"\n"].concat()), "Damaged");
    assert_eq!(reason_for(&vec![0; sound.len()]), "Damaged");
}

#[test]
fn with_no_sound_save_all_are_named_newest_first() {
    let (_folder, options) = folder();
    let mut game = Game::new(&options);
    let [first, second] = [1, 2].map(|tick| game.save(tick));
    edit(&first, |bytes| bytes[40] ^= 1);
    edit(&second, Vec::clear);
    let found = search(&options);
    assert!(found.newest().is_none());
    assert_eq!(
        reasons(found.skipped()),
        [because(&second, "Truncated"), because(&first, "Damaged")]
    );
    assert!(found.skipped()[0].to_string().ends_with(".save: it is cut short"));
}

#[test]
fn what_a_crash_left_is_named_and_goes_with_the_next_save() {
    let (folder, options) = folder();
    let saved = Game::new(&options).save(1);
    let [dead, live] = ["dead", "live"].map(|it| folder.path().join(format!(".tickback-{it}.tmp")));
    fs::copy(&saved, &dead).unwrap();
    fs::write(folder.path().join(".tickback-autosave.autosaves.lock"), "").unwrap();
    let writer = File::create(&live).unwrap();
    writer.lock().unwrap();
    assert_eq!(reasons(search(&options).skipped()), [because(&dead, "Unfinished")]);
    assert!(dead.exists());
    Game::new(&options).save(2);
    assert!(search(&options).skipped().is_empty() && live.exists());
}

#[test]
fn the_order_ignores_the_clock_and_the_ticks() {
    let (folder, options) = folder();
    let mut game = Game::new(&options);
    for (tick, days) in [(900, 3), (800, 2), (700, 1), (5, 0)] {
        let when = SystemTime::UNIX_EPOCH + Duration::from_secs(days * 86_400);
        File::options().write(true).open(game.save(tick)).unwrap().set_modified(when).unwrap();
        assert_eq!(newest_tick(&options), Some(tick));
    }
    let tick_of = |path| tickback::file::open(path).unwrap().tick().unwrap().0;
    assert_eq!(files(&folder).into_iter().map(tick_of).collect::<Vec<_>>(), [800, 700, 5]);
}

#[test]
fn the_order_holds_past_six_digits_and_the_last_number_is_an_error() {
    let (folder, options) = folder();
    let mut game = Game::new(&options);
    fs::rename(game.save(1), folder.path().join("autosave-999999-2934.save")).unwrap();
    let next = game.save(2);
    assert!(next.to_str().unwrap().contains("autosave-1000000-"));
    assert_eq!(newest_tick(&options), Some(2));
    fs::rename(next, folder.path().join("autosave-18446744073709551615-2857.save")).unwrap();
    assert!(matches!(game.try_save(3).result(), Err(AutosaveError::File(_))));
    assert_eq!(newest_tick(&options), Some(2));
}

#[test]
fn limits_hold_on_the_way_out_and_in() {
    let (folder, options) = folder();
    let strict = options.clone().with_limits(Limits::default().with_entities(0)).with_kept(1);
    let saved = Game::new(&options).save(1);
    assert!(matches!(search(&strict).skipped()[0].reason(), SkipReason::Refused(_)));
    let mut game = Game::new(&strict);
    assert!(game.try_save(2).result().is_err());
    game.world.clear();
    assert_eq!(reasons(game.try_save(3).spared()), [because(&saved, "Refused")]);
    assert_eq!(files(&folder).len(), 2);
}

#[test]
fn a_name_that_leaves_the_folder_or_no_system_takes_is_refused() {
    let (folder, options) = folder();
    for name in ["", "../up", "a/b", "a\\b", "c:", ".tickback", "what?", "a\0", &"x".repeat(101)] {
        let options = options.clone().with_name(name);
        assert!(matches!(Autosaver::new(&options), Err(AutosaveError::InvalidName(_))), "{name}");
        assert!(matches!(load_newest(&options, &schema()), Err(AutosaveError::InvalidName(_))));
    }
    for name in ["İzmir - 2", "-", "1-000001", &"é".repeat(50)] {
        let options = options.clone().with_name(name).with_kept(1);
        (1..3).for_each(|tick| _ = Game::new(&options).save(tick));
        assert_eq!(newest_tick(&options), Some(2), "{name}");
    }
    assert_eq!(files(&folder).len(), 4);
}

#[test]
fn a_save_is_found_while_the_only_kept_one_is_being_replaced() {
    let (_folder, options) = folder();
    let (options, is_done) = (options.with_kept(1), AtomicBool::new(false));
    let mut game = Game::new(&options);
    game.save(0);
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                assert!(newest_tick(&options).is_some());
            }
        });
        let are_saved = (1..100).all(|tick| game.try_save(tick).result().is_ok());
        is_done.store(true, Ordering::Relaxed);
        assert!(reader.join().is_ok() && are_saved);
    });
}
