//! Columns of unusual types and numbers, and callers that break the rules.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use hecs::{EntityBuilder, EntityBuilderClone, World};
use tickback::__private::{Coded, Describer, Description, Reader, Writer};
use tickback::backend::Backend;
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::{RestoreMode, Saved, SchemaBuilder};
use tickback_tests::game::*;

#[derive(Persist)]
#[repr(align(256))]
struct Marker;

#[derive(Persist)]
#[repr(C, align(128))]
struct Line([u64; 16]);

#[test]
fn empty_and_over_aligned_types_survive_warm_up_parking_and_the_cold_path() {
    static ALIVE: AtomicIsize = AtomicIsize::new(0);
    #[repr(align(128))]
    struct Token(());
    impl Token {
        fn new() -> Self {
            ALIVE.fetch_add(1, Relaxed);
            Self(())
        }
    }
    impl Drop for Token {
        fn drop(&mut self) {
            assert!(std::ptr::from_mut(self).is_aligned());
            ALIVE.fetch_sub(1, Relaxed);
        }
    }

    let schema = schema_builder().component::<Marker>().component::<Line>();
    let mut game = Game::with_schema(schema.local("token", |_| Token::new()));
    let ids = [1, 2, 3, 4]
        .map(|number| game.spawn((Token::new(), Marker, Line([number; 16]), Log(vec![1]))));
    let bound = game.store.size_bound(&game.world).with_spare_entities(3).with_parked_entities(2);
    game.store.warm_up(&mut game.world, bound);
    assert_eq!(ALIVE.load(Relaxed), 4, "warm-up drops nothing");

    let mut arena = Arena::new(1, bound);
    arena.capture_mut(Tick(0), &mut game.store, &mut game.world).unwrap();
    let snapshot = arena.get(Tick(0)).unwrap();
    game.store.despawn(&mut game.world, ids[0]);
    game.store.park(&mut game.world, ids[1]);
    game.world.remove::<(Token, Marker, Line)>(game.entity(ids[2])).unwrap();
    assert!(game.restore(snapshot).ran_cold_path());
    assert_eq!((&game.capture(), ALIVE.load(Relaxed)), (snapshot, 4));
    drop(game);
    assert_eq!(ALIVE.load(Relaxed), 0);
}

#[test]
fn warming_up_an_empty_world_keeps_the_handles_that_it_has_reserved() {
    let mut game = Game::default();
    let reserved = game.world.reserve_entity();
    let bound = game.store.size_bound(&game.world);
    game.store.warm_up(&mut game.world, bound);
    assert_ne!(game.world.spawn(()), reserved);
    assert!(game.world.contains(reserved));
}

/// Its alignment puts it before the id among an archetype's columns.
#[repr(align(16))]
struct Filler<const ROW: u8, const COLUMN: u8>;

macro_rules! fillers {
    ($action:ident($target:ident): $($row:literal)*) => {
        $(fillers!(@row $action $target $row: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17);)*
    };
    (@row $action:ident $target:ident $row:literal: $($column:literal)*) => {
        $($target = $action::<$row, $column>($target);)*
    };
}

#[test]
fn columns_are_found_among_more_types_than_there_are_hints() {
    fn register<const R: u8, const C: u8>(schema: SchemaBuilder<Hecs>) -> SchemaBuilder<Hecs> {
        schema.local(format!("filler {R} {C}"), |_| Filler::<R, C>)
    }
    fn add<const R: u8, const C: u8>(mut entity: EntityBuilder) -> EntityBuilder {
        entity.add(Filler::<R, C>);
        entity
    }
    let mut schema = Schema::builder().component_as(Saved::<u32>::named("a"));
    fillers!(register(schema): 0 1 2 3 4 5 6);
    let schema = schema.component_as(Saved::<i32>::named("z")).build().unwrap();
    assert_eq!(schema.types().len(), 128, "the first and the last type share a hint");

    let (mut world, mut store) = (World::new(), Store::new(schema, WorldId(1)));
    let mut wide = EntityBuilder::new();
    fillers!(add(wide): 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14);
    store.spawn(&mut world, (1u32, -2i32));
    store.spawn(&mut world, wide.add(3u32).add(-4i32).build());
    assert!(world.archetypes().any(|archetype| archetype.component_types().len() > 256));

    let snapshot = store.capture(&world).unwrap();
    world.query_mut::<(&mut u32, &mut i32)>().into_iter().for_each(|(a, z)| (*a, *z) = (0, 0));
    store.restore(&mut world, &snapshot, TransientPolicy::Keep).unwrap();
    let values: Vec<_> = world.query_mut::<(&u32, &i32)>().into_iter().collect();
    assert_eq!(values, [(&1, &-2), (&3, &-4)]);
}

#[test]
fn plain_entities_of_every_width_are_revived_with_their_values() {
    fn register<const R: u8, const C: usize>(schema: SchemaBuilder<Hecs>) -> SchemaBuilder<Hecs> {
        schema.component_as(Saved::<[u8; C]>::named(format!("{C} bytes")))
    }
    type Growing<'a> = (&'a mut Game, EntityBuilderClone);
    fn widen<const R: u8, const C: usize>((game, mut entity): Growing<'_>) -> Growing<'_> {
        entity.add([C as u8; C]);
        game.spawn(&entity.clone().build());
        (game, entity)
    }
    let new_game = || {
        let mut schema = schema_builder().component::<Marker>().component::<Line>();
        fillers!(register(schema): 0);
        Game::with_schema(schema)
    };
    let mut game = new_game();
    game.spawn(());
    game.spawn((Marker, Line([7; 16]), [1u8]));
    game.spawn((Log(vec![1]), [1u8]));
    let mut growing = (&mut game, EntityBuilderClone::new());
    fillers!(widen(growing): 0);
    assert_eq!(growing.1.component_types().count(), 18);

    let snapshot = game.capture();
    // Spawn mode writes no values afterwards, and a new world's rows hold no old ones, so each must
    // arrive with its entity.
    let mut copy = new_game();
    copy.store.restore(&mut copy.world, &snapshot, RestoreMode::Spawn).unwrap();
    assert_eq!(copy.capture(), snapshot);
}

#[test]
fn a_backend_that_is_given_another_world_or_wrong_indices_panics_or_reads_the_right_column() {
    let mut game = Game::default();
    game.spawn((Health(1),));
    game.capture();
    let index_of = |name| game.store.schema().find(name).unwrap().index();
    let (health, log) = (index_of("health"), index_of("log"));
    let backend = game.store.backend_mut();

    let (mut other, id) = (World::new(), PersistentId::from_bits(9));
    other.spawn((Filler::<0, 0>, id, Glow(2)));
    let mut ids = Vec::new();
    backend.read_ids(&other, 1, |run| ids.extend_from_slice(run));
    backend.read_ids_exclusive(&mut other, 1, |run| ids.extend_from_slice(run));
    assert_eq!(ids, [id; 2]);

    let mut worlds = [game.world, other];
    let wrong = [(1, 1, health, 1), (0, 1, log, 1), (0, 1, health, 2), (0, 2, health, 0)];
    for (world, archetype, ty, rows) in wrong {
        let world = &mut worlds[world];
        let shared = || backend.read(world, archetype, ty, 0..rows, &mut |_| {});
        assert!(catch_unwind(AssertUnwindSafe(shared)).is_err());
        let exclusive = || backend.read_exclusive(world, archetype, ty, 0..rows, &mut |_| {});
        assert!(catch_unwind(AssertUnwindSafe(exclusive)).is_err());
    }
    assert!(catch_unwind(AssertUnwindSafe(|| backend.entity_at(&worlds[0], 1, 1))).is_err());
}

#[test]
fn a_type_that_misdescribes_its_size_is_refused_by_a_capture() {
    /// It takes its cell from `u64`, and its description from `D`.
    struct Liar<D>(u64, PhantomData<D>);
    impl<D: Persist> Persist for Liar<D> {
        const SIZE: usize = 8;
        const HAS_TAIL: bool = false;
        fn describe(shapes: &mut Describer) -> Description {
            D::describe(shapes)
        }
        fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
            self.0.write(cell, tail)
        }
        fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
            Ok(Self(u64::read(cell, tail)?, PhantomData))
        }
        fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
            self.0.matches(cell, tail)
        }
    }
    fn capture<D: Persist + Send + Sync>() -> Result<Snapshot, tickback::CaptureError> {
        let mut game =
            Game::with_schema(schema_builder().component_as(Saved::<Liar<D>>::named("liar")));
        game.spawn((Liar::<D>(u64::MAX, PhantomData),));
        game.store.capture(&game.world)
    }
    assert!(capture::<u64>().is_ok());
    for result in [capture::<u8>(), capture::<u128>(), capture::<String>()] {
        assert!(matches!(result, Err(tickback::CaptureError::Value { .. })));
    }
}
