//! Playing and seeking in worlds of which most stands still.

use std::cell::Cell;

use hecs::World;
use tickback::__private::Playhead;
use tickback::delta::{DeltaDecoder, DeltaEncoder};
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::replay::{
    Checkpoints, Log, PlayOptions, Player, Position, Reader, RecordOptions, Recorder, Replayer,
    ReplayerError,
};
use tickback::{Adapter, DecodeError, Paged, Saved, SnapshotBuffer};
use tickback_allocations::{count, live_bytes, peak_bytes};
use tickback_tests::replays::{BUILD, Disk};
use tickback_tests::scenery::{self, Declare, Dice};
use tickback_tests::terrain;

const KEEP: TransientPolicy = TransientPolicy::Keep;

type Step = fn(&mut Store, &mut World, u64);

struct Steps(Step);

impl Replayer<Hecs> for Steps {
    type Input = u8;

    fn apply(
        &mut self,
        _: &mut Store,
        _: &mut World,
        _: Position,
        _: u8,
    ) -> Result<(), ReplayerError> {
        Ok(())
    }

    fn step(
        &mut self,
        store: &mut Store,
        world: &mut World,
        tick: Tick,
    ) -> Result<(), ReplayerError> {
        self.0(store, world, tick.0);
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Recording {
    ticks: u64,
    interval: u64,
    of_inputs: bool,
}

impl Recording {
    /// `see` gets the world of every tick.
    fn record(
        self,
        (mut store, mut world): (Store, World),
        step: Step,
        mut see: impl FnMut(&mut Store, &World),
    ) -> (Log, Disk) {
        let options =
            RecordOptions::new(BUILD).with_checkpoint_interval(self.interval).threadless();
        let options = if self.of_inputs { options.with_inputs::<u8>() } else { options };
        let disk = Disk::default();
        let mut recorder = Recorder::on_medium(disk.clone(), &store, options).unwrap();
        for tick in (0..self.ticks).map(Tick) {
            match self.of_inputs {
                true => _ = recorder.record_tick(tick, &mut store, &world).unwrap(),
                false => _ = recorder.record_outcome(tick, &mut store, &world).unwrap(),
            }
            see(&mut store, &world);
            step(&mut store, &mut world, tick.0);
        }
        (recorder.finish().unwrap(), disk)
    }
}

struct Viewer {
    store: Store,
    world: World,
    player: Player<Steps>,
}

impl Viewer {
    fn new(log: &Log, like: &Store, step: Step) -> Self {
        let store = Store::new(like.schema().clone(), like.world_id()).with_order(like.order());
        let player = Player::with_replayer(log, &store, PlayOptions::new(BUILD), Steps(step));
        Self { player: player.unwrap(), store, world: World::new() }
    }

    fn keeping(self, checkpoints: Checkpoints) -> Self {
        Self { player: self.player.with_checkpoints(checkpoints), ..self }
    }

    fn seek(&mut self, tick: u64) {
        self.player.seek(&mut self.store, &mut self.world, Tick(tick), KEEP).unwrap();
    }

    fn advance(&mut self) {
        self.player.advance(&mut self.store, &mut self.world).unwrap().unwrap();
    }
}

/// Steps, steps back and jumps, while the game meddles with the world in between.
fn wander(new: &dyn Fn() -> (Store, World), step: Step, of_inputs: bool, seed: u64) {
    let (recording, mut truth) = (Recording { ticks: 60, interval: 25, of_inputs }, Vec::new());
    let (log, _) =
        recording.record(new(), step, |store, world| truth.push(store.capture(world).unwrap()));
    assert!(log.verify(|_, _| ()).unwrap().is_sound());
    let mut viewer = Viewer::new(&log, &new().0, step).keeping(Checkpoints::new(4, 1 << 20));
    let (mut reader, dice, mut tick) = (Reader::new(&log), &mut Dice(seed), 0);
    viewer.seek(0);
    for _ in 0..40 {
        let choice = dice.below(8);
        if choice < 4 && tick < 59 {
            tick += 1;
            viewer.advance();
        } else {
            if choice % 2 == 0 {
                step(&mut viewer.store, &mut viewer.world, 1000 + dice.below(1000) as u64);
            }
            tick = if choice < 7 { tick - dice.below(4).min(tick) } else { dice.below(60) };
            viewer.seek(tick as u64);
        }
        // A whole capture would make the store doubt all that it knows.
        let found =
            viewer.store.capture_into(&viewer.world, &mut SnapshotBuffer::new()).unwrap().clone();
        assert_eq!(found.state_hash(), truth[tick].state_hash(), "tick {tick}");
        if dice.below(4) == 0 {
            let whole = viewer.store.capture(&viewer.world).unwrap();
            assert_eq!(whole.state_hash(), truth[tick].state_hash(), "tick {tick}");
            assert!(viewer.store.diff(&whole, &truth[tick]).is_empty(), "tick {tick}");
        }
        let state = reader.state_at(Tick(tick as u64)).unwrap();
        let stored = &truth[state.stored_at.tick().0 as usize];
        assert_eq!(state.snapshot.byte_len(), stored.byte_len());
        assert!(state.snapshot.to_bytes() == stored.to_bytes(), "tick {tick}");
    }
}

#[test]
fn every_way_through_a_recording_of_scenery_gives_the_states_that_were_played() {
    for (seed, declare) in (0..).zip(Declare::ALL) {
        let order = [QueryOrder::Exact, QueryOrder::ById][seed as usize % 2];
        wander(&|| scenery::new_scenery(declare, order), scenery::step, false, seed);
    }
    wander(&|| scenery::new_scenery(Declare::Entities, QueryOrder::Exact), scenery::step, true, 3);
}

#[test]
fn every_way_through_a_recording_of_pages_gives_the_states_that_were_played() {
    for seed in 0..4 {
        wander(&|| terrain::new_terrain(20_000), terrain::step, seed == 0, seed);
    }
}

thread_local! {
    /// How many walls have been made of saved bytes, to check them or to write them to a world.
    static LOADS: Cell<usize> = const { Cell::new(0) };
}

struct Wall([u32; 100]);

struct CountedWall;

impl Adapter for CountedWall {
    type Value = Wall;
    type Saved = [u32; 100];

    fn save(wall: &Wall) -> [u32; 100] {
        wall.0
    }

    fn load(saved: [u32; 100]) -> Wall {
        LOADS.set(LOADS.get() + 1);
        Wall(saved)
    }
}

/// The walls that fill a piece.
const PIECE_ROWS: usize = 10;

fn loads(work: impl FnOnce()) -> usize {
    let before = LOADS.get();
    work();
    LOADS.get() - before
}

#[derive(Persist)]
struct Grid(Paged<bool>);

fn town(walls: u32, tiles: usize, is_declared: bool) -> (Store, World) {
    let schema = Schema::builder().component_as(Saved::<Wall>::with::<CountedWall>("wall"));
    let schema = if is_declared { schema.seldom_changed_entities::<Wall>() } else { schema };
    let schema = schema.component::<scenery::Actor>().resource::<Grid>().build().unwrap();
    let (mut store, mut world) = (Store::new(schema, WorldId(1)), World::new());
    (0..walls).for_each(|number| _ = store.spawn(&mut world, (Wall([number; 100]),)));
    (0..5).for_each(|_| _ = store.spawn(&mut world, (scenery::Actor(0),)));
    store.insert_resource(Grid(vec![false; tiles].into())).unwrap();
    (store, world)
}

/// One wall and one tile change, each in a piece or page of its own.
fn town_step(store: &mut Store, world: &mut World, tick: u64) {
    world.query_mut::<&mut scenery::Actor>().into_iter().for_each(|actor| actor.0 += 1);
    let id = PersistentId::from_bits(20 + tick * PIECE_ROWS as u64);
    world.get::<&mut Wall>(store.entity_to_change(world, id).unwrap()).unwrap().0[0] += 1;
    store.resource_mut::<Grid>().unwrap().0[tick as usize * 1024] = true;
}

const OUTCOMES: Recording = Recording { ticks: 40, interval: 20, of_inputs: false };

#[test]
fn a_tick_of_playback_checks_and_writes_one_piece_however_large_the_world() {
    for is_declared in [false, true] {
        let (log, _) = OUTCOMES.record(town(1000, 1 << 19, is_declared), town_step, |_, _| ());
        let mut viewer = Viewer::new(&log, &town(0, 0, is_declared).0, town_step);
        (0..4).for_each(|_| viewer.advance());
        // The way leads past a checkpoint.
        for tick in 4..40 {
            let mut peak = 0;
            assert_eq!(loads(|| peak = peak_bytes(|| viewer.advance())), 2 * PIECE_ROWS, "{tick}");
            assert!(peak < 16 << 10, "{peak} bytes at tick {tick}");
        }
    }
}

#[test]
fn a_tick_of_playback_allocates_alike_in_a_world_four_times_as_large() {
    let allocations = |walls| {
        let (log, _) = OUTCOMES.record(town(walls, 1 << 16, true), town_step, |_, _| ());
        let mut viewer = Viewer::new(&log, &town(0, 0, true).0, town_step);
        (0..8).for_each(|_| viewer.advance());
        count(|| (0..8).for_each(|_| viewer.advance()))
    };
    assert_eq!(allocations(500), allocations(2000));
}

#[test]
fn a_seek_writes_only_what_differs_and_a_step_back_reads_no_stored_state_again() {
    let (log, disk) = OUTCOMES.record(town(1000, 1 << 19, true), town_step, |_, _| ());
    let mut viewer = Viewer::new(&log, &town(0, 0, true).0, town_step);
    // The first stored state is an outcome, and the second a checkpoint.
    for stored in [0, 20] {
        [9, 8, 7].into_iter().for_each(|tick| viewer.seek(stored + tick));
        let read = disk.state().bytes_read;
        for tick in (stored..stored + 7).rev() {
            let mut peak = 0;
            let loads = loads(|| peak = peak_bytes(|| viewer.seek(tick)));
            assert!((PIECE_ROWS..=2 * PIECE_ROWS).contains(&loads), "{loads} at tick {tick}");
            assert!(peak < 32 << 10, "{peak} bytes at tick {tick}");
        }
        assert_eq!(disk.state().bytes_read, read);
    }
    // A far seek checks the stored state whole. Then it makes only the pieces that differ from the
    // last state that it made, of tick 21, and writes those that differ from the world's, of tick 20.
    assert_eq!(loads(|| viewer.seek(5)), 1000 + (16 + 15) * PIECE_ROWS);
}

#[test]
fn a_players_checkpoints_hold_and_restore_only_what_differs() {
    let inputs = Recording { ticks: 41, interval: 20, of_inputs: true };
    for is_declared in [false, true] {
        let (log, disk) = inputs.record(town(1000, 1 << 19, is_declared), town_step, |_, _| ());
        let viewer = Viewer::new(&log, &town(0, 0, is_declared).0, town_step);
        // As whole states, no three would fit.
        let mut viewer = viewer.keeping(Checkpoints::new(2, 5 << 19));
        viewer.seek(2);
        let before = live_bytes();
        viewer.seek(19);
        assert!(live_bytes() - before < 150 << 10, "{} bytes", live_bytes() - before);
        viewer.seek(39);
        // Each of these is a checkpoint, two pieces from the last. The first two settle the store.
        [19, 17].into_iter().for_each(|tick| viewer.seek(tick));
        let read = disk.state().bytes_read;
        for tick in [15, 13, 11] {
            assert_eq!(loads(|| viewer.seek(tick)), 2 * PIECE_ROWS, "{is_declared} {tick}");
        }
        assert_eq!(disk.state().bytes_read, read);
    }
}

#[test]
fn checkpoints_count_the_memory_that_they_hold() {
    let (mut store, mut world) = town(1000, 1 << 19, true);
    let (mut checkpoints, mut buffer) = (Checkpoints::new(1, usize::MAX), SnapshotBuffer::new());
    for tick in 0..30 {
        let state = store.capture_into(&world, &mut buffer).unwrap();
        checkpoints.insert(Position::start_of(Tick(tick)), state.clone());
        assert!(checkpoints.byte_len() < state.byte_len() * 3 / 2);
        town_step(&mut store, &mut world, tick);
    }
    drop((store, world, buffer));
    for (from, is_last) in [(10, false), (0, true)] {
        let (counted, live) = (checkpoints.byte_len(), live_bytes());
        checkpoints.truncate(Position::start_of(Tick(from)));
        let (counted, freed) = (counted - checkpoints.byte_len(), (live - live_bytes()) as usize);
        assert!((counted..counted + counted / 8).contains(&freed), "{counted} and {freed}");
        assert_eq!(checkpoints.byte_len() == 0, is_last);
    }
}

#[test]
fn a_recorder_holds_one_joined_state_however_many_checkpoints_it_writes() {
    let (mut store, mut world) = town(1000, 1 << 19, true);
    let options = RecordOptions::new(BUILD).with_checkpoint_interval(3).threadless();
    let folder = tempfile::tempdir().unwrap();
    let mut recorder: Recorder =
        Recorder::create(folder.path().join("town"), &store, options).unwrap();
    let mut before = 0;
    for tick in 0..12 {
        recorder.record_outcome(Tick(tick), &mut store, &world).unwrap();
        town_step(&mut store, &mut world, tick);
        if tick == 0 {
            before = live_bytes();
        }
    }
    // The checkpoint's bytes and their compressed form are kept for the next.
    let state = store.capture(&world).unwrap().byte_len() as isize;
    assert!(live_bytes() - before < state * 3 / 2, "{} of {state}", live_bytes() - before);
}

/// A town, and the body of a delta in which all kinds of things change.
fn town_and_delta() -> (Snapshot, Vec<u8>) {
    let (mut store, mut world) = town(100, 5000, true);
    let base = store.capture(&world).unwrap();
    town_step(&mut store, &mut world, 2);
    store.despawn(&mut world, PersistentId::from_bits(5));
    store.spawn(&mut world, (Wall([0; 100]),));
    store.spawn(&mut world, (scenery::Actor(0),));
    let mut body = Vec::new();
    DeltaEncoder::default().encode_body(&base, &store.capture(&world).unwrap(), &mut body).unwrap();
    (base, body)
}

#[test]
fn a_forged_delta_is_refused_by_piece_exactly_when_it_is_refused_whole() {
    let (base, body) = &town_and_delta();
    let (mut playhead, mut buffer) = (Playhead::default(), SnapshotBuffer::new());
    playhead.start_at(&mut base.clone().into());
    let mut refusals = Vec::new();
    for (offset, change) in (0..body.len()).flat_map(|at| [1, 2, 128, 255].map(|by| (at, by))) {
        let mut forged = body.clone();
        forged[offset] = forged[offset].wrapping_add(change);
        let whole = DeltaDecoder::default().apply_body(base, &forged, &mut buffer);
        playhead.rewind();
        let by_piece = playhead.apply(&forged).and_then(|()| playhead.build());
        match (whole, by_piece) {
            (Ok(whole), Ok(by_piece)) => {
                assert_eq!((whole, whole.state_hash()), (by_piece, by_piece.state_hash()));
            }
            (Err(whole), Err(_)) => refusals.push(whole),
            (whole, by_piece) => panic!("{offset} + {change}: {whole:?} and {by_piece:?}"),
        }
    }
    assert!(refusals.iter().any(|it| matches!(it, DecodeError::DuplicateId(_))));
    assert!(refusals.iter().any(|it| matches!(it, DecodeError::UnissuedId(_))));
    assert!(refusals.iter().any(|it| matches!(it, DecodeError::Value { .. })));
}
