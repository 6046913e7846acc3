use hecs::World;
use tickback::prelude::*;
use tickback::rollback::{Divergence, Inputs, RollbackOptions, Step, SyncTest, SyncTestError};

use crate::brawl::{self, Cue, new_world, on_time, scripted};

#[derive(Persist)]
#[persist(name = "cart")]
struct Cart {
    speed: f32,
    laps: u32,
    #[persist(no_hash)]
    wobble: u32,
}

struct Boost(u32);

/// Runs `step` on two carts for 30 ticks. The first has an unregistered component.
fn mismatch_of(mut step: impl FnMut(&mut World, &mut Step<u8, Cue>)) -> Option<Box<Divergence>> {
    let schema = Schema::builder().component::<Cart>().build().unwrap();
    let (mut store, mut world) = (Store::new(schema, WorldId(1)), World::new());
    let cart = || Cart { speed: -0.0, laps: 0, wobble: 0 };
    store.spawn(&mut world, (cart(), Boost(0)));
    (0..2).for_each(|_| _ = store.spawn(&mut world, (cart(),)));
    let mut test = SyncTest::new(&mut store, &mut world, RollbackOptions::default()).unwrap();
    (0..30).find_map(|_| {
        match test.advance(&mut store, &mut world, Inputs::new(), |_, world, run| step(world, run))
        {
            Ok(_) => None,
            Err(SyncTestError::Diverged(divergence)) => Some(divergence),
            Err(other) => panic!("{other}"),
        }
    })
}

fn carts(world: &mut World) -> impl Iterator<Item = &mut Cart> {
    world.query_mut::<&mut Cart>().into_iter()
}

fn named(mismatch: &Divergence) -> (Tick, Option<&str>) {
    (mismatch.tick, mismatch.diff.changes()[0].path())
}

#[test]
fn a_deterministic_game_passes_and_is_left_on_course() {
    let (mut store, mut world) = new_world();
    let mut test = SyncTest::new(&mut store, &mut world, RollbackOptions::default()).unwrap();
    let mut effects = Vec::new();
    for tick in (0..100).map(Tick) {
        let cues = test.advance(&mut store, &mut world, scripted(3, tick), brawl::step).unwrap();
        effects.extend(cues.iter().map(|cue| (tick, *cue)));
    }
    assert_eq!(effects, on_time(100, |tick| scripted(3, tick)).effects);
    assert_eq!(test.ticks_compared(), (1..=100).map(|ticks: u64| ticks.min(8)).sum::<u64>());
}

#[test]
fn state_outside_the_schema_is_caught() {
    let mut laps = 0;
    let mismatch = mismatch_of(|world, step| {
        laps += u32::from(step.tick() == Tick(12));
        if step.tick() >= Tick(12) {
            carts(world).for_each(|cart| cart.laps = laps);
        }
    });
    assert_eq!(named(&mismatch.unwrap()), (Tick(12), Some("cart.laps")));
}

#[test]
fn an_unregistered_component_is_caught_and_pointed_at() {
    let mismatch = mismatch_of(|world, _| {
        for (cart, boost) in world.query_mut::<(&mut Cart, &mut Boost)>() {
            boost.0 += 1;
            cart.speed += boost.0 as f32;
        }
    })
    .unwrap();
    assert_eq!(named(&mismatch), (Tick(0), Some("cart.speed")));
    assert_eq!(Some(mismatch.unsaved_components[0].holder), mismatch.diff.changes()[0].entity());
    let name = if cfg!(debug_assertions) { "`rollback::sync_test::Boost`" } else { "a component" };
    let note = format!("note: {name} of entity 1 is not in the schema");
    assert!(mismatch.to_string().contains(&note), "{mismatch}");
}

#[test]
fn a_zero_added_only_in_resimulation_is_caught() {
    let mismatch = mismatch_of(|world, step| {
        if step.is_resimulation() && step.tick() == Tick(20) {
            carts(world).for_each(|cart| cart.speed += 0.0);
        }
    })
    .unwrap();
    assert_eq!(named(&mismatch), (Tick(20), Some("cart.speed")));
    assert!(mismatch.to_string().contains("zeros with different signs"));
}

#[test]
fn a_change_of_order_alone_is_caught() {
    let mismatch = mismatch_of(|world, step| {
        if step.is_resimulation() {
            let plain = world.query_mut::<hecs::Entity>().with::<&Cart>().without::<&Boost>();
            let first = plain.into_iter().next().unwrap();
            let cart = world.remove_one::<Cart>(first).unwrap();
            world.insert_one(first, cart).unwrap();
        }
    });
    assert!(mismatch.unwrap().to_string().contains("different order"));
}

#[test]
fn a_muted_effect_is_caught() {
    let mismatch = mismatch_of(|_, step| {
        if !step.is_resimulation() {
            step.emit(Cue::Throw(0));
        }
    });
    assert_eq!(mismatch.unwrap().first_differing_effect, Some(0));
}

#[test]
fn an_unhashed_field_may_differ() {
    let mut runs = 0;
    let mismatch = mismatch_of(|world, _| {
        runs += 1;
        carts(world).for_each(|cart| cart.wobble = runs);
    });
    assert!(mismatch.is_none());
}

#[test]
fn an_unwrapped_divergence_is_the_report_with_unsaved_components_as_its_first_note() {
    let schema = Schema::builder().component::<Cart>().build().unwrap();
    let mut store = Store::new(schema, WorldId(1)).with_order(QueryOrder::ById);
    let mut world = World::new();
    store.spawn(&mut world, (Cart { speed: 0.0, laps: 0, wobble: 0 }, Boost(0)));
    let step = |_: &mut Store, world: &mut World, _: &mut Step<u8>| {
        for (cart, boost) in world.query_mut::<(&mut Cart, &mut Boost)>() {
            boost.0 += 1;
            cart.laps += boost.0;
        }
    };
    let mut test = SyncTest::new(&mut store, &mut world, RollbackOptions::default()).unwrap();
    let error = test.advance(&mut store, &mut world, Inputs::new(), step).unwrap_err();
    let report = error.to_string();
    assert_eq!(format!("{error:?}"), format!("Diverged({report})"));
    let notes = Vec::from_iter(report.lines().filter(|line| line.starts_with("note:")));
    assert!(notes.len() == 2 && notes[0].ends_with("is not in the schema"), "{report}");
}
