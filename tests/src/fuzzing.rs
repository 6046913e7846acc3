//! What the fuzz targets check, and the inputs that they start from.
//!
//! Each input is a payload that gets a valid checksum here, so that it reaches the code behind it.

use std::sync::LazyLock;

use tickback::delta::{DeltaDecoder, DeltaEncoder};
use tickback::prelude::*;
use tickback::{
    Limits, LoadOptions, SaveFile, SaveOptions, Scope, SnapshotBuffer, UntrustedSnapshot,
};

use crate::editing::messages;
use crate::forge::{payload, seal};
use crate::game::{Game, Health, Position, Rng};
use crate::oracle::{Setup, check_script, decode};
use crate::rich::{self, Inventory};
use crate::{catalog, replays, writing};

pub struct Target {
    pub name: &'static str,
    /// Panics if a promise is broken. Says whether the input was accepted.
    pub check: fn(&[u8]) -> bool,
    /// Inputs that are accepted.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: &[Target] = &[
    Target { name: "restore_bytes", check: restore_bytes, seeds: snapshot_seeds },
    Target { name: "restore_catalog", check: catalog::check, seeds: catalog::seeds },
    Target {
        name: "restore_handles",
        check: crate::handles::restore,
        seeds: crate::handles::snapshot_seeds,
    },
    Target {
        name: "handle_operations",
        check: crate::handles::operations,
        seeds: crate::handles::script_seeds,
    },
    Target { name: "apply_delta", check: apply_delta, seeds: delta_seeds },
    Target { name: "read_untyped", check: read_untyped, seeds: save_seeds },
    Target {
        name: "migrate_state",
        check: crate::upgrading::check,
        seeds: crate::upgrading::seeds,
    },
    Target { name: "operations", check: operations, seeds: operation_seeds },
    Target { name: "edit_messages", check: messages::check, seeds: messages::seeds },
    Target { name: "read_replay", check: replays::read_replay, seeds: replays::seeds },
    Target { name: "append_replay", check: writing::append_replay, seeds: replays::seeds },
];

/// The rich world, and two later states of it.
static STATES: LazyLock<[Snapshot; 3]> = LazyLock::new(|| {
    let mut game = rich::game();
    let first = game.capture();
    for inventory in game.world.query_mut::<&mut Inventory>() {
        inventory.items.swap_remove(0).name.chars().for_each(|c| inventory.items[1].name.push(c));
    }
    let second = game.capture();
    game.despawn(game.handles()[0].0);
    game.world.insert_one(game.handles()[1].1, Health(5)).unwrap();
    game.spawn((Position { x: 3.0, y: 4.0 },));
    game.store.remove_resource::<Rng>();
    [first, second, game.capture()]
});

fn limits() -> Limits {
    Limits::default().with_snapshot_bytes(16 << 20)
}

fn live_game() -> Game {
    let mut game =
        Game { world: hecs::World::new(), store: Store::new(SCHEMA.clone(), WorldId(1)) };
    game.restore(&STATES[0]);
    game
}

static SCHEMA: LazyLock<Schema> = LazyLock::new(rich::schema);

/// An error and an untouched world, or a world that is the snapshot's.
fn restore(snapshot: &Snapshot) {
    let mut game = live_game();
    let handles = game.handles();
    let result = match snapshot.is_scoped() {
        true => {
            game.store.restore_scoped(&mut game.world, snapshot, &Scope::all_entities()).map(drop)
        }
        false => game.store.restore(&mut game.world, snapshot, TransientPolicy::Keep).map(drop),
    };
    if result.is_err() {
        assert_eq!((game.capture(), game.handles()), (STATES[0].clone(), handles));
        return;
    }
    let captured = game.capture();
    captured.check(limits()).unwrap();
    // Serde need not write the bytes that it has read, so resources are left out.
    let entities = |snapshot: &Snapshot| snapshot.narrowed(&Scope::all_entities()).unwrap();
    assert_eq!(entities(&captured), entities(snapshot));
    assert!(game.handles().iter().all(|(id, entity)| game.entity(*id) == *entity));
    game.restore(&STATES[0]);
    assert_eq!(game.capture(), STATES[0]);
}

pub fn restore_bytes(input: &[u8]) -> bool {
    let bytes = seal(b"TICKSNAP", 1, input);
    let Ok(snapshot) = UntrustedSnapshot::new(&bytes).with_limits(limits()).validate(&SCHEMA)
    else {
        return false;
    };
    assert_eq!(snapshot.to_bytes(), bytes);
    // Limits that some of these snapshots pass, and others only without their empty tables.
    let mut store = Store::new(SCHEMA.clone(), snapshot.world_id());
    let small = input.len() / 8 % 8;
    store.set_limits(limits().with_tables(1 + small).with_nesting(small as u32));
    writing::check_writers(&snapshot, &store);
    store.set_limits(limits());
    writing::check_writers(&snapshot, &store);
    restore(&snapshot);
    true
}

fn snapshot_seeds() -> Vec<Vec<u8>> {
    let scoped = STATES[0].narrowed(&Scope::all_entities()).unwrap();
    STATES.iter().chain([&scoped]).map(|snapshot| payload(&snapshot.to_bytes()).to_vec()).collect()
}

pub fn apply_delta(input: &[u8]) -> bool {
    let (base, mut buffer) = (&STATES[0], SnapshotBuffer::new());
    let Ok(snapshot) = DeltaDecoder::with_limits(limits()).apply_body(base, input, &mut buffer)
    else {
        return false;
    };
    assert_eq!(&base.apply_delta(&snapshot.delta_from(base).unwrap()).unwrap(), snapshot);
    assert_eq!(&snapshot.apply_delta(&base.delta_from(snapshot).unwrap()).unwrap(), base);
    restore(snapshot);
    true
}

fn delta_seeds() -> Vec<Vec<u8>> {
    let body = |target| {
        let mut body = Vec::new();
        DeltaEncoder::default().encode_body(&STATES[0], target, &mut body).unwrap();
        body
    };
    STATES.iter().chain([&STATES[2].narrowed(&Scope::all_entities()).unwrap()]).map(body).collect()
}

/// A save records its schema's fingerprint and its state hash. No fuzzer would guess those, so
/// they are mended here, as the checksum is.
pub fn read_untyped(input: &[u8]) -> bool {
    let bytes =
        seal(&SaveFile::MAGIC, SaveFile::VERSION, &crate::forge::mend_save(input, limits()));
    let Ok(file) = SaveFile::parse_with_limits(&bytes, limits()) else { return false };
    let snapshot = file.snapshot();
    let text = format!(
        "{:?} {:?} {}",
        snapshot.schema(),
        snapshot.rows().collect::<Vec<_>>(),
        snapshot.diff(&STATES[0])
    );
    assert!(!text.chars().any(|c| c.is_control() && c != '\n'), "text from a file is escaped");
    assert!(
        snapshot
            .dangling_references()
            .iter()
            .all(|reference| snapshot.find(reference.target).is_none())
    );
    assert_eq!(&snapshot.remap_ids(|id| id).unwrap(), snapshot);
    if let Ok(loaded) =
        file.load(&SCHEMA, LoadOptions::default().skip_unknown_types().with_limits(limits()))
    {
        restore(&loaded.snapshot);
    }
    true
}

fn save_seeds() -> Vec<Vec<u8>> {
    let options = [false, false, true]
        .map(|compresses| SaveOptions::default().with_compression(compresses).with_label("seed"));
    STATES
        .iter()
        .zip(&options)
        .map(|(snapshot, options)| payload(&SaveFile::encode(snapshot, options).unwrap()).to_vec())
        .collect()
}

pub fn operations(input: &[u8]) -> bool {
    let [kinds, flags, script @ ..] = input else { return false };
    check_script(Setup { kinds: *kinds, is_warm: flags & 1 == 1 }, &decode(script, *kinds));
    true
}

fn operation_seeds() -> Vec<Vec<u8>> {
    let mut rng = Rng(7);
    [3, 63, 67, 255]
        .map(|kinds| [kinds].into_iter().chain((0..300).map(|_| rng.draw() as u8)).collect())
        .into()
}
