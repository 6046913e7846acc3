//! A capture that the game's own code fails loses no snapshot.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use tickback::prelude::*;
use tickback::{Adapter, Saved, Scope, Serde, SnapshotBuffer};
use tickback_allocations::live_bytes;
use tickback_tests::game::*;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fault {
    Panic,
    Error,
    OtherSize,
}

thread_local! {
    /// The fault, and how many more values are saved before it.
    static FUSE: Cell<Option<(Fault, u32)>> = const { Cell::new(None) };
}

fn burn() -> Option<Fault> {
    let (fault, left) = FUSE.get()?;
    FUSE.set(left.checked_sub(1).map(|left| (fault, left)));
    assert!(left > 0 || fault != Fault::Panic, "the fuse has blown");
    (left == 0).then_some(fault)
}

struct Adapted;

impl Adapter for Adapted {
    type Value = Self;
    type Saved = Vec<u8>;

    fn save(_: &Self) -> Vec<u8> {
        vec![0; if burn().is_some() { 2 } else { 1 }]
    }

    fn load(_: Vec<u8>) -> Self {
        Self
    }
}

#[derive(serde::Deserialize)]
struct Opaque(u32);

impl serde::Serialize for Opaque {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match burn() {
            Some(Fault::Error) => Err(serde::ser::Error::custom("the fuse has blown")),
            fault => serializer.serialize_u32(fault.map_or(self.0, |_| u32::MAX)),
        }
    }
}

#[derive(Persist)]
struct Nested(#[persist(with = Adapted)] Adapted);

fn games() -> [Game; 2] {
    let mut adapted = Game::with_schema(schema_builder().component::<Nested>());
    adapted.spawn((Health(1), Nested(Adapted)));
    let opaque = Saved::<Opaque>::with::<Serde>("opaque");
    let mut opaque = Game::with_schema(schema_builder().resource_as(opaque));
    opaque.store.insert_resource(Opaque(1)).unwrap();
    opaque.spawn((Health(1),));
    [adapted, opaque]
}

/// Calls `check` with each fault that comes once the value has been measured.
fn with_each_fault(mut check: impl FnMut(&mut Game, &dyn Fn(&mut dyn FnMut() -> bool))) {
    for fault in [Fault::Panic, Fault::Error, Fault::OtherSize] {
        let assert_fails = |capture: &mut dyn FnMut() -> bool| {
            FUSE.set(Some((fault, 1)));
            assert!(!catch_unwind(AssertUnwindSafe(capture)).unwrap_or(false), "{fault:?}");
        };
        games().iter_mut().for_each(|game| check(game, &assert_fails));
    }
}

#[test]
fn an_arena_holds_all_that_it_held() {
    with_each_fault(|game, assert_fails| {
        let mut arena = Arena::new(3, game.store.size_bound(&game.world));
        let held = |arena: &Arena| Vec::from_iter(arena.iter().map(|(at, it)| (at, it.clone())));
        for tick in 0..3 {
            arena.capture(Tick(tick), &mut game.store, &game.world).unwrap();
            assert_eq!(arena.get(Tick(tick)), Ok(&game.capture()));
            game.step();
        }
        let (before, Game { world, store }) = (held(&arena), game);
        for tick in [Tick(1), Tick(3)] {
            assert_fails(&mut || arena.capture(tick, store, world).is_ok());
            assert_fails(&mut || arena.capture_and_hash_mut(tick, store, world).is_ok());
            assert_eq!(held(&arena), before);
        }
        let (_, hash) = arena.capture_and_hash(Tick(3), store, world).unwrap();
        assert_eq!(hash, arena.get(Tick(3)).unwrap().state_hash());
    });
}

#[test]
fn a_buffer_keeps_its_snapshot() {
    with_each_fault(|game, assert_fails| {
        let (mut buffer, scope) = (SnapshotBuffer::new(), Scope::all_entities());
        let is_opaque = game.store.resource::<Opaque>().is_ok();
        let scope = if is_opaque { scope.resource::<Opaque>() } else { scope };
        let before = game.store.capture_into(&game.world, &mut buffer).unwrap().clone();
        game.spawn((Stunned,));
        assert_fails(&mut || game.store.capture_into(&game.world, &mut buffer).is_ok());
        assert_fails(&mut || game.store.capture_scoped(&game.world, &scope, &mut buffer).is_ok());
        assert_eq!(buffer.get(), Some(&before));
    });
}

#[test]
fn warm_up_sizes_the_spare_buffer_and_only_where_a_capture_can_fail() {
    let [_, fallible] = games();
    let infallible = Game::with_schema(Schema::builder().component::<Health>().resource::<Rng>());
    for (mut game, spares) in [(fallible, 1), (infallible, 0)] {
        // Hashing a value that is not plain takes as much room again.
        let bound = game.store.size_bound(&game.world).with_spare_heap_bytes(1 << 20);
        let (mut arena, cold) = (Arena::new(2, bound), live_bytes());
        game.store.warm_up(&mut game.world, bound);
        let warm = live_bytes();
        assert_eq!((warm - cold) >> 20, 2 * spares);
        for tick in 0..4 {
            arena.capture(Tick(tick), &mut game.store, &game.world).unwrap();
        }
        assert_eq!(live_bytes(), warm);
    }
}
