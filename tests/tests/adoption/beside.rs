//! State in the game's own struct.

use std::collections::HashMap;

use hecs::{Entity, World};
use tickback::hecs_0_11::StoreWithin;
use tickback::prelude::*;
use tickback::rollback::{Inputs, RollbackOptions, Step, SyncTest};
use tickback::{HoldsWorld, LoadOptions, RestoreError, Saved, Scope};
use tickback_allocations::count;

#[derive(Persist)]
struct Coins(u32);

#[derive(Persist)]
struct Weather(u8);

#[derive(HoldsWorld, Default)]
struct Town {
    turn: u32,
    #[persist(world)]
    world: World,
    taxes: u32,
    mayor: Option<Entity>,
    debts: HashMap<Entity, u32>,
    #[persist(no_hash)]
    zoom: u8,
    #[persist(skip)]
    frames: u32,
}

fn new_store<G: HoldsWorld<World = World>>() -> StoreWithin<G> {
    let schema = Schema::builder().component::<Coins>().resource::<Weather>().within::<G>();
    StoreWithin::new(schema.build().unwrap(), WorldId(1))
}

fn step(store: &mut StoreWithin<Town>, town: &mut Town) {
    town.turn += 1;
    for coins in store.query_mut_by_id::<&mut Coins>(&mut town.world) {
        town.taxes = town.taxes.wrapping_mul(3).wrapping_add(coins.0);
        coins.0 += 1;
    }
    if let Some(mayor) = town.mayor.filter(|_| town.turn.is_multiple_of(3)) {
        town.debts.remove(&mayor);
        town.world.despawn(mayor).unwrap();
    }
    let id = store.spawn(town, (Coins(town.turn),));
    town.mayor = store.entity(town, id);
    town.debts.extend(town.mayor.map(|mayor| (mayor, town.turn)));
}

#[test]
fn fields_are_restored_with_the_world_and_skipped_ones_stay() {
    let (mut store, mut town) = (new_store(), Town::default());
    store.insert_resource(Weather(1)).unwrap();
    (0..2).for_each(|_| step(&mut store, &mut town));
    let (snapshot, taxes) = (store.capture(&town).unwrap(), town.taxes);
    town.zoom = 9;
    assert_eq!(store.state_hash(&town).unwrap(), snapshot.state_hash());
    step(&mut store, &mut town);
    store.resource_mut::<Weather>().unwrap().0 = 2;
    town.frames = 5;
    assert!(snapshot.diff(&store.capture(&town).unwrap()).to_string().contains("taxes"));

    store.restore(&mut town, &snapshot, TransientPolicy::Keep).unwrap();
    assert_eq!((town.turn, town.taxes, town.zoom, town.frames), (2, taxes, 0, 5));
    assert_eq!(town.world.get::<&Coins>(town.mayor.unwrap()).unwrap().0, 2);
    assert_eq!(town.debts[&town.mayor.unwrap()], 2);
    assert_eq!(store.resource::<Weather>().unwrap().0, 1);
}

#[test]
fn it_passes_a_sync_test_and_its_frames_allocate_nothing() {
    let (mut store, mut town) = (new_store(), Town::default());
    let mut test = SyncTest::new(&mut store, &mut town, RollbackOptions::default()).unwrap();
    for _ in 0..30 {
        let run = |store: &mut _, town: &mut _, _: &mut Step<u8>| step(store, town);
        test.advance(&mut store, &mut town, Inputs::new(), run).unwrap();
    }
    let bound = store.size_bound(&town).with_spare_entities(9).with_spare_heap_bytes(200);
    store.warm_up(&mut town, bound);
    let mut arena = Arena::new(1, bound);
    let captures =
        count(|| _ = arena.capture_and_hash_mut(Tick(0), &mut store, &mut town).unwrap());
    (0..3).for_each(|_| step(&mut store, &mut town));
    let saved = arena.get(Tick(0)).unwrap();
    let restores = count(|| _ = store.restore(&mut town, saved, TransientPolicy::Keep).unwrap());
    assert_eq!((captures, restores, town.turn), (0, 0, 30));
}

#[test]
fn a_refused_restore_and_a_scoped_one_leave_the_fields_alone() {
    let (mut store, mut town) = (new_store(), Town::default());
    let snapshot = store.capture(&town).unwrap();
    step(&mut store, &mut town);
    let id = store.id(&town, town.mayor.unwrap()).unwrap();
    let clone = town.world.spawn((id,));
    let refused = store.restore(&mut town, &snapshot, TransientPolicy::Keep).map(drop);
    assert_eq!((refused, town.turn), (Err(RestoreError::DuplicateId(id)), 1));

    town.world.despawn(clone).unwrap();
    store.restore_scoped(&mut town, &snapshot, &Scope::entities([id])).unwrap();
    assert_eq!((town.turn, town.world.len()), (1, 0));
}

#[test]
fn a_field_that_a_save_lacks_gets_its_default_or_is_named() {
    #[derive(HoldsWorld)]
    struct Early<T>(#[persist(world)] World, #[persist(name = "day")] T);

    #[derive(HoldsWorld, Default)]
    struct Later {
        #[persist(world)]
        world: World,
        #[persist(renamed_from = "day")]
        turn: u64,
        #[persist(default = "Tickton".into())]
        name: String,
    }

    let early = new_store().capture(&Early(World::new(), 7u8)).unwrap();
    let (mut store, mut later) = (new_store(), Later::default());
    let loaded = early.migrate(store.schema(), LoadOptions::default()).unwrap();
    store.restore(&mut later, &loaded.snapshot, TransientPolicy::Keep).unwrap();
    assert_eq!((later.turn, &*later.name), (7, "Tickton"));

    let bare = crate::game(Schema::builder()).capture();
    let error = bare.migrate(store.schema(), LoadOptions::default()).unwrap_err().to_string();
    assert!(error.contains("`turn`") && error.contains("default"), "{error}");
}

#[test]
fn a_state_that_lacks_a_field_is_refused_even_with_the_same_fingerprint() {
    #[derive(HoldsWorld)]
    struct Dated(#[persist(world)] World, #[persist(name = "day")] u8);

    let schema = Schema::builder().component::<Coins>().resource::<Weather>();
    let without = crate::game(schema.resource_as(Saved::<u8>::named("day"))).capture();
    let (mut store, mut dated) = (new_store(), Dated(World::new(), 1));
    let error = store.restore(&mut dated, &without, TransientPolicy::Keep).unwrap_err();
    assert!(error.to_string().contains("lacks the field `day`"), "{error}");
}
