//! Slots, ticks and size bounds.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tickback::prelude::*;
use tickback::{
    CaptureError, Limits, OverflowPolicy, SizeBound, SnapshotBuffer, UntrustedSnapshot,
};
use tickback_tests::game::*;

fn ticks(arena: &Arena) -> Vec<u64> {
    arena.iter().map(|(tick, _)| tick.0).collect()
}

fn filled(slots: usize, ticks: &[u64]) -> (Game, Arena) {
    let mut game = Game::default();
    game.spawn((Health(0),));
    let mut arena = Arena::new(slots, game.store.size_bound(&game.world));
    for tick in ticks {
        game.store.insert_resource(Rng(*tick)).unwrap();
        arena.capture(Tick(*tick), &mut game.store, &game.world).unwrap();
    }
    (game, arena)
}

#[test]
fn a_full_arena_replaces_its_oldest_tick() {
    let (_, arena) = filled(3, &[1, 2, 4, 8, 9]);
    assert_eq!(ticks(&arena), [4, 8, 9]);
    assert!(arena.iter().all(|(tick, _)| arena.get(tick).unwrap().resource() == Some(Rng(tick.0))));
    for tick in [2, 5, 10] {
        let message = arena.get(Tick(tick)).unwrap_err().to_string();
        assert_eq!(
            message,
            format!("tick {tick} is not held: the arena has ticks between 4 and 9")
        );
    }
    assert_eq!(filled(3, &[]).1.get(Tick(0)).unwrap_err().held, None);
}

#[test]
fn capturing_a_tick_again_drops_the_later_ones() {
    assert_eq!(ticks(&filled(4, &[1, 2, 3, 4, 5, 3]).1), [2, 3]);
    assert_eq!(ticks(&filled(4, &[4, 5, 1]).1), [1]);
}

#[test]
fn a_snapshot_that_does_not_fit_names_its_size_and_spoils_nothing() {
    for policy in [OverflowPolicy::Error, OverflowPolicy::GrowTo(4000)] {
        let (mut game, arena) = filled(2, &[1, 2]);
        let mut arena = arena.with_overflow(policy);
        let held: Vec<Snapshot> = arena.iter().map(|(_, snapshot)| snapshot.clone()).collect();
        (0..500).for_each(|_| _ = game.spawn((Health(1),)));
        for tick in [1, 3] {
            let error = arena.capture(Tick(tick), &mut game.store, &game.world).unwrap_err();
            assert!(
                matches!(error, CaptureError::SlotTooSmall { needed, .. } if needed == game.capture().byte_len())
            );
            assert!(arena.iter().map(|(_, snapshot)| snapshot).eq(&held));
        }
    }
}

#[test]
fn a_growing_arena_reports_it_once_per_slot() {
    let (mut game, arena) = filled(2, &[1, 2]);
    let mut arena = arena.with_overflow(OverflowPolicy::GrowTo(1 << 20));
    let kept = arena.get(Tick(2)).unwrap().clone();
    (0..500).for_each(|_| _ = game.spawn((Health(1),)));
    let captured = arena.capture(Tick(3), &mut game.store, &game.world).unwrap();
    assert!(captured.grew_to.unwrap() >= captured.bytes);
    assert_eq!(
        (arena.get(Tick(2)).unwrap(), arena.get(Tick(3)).unwrap()),
        (&kept, &game.capture())
    );
    assert_eq!(arena.capture(Tick(3), &mut game.store, &game.world).unwrap().grew_to, None);
}

#[test]
fn a_bound_holds_the_capacity_that_it_declares() {
    let mut game = Game::default();
    let bound = SizeBound::for_capacity(game.store.schema(), 300).with_spare_heap_bytes(300 * 8);
    (0..300).for_each(|_| game.act(Action::Spawn { kinds: kind::KNOWN }));
    game.act(Action::ToggleGravity);
    let needed = game.capture().byte_len();
    assert!((needed..needed + 2000).contains(&bound.bytes()));

    let bound =
        game.store.size_bound(&game.world).with_spare_entities(200).with_spare_heap_bytes(200 * 8);
    (0..200).for_each(|_| game.act(Action::Spawn { kinds: kind::KNOWN }));
    let needed = game.capture().byte_len();
    assert!((needed..needed + 2000).contains(&bound.bytes()));
}

#[test]
fn a_reused_buffer_gives_the_bytes_of_a_new_one() {
    let (mut games, mut buffer, mut rng) =
        ([Game::default(), Game::default()], SnapshotBuffer::new(), Rng(2));
    for round in 0..300 {
        let game = &mut games[round / 7 % 2];
        let actions = [
            Action::Spawn { kinds: rng.draw() as u8 },
            Action::Despawn { pick: rng.draw() as u8 },
            Action::Step,
            Action::Step,
        ];
        game.act(actions[rng.below(4)]);
        if round % 11 == 0 {
            game.store.id_source().reserve_from(tickback::Issuer(round as u16));
        }
        assert_eq!(
            game.store.capture_into(&game.world, &mut buffer).unwrap().clone(),
            game.capture()
        );
    }
}

#[test]
fn a_huge_snapshot_is_as_exact_as_a_small_one() {
    #[derive(Persist)]
    struct Page([u64; 4099]);
    let mut game = Game::with_schema(schema_builder().component::<Page>());
    (0..520).for_each(|page| {
        _ = game.spawn((Page(std::array::from_fn(|word| page << 32 | word as u64)),))
    });
    let (hash, snapshot) = (game.hash(), game.capture());
    assert!(snapshot.byte_len() > 16 << 20);
    game.world.query_mut::<&mut Page>().into_iter().for_each(|page| page.0.fill(0));
    game.restore(&snapshot);
    assert_eq!([snapshot.state_hash(), game.hash()], [hash; 2]);
}

#[test]
fn a_capture_past_the_limit_is_refused() {
    let (mut game, _) = filled(1, &[]);
    game.store.set_limits(Limits::default().with_snapshot_bytes(64));
    assert!(matches!(
        game.store.capture(&game.world),
        Err(CaptureError::OverLimit { limit: 64, .. })
    ));
}

/// A slot that was last written with the same ids and sizes gets only its values written.
#[test]
fn a_reused_slot_holds_what_a_new_one_would() {
    let (mut game, mut other) = (Game::default(), Game::default());
    let ids = [1, 2, 3].map(|number| game.spawn((Health(number), Log(vec![7; 9]))));
    other.spawn((Mood::Fleeing(u16::MAX), Log(vec![u16::MAX; 40])));
    let mut arena = Arena::new(1, game.store.size_bound(&game.world).with_spare_entities(50));
    let log_len = |len| {
        move |game: &mut Game| {
            game.world.get::<&mut Log>(game.entity(ids[0])).unwrap().0 = vec![9; len]
        }
    };
    let edits: [&dyn Fn(&mut Game); 7] = [
        &|game| game.world.get::<&mut Health>(game.entity(ids[1])).unwrap().0 += 1,
        &log_len(8),
        &log_len(30),
        &|game| _ = game.store.reserve_id(),
        &|game| _ = game.store.remove_resource::<Rng>(),
        &|game| {
            game.store.despawn(&mut game.world, ids[2]);
            game.spawn((Health(3), Log(vec![7; 9])));
        },
        &|game| game.world.insert_one(game.entity(ids[1]), Stunned).unwrap(),
    ];
    for (index, edit) in edits.into_iter().enumerate() {
        edit(&mut game);
        let expected = game.capture();
        assert_eq!(expected.state_hash(), game.hash(), "edit {index}");
        assert!(UntrustedSnapshot::new(&expected.to_bytes()).validate(game.store.schema()).is_ok());
        for intruder in 0..4 {
            match intruder {
                1 => _ = arena.insert(Tick(0), &other.capture()).unwrap(),
                2 => _ = arena.capture(Tick(0), &mut other.store, &other.world).unwrap(),
                _ => {}
            }
            arena.capture(Tick(0), &mut game.store, &game.world).unwrap();
            assert_eq!(arena.get(Tick(0)).unwrap(), &expected, "edit {index}, {intruder}");
        }
    }
}

#[test]
fn a_capture_heeds_the_borrows_of_a_shared_world() {
    let mut game = Game::default();
    game.spawn((Health(1),));
    let mut arena = Arena::new(1, game.store.size_bound(&game.world));
    let Game { world, store } = &mut game;
    let mut query = world.query::<&mut Health>();
    let _writing = query.iter();
    let capture = AssertUnwindSafe(|| arena.capture(Tick(0), store, world));
    assert!(catch_unwind(capture).is_err(), "hecs panics, as for a second query");
    drop(query);
    arena.capture(Tick(0), store, world).unwrap();
    assert_eq!(world.query::<&mut Health>().iter().count(), 1, "the capture let go of its own");
}
