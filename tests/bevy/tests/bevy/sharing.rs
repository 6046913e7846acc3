//! Snapshots that share, on Bevy: by comparison, by declaration and by change ticks.

use bevy_ecs::prelude::*;
use tickback::bevy_0_20::prelude::*;
use tickback::rollback::{Inputs, RollbackOptions, SyncTest, SyncTestError};
use tickback::{Fork, Paged};

use crate::game::{Burning, Game, Random, Team};

#[derive(Component, Clone, Persist)]
struct Wall([u32; 200]);

#[derive(Resource, Persist)]
struct Heights(Vec<u32>);

#[derive(Resource, Persist)]
struct Tiles(Paged<u8>);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Source {
    Comparison,
    Declaration,
    ChangeTicks,
}

fn new_game(source: Source, order: QueryOrder) -> Game {
    let schema = Schema::builder().component::<Wall>().component::<Burning>().component::<Team>();
    let mut schema = schema.resource::<Heights>().resource::<Tiles>().hierarchy();
    if source == Source::Declaration {
        schema = schema.seldom_changed_entities::<Wall>().seldom_changed::<Heights>();
    }
    let mut store = Store::new(schema.build().unwrap(), WorldId(1)).with_order(order);
    if source == Source::ChangeTicks {
        store.backend_mut().trust_change_ticks();
    }
    let mut world = World::new();
    world.insert_store(store);
    world.insert_resource(Heights(vec![1; 70_000]));
    world.insert_resource(Tiles(vec![1; 9_000].into()));
    let mut game = Game { store: world.remove_store().unwrap(), world };
    (0..420).for_each(|health| _ = game.spawn(Wall([health; 200])));
    game
}

fn walls(world: &mut World) -> Vec<Entity> {
    let mut query = world.query_filtered::<(&Persistent, Entity), With<Wall>>();
    let mut walls: Vec<_> = query.iter(world).map(|(id, entity)| (id.id(), entity)).collect();
    walls.sort_unstable();
    walls.into_iter().map(|(_, entity)| entity).collect()
}

/// It notes nothing.
fn step(store: &mut Store, world: &mut World, seed: u64) {
    let random = &mut Random(seed);
    for _ in 0..random.below(6) {
        let walls = walls(world);
        // Some are picked often, so that they gather components and children.
        let among = if random.below(2) == 0 { 10 } else { walls.len() - 1 };
        let nth = random.below(among);
        let mut wall = world.entity_mut(walls[nth + 1]);
        match random.below(12) {
            0..3 => wall.get_mut::<Wall>().unwrap().0[7] += 1,
            3 => wall.despawn(),
            4 => _ = store.spawn(world, Wall([seed as u32; 200])),
            5 => _ = wall.insert(Burning(seed as u32)),
            6 => _ = wall.insert(Team(seed as u8)),
            7 => _ = wall.remove::<(Burning, Team, ChildOf)>(),
            8 => _ = wall.insert(ChildOf(walls[nth / 2])),
            9 => _ = wall.insert(Wall([seed as u32; 200])),
            10 => world.resource_mut::<Heights>().0[nth] += 1,
            _ => world.resource_mut::<Tiles>().0[nth * 15] ^= 1,
        }
    }
}

fn straight(seeds: &[u64]) -> Snapshot {
    let mut game = new_game(Source::Comparison, QueryOrder::Exact);
    seeds.iter().for_each(|seed| step(&mut game.store, &mut game.world, *seed));
    game.capture()
}

#[test]
fn every_source_gives_the_states_of_a_world_that_never_rolled_back() {
    let sources = [Source::Comparison, Source::Declaration, Source::ChangeTicks];
    let rounds = std::env::var("TICKBACK_ROUNDS").map_or(6, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        let (source, order) =
            (sources[round % 3], [QueryOrder::Exact, QueryOrder::ById][round % 2]);
        let Game { mut store, mut world } = new_game(source, order);
        let bound = store.size_bound(&world).with_spare_entities(200);
        let (mut arena, mut random) = (Arena::sharing(5, bound), Random(round as u64));
        let mut seeds = Vec::new();
        arena.capture(Tick(0), &mut store, &world).unwrap();
        for frame in 1..=20 {
            for _ in 0..=random.below(6) {
                seeds.push(random.below(1 << 30) as u64);
                step(&mut store, &mut world, *seeds.last().unwrap());
                arena.capture(Tick(seeds.len() as u64), &mut store, &world).unwrap();
            }
            if frame % 4 == 0 {
                let (found, expected) = (arena.iter().next_back().unwrap().1, straight(&seeds));
                let diff = || store.diff(found, &expected);
                assert_eq!(found.state_hash(), expected.state_hash(), "{round}: {}", diff());
                found.check(store.limits()).unwrap();
            }
            step(&mut store, &mut world, random.below(1 << 30) as u64);
            let (tick, saved) = arena.iter().nth(random.below(arena.iter().len())).unwrap();
            store.restore(&mut world, saved, TransientPolicy::Keep).unwrap();
            seeds.truncate(tick.0 as usize);
            if random.below(3) == 0 {
                assert_eq!(
                    store.capture(&world).unwrap().state_hash(),
                    saved.state_hash(),
                    "{round}"
                );
            }
        }
    }
}

#[test]
fn a_sync_test_names_a_change_that_bypasses_the_ticks() {
    for source in [Source::Comparison, Source::Declaration, Source::ChangeTicks] {
        let Game { mut store, mut world } = new_game(source, QueryOrder::Exact);
        let options = RollbackOptions::default().with_window(2);
        let mut test = SyncTest::<()>::new(&mut store, &mut world, options).unwrap();
        let result = test.advance(&mut store, &mut world, Inputs::new(), |_, world, _| {
            let wall = walls(world)[99];
            world.get_mut::<Wall>(wall).unwrap().bypass_change_detection().0[3] += 1;
        });
        match result {
            Ok(_) => assert_eq!(source, Source::Comparison),
            Err(error) => {
                assert!(matches!(error, SyncTestError::Unnoted { .. }), "{error}");
                assert!(error.to_string().contains("entity 100: Wall.0[3]: 99 -> 100"), "{error}");
                assert_ne!(source, Source::Comparison);
            }
        }
    }
}

#[test]
fn a_fork_resets_on_another_thread() {
    let Game { mut store, world } = new_game(Source::Declaration, QueryOrder::ById);
    let origin = store.capture(&world).unwrap();
    let mut fork = Fork::new(&store, World::new(), &origin).unwrap();
    let search = std::thread::spawn(move || {
        for branch in (0..40).step_by(8) {
            let ((store, world), seeds) = (fork.parts_mut(), Vec::from_iter(branch..branch + 8));
            seeds.iter().for_each(|seed| step(store, world, *seed));
            assert_eq!(store.state_hash(world).unwrap(), straight(&seeds).state_hash());
            fork.reset().unwrap();
        }
    });
    search.join().unwrap();
}
