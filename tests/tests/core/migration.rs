//! An old save meets a new build: migrated, or refused by name before anything changes.

use std::collections::{BTreeSet, VecDeque};

use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::{
    LoadOptions, Loaded, MigrateError, SaveFile, SaveOptions, SchemaBuilder, ValueError,
};
use tickback_tests::game::{Game, Health, Rng, Stunned};

fn base() -> SchemaBuilder<Hecs> {
    Schema::builder().resource::<Rng>().component::<Health>()
}

/// One entity with only a health, then one more with each value.
fn save_of<T: Persist + Send + Sync>(values: impl IntoIterator<Item = T>) -> SaveFile {
    let mut game = Game::with_schema(base().component::<T>());
    game.spawn((Health(1),));
    values.into_iter().for_each(|value| _ = game.spawn((Health(2), value)));
    SaveFile::parse(&SaveFile::encode(&game.capture(), &SaveOptions::default()).unwrap()).unwrap()
}

fn load(
    save: &SaveFile,
    schema: SchemaBuilder<Hecs>,
    options: LoadOptions,
) -> Result<Loaded, MigrateError> {
    let mut game = Game::with_schema(schema);
    let loaded = save.load(game.store.schema(), options)?;
    game.restore(&loaded.snapshot);
    assert_eq!(game.capture(), loaded.snapshot);
    Ok(loaded)
}

fn values<T: Persist + Send + Sync>(
    save: &SaveFile,
    schema: SchemaBuilder<Hecs>,
) -> Result<Vec<T>, String> {
    let loaded = load(save, schema.component::<T>(), LoadOptions::default())
        .map_err(|error| error.to_string())?;
    Ok(loaded.snapshot.rows().filter_map(|row| row.get()).collect())
}

#[derive(Persist)]
#[persist(name = "unit")]
struct Unit {
    speed: u16,
    tags: Vec<String>,
    orders: Vec<Order>,
    debug: bool,
}

#[derive(Persist)]
enum Order {
    Wait,
    Go { x: i8, y: i8 },
    Sing,
}

fn unit(last: Order) -> Unit {
    Unit {
        speed: 3,
        tags: vec!["a".into(), "bc".into()],
        orders: vec![Order::Wait, last],
        debug: true,
    }
}

#[derive(Debug, PartialEq, Persist)]
#[persist(name = "soldier", renamed_from = "unit")]
struct Soldier {
    #[expect(clippy::vec_box, reason = "the box is the change under test")]
    orders: Vec<Box<Command>>,
    #[persist(default = "private".into())]
    rank: String,
    tags: VecDeque<String>,
    #[persist(name = "pace", renamed_from = "speed")]
    steps_per_tick: u16,
}

#[derive(Debug, PartialEq, Persist)]
enum Command {
    Charge(u64),
    #[persist(renamed_from = "Go")]
    March {
        y: i8,
        x: i8,
    },
    Wait,
}

#[test]
fn reordered_added_removed_and_renamed_parts_load_by_name() {
    let save = save_of([unit(Order::Go { x: 1, y: -2 })]);
    let orders = [Command::Wait, Command::March { x: 1, y: -2 }].map(Box::new).into();
    let expected = Soldier {
        orders,
        rank: "private".into(),
        tags: ["a".into(), "bc".into()].into(),
        steps_per_tick: 3,
    };
    assert_eq!(values(&save, base()), Ok(vec![expected]));

    let schema = base().component::<Soldier>().resource::<tickback_tests::game::Gravity>();
    let report = load(&save, schema, LoadOptions::default()).unwrap().report;
    assert_eq!(
        [report.dropped_fields, report.defaulted_fields, report.new_resources],
        [["soldier.debug"], ["soldier.rank"], ["gravity"]]
    );
}

#[test]
fn any_other_change_is_refused_with_the_type_and_the_field() {
    #[derive(Debug, Persist)]
    #[persist(name = "unit")]
    struct Narrowed {
        speed: u8,
    }
    #[derive(Debug, Persist)]
    #[persist(name = "unit")]
    struct Extended {
        armour: u8,
    }
    #[derive(Debug, Persist)]
    #[persist(name = "unit", version = 2)]
    struct Raised {}
    let save = save_of([unit(Order::Sing)]);
    for (error, start) in [
        (
            values::<Narrowed>(&save, base()).unwrap_err(),
            "cannot load `unit.speed` on entity 2: it was saved as `u16` and is now `u8`",
        ),
        (
            values::<Extended>(&save, base()).unwrap_err(),
            "cannot load `unit.armour` on entity 2: the save has no such field",
        ),
        (
            values::<Raised>(&save, base()).unwrap_err(),
            "cannot load `unit` on entity 2: it was saved at version 1, and no migration",
        ),
        (
            values::<Soldier>(&save, base()).unwrap_err(),
            "cannot load `soldier.orders[1].Sing` on entity 2: this build has no such variant",
        ),
        (
            load(&save, base().resource::<Unit>(), LoadOptions::default()).unwrap_err().to_string(),
            "cannot load `unit`: it was saved as a component and is now a resource",
        ),
    ] {
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn unknown_components_are_an_error_unless_skipped_and_then_reported() {
    let save = save_of([Stunned, Stunned]);
    assert!(
        matches!(load(&save, base(), LoadOptions::default()), Err(MigrateError::UnknownType { name, .. }) if name == "stunned")
    );
    let Loaded { snapshot, report, .. } =
        load(&save, base(), LoadOptions::default().skip_unknown_types()).unwrap();
    assert_eq!((snapshot.entity_count(), report.skipped_types), (3, vec![("stunned".into(), 2)]));
    assert!(load(&save_of::<Stunned>([]), base(), LoadOptions::default()).is_ok());
}

#[derive(Persist)]
struct Percent(u8);
#[derive(Persist)]
#[persist(version = 2)]
struct Permille(u16);
#[derive(Debug, PartialEq, Persist)]
#[persist(version = 3)]
struct Fraction(f32);
#[derive(Debug, PartialEq, Persist)]
struct Tanks<T>(Vec<Option<T>>);

fn with_migrations() -> SchemaBuilder<Hecs> {
    base().migration(|Permille(permille)| Ok(Fraction(f32::from(permille) / 1000.0))).migration(
        |Percent(percent)| match percent {
            0..=100 => Ok(Permille(u16::from(percent) * 10)),
            _ => Err(ValueError::new("over 100")),
        },
    )
}

#[test]
fn migrations_chain_at_any_depth_and_never_run_backwards() {
    let expected = Ok(vec![Tanks(vec![None, Some(Fraction(0.5))])]);
    assert_eq!(
        values(&save_of([Tanks(vec![None, Some(Percent(50))])]), with_migrations()),
        expected
    );
    assert_eq!(
        values(&save_of([Tanks(vec![None, Some(Permille(500))])]), with_migrations()),
        expected
    );
    let newer = save_of([Tanks(vec![Some(Fraction(1.0))])]);
    assert!(
        values::<Tanks<Permille>>(&newer, with_migrations())
            .is_err_and(|error| error.contains("saved at version 3"))
    );
}

#[test]
fn a_migration_that_fails_midway_changes_nothing() {
    let save = save_of([50, 101, 70].map(|percent| Tanks(vec![Some(Percent(percent))])));
    let mut game = Game::with_schema(with_migrations().component::<Tanks<Fraction>>());
    game.spawn((Health(9),));
    let before = (game.capture(), save.snapshot().clone());
    let error = save.load(game.store.schema(), LoadOptions::default()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "cannot load `Tanks.0[0]` on entity 3: the migration to version 2 failed: over 100"
    );
    assert_eq!((game.capture(), save.into_snapshot()), before);
}

#[test]
fn keys_are_sorted_again_when_their_order_changes_and_never_merged() {
    macro_rules! keyed {
        ($set:ident of $key:ident { $($field:ident),* }) => {
            #[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Persist)]
            struct $key { $($field: u8),* }
            #[derive(Debug, PartialEq, Persist)]
            #[persist(name = "cells")]
            struct $set(BTreeSet<$key>);
        };
    }
    keyed!(ByX of Xy { x, y });
    keyed!(ByY of Yx { y, x });
    keyed!(OnlyX of X { x });
    let save = save_of([ByX([Xy { x: 1, y: 9 }, Xy { x: 2, y: 0 }, Xy { x: 2, y: 1 }].into())]);
    assert_eq!(
        values(&save, base()),
        Ok(vec![ByY([Yx { x: 1, y: 9 }, Yx { x: 2, y: 0 }, Yx { x: 2, y: 1 }].into())])
    );
    assert!(
        values::<OnlyX>(&save, base())
            .unwrap_err()
            .ends_with("two keys of a map or a set became equal")
    );
}
