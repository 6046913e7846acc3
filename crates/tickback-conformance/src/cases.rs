//! One small scenario for each promise.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tickback_core::{
    Arena, CaptureError, RestoreError, Scope, SizeBound, SnapshotBuffer, Tick, TransientPolicy,
};

use crate::Subject;
use crate::model::{
    FACTORY_PANICS, Flag, Glow, Log, Parts, Position, Sprite, Target, Weather, Witness,
};
use crate::rig::Rig;

/// Three archetypes, with rows no longer in id order.
fn populated<S: Subject>() -> Rig<S> {
    let mut rig = Rig::new();
    let spawn = |number: u16| {
        let log = (!number.is_multiple_of(3)).then(|| Log(vec![number; number.into()]));
        rig.spawn(&Parts {
            log,
            flag: (number % 3 > 1).then_some(Flag),
            ..Parts::at(number.into())
        })
    };
    let ids: Vec<_> = (0..12).map(spawn).collect();
    ids[..4].iter().for_each(|id| rig.despawn(*id));
    rig.set_weather(Some("rain"));
    rig
}

pub fn every_bit_of_a_value_comes_back<S: Subject>() {
    let mut rig = Rig::<S>::new();
    let odd =
        Parts { position: Some(Position([-0.0, f32::from_bits(0x7fc0_1234)])), ..Parts::default() };
    let id = rig.spawn(&odd);
    let snapshot = rig.capture();
    for alike in [[0.0, f32::from_bits(0x7fc0_1234)], [-0.0, f32::NAN]] {
        let entity = rig.entity(id);
        S::set(&mut rig.world, entity, Some(Position(alike)));
        assert_ne!(rig.hash(), snapshot.state_hash());
        rig.restore(&snapshot);
        assert_eq!(rig.get(entity), odd);
    }
}

pub fn a_reference_finds_the_revived_entity_and_never_its_slot<S: Subject>() {
    let mut rig = Rig::<S>::new();
    let prey = rig.spawn(&Parts::at(1.0));
    let hunter = rig.spawn(&Parts { target: Some(Target(Some(prey), true)), ..Parts::default() });
    let (snapshot, old_handle) = (rig.capture(), rig.entity(prey));
    rig.despawn(prey);
    let newcomer = rig.spawn(&Parts::at(2.0));
    for _ in 0..2 {
        rig.restore(&snapshot);
        let target = rig.get(rig.entity(hunter)).target.and_then(|target| target.0);
        assert_eq!(target.map(|id| rig.get(rig.entity(id))), Some(Parts::at(1.0)));
        assert_eq!(rig.store.entity(&rig.world, newcomer), None);
        assert!(!S::is_alive(&rig.world, old_handle));
    }
}

pub fn the_same_ids_are_handed_out_again<S: Subject>() {
    let spawn_three = |rig: &mut Rig<S>| [(); 3].map(|()| rig.spawn(&Parts::default()));
    let mut rig = populated::<S>();
    let snapshot = rig.capture();
    let first = spawn_three(&mut rig);
    for rig in [&mut rig, &mut Rig::new()] {
        rig.restore(&snapshot);
        assert_eq!(spawn_three(rig), first);
    }
}

pub fn a_duplicate_id_is_named_and_nothing_changes<S: Subject>() {
    let mut rig = populated::<S>();
    let snapshot = rig.capture();
    let (id, _) = rig.rows()[0];
    S::spawn(&mut rig.world, id);
    let before = rig.rows();
    assert!(
        matches!(rig.store.capture(&rig.world), Err(CaptureError::DuplicateId(found)) if found == id)
    );
    let restored = rig.store.restore(&mut rig.world, &snapshot, TransientPolicy::Keep);
    assert!(matches!(restored, Err(RestoreError::DuplicateId(found)) if found == id));
    assert_eq!(rig.rows(), before);
}

pub fn a_fresh_world_gives_identical_bytes<S: Subject>() {
    let (mut rig, mut fresh) = (populated::<S>(), Rig::<S>::new());
    let snapshot = rig.capture();
    assert_eq!(fresh.restore(&snapshot).revived().len(), 8);
    assert_eq!(fresh.state(), rig.state());
    assert_eq!(fresh.capture(), snapshot);
}

pub fn one_store_can_serve_another_world<S: Subject>() {
    let (mut rig, mut other) = (populated::<S>(), Rig::<S>::new());
    let (snapshot, state) = (rig.capture(), rig.state());
    other.spawn(&Parts { target: Some(Target(None, false)), ..Parts::default() });
    rig.world = other.world;
    rig.restore(&snapshot);
    assert_eq!((rig.state(), rig.hash()), (state, snapshot.state_hash()));
}

pub fn resources_come_and_go<S: Subject>() {
    let weathers = [None, Some("rain"), Some("a long dry summer")];
    let mut rig = Rig::<S>::new();
    for (saved, live) in weathers.into_iter().flat_map(|saved| weathers.map(|live| (saved, live))) {
        rig.set_weather(saved);
        let snapshot = rig.capture();
        rig.set_weather(live);
        assert_eq!(rig.hash() == snapshot.state_hash(), saved == live);
        assert_eq!(rig.restore(&snapshot).changed_resources().len(), usize::from(saved != live));
        assert_eq!(rig.weather(), saved.map(|text| Weather(text.into())));
    }
}

pub fn unsaved_components_are_reported<S: Subject>() {
    let mut rig = populated::<S>();
    assert_eq!(rig.store.unsaved_components(&rig.world), []);
    let holders = [Parts::at(1.0), Parts::default()]
        .map(|parts| rig.spawn(&Parts { glow: Some(Glow(1)), ..parts }));
    let unsaved = rig.store.unsaved_components(&rig.world);
    assert_eq!(unsaved.iter().map(|component| component.count).collect::<Vec<_>>(), [2]);
    assert!(holders.contains(&unsaved[0].holder));
}

pub fn a_parked_entity_returns_whole<S: Subject>() {
    let (mut rig, mut despawned) = (populated::<S>(), populated::<S>());
    let parts = Parts { sprite: Some(Sprite(7)), glow: Some(Glow(8)), ..Parts::at(1.0) };
    let [id, ..] = [(); 3].map(|()| {
        despawned.spawn(&parts);
        rig.spawn(&parts)
    });
    let snapshot = rig.capture();
    assert!(rig.store.park(&mut rig.world, id));
    despawned.despawn(id);
    assert_eq!(rig.store.entity(&rig.world, id), None);
    assert_eq!(rig.state(), despawned.state());
    assert_eq!(rig.capture(), despawned.capture(), "parking moves rows as despawning does");

    let report = rig.store.restore(&mut rig.world, &snapshot, TransientPolicy::Despawn);
    assert_eq!(report.expect("the snapshot is this world's").unparked(), [id]);
    assert_eq!(rig.get(rig.entity(id)), parts);
}

pub fn a_parked_entity_is_dropped_when_no_snapshot_holds_it<S: Subject>() {
    let (mut rig, witness) = (Rig::<S>::new(), Arc::new(()));
    let mut arena = Arena::new(2, SizeBound::for_capacity(rig.store.schema(), 100));
    let id = rig.spawn(&Parts::at(1.0));
    let entity = rig.entity(id);
    S::set(&mut rig.world, entity, Some(Witness { _held: witness.clone() }));
    for tick in (0..3).map(Tick) {
        assert_eq!(Arc::strong_count(&witness), 2);
        arena.capture(tick, &mut rig.store, &rig.world).expect("the snapshot fits");
        rig.store.park(&mut rig.world, id);
    }
    rig.restore(arena.get(Tick(2)).expect("it was just captured"));
    assert_eq!((rig.store.parked_count(), Arc::strong_count(&witness)), (0, 1));
}

pub fn a_scoped_restore_leaves_the_rest_alone<S: Subject>() {
    let mut rig = populated::<S>();
    let saved = rig.state();
    let ids: Vec<_> = saved.keys().copied().collect();
    let newcomer = rig.store.reserve_id();
    let (scope, mut buffer) = (Scope::entities([ids[0], ids[1], newcomer]), SnapshotBuffer::new());
    let snapshot =
        rig.store.capture_scoped(&rig.world, &scope, &mut buffer).expect("the world is sound");

    let changed = Parts { target: Some(Target(None, true)), ..Parts::at(99.0) };
    rig.despawn(ids[0]);
    ids[1..].iter().for_each(|id| rig.set(rig.entity(*id), &changed));
    let entity = S::spawn(&mut rig.world, newcomer);
    rig.set(entity, &changed);
    rig.set_weather(None);
    rig.store
        .restore_scoped(&mut rig.world, snapshot, &scope)
        .expect("the snapshot is this world's");

    let expected = saved
        .into_iter()
        .map(|(id, parts)| (id, if id <= ids[1] { parts } else { changed.clone() }));
    assert_eq!((rig.state(), rig.weather()), (expected.collect(), None));
}

pub fn a_restore_after_a_panic_is_whole<S: Subject>() {
    let mut rig = populated::<S>();
    let parts = Parts { sprite: Some(Sprite(0)), ..Parts::at(1.0) };
    let [stripped, despawned] = [(); 2].map(|()| rig.spawn(&parts));
    let (snapshot, state) = (rig.capture(), rig.state());
    // The factory is reached once through `mend` and once through `spawn`.
    for id in [stripped, despawned] {
        let handle = rig.entity(stripped);
        if id == stripped {
            rig.set(handle, &Parts::default())
        } else {
            rig.despawn(id)
        }
        FACTORY_PANICS.set(true);
        let outcome = catch_unwind(AssertUnwindSafe(|| _ = rig.restore(&snapshot)));
        FACTORY_PANICS.set(false);
        assert!(outcome.is_err());
        assert!(matches!(rig.store.capture(&rig.world), Err(CaptureError::HalfRestored)));
        rig.restore(&snapshot);
        assert_eq!((rig.state(), rig.entity(stripped)), (state.clone(), handle));
        assert_eq!(rig.hash(), snapshot.state_hash());
    }
}

pub fn warming_up_changes_nothing<S: Subject>() {
    let mut rig = populated::<S>();
    let (snapshot, rows) = (rig.capture(), rig.rows());
    let bound = rig.store.size_bound(&rig.world).with_spare_entities(20).with_parked_entities(5);
    rig.store.warm_up(&mut rig.world, bound);
    assert_eq!((rig.capture(), rig.rows()), (snapshot, rows));
}
