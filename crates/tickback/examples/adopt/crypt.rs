//! A turn-based game: a hero and her summoned wolves against the dead of a crypt.

use std::cmp::Ordering;
use std::collections::hash_map::Entry;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::time::Duration;

use hecs::{CommandBuffer, Entity, World};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use tickback::hecs_0_11::{Schema, StoreWithin};
use tickback::{Constant, HoldsWorld, Persist, SchemaError, WorldId};

const WIDTH: usize = 24;
const HEIGHT: usize = 10;
const SIGHT: usize = 6;

struct Species {
    name: &'static str,
    glyph: char,
    health: u32,
    bite: u32,
    pace: Duration,
}

impl Constant for Species {}

const fn species(name: &'static str, glyph: char, health: u32, bite: u32, pace: u64) -> Species {
    Species { name, glyph, health, bite, pace: Duration::from_millis(pace) }
}

static BESTIARY: [Species; 4] = [
    species("hero", '@', 60, 5, 1000),
    species("wolf", 'w', 8, 3, 500),
    species("rat", 'r', 4, 1, 500),
    species("ghoul", 'G', 14, 3, 1000),
];

#[derive(Clone, Copy, PartialEq, Persist)]
enum Tile {
    Floor,
    Wall,
    Bones,
}

/// An index into the grid.
#[derive(Clone, Copy, PartialEq, Persist)]
struct Place(usize);

impl Place {
    fn distance(self, other: Self) -> usize {
        (self.0 % WIDTH).abs_diff(other.0 % WIDTH) + (self.0 / WIDTH).abs_diff(other.0 / WIDTH)
    }

    fn neighbours(self) -> [Self; 4] {
        [self.0 - WIDTH, self.0 + 1, self.0 + WIDTH, self.0 - 1].map(Self)
    }
}

#[derive(Persist)]
struct Creature {
    species: &'static Species,
    health: u32,
    target: Option<Entity>,
}

#[derive(Persist)]
struct Undead;

#[derive(Persist)]
struct Summoned {
    owner: Entity,
}

#[derive(Persist)]
struct Burning {
    until: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Persist)]
pub enum Spell {
    Fire,
    Summon,
}

#[derive(Default, Persist)]
struct Spellbook {
    cooldowns: HashMap<Spell, Duration>,
}

/// The foes that the hero has met.
#[derive(Default, Persist)]
struct Memory(HashSet<Entity>);

#[derive(Clone, Copy, Persist)]
pub enum Command {
    Walk { direction: usize },
    Cast(Spell),
}

#[derive(Persist)]
struct Turn {
    at: Duration,
    actor: Entity,
}

impl Ord for Turn {
    fn cmp(&self, other: &Self) -> Ordering {
        other.at.cmp(&self.at)
    }
}

impl PartialOrd for Turn {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Turn {
    fn eq(&self, other: &Self) -> bool {
        self.at == other.at
    }
}

impl Eq for Turn {}

#[derive(HoldsWorld)]
pub struct Crypt {
    #[persist(world)]
    world: World,
    grid: Vec<Tile>,
    rng: Pcg32,
    clock: Duration,
    schedule: BinaryHeap<Turn>,
    hero: Entity,
    met: usize,
    slain: usize,
}

pub fn new_store() -> Result<StoreWithin<Crypt>, SchemaError> {
    let schema = Schema::builder()
        .component::<Place>()
        .component::<Creature>()
        .component::<Undead>()
        .component::<Summoned>()
        .component::<Burning>()
        .component::<Spellbook>()
        .component::<Memory>()
        .constants(BESTIARY.iter().map(|species| (species.name, species)))
        .persistent::<&Place>()
        .within::<Crypt>();
    Ok(StoreWithin::new(schema.build()?, WorldId(1)))
}

impl Crypt {
    pub fn new(seed: u64) -> Self {
        let mut rng = Pcg32::seed_from_u64(seed);
        let start = Place(HEIGHT / 2 * WIDTH + WIDTH / 2);
        let mut tile = |at: usize| {
            let is_inside =
                (1..WIDTH - 1).contains(&(at % WIDTH)) && (1..HEIGHT - 1).contains(&(at / WIDTH));
            let is_open = Place(at).distance(start) < 2 || rng.random_ratio(9, 10);
            if is_inside && is_open { Tile::Floor } else { Tile::Wall }
        };
        let grid = (0..WIDTH * HEIGHT).map(&mut tile).collect();
        let mut world = World::new();
        let hero = world.spawn((start, creature(0), Spellbook::default(), Memory::default()));
        let (clock, schedule) = (Duration::ZERO, BinaryHeap::new());
        let mut crypt = Self { world, grid, rng, clock, schedule, hero, met: 0, slain: 0 };
        (0..6).for_each(|_| crypt.raise_undead());
        crypt
    }

    /// The hero acts, and then everyone whose turn comes before her next.
    pub fn play(&mut self, command: Command) {
        self.obey(command);
        let next = self.clock + BESTIARY[0].pace;
        while self.schedule.peek().is_some_and(|turn| turn.at <= next) {
            let Turn { at, actor } = self.schedule.pop().unwrap();
            if let Ok(pace) = self.world.get::<&Creature>(actor).map(|it| it.species.pace) {
                self.act(actor);
                self.schedule.push(Turn { at: at + pace, actor });
            }
        }
        self.clock = next;
        self.pass_time();
        self.bury();
        if self.rng.random_ratio(1, 3) {
            self.raise_undead();
        }
        self.look_around();
    }

    fn place_of(&self, entity: Entity) -> Option<Place> {
        self.world.get::<&Place>(entity).ok().map(|place| *place)
    }

    fn occupant(&self, place: Place) -> Option<Entity> {
        let mut all = self.world.query::<(Entity, &Place)>();
        all.iter().find(|(_, other)| **other == place).map(|(entity, _)| entity)
    }

    fn is_free(&self, place: Place) -> bool {
        self.grid[place.0] != Tile::Wall && self.occupant(place).is_none()
    }

    fn nearest_foe(&self, of: Entity) -> Option<Entity> {
        let (here, is_undead) = (self.place_of(of)?, self.world.satisfies::<&Undead>(of));
        let mut all = self.world.query::<(Entity, &Place, Option<&Undead>)>();
        let foes = all.iter().filter(|(.., undead)| undead.is_some() != is_undead);
        let seen = foes.filter(|(_, place, _)| place.distance(here) <= SIGHT);
        seen.min_by_key(|(_, place, _)| place.distance(here)).map(|(entity, ..)| entity)
    }

    fn raise_undead(&mut self) {
        let place = Place(self.rng.random_range(0..self.grid.len()));
        if self.is_free(place) {
            let actor = self.world.spawn((place, creature(self.rng.random_range(2..4)), Undead));
            self.schedule.push(Turn { at: self.clock, actor });
        }
    }

    fn obey(&mut self, command: Command) {
        let around = self.place_of(self.hero).unwrap().neighbours();
        match command {
            Command::Walk { direction } => match self.occupant(around[direction % 4]) {
                Some(other) => self.strike(self.hero, other),
                None => self.walk(self.hero, around[direction % 4]),
            },
            Command::Cast(spell) => {
                let book = self.world.query_one_mut::<&mut Spellbook>(self.hero).unwrap();
                if let Entry::Vacant(cooldown) = book.cooldowns.entry(spell) {
                    cooldown.insert(Duration::from_secs(4 + 3 * spell as u64));
                    self.cast(spell, around);
                }
            }
        }
    }

    fn cast(&mut self, spell: Spell, around: [Place; 4]) {
        let free = around.into_iter().find(|place| self.is_free(*place));
        match (spell, self.nearest_foe(self.hero), free) {
            (Spell::Fire, Some(foe), _) => {
                let burning = Burning { until: self.clock + Duration::from_secs(3) };
                self.world.insert_one(foe, burning).unwrap();
            }
            (Spell::Summon, _, Some(place)) => {
                let actor = self.world.spawn((place, creature(1), Summoned { owner: self.hero }));
                self.schedule.push(Turn { at: self.clock, actor });
            }
            _ => {}
        }
    }

    fn act(&mut self, actor: Entity) {
        let known = self.world.get::<&Creature>(actor).unwrap().target;
        let target =
            known.filter(|it| self.world.contains(*it)).or_else(|| self.nearest_foe(actor));
        self.world.get::<&mut Creature>(actor).unwrap().target = target;
        let owner = self.world.get::<&Summoned>(actor).ok().map(|summoned| summoned.owner);
        let here = self.place_of(actor).unwrap();
        match (target, target.or(owner).and_then(|goal| self.place_of(goal))) {
            (Some(target), Some(goal)) if goal.distance(here) == 1 => self.strike(actor, target),
            (_, Some(goal)) => {
                let free = here.neighbours().into_iter().filter(|place| self.is_free(*place));
                self.walk(actor, free.min_by_key(|place| place.distance(goal)).unwrap_or(here));
            }
            _ => {
                let direction = self.rng.random_range(0..4);
                self.walk(actor, here.neighbours()[direction]);
            }
        }
    }

    fn walk(&mut self, actor: Entity, to: Place) {
        if self.is_free(to) {
            *self.world.get::<&mut Place>(actor).unwrap() = to;
        }
    }

    fn strike(&mut self, attacker: Entity, victim: Entity) {
        let bite = self.world.get::<&Creature>(attacker).unwrap().species.bite;
        let victim = self.world.query_one_mut::<&mut Creature>(victim).unwrap();
        victim.health = victim.health.saturating_sub(self.rng.random_range(1..=bite));
    }

    fn pass_time(&mut self) {
        for book in self.world.query_mut::<&mut Spellbook>() {
            book.cooldowns.retain(|_, left| {
                *left = left.saturating_sub(BESTIARY[0].pace);
                !left.is_zero()
            });
        }
        let mut commands = CommandBuffer::new();
        for (entity, creature, fire) in self.world.query_mut::<(Entity, &mut Creature, &Burning)>()
        {
            creature.health = creature.health.saturating_sub(self.rng.random_range(1..4));
            if fire.until <= self.clock {
                commands.remove_one::<Burning>(entity);
            }
        }
        commands.run_on(&mut self.world);
    }

    /// The hero never stays dead.
    fn bury(&mut self) {
        let mut commands = CommandBuffer::new();
        for (entity, place, creature) in self.world.query_mut::<(Entity, &Place, &mut Creature)>() {
            if creature.health == 0 && entity == self.hero {
                creature.health = creature.species.health;
            } else if creature.health == 0 {
                self.grid[place.0] = Tile::Bones;
                self.slain += 1;
                commands.despawn(entity);
            }
        }
        commands.run_on(&mut self.world);
    }

    fn look_around(&mut self) {
        let here = self.place_of(self.hero).unwrap();
        let mut memory = self.world.get::<&mut Memory>(self.hero).unwrap();
        memory.0.retain(|foe| self.world.contains(*foe));
        for (foe, place, _) in &mut self.world.query::<(Entity, &Place, &Undead)>() {
            self.met += usize::from(place.distance(here) <= SIGHT && memory.0.insert(foe));
        }
    }

    /// The map, and below it who is after whom.
    pub fn draw(&self) -> String {
        let glyph = |tile: &Tile| ['.', '#', '%'][*tile as usize];
        let (mut map, mut hunts) = (Vec::from_iter(self.grid.iter().map(glyph)), Vec::new());
        for (place, creature) in &mut self.world.query::<(&Place, &Creature)>() {
            map[place.0] = creature.species.glyph;
            if let Some(prey) = creature.target.and_then(|target| self.place_of(target)) {
                let Creature { species, health, .. } = creature;
                hunts.push(format!("{} ({health}) at {} hunts {}", species.name, place.0, prey.0));
            }
        }
        hunts.sort();
        let status = format!("{:?}: met {}, {} slain", self.clock, self.met, self.slain);
        let rows = map.chunks(WIDTH).map(String::from_iter);
        Vec::from_iter(rows.chain([status]).chain(hunts)).join("\n")
    }
}

fn creature(kind: usize) -> Creature {
    Creature { species: &BESTIARY[kind], health: BESTIARY[kind].health, target: None }
}

/// What a restless player does in a turn.
pub fn scripted(turn: u64) -> Command {
    match turn % 5 {
        0 => Command::Cast(Spell::Fire),
        3 => Command::Cast(Spell::Summon),
        _ => Command::Walk { direction: (turn * turn / 7) as usize % 4 },
    }
}
