//! A world of which most stands still. Its rows are wide, so a few hundred fill many pieces.

use hecs::{Entity, World};
use tickback::prelude::*;
use tickback::{Saved, Serde};

#[derive(Persist, Clone)]
#[repr(C)]
pub struct Wall {
    pub health: u32,
    pub bricks: [u32; 100],
}

#[derive(Persist)]
pub struct Graffiti(pub String);

#[derive(Persist)]
pub struct Cracked(pub bool);

#[derive(Persist)]
pub struct Actor(pub u32);

#[derive(Persist)]
pub struct Heights(pub Vec<u8>);

/// Saved through serde.
pub type Colliders = Vec<(u32, String)>;

/// It is not saved.
pub struct Sprite;

pub const WALLS: usize = 800;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Declare {
    Nothing,
    Entities,
    Values,
}

impl Declare {
    pub const ALL: [Self; 3] = [Self::Nothing, Self::Entities, Self::Values];

    pub fn schema(self) -> Schema {
        let schema = Schema::builder().component::<Wall>().component::<Graffiti>();
        let schema = schema.component::<Cracked>().component::<Actor>().resource::<Heights>();
        let schema = schema.resource_as(Saved::<Colliders>::with::<Serde>("colliders"));
        let resources = |schema: tickback::SchemaBuilder<_>| {
            schema.seldom_changed::<Heights>().seldom_changed::<Colliders>()
        };
        let schema = match self {
            Self::Nothing => schema,
            Self::Entities => resources(schema).seldom_changed_entities::<Wall>(),
            Self::Values => resources(schema).seldom_changed::<Wall>().seldom_changed::<Graffiti>(),
        };
        schema.build().unwrap()
    }
}

pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, end: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % end
    }
}

pub fn wall(health: u32) -> Wall {
    Wall { health, bricks: [health; 100] }
}

pub fn new_scenery(declare: Declare, order: QueryOrder) -> (Store, World) {
    let (mut store, mut world) = (Store::new(declare.schema(), WorldId(7)), World::new());
    store = store.with_order(order);
    for health in 0..WALLS as u32 {
        match health % 8 {
            0 => store.spawn(&mut world, (wall(health), Graffiti(health.to_string()))),
            _ => store.spawn(&mut world, (wall(health),)),
        };
    }
    (0..5).for_each(|_| _ = store.spawn(&mut world, (Actor(0),)));
    store.insert_resource(Heights(vec![3; 300_000])).unwrap();
    store.insert_resource::<Colliders>(vec![(1, "floor".into())]).unwrap();
    (store, world)
}

/// In id order, so that a choice among them does not depend on rows.
pub fn wall_ids(world: &World) -> Vec<PersistentId> {
    let mut ids: Vec<_> = world.query::<&PersistentId>().with::<&Wall>().iter().copied().collect();
    ids.sort_unstable();
    ids
}

/// One tick, in which every change is noted. It depends on nothing but the state and the seed.
pub fn step(store: &mut Store, world: &mut World, seed: u64) {
    let dice = &mut Dice(seed);
    world.query_mut::<&mut Actor>().into_iter().for_each(|actor| actor.0 += 1);
    let changes = if dice.below(25) == 0 { 60 } else { dice.below(5) };
    let mut ids = wall_ids(world);
    for _ in 0..changes {
        // The newest walls stand in the last rows, where most of the moving happens.
        let among = if dice.below(3) == 0 { 12 } else { ids.len() };
        let nth = ids.len() - 1 - dice.below(among);
        let id = ids[nth];
        let edit =
            |store: &Store, world: &World| -> Entity { store.entity_to_change(world, id).unwrap() };
        match dice.below(14) {
            0..3 => world.get::<&mut Wall>(edit(store, world)).unwrap().health += 1,
            3 => assert!(store.despawn(world, ids.remove(nth))),
            4 => assert!(store.park(world, ids.remove(nth))),
            5 => {
                world.despawn(edit(store, world)).unwrap();
                ids.remove(nth);
            }
            6 | 7 => ids.push(store.spawn(world, (wall(seed as u32),))),
            8 => world.insert_one(edit(store, world), Cracked(seed & 1 == 0)).unwrap(),
            9 => {
                let text = Graffiti("x".repeat(dice.below(90)));
                world.insert_one(edit(store, world), text).unwrap();
            }
            10 => _ = world.remove_one::<Graffiti>(edit(store, world)),
            11 => {
                store.despawn(world, id);
                store.spawn_with_id(world, id, (wall(seed as u32),)).unwrap();
            }
            12 => store.resource_mut::<Heights>().unwrap().0[dice.below(300_000)] ^= 1,
            _ => match store.remove_resource::<Colliders>() {
                Some(_) if dice.below(3) == 0 => {}
                old => {
                    let mut colliders = old.unwrap_or_default();
                    colliders.push((seed as u32, "box".into()));
                    store.insert_resource(colliders).unwrap();
                }
            },
        }
    }
}
