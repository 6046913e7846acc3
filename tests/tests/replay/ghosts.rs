//! Recordings played among live entities.

use hecs::World;
use tickback::prelude::*;
use tickback::replay::{
    Ghost, GhostMode, GhostOptions, Log, PlayError, PlayOptions, RecordOptions, Recorder, Snap,
};
use tickback::{Issuer, Scope};
use tickback_tests::game::{
    self, Game, Health, Mood, Particle, Position, Seen, Stunned, schema_builder,
};
use tickback_tests::replays::{BUILD, Level, Viewer};

use crate::seeking::recorded;

fn options() -> GhostOptions {
    GhostOptions::new(PlayOptions::new(BUILD))
}

/// Another world, whose ids are those of the recording's entities.
fn venue() -> Game {
    let mut game = Game {
        world: World::new(),
        store: Store::new(schema_builder().build().unwrap(), WorldId(2)),
    };
    game.store.insert_resource(game::Gravity(1.0)).unwrap();
    (0..30).for_each(|health| _ = game.spawn((Health(health),)));
    game
}

fn seen(game: &Game, id: PersistentId) -> Seen {
    game.seen().into_iter().find(|seen| seen.id == id).unwrap()
}

#[test]
fn held_ghosts_are_the_recording_under_fresh_ids_and_touch_nothing_else() {
    let ((session, log), mut live) = (recorded(Level::Outcomes, 10, 50), venue());
    let (audience, particle) = (live.seen(), live.world.spawn((Particle(1),)));
    let mut ghosts = [0, 20].map(|start| {
        let mut ghost = Ghost::spawn(&log, &mut live.store, &mut live.world, options()).unwrap();
        ghost.seek(&mut live.store, &mut live.world, Tick(3 + start), Snap::Clones).unwrap();
        ghost
    });
    let mut references = 0;
    for _ in 0..50 {
        for ghost in &mut ghosts {
            ghost.advance(&mut live.store, &mut live.world).unwrap();
            let mut original = Game::default();
            original.restore(&session.truth[&ghost.position()]);
            assert_eq!(ghost.clones().len(), original.seen().len());
            for mut expected in original.seen() {
                expected.id = ghost.live_id(expected.id).unwrap();
                if let Some(Mood::Hunting { target: Some(target), .. }) = &mut expected.mood {
                    *target = ghost.live_id(*target).unwrap();
                    references += 1;
                }
                assert_eq!(
                    (expected.id.issuer(), seen(&live, expected.id)),
                    (Some(ghost.issuer()), expected)
                );
            }
        }
        assert_eq!(live.seen().len(), 30 + ghosts[0].clones().len() + ghosts[1].clones().len());
        live.capture();
    }
    assert!(
        references > 0
            && ghosts[0].issuer() != ghosts[1].issuer()
            && Some(ghosts[0].position()) == log.end()
    );
    ghosts.into_iter().for_each(|ghost| ghost.despawn(&mut live.store, &mut live.world));
    assert_eq!((live.seen(), live.resources()), (audience, (None, Some(game::Gravity(1.0)))));
    assert!(live.world.contains(particle) && live.store.reserve_id() == "31".parse().unwrap());
}

#[derive(Persist)]
struct Mark {
    boards: Vec<PersistentId>,
    letter: u16,
}

fn mark(store: &mut Store, world: &mut World, mark: Mark) {
    for board in mark.boards {
        world
            .get::<&mut game::Log>(store.entity(world, board).unwrap())
            .unwrap()
            .0
            .push(mark.letter);
    }
}

/// The performer's x and health are the tick, it looks at the board, and it writes the tick on it.
/// A prop is there from tick 3 to tick 5.
fn performance() -> (Log, [PersistentId; 3]) {
    let mut game = Game::default();
    let board = game.spawn((game::Log(Vec::new()),));
    let performer = game.spawn((Mood::Hunting { target: Some(board), is_close: true },));
    let mut recorder =
        Recorder::in_memory(&game.store, RecordOptions::new(BUILD).with_inputs::<Mark>()).unwrap();
    let mut prop = board;
    for tick in 0..10u16 {
        game.world
            .insert(
                game.entity(performer),
                (Position { x: tick.into(), y: 0.0 }, Health(tick.into())),
            )
            .unwrap();
        match tick {
            3 => prop = game.spawn((Health(77), Stunned)),
            6 => game.despawn(prop),
            _ => {}
        }
        recorder.record_outcome(Tick(tick.into()), &mut game.store, &game.world).unwrap();
        let input = Mark { boards: vec![board], letter: tick };
        recorder.record_input(Tick(tick.into()), &input).unwrap();
        mark(&mut game.store, &mut game.world, input);
    }
    (recorder.finish().unwrap(), [board, performer, prop])
}

#[test]
fn a_ghost_writes_on_the_shared_board_and_snaps_back_with_or_without_it() {
    let ((log, [recorded_board, performer, _]), mut live) = (performance(), venue());
    let board = live.spawn((game::Log(vec![99]),));
    let options = options()
        .with_binding(recorded_board, board)
        .with_inputs::<Mark>()
        .with_mode(GhostMode::Free);
    let mut ghost = Ghost::spawn(&log, &mut live.store, &mut live.world, options).unwrap();
    let (clone, handle) = (ghost.live_id(performer).unwrap(), live.entity(board));
    assert_eq!(
        seen(&live, clone).mood,
        Some(Mood::Hunting { target: Some(board), is_close: true })
    );

    live.world.insert(live.entity(clone), (Health(500), Stunned)).unwrap();
    for _ in 0..2 {
        ghost.advance_with(&mut live.store, &mut live.world, mark).unwrap();
    }
    let state = |live: &Game| {
        (
            seen(live, clone).health.unwrap().0,
            seen(live, clone).is_stunned,
            seen(live, board).log.unwrap().0,
        )
    };
    assert_eq!(state(&live), (500, true, vec![99, 0, 1]));
    ghost.snap(&mut live.store, &mut live.world, Snap::Clones).unwrap();
    assert_eq!(state(&live), (2, false, vec![99, 0, 1]));
    ghost.snap(&mut live.store, &mut live.world, Snap::ClonesAndBound).unwrap();
    assert_eq!((state(&live), live.entity(board)), ((2, false, vec![0, 1]), handle));

    ghost.set_mode(GhostMode::Held);
    live.despawn(clone);
    while ghost.advance_with(&mut live.store, &mut live.world, mark).unwrap().is_some() {}
    assert_eq!(state(&live), (9, false, (0..10).collect()));
}

#[test]
fn a_driven_ghost_gets_only_its_driving_components() {
    let ((log, [_, performer, prop]), mut live) = (performance(), venue());
    let options =
        options().with_mode(GhostMode::Driven(Scope::all_entities().component::<Position>()));
    let mut ghost = Ghost::spawn(&log, &mut live.store, &mut live.world, options).unwrap();
    let clone = ghost.live_id(performer).unwrap();
    for tick in 1..10u16 {
        live.world.insert(live.entity(clone), (Health(500), Position { x: -1.0, y: 0.0 })).unwrap();
        ghost.advance(&mut live.store, &mut live.world).unwrap();
        let found = seen(&live, clone);
        assert_eq!(
            (found.health, found.position),
            (Some(Health(500)), Some([f32::from(tick).to_bits(), 0]))
        );
        let prop = ghost.live_id(prop).filter(|id| live.store.entity(&live.world, *id).is_some());
        assert_eq!(
            prop.map(|id| seen(&live, id).health),
            (3..6).contains(&tick).then_some(Some(Health(77)))
        );
    }
}

#[test]
fn a_scoped_ghost_clones_only_its_scope_and_its_other_references_find_nothing() {
    let ((log, [_, performer, _]), mut live) = (performance(), venue());
    let scope = Scope::entities([performer]).component::<Mood>().component::<Health>();
    let options = options().with_scope(scope).with_issuer(Issuer(4));
    let mut ghost = Ghost::spawn(&log, &mut live.store, &mut live.world, options).unwrap();
    let &[clone] = ghost.clones() else { panic!("{ghost:?}") };
    live.world.insert_one(live.entity(clone), Stunned).unwrap();
    ghost.advance(&mut live.store, &mut live.world).unwrap();
    let found = seen(&live, clone);
    assert_eq!(
        (clone.issuer(), found.health, found.position, found.is_stunned),
        (Some(Issuer(4)), Some(Health(1)), None, true)
    );
    let Some(Mood::Hunting { target: Some(target), .. }) = found.mood else { panic!("{found:?}") };
    assert_eq!(live.store.entity(&live.world, target), None);
}

#[test]
fn a_ghost_survives_a_rollback_of_the_live_world() {
    let ((log, [_, performer, prop]), mut live) = (performance(), venue());
    let before = live.capture();
    let mut ghost = Ghost::spawn(&log, &mut live.store, &mut live.world, options()).unwrap();
    live.restore(&before);
    ghost.seek(&mut live.store, &mut live.world, Tick(4), Snap::Clones).unwrap();
    let healths =
        [performer, prop].map(|id| seen(&live, ghost.live_id(id).unwrap()).health.unwrap().0);
    assert_eq!((healths, live.capture().entity_count()), ([4, 77], 33));
}

#[test]
fn a_ghost_of_inputs_snaps_only_to_a_state_that_is_stored_or_given() {
    let ((_, log), mut live) = (recorded(Level::Inputs, 10, 20), venue());
    let mut ghost = Ghost::spawn(&log, &mut live.store, &mut live.world, options()).unwrap();
    (0..7).for_each(|_| _ = ghost.advance(&mut live.store, &mut live.world).unwrap());
    let refused = ghost.snap(&mut live.store, &mut live.world, Snap::Clones);
    assert!(matches!(refused, Err(PlayError::NeedsReplayer { .. })));
    let mut backstage = Viewer::new(&log);
    backstage.seek(ghost.position()).unwrap();
    ghost
        .snap_to(&mut live.store, &mut live.world, &backstage.game.capture(), Snap::Clones)
        .unwrap();
    for original in backstage.game.seen() {
        assert_eq!(seen(&live, ghost.live_id(original.id).unwrap()).position, original.position);
    }

    let other_type =
        Ghost::spawn(&log, &mut live.store, &mut live.world, options().with_inputs::<Mark>());
    assert!(matches!(other_type, Err(PlayError::WrongBuild { .. })));
    assert!(matches!(
        ghost.advance_with(&mut live.store, &mut live.world, mark),
        Err(PlayError::Input { .. })
    ));
}
