//! A small hecs game whose step depends on query order, and the actions that can be done to it.

use hecs::{CommandBuffer, Entity, EntityBuilder, World};
use tickback::SchemaBuilder;
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;

#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(name = "position")]
pub struct Position {
    pub x: f32,
    pub y: f32,
}

#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(name = "health")]
pub struct Health(pub u32);

#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(name = "stunned")]
pub struct Stunned;

/// It has padding, and bit patterns that are no value.
#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(name = "mood")]
pub enum Mood {
    Calm,
    Hunting { target: Option<PersistentId>, is_close: bool },
    Fleeing(u16),
}

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(name = "log")]
pub struct Log(pub Vec<u16>);

/// A local component. Its factory gives 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sprite(pub u32);

/// An unsaved component.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Glow(pub u32);

/// Another unsaved component.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Shadow;

/// What transients have.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Particle(pub u32);

/// SplitMix64.
#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(name = "rng")]
pub struct Rng(pub u64);

impl Rng {
    pub fn draw(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.draw() % end as u64) as usize
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(name = "gravity")]
pub struct Gravity(pub f32);

pub fn schema_builder() -> SchemaBuilder<Hecs> {
    Schema::builder()
        .component::<Position>()
        .component::<Health>()
        .component::<Stunned>()
        .component::<Mood>()
        .component::<Log>()
        .local("sprite", |_| Sprite(0))
        .resource::<Rng>()
        .resource::<Gravity>()
}

/// Bits of a component set.
pub mod kind {
    pub const POSITION: u8 = 1;
    pub const HEALTH: u8 = 2;
    pub const STUNNED: u8 = 4;
    pub const MOOD: u8 = 8;
    pub const SPRITE: u8 = 16;
    pub const LOG: u8 = 32;
    pub const GLOW: u8 = 64;
    pub const SHADOW: u8 = 128;
    pub const KNOWN: u8 = 63;
}

/// Entities are picked by their position in query order, so a wrong order spreads.
#[derive(Debug, Clone, Copy)]
pub enum Action {
    Spawn { kinds: u8 },
    SpawnDeferred { kinds: u8 },
    SpawnDerived { kinds: u8, key: u8 },
    Despawn { pick: u8 },
    Park { pick: u8 },
    Insert { pick: u8, kinds: u8 },
    Remove { pick: u8, kinds: u8 },
    ToggleGravity,
    Step,
}

/// One entity's saved state, as plain queries see it.
#[derive(Debug, Clone, PartialEq)]
pub struct Seen {
    pub id: PersistentId,
    pub position: Option<[u32; 2]>,
    pub health: Option<Health>,
    pub mood: Option<Mood>,
    pub log: Option<Log>,
    pub is_stunned: bool,
    pub has_sprite: bool,
}

pub struct Game {
    pub world: World,
    pub store: Store,
}

impl Default for Game {
    fn default() -> Self {
        Self::with_schema(schema_builder())
    }
}

impl Game {
    pub fn with_schema(schema: SchemaBuilder<Hecs>) -> Self {
        let mut store = Store::new(schema.build().unwrap(), WorldId(1));
        store.insert_resource(Rng(1)).unwrap();
        Self { world: World::new(), store }
    }

    pub fn capture(&mut self) -> Snapshot {
        self.store.capture(&self.world).unwrap()
    }

    pub fn restore(&mut self, snapshot: &Snapshot) -> &tickback::RestoreReport<Entity> {
        self.store.restore(&mut self.world, snapshot, TransientPolicy::Keep).unwrap()
    }

    pub fn hash(&mut self) -> tickback::StateHash {
        self.store.state_hash(&self.world).unwrap()
    }

    pub fn spawn(&mut self, bundle: impl hecs::DynamicBundle) -> PersistentId {
        self.store.spawn(&mut self.world, bundle)
    }

    pub fn entity(&self, id: PersistentId) -> Entity {
        self.store.entity(&self.world, id).unwrap()
    }

    pub fn despawn(&mut self, id: PersistentId) {
        self.world.despawn(self.entity(id)).unwrap();
    }

    /// The persistent entities in query order, read without Tickback.
    pub fn handles(&self) -> Vec<(PersistentId, Entity)> {
        self.world
            .query::<(&PersistentId, Entity)>()
            .iter()
            .map(|(id, entity)| (*id, entity))
            .collect()
    }

    /// The persistent entities in query order, read without Tickback.
    pub fn seen(&self) -> Vec<Seen> {
        let see = |(id, entity)| {
            let entity = self.world.entity(entity).unwrap();
            Seen {
                id,
                position: entity
                    .get::<&Position>()
                    .map(|position| [position.x.to_bits(), position.y.to_bits()]),
                health: entity.get::<&Health>().map(|health| *health),
                mood: entity.get::<&Mood>().map(|mood| *mood),
                log: entity.get::<&Log>().map(|log| Log::clone(&log)),
                is_stunned: entity.has::<Stunned>(),
                has_sprite: entity.has::<Sprite>(),
            }
        };
        self.handles().into_iter().map(see).collect()
    }

    pub fn resources(&self) -> (Option<Rng>, Option<Gravity>) {
        (
            self.store.resource().ok().map(|rng| *rng),
            self.store.resource().ok().map(|gravity| *gravity),
        )
    }

    pub fn act(&mut self, action: Action) {
        let pick = |game: &Self, pick: u8| {
            let mut query = game.world.query::<(&PersistentId, Entity)>();
            let count = query.iter().count().max(1);
            query.iter().nth(usize::from(pick) % count).map(|(id, entity)| (*id, entity))
        };
        match action {
            Action::Spawn { kinds } => _ = self.spawn(self.bundle(kinds).build()),
            Action::SpawnDeferred { kinds } => {
                let mut commands = CommandBuffer::new();
                commands.spawn(self.bundle(kinds).add(self.store.reserve_id()).build());
                commands.run_on(&mut self.world);
            }
            Action::SpawnDerived { kinds, key } => {
                let id = PersistentId::derived([key], 0);
                if self.store.entity(&self.world, id).is_none() {
                    self.world.spawn(self.bundle(kinds).add(id).build());
                }
            }
            Action::Despawn { pick: index } => {
                _ = pick(self, index).map(|(_, entity)| self.world.despawn(entity))
            }
            Action::Park { pick: index } => {
                if let Some((id, _)) = pick(self, index) {
                    assert!(self.store.park(&mut self.world, id));
                }
            }
            Action::Insert { pick: index, kinds } => {
                if let Some((_, entity)) = pick(self, index) {
                    self.world.insert(entity, self.bundle(kinds).build()).unwrap();
                }
            }
            Action::Remove { pick: index, kinds } => {
                if let Some((_, entity)) = pick(self, index) {
                    self.remove(entity, kinds);
                }
            }
            Action::ToggleGravity => {
                if self.store.remove_resource::<Gravity>().is_none() {
                    self.store.insert_resource(Gravity(-9.8)).unwrap();
                }
            }
            Action::Step => self.step(),
        }
    }

    /// Draws a random number for each entity, in query order.
    pub fn step(&mut self) {
        let mut rng = self.store.resource_mut::<Rng>().unwrap();
        for (_, position) in self.world.query_mut::<(&PersistentId, &mut Position)>() {
            position.x += (rng.draw() % 1000) as f32 / 7.0;
        }
        let mut previous = None;
        for (id, health, mood, log) in self.world.query_mut::<(
            &PersistentId,
            Option<&mut Health>,
            Option<&mut Mood>,
            Option<&mut Log>,
        )>() {
            let number = rng.draw();
            if let Some(health) = health {
                health.0 ^= number as u32;
            }
            if let Some(mood) = mood {
                let hunting = Mood::Hunting { target: previous, is_close: number & 8 == 0 };
                *mood = [Mood::Calm, hunting, Mood::Fleeing(number as u16)][number as usize % 3];
            }
            if let Some(Log(log)) = log {
                log.truncate(number as usize % 4);
                log.push(number as u16);
            }
            previous = Some(*id);
        }
    }

    pub fn bundle(&self, kinds: u8) -> EntityBuilder {
        let number = self.store.resource_mut::<Rng>().unwrap().draw() as u32 | 1;
        let mut builder = EntityBuilder::new();
        for bit in (0..8).map(|shift| 1 << shift).filter(|bit| kinds & bit != 0) {
            match bit {
                kind::POSITION => builder.add(Position { x: number as f32, y: -0.0 }),
                kind::HEALTH => builder.add(Health(number)),
                kind::STUNNED => builder.add(Stunned),
                kind::MOOD => builder.add(Mood::Fleeing(number as u16)),
                kind::SPRITE => builder.add(Sprite(number)),
                kind::LOG => builder.add(Log(vec![number as u16; 4])),
                kind::GLOW => builder.add(Glow(number)),
                _ => builder.add(Shadow),
            };
        }
        builder
    }

    fn remove(&mut self, entity: Entity, kinds: u8) {
        for bit in (0..8).map(|shift| 1 << shift).filter(|bit| kinds & bit != 0) {
            let _ = match bit {
                kind::POSITION => self.world.remove_one::<Position>(entity).map(drop),
                kind::HEALTH => self.world.remove_one::<Health>(entity).map(drop),
                kind::STUNNED => self.world.remove_one::<Stunned>(entity).map(drop),
                kind::MOOD => self.world.remove_one::<Mood>(entity).map(drop),
                kind::SPRITE => self.world.remove_one::<Sprite>(entity).map(drop),
                kind::LOG => self.world.remove_one::<Log>(entity).map(drop),
                kind::GLOW => self.world.remove_one::<Glow>(entity).map(drop),
                _ => self.world.remove_one::<Shadow>(entity).map(drop),
            };
        }
    }
}
