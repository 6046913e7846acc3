//! The game's code panics in the middle of an operation, and the game goes on.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use tickback::prelude::*;
use tickback::rollback::{Inputs, SyncTest, SyncTestError};
use tickback::{Adapter, CaptureError, Saved, SnapshotBuffer};
use tickback_tests::game::*;

fn panics<T>(action: impl FnOnce() -> T) -> bool {
    catch_unwind(AssertUnwindSafe(action)).is_err()
}

#[test]
fn a_capture_that_meets_a_borrowed_id_column_leaves_no_stale_ids() {
    let (mut game, mut buffer) = (Game::default(), SnapshotBuffer::new());
    let old = game.spawn((Health(1),));
    game.spawn((Stunned,));
    game.store.capture_into(&game.world, &mut buffer).unwrap();
    game.despawn(old);
    let new = game.spawn((Health(2),));

    let mut later_archetype = game.world.query::<(&mut PersistentId, &Stunned)>();
    assert_eq!(later_archetype.iter().count(), 1);
    assert!(panics(|| game.store.capture(&game.world)));
    drop(later_archetype);

    let found = game.store.entity(&game.world, new);
    let snapshot = game.store.capture_into(&game.world, &mut buffer).unwrap();
    assert_eq!(snapshot.tables().next().unwrap().ids(), [new]);
    assert_eq!(snapshot.state_hash(), game.hash());
    assert_eq!(found, Some(game.handles()[0].1));
}

#[test]
fn an_adapter_that_panics_leaves_the_buffer_and_the_column_usable() {
    struct Fuse(u8);
    impl Adapter for Fuse {
        type Value = Self;
        type Saved = u8;
        fn save(fuse: &Self) -> u8 {
            fuse.0.checked_sub(1).expect("the fuse has blown")
        }
        fn load(saved: u8) -> Self {
            Self(saved + 1)
        }
    }
    let mut game = Game::with_schema(schema_builder().component_as(Saved::with::<Fuse>("fuse")));
    let (first, mut buffer) = (game.spawn((Health(1), Fuse(1))), SnapshotBuffer::new());
    let expected = game.store.capture_into(&game.world, &mut buffer).unwrap().clone();

    let mut other = Game::with_schema(schema_builder().component_as(Saved::with::<Fuse>("fuse")));
    (0..9).rev().for_each(|number| _ = other.spawn((Health(7), Fuse(number))));
    assert!(panics(|| other.store.capture_into(&other.world, &mut buffer).is_ok()));
    assert_eq!(buffer.get(), Some(&expected));
    assert_eq!(other.world.query::<&mut Fuse>().iter().count(), 9, "the column is free again");
    assert_eq!(game.store.capture_into(&game.world, &mut buffer).unwrap(), &expected);
    assert_eq!(expected.tables().next().unwrap().ids(), [first]);
}

#[test]
fn a_revival_that_fails_lends_nothing_to_the_next_spawn() {
    static PANICS: AtomicBool = AtomicBool::new(true);
    struct Window;
    let factory = |_| if PANICS.swap(false, Relaxed) { panic!("out of windows") } else { Window };
    let mut game = Game::with_schema(schema_builder().local("window", factory));
    let id = game.spawn((Log(vec![1]), Window));
    let snapshot = game.capture();
    game.despawn(id);
    assert!(panics(|| _ = game.restore(&snapshot)));

    game.spawn((Health(1),));
    assert_eq!(game.seen().iter().map(|seen| &seen.log).collect::<Vec<_>>(), [&None]);
    game.restore(&snapshot);
    assert_eq!(game.capture(), snapshot);
}

#[test]
fn a_bundle_that_holds_a_type_twice_is_refused_and_dropped_once() {
    static DROPS: AtomicUsize = AtomicUsize::new(0);
    struct Bomb(bool);
    impl Drop for Bomb {
        fn drop(&mut self) {
            if self.0 && DROPS.fetch_add(1, Relaxed) == 0 {
                assert!(std::thread::panicking(), "a destructor failed");
            }
        }
    }
    let mut game = Game::default();
    assert!(panics(|| game.spawn((Bomb(true), Bomb(false)))));
    game.spawn((Health(1),));
    drop(game);
    assert_eq!(DROPS.load(Relaxed), 1);
}

#[test]
fn a_sync_test_leaves_the_handles_of_a_half_restored_world_alone() {
    let schema = Schema::builder().component::<Health>().component::<Stunned>();
    let schema = schema.local("sprite", |_| -> Sprite { panic!("the sprite is missing") });
    let mut store = Store::new(schema.build().unwrap(), WorldId(1)).with_order(QueryOrder::ById);
    let mut world = hecs::World::new();
    let ids = [0; 20].map(|_| store.spawn(&mut world, (Health(1),)));
    let dressed = store.spawn(&mut world, (Health(1), Sprite(1)));
    let mut test = SyncTest::<u8>::new(&mut store, &mut world, Default::default()).unwrap();
    let before = store.capture(&world).unwrap();
    // So many moves make the restore take the free handles out of the world.
    for id in ids {
        world.insert_one(store.entity(&world, id).unwrap(), Stunned).unwrap();
    }
    store.despawn(&mut world, dressed);
    assert!(panics(|| store.restore(&mut world, &before, TransientPolicy::Keep).is_ok()));

    world.clear();
    (0..3000).for_each(|_| _ = world.spawn((Particle(1),)));
    let error = test.advance(&mut store, &mut world, Inputs::new(), |_, _, _| {}).unwrap_err();
    assert!(matches!(error, SyncTestError::Capture(CaptureError::HalfRestored)), "{error}");
    assert_eq!(world.freelist().len(), 0);
}

/// Also gives the handles that were free before, which so many moves take out of the world.
fn panic_in_a_long_restore() -> (Store, hecs::World, Vec<hecs::Entity>) {
    let schema = Schema::builder().component::<Health>().component::<Stunned>();
    let schema = schema.local("sprite", |_| -> Sprite { panic!("the sprite is missing") });
    let schema = schema.persistent::<&Health>().build().unwrap();
    let mut store = Store::new(schema, WorldId(1));
    let mut world = hecs::World::new();
    let id = |index| PersistentId::derived("creature", index);
    let dressed = world.spawn((id(99), Health(1), Sprite(1)));
    let moved = Vec::from_iter((0..20).map(|index| world.spawn((id(index), Health(1)))));
    let last = world.spawn((id(98), Health(1), Stunned, Sprite(1)));
    let before = store.capture(&world).unwrap();

    moved.iter().for_each(|entity| world.insert_one(*entity, Stunned).unwrap());
    let free = Vec::from_iter((0..200).map(|number| world.spawn((Particle(number),))));
    free.iter().chain([&last]).for_each(|entity| world.despawn(*entity).unwrap());
    assert!(panics(|| store.restore(&mut world, &before, TransientPolicy::Keep).is_ok()));
    assert!(world.contains(dressed));
    (store, world, free)
}

/// hecs takes a handle that is not in its free list for a live one, and removes a row for it.
#[test]
fn a_restore_that_panics_leaves_the_world_its_free_handles() {
    let (_, mut world, free) = panic_in_a_long_restore();
    let before = world.len() as usize;
    world.spawn_at(free[0], (Particle(1),));
    assert_eq!(world.archetypes().map(|it| it.len() as usize).sum::<usize>(), before + 1);
    assert_eq!(world.freelist().len(), free.len());
}

#[test]
fn the_free_handles_of_a_restore_that_panicked_never_reach_the_next_world() {
    let (mut store, ..) = panic_in_a_long_restore();
    let mut world = hecs::World::new();
    (0..300).for_each(|number| _ = world.spawn((Health(number),)));
    assert_eq!(store.adopt(&mut world).unwrap(), 300);
    assert_eq!(world.freelist().len(), 0);
}
