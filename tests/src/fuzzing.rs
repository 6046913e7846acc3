//! What the fuzz targets check, and the inputs that they start from.
//!
//! Each input is a payload that gets a valid checksum here, so that it reaches the code behind it.

use std::sync::LazyLock;

use hecs::World;
use tickback::__private::Playhead;
use tickback::delta::{DeltaDecoder, DeltaEncoder};
use tickback::prelude::*;
use tickback::{
    Limits, LoadOptions, SaveFile, SaveOptions, Scope, SnapshotBuffer, UntrustedSnapshot,
};

use crate::editing::messages;
use crate::forge::{payload, seal};
use crate::game::{Game, Health, Position, Rng};
use crate::oracle::{Setup, check_script, decode};
use crate::prediction::packets;
use crate::rich::{self, Inventory};
use crate::scenery::{self, Declare};
use crate::{catalog, replays, terrain, writing};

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
    Target { name: "prediction_packets", check: packets::check, seeds: packets::seeds },
    Target { name: "read_replay", check: replays::read_replay, seeds: replay_seeds },
    Target { name: "append_replay", check: writing::append_replay, seeds: replays::seeds },
];

/// A schema that inputs are tried against, and states of it. The first is the base of every delta.
struct Subject {
    schema: Schema,
    states: [Snapshot; 3],
}

/// The rich world; one with paged values, and so of format version 2; and one that is held in pieces.
static SUBJECTS: LazyLock<[Subject; 3]> = LazyLock::new(|| [rich_world(), paged_world(), walls()]);

fn rich_world() -> Subject {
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
    Subject { schema: game.store.schema().clone(), states: [first, second, game.capture()] }
}

fn paged_world() -> Subject {
    let states = terrain::states();
    Subject { schema: terrain::schema(), states: [0, 4, 12].map(|tick| states[tick].clone()) }
}

fn walls() -> Subject {
    let (mut store, mut world) = (Store::new(Declare::Entities.schema(), WorldId(7)), World::new());
    let ids =
        Vec::from_iter((0..25).map(|health| store.spawn(&mut world, (scenery::wall(health),))));
    store.insert_resource::<scenery::Colliders>(vec![(1, "floor".into())]).unwrap();
    let first = store.capture(&world).unwrap();
    world
        .get::<&mut scenery::Wall>(store.entity_to_change(&world, ids[12]).unwrap())
        .unwrap()
        .health = 0;
    let second = store.capture(&world).unwrap();
    store.despawn(&mut world, ids[3]);
    let marks = (scenery::Graffiti("hi".into()), scenery::Cracked(true));
    world.insert(store.entity_to_change(&world, ids[20]).unwrap(), marks).unwrap();
    store.spawn(&mut world, (scenery::wall(0),));
    store.resource_mut::<scenery::Colliders>().unwrap().push((2, "box".into()));
    Subject {
        schema: store.schema().clone(),
        states: [first, second, store.capture(&world).unwrap()],
    }
}

fn limits() -> Limits {
    Limits::default().with_snapshot_bytes(16 << 20)
}

/// Says whether any subject accepts the input. All of them try it.
fn for_each_subject(check: impl Fn(&Subject) -> bool) -> bool {
    SUBJECTS.iter().filter(|subject| check(subject)).count() > 0
}

impl Subject {
    /// Its states, and a scoped one.
    fn seeds(&self) -> impl Iterator<Item = Snapshot> {
        let scoped = self.states[2].narrowed(&Scope::all_entities()).unwrap();
        self.states.iter().cloned().chain([scoped])
    }

    /// An error and an untouched world, or a world that is the snapshot's.
    fn restore(&self, snapshot: &Snapshot) {
        let base = &self.states[0];
        let mut game =
            Game { world: World::new(), store: Store::new(self.schema.clone(), base.world_id()) };
        game.restore(base);
        let handles = game.handles();
        let result = match snapshot.is_scoped() {
            true => game
                .store
                .restore_scoped(&mut game.world, snapshot, &Scope::all_entities())
                .map(drop),
            false => game.store.restore(&mut game.world, snapshot, TransientPolicy::Keep).map(drop),
        };
        if result.is_err() {
            assert_eq!((game.capture(), game.handles()), (base.clone(), handles));
            return;
        }
        let captured = game.capture();
        captured.check(limits()).unwrap();
        // Serde need not write the bytes that it has read, so resources are left out.
        let entities = |snapshot: &Snapshot| snapshot.narrowed(&Scope::all_entities()).unwrap();
        assert_eq!(entities(&captured), entities(snapshot));
        assert!(game.handles().iter().all(|(id, entity)| game.entity(*id) == *entity));
        game.restore(base);
        assert_eq!(&game.capture(), base);
    }

    fn restore_bytes(&self, input: &[u8]) -> bool {
        let bytes = seal(b"TICKSNAP", self.schema.format_version(), input);
        let untrusted = UntrustedSnapshot::new(&bytes).with_limits(limits());
        let Ok(snapshot) = untrusted.validate(&self.schema) else { return false };
        assert_eq!(snapshot.to_bytes(), bytes);
        // Limits that some of these snapshots pass, and others only without their empty tables.
        let mut store = Store::new(self.schema.clone(), snapshot.world_id());
        let small = input.len() / 8 % 8;
        store.set_limits(limits().with_tables(1 + small).with_nesting(small as u32));
        writing::check_writers(&snapshot, &store);
        store.set_limits(limits());
        writing::check_writers(&snapshot, &store);
        self.restore(&snapshot);
        true
    }

    /// A playhead, which makes and checks only what changes, must agree with a decoder of the whole.
    fn apply_delta(&self, input: &[u8]) -> bool {
        let (base, mut buffer) = (&self.states[0], SnapshotBuffer::new());
        let whole = DeltaDecoder::with_limits(limits()).apply_body(base, input, &mut buffer).ok();
        let mut playhead = Playhead::with_limits(limits());
        playhead.start_at(&mut base.clone().into());
        playhead.rewind();
        let shared = playhead.apply(input).and_then(|()| playhead.build()).ok();
        assert_eq!(shared, whole);
        let Some((snapshot, shared)) = whole.zip(shared) else { return false };
        assert_eq!(shared.state_hash(), snapshot.state_hash());
        assert_eq!(shared.diff(base).to_string(), snapshot.diff(base).to_string());
        assert_eq!(&base.apply_delta(&snapshot.delta_from(base).unwrap()).unwrap(), snapshot);
        assert_eq!(&snapshot.apply_delta(&base.delta_from(snapshot).unwrap()).unwrap(), base);
        self.restore(shared);

        playhead.rewind();
        playhead.apply(&self.body(&self.states[1])).unwrap();
        assert_eq!(playhead.build().unwrap(), &self.states[1]);
        true
    }

    fn body(&self, target: &Snapshot) -> Vec<u8> {
        let mut body = Vec::new();
        DeltaEncoder::default().encode_body(&self.states[0], target, &mut body).unwrap();
        body
    }
}

pub fn restore_bytes(input: &[u8]) -> bool {
    for_each_subject(|subject| subject.restore_bytes(input))
}

fn snapshot_seeds() -> Vec<Vec<u8>> {
    SUBJECTS.iter().flat_map(Subject::seeds).map(|it| payload(&it.to_bytes()).to_vec()).collect()
}

pub fn apply_delta(input: &[u8]) -> bool {
    for_each_subject(|subject| subject.apply_delta(input))
}

fn delta_seeds() -> Vec<Vec<u8>> {
    SUBJECTS.iter().flat_map(|subject| subject.seeds().map(|seed| subject.body(&seed))).collect()
}

/// A save records its schema's fingerprint and its state hash. No fuzzer would guess those, so
/// they are mended here, as the checksum is.
pub fn read_untyped(input: &[u8]) -> bool {
    let mended = crate::forge::mend_save(input, limits());
    let parse = |version| {
        SaveFile::parse_with_limits(&seal(&SaveFile::MAGIC, version, &mended), limits()).ok()
    };
    let Some(file) = parse(1).or_else(|| parse(2)) else { return false };
    let snapshot = file.snapshot();
    let text = format!(
        "{:?} {:?} {}",
        snapshot.schema(),
        snapshot.rows().collect::<Vec<_>>(),
        SUBJECTS.each_ref().map(|subject| snapshot.diff(&subject.states[0]).to_string()).concat()
    );
    assert!(!text.chars().any(|c| c.is_control() && c != '\n'), "text from a file is escaped");
    assert!(
        snapshot
            .dangling_references()
            .iter()
            .all(|reference| snapshot.find(reference.target).is_none())
    );
    assert_eq!(&snapshot.remap_ids(|id| id).unwrap(), snapshot);
    for subject in &*SUBJECTS {
        let options = LoadOptions::default().skip_unknown_types().with_limits(limits());
        if let Ok(loaded) = file.load(&subject.schema, options) {
            subject.restore(&loaded.snapshot);
        }
    }
    true
}

fn save_seeds() -> Vec<Vec<u8>> {
    let options = [false, false, true]
        .map(|compresses| SaveOptions::default().with_compression(compresses).with_label("seed"));
    (SUBJECTS.iter())
        .flat_map(|subject| subject.states.iter().zip(&options))
        .map(|(snapshot, options)| payload(&SaveFile::encode(snapshot, options).unwrap()).to_vec())
        .collect()
}

fn replay_seeds() -> Vec<Vec<u8>> {
    [replays::seeds(), vec![replays::paged_seed()]].concat()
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
