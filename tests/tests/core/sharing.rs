//! Snapshots that share what has not changed, by comparison or by the game's word.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use hecs::{Entity, World};
use serde::{Deserialize, Serialize};
use tickback::delta::DeltaEncoder;
use tickback::diff::Change;
use tickback::prelude::*;
use tickback::rollback::{Driver, Inputs, PlayerId, RollbackOptions, SyncTest, SyncTestError};
use tickback::{
    CaptureError, Diff, EntityChange, EntityWatch, Fork, Limits, OverflowPolicy, RestoreMode,
    RestoreOptions, Saved, SchemaError, Scope, Serde, SnapshotBuffer, UntrustedSnapshot,
};
use tickback_allocations::{count, live_bytes, peak_bytes};
use tickback_tests::scenery::*;

const SLOTS: usize = 5;
const KEEP: TransientPolicy = TransientPolicy::Keep;

#[derive(Debug, Clone, Copy)]
struct Mode {
    declare: Declare,
    order: QueryOrder,
    counts_on_sharing: bool,
    is_warm: bool,
}

/// A whole capture of each tick, from a world that declares nothing and never rolls back.
fn straight(order: QueryOrder, seeds: &[u64], last: usize) -> Vec<Snapshot> {
    let (mut store, mut world) = new_scenery(Declare::Nothing, order);
    let mut states = Vec::new();
    for tick in 0..=seeds.len() {
        if tick + last > seeds.len() {
            states.push(store.capture(&world).unwrap());
        }
        seeds.get(tick).inspect(|seed| step(&mut store, &mut world, **seed));
    }
    states
}

fn assert_same(store: &Store, found: &Snapshot, expected: &Snapshot) {
    assert_eq!(found.state_hash(), expected.state_hash(), "{}", store.diff(found, expected));
    assert_eq!(found.entity_count(), expected.entity_count());
    let (len, bytes) = (found.byte_len(), found.to_bytes());
    assert_eq!(len + 24, bytes.len());
    let read = UntrustedSnapshot::new(&bytes).validate(store.schema()).unwrap();
    assert_eq!(read.state_hash(), expected.state_hash());
    if store.order() == QueryOrder::Exact {
        assert!(bytes == expected.to_bytes(), "{}", found.diff(expected));
    }
}

/// Holds the diff of two snapshots that may share, and of either with a whole one, to that of whole ones.
pub fn assert_diffs_as_joined(left: &Snapshot, right: &Snapshot) {
    let [whole_left, whole_right] = [left, right].map(|it| it.clone().with_world_id(it.world_id()));
    let (forwards, backwards) = (whole_left.diff(&whole_right), whole_right.diff(&whole_left));
    assert_eq!(left.diff(right), forwards);
    assert_eq!(whole_left.diff(right), forwards);
    assert_eq!(right.diff(left), backwards);
    assert_eq!(right.diff(&whole_left), backwards);
    assert_eq!(Diff::with_limit(left, right, 2), Diff::with_limit(&whole_left, &whole_right, 2));
}

fn play(mode: Mode, seed: u64) {
    let (mut store, mut world) = new_scenery(mode.declare, mode.order);
    let bound = store.size_bound(&world).with_spare_entities(200).with_spare_heap_bytes(20_000);
    if mode.is_warm {
        store.warm_up(&mut world, bound);
    }
    let mut arena = if mode.counts_on_sharing { Arena::sharing } else { Arena::new }(SLOTS, bound);
    let (mut dice, mut seeds) = (Dice(seed), Vec::new());
    arena.capture(Tick(0), &mut store, &world).unwrap();
    let (mut watch, mut watched) = (EntityWatch::new(&store), BTreeMap::new());
    for frame in 1..=10 {
        for change in watch.update(&mut store, &world) {
            match *change {
                EntityChange::Appeared { id, entity } => {
                    assert_eq!(watched.insert(id, entity), None)
                }
                EntityChange::NewHandle { id, old, new } => {
                    assert_eq!(watched.insert(id, new), Some(old))
                }
                EntityChange::Vanished { id, entity } => {
                    assert_eq!(watched.remove(&id), Some(entity))
                }
                _ => unreachable!(),
            }
        }
        let all = world.query_mut::<(&PersistentId, Entity)>().into_iter();
        assert!(watched == all.map(|(id, entity)| (*id, entity)).collect());
        for _ in 0..dice.below(SLOTS + 2) {
            seeds.push(dice.below(1 << 30) as u64);
            step(&mut store, &mut world, *seeds.last().unwrap());
            let live = (dice.below(6) == 0).then(|| store.state_hash(&world).unwrap());
            let tick = Tick(seeds.len() as u64);
            let (_, hash) = arena.capture_and_hash_mut(tick, &mut store, &mut world).unwrap();
            assert_eq!(hash, arena.get(tick).unwrap().state_hash());
            assert_eq!(hash, live.unwrap_or(hash));
        }
        if frame % 5 == 0 {
            let [oldest, newest] = [arena.iter().next(), arena.iter().next_back()];
            assert_diffs_as_joined(oldest.unwrap().1, newest.unwrap().1);
            for ((_, found), expected) in
                arena.iter().zip(straight(mode.order, &seeds, arena.iter().len()))
            {
                assert_same(&store, found, &expected);
            }
        }
        // What the rollback undoes need not have been captured.
        (0..dice.below(3)).for_each(|_| step(&mut store, &mut world, dice.below(1 << 30) as u64));
        if mode.order == QueryOrder::ById && dice.below(3) == 0 {
            let id = wall_ids(&world)[dice.below(700)];
            world.insert_one(store.entity_to_change(&world, id).unwrap(), Sprite).unwrap();
        }
        let (tick, saved) = arena.iter().nth(dice.below(arena.iter().len())).unwrap();
        let hash = saved.state_hash();
        match dice.below(12) {
            0 => store.restore(&mut world, &saved.with_world_id(WorldId(7)), KEEP),
            1 => store.restore(
                &mut world,
                saved,
                RestoreOptions::from(KEEP).with_mode(RestoreMode::Spawn),
            ),
            _ => store.restore(&mut world, saved, KEEP),
        }
        .unwrap();
        seeds.truncate(tick.0 as usize);
        if dice.below(4) == 0 {
            assert_eq!(store.capture(&world).unwrap().state_hash(), hash);
        }
        arena.capture(tick, &mut store, &world).unwrap();
    }
}

fn play_every_arena(declare: Declare, order: QueryOrder) {
    let rounds = std::env::var("TICKBACK_ROUNDS").map_or(4, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let mode =
            Mode { declare, order, counts_on_sharing: seed & 1 == 1, is_warm: seed & 2 == 2 };
        println!("{mode:?}, seed {seed}");
        play(mode, seed);
    }
}

#[test]
fn comparing_gives_the_states_of_a_world_that_never_rolled_back() {
    play_every_arena(Declare::Nothing, QueryOrder::Exact);
    play_every_arena(Declare::Nothing, QueryOrder::ById);
}

#[test]
fn declared_entities_give_the_states_of_a_world_that_never_rolled_back() {
    play_every_arena(Declare::Entities, QueryOrder::Exact);
    play_every_arena(Declare::Entities, QueryOrder::ById);
}

#[test]
fn declared_values_give_the_states_of_a_world_that_never_rolled_back() {
    play_every_arena(Declare::Values, QueryOrder::Exact);
    play_every_arena(Declare::Values, QueryOrder::ById);
}

#[test]
fn deltas_between_snapshots_that_share_have_the_bytes_of_those_between_whole_ones() {
    for declare in Declare::ALL {
        let (mut store, mut world) = new_scenery(declare, QueryOrder::Exact);
        let (mut buffer, mut states) = (SnapshotBuffer::new(), Vec::<(Snapshot, Snapshot)>::new());
        let mut encoder = DeltaEncoder::default();
        let mut body = |base: &Snapshot, target: &Snapshot| {
            let mut body = Vec::new();
            encoder.encode_body(base, target, &mut body).unwrap();
            body
        };
        for seed in 0..14 {
            step(&mut store, &mut world, seed);
            let shared = store.capture_into(&world, &mut buffer).unwrap().clone();
            let whole = shared.clone().with_world_id(WorldId(7));
            for (old, old_whole) in states.iter().rev().step_by(9).take(2) {
                let expected = body(old_whole, &whole);
                assert_eq!(body(old, &shared), expected);
                assert_eq!(body(old_whole, &shared), expected);
                assert_eq!(body(&shared, old), body(&whole, old_whole));
                assert_eq!(*old == shared, *old_whole == whole);
            }
            states.push((shared, whole));
        }
    }
}

fn scratch_one_wall(store: &mut Store, world: &mut World, id: PersistentId) {
    world.get::<&mut Wall>(store.entity_to_change(world, id).unwrap()).unwrap().health += 1;
}

#[test]
fn a_diff_joins_nothing_and_misses_nothing() {
    // Across schemas nothing is passed over, so that diff is an independent one.
    let wider = Schema::builder().component::<Wall>().component::<Graffiti>();
    let wider = wider.component::<Cracked>().component::<Actor>().resource::<Heights>();
    let wider = wider.resource_as(Saved::<Colliders>::with::<Serde>("colliders"));
    let wider = wider.resource_as(Saved::<u8>::named("unused")).build().unwrap();
    for (seed, declare) in (0..).step_by(4).zip(Declare::ALL) {
        let (mut store, mut world) = new_scenery(declare, QueryOrder::Exact);
        let mut buffer = SnapshotBuffer::new();
        let before = store.capture_into(&world, &mut buffer).unwrap().clone();
        (seed..seed + 4).for_each(|seed| step(&mut store, &mut world, seed));
        let after = store.capture_into(&world, &mut buffer).unwrap().clone();
        let mut diff = None;
        let peak = peak_bytes(|| diff = Some(before.diff(&after)));
        assert!(peak < after.byte_len() / 8, "{declare:?}: {peak} of {}", after.byte_len());
        let migrated = after.migrate(&wider, Default::default()).unwrap().snapshot;
        assert_eq!(diff.unwrap(), before.diff(&migrated));
    }
}

#[test]
fn a_diff_finds_a_new_order_among_shared_pieces() {
    let (mut store, mut world) = new_scenery(Declare::Entities, QueryOrder::Exact);
    let (id, mut buffer) = (wall_ids(&world)[401], SnapshotBuffer::new());
    let before = store.capture_into(&world, &mut buffer).unwrap().clone();
    store.despawn(&mut world, id);
    store.spawn_with_id(&mut world, id, (wall(401),)).unwrap();
    let diff = before.diff(store.capture_into(&world, &mut buffer).unwrap());
    let expected = before.ids().position(|other| other == id).unwrap();
    assert!(
        matches!(diff.changes(), [Change::Order { position, left, .. }] if (*position, *left) == (expected, id)),
        "{diff}"
    );
}

#[test]
fn a_warm_frame_among_walls_allocates_nothing() {
    for (declare, counts_on_sharing) in
        Declare::ALL.into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let (mut store, mut world) = new_scenery(declare, QueryOrder::Exact);
        // Serde allocates what it reads.
        store.remove_resource::<Colliders>();
        let (ids, bound) = (wall_ids(&world), store.size_bound(&world).with_spare_entities(8));
        store.warm_up(&mut world, bound);
        let mut arena = if counts_on_sharing { Arena::sharing } else { Arena::new }(SLOTS, bound);
        let allocations = count(|| {
            arena.capture(Tick(0), &mut store, &world).unwrap();
            for frame in 0..40 {
                store.restore(&mut world, arena.get(Tick(frame)).unwrap(), KEEP).unwrap();
                for tick in frame + 1..frame + SLOTS as u64 {
                    let nth = (tick * 8 + frame % 7 + 1) as usize;
                    scratch_one_wall(&mut store, &mut world, ids[nth + 400]);
                    store.despawn(&mut world, ids[tick as usize * 8 + 1]);
                    store.spawn(&mut world, (wall(1),));
                    arena.capture_and_hash_mut(Tick(tick), &mut store, &mut world).unwrap();
                    store.state_hash(&world).unwrap();
                }
                if !counts_on_sharing {
                    assert_eq!(arena.get(Tick(frame + 1)).unwrap().ids().count(), WALLS + 5);
                }
            }
        });
        assert_eq!(allocations, 0, "{declare:?}, {counts_on_sharing}");
    }
}

#[test]
fn a_world_in_which_everything_starts_and_stops_moving_allocates_nothing() {
    let (mut store, mut world) = new_scenery(Declare::Nothing, QueryOrder::Exact);
    let bound = store.size_bound(&world);
    store.warm_up(&mut world, bound);
    let mut arena = Arena::new(SLOTS, bound);
    for tick in (0..120).map(Tick) {
        if tick.0 / 20 % 2 == 1 {
            world.query_mut::<&mut Wall>().into_iter().for_each(|wall| wall.health += 1);
            store.resource_mut::<Heights>().unwrap().0[9] += 1;
        }
        assert_eq!(count(|| _ = arena.capture(tick, &mut store, &world).unwrap()), 0, "{tick}");
        assert_eq!(arena.get(tick).unwrap().state_hash(), store.state_hash(&world).unwrap());
    }
}

/// Its slots have no room for the walls, so it would allocate if it ever joined a snapshot.
#[test]
fn a_driver_among_declared_walls_allocates_nothing() {
    let (mut store, mut world) = new_scenery(Declare::Entities, QueryOrder::Exact);
    store.remove_resource::<Colliders>();
    let (ids, options) = (wall_ids(&world), RollbackOptions::default().with_hash_interval(1));
    let mut driver = Driver::<_, u8>::new(&mut store, &mut world, options).unwrap();
    driver.join(PlayerId(0), Tick(0)).unwrap();
    let mut rollbacks = 0;
    for frame in 0..40u64 {
        if let Some(late) = frame.checked_sub(4) {
            driver.add_input(PlayerId(0), Tick(late), Some(late as u8)).unwrap();
        }
        let allocations = count(|| {
            let advance = driver.advance(&mut store, &mut world, |store, world, step| {
                let input = step.inputs().get(PlayerId(0)).map_or(0, |input| usize::from(*input));
                scratch_one_wall(store, world, ids[input * 16 + 1]);
            });
            rollbacks += u32::from(advance.unwrap().rolled_back_to().is_some());
        });
        // The first frame fills the watch, and hecs's caches.
        assert!(frame == 0 || allocations == 0, "{allocations} in frame {frame}");
    }
    assert!(rollbacks > 30);
}

#[test]
fn slots_hold_what_stands_still_once() {
    for declare in Declare::ALL {
        let (mut store, mut world) = new_scenery(declare, QueryOrder::Exact);
        let (ids, bytes) = (wall_ids(&world), store.capture(&world).unwrap().byte_len());
        let before = live_bytes();
        let mut arena = Arena::sharing(9, store.size_bound(&world));
        for tick in 0..30 {
            scratch_one_wall(&mut store, &mut world, ids[tick * 20]);
            arena.capture(Tick(tick as u64), &mut store, &world).unwrap();
        }
        let held = (live_bytes() - before) as usize;
        assert!(held < 2 * bytes, "{declare:?}: {held} bytes for snapshots of {bytes}");
    }
}

#[test]
fn an_arena_that_counts_on_sharing_takes_any_world_within_its_bound_and_no_other() {
    let (mut store, mut world) = new_scenery(Declare::Nothing, QueryOrder::Exact);
    let mut arena = Arena::sharing(3, store.size_bound(&world));
    for tick in (0..6).map(Tick) {
        world.query_mut::<&mut Wall>().into_iter().for_each(|wall| wall.health += 1);
        arena.capture(tick, &mut store, &world).unwrap();
        assert_eq!(*arena.get(tick).unwrap(), store.capture(&world).unwrap());
    }
    (0..50).for_each(|_| _ = store.spawn(&mut world, (wall(0),)));
    let refusal = arena.capture(Tick(6), &mut store, &world).unwrap_err();
    assert!(matches!(refusal, CaptureError::SlotTooSmall { .. }));
    assert_eq!(arena.newest_tick(), Some(Tick(5)));
    let mut arena = arena.with_overflow(OverflowPolicy::GrowTo(1 << 30));
    arena.capture(Tick(6), &mut store, &world).unwrap();
    store.set_limits(Limits::default().with_snapshot_bytes(500_000));
    let refusal = arena.capture(Tick(7), &mut store, &world).unwrap_err();
    assert!(matches!(refusal, CaptureError::OverLimit { .. }));
}

#[test]
fn a_sync_test_passes_noted_changes_and_names_one_that_is_not() {
    for (declare, order) in [
        (Declare::Entities, QueryOrder::Exact),
        (Declare::Entities, QueryOrder::ById),
        (Declare::Values, QueryOrder::Exact),
    ] {
        let (mut store, mut world) = new_scenery(declare, order);
        let options = RollbackOptions::default().with_window(2);
        let mut test = SyncTest::<()>::new(&mut store, &mut world, options).unwrap();
        for _ in 0..6 {
            test.advance(&mut store, &mut world, Inputs::new(), |store, world, run| {
                step(store, world, run.tick().0);
            })
            .unwrap();
        }
        let id = wall_ids(&world)[301];
        let result = test.advance(&mut store, &mut world, Inputs::new(), |store, world, _| {
            world.get::<&mut Wall>(store.entity(world, id).unwrap()).unwrap().bricks[17] = 9999;
        });
        let error = result.unwrap_err();
        assert!(matches!(error, SyncTestError::Unnoted { tick: Tick(6), .. }), "{error}");
        let text = error.to_string();
        assert!(text.contains("Wall.bricks[17]") && text.contains(&id.to_string()), "{text}");
    }
}

#[test]
fn entities_that_leave_without_a_note_are_still_saved_and_restored() {
    let changes: [fn(&mut Store, &mut World, &[PersistentId]); 4] = [
        |store, world, ids| world.despawn(store.entity(world, ids[99]).unwrap()).unwrap(),
        |store, world, ids| {
            store.spawn(world, (wall(1),));
            world.despawn(store.entity(world, ids[99]).unwrap()).unwrap();
        },
        |store, world, ids| {
            world.insert_one(store.entity(world, ids[99]).unwrap(), Cracked(true)).unwrap();
        },
        |store, world, _| {
            world.clear();
            (0..WALLS).for_each(|_| _ = store.spawn(world, (wall(1),)));
        },
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let (mut store, mut world) = new_scenery(Declare::Entities, QueryOrder::Exact);
        let (ids, mut arena) =
            (wall_ids(&world), Arena::new(2, store.size_bound(&world).with_spare_entities(99)));
        arena.capture(Tick(0), &mut store, &world).unwrap();
        change(&mut store, &mut world, &ids);
        arena.capture(Tick(1), &mut store, &world).unwrap();
        assert!(*arena.get(Tick(1)).unwrap() == store.capture(&world).unwrap(), "{index}");
        store.restore(&mut world, arena.get(Tick(0)).unwrap(), KEEP).unwrap();
        arena.capture(Tick(1), &mut store, &world).unwrap();
        change(&mut store, &mut world, &ids);
        store.restore(&mut world, arena.get(Tick(0)).unwrap(), KEEP).unwrap();
        assert!(*arena.get(Tick(0)).unwrap() == store.capture(&world).unwrap(), "{index}");
    }
}

#[test]
fn a_scoped_restore_and_another_world_are_noticed() {
    let (mut store, mut world) = new_scenery(Declare::Entities, QueryOrder::Exact);
    let (ids, mut buffer) = (wall_ids(&world), SnapshotBuffer::new());
    let first = store.capture_into(&world, &mut buffer).unwrap().clone();
    scratch_one_wall(&mut store, &mut world, ids[50]);
    assert!(*store.capture_into(&world, &mut buffer).unwrap() != first);
    store.restore_scoped(&mut world, &first, &Scope::entities([ids[50]])).unwrap();
    assert!(*store.capture_into(&world, &mut buffer).unwrap() == first);

    let (mut twin, mut other) = new_scenery(Declare::Entities, QueryOrder::Exact);
    scratch_one_wall(&mut twin, &mut other, ids[50]);
    assert!(*store.capture_into(&other, &mut buffer).unwrap() == twin.capture(&other).unwrap());
}

static SERDE_CALLS: AtomicUsize = AtomicUsize::new(0);

struct Counted(u32);

impl Serialize for Counted {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        SERDE_CALLS.fetch_add(1, Ordering::Relaxed);
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Counted {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        SERDE_CALLS.fetch_add(1, Ordering::Relaxed);
        u32::deserialize(deserializer).map(Self)
    }
}

#[test]
fn a_declared_opaque_value_is_neither_encoded_nor_decoded_until_it_changes() {
    let schema = Schema::builder().resource_as(Saved::<Counted>::with::<Serde>("counted"));
    let mut store = Store::new(schema.seldom_changed::<Counted>().build().unwrap(), WorldId(1));
    let mut world = World::new();
    store.insert_resource(Counted(1)).unwrap();
    let mut arena = Arena::new(9, store.size_bound(&world));
    arena.capture(Tick(0), &mut store, &world).unwrap();
    store.restore(&mut world, arena.get(Tick(0)).unwrap(), KEEP).unwrap();
    let calls = SERDE_CALLS.load(Ordering::Relaxed);
    for tick in (1..5).map(Tick) {
        arena.capture_and_hash(tick, &mut store, &world).unwrap();
        store.state_hash(&world).unwrap();
        store.restore(&mut world, arena.get(Tick(1)).unwrap(), KEEP).unwrap();
    }
    assert_eq!(SERDE_CALLS.load(Ordering::Relaxed), calls);

    store.resource_mut::<Counted>().unwrap().0 = 2;
    arena.capture(Tick(5), &mut store, &world).unwrap();
    for (tick, value) in [(1, 1), (5, 2)] {
        let report = store.restore(&mut world, arena.get(Tick(tick)).unwrap(), KEEP).unwrap();
        assert!(report.resource_changed::<Counted>());
        assert_eq!(store.resource::<Counted>().unwrap().0, value);
    }
}

#[test]
fn only_what_is_registered_can_be_declared() {
    let registered = || Schema::builder().resource::<Heights>();
    for schema in
        [registered().seldom_changed::<Wall>(), registered().seldom_changed_entities::<Heights>()]
    {
        assert!(matches!(schema.build(), Err(SchemaError::CannotChangeSeldom(_))));
    }
    assert_eq!(Declare::Entities.schema().fingerprint(), Declare::Nothing.schema().fingerprint());
}

#[test]
fn forks_play_ahead_on_other_threads_while_the_game_goes_on() {
    for declare in Declare::ALL {
        let (mut store, mut world) = new_scenery(declare, QueryOrder::Exact);
        let (mut buffer, mut seeds) = (SnapshotBuffer::new(), Vec::new());
        let start = store.capture(&world).unwrap();
        let mut fork = Fork::new(&store, World::new(), &start).unwrap();
        for round in 0..3 {
            let (before, origin) =
                (seeds.clone(), store.capture_into(&world, &mut buffer).unwrap().clone());
            let search = std::thread::spawn(move || {
                if round > 0 {
                    fork.reset_to(&origin).unwrap();
                }
                for branch in [100, 200] {
                    let (store, world) = fork.parts_mut();
                    (branch..branch + 3).for_each(|seed| step(store, world, seed));
                    let seeds = [&before[..], &[branch, branch + 1, branch + 2]].concat();
                    let found =
                        store.capture_into(world, &mut SnapshotBuffer::new()).unwrap().clone();
                    assert_same(store, &found, &straight(QueryOrder::Exact, &seeds, 1)[0]);
                    fork.reset().unwrap();
                }
                fork
            });
            for seed in round * 10..round * 10 + 10 {
                seeds.push(seed);
                step(&mut store, &mut world, seed);
                store.capture_into(&world, &mut buffer).unwrap();
            }
            fork = search.join().unwrap();
            assert_same(&store, buffer.get().unwrap(), &straight(QueryOrder::Exact, &seeds, 1)[0]);
        }
    }
}

#[test]
fn a_new_world_may_hold_other_types_where_a_shared_table_stood() {
    let (mut store, mut buffer) =
        (Store::new(Declare::Entities.schema(), WorldId(1)), SnapshotBuffer::new());
    let (mut first, mut second) = (World::new(), World::new());
    store.spawn(&mut first, (wall(1), Graffiti("x".into()), Sprite));
    store.capture_into(&first, &mut buffer).unwrap();
    store.spawn(&mut second, (wall(2), Cracked(true), Actor(1), Sprite));
    store.capture_into(&second, &mut buffer).unwrap();
    assert!(*buffer.get().unwrap() == store.capture(&second).unwrap());
}

#[test]
fn a_fork_takes_pieces_that_were_cut_for_other_sizes() {
    for (early, late) in [(0, 300_000), (300_000, 0)] {
        let (mut store, mut world) =
            (Store::new(Declare::Entities.schema(), WorldId(1)), World::new());
        let mut buffer = SnapshotBuffer::new();
        let id = store.spawn(&mut world, (wall(1), Graffiti(String::new())));
        let write = |store: &mut Store, world: &mut World, len: usize| {
            store.insert_resource(Heights(vec![1; len])).unwrap();
            world.get::<&mut Graffiti>(store.entity_to_change(world, id).unwrap()).unwrap().0 =
                "x".repeat(len);
        };
        for len in [early, late] {
            write(&mut store, &mut world, len);
            store.capture_into(&world, &mut buffer).unwrap();
        }
        let before = live_bytes();
        let mut fork = Fork::new(&store, World::new(), buffer.get().unwrap()).unwrap();
        fork.reset().unwrap();
        let (ahead, ahead_world) = fork.parts_mut();
        write(ahead, ahead_world, late + 1);
        write(&mut store, &mut world, late + 1);
        assert_eq!(ahead.state_hash(ahead_world), store.state_hash(&world));
        assert!(live_bytes() - before < 6_000_000);
    }
}
