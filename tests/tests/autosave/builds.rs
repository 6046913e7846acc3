//! Saves of older and newer builds in one folder.

use tickback::autosave::{SkipReason, load_newest};
use tickback::prelude::*;
use tickback::{LoadOptions, SchemaBuilder};
use twox_hash::XxHash3_64;

use crate::game::*;

#[derive(Persist)]
#[persist(name = "gold", version = 2)]
struct Pence(u64);

#[derive(Persist)]
#[persist(name = "gold")]
struct Jewels {
    coins: u32,
    gems: u32,
}

#[derive(Persist)]
struct Pet(u8);

fn pence() -> SchemaBuilder<tickback::hecs_0_11::Hecs> {
    Schema::builder().component::<Pence>()
}

#[test]
fn an_older_builds_save_is_migrated_and_goes_in_its_turn() {
    let (folder, options) = folder();
    let old = Game::new(&options).save(3);
    let schema = pence().migration(|old: Gold| Ok(Pence(u64::from(old.coins) * 100)));
    let schema = schema.build().unwrap();
    let found = load_newest(&options, &schema).unwrap();
    let newest = found.newest().unwrap();
    assert_eq!(newest.report().migrated_types, ["gold"]);
    assert_eq!(newest.snapshot().rows().next().unwrap().get::<Pence>().unwrap().0, 300);

    let mut game = Game::with(&options, schema, Pence(0));
    assert!((0..3).all(|tick| game.try_save(tick).spared().is_empty()));
    assert!(files(&folder).len() == 3 && !old.exists());
}

#[test]
fn a_newer_builds_save_is_named_and_outlasts_the_rotation() {
    let (folder, options) = folder();
    let options = options.with_kept(2);
    let format = Game::new(&options).save(1);
    let ours = Game::new(&options).save(2);
    let keeping = options.clone().with_kept(9);
    let with_pet = Schema::builder().component::<Gold>().component::<Pet>().build().unwrap();
    let with_gems = Schema::builder().component::<Jewels>().build().unwrap();
    let field = Game::with(&keeping, with_gems, Jewels { coins: 1, gems: 2 }).save(3);
    let component = Game::with(&keeping, with_pet, Pet(1)).save(4);
    let version = Game::with(&keeping, pence().build().unwrap(), Pence(1)).save(5);
    edit(&format, |bytes| {
        bytes[8] = 99;
        let end = bytes.len() - 8;
        let checksum = XxHash3_64::oneshot(&bytes[..end]);
        bytes[end..].copy_from_slice(&checksum.to_le_bytes());
    });

    let found = search(&options);
    let other = [because(&version, "OtherBuild"), because(&component, "OtherBuild")];
    assert_eq!(reasons(found.skipped()), other);
    assert_eq!(found.newest().unwrap().report().dropped_fields, ["gold.gems"]);
    let lenient = options.with_load_options(LoadOptions::default().skip_unknown_types());
    assert_eq!(newest_tick(&lenient), Some(4));

    let mut game = Game::new(&lenient);
    let report = game.try_save(6);
    let more = [because(&field, "UnknownFields"), because(&format, "NewerFormat")];
    assert_eq!(reasons(report.spared()), [other, more].concat());
    assert!(matches!(report.spared()[3].reason(), SkipReason::NewerFormat { version: 99, .. }));
    assert!(ours.exists());
    assert!((7..12).all(|tick| game.try_save(tick).spared().is_empty()));
    assert_eq!(files(&folder)[..4], [format, field, component, version]);
    assert_eq!((files(&folder).len(), newest_tick(&lenient)), (6, Some(11)));
}

#[test]
fn a_migration_that_panics_on_an_old_save_fails_no_new_one() {
    let (_folder, options) = folder();
    let options = options.with_kept(1);
    let old = Game::new(&options).save(3);
    let schema = pence().migration(|_: Gold| -> Result<Pence, _> { panic!("not written yet") });
    let report = Game::with(&options, schema.build().unwrap(), Pence(0)).try_save(4);
    assert!(report.result().is_ok() && old.exists());
    assert_eq!(reasons(report.spared()), [because(&old, "OtherBuild")]);
}
