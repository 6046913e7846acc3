//! The paged container, against a world that never rolls back and a hash written from the format page.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use hecs::World;
use tickback::delta::{DeltaDecoder, DeltaEncoder};
use tickback::prelude::*;
use tickback::{
    Adapter, DecodeError, Fork, LoadOptions, Paged, SaveFile, SaveOptions, Saved, SchemaError,
    SnapshotBuffer, UntrustedSnapshot, decode_value, encode_value,
};
use tickback_allocations::{count, live_bytes, peak_bytes};
use tickback_tests::scenery::Dice;
use tickback_tests::terrain::{Chunk, Terrain, new_terrain, schema, step};
use twox_hash::XxHash3_64;

use crate::sharing::assert_diffs_as_joined;

const KEEP: TransientPolicy = TransientPolicy::Keep;
const TILES: usize = 20_000;

fn straight(seeds: &[u64]) -> Snapshot {
    let (mut store, mut world) = new_terrain(TILES);
    seeds.iter().for_each(|seed| step(&mut store, &mut world, *seed));
    store.capture(&world).unwrap()
}

fn body(base: &Snapshot, target: &Snapshot) -> Vec<u8> {
    let mut body = Vec::new();
    DeltaEncoder::default().encode_body(base, target, &mut body).unwrap();
    body
}

#[test]
fn pages_give_the_states_and_deltas_of_a_world_that_never_rolled_back() {
    for seed in 0..std::env::var("TICKBACK_ROUNDS").map_or(4, |rounds| rounds.parse().unwrap()) {
        let ((mut store, mut world), mut dice) = (new_terrain(TILES), Dice(seed));
        let bound = store.size_bound(&world).with_spare_entities(99).with_spare_heap_bytes(200_000);
        if seed & 2 == 2 {
            store.warm_up(&mut world, bound);
        }
        let mut arena = if seed & 1 == 1 { Arena::sharing } else { Arena::new }(4, bound);
        let mut seeds = Vec::new();
        arena.capture(Tick(0), &mut store, &world).unwrap();
        for _ in 0..25 {
            for _ in 0..=dice.below(6) {
                seeds.push(dice.below(1 << 30) as u64);
                step(&mut store, &mut world, *seeds.last().unwrap());
                let live = (dice.below(4) == 0).then(|| store.state_hash(&world).unwrap());
                let tick = Tick(seeds.len() as u64);
                let (_, hash) = arena.capture_and_hash(tick, &mut store, &world).unwrap();
                assert_eq!(hash, live.unwrap_or(hash));
                assert_eq!(hash, arena.get(tick).unwrap().state_hash());
            }
            let (tick, saved) = arena.iter().nth(dice.below(arena.iter().len())).unwrap();
            let newest = arena.iter().next_back().unwrap().1;
            let expected = [straight(&seeds[..tick.0 as usize]), straight(&seeds)];
            assert_eq!(body(saved, newest), body(&expected[0], &expected[1]));
            assert_eq!(saved == newest, expected[0] == expected[1]);
            assert_diffs_as_joined(saved, newest);
            let applied = DeltaDecoder::default()
                .apply_body(saved, &body(saved, newest), &mut SnapshotBuffer::new())
                .map(|applied| *applied == expected[1]);
            assert_eq!(applied, Ok(true));
            assert_eq!(saved.resource::<Terrain>(), expected[0].resource());
            for (found, expected) in [saved, newest].into_iter().zip(&expected) {
                assert_eq!(found.state_hash(), expected.state_hash());
                assert_eq!(found.byte_len(), expected.byte_len());
                assert!(found.to_bytes() == expected.to_bytes(), "{}", found.diff(expected));
            }
            step(&mut store, &mut world, dice.below(1 << 30) as u64);
            let source = if dice.below(4) == 0 { &expected[0] } else { saved };
            store.restore(&mut world, source, KEEP).unwrap();
            assert!(store.capture(&world).unwrap() == expected[0]);
            seeds.truncate(tick.0 as usize);
        }
    }
}

fn only<T: Persist + Send + Sync>(value: T) -> (Store, World) {
    let schema = Schema::builder().resource_as(Saved::<T>::named("map")).build().unwrap();
    let mut store = Store::new(schema, WorldId(1));
    store.insert_resource(value).unwrap();
    (store, World::new())
}

fn snapshot_of<T: Persist + Send + Sync>(value: T) -> Snapshot {
    let (mut store, world) = only(value);
    store.capture(&world).unwrap()
}

#[test]
fn the_hash_is_the_one_on_the_format_page() {
    let xxh3 = |bytes: &[u8], seed| XxHash3_64::oneshot_with_seed(seed, bytes);
    let scramble = |x: u64| x.rotate_left(32).wrapping_add((x & 0xffff_ffff) * (x >> 32));
    for len in [0, 1, 341, 342, 5000] {
        let items: Vec<[u8; 3]> = (0..len).map(|at: u32| [at as u8, 1, (at >> 8) as u8]).collect();
        let terms =
            (0..).zip(items.chunks(341)).map(|(index, page)| xxh3(page.as_flattened(), index));
        let (digest, seed) = (terms.fold(0, u64::wrapping_add), xxh3(b"map", 0));
        let value = xxh3(&digest.to_le_bytes(), xxh3(&len.to_le_bytes(), seed));
        let x = scramble(0x243f_6a88_85a3_08d3u64.wrapping_add(seed)).wrapping_add(value);
        let y = scramble(scramble(x) ^ 0xb7e1_5162_8aed_2a6b);
        let (mut store, world) = only(Paged::from(items));
        assert_eq!(store.state_hash(&world).unwrap().to_bits(), y ^ y >> 32, "{len}");
        assert_eq!(store.capture(&world).unwrap().state_hash().to_bits(), y ^ y >> 32, "{len}");
    }
}

#[test]
fn a_warm_frame_allocates_nothing_and_slots_hold_the_pages_once() {
    let (mut store, mut world) = new_terrain(1 << 21);
    let (before, bound, mut dice) = (live_bytes(), store.size_bound(&world), Dice(1));
    store.warm_up(&mut world, bound);
    let mut arena = Arena::sharing(9, bound);
    assert!(((live_bytes() - before) as usize) < 2 * bound.bytes());
    arena.capture(Tick(0), &mut store, &world).unwrap();
    let allocations = count(|| {
        for frame in 0..30 {
            store.restore(&mut world, arena.get(Tick(frame)).unwrap(), KEEP).unwrap();
            for tick in (frame + 1..frame + 9).map(Tick) {
                let mut terrain = store.resource_mut::<Terrain>().unwrap();
                (0..10).for_each(|_| terrain.tiles[dice.below(1 << 21)] ^= 1);
                drop(terrain);
                arena.capture_and_hash_mut(tick, &mut store, &mut world).unwrap();
                store.state_hash(&world).unwrap();
            }
        }
    });
    assert_eq!(allocations, 0);
}

#[test]
fn a_save_moves_between_a_vec_and_pages_and_only_pages_write_version_two() {
    let items: Vec<u16> = (0..3000).collect();
    let (list, paged) = (snapshot_of(items.clone()), snapshot_of(Paged::from(items.clone())));
    for (from, to, version) in [(&list, &paged, 1), (&paged, &list, 2)] {
        let save = SaveFile::encode(from, &SaveOptions::default()).unwrap();
        for bytes in [&save, &from.to_bytes(), &from.delta_from(from).unwrap()] {
            assert_eq!(bytes[8..12], [version, 0, 0, 0]);
        }
        let loaded = SaveFile::parse(&save).unwrap().load(to.schema(), LoadOptions::default());
        assert!(loaded.unwrap().snapshot == *to);
    }
    let wider = snapshot_of(Paged::from_iter(items.into_iter().map(u32::from)));
    assert!(list.migrate(wider.schema(), LoadOptions::default()).unwrap().snapshot == wider);
    let refusal = UntrustedSnapshot::new(&paged.to_bytes()).validate(list.schema()).unwrap_err();
    assert!(matches!(refusal, DecodeError::Version { found: 2, supported: 1, .. }));
}

#[test]
fn a_diff_names_the_item_and_joins_nothing() {
    let (mut store, world) = new_terrain(1 << 20);
    let before = store.capture_into(&world, &mut SnapshotBuffer::new()).unwrap().clone();
    let mut terrain = store.resource_mut::<Terrain>().unwrap();
    terrain.tiles[15_000] += 1;
    terrain.tiles.push(4);
    drop(terrain);
    let after = store.capture_into(&world, &mut SnapshotBuffer::new()).unwrap().clone();
    let mut text = String::new();
    let peak = peak_bytes(|| text = before.diff(&after).to_string());
    assert!(peak < 4096, "{peak}");
    assert!(
        text.contains("terrain.tiles[15000]") && text.contains("terrain.tiles[1048576]"),
        "{text}"
    );
    assert_eq!(text.match_indices("terrain.tiles").count(), 2, "{text}");
}

#[test]
#[expect(clippy::mutable_key_type, reason = "what a `Paged` notes has no part in its order")]
fn a_diff_reads_pages_in_keys_and_across_schemas() {
    #[derive(Clone, PartialEq, Eq, Persist)]
    struct Key(Paged<u8>);
    impl Ord for Key {
        fn cmp(&self, other: &Self) -> Ordering {
            self.0[..].cmp(&other.0[..])
        }
    }
    impl PartialOrd for Key {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            Some(self.cmp(other))
        }
    }
    let shared = |byte: u8| {
        let key = |byte| Key(vec![byte; 2000].into());
        let by_key = BTreeMap::from([(key(1), byte), (key(byte), 0)]);
        let by_number = BTreeMap::from([(0, key(1)), (byte, key(2))]);
        let (mut store, world) = only((by_key, by_number, BTreeSet::from([key(byte)])));
        store.capture_into(&world, &mut SnapshotBuffer::new()).unwrap().clone()
    };
    assert_eq!(shared(2).diff(&shared(3)).changes().len(), 7);
    assert_diffs_as_joined(&shared(2), &shared(3));

    let (mut store, world) = only(Paged::from(vec![1u8; 3000]));
    let paged = store.capture_into(&world, &mut SnapshotBuffer::new()).unwrap().clone();
    let list = snapshot_of(vec![1u8; 3001]);
    assert_eq!(paged.diff(&list).to_string(), "resource: map[3000]: (absent) -> 1\n");
}

#[test]
fn a_fork_resets_its_pages_and_leaves_the_game_alone() {
    let (mut store, world) = new_terrain(TILES);
    let origin = store.capture_into(&world, &mut SnapshotBuffer::new()).unwrap().clone();
    let mut fork = Fork::new(&store, World::new(), &origin).unwrap();
    for branch in 0..10 {
        let (store, world) = fork.parts_mut();
        (branch..branch + 4).for_each(|seed| step(store, world, seed));
        assert!(store.capture(world).unwrap() == straight(&Vec::from_iter(branch..branch + 4)));
        fork.reset().unwrap();
    }
    assert!(store.capture(&world).unwrap() == origin);
}

#[test]
fn many_rows_of_paged_components_hash_as_they_are_captured() {
    let (mut store, mut world) = (Store::new(schema(), WorldId(1)), World::new());
    let (mut parent, big) = new_terrain(1);
    let chunks: Vec<Chunk> =
        parent.capture(&big).unwrap().rows().flat_map(|row| row.get()).collect();
    chunks.iter().cycle().take(300).for_each(|chunk| _ = store.spawn(&mut world, (chunk.clone(),)));
    let mut arena = Arena::new(1, store.size_bound(&world));
    let (_, hash) = arena.capture_and_hash_mut(Tick(0), &mut store, &mut world).unwrap();
    assert_eq!(hash, store.capture(&world).unwrap().state_hash());
}

struct Encoded;

impl Adapter for Encoded {
    type Value = Paged<u8>;
    type Saved = Vec<u8>;

    fn save(value: &Paged<u8>) -> Vec<u8> {
        let mut bytes = Vec::new();
        encode_value(value, &mut bytes).unwrap();
        bytes
    }

    fn load(saved: Vec<u8>) -> Paged<u8> {
        decode_value(&saved).unwrap()
    }
}

#[test]
fn pages_that_an_adapter_encodes_are_whole() {
    #[derive(Debug, Clone, PartialEq, Persist)]
    struct Both(Paged<u8>, #[persist(with = Encoded)] Paged<u8>);
    let value = Both(vec![1; 5000].into(), vec![2; 5000].into());
    let (mut store, world) = only(value.clone());
    let mut buffer = SnapshotBuffer::new();
    assert_eq!(store.capture_into(&world, &mut buffer).unwrap().resource(), Some(value));
}

#[test]
fn items_that_are_not_hashed_whole_are_refused() {
    #[derive(Persist)]
    struct Tile(u8, #[persist(no_hash)] u8);
    let error = Schema::builder().resource_as(Saved::<Paged<Tile>>::named("map")).build();
    assert!(matches!(error, Err(SchemaError::Unsupported(text)) if text.contains("no_hash")));
}
