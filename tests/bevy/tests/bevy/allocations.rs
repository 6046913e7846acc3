use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use tickback::bevy_0_20::prelude::*;
use tickback_allocations::count;

use crate::game::{Burning, Game, Health, Random, Score, Team, Title};

const ENTITIES: u32 = 1000;

struct Warm {
    game: Game,
    arena: Arena,
    entities: Vec<Entity>,
}

impl Warm {
    fn new(spawn: impl Fn(&mut Game, u32) -> Entity) -> Self {
        let mut game = Game::new();
        game.world.insert_resource(Score(0));
        let entities = (0..ENTITIES).map(|number| spawn(&mut game, number)).collect();
        let bound = game.store.size_bound(&game.world).with_spare_entities(100);
        game.store.warm_up(&mut game.world, bound);
        Self { game, arena: Arena::new(4, bound), entities }
    }

    /// The allocations of a capture, a hash and a restore, with `step` before the restore.
    fn frame(&mut self, step: impl FnOnce(&mut Game)) -> u64 {
        let Self { game: Game { store, world }, arena, .. } = self;
        // An app does this once a frame.
        world.clear_trackers();
        let saving = count(|| {
            arena.capture_and_hash(Tick(0), store, world).unwrap();
            store.state_hash(world).unwrap();
        });
        step(&mut self.game);
        let (Game { store, world }, snapshot) = (&mut self.game, self.arena.get(Tick(0)).unwrap());
        saving + count(|| _ = store.restore(world, snapshot, TransientPolicy::Keep).unwrap())
    }
}

#[test]
fn capture_hash_and_restore_allocate_nothing_from_the_first_frame() {
    let mut warm = Warm::new(|game, number| {
        let entity =
            game.spawn((Health(number), Team(1), Transform::IDENTITY, Title("knight".into())));
        if number % 3 == 0 {
            game.world.entity_mut(entity).insert(Burning(1));
            game.spawn(ChildOf(entity));
        }
        entity
    });
    let entities = warm.entities.clone();
    for _ in 0..5 {
        let allocations = warm.frame(|Game { world, .. }| {
            world.resource_mut::<Score>().0 += 1;
            for entity in entities.iter().step_by(2) {
                let mut entity = world.entity_mut(*entity);
                entity.get_mut::<Health>().unwrap().0 += 1;
                entity.get_mut::<Transform>().unwrap().scale *= 2.0;
                entity.get_mut::<Title>().unwrap().0.pop();
                entity.get_mut::<Burning>().into_iter().for_each(|mut burning| burning.0 += 1);
            }
        });
        assert_eq!(allocations, 0);
    }
}

#[test]
fn under_churn_storage_grows_for_two_frames_and_then_stops() {
    let spawn = |game: &mut Game, number| game.spawn((Health(number), Transform::IDENTITY));
    let (mut warm, mut random) = (Warm::new(spawn), Random(1));
    let mut frame = |_| {
        warm.frame(|game| {
            let rows = game.rows::<()>();
            for _ in 0..10 {
                game.store.despawn(&mut game.world, rows[random.below(rows.len())]);
                spawn(game, 0);
            }
            let entity = game.entity(game.store.in_id_order(&game.world)[random.below(900)].0);
            game.world.entity_mut(entity).remove::<Health>();
        })
    };
    let counts: Vec<u64> = (0..40).map(&mut frame).collect();
    // The first frame makes bundles, archetypes and tables; in the second the removal queues grow.
    println!("allocations by frame: {counts:?}");
    assert!(counts[0] <= 100 && counts[1] <= 10);
    assert_eq!(counts[2..].iter().sum::<u64>(), 0);
}
