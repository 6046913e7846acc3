//! Reading a snapshot without a world, with and without the game's types.

use tickback::inspect::ValueKind;
use tickback::prelude::*;
use tickback::{DecodeError, remap_references};
use tickback_allocations::count;
use tickback_tests::game::*;
use tickback_tests::rich::{self, Inventory, Relations};

const fn id(bits: u64) -> PersistentId {
    PersistentId::from_bits(bits)
}

#[test]
fn typed_columns_and_look_ups_read_in_place() {
    let snapshot = rich::game().capture();
    let read = || {
        let table = snapshot.tables().find(|table| table.has::<Sprite>()).unwrap();
        let healths = table.column::<Health>().unwrap().as_slice().unwrap();
        assert_eq!(healths, [Health(100), Health(1)]);
        assert!(std::ptr::eq(
            snapshot.find(id(1)).unwrap().get_ref::<Health>().unwrap(),
            &healths[0]
        ));

        let hero = snapshot.find(id(2)).unwrap();
        assert_eq!(
            (hero.get(), hero.get_ref::<Mood>()),
            (Some(Mood::Hunting { target: Some(id(1)), is_close: true }), None)
        );
        assert_eq!(hero.get::<Health>(), None);
        let ValueKind::List(mut items) =
            hero.value("inventory").unwrap().field("items").unwrap().kind()
        else {
            panic!()
        };
        assert!(matches!(
            items.nth(2).unwrap().field("name").unwrap().kind(),
            ValueKind::Text("pfeil ➶")
        ));
        assert_eq!(snapshot.resource(), Some(Rng(42)));
        assert!(snapshot.find(id(9)).is_none());
    };
    assert_eq!(count(read), 0);
    let index = snapshot.index();
    assert!(
        snapshot.ids().all(|id| index.get(id).unwrap().id() == id) && index.get(id(9)).is_none()
    );
}

#[test]
fn dangling_references_are_found_at_any_depth() {
    let mut game = rich::game();
    assert_eq!(game.capture().dangling_references(), []);
    game.despawn(id(1));
    let found: Vec<String> =
        game.capture().dangling_references().iter().map(ToString::to_string).collect();
    let expected = [
        "inventory.items[0].maker on entity 2 refers to 1",
        "mood.Hunting.target on entity 2 refers to 1",
        "relations.friends[0] on entity 3 refers to 1",
        "relations.debts[\"tax\"].1 on entity 3 refers to 1",
    ];
    assert_eq!(found, expected);
}

#[test]
fn remapping_reaches_every_reference_and_keeps_sets_sorted() {
    let swap = |old: PersistentId| if old == id(1) { id(50) } else { old };
    let original = rich::game().capture();
    let remapped = original.remap_ids(swap).unwrap();
    assert_eq!(remapped.dangling_references(), []);
    assert_eq!(
        remapped.find(id(2)).unwrap().get::<Inventory>().unwrap().items[0].maker,
        Some(id(50))
    );

    let mut game = rich::empty_game();
    game.restore(&remapped);
    assert_eq!(game.capture(), remapped);
    assert_eq!(game.spawn(()), id(51));

    let relations: Relations = original.find(id(3)).unwrap().get().unwrap();
    assert_eq!(remap_references(&relations, swap).ok(), remapped.find(id(3)).unwrap().get());
    assert_eq!(
        original.remap_ids(|old| if old == id(3) { id(2) } else { old }),
        Err(DecodeError::DuplicateId(id(2)))
    );
}
