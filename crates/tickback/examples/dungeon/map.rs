//! The rock: four million stones, of which spells break a few on every tick.

use tickback::Paged;
use tickback::prelude::*;

use crate::dice::Dice;
use crate::state::Position;

const STONES_PER_TILE: usize = 64;
const TILES_PER_PILLAR: u32 = 24;
const BROKEN: u8 = 0;

/// The kind of each stone, tile by tile. A snapshot copies only the pages that have changed.
#[derive(Persist)]
#[persist(name = "map")]
pub struct Map(Paged<u8>);

impl Map {
    pub fn random(dice: &mut Dice) -> Self {
        let mut stones = vec![BROKEN; Position::TILES * STONES_PER_TILE];
        for tile in stones.chunks_mut(STONES_PER_TILE) {
            if dice.one_in(TILES_PER_PILLAR) {
                tile.fill_with(|| 1 + dice.roll(4) as u8);
            }
        }
        Self(stones.into())
    }

    /// Breaks one stone of the tile, and says whether there was one. Reading notes no page.
    pub fn chip(&mut self, at: Position) -> bool {
        let first = at.tile() * STONES_PER_TILE;
        let whole = (first..first + STONES_PER_TILE).find(|stone| self.0[*stone] != BROKEN);
        whole.inspect(|stone| self.0[*stone] = BROKEN).is_some()
    }

    pub fn whole_stones(&self) -> usize {
        self.0.iter().filter(|stone| **stone != BROKEN).count()
    }
}
