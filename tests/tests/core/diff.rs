//! A diff names the field.

use tickback::Diff;
use tickback::diff::{Change, Side};
use tickback::prelude::*;
use tickback_tests::game::*;
use tickback_tests::rich::{self, Inventory, Plan, Relations};

fn diff_after(edit: impl FnOnce(&mut Game, [hecs::Entity; 3])) -> Diff {
    let mut game = rich::game();
    let (before, entities) =
        (game.capture(), [1, 2, 3].map(|bits| game.entity(PersistentId::from_bits(bits))));
    edit(&mut game, entities);
    before.diff(&game.capture())
}

fn lines(diff: &Diff) -> Vec<String> {
    diff.to_string().lines().map(String::from).collect()
}

#[test]
fn a_changed_field_has_its_path_and_both_values() {
    let diff = diff_after(|game, [_, hero, _]| {
        game.world.get::<&mut Inventory>(hero).unwrap().items[2].count = 39
    });
    assert_eq!(lines(&diff), ["entity 2: inventory.items[2].count: 40 -> 39"]);
    assert!(
        matches!(diff.changes(), [Change::Field { left: Side::Unsigned(40), right: Side::Unsigned(39), is_hashed: true, type_name, .. }] if type_name == "inventory")
    );
}

#[test]
fn values_that_print_alike_show_their_bits_and_why() {
    let diff = diff_after(|game, [smith, ..]| {
        *game.world.get::<&mut Position>(smith).unwrap() =
            Position { x: 0.0, y: f32::from_bits(0x7fc0_0000) }
    });
    let expected = [
        "entity 1: position.x: -0.0 -> 0.0 (bits 0x80000000 -> 0x00000000: zeros with different signs)",
        "entity 1: position.y: NaN -> NaN (bits 0x7fc01234 -> 0x7fc00000: NaNs with different bits)",
    ];
    assert_eq!(lines(&diff), expected);
}

#[test]
fn every_kind_of_change_reads_as_one_line() {
    let diff = diff_after(|game, [smith, hero, clerk]| {
        game.world.exchange_one::<Health, _>(smith, Mood::Fleeing(3)).unwrap();
        let inventory = game.world.query_one_mut::<&mut Inventory>(hero).unwrap();
        inventory.items[0].name = "\x1b[2J".into();
        inventory.recent.pop_back();
        inventory.last_opened = 10;
        let (relations, plan) =
            game.world.query_one_mut::<(&mut Relations, &mut Plan)>(clerk).unwrap();
        relations.debts.remove("ale");
        relations.friends.insert(PersistentId::from_bits(3));
        *plan = Plan::Any(vec![Plan::Idle, Plan::After(0.25, Box::new(Plan::Idle))]);
        game.despawn(PersistentId::derived("region", 0));
        game.spawn(());
        game.store.remove_resource::<Rng>();
        game.store.resource_mut::<rich::Weather>().unwrap().0 = "ruin".into();
    });
    let expected = [
        "entity 1: health removed: was (100)",
        "entity 1: mood added: Fleeing(3)",
        "entity 2: inventory.items[0].name: \"sword\" -> \"\\u{1b}[2J\"",
        "entity 2: inventory.recent[1]: 2 -> (absent)",
        "entity 2: inventory.last_opened: 9 -> 10 (not hashed)",
        "entity 3: plan.Any.0[1].After.1: Say('é', 1) -> Idle",
        "entity 3: relations.friends[#3]: (absent) -> #3",
        "entity 3: relations.debts[\"ale\"]: (-5, #2) -> (absent)",
        "entity 4: added",
        &format!("entity {}: removed", PersistentId::derived("region", 0)),
        "resource: rng removed: was (42)",
        r#"resource: weather[0]: "rain" -> "ruin""#,
        "ids handed out by issuer 0: 3 -> 4",
    ];
    assert_eq!(lines(&diff), expected);
}

#[test]
fn the_same_values_in_another_order_are_a_difference_and_empty_tables_are_not() {
    let requeue = |game: &mut Game, entity| {
        game.world.insert_one(entity, Health(100)).unwrap();
        game.world.insert_one(entity, Stunned).unwrap();
        game.world.remove_one::<Stunned>(entity).unwrap();
    };
    let diff = diff_after(|game, [smith, ..]| requeue(game, smith));
    assert_eq!(
        lines(&diff),
        ["same entities, different order: at position 0, queries visit entity 1 -> entity 3:1"]
    );
    let diff = diff_after(|game, [_, hero, _]| {
        game.world.insert_one(hero, Stunned).unwrap();
        game.world.remove_one::<Stunned>(hero).unwrap();
    });
    assert_eq!((diff.is_empty(), lines(&diff)), (true, vec!["no differences".into()]));
}

#[test]
fn a_long_diff_counts_what_it_leaves_out() {
    let mut game = Game::default();
    (0..9).for_each(|number| _ = game.spawn((Health(number),)));
    let before = game.capture();
    game.step();
    let diff = Diff::with_limit(&before, &game.capture(), 3);
    assert_eq!((diff.changes().len(), diff.omitted()), (3, 7));
}
