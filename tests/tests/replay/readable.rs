//! What was written can be read: every writer applies the reader's limits and checks.

use hecs::{EntityBuilder, World};
use serde::{Deserialize, Serialize};
use tickback::prelude::*;
use tickback::replay::{Log, PlayOptions, Player, RecordError, RecordOptions, Recorder};
use tickback::{
    DecodeError, Limits, LoadOptions, RestoredOrder, SaveFile, SaveOptions, Saved, Serde,
};

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Tagged {
    Walk { speed: u8 },
}

/// postcard writes a tagged enum, but cannot read it.
#[derive(Persist)]
#[persist(name = "gait")]
struct Gait(#[persist(with = Serde)] Option<Tagged>);

#[derive(Persist, Default)]
#[persist(name = "chain")]
struct Chain(Option<Box<Chain>>);

fn chain(links: usize) -> Chain {
    (0..links).fold(Chain(None), |rest, _| Chain(Some(Box::new(rest))))
}

fn new_game(limits: Limits) -> (Store, World) {
    let schema = Schema::builder().component::<Gait>().component::<Chain>().build().unwrap();
    let (mut store, mut world) = (Store::new(schema, WorldId(1)), World::new());
    store.set_limits(limits);
    store.spawn(&mut world, (Gait(None), chain(3)));
    (store, world)
}

fn reopened(log: &Log) -> Log {
    let mut bytes = Vec::new();
    assert!(log.write_intact(&mut bytes, |_, _| {}).unwrap().is_sound());
    Log::from_bytes(bytes).unwrap()
}

#[test]
fn every_writer_refuses_a_state_that_could_not_be_read_back() {
    type Spoil = fn(&mut Store, &mut World);
    let spoilers: [(&str, Spoil); 4] = [
        ("`gait`", |store, world| _ = store.spawn(world, (Gait(Some(Tagged::Walk { speed: 1 })),))),
        ("`chain`", |store, world| _ = store.spawn(world, (chain(70),))),
        ("entities", |store, world| (0..9).for_each(|_| _ = store.spawn(world, (chain(0),)))),
        ("tables", |store, world| {
            store.spawn(world, (chain(0),));
            store.spawn(world, (Gait(None),));
        }),
    ];
    let limits = Limits::default().with_entities(8).with_tables(2);
    for (cause, spoil) in spoilers {
        let options = RecordOptions::new("").with_checkpoint_interval(5);
        for options in [options.clone(), options.clone().threadless(), options.with_inputs::<u8>()]
        {
            let (mut store, mut world) = new_game(limits);
            let sound = store.capture(&world).unwrap();
            let mut recorder = Recorder::in_memory(&store, options).unwrap();
            let log = recorder.log().clone();
            (0..5).for_each(|tick| _ = recorder.record_outcome_from(Tick(tick), &sound).unwrap());
            spoil(&mut store, &mut world);
            let spoiled = store.capture(&world).unwrap();
            let recorded = match log.header().input_fingerprint() {
                Some(_) => recorder.record_tick(Tick(5), &mut store, &world),
                None => recorder.record_outcome(Tick(5), &mut store, &world),
            };
            let errors = [
                recorded.and_then(|_| recorder.flush()).unwrap_err().to_string(),
                recorder.finish().unwrap_err().to_string(),
                spoiled.delta_from(&sound).unwrap_err().to_string(),
                (SaveFile::encode(&spoiled, &SaveOptions::default().with_limits(limits)))
                    .unwrap_err()
                    .to_string(),
            ];
            assert!(errors.iter().all(|error| error.contains(cause)), "{errors:#?}");
            assert_eq!((log.is_finished(), reopened(&log).last_tick()), (true, Some(Tick(4))));
        }
    }
}

#[test]
fn an_input_that_could_not_be_read_back_is_refused_and_its_type_named() {
    let (mut store, world) = new_game(Limits::default());
    let options = RecordOptions::new("").with_inputs::<Chain>().threadless();
    let mut recorder = Recorder::in_memory(&store, options).unwrap();
    recorder.record_tick(Tick(0), &mut store, &world).unwrap();
    recorder.record_input(Tick(0), &chain(10)).unwrap();
    let error = recorder.record_input(Tick(0), &chain(70)).unwrap_err();
    assert!(matches!(error, RecordError::Unreadable { .. }) && error.to_string().contains("Chain"));
    assert_eq!(recorder.log().verify(|_, _| {}).unwrap().inputs, 1);
}

#[test]
fn raised_limits_reach_every_writer() {
    let limits = Limits::default().with_nesting(100);
    let (mut store, mut world) = new_game(limits);
    let base = store.capture(&world).unwrap();
    store.spawn(&mut world, (chain(70),));
    let deep = store.capture(&world).unwrap();
    assert_eq!(
        base.apply_delta_with_limits(&deep.delta_from(&base).unwrap(), limits).unwrap(),
        deep
    );
    let mut recorder = Recorder::in_memory(&store, RecordOptions::new("")).unwrap();
    recorder.record_outcome_from(Tick(0), &deep).unwrap();
    assert!(recorder.finish().unwrap().verify(|_, _| {}).unwrap().is_sound());
}

#[test]
fn a_game_that_has_seen_17_000_component_sets_saves_records_and_loads() {
    #[derive(Persist)]
    struct Flag<const BIT: usize>(u8);
    macro_rules! each_bit {
        ($apply:ident) => { each_bit!($apply: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14) };
        ($apply:ident: $($bit:literal)*) => { $($apply!($bit);)* };
    }

    let mut schema = Schema::builder();
    macro_rules! register {
        ($bit:literal) => {
            schema = schema.component_as(Saved::<Flag<$bit>>::named(concat!("flag", $bit)))
        };
    }
    each_bit!(register);
    let schema = schema.build().unwrap();
    let fresh = || (Store::new(schema.clone(), WorldId(1)), World::new());
    let (mut store, mut world) = fresh();
    for set in 0..17_000 {
        let mut parts = EntityBuilder::new();
        macro_rules! add {
            ($bit:literal) => {
                (set >> $bit & 1 == 1).then(|| parts.add(Flag::<$bit>(set as u8)))
            };
        }
        each_bit!(add);
        let entity = world.spawn(parts.add(store.reserve_id()).build());
        (set % 100 != 0).then(|| world.despawn(entity).unwrap());
    }
    let state = store.capture(&world).unwrap();
    assert!(matches!(state.check(Limits::default()), Err(DecodeError::OverLimit { .. })));

    let save =
        SaveFile::parse(&SaveFile::encode(&state, &SaveOptions::default()).unwrap()).unwrap();
    let loaded = save.load(&schema, LoadOptions::default()).unwrap().snapshot;
    let (mut other, mut other_world) = fresh();
    let report = other.restore(&mut other_world, &loaded, TransientPolicy::Keep).unwrap();
    assert_eq!(report.order(), RestoredOrder::WithinArchetypes);
    let restored = other.capture(&other_world).unwrap();
    assert!(restored.state_hash() == state.state_hash() && restored.ids().eq(state.ids()));

    let mut recorder = Recorder::in_memory(&store, RecordOptions::new("")).unwrap();
    (0..2).for_each(|tick| _ = recorder.record_outcome_from(Tick(tick), &state).unwrap());
    let (log, (mut other, mut other_world)) = (reopened(&recorder.finish().unwrap()), fresh());
    let mut player = Player::new(&log, &other, PlayOptions::new("")).unwrap();
    player.seek(&mut other, &mut other_world, Tick(1), TransientPolicy::Keep).unwrap();
    assert_eq!(other.state_hash(&other_world).unwrap(), state.state_hash());
}
