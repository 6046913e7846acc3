//! The suite's types, and what an entity made of them looks like from outside.

use std::cell::Cell;
use std::sync::Arc;

use tickback_core::{Persist, PersistentId, QueryOrder};

/// Plain data, copied in bulk. It compares by bits.
#[derive(Debug, Clone, Copy, Persist)]
#[persist(crate = tickback_core)]
pub(crate) struct Position(pub [f32; 2]);

impl PartialEq for Position {
    fn eq(&self, other: &Self) -> bool {
        self.0.map(f32::to_bits) == other.0.map(f32::to_bits)
    }
}

/// It has padding, and is encoded field by field.
#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(crate = tickback_core)]
pub(crate) struct Target(pub Option<PersistentId>, pub bool);

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(crate = tickback_core)]
pub(crate) struct Log(pub Vec<u16>);

#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(crate = tickback_core)]
pub(crate) struct Flag;

/// A local component.
#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(crate = tickback_core)]
pub(crate) struct Sprite(pub u32);

/// An unsaved component.
#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(crate = tickback_core)]
pub(crate) struct Glow(pub u32);

/// An unsaved component whose drop can be seen.
#[derive(Debug, Clone, Persist)]
#[persist(crate = tickback_core)]
pub(crate) struct Witness {
    #[persist(skip)]
    pub _held: Arc<()>,
}

/// A resource.
#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(crate = tickback_core)]
pub(crate) struct Weather(pub String);

pub(crate) const NEW_SPRITE: Sprite = Sprite(0);

thread_local! {
    pub(crate) static FACTORY_PANICS: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn new_sprite(_: PersistentId) -> Sprite {
    assert!(!FACTORY_PANICS.get(), "the suite makes this factory panic on purpose");
    NEW_SPRITE
}

/// All of one entity's components.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Parts {
    pub position: Option<Position>,
    pub target: Option<Target>,
    pub log: Option<Log>,
    pub flag: Option<Flag>,
    pub sprite: Option<Sprite>,
    pub glow: Option<Glow>,
}

impl Parts {
    pub fn at(x: f32) -> Self {
        Self { position: Some(Position([x, 0.0])), ..Self::default() }
    }

    /// Which saved and local components there are.
    pub fn kinds(&self) -> [bool; 5] {
        let Self { position, target, log, flag, sprite, glow: _ } = self;
        [position.is_some(), target.is_some(), log.is_some(), flag.is_some(), sprite.is_some()]
    }

    /// What a restore to `self` makes of an entity that is now `live`, or absent.
    pub fn restored_over(&self, live: Option<&Self>, order: QueryOrder) -> Self {
        let sprite = live.and_then(|live| live.sprite).unwrap_or(NEW_SPRITE);
        Self {
            sprite: match live {
                Some(live) if order == QueryOrder::ById => live.sprite,
                _ => self.sprite.map(|_| sprite),
            },
            glow: live.and_then(|live| live.glow),
            ..self.clone()
        }
    }
}
