//! Snake for two, on a board that wraps around.

use std::collections::{BTreeMap, VecDeque};
use std::ops::DerefMut;

use hecs::World;
use tickback::prelude::*;
use tickback::rollback::{Effect, PlayerId, Step};

use crate::Result;

const SIDE: u8 = 10;
const APPLES: usize = 6;

#[derive(Clone, Copy, PartialEq, Persist)]
#[persist(name = "cell")]
struct Cell {
    x: u8,
    y: u8,
}

#[derive(Clone, Copy, Persist)]
#[persist(name = "heading")]
pub enum Heading {
    North,
    East,
    South,
    West,
}

#[derive(Persist)]
#[persist(name = "snake")]
struct Snake {
    player: PlayerId,
    name: String,
    heading: Heading,
    body: VecDeque<Cell>,
}

#[derive(Persist)]
#[persist(name = "apple")]
struct Apple(Cell);

#[derive(Persist)]
#[persist(name = "board")]
struct Board {
    seed: u64,
    scores: BTreeMap<PlayerId, u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sound {
    Bite(PlayerId),
    Crash(PlayerId),
}

impl Effect for Sound {
    type Key = Self;

    fn key(&self) -> Self {
        *self
    }
}

impl Cell {
    fn next(self, heading: Heading) -> Self {
        let (dx, dy) = match heading {
            Heading::North => (0, SIDE - 1),
            Heading::East => (1, 0),
            Heading::South => (0, 1),
            Heading::West => (SIDE - 1, 0),
        };
        Self { x: (self.x + dx) % SIDE, y: (self.y + dy) % SIDE }
    }
}

impl Board {
    fn random_cell(&mut self) -> Cell {
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1);
        let [.., x, y] = self.seed.to_le_bytes();
        Cell { x: x % SIDE, y: y % SIDE }
    }
}

/// A store and a world with nothing in them, to load into.
pub fn blank() -> Result<(Store, World)> {
    let schema =
        Schema::builder().component::<Snake>().component::<Apple>().resource::<Board>().build()?;
    Ok((Store::new(schema, WorldId(1)), World::new()))
}

pub fn new_match() -> Result<(Store, World)> {
    let (mut store, world) = blank()?;
    store.insert_resource(Board { seed: 7, scores: BTreeMap::new() })?;
    Ok((store, world))
}

pub fn step(store: &mut Store, world: &mut World, step: &mut Step<Heading, Sound>) {
    for player in step.inputs().joined() {
        hatch(store, world, player);
    }

    let mut eaten = Vec::new();
    for snake in &mut world.query::<&mut Snake>() {
        if let Some(heading) = step.inputs().get(snake.player) {
            snake.heading = *heading;
        }
        let head = snake.body[0].next(snake.heading);
        snake.body.push_front(head);

        // Query order decides who gets a contested apple, so a restore has to bring it back.
        let mut apples = world.query::<(&PersistentId, &Apple)>();
        match apples.iter().find(|(id, apple)| apple.0 == head && !eaten.contains(*id)) {
            Some((id, _)) => {
                eaten.push(*id);
                *board(store).scores.entry(snake.player).or_default() += 1;
                step.emit(Sound::Bite(snake.player));
            }
            None => drop(snake.body.pop_back()),
        }
    }
    for id in eaten {
        store.despawn(world, id);
    }

    for (id, player) in crashed(world) {
        store.despawn(world, id);
        hatch(store, world, player);
        step.emit(Sound::Crash(player));
    }

    for _ in world.query_mut::<&Apple>().into_iter().count()..APPLES {
        let cell = board(store).random_cell();
        store.spawn(world, (Apple(cell),));
    }
}

fn board(store: &Store) -> impl DerefMut<Target = Board> {
    store.resource_mut::<Board>().expect("every match has a board")
}

fn hatch(store: &mut Store, world: &mut World, player: PlayerId) {
    let body = VecDeque::from([board(store).random_cell()]);
    let name = format!("snake of {player}");
    store.spawn(world, (Snake { player, name, heading: Heading::East, body },));
}

fn crashed(world: &World) -> Vec<(PersistentId, PlayerId)> {
    let mut snakes = world.query::<(&PersistentId, &Snake)>();
    let snakes: Vec<_> = snakes.iter().collect();
    let cells = || snakes.iter().flat_map(|(_, snake)| &snake.body);
    snakes
        .iter()
        .filter(|(_, snake)| cells().filter(|cell| **cell == snake.body[0]).count() > 1)
        .map(|(id, snake)| (**id, snake.player))
        .collect()
}
