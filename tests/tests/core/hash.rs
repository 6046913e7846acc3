//! The state hash is logical.

use std::collections::BTreeMap;

use hecs::{EntityBuilder, World};
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::{Saved, SchemaBuilder, StateHash};
use tickback_tests::game::*;
use tickback_tests::rich::{self, Inventory};
use twox_hash::XxHash3_64;

fn hash_of(entities: &[(u32, bool)]) -> StateHash {
    let mut game = Game::default();
    for (health, is_stunned) in entities {
        let id = game.spawn((Health(*health),));
        if *is_stunned {
            game.world.insert_one(game.entity(id), Stunned).unwrap();
        }
    }
    game.hash()
}

#[test]
fn swaps_equal_changes_and_moved_markers_all_change_the_hash() {
    assert_ne!(hash_of(&[(1, false), (2, false)]), hash_of(&[(2, false), (1, false)]));
    assert_ne!(hash_of(&[(1, false), (1, false)]), hash_of(&[(2, false), (2, false)]));
    assert_ne!(hash_of(&[(1, true), (1, false)]), hash_of(&[(1, false), (1, true)]));
}

#[test]
fn order_empty_archetypes_locals_and_transients_do_not_change_the_hash() {
    let mut game = Game::default();
    let ids = [1, 2, 3].map(|health| game.spawn((Health(health),)));
    let (hash, order) = (game.hash(), game.handles());
    game.world.insert_one(game.entity(ids[0]), Stunned).unwrap();
    game.world.exchange_one::<Stunned, _>(game.entity(ids[0]), Sprite(1)).unwrap();
    game.world.spawn((Health(9),));
    assert_ne!(game.handles(), order);
    assert_eq!([game.hash(), game.capture().state_hash()], [hash; 2]);
}

#[test]
fn resources_counters_and_heap_contents_change_the_hash_and_capacity_does_not() {
    type Edit = fn(&mut Game);
    let edits: [(Edit, bool); 6] = [
        (|game| _ = game.store.reserve_id(), true),
        (|game| _ = game.store.remove_resource::<Rng>(), true),
        (|game| game.store.resource_mut::<rich::Weather>().unwrap().0.push('!'), true),
        (
            |game| {
                game.world
                    .query_mut::<&mut Inventory>()
                    .into_iter()
                    .for_each(|held| held.items[2].name.push('!'))
            },
            true,
        ),
        (
            |game| {
                game.world
                    .query_mut::<&mut Inventory>()
                    .into_iter()
                    .for_each(|held| held.items.reserve(99))
            },
            false,
        ),
        (
            |game| {
                game.world
                    .query_mut::<&mut Inventory>()
                    .into_iter()
                    .for_each(|held| held.last_opened += 1)
            },
            false,
        ),
    ];
    for (index, (edit, changes)) in edits.into_iter().enumerate() {
        let mut game = rich::game();
        let before = game.hash();
        edit(&mut game);
        assert_eq!(game.hash() != before, changes, "edit {index}");
        assert_eq!(game.hash(), game.capture().state_hash());
    }
}

#[test]
fn what_is_left_out_of_the_hash_is_still_restored() {
    #[derive(Persist)]
    #[persist(no_hash)]
    struct Blink(u8);
    let mut game = Game::with_schema(
        schema_builder().component::<Blink>().resource_as(Saved::<u16>::named("frames").no_hash()),
    );
    let id = game.spawn((Blink(1),));
    let snapshot = game.capture();
    game.world.remove_one::<Blink>(game.entity(id)).unwrap();
    game.store.insert_resource(5u16).unwrap();
    assert_eq!(game.hash(), snapshot.state_hash());
    game.restore(&snapshot);
    assert_eq!(game.capture(), snapshot);
}

#[test]
fn a_map_filled_in_two_orders_has_equal_bytes() {
    let capture = |keys: [u8; 40]| {
        let mut game = Game::with_schema(
            schema_builder().component_as(Saved::<BTreeMap<u8, u8>>::named("map")),
        );
        let mut map = BTreeMap::new();
        keys.into_iter().for_each(|key| _ = map.insert(key, !key));
        game.spawn((map,));
        (game.hash(), game.capture())
    };
    assert_eq!(
        capture(std::array::from_fn(|key| key as u8)),
        capture(std::array::from_fn(|key| 39 - key as u8))
    );
}

/// A name, a cell, and a tail if the type can have one.
type Encoded<'a> = (&'a str, Vec<u8>, Option<Vec<u8>>);

/// The definition in `docs/format.md`, written out on its own.
fn term(id: u64, values: &[Encoded<'_>]) -> u64 {
    let scramble = |x: u64| x.rotate_left(32).wrapping_add((x >> 32) * (x & 0xffff_ffff));
    let (mut id_key, mut sum) = (0x243f_6a88_85a3_08d3u64, 0u64);
    for (name, cell, tail) in values {
        let seed = XxHash3_64::oneshot(name.as_bytes());
        id_key = id_key.wrapping_add(seed);
        sum = sum.wrapping_add(
            tail.as_ref().map_or(0, |tail| XxHash3_64::oneshot_with_seed(!seed, tail)),
        );
        if cell.len() > 64 {
            sum = sum.wrapping_add(XxHash3_64::oneshot_with_seed(seed, cell));
            continue;
        }
        for (index, bytes) in cell.chunks(4).enumerate() {
            let word = bytes.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte));
            let key = XxHash3_64::oneshot_with_seed(seed, &[index as u8]) % (1 << 31) + (1 << 31);
            sum = sum.wrapping_add(word * key);
        }
    }
    let sum = sum.wrapping_add(scramble(id ^ id_key));
    let mixed = scramble(scramble(sum) ^ 0xb7e1_5162_8aed_2a6b);
    mixed ^ mixed >> 32
}

#[test]
fn the_hash_is_what_its_written_definition_says() {
    const ENTITIES: u16 = 2500;
    let mut game = Game::default();
    let mut expected = term(0, &[("rng", 1u64.to_le_bytes().into(), None)]);
    for number in 0..ENTITIES {
        let id = game.spawn((
            Health(number.into()),
            Mood::Fleeing(number),
            Log(vec![number]),
            Stunned,
            Sprite(1),
        ));
        let [low, high] = number.to_le_bytes();
        let values = [
            ("health", vec![low, high, 0, 0], None),
            ("mood", vec![2, low, high, 0, 0, 0, 0, 0, 0, 0, 0], None),
            ("log", vec![1, 0, 0, 0], Some(vec![low, high])),
            ("stunned", vec![], None),
        ];
        expected = expected.wrapping_add(term(id.to_bits(), &values));
    }
    expected = expected
        .wrapping_add(XxHash3_64::oneshot_with_seed(0, &(u64::from(ENTITIES) + 1).to_le_bytes()));
    let mut arena = Arena::new(1, game.store.size_bound(&game.world));
    let fused = arena.capture_and_hash(Tick(0), &mut game.store, &game.world).unwrap().1;
    assert_eq!(arena.get(Tick(0)).unwrap(), &game.capture());
    assert_eq!(
        [game.hash(), game.capture().state_hash(), fused],
        [StateHash::from_bits(expected); 3]
    );
}

/// A component of some size, which can be made from any bytes.
struct Cell {
    name: &'static str,
    size: usize,
    register: fn(SchemaBuilder<Hecs>, &str) -> SchemaBuilder<Hecs>,
    add: fn(&mut EntityBuilder, &[u8]),
}

macro_rules! cells {
    ($($size:literal)*) => {[$(Cell {
        name: concat!("bytes_", $size),
        size: $size,
        register: |schema, name| schema.component_as(Saved::<[u8; $size]>::named(name)),
        add: |parts, bytes| _ = parts.add(<[u8; $size]>::try_from(bytes).unwrap()),
    }),*]};
}

/// Grows one table for each set of cells, a row at a time, and checks the hash at every length.
fn check_growing_tables(cells: &[Cell], tables: &[&[Cell]], rows: usize) {
    let schema = Schema::builder().component::<Stunned>().local("sprite", |_| Sprite(0));
    let schema = cells.iter().fold(schema, |schema, cell| (cell.register)(schema, cell.name));
    let (mut store, mut world) = (Store::new(schema.build().unwrap(), WorldId(1)), World::new());
    let mut arena = Arena::new(2, tickback::SizeBound::for_capacity(store.schema(), 3 * rows));
    let (mut rng, mut expected) = (Rng(rows as u64), 0u64);
    for row in 0..=rows {
        let fused = arena.capture_and_hash(Tick(0), &mut store, &world).unwrap().1;
        let swept = arena.capture_and_hash_mut(Tick(1), &mut store, &mut world).unwrap().1;
        let plain = store.capture(&world).unwrap();
        assert!(arena.iter().all(|(_, snapshot)| snapshot.to_bytes() == plain.to_bytes()));
        assert_eq!(
            [store.state_hash(&world).unwrap(), plain.state_hash(), fused, swept],
            [StateHash::from_bits(expected); 4],
            "{row} rows, the first cell {:?}",
            tables[0].first().map(|cell| cell.name),
        );
        for table in tables {
            let (mut parts, mut values) = (EntityBuilder::new(), vec![("stunned", vec![], None)]);
            for cell in *table {
                let bytes = Vec::from_iter((0..cell.size).map(|_| rng.draw() as u8));
                (cell.add)(&mut parts, &bytes);
                values.push((cell.name, bytes, None));
            }
            // A derived id uses all its bits, and no counter.
            let id = PersistentId::derived("row", rng.draw());
            world.spawn(parts.add_bundle((id, Stunned, Sprite(1))).build());
            expected = expected.wrapping_add(term(id.to_bits(), &values));
        }
    }
}

#[test]
fn short_tables_of_every_length_hash_as_the_definition_says() {
    let cells = cells!(1 2 3 4 5 7 8 9 12 15 16 17 20 24 28 31 32 33 36 48 60 63 64 65);
    check_growing_tables(&[], &[&[]], 70);
    for cell in cells.chunks(1) {
        check_growing_tables(cell, &[cell], 70);
    }
    // Here tables follow one another, and grow until they are no longer short.
    check_growing_tables(&cells, &[&cells[..9], &cells[9..12], &cells[21..]], 260);
    let words = cells!(4 8 12 16 20);
    check_growing_tables(&words, &[&words[..4], &words[2..], &words[1..3]], 260);
}

#[test]
fn hashing_while_copying_agrees_for_every_kind_of_plain_column() {
    #[derive(Persist)]
    #[repr(C)]
    struct Partly(u32, #[persist(no_hash)] u32);
    let schema = (schema_builder().component::<Partly>())
        .component_as(Saved::<[u8; 3]>::named("odd"))
        .component_as(Saved::<[u32; 3]>::named("triple"))
        .component_as(Saved::<[u32; 17]>::named("long"))
        .component_as(Saved::<u16>::named("unhashed").no_hash());
    let (mut game, mut rng) = (Game::with_schema(schema), Rng(3));
    let mut arena = Arena::new(1, tickback::SizeBound::for_capacity(game.store.schema(), 2100));
    for rows in [1, 7, 13, 1023, 1024, 1025, 2057] {
        while game.world.len() < rows {
            let n = rng.draw() as u32;
            game.spawn((Partly(n, !n), [n as u8; 3], [n, 1, !n], [n; 17], n as u16, Stunned));
        }
        let fused = arena.capture_and_hash(Tick(0), &mut game.store, &game.world).unwrap().1;
        let snapshot = game.capture();
        assert_eq!(arena.get(Tick(0)).unwrap(), &snapshot, "{rows} rows");
        assert_eq!([snapshot.state_hash(), game.hash()], [fused; 2], "{rows} rows");
    }
}
