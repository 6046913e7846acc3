//! Parked entities come back whole, are never seen, and do not pile up.

use std::sync::Arc;

use tickback::Scope;
use tickback::prelude::*;
use tickback_tests::game::*;

struct Texture(#[allow(dead_code)] Arc<()>);

fn setup(parked: usize) -> (Game, Arena, [PersistentId; 3], Arc<()>) {
    let (mut game, texture) = (Game::default(), Arc::new(()));
    let ids = [1, 2, 3].map(|number| {
        game.spawn((
            Health(number),
            Log(Vec::with_capacity(99)),
            Sprite(number),
            Glow(number),
            Texture(texture.clone()),
        ))
    });
    let bound = game.store.size_bound(&game.world).with_parked_entities(parked);
    game.store.warm_up(&mut game.world, bound);
    let mut arena = Arena::new(3, bound);
    arena.capture(Tick(0), &mut game.store, &game.world).unwrap();
    (game, arena, ids, texture)
}

#[test]
fn a_parked_entity_returns_with_its_unsaved_components_its_capacity_and_its_row() {
    let (mut game, arena, ids, _) = setup(8);
    let (seen, old_handle) = (game.seen(), game.entity(ids[0]));
    game.world.remove_one::<Health>(old_handle).unwrap();
    assert!(game.store.park(&mut game.world, ids[0]) && !game.store.park(&mut game.world, ids[0]));
    assert_eq!((game.world.len(), game.world.query_mut::<&Glow>().into_iter().count()), (2, 2));

    assert_eq!(game.restore(arena.get(Tick(0)).unwrap()).unparked(), [ids[0]]);
    let (glow, sprite, log) =
        game.world.query_one_mut::<(&Glow, &Sprite, &Log)>(game.entity(ids[0])).unwrap();
    assert_eq!((*glow, *sprite, log.0.capacity()), (Glow(1), Sprite(1), 99));
    assert_eq!(game.seen(), seen);
    assert!(!game.world.contains(old_handle));
}

#[test]
fn a_parked_entity_is_dropped_with_the_last_snapshot_that_holds_it() {
    let (mut game, mut arena, ids, texture) = setup(8);
    game.store.park(&mut game.world, ids[0]);
    // Capturing a tick twice must not cut the wait short.
    for (tick, parked) in [(1, 1), (1, 1), (2, 1), (3, 0)] {
        arena.capture(Tick(tick), &mut game.store, &game.world).unwrap();
        assert_eq!((game.store.parked_count(), Arc::strong_count(&texture)), (parked, 3 + parked));
    }
}

#[test]
fn past_its_bound_parking_is_despawning() {
    let (mut game, arena, ids, texture) = setup(2);
    assert!(ids.iter().all(|id| game.store.park(&mut game.world, *id)));
    assert_eq!((game.store.parked_count(), Arc::strong_count(&texture)), (2, 3));
    let report = game.restore(arena.get(Tick(0)).unwrap());
    assert_eq!((report.revived().len(), report.unparked()), (3, &ids[..2]));
}

#[test]
fn an_entity_parked_in_an_undone_branch_does_not_lend_its_components_to_its_ids_next_owner() {
    let (mut game, mut arena, ..) = setup(8);
    let id = game.spawn((Health(7), Glow(7)));
    game.store.park(&mut game.world, id);
    game.restore(arena.get(Tick(0)).unwrap());
    assert_eq!(game.spawn((Health(8),)), id);
    arena.capture(Tick(1), &mut game.store, &game.world).unwrap();
    game.despawn(id);
    game.restore(arena.get(Tick(1)).unwrap());
    assert!(!game.world.satisfies::<&Glow>(game.entity(id)));
}

#[test]
fn an_id_that_is_handed_out_again_does_not_inherit_what_was_parked_under_it() {
    let mut game = Game::default();
    let empty = game.capture();
    let id = game.spawn((Health(1), Glow(1)));
    game.capture();
    game.store.park(&mut game.world, id);
    game.restore(&empty);

    assert_eq!(game.spawn((Health(2), Glow(2))), id);
    let snapshot = game.capture();
    game.despawn(id);
    assert_eq!(game.restore(&snapshot).unparked(), []);
}

#[test]
fn by_id_a_scoped_restore_leaves_a_parked_entity_its_local_components() {
    let Game { world, store } = Game::default();
    let mut game = Game { world, store: store.with_order(QueryOrder::ById) };
    let ids = [game.spawn((Health(1),)), game.spawn((Health(2), Sprite(2)))];
    let (before, [dressed, bared]) = (game.capture(), ids.map(|id| game.entity(id)));
    game.world.insert(dressed, (Health(9), Stunned, Sprite(7))).unwrap();
    game.world.remove_one::<Sprite>(bared).unwrap();
    assert!(ids.iter().all(|id| game.store.park(&mut game.world, *id)));

    let report = game.store.restore_scoped(&mut game.world, &before, &Scope::entities(ids));
    assert_eq!(report.map(|report| (report.unparked().len(), report.revived().len())), Ok((2, 2)));
    let sprite = |id| game.world.get::<&Sprite>(game.entity(id)).ok().map(|sprite| *sprite);
    assert_eq!(ids.map(sprite), [Some(Sprite(7)), None]);
    assert_eq!(game.hash(), before.state_hash());
}
