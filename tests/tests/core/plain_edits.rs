//! Look-ups, id order and parking are right after anything that the game does to its plain world.

use std::collections::BTreeMap;

use hecs::{CommandBuffer, Entity, World};
use proptest::collection::vec;
use proptest::prelude::*;
use tickback::prelude::*;
use tickback::{CaptureError, EntityChange, EntityWatch, Scope, SnapshotBuffer, SpawnError};
use tickback_tests::game::*;

use crate::properties::seeded;

#[test]
fn id_order_gives_the_living_handles_after_a_clear() {
    let mut game = Game::default();
    let [first, second] = [1, 2].map(|health| game.spawn((Health(health),)));
    game.store.in_id_order(&game.world);
    game.world.clear();
    // It takes the handle that the first id had.
    game.world.spawn((Particle(0),));
    let expected = [first, second].map(|id| (id, game.world.spawn((id, Health(3)))));
    assert_eq!(*game.store.in_id_order(&game.world), expected);
}

#[test]
fn an_entity_respawned_under_its_own_id_is_found_in_any_row() {
    for is_missed_first in [false, true] {
        let mut game = Game::default();
        let id = game.spawn((Health(1),));
        game.capture();
        game.despawn(id);
        if is_missed_first {
            game.capture();
            assert_eq!(game.store.entity(&game.world, id), None);
        }
        let entity = game.world.spawn((id, Health(2)));
        game.world.insert_one(entity, Stunned).unwrap();
        assert_eq!(game.store.entity(&game.world, id), Some(entity));
    }
}

#[test]
fn a_chosen_id_that_the_game_has_spawned_itself_is_taken_in_a_large_world() {
    let mut game = Game::default();
    let old = (0..2000).map(|health| game.spawn((Health(health),))).last().unwrap();
    game.capture();
    game.despawn(old);
    for id in [old, game.store.reserve_id()] {
        game.world.spawn((id, Stunned));
        let spawned = game.store.spawn_with_id(&mut game.world, id, ());
        assert_eq!(spawned, Err(SpawnError::DuplicateId(id)));
    }
}

#[test]
fn a_respawn_by_command_buffer_inherits_nothing_that_was_parked() {
    let mut game = Game::default();
    let id = game.spawn((Health(1), Glow(1)));
    game.capture();
    game.store.park(&mut game.world, id);
    let mut commands = CommandBuffer::new();
    commands.spawn((id, Health(2), Glow(2)));
    commands.run_on(&mut game.world);
    let snapshot = game.capture();
    game.despawn(id);
    assert_eq!(game.restore(&snapshot).unparked(), []);
}

#[test]
fn an_id_of_an_undone_branch_is_refused_even_in_its_old_row() {
    let mut game = Game::default();
    game.spawn((Health(1),));
    let before = game.capture();
    let id = game.spawn((Health(2),));
    game.capture();
    game.restore(&before);
    game.world.spawn((id, Health(2)));
    assert_eq!(game.store.capture(&game.world), Err(CaptureError::UnissuedId(id)));
}

#[test]
fn a_store_that_moves_to_another_world_declares_its_archetypes_there() {
    let new_game = || Game::with_schema(schema_builder().archetype::<(Health, Stunned)>());
    let (mut moved, mut fresh) = (new_game(), new_game());
    moved.spawn((Health(1),));
    moved.world = World::new();
    fresh.store.reserve_id();
    for game in [&mut moved, &mut fresh] {
        game.spawn((Health(1),));
        game.spawn((Health(1), Stunned));
    }
    assert_eq!(moved.seen(), fresh.seen());
}

#[test]
fn a_store_with_tracked_spawns_finds_its_entities_when_it_comes_back_to_a_world() {
    let (mut game, mut other) = (Game::default(), World::new());
    game.store.set_spawns_tracked(true);
    let id = game.spawn((Health(1),));
    game.store.spawn(&mut other, (Health(2),));
    game.store.capture(&other).unwrap();
    assert_eq!(game.store.entity(&game.world, id), Some(game.handles()[0].1));
}

/// The model is the world itself, read by a plain query.
struct Script {
    game: Game,
    other_world: World,
    ids: Vec<PersistentId>,
    old_handles: Vec<Entity>,
    snapshot: Snapshot,
    watch: EntityWatch<Entity>,
    watched: BTreeMap<PersistentId, Entity>,
    /// What a restore may bring back from parking.
    parked: BTreeMap<PersistentId, Option<Glow>>,
}

impl Script {
    fn new(order: QueryOrder, id_count: usize) -> Self {
        let Game { world, store } = Game::default();
        let mut game = Game { world, store: store.with_order(order) };
        let mut ids = vec![PersistentId::derived("key", 0)];
        ids.extend((1..id_count).map(|_| game.spawn((Health(0), Glow(0)))));
        let (snapshot, watch) = (game.capture(), EntityWatch::new(&game.store));
        let (other_world, old_handles, watched, parked) = Default::default();
        Self { game, other_world, ids, old_handles, snapshot, watch, watched, parked }
    }

    fn living(&self) -> BTreeMap<PersistentId, Entity> {
        self.game.handles().into_iter().collect()
    }

    fn glow(&self, entity: Entity) -> Option<Glow> {
        self.game.world.get::<&Glow>(entity).ok().map(|glow| *glow)
    }

    /// No id is ever given to two entities of one world.
    fn edit(&mut self, kind: u8, [id, other]: [PersistentId; 2], number: u32) {
        let (living, world) = (self.living(), &mut self.game.world);
        let bundle = (id, Health(number), Glow(number));
        self.old_handles.extend(living.get(&id));
        match (kind, living.get(&id).copied(), living.get(&other).copied()) {
            (0..=2, None, _) => _ = world.spawn(bundle),
            (3, None, _) => {
                let mut commands = CommandBuffer::new();
                commands.spawn(bundle);
                commands.run_on(world);
            }
            (4, None, _) if !self.old_handles.is_empty() => {
                world.spawn_at(self.old_handles[number as usize % self.old_handles.len()], bundle);
            }
            (5, None, Some(entity)) => *world.get::<&mut PersistentId>(entity).unwrap() = id,
            (6, None, _) => {
                let transient = world.query_mut::<Entity>().without::<&PersistentId>();
                if let Some(entity) = transient.into_iter().next() {
                    world.insert_one(entity, id).unwrap();
                }
            }
            (0, Some(entity), _) => world.despawn(entity).unwrap(),
            (1, Some(entity), _) => {
                world.despawn(entity).unwrap();
                world.spawn(bundle);
            }
            (2, Some(entity), _) => world.insert_one(entity, Stunned).unwrap(),
            (3, Some(entity), _) => _ = world.remove_one::<Stunned>(entity),
            (4, Some(entity), _) => world.spawn_at(entity, bundle),
            (5, Some(entity), Some(partner)) => {
                *world.get::<&mut PersistentId>(entity).unwrap() = other;
                *world.get::<&mut PersistentId>(partner).unwrap() = id;
            }
            (6, Some(entity), _) => _ = world.remove_one::<PersistentId>(entity),
            (7, ..) => std::mem::swap(world, &mut self.other_world),
            (8, _, Some(_)) => {
                world.clear();
                world.spawn((Particle(number),));
            }
            _ => {}
        }
    }

    fn ask(&mut self, kind: u8, [id, other]: [PersistentId; 2]) {
        let (living, scope) = (self.living(), Scope::entities([id, other]));
        let (entity, sorted) = (living.get(&id).copied(), Vec::from_iter(living.clone()));
        let glow = entity.and_then(|entity| self.glow(entity));
        let Game { world, store } = &mut self.game;
        match kind {
            0 => {
                assert_eq!(store.entity(world, id), entity);
                assert!(entity.is_none_or(|entity| store.id(world, entity) == Some(id)));
            }
            1 => assert_eq!(*store.in_id_order(world), sorted),
            2 => {
                let query = store.query_mut_by_id::<(&PersistentId, Entity)>(world);
                assert_eq!(Vec::from_iter(query.map(|(id, entity)| (*id, entity))), sorted);
            }
            3 | 4 => {
                let was_there =
                    if kind == 3 { store.despawn(world, id) } else { store.park(world, id) };
                assert_eq!(was_there, entity.is_some());
                self.parked.extend((was_there && kind == 4).then_some((id, glow)));
                assert!(self.living().into_iter().eq(sorted.into_iter().filter(|it| it.0 != id)));
            }
            5 => assert_eq!(store.spawn_with_id(world, id, ()).is_ok(), entity.is_none()),
            6 => {
                self.snapshot = store.capture(world).unwrap();
                assert_eq!(self.snapshot.state_hash(), store.state_hash(world).unwrap());
                self.parked.retain(|id, _| !living.contains_key(id));
            }
            7 => {
                let mut buffer = SnapshotBuffer::new();
                let part = store.capture_scoped(world, &scope, &mut buffer).unwrap();
                let is_member = |it: &PersistentId| [id, other].contains(it);
                assert_eq!(part.entity_count(), living.keys().copied().filter(is_member).count());
                self.parked.retain(|id, _| part.find(*id).is_none());
            }
            8 => {
                let unparked = self.game.restore(&self.snapshot).unparked().to_vec();
                assert_eq!(self.game.hash(), self.snapshot.state_hash());
                self.check_unparked(&unparked);
                self.parked.retain(|id, _| !living.contains_key(id));
            }
            9 => {
                let report = store.restore_scoped(world, &self.snapshot, &scope).unwrap();
                let unparked = report.unparked().to_vec();
                self.check_unparked(&unparked);
                let count = self.game.handles().iter().filter(|it| it.0 == id).count();
                assert_eq!(count, usize::from(self.snapshot.find(id).is_some()));
            }
            _ => {
                for change in self.watch.update(store, world) {
                    let (found, expected) = match *change {
                        EntityChange::Appeared { id, entity } => {
                            (self.watched.insert(id, entity), None)
                        }
                        EntityChange::Vanished { id, entity } => {
                            (self.watched.remove(&id), Some(entity))
                        }
                        EntityChange::NewHandle { id, old, new } => {
                            (self.watched.insert(id, new), Some(old))
                        }
                        _ => unreachable!(),
                    };
                    assert_eq!(found, expected);
                }
                assert_eq!(self.watched, living);
            }
        }
    }

    fn check_unparked(&mut self, unparked: &[PersistentId]) {
        for id in unparked {
            assert_eq!(self.parked.remove(id), Some(self.glow(self.living()[id])));
        }
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    /// Few ids meet again often; with many, a query in id order follows the store's list.
    #[test]
    fn the_store_agrees_with_plain_queries(is_by_id: bool, id_count in prop_oneof![2..6usize, 2..40usize], steps in vec((0..20u8, any::<[u8; 2]>()), 0..200)) {
        let order = if is_by_id { QueryOrder::ById } else { QueryOrder::Exact };
        let mut script = Script::new(order, id_count);
        for (number, (kind, picks)) in (1..).zip(steps) {
            let ids = picks.map(|pick| script.ids[usize::from(pick) % id_count]);
            match kind.checked_sub(9) {
                None => script.edit(kind, ids, number),
                Some(kind) => script.ask(kind, ids),
            }
        }
    }
}
