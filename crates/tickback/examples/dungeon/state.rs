//! What is saved. No archetype is declared: the statuses alone combine in 256 ways.

use tickback::prelude::*;
use tickback::rollback::PlayerId;

use crate::Result;
use crate::dice::Dice;
use crate::map::Map;
use crate::statuses::{
    Blinded, Burning, Frozen, Hasted, Invisible, Poisoned, Regenerating, Shielded, Spell,
};
use crate::view::Sprite;

pub fn new_store() -> Result<Store> {
    let schema = Schema::builder()
        .component::<Position>()
        .component::<Health>()
        .component::<Hero>()
        .component::<Projectile>()
        .component::<Grave>()
        .component::<Blinded>()
        .component::<Burning>()
        .component::<Frozen>()
        .component::<Hasted>()
        .component::<Invisible>()
        .component::<Poisoned>()
        .component::<Regenerating>()
        .component::<Shielded>()
        .resource::<Dice>()
        .resource::<Map>()
        // A creature whose death is undone starts its animation again.
        .local("sprite", |_id| Sprite::default())
        .build()?;
    // The rules use id order where order matters, so the view may move entities between archetypes.
    Ok(Store::new(schema, WorldId(1)).with_order(QueryOrder::ById))
}

pub type Heading = [i8; 2];

pub const HEADINGS: [Heading; 8] =
    [[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]];

/// A tile of the floor, which wraps around at its edges.
#[derive(Clone, Copy, Persist)]
#[persist(name = "position")]
pub struct Position {
    x: u8,
    y: u8,
}

impl Position {
    pub const TILES: usize = 256 * 256;

    pub fn random(dice: &mut Dice) -> Self {
        Self { x: dice.roll(256) as u8, y: dice.roll(256) as u8 }
    }

    pub fn advance(&mut self, [x, y]: Heading) {
        *self = Self { x: self.x.wrapping_add_signed(x), y: self.y.wrapping_add_signed(y) };
    }

    pub fn tile(self) -> usize {
        usize::from(self.y) * 256 + usize::from(self.x)
    }
}

/// Creatures have it. Heroes do not, and so cannot be hit.
#[derive(Persist)]
#[persist(name = "health")]
pub struct Health(pub i32);

#[derive(Persist)]
#[persist(name = "hero")]
pub struct Hero(pub PlayerId);

#[derive(Clone, Copy, Persist)]
#[persist(name = "projectile")]
pub struct Projectile {
    pub caster: PersistentId,
    pub heading: Heading,
    pub spell: Spell,
    pub tiles_left: u32,
}

/// Where a creature died, and a new one will rise.
#[derive(Persist)]
#[persist(name = "grave")]
pub struct Grave {
    pub ticks_left: u32,
}
