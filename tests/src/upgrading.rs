//! Two builds of a game between which values move from type to type, and the fuzz target for that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use hecs::{EntityBuilder, World};
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::{Limits, LoadOptions, SaveFile, SaveOptions, SchemaBuilder, Scope};

use crate::forge::{mend_save, payload, seal};
use crate::game::{Game, Position, Rng, Sprite};

/// Saved types of the old build.
pub mod old {
    use super::*;

    #[derive(Debug, Clone, PartialEq, Persist)]
    #[persist(name = "unit")]
    pub struct Unit {
        pub health: u8,
        pub mana: u16,
        pub gold: u32,
    }

    /// An entity of its own, which becomes a component of its owner.
    #[derive(Debug, Clone, PartialEq, Persist)]
    #[persist(name = "bag")]
    pub struct Bag {
        pub owner: PersistentId,
        pub items: BTreeMap<char, (u8, i8)>,
    }

    /// A component that becomes an entity of its own.
    #[derive(Debug, Clone, PartialEq, Persist)]
    #[persist(name = "pet")]
    pub struct Pet(pub Option<f32>);

    #[derive(Debug, Clone, PartialEq, Persist)]
    #[persist(name = "marks")]
    pub struct Marks(pub BTreeSet<u8>);
}

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(name = "unit", version = 2)]
pub struct Unit {
    pub health: u32,
}

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(name = "mana")]
pub struct Mana(pub u16);

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(name = "treasury")]
pub struct Treasury(pub u64);

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(name = "bag", version = 2)]
pub struct Bag(pub Vec<(String, [i16; 2])>);

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(name = "follower")]
pub struct Follower {
    pub leader: PersistentId,
    pub speeds: Vec<f64>,
}

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(name = "marks")]
pub struct Marks(pub BTreeSet<Option<i32>>);

fn shared() -> SchemaBuilder<Hecs> {
    Schema::builder().resource::<Rng>().component::<Position>().local("sprite", |_| Sprite(0))
}

pub fn old_schema() -> SchemaBuilder<Hecs> {
    let schema = shared().component::<old::Unit>().component::<old::Bag>();
    schema.component::<old::Pet>().component::<old::Marks>()
}

/// Today's types, with no migration.
pub fn new_types() -> SchemaBuilder<Hecs> {
    let schema = shared().component::<Unit>().component::<Mana>().resource::<Treasury>();
    schema.component::<Bag>().component::<Follower>().component::<Marks>()
}

pub fn new_schema() -> SchemaBuilder<Hecs> {
    #[derive(Persist)]
    #[persist(name = "bag")]
    struct WideBag {
        items: Vec<(String, [i16; 2])>,
        owner: PersistentId,
    }
    #[derive(Persist)]
    #[persist(name = "pet")]
    struct WidePet(Vec<f64>);

    new_types()
        .state_migration::<old::Unit>(|draft| {
            let mut treasury = 0;
            for id in draft.ids() {
                let Some(old::Unit { health, mana, gold }) = draft.take(id)? else { continue };
                draft.insert(id, Unit { health: health.into() })?;
                if mana > 0 {
                    draft.insert(id, Mana(mana))?;
                }
                treasury += u64::from(gold);
            }
            Ok(draft.insert_resource(Treasury(treasury))?)
        })
        .state_migration::<old::Bag>(|draft| {
            let mut bags = Vec::new();
            for id in draft.ids() {
                if let Some(bag) = draft.get::<WideBag>(id)? {
                    bags.push(bag);
                    draft.despawn(id);
                }
            }
            for WideBag { owner, items } in bags {
                draft.insert(owner, Bag(items))?;
            }
            Ok(())
        })
        .state_migration::<old::Pet>(|draft| {
            for leader in draft.ids() {
                if let Some(WidePet(speeds)) = draft.take(leader)? {
                    let pet = draft.spawn("pet", leader.to_bits())?;
                    draft.insert(pet, Follower { leader, speeds })?;
                }
            }
            Ok(())
        })
}

pub fn old_game(seed: u64, entities: usize) -> Game {
    let (mut game, mut rng) = (Game::with_schema(old_schema()), Rng(seed));
    for _ in 0..entities {
        let (kinds, value, mut entity) = (rng.draw(), rng.draw(), EntityBuilder::new());
        let has = |kind: u32| kinds >> kind & 1 == 1;
        if has(0) {
            let mana = rng.below(3) as u16;
            entity.add(old::Unit { health: value as u8, mana, gold: (value >> 8) as u32 });
        }
        if has(1) {
            entity.add(Position { x: f32::from(value as u8), y: 0.0 });
        }
        if has(2) && has(3) {
            entity.add(old::Pet(has(4).then_some(0.5)));
        }
        if has(5) {
            entity.add(old::Marks([value as u8, 7].into()));
        }
        if has(6) {
            entity.add(Sprite(0));
        }
        let owner = game.spawn(entity.build());
        if has(7) && has(8) {
            game.spawn((old::Bag { owner, items: [('é', (value as u8, -1))].into() },));
        }
    }
    game
}

static SCHEMA: LazyLock<Schema> = LazyLock::new(|| new_schema().build().unwrap());

/// An error, or a state that restores, and that saves and reads back the same.
pub fn check(input: &[u8]) -> bool {
    let limits = Limits::default().with_snapshot_bytes(1 << 20).with_entities(10_000);
    let bytes = seal(&SaveFile::MAGIC, SaveFile::VERSION, &mend_save(input, limits));
    let Ok(file) = SaveFile::parse_with_limits(&bytes, limits) else { return false };
    let options = LoadOptions::default().skip_unknown_types().with_limits(limits);
    let Ok(loaded) = file.load(&SCHEMA, options) else { return false };
    let state = loaded.snapshot;

    let (mut store, mut world) = (Store::new(SCHEMA.clone(), state.world_id()), World::new());
    let all = Scope::all_entities().resource::<Rng>().resource::<Treasury>();
    match state.is_scoped() {
        true => _ = store.restore_scoped(&mut world, &state, &all).unwrap(),
        false => _ = store.restore(&mut world, &state, TransientPolicy::Keep).unwrap(),
    }
    let captured = store.capture(&world).unwrap();
    assert_eq!(captured.narrowed(&all).unwrap(), state.narrowed(&all).unwrap());

    let saved = SaveFile::encode(&state, &SaveOptions::default().with_limits(limits)).unwrap();
    let again =
        SaveFile::parse_with_limits(&saved, limits).unwrap().load(&SCHEMA, options).unwrap();
    assert_eq!((again.snapshot, again.report), (state, Default::default()));
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    let [small, large] = [3, 14].map(|entities| old_game(entities as u64, entities).capture());
    let scoped = large.narrowed(&Scope::all_entities()).unwrap();
    let save =
        |state| payload(&SaveFile::encode(&state, &SaveOptions::default()).unwrap()).to_vec();
    [small, large, scoped].map(save).into()
}
