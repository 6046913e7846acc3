//! Creatures that spawn, fight, gain and lose statuses, and die, on every tick.
//!
//! They share one generator, so any difference in the order of turns shows in the hash.

use hecs::{Component, Entity, EntityBuilder, With, World};
use tickback::prelude::*;
use tickback::rollback::Effect;
use tickback::{Paged, Saved};

/// The input that spawns a curse if it is held for two ticks.
pub const TAUNT: u8 = u8::MAX;

const MAX_CREATURES: usize = 48;
const GROUND_CELLS: u32 = 4096;

/// SplitMix64.
#[derive(Persist)]
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, end: u32) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (((mixed >> 32) * u64::from(end)) >> 32) as u32
    }

    fn pick(&mut self, among: &[Entity]) -> Entity {
        among[self.below(among.len() as u32) as usize]
    }
}

#[derive(Persist)]
struct Body {
    x: f32,
    speed: f32,
    health: i32,
}

#[derive(Persist)]
struct Hunter {
    prey: Entity,
    blows: Vec<u16>,
}

/// The ticks that it has left.
#[derive(Persist)]
struct Status<const KIND: u8>(u8);

type Burning = Status<0>;
type Frozen = Status<1>;
type Shielded = Status<2>;
type Curse = Status<3>;

#[derive(Persist)]
struct Ground(Paged<u8>);

#[derive(Persist)]
struct LastInputs([u8; 2]);

/// A local component.
struct Sprite;

/// A transient.
struct Spark;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Death(PersistentId);

impl Effect for Death {
    type Key = PersistentId;

    fn key(&self) -> PersistentId {
        self.0
    }
}

/// How the rules reach the world.
#[derive(Clone, Copy, PartialEq)]
pub enum Means {
    /// By id-ordered queries, parking and the store's spawns.
    Tickback,
    /// By hecs alone. The store only counts ids and holds resources.
    Plain,
}

pub fn new_store(order: QueryOrder) -> Store {
    let schema = Schema::builder()
        .component::<Body>()
        .component::<Hunter>()
        .component_as(Saved::<Burning>::named("burning"))
        .component_as(Saved::<Frozen>::named("frozen"))
        .component_as(Saved::<Shielded>::named("shielded"))
        .component_as(Saved::<Curse>::named("cursed"))
        .local("sprite", |_| Sprite)
        .resource::<Dice>()
        .resource::<Ground>()
        .resource::<LastInputs>();
    let mut store = Store::new(schema.build().unwrap(), WorldId(1)).with_order(order);
    store.insert_resource(Dice(1)).unwrap();
    store.insert_resource(Ground(vec![0; GROUND_CELLS as usize].into())).unwrap();
    store.insert_resource(LastInputs([0; 2])).unwrap();
    store
}

pub fn step(
    store: &mut Store,
    world: &mut World,
    means: Means,
    inputs: [u8; 2],
    mut emit: impl FnMut(Death),
) {
    let seed = store.resource::<Dice>().unwrap().0 ^ u64::from(u16::from_le_bytes(inputs));
    let dice = &mut Dice(seed);
    let creatures = in_turn(store, world, means);
    for &creature in &creatures {
        take_turn(world, creature, dice);
    }
    wear_off::<0>(world);
    wear_off::<1>(world);
    wear_off::<2>(world);
    wear_off::<3>(world);

    let last = std::mem::replace(&mut store.resource_mut::<LastInputs>().unwrap().0, inputs);
    if !creatures.is_empty() {
        afflict(world, &creatures, dice);
    }
    // On a creature it would double the component sets, with rare ones. hecs keeps memory for each
    // that it has met, so that would creep up for millions of ticks and hide a small leak.
    if (0..2).any(|player| [last[player], inputs[player]] == [TAUNT; 2]) {
        store.spawn(world, (Status::<3>(9),));
    }
    for _ in 0..(dice.below(4) as usize).min(MAX_CREATURES - creatures.len()) {
        spawn(store, world, means, &creatures, dice);
    }
    // Now and then half of them go at once, which empties archetypes and fills the free list.
    let least_health = if dice.below(500) == 0 { 30 } else { 1 };
    for &creature in &creatures {
        let (&id, body) = world.query_one_mut::<(&PersistentId, &Body)>(creature).unwrap();
        if body.health < least_health {
            store.resource_mut::<Ground>().unwrap().0[body.x as usize] ^= id.to_bits() as u8;
            match (dice.below(3), means) {
                (0, Means::Tickback) => assert!(store.park(world, id)),
                (1, Means::Tickback) => assert!(store.despawn(world, id)),
                _ => world.despawn(creature).unwrap(),
            }
            emit(Death(id));
        }
    }
    store.resource_mut::<Dice>().unwrap().0 = dice.0;
}

fn in_turn(store: &Store, world: &mut World, means: Means) -> Vec<Entity> {
    let is_by_id = store.order() == QueryOrder::ById;
    if is_by_id && means == Means::Tickback {
        return store.query_mut_by_id::<With<Entity, &Body>>(world).collect();
    }
    let mut creatures =
        Vec::from_iter(world.query_mut::<(&PersistentId, Entity)>().with::<&Body>());
    if is_by_id {
        creatures.sort_unstable_by_key(|(id, _)| **id);
    }
    creatures.into_iter().map(|(_, creature)| creature).collect()
}

fn take_turn(world: &mut World, creature: Entity, dice: &mut Dice) {
    type Turn<'a> = (&'a mut Body, Option<&'a mut Hunter>, Option<&'a Burning>, Option<&'a Frozen>);
    let (body, hunter, burning, frozen) = world.query_one_mut::<Turn>(creature).unwrap();
    body.health -= if burning.is_some() { 4 } else { 1 };
    if frozen.is_some() {
        return;
    }
    body.speed = 0.9 * body.speed + (dice.below(21) as f32 - 10.0) / 7.0;
    body.x = (body.x + body.speed).clamp(0.0, (GROUND_CELLS - 1) as f32);

    let Some(Hunter { prey, blows }) = hunter else { return };
    let (prey, blow) = (*prey, dice.below(6));
    blows.truncate(dice.below(8) as usize);
    blows.push(blow as u16);
    if let Ok((body, None)) = world.query_one_mut::<(&mut Body, Option<&Shielded>)>(prey) {
        body.health -= blow.cast_signed();
    }
}

fn wear_off<const KIND: u8>(world: &mut World) {
    let mut cured = Vec::new();
    for (creature, status) in world.query_mut::<(Entity, &mut Status<KIND>)>() {
        status.0 -= 1;
        cured.extend((status.0 == 0).then_some(creature));
    }
    cured.into_iter().for_each(|creature| _ = world.remove_one::<Status<KIND>>(creature).unwrap());
}

fn afflict(world: &mut World, creatures: &[Entity], dice: &mut Dice) {
    for _ in 0..dice.below(5) {
        let (victim, ticks) = (dice.pick(creatures), 1 + dice.below(12) as u8);
        let inserted = match dice.below(4) {
            0 => world.insert_one(victim, Status::<0>(ticks)),
            1 => world.insert_one(victim, Status::<1>(ticks)),
            2 => world.insert_one(victim, Status::<2>(ticks)),
            _ => world.insert_one(victim, Hunter { prey: dice.pick(creatures), blows: vec![] }),
        };
        inserted.unwrap();
    }
}

fn spawn(store: &mut Store, world: &mut World, means: Means, others: &[Entity], dice: &mut Dice) {
    let (x, health) = (dice.below(GROUND_CELLS) as f32, 1 + dice.below(80).cast_signed());
    let mut parts = EntityBuilder::new();
    parts.add(Body { x, speed: 0.0, health }).add(Sprite);
    if !others.is_empty() && dice.below(4) == 0 {
        parts.add(Hunter { prey: dice.pick(others), blows: vec![] });
    }
    match (dice.below(4), means) {
        // With these, a new id is not always the highest.
        (0, _) => _ = world.spawn(parts.add(PersistentId::derived("soak", dice.0)).build()),
        (1, _) | (_, Means::Plain) => _ = world.spawn(parts.add(store.reserve_id()).build()),
        (_, Means::Tickback) => _ = store.spawn(world, parts.build()),
    }
}

/// What a view does between frames, at a pace of its own. Only by id may it touch creatures.
pub fn draw(world: &mut World, order: QueryOrder, dice: &mut Dice) {
    let sparks = entities_with::<Spark>(world);
    match dice.below(16) as usize >= sparks.len() {
        true => _ = world.spawn((Spark,)),
        false => world.despawn(dice.pick(&sparks)).unwrap(),
    }
    let creatures = entities_with::<Body>(world);
    if order == QueryOrder::ById && !creatures.is_empty() {
        let creature = dice.pick(&creatures);
        if world.remove_one::<Sprite>(creature).is_err() {
            world.insert_one(creature, Sprite).unwrap();
        }
    }
}

fn entities_with<T: Component>(world: &mut World) -> Vec<Entity> {
    Vec::from_iter(world.query_mut::<Entity>().with::<&T>())
}
