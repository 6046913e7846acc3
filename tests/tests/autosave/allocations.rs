//! What a save costs the game's thread.

use std::sync::atomic::{AtomicUsize, Ordering};

use tickback::autosave::{Autosaver, load_newest};
use tickback::prelude::*;
use tickback::{Adapter, Paged, Saved, SchemaBuilder, SnapshotBuffer};
use tickback_allocations::count;

use crate::game::*;

type Builder = SchemaBuilder<tickback::hecs_0_11::Hecs>;

#[derive(Persist)]
struct Wall([u32; 32]);

#[derive(Persist)]
struct Title(String);

#[derive(Persist)]
struct Map(Paged<u8>);

/// Some saves find the writer idle, some busy, and some replace another.
fn assert_no_allocations(walls: u32, declare: fn(Builder) -> Builder, is_from_arena: bool) {
    let schema = Schema::builder().component::<Gold>().component::<Wall>().component::<Title>();
    let schema = declare(schema).build().unwrap();
    let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
    let walls: Vec<_> = (0..walls).map(|n| store.spawn(&mut world, (Wall([n; 32]),))).collect();
    store.spawn(&mut world, (Gold { coins: 0 }, Title("hero".into())));
    let _ = store.insert_resource(Map(vec![1; 1 << 20].into()));
    let bound = store.size_bound(&world).with_spare_entities(100).with_spare_heap_bytes(1000);
    store.warm_up(&mut world, bound);
    if store.resource_mut::<Map>().is_ok() {
        // A paged value sizes its notes at its first capture.
        store.capture_into(&world, &mut SnapshotBuffer::new()).unwrap();
    }
    let (_folder, options) = folder();
    let mut autosaver = Autosaver::new(&options.clone().with_bound(bound)).unwrap();
    let mut arena = Arena::new(4, bound);

    for tick in 0..60 {
        let wall = store.entity_to_change(&world, walls[tick * 37 % walls.len()]).unwrap();
        world.get::<&mut Wall>(wall).unwrap().0[0] += 1;
        store.spawn(&mut world, (Gold { coins: 1 }, Title("squire".into())));
        let _ = store.resource_mut::<Map>().map(|mut map| map.0[tick * 5000] = 2);
        let allocations = count(|| {
            let tick = Tick(tick as u64);
            if is_from_arena {
                arena.capture(tick, &mut store, &world).unwrap();
                autosaver.save_snapshot(tick, arena.get(tick).unwrap());
            } else {
                autosaver.save(tick, &mut store, &world);
            }
            assert!(tick.0 % 5 < 4 || autosaver.wait(LONG));
            while let Some(report) = autosaver.next_report() {
                assert!(report.result().is_ok());
            }
        });
        assert_eq!(allocations, 0, "tick {tick}");
    }
    let found = load_newest(&options, store.schema()).unwrap();
    assert_eq!(*found.newest().unwrap().snapshot(), store.capture(&world).unwrap());
}

#[test]
fn a_small_world_allocates_nothing() {
    [false, true].into_iter().for_each(|arena| assert_no_allocations(50, |it| it, arena));
}

#[test]
fn a_large_world_allocates_nothing() {
    [false, true].into_iter().for_each(|arena| assert_no_allocations(5000, |it| it, arena));
}

#[test]
fn a_world_with_declared_and_paged_parts_allocates_nothing() {
    let declare = |it: Builder| it.seldom_changed_entities::<Wall>().resource::<Map>();
    [false, true].into_iter().for_each(|arena| assert_no_allocations(5000, declare, arena));
}

#[test]
fn what_stands_still_is_not_read_again() {
    static READS: AtomicUsize = AtomicUsize::new(0);
    struct Rock(u64);

    impl Adapter for Rock {
        type Value = Self;
        type Saved = u64;

        fn save(rock: &Self) -> u64 {
            READS.fetch_add(1, Ordering::Relaxed);
            rock.0
        }

        fn load(saved: u64) -> Self {
            Self(saved)
        }
    }

    let schema = Schema::builder().component_as(Saved::<Rock>::with::<Rock>("rock"));
    let (_folder, options) = folder();
    let schema = schema.seldom_changed_entities::<Rock>().build().unwrap();
    let mut game = Game::with(&options, schema, Rock(0));
    let rocks: Vec<_> =
        (1..50_000).map(|n| game.store.spawn(&mut game.world, (Rock(n),))).collect();
    game.save(0);
    assert!(READS.swap(0, Ordering::Relaxed) >= 50_000);
    let rock = game.store.entity_to_change(&game.world, rocks[7]).unwrap();
    game.world.get::<&mut Rock>(rock).unwrap().0 = 0;
    let saved = tickback::file::open(game.save(1)).unwrap();
    assert!((1..2000).contains(&READS.load(Ordering::Relaxed)), "{READS:?}");
    assert_eq!(
        saved.snapshot().state_hash(),
        game.store.capture(&game.world).unwrap().state_hash()
    );
}
