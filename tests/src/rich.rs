//! A world with every kind of value, for the format tests and the fuzz targets.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::num::NonZeroU8;

use hecs::World;
use tickback::prelude::*;
use tickback::{Issuer, Saved, Serde};

use crate::game::{Game, Health, Mood, Position, Rng, Sprite, Stunned};

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(name = "item")]
pub struct Item {
    pub name: String,
    pub count: u32,
    pub maker: Option<PersistentId>,
}

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(name = "inventory")]
pub struct Inventory {
    pub items: Vec<Item>,
    pub recent: VecDeque<i16>,
    #[persist(no_hash)]
    pub last_opened: u32,
}

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(name = "relations")]
pub struct Relations {
    pub friends: BTreeSet<PersistentId>,
    pub debts: BTreeMap<String, (i64, PersistentId)>,
}

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(name = "plan")]
pub enum Plan {
    Idle,
    Say(char, NonZeroU8),
    After(f64, Box<Plan>),
    Any(Vec<Plan>),
}

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(name = "terrain")]
pub struct Terrain(pub [u8; 70]);

/// Stands for a foreign type that only serde can see into.
pub type Weather = (String, Vec<f32>);

pub fn schema() -> Schema {
    Schema::builder()
        .component::<Position>()
        .component::<Health>()
        .component::<Stunned>()
        .component::<Mood>()
        .component::<Inventory>()
        .component::<Relations>()
        .component::<Plan>()
        .component::<Terrain>()
        .local("sprite", |_| Sprite(0))
        .resource::<Rng>()
        .resource_as(Saved::<Weather>::with::<Serde>("weather"))
        .build()
        .unwrap()
}

pub fn empty_game() -> Game {
    Game { world: World::new(), store: Store::new(schema(), WorldId(1)) }
}

/// The ids are 1, 2, 3, `3:1` and one derived from `"region"`. The fixtures hold this world.
pub fn game() -> Game {
    let mut game = empty_game();
    game.store.insert_resource(Rng(42)).unwrap();
    game.store.insert_resource::<Weather>(("rain".into(), vec![0.5, 2.0])).unwrap();
    let smith =
        game.spawn((Position { x: -0.0, y: f32::from_bits(0x7fc0_1234) }, Health(100), Sprite(7)));
    let items = [("sword", 1, Some(smith)), ("bread", 3, None), ("pfeil ➶", 40, None)];
    let items = items.map(|(name, count, maker)| Item { name: name.into(), count, maker }).into();
    let hero = game.spawn((
        Position { x: 1.5, y: 2.5 },
        Mood::Hunting { target: Some(smith), is_close: true },
        Inventory { items, recent: [-1, 2].into(), last_opened: 9 },
    ));
    let debts = [("ale".into(), (-5, hero)), ("tax".into(), (12, smith))].into();
    let plan =
        Plan::Any(vec![Plan::Idle, Plan::After(0.25, Box::new(Plan::Say('é', NonZeroU8::MIN)))]);
    game.spawn((Relations { friends: [smith, hero].into(), debts }, plan, Stunned));
    let ghost = game.store.id_source().reserve_from(Issuer(3));
    game.store
        .spawn_with_id(&mut game.world, ghost, (Position { x: 8.0, y: 9.0 }, Health(1), Sprite(8)))
        .unwrap();
    let terrain = Terrain(std::array::from_fn(|index| index as u8));
    game.store
        .spawn_with_id(&mut game.world, PersistentId::derived("region", 0), (terrain,))
        .unwrap();
    game
}
