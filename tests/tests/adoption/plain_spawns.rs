//! Entities that the game spawns without ids.

use hecs::{CommandBuffer, Entity, Without, World};
use proptest::collection::vec;
use proptest::prelude::*;
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::{
    AdoptError, CaptureError, LoadOptions, Saved, SchemaBuilder, Scope, UntrustedSnapshot,
};
use tickback_allocations::count;
use tickback_tests::game::Game;

use crate::{game, seeded};

#[derive(Persist)]
struct Age(u32);

#[derive(Persist)]
struct Tag<const KIND: u8>;

struct Spark;

fn types() -> SchemaBuilder<Hecs> {
    Schema::builder()
        .component::<Age>()
        .component_as(Saved::<Tag<0>>::named("a"))
        .component_as(Saved::<Tag<1>>::named("b"))
        .component_as(Saved::<Tag<2>>::named("c"))
}

fn schema() -> SchemaBuilder<Hecs> {
    types().persistent::<Without<&Age, &Spark>>()
}

/// It gets its tags one by one, so it passes through several archetypes.
fn spawn(world: &mut World, kinds: u8, age: u32) {
    let entity = world.spawn((Age(age),));
    for bit in (0..3).filter(|bit| kinds >> bit & 1 == 1) {
        match bit {
            0 => world.insert_one(entity, Tag::<0>),
            1 => world.insert_one(entity, Tag::<1>),
            _ => world.insert_one(entity, Tag::<2>),
        }
        .unwrap();
    }
}

/// Its result depends on where new entities stand in a query before they have ids.
fn step(Game { store, world }: &mut Game, [first, second, other]: [u8; 3]) {
    spawn(world, first, 0);
    let mut commands = CommandBuffer::new();
    let nth = world.query_mut::<(Entity, &Age)>().into_iter().nth(usize::from(other % 8));
    match nth {
        Some((entity, _)) if other < 100 => commands.despawn(entity),
        Some((entity, _)) => commands.insert_one(entity, Tag::<1>),
        None => commands.spawn((Age(0), Tag::<2>)),
    }
    commands.run_on(world);
    spawn(world, second, 0);
    (1..)
        .zip(world.query_mut::<&mut Age>())
        .for_each(|(rank, age)| age.0 = age.0 * 3 % 1009 + rank);
    store.adopt(world).unwrap();
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn rollbacks_and_fresh_processes_go_on_like_a_world_that_never_left(
        script in vec((any::<[u8; 3]>(), any::<[u8; 3]>(), 0..4u8), 1..14),
        is_declared: bool,
    ) {
        let new = || game(if is_declared { schema().archetype::<(Age, Tag<1>)>() } else { schema() });
        let (mut straight, mut other) = (new(), new());
        for (real, undone, detour) in script {
            let before = other.capture();
            if detour == 1 || detour == 2 {
                step(&mut other, undone);
                spawn(&mut other.world, undone[0] >> 3, 7);
            } else if detour == 3 {
                other = new();
            }
            if detour > 0 {
                let read = UntrustedSnapshot::new(&before.to_bytes()).validate(other.store.schema());
                other.restore(&read.unwrap());
            }
            step(&mut straight, real);
            step(&mut other, real);
            prop_assert_eq!(straight.hash(), other.hash());
            prop_assert!(straight.capture().ids().eq(other.capture().ids()));
        }
    }

    #[test]
    fn peers_that_built_a_world_in_other_orders_agree(
        (built, shuffled) in vec((0..8u8, 0..6u32), 1..30).prop_flat_map(|it| (Just(it.clone()), Just(it).prop_shuffle())),
    ) {
        let [first, second] = [built, shuffled].map(|entities| {
            let mut game = game(schema());
            entities.iter().for_each(|&(kinds, age)| spawn(&mut game.world, kinds, age));
            assert_eq!(game.store.adopt(&mut game.world), Ok(entities.len()));
            game.capture()
        });
        prop_assert_eq!(first, second);
    }
}

#[test]
fn handles_stay_and_the_filter_decides() {
    let mut game = game(schema());
    let (kept, spark) = (game.world.spawn((Age(1),)), game.world.spawn((Age(2), Spark)));
    let error = game.store.capture(&game.world).unwrap_err();
    assert!(matches!(error, CaptureError::Unadopted { count: 1, .. }));
    assert_eq!(game.store.state_hash(&game.world), Err(error));

    assert_eq!(game.store.adopt(&mut game.world), Ok(1));
    assert_eq!(game.store.adopt(&mut game.world), Ok(0));
    assert_eq!(game.entity(game.store.id(&game.world, kept).unwrap()), kept);
    let (snapshot, late) = (game.capture(), game.world.spawn((Age(3),)));
    game.restore(&snapshot);
    assert_eq!([kept, spark, late].map(|it| game.world.contains(it)), [true, true, false]);
}

#[test]
fn a_scope_that_could_cover_an_entity_without_an_id_is_refused() {
    let mut game = game(schema());
    let listed = Scope::entities([game.spawn((Age(1),))]);
    game.world.spawn((Age(2),));
    let error = game.store.scoped_hash(&game.world, &Scope::all_entities()).unwrap_err();
    assert!(matches!(error, CaptureError::Unadopted { count: 1, .. }));
    assert!(game.store.scoped_hash(&game.world, &listed).is_ok());
}

#[test]
fn without_a_filter_it_is_an_error() {
    let mut game = game(types());
    assert_eq!(game.store.adopt(&mut game.world), Err(AdoptError::NoFilter));
}

#[test]
fn saves_move_between_builds_with_and_without_a_filter() {
    let (mut adopting, mut plain) = (game(schema()), game(types()));
    step(&mut adopting, [1, 6, 0]);
    let load = |from: &mut Game, to: &mut Game| {
        let loaded = from.capture().migrate(to.store.schema(), LoadOptions::default()).unwrap();
        to.restore(&loaded.snapshot);
        assert_eq!(to.hash(), from.hash());
    };
    load(&mut adopting, &mut plain);
    load(&mut plain, &mut game(schema()));
}

#[test]
fn a_table_for_entities_without_ids_must_be_empty() {
    let mut forger = game(types().local("tickback::Unadopted", |_| Spark));
    forger.spawn((Age(1), Spark));
    let mut game = game(schema());
    let error = game.store.restore(&mut game.world, &forger.capture(), TransientPolicy::Keep);
    assert!(error.unwrap_err().to_string().contains("without ids"));
}

#[test]
fn declared_archetypes_keep_frames_of_plain_spawns_free_of_allocations() {
    let mut game = game(schema().archetype::<(Age, Tag<0>)>());
    game.world.spawn((Age(0),));
    game.store.adopt(&mut game.world).unwrap();
    let bound = game.store.size_bound(&game.world).with_spare_entities(50);
    game.store.warm_up(&mut game.world, bound);
    let mut arena = Arena::new(2, bound);
    for frame in 0..10 {
        let allocations = count(|| {
            arena.capture(Tick(0), &mut game.store, &game.world).unwrap();
            (0..20).for_each(|age| _ = game.world.spawn((Age(age), Tag::<0>)));
            game.store.adopt(&mut game.world).unwrap();
            arena.capture(Tick(1), &mut game.store, &game.world).unwrap();
            assert!(!game.restore(arena.get(Tick(0)).unwrap()).ran_cold_path());
        });
        // hecs learns the way between two archetypes at the first move.
        assert!(frame == 0 || allocations == 0);
    }
}
