//! Status effects. Each is a component, inserted by a spell and removed when it wears off.

use hecs::{Component, Entity, World};
use tickback::prelude::*;

use crate::Result;
use crate::state::Health;

pub const FULL_HEALTH: i32 = 300;

trait Status: Component {
    fn ticks_left(&mut self) -> &mut u32;
}

macro_rules! statuses {
    ($($status:ident: $name:literal,)*) => {$(
        #[derive(Persist)]
        #[persist(name = $name)]
        pub struct $status {
            ticks_left: u32,
        }

        impl Status for $status {
            fn ticks_left(&mut self) -> &mut u32 {
                &mut self.ticks_left
            }
        }
    )*};
}

statuses! {
    Blinded: "blinded",
    Burning: "burning",
    Frozen: "frozen",
    Hasted: "hasted",
    Invisible: "invisible",
    Poisoned: "poisoned",
    Regenerating: "regenerating",
    Shielded: "shielded",
}

#[derive(Clone, Copy, Persist)]
#[persist(name = "spell")]
pub enum Spell {
    Blind,
    Burn,
    Freeze,
    Haste,
    Hide,
    Poison,
    Regenerate,
    Shield,
}

impl Spell {
    pub const ALL: [Self; 8] = [
        Self::Blind,
        Self::Burn,
        Self::Freeze,
        Self::Haste,
        Self::Hide,
        Self::Poison,
        Self::Regenerate,
        Self::Shield,
    ];

    pub fn afflict(self, world: &mut World, target: Entity, ticks_left: u32) -> Result<()> {
        match self {
            Self::Blind => world.insert_one(target, Blinded { ticks_left })?,
            Self::Burn => world.insert_one(target, Burning { ticks_left })?,
            Self::Freeze => world.insert_one(target, Frozen { ticks_left })?,
            Self::Haste => world.insert_one(target, Hasted { ticks_left })?,
            Self::Hide => world.insert_one(target, Invisible { ticks_left })?,
            Self::Poison => world.insert_one(target, Poisoned { ticks_left })?,
            Self::Regenerate => world.insert_one(target, Regenerating { ticks_left })?,
            Self::Shield => world.insert_one(target, Shielded { ticks_left })?,
        }
        Ok(())
    }
}

/// Each creature changes only itself, so order does not matter and plain queries will do.
pub fn run(world: &mut World, expired: &mut Vec<Entity>) -> Result<()> {
    change_health::<Burning>(world, -2);
    change_health::<Poisoned>(world, -1);
    change_health::<Regenerating>(world, 2);

    wear_off::<Blinded>(world, expired)?;
    wear_off::<Burning>(world, expired)?;
    wear_off::<Frozen>(world, expired)?;
    wear_off::<Hasted>(world, expired)?;
    wear_off::<Invisible>(world, expired)?;
    wear_off::<Poisoned>(world, expired)?;
    wear_off::<Regenerating>(world, expired)?;
    wear_off::<Shielded>(world, expired)
}

fn change_health<S: Status>(world: &mut World, change: i32) {
    for health in world.query_mut::<&mut Health>().with::<&S>() {
        health.0 = (health.0 + change).min(FULL_HEALTH);
    }
}

fn wear_off<S: Status>(world: &mut World, expired: &mut Vec<Entity>) -> Result<()> {
    for (entity, status) in world.query_mut::<(Entity, &mut S)>() {
        match status.ticks_left() {
            0 => expired.push(entity),
            ticks_left => *ticks_left -= 1,
        }
    }
    for entity in expired.drain(..) {
        world.remove_one::<S>(entity)?;
    }
    Ok(())
}
