//! A hecs game in which status components come and go, and no component set is declared.
//!
//! It runs under either order, with a store or without Tickback.

use hecs::{Entity, EntityBuilder, World};
use tickback::Saved;
use tickback::prelude::*;
use tickback::rollback::Step;

use crate::game::{Glow, Health, Log, Particle, Rng, Shadow, Sprite, Stunned};

/// The ticks that it has left.
#[derive(Debug, Clone, Copy, PartialEq, Persist)]
pub struct Status<const KIND: usize>(pub u8);

pub const STATUS_KINDS: usize = 7;

/// Evaluates to an array, with `$body` once for each kind of status.
macro_rules! each_status {
    ($kind:ident => $body:expr) => {
        each_status!($kind => $body; 0 1 2 3 4 5 6)
    };
    ($kind:ident => $body:expr; $($number:literal)*) => {
        [$({
            const $kind: usize = $number;
            $body
        }),*]
    };
}

pub fn new_store(order: QueryOrder) -> Store {
    let mut schema = Schema::builder().component::<Health>().component::<Log>();
    each_status!(KIND => {
        schema = schema.component_as(Saved::<Status<KIND>>::named(format!("status_{KIND}")));
    });
    let schema = schema.component::<Stunned>().local("sprite", |_| Sprite(0));
    Store::new(schema.build().unwrap(), WorldId(1)).with_order(order)
}

/// What the rules need besides the world.
pub trait Keeper {
    fn order(&self) -> QueryOrder;
    /// Visits the creatures in the order that the game relies on.
    fn take_turns(&self, world: &mut World, visit: impl FnMut((Entity, &mut Health)));
    fn spawn(&mut self, world: &mut World, parts: &mut EntityBuilder);
    fn kill(&mut self, world: &mut World, entity: Entity);
}

impl Keeper for Store {
    fn order(&self) -> QueryOrder {
        Store::order(self)
    }

    fn take_turns(&self, world: &mut World, visit: impl FnMut((Entity, &mut Health))) {
        if Store::order(self) == QueryOrder::ById {
            self.query_mut_by_id::<(Entity, &mut Health)>(world).for_each(visit);
        } else {
            let query = world.query_mut::<(Entity, &mut Health)>().with::<&PersistentId>();
            query.into_iter().for_each(visit);
        }
    }

    fn spawn(&mut self, world: &mut World, parts: &mut EntityBuilder) {
        if parts.has::<Log>() {
            world.spawn(parts.add(self.reserve_id()).build());
        } else {
            Store::spawn(self, world, parts.build());
        }
    }

    fn kill(&mut self, world: &mut World, entity: Entity) {
        let id = self.id(world, entity).unwrap();
        match id.to_bits() % 4 {
            0 => assert!(self.park(world, id)),
            1 => assert!(self.despawn(world, id)),
            _ => world.despawn(entity).unwrap(),
        }
    }
}

/// Does a store's part of the game by plain means.
pub struct PlainKeeper {
    order: QueryOrder,
    spawned: u64,
}

impl PlainKeeper {
    pub fn new(order: QueryOrder) -> Self {
        Self { order, spawned: 0 }
    }
}

impl Keeper for PlainKeeper {
    fn order(&self) -> QueryOrder {
        self.order
    }

    fn take_turns(&self, world: &mut World, visit: impl FnMut((Entity, &mut Health))) {
        let mut turns = Vec::from_iter(world.query_mut::<(&PersistentId, (Entity, &mut Health))>());
        if self.order == QueryOrder::ById {
            turns.sort_by_key(|(id, _)| **id);
        }
        turns.into_iter().map(|(_, turn)| turn).for_each(visit);
    }

    fn spawn(&mut self, world: &mut World, parts: &mut EntityBuilder) {
        self.spawned += 1;
        world.spawn(parts.add(PersistentId::from_bits(self.spawned)).build());
    }

    fn kill(&mut self, world: &mut World, entity: Entity) {
        world.despawn(entity).unwrap();
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Rules {
    /// The number of creatures that the game tends towards.
    pub population: usize,
    /// How many kinds of status are in use. Few make long tables, and many make many archetypes.
    pub statuses: usize,
    /// The most spawns, deaths and afflictions of an ordinary tick.
    pub events: usize,
}

impl Rules {
    pub const SMALL: Self = Self { population: 30, statuses: STATUS_KINDS, events: 8 };

    /// Every value and every event depends on the input and on the order of turns.
    pub fn run(&self, keeper: &mut impl Keeper, world: &mut World, input: u64) {
        let (mut rng, mut creatures) = (Rng(input), Vec::new());
        keeper.take_turns(world, |(entity, health)| {
            rng.0 ^= u64::from(health.0);
            health.0 = rng.draw() as u32;
            creatures.push(entity);
        });
        each_status!(KIND => wear_off::<KIND>(world));

        let is_crowded = creatures.len() >= self.population;
        if rng.below(10) == 0 || creatures.is_empty() {
            for _ in 0..self.population / 3 {
                match is_crowded {
                    true => keeper.kill(world, creatures.swap_remove(rng.below(creatures.len()))),
                    false => spawn(keeper, world, &mut rng),
                }
            }
        }
        for _ in 0..rng.below(self.events + 1) {
            let victim = (!creatures.is_empty()).then(|| rng.below(creatures.len()));
            match (rng.below(8), victim) {
                (0 | 1, _) | (_, None) => spawn(keeper, world, &mut rng),
                (2, Some(at)) => keeper.kill(world, creatures.swap_remove(at)),
                (3, Some(at)) => toggle(world, creatures[at], Stunned),
                (4, Some(at)) if keeper.order() == QueryOrder::Exact => {
                    toggle(world, creatures[at], Sprite(1));
                }
                (_, Some(at)) => self.afflict(world, creatures[at], &mut rng),
            }
        }
    }

    /// The step for a driver, a sync test or a replay.
    pub fn step(&self, store: &mut Store, world: &mut World, step: &mut Step<u8, ()>) {
        let inputs = step.inputs().iter().filter_map(|(_, input)| input);
        self.run(store, world, inputs.fold(step.tick().0, |all, one| all << 8 | u64::from(*one)));
    }

    fn afflict(&self, world: &mut World, entity: Entity, rng: &mut Rng) {
        let mut parts = EntityBuilder::new();
        each_status!(KIND => if KIND < self.statuses && rng.below(3) == 0 {
            parts.add(Status::<KIND>(1 + rng.below(5) as u8));
        });
        world.insert(entity, parts.build()).unwrap();
        if let Ok(mut log) = world.get::<&mut Log>(entity) {
            log.0.truncate(rng.below(4));
            log.0.push(rng.draw() as u16);
        }
    }
}

/// Some get a derived id, so that new ids are not always the highest.
fn spawn(keeper: &mut impl Keeper, world: &mut World, rng: &mut Rng) {
    let mut parts = EntityBuilder::new();
    parts.add(Health(rng.draw() as u32));
    match rng.below(8) {
        0 => _ = world.spawn(parts.add(PersistentId::derived("horde", rng.draw())).build()),
        1 => keeper.spawn(world, parts.add(Log(vec![rng.draw() as u16]))),
        _ => keeper.spawn(world, &mut parts),
    }
}

fn wear_off<const KIND: usize>(world: &mut World) {
    let mut cured = Vec::new();
    for (entity, status) in world.query_mut::<(Entity, &mut Status<KIND>)>() {
        status.0 -= 1;
        cured.extend((status.0 == 0).then_some(entity));
    }
    cured.into_iter().for_each(|entity| _ = world.remove_one::<Status<KIND>>(entity).unwrap());
}

fn toggle<T: hecs::Component>(world: &mut World, entity: Entity, value: T) {
    if world.remove_one::<T>(entity).is_err() {
        world.insert_one(entity, value).unwrap();
    }
}

/// Gives and takes local and unsaved components at a pace of its own, as a view does.
pub fn dress(world: &mut World, rng: &mut Rng) {
    let creatures = Vec::from_iter(world.query_mut::<Entity>().with::<&PersistentId>());
    for _ in 0..rng.below(8).min(creatures.len()) {
        let (entity, number) = (creatures[rng.below(creatures.len())], rng.draw() as u32 | 1);
        match rng.below(4) {
            0 => toggle(world, entity, Glow(number)),
            1 => toggle(world, entity, Shadow),
            _ => toggle(world, entity, Sprite(number)),
        }
    }
}

/// Spawns a transient that has a saved component too.
pub fn spawn_particle(world: &mut World, number: u32) -> Entity {
    world.spawn((Particle(number), Health(number)))
}

/// One entity's saved state.
#[derive(Debug, Clone, PartialEq)]
pub struct Creature {
    pub id: PersistentId,
    pub health: Health,
    pub log: Option<Log>,
    pub is_stunned: bool,
    pub statuses: [Option<u8>; STATUS_KINDS],
    /// Always `false` by id, where a sprite is no part of the state.
    pub has_sprite: bool,
}

/// The creatures in the order that the game relies on, read without Tickback.
pub fn creatures(world: &World, order: QueryOrder) -> Vec<Creature> {
    let mut all = Vec::new();
    for archetype in world.archetypes().filter(|archetype| !archetype.is_empty()) {
        let Some(ids) = archetype.get::<&PersistentId>() else { continue };
        let (health, logs) = (archetype.get::<&Health>().unwrap(), archetype.get::<&Log>());
        let is_stunned = archetype.has::<Stunned>();
        let has_sprite = order == QueryOrder::Exact && archetype.has::<Sprite>();
        let first = all.len();
        all.extend(ids.iter().zip(health.iter()).enumerate().map(|(row, (&id, &health))| {
            let log = logs.as_ref().map(|logs| logs[row].clone());
            Creature { id, health, log, is_stunned, statuses: [None; STATUS_KINDS], has_sprite }
        }));
        each_status!(KIND => if let Some(column) = archetype.get::<&Status<KIND>>() {
            for (creature, status) in all[first..].iter_mut().zip(column.iter()) {
                creature.statuses[KIND] = Some(status.0);
            }
        });
    }
    if order == QueryOrder::ById {
        all.sort_by_key(|creature| creature.id);
    }
    all
}
