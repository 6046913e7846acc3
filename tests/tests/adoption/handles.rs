//! `Entity` in saved values.

use std::collections::{BTreeSet, HashSet};

use hecs::Entity;
use proptest::collection::vec;
use proptest::prelude::*;
use tickback::prelude::*;
use tickback::replay::{Ghost, GhostOptions, PlayOptions, RecordOptions, Recorder};
use tickback::rollback::{Inputs, RollbackOptions, Step, SyncTest};
use tickback::{
    LoadOptions, Paged, Saved, SchemaError, Scope, SnapshotBuffer, decode_value, encode_value,
};
use tickback_allocations::{count, live_bytes};
use tickback_catalog::web::check_script;
use tickback_tests::game::Game;

use crate::{game, seeded};

#[derive(Persist)]
#[persist(name = "target")]
struct Target(Entity);

#[derive(Persist)]
#[persist(name = "target")]
struct TargetId(PersistentId);

#[derive(Persist)]
struct Prey(u8);

fn hunt() -> Game {
    game(Schema::builder().component::<Target>().component::<Prey>())
}

/// A hunter and its prey.
fn pair(game: &mut Game) -> [PersistentId; 2] {
    let prey = game.spawn((Prey(0),));
    [game.spawn((Target(game.entity(prey)),)), prey]
}

fn target_of(game: &Game, hunter: PersistentId) -> Entity {
    game.world.get::<&Target>(game.entity(hunter)).unwrap().0
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn every_handle_finds_what_a_model_of_ids_says(setup in 0..4u8, script in vec(any::<[u8; 3]>(), 0..150)) {
        check_script(setup, &script);
    }
}

#[test]
fn a_holder_that_did_not_change_finds_its_revived_target_among_large_shared_tables() {
    for is_declared in [false, true] {
        let schema = Schema::builder().component::<Target>().component::<Prey>();
        let mut game =
            game(if is_declared { schema.seldom_changed_entities::<Target>() } else { schema });
        let pairs: Vec<_> = (0..20_000).map(|_| pair(&mut game)).collect();
        let mut arena = Arena::new(3, game.store.size_bound(&game.world));
        arena.capture(Tick(0), &mut game.store, &game.world).unwrap();
        let [hunter, prey] = pairs[12_345];
        game.despawn(prey);
        arena.capture(Tick(1), &mut game.store, &game.world).unwrap();
        let diff = arena.get(Tick(0)).unwrap().diff(arena.get(Tick(1)).unwrap());
        assert_eq!(diff.changes().len(), 2, "{diff}");

        game.restore(arena.get(Tick(0)).unwrap());
        assert_eq!(target_of(&game, hunter), game.entity(prey));
    }
}

#[test]
fn a_declared_resource_and_a_paged_component_find_their_revived_target() {
    #[derive(Persist)]
    struct Boss(Entity);
    #[derive(Persist)]
    struct Tiles(Paged<Entity>);

    for is_scoped in [false, true] {
        let schema = Schema::builder().component::<Tiles>().component::<Prey>();
        let mut game = game(schema.resource::<Boss>().seldom_changed::<Boss>());
        let prey = game.spawn((Prey(0),));
        let map = game.spawn((Tiles(vec![game.entity(prey); 3000].into()),));
        game.store.insert_resource(Boss(game.entity(prey))).unwrap();
        let mut arena = Arena::new(1, game.store.size_bound(&game.world));
        arena.capture(Tick(0), &mut game.store, &game.world).unwrap();
        game.despawn(prey);

        let (snapshot, scope) = (arena.get(Tick(0)).unwrap(), Scope::entities([prey]));
        match is_scoped {
            true => game.store.restore_scoped(&mut game.world, snapshot, &scope).unwrap(),
            false => game.restore(snapshot),
        };
        assert_eq!(game.store.resource::<Boss>().unwrap().0, game.entity(prey));
        let tiles = game.world.get::<&Tiles>(game.entity(map)).unwrap();
        assert!(tiles.0.iter().all(|tile| *tile == game.entity(prey)));
    }
}

#[test]
fn an_entity_is_found_again_once_its_double_has_gone() {
    let mut game = hunt();
    let [hunter, prey] = pair(&mut game);
    let snapshot = game.capture();
    let double = game.world.spawn((prey, Prey(1)));
    game.hash();
    game.world.despawn(double).unwrap();
    game.despawn(hunter);
    game.restore(&snapshot);
    assert_eq!(target_of(&game, hunter), game.entity(prey));
}

#[test]
fn a_handle_from_before_a_rollback_is_not_mended_later() {
    let mut game = hunt();
    let prey = game.spawn((Prey(0),));
    let (snapshot, old) = (game.capture(), game.entity(prey));
    game.despawn(prey);
    game.restore(&snapshot);
    let hunter = game.spawn((Target(old),));
    game.despawn(prey);
    game.store.restore_scoped(&mut game.world, &snapshot, &Scope::entities([prey])).unwrap();
    assert!(!game.world.contains(target_of(&game, hunter)));
}

#[test]
fn dead_and_transient_handles_find_nothing_ever_and_the_placeholder_stays() {
    let mut game = hunt();
    let [of_dead, prey] = pair(&mut game);
    game.despawn(prey);
    let transient = game.world.spawn((Prey(1),));
    let [of_transient, of_none] = [transient, Entity::DANGLING].map(|it| game.spawn((Target(it),)));
    let snapshot = game.capture();
    let dangling = snapshot.dangling_references().into_iter().map(|it| (it.holder, it.path));
    let expected = [of_dead, of_transient].map(|id| (Some(id), "target.0".to_owned()));
    assert_eq!(Vec::from_iter(dangling), expected);

    game.restore(&snapshot);
    let dead = [of_dead, of_transient].map(|hunter| target_of(&game, hunter));
    assert_eq!(target_of(&game, of_none), Entity::DANGLING);
    assert!(!dead.contains(&Entity::DANGLING));
    // A cleared world hands out every old handle again.
    game.world.clear();
    (0..10).for_each(|_| _ = game.world.spawn((Prey(2),)));
    let _reserved = game.world.reserve_entity();
    assert!(dead.iter().all(|entity| !game.world.contains(*entity)));
}

#[test]
fn an_entity_replaced_in_its_row_under_its_id_is_another_to_its_holders() {
    let (mut game, id) = (hunt(), PersistentId::derived("door", 0));
    let old = game.world.spawn((id, Prey(0)));
    let of_old = game.spawn((Target(old),));
    game.capture();
    game.world.despawn(old).unwrap();
    let new = game.world.spawn((id, Prey(0)));
    let of_new = game.spawn((Target(new),));

    let (snapshot, mut other) = (game.capture(), hunt());
    other.restore(&snapshot);
    assert_eq!(target_of(&other, of_new), other.entity(id));
    assert!(!other.world.contains(target_of(&other, of_old)));
}

#[test]
fn a_save_moves_between_a_handle_and_an_id_and_hashes_alike() {
    let by_id = || game(Schema::builder().component::<TargetId>().component::<Prey>());
    let (mut old, mut new, mut back) = (by_id(), hunt(), by_id());
    let [prey, gone] = [0, 1].map(|it| old.spawn((Prey(it),)));
    let [hunter, late] = [prey, gone].map(|it| old.spawn((TargetId(it),)));
    old.despawn(gone);
    let load = |from: &mut Game, to: &mut Game| {
        let loaded = from.capture().migrate(to.store.schema(), LoadOptions::default()).unwrap();
        to.restore(&loaded.snapshot);
        assert_eq!(to.hash(), from.hash());
    };
    load(&mut old, &mut new);
    assert_eq!(target_of(&new, hunter), new.entity(prey));
    assert!(!new.world.contains(target_of(&new, late)));
    load(&mut new, &mut back);
    assert_eq!(back.world.get::<&TargetId>(back.entity(late)).unwrap().0, gone);

    let returned = new.store.spawn_with_id(&mut new.world, gone, (Prey(1),)).unwrap();
    assert_eq!(target_of(&new, late), returned);
}

#[test]
fn migrations_carry_handles_along() {
    #[derive(Persist)]
    #[persist(name = "target", version = 2)]
    struct Targets(HashSet<Entity>);

    let mut old = hunt();
    let [hunter, prey] = pair(&mut old);
    let schema = Schema::builder().component::<Targets>().component::<Prey>();
    let mut new = game(schema.migration(|Target(one)| Ok(Targets([one].into()))));
    let loaded = old.capture().migrate(new.store.schema(), LoadOptions::default()).unwrap();
    new.restore(&loaded.snapshot);
    assert_eq!(
        new.world.get::<&Targets>(new.entity(hunter)).unwrap().0,
        HashSet::from([new.entity(prey)])
    );
}

#[test]
fn a_scoped_restore_relinks_holders_inside_and_outside_the_scope() {
    let mut game = hunt();
    let [outside, prey] = pair(&mut game);
    let inside = game.spawn((Target(game.entity(prey)),));
    let [unrelated, other] = pair(&mut game);
    let (scope, mut buffer) = (Scope::entities([prey, inside]), SnapshotBuffer::new());
    let snapshot = game.store.capture_scoped(&game.world, &scope, &mut buffer).unwrap();
    [prey, inside, other].into_iter().for_each(|id| game.despawn(id));
    game.spawn((Prey(9),));

    game.store.restore_scoped(&mut game.world, snapshot, &scope).unwrap();
    assert_eq!([outside, inside].map(|id| target_of(&game, id)), [game.entity(prey); 2]);
    assert!(!game.world.contains(target_of(&game, unrelated)));
}

#[test]
fn mending_one_handle_outside_a_scope_leaves_the_holders_others_as_they_are() {
    #[derive(Persist)]
    struct Squad(Vec<Entity>, HashSet<Entity>);

    let mut game = game(Schema::builder().component::<Squad>().component::<Prey>());
    let (members, banner) = ([0, 1].map(|it| game.spawn((Prey(it),))), game.world.spawn(()));
    let handles = |game: &Game| [game.entity(members[0]), game.entity(members[1]), banner];
    let squad = game.spawn((Squad(handles(&game).into(), handles(&game).into()),));
    let snapshot = game.capture();
    members.into_iter().for_each(|id| game.despawn(id));
    for id in members {
        game.store.restore_scoped(&mut game.world, &snapshot, &Scope::entities([id])).unwrap();
    }
    let squad = game.world.get::<&Squad>(game.entity(squad)).unwrap();
    assert_eq!((&squad.0, &squad.1), (&handles(&game).into(), &handles(&game).into()));
}

#[test]
fn a_part_keeps_its_references_until_the_rest_arrives() {
    let (mut whole, mut part) = (hunt(), hunt());
    let [hunter, prey] = pair(&mut whole);
    let (snapshot, [first, second]) =
        (whole.capture(), [hunter, prey].map(|id| Scope::entities([id])));
    part.store.restore_scoped(&mut part.world, &snapshot, &first).unwrap();
    assert!(!part.world.contains(target_of(&part, hunter)));
    let hashes = [&mut whole, &mut part].map(|it| it.store.scoped_hash(&it.world, &first).unwrap());
    assert_eq!(hashes[0], hashes[1]);

    part.store.restore_scoped(&mut part.world, &snapshot, &second).unwrap();
    assert_eq!(target_of(&part, hunter), part.entity(prey));
}

#[test]
fn references_to_absent_entities_do_not_pile_up() {
    let mut source = game(Schema::builder().component::<TargetId>().component::<Prey>());
    let (hunter, mut game) = (source.spawn((TargetId(PersistentId::from_bits(9)),)), hunt());
    let mut follow = |targets: std::ops::Range<u64>| {
        for index in targets {
            let target = PersistentId::derived("absent", index);
            source.world.get::<&mut TargetId>(source.entity(hunter)).unwrap().0 = target;
            let (snapshot, scope) = (source.capture(), Scope::entities([hunter]));
            game.store.restore_scoped(&mut game.world, &snapshot, &scope).unwrap();
            assert_eq!(game.capture().dangling_references()[0].target, target);
        }
        live_bytes()
    };
    let early = follow(0..2100);
    assert!(follow(2100..9000) - early < 100_000);
}

#[test]
fn ghosts_hold_one_anothers_handles_and_none_of_the_living() {
    let mut recorded = hunt();
    let [hunter, prey] = pair(&mut recorded);
    let mut recorder = Recorder::in_memory(&recorded.store, RecordOptions::new("hunt")).unwrap();
    recorder.record_outcome(Tick(0), &mut recorded.store, &recorded.world).unwrap();
    recorded.despawn(prey);
    recorder.record_outcome(Tick(1), &mut recorded.store, &recorded.world).unwrap();
    let log = recorder.finish().unwrap();

    let mut live = hunt();
    pair(&mut live);
    let options = GhostOptions::new(PlayOptions::new("hunt"));
    let mut ghost = Ghost::spawn(&log, &mut live.store, &mut live.world, options).unwrap();
    let [hunter, prey] = [hunter, prey].map(|id| ghost.live_id(id).unwrap());
    assert_eq!(target_of(&live, hunter), live.entity(prey));
    ghost.advance(&mut live.store, &mut live.world).unwrap();
    assert!(!live.world.contains(target_of(&live, hunter)));
    assert_eq!(live.capture().dangling_references()[0].target.to_bits(), 0);
}

#[test]
fn a_diff_names_the_field_and_both_entities() {
    let mut game = hunt();
    let ([hunter, _], [_, other]) = (pair(&mut game), pair(&mut game));
    let before = game.capture();
    game.world.get::<&mut Target>(game.entity(hunter)).unwrap().0 = game.entity(other);
    let text = before.diff(&game.capture()).to_string();
    assert!(["target.0", "#1", "#3"].iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn a_handle_outside_any_world_is_an_error_that_says_what_to_send() {
    let entity = hecs::World::new().spawn(());
    let written = encode_value(&Target(entity), &mut Vec::new()).unwrap_err();
    let read = decode_value::<Target>(&[1; 8]).map(drop).unwrap_err();
    assert!([written, read].iter().all(|error| error.to_string().contains("its `PersistentId`")));
}

#[test]
fn keys_ordered_by_handles_behind_the_heap_are_refused() {
    let saved = Saved::<BTreeSet<Vec<Entity>>>::named("routes");
    let error = Schema::builder().component_as(saved).build().unwrap_err();
    assert!(matches!(error, SchemaError::OrderedByHandles(_)), "{error}");
}

#[test]
fn frames_with_churn_allocate_nothing() {
    let mut game = hunt();
    let mut prey: Vec<_> = (0..500).map(|_| pair(&mut game)[1]).collect();
    let bound = game.store.size_bound(&game.world).with_spare_entities(100);
    game.store.warm_up(&mut game.world, bound);
    let (mut arena, mut allocations) = (Arena::new(5, bound), 0);
    for frame in 0..300 {
        let kept = prey.clone();
        for tick in 0..5 {
            allocations += count(|| {
                arena.capture_and_hash_mut(Tick(tick), &mut game.store, &mut game.world).unwrap();
                game.hash();
            });
            for at in (0..8).map(|nth| (frame * 41 + tick as usize * 8 + nth) % 500) {
                game.despawn(prey[at]);
                prey[at] = game.spawn((Prey(1),));
            }
        }
        if frame % 2 == 0 {
            allocations += count(|| _ = game.restore(arena.get(Tick(0)).unwrap()));
            prey = kept;
        }
    }
    assert_eq!(allocations, 0);
}

#[test]
fn a_sync_test_points_at_handles_when_a_step_goes_by_their_order() {
    let Game { mut store, mut world } = hunt();
    let prey = [1, 2].map(|it| store.spawn(&mut world, (Prey(it),)));
    store.spawn(&mut world, (Target(Entity::DANGLING),));
    let step = |store: &mut Store, world: &mut hecs::World, _: &mut Step<u8>| {
        for id in prey {
            store.despawn(world, id);
        }
        let new = [3, 4].map(|it| store.spawn(world, (Prey(it),)));
        let least = new.iter().filter_map(|id| store.entity(world, *id)).min().unwrap();
        world.query_mut::<&mut Target>().into_iter().for_each(|target| target.0 = least);
    };
    let mut test = SyncTest::new(&mut store, &mut world, RollbackOptions::default()).unwrap();
    let error =
        (0..9).find_map(|_| test.advance(&mut store, &mut world, Inputs::new(), step).err());
    assert!(error.unwrap().to_string().contains("nothing may sort by `Entity`"));
}
