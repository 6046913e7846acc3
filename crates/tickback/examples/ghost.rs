//! Replays a performer who writes on a board that the audience also uses. The audience disturbs
//! both, and one call snaps them back.

use std::error::Error;

use hecs::World;
use tickback::Scope;
use tickback::prelude::*;
use tickback::replay::{
    Ghost, GhostMode, GhostOptions, Log, PlayOptions, RecordOptions, Recorder, Snap,
};

const BUILD: &str = "lecture 1";
const TEXT: &str = "E = mc^2, and so on";
const TICKS_PER_LETTER: u64 = 10;

type Fallible<T = ()> = Result<T, Box<dyn Error>>;

#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(name = "position")]
struct Position([f32; 2]);

/// The driving value: where the tracked hand wants to be.
#[derive(Persist)]
#[persist(name = "aim")]
struct Aim([f32; 2]);

/// A part that hangs from another.
#[derive(Persist)]
#[persist(name = "follows")]
struct Follows(PersistentId);

#[derive(Persist)]
#[persist(name = "board")]
struct Board(String);

#[derive(Persist)]
struct Stroke {
    board: PersistentId,
    letter: char,
}

struct Room {
    store: Store,
    world: World,
}

impl Room {
    fn new(id: u64) -> Fallible<Self> {
        let schema = Schema::builder()
            .component::<Position>()
            .component::<Aim>()
            .component::<Follows>()
            .component::<Board>();
        Ok(Self { store: Store::new(schema.build()?, WorldId(id)), world: World::new() })
    }

    fn get<T: hecs::Component>(&self, id: PersistentId) -> Fallible<hecs::RefMut<'_, T>> {
        Ok(self.world.get::<&mut T>(self.store.entity(&self.world, id).ok_or("no such entity")?)?)
    }

    /// The game's systems: a hand moves towards its aim, and a part towards what it follows.
    fn step(&mut self) -> Fallible {
        let mut pulls = Vec::new();
        for (id, aim) in &mut self.world.query::<(&PersistentId, &Aim)>() {
            pulls.push((*id, aim.0));
        }
        for (id, follows) in &mut self.world.query::<(&PersistentId, &Follows)>() {
            pulls.push((*id, self.get::<Position>(follows.0)?.0));
        }
        for (id, goal) in pulls {
            let mut position = self.get::<Position>(id)?;
            position.0 = [0, 1].map(|axis| position.0[axis] * 0.7 + goal[axis] * 0.3);
        }
        Ok(())
    }
}

fn draw(store: &mut Store, world: &mut World, stroke: Stroke) {
    let board = store.entity(world, stroke.board);
    if let Some(mut board) = board.and_then(|board| world.get::<&mut Board>(board).ok()) {
        board.0.push(stroke.letter);
    }
}

struct Performance {
    log: Log,
    board: PersistentId,
    elbow: PersistentId,
    /// By tick, where the elbow really was and what the board really said.
    truth: Vec<(Position, String)>,
}

fn perform() -> Fallible<Performance> {
    let (mut studio, mut truth) = (Room::new(1)?, Vec::new());
    let Room { store, world } = &mut studio;
    let board = store.spawn(world, (Board(String::new()),));
    let hand = store.spawn(world, (Position([0.0; 2]), Aim([0.0; 2])));
    let elbow = store.spawn(world, (Position([0.0; 2]), Follows(hand)));
    let mut recorder =
        Recorder::in_memory(store, RecordOptions::new(BUILD).with_inputs::<Stroke>())?;

    let mut letters = TEXT.chars();
    for tick in (0..=TEXT.len() as u64 * TICKS_PER_LETTER).map(Tick) {
        studio.get::<Aim>(hand)?.0 = [tick.0 as f32 / 50.0, (tick.0 as f32 / 4.0).sin()];
        recorder.record_outcome(tick, &mut studio.store, &studio.world)?;
        truth.push((*studio.get::<Position>(elbow)?, studio.get::<Board>(board)?.0.clone()));
        if tick.0.is_multiple_of(TICKS_PER_LETTER)
            && let Some(letter) = letters.next()
        {
            let stroke = Stroke { board, letter };
            recorder.record_input(tick, &stroke)?;
            draw(&mut studio.store, &mut studio.world, stroke);
        }
        studio.step()?;
    }
    Ok(Performance { log: recorder.finish()?, board, elbow, truth })
}

fn ensure(condition: bool, claim: &str) -> Fallible {
    println!("{} {claim}", if condition { "ok      " } else { "MISMATCH" });
    if condition { Ok(()) } else { Err(claim.into()) }
}

fn main() -> Fallible {
    let performance = perform()?;
    let mut hall = Room::new(2)?;
    // The listener has the id that the board had in the studio.
    let listener = hall.store.spawn(&mut hall.world, (Position([9.0, 9.0]),));
    let board = hall.store.spawn(&mut hall.world, (Board(String::new()),));

    let options = GhostOptions::new(PlayOptions::new(BUILD))
        .with_binding(performance.board, board)
        .with_inputs::<Stroke>()
        .with_mode(GhostMode::Driven(Scope::all_entities().component::<Aim>()));
    let mut ghost = Ghost::spawn(&performance.log, &mut hall.store, &mut hall.world, options)?;
    let elbow = ghost.live_id(performance.elbow).ok_or("the elbow was not cloned")?;

    let play = |ghost: &mut Ghost, hall: &mut Room, ticks: u64| {
        (0..ticks).try_for_each(|_| {
            hall.step()?;
            Fallible::Ok(_ = ghost.advance_with(&mut hall.store, &mut hall.world, draw)?)
        })
    };
    // How far the ghost is off, and whether the board says what it did.
    let compare = |ghost: &Ghost, hall: &Room| -> Fallible<(f32, bool)> {
        let (Position([x, y]), text) = &performance.truth[ghost.position().tick().0 as usize];
        let (Position(live), board) = (*hall.get::<Position>(elbow)?, hall.get::<Board>(board)?);
        let off = (live[0] - x).hypot(live[1] - y);
        println!(
            "tick {:3}: {off:.4} off, and the board says {:?}",
            ghost.position().tick(),
            board.0
        );
        Ok((off, board.0 == *text))
    };

    play(&mut ghost, &mut hall, 60)?;
    ensure(compare(&ghost, &hall)? == (0.0, true), "the driven ghost writes on the shared board")?;

    hall.get::<Position>(elbow)?.0[1] += 5.0;
    play(&mut ghost, &mut hall, 1)?;
    let (shoved, _) = compare(&ghost, &hall)?;
    play(&mut ghost, &mut hall, 29)?;
    ensure(
        shoved > 1.0 && compare(&ghost, &hall)?.0 < 0.01,
        "after a shove, the game's systems pull it back",
    )?;

    ghost.set_mode(GhostMode::Free);
    hall.get::<Position>(elbow)?.0[0] -= 20.0;
    hall.get::<Board>(board)?.0.push_str(" [says who?] ");
    play(&mut ghost, &mut hall, 30)?;
    let (off, is_clean) = compare(&ghost, &hall)?;
    ensure(off > 0.1 && !is_clean, "the audience disturbs the free ghost and the board")?;

    ghost.snap(&mut hall.store, &mut hall.world, Snap::ClonesAndBound)?;
    ensure(compare(&ghost, &hall)? == (0.0, true), "one call snaps both back")?;

    ghost.set_mode(GhostMode::Held);
    while ghost.advance_with(&mut hall.store, &mut hall.world, draw)?.is_some() {}
    let is_done = compare(&ghost, &hall)? == (0.0, true) && hall.get::<Board>(board)?.0 == TEXT;
    ensure(is_done, "the held ghost finishes the lecture")?;

    ghost.despawn(&mut hall.store, &mut hall.world);
    let is_untouched =
        *hall.get::<Position>(listener)? == Position([9.0, 9.0]) && hall.world.len() == 2;
    ensure(is_untouched, "nothing else was touched")
}
