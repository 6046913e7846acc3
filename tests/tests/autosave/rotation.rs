//! Which files stay.

use std::fs;

use tickback::SaveOptions;
use tickback::autosave::{AutosaveError, AutosaveOptions};

use crate::game::*;

#[test]
fn the_last_few_stay_across_restarts() {
    for (kept, stay) in [(0, 1), (1, 1), (3, 3), (usize::MAX, 8)] {
        let (folder, options) = folder();
        let (options, mut all) = (options.with_kept(kept), Vec::new());
        for _restart in 0..2 {
            let mut game = Game::new(&options);
            all.extend((0..4).map(|tick| game.save(tick)));
        }
        assert!(all.is_sorted_by(|a, b| a < b));
        assert_eq!(files(&folder), all[8 - stay..]);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), stay);
    }
}

#[test]
fn a_broken_save_does_not_count_and_goes_in_its_turn() {
    let (folder, options) = folder();
    let mut game = Game::new(&options);
    let [first, second, third] = [1, 2, 3].map(|tick| game.save(tick));
    edit(&second, |bytes| bytes.truncate(50));
    edit(&third, |bytes| bytes[50] ^= 1);
    let [fourth, fifth] = [4, 5].map(|tick| game.save(tick));
    assert_eq!(files(&folder), [first, second, third, fourth.clone(), fifth.clone()]);
    let sixth = game.save(6);
    assert_eq!(files(&folder), [fourth, fifth, sixth]);
}

#[test]
fn a_failed_save_removes_nothing() {
    let (folder, options) = folder();
    let mut game = Game::new(&options.with_kept(1));
    let saved = game.save(1);
    game.autosaver.set_save_options(SaveOptions::default().with_label("x".repeat(5000)));
    assert!(matches!(game.try_save(2).result(), Err(AutosaveError::File(_))));
    assert_eq!(files(&folder), [saved]);
}

#[test]
fn copies_are_named_but_neither_loaded_nor_removed() {
    let (folder, options) = folder();
    let options = options.with_kept(1);
    let mut game = Game::new(&options);
    let saved = game.save(1);
    let stem = saved.file_stem().unwrap().to_str().unwrap();
    let copy = |name: &str| {
        fs::copy(&saved, folder.path().join(name)).unwrap();
        folder.path().join(name)
    };
    let mut copies = [
        format!("{stem} - Copy.save"),
        format!("{stem} (1).save"),
        format!("Copy of {stem}.save"),
        format!("{stem}.save.bak"),
        format!("{stem}.sync-conflict-20260101.save"),
        format!("{}.SAVE", stem.to_uppercase().replace("000001", "000077")),
        format!("{}.save", stem.replace("000001", "000099")),
        "autosave-20261229.save".into(),
    ]
    .map(|name| copy(&name));
    copies.sort();
    let strangers = ["autosave.save", "autosave-notes.txt", "slot1.save"].map(copy);

    assert!(game.save(2).to_str().unwrap().contains("autosave-000002-"));
    let found = search(&options);
    assert_eq!(newest_tick(&options), Some(2));
    assert_eq!(reasons(found.skipped()), copies.each_ref().map(|it| because(it, "NotOwn")));
    assert!(copies.iter().chain(&strangers).all(|it| it.exists()) && !saved.exists());
}

#[test]
fn another_file_under_a_saves_name_stays() {
    let (_folder, options) = folder();
    let mut game = Game::new(&options.with_kept(1));
    let diary = game.save(1);
    fs::write(&diary, "Dear diary, today I overwrote my save.").unwrap();
    assert_eq!(reasons(game.try_save(2).spared()), [because(&diary, "Damaged")]);
    assert!(game.try_save(3).spared().is_empty() && diary.exists());
}

#[cfg(unix)]
#[test]
fn a_link_a_folder_or_a_pipe_under_a_saves_name_is_left_alone() {
    let ((_folder, options), (elsewhere, _)) = (folder(), folder());
    let mut game = Game::new(&options);
    let [link, inner, pipe] = [1, 2, 3].map(|tick| game.save(tick));
    let target = elsewhere.path().join("precious");
    fs::write(&target, "precious").unwrap();
    [&link, &inner, &pipe].into_iter().for_each(|path| fs::remove_file(path).unwrap());
    std::os::unix::fs::symlink(&target, &link).unwrap();
    fs::create_dir(&inner).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());

    (4..9).for_each(|tick| _ = game.save(tick));
    let wanted = [&link, &inner, &pipe].map(|it| because(it, "NotOwn"));
    assert_eq!(reasons(search(&options).skipped()), wanted);
    assert_eq!(fs::read(target).unwrap(), b"precious");
}

#[test]
fn saves_of_other_names_are_none_of_its_business() {
    let (folder, options) = folder();
    let names = ["slot1", "slot10", "old-slot1", "slot1-2", "my slot1"];
    let all = names.map(|name| options.clone().with_name(name).with_kept(1));
    let mut games = all.each_ref().map(Game::new);
    for round in 0..3 {
        games.iter_mut().zip(round..).for_each(|(game, tick)| _ = game.save(tick));
    }
    for (options, tick) in all.iter().zip(2..) {
        assert_eq!((newest_tick(options), search(options).skipped().len()), (Some(tick), 0));
    }
    assert_eq!(files(&folder).len(), names.len());
}

#[test]
fn a_second_game_under_the_same_name_is_refused_until_the_first_ends() {
    let (_folder, options) = folder();
    let (mut first, mut second) = (Game::new(&options), Game::new(&options));
    first.save(1);
    assert!(matches!(second.try_save(2).result(), Err(AutosaveError::InUse(_))));
    drop(first);
    assert!(second.save(3).to_str().unwrap().contains("autosave-000002-"));
}

#[test]
fn saving_goes_on_once_the_folder_can_be_made_again() {
    let (outer, _) = folder();
    let inner = outer.path().join("saves");
    let options = AutosaveOptions::new(&inner);
    let mut game = Game::new(&options);
    game.save(1);
    fs::remove_dir_all(&inner).unwrap();
    fs::write(&inner, "in the way").unwrap();
    let report = game.try_save(2);
    assert!(report.result().unwrap_err().to_string().contains("saves"));
    assert!(tickback::autosave::load_newest(&options, &schema()).is_err());
    fs::remove_file(&inner).unwrap();
    game.save(3);
    assert!(matches!(Game::new(&options).try_save(4).result(), Err(AutosaveError::InUse(_))));
}
