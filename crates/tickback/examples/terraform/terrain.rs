//! The game: chunks of seeded hills, and three brushes.

use hecs::{Entity, World};
use tickback::editing::{EditId, Generation, PlayerId, Rules, Seed, Site};
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;

/// Cells along the side of a chunk.
pub const CHUNK: i32 = 32;
/// Chunks along the side of the world.
pub const CHUNKS: i32 = 12;
pub const SIDE: i32 = CHUNK * CHUNKS;
/// Only the host may edit around this cell.
pub const RESERVE: [i32; 2] = [250, 140];
const RESERVE_RADIUS: i32 = 36;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Persist)]
#[persist(name = "chunk")]
pub struct Chunk {
    pub x: i16,
    pub y: i16,
}

impl Chunk {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..CHUNKS as i16).flat_map(|y| (0..CHUNKS as i16).map(move |x| Self { x, y }))
    }

    /// The world's coordinates of each cell, in the order of [`Heights`].
    pub fn cells(self) -> impl Iterator<Item = [i32; 2]> {
        let [left, top] = [self.x, self.y].map(|chunk| i32::from(chunk) * CHUNK);
        (top..top + CHUNK).flat_map(move |y| (left..left + CHUNK).map(move |x| [x, y]))
    }
}

#[derive(Clone, Persist)]
#[persist(name = "heights")]
pub struct Heights(pub [i16; (CHUNK * CHUNK) as usize]);

#[derive(Debug, Clone, Copy, Persist)]
pub enum Tool {
    Raise,
    Lower,
    /// To the height in the middle, so the result depends on the order of edits.
    Flatten,
}

#[derive(Debug, Clone, Copy, Persist)]
pub struct Brush {
    pub tool: Tool,
    pub centre: [i16; 2],
    pub radius: u8,
}

impl Brush {
    /// Changes those cells of `chunks` that lie under the brush. Integers keep all peers alike.
    pub fn paint(&self, world: &World, chunks: impl Iterator<Item = Entity> + Clone) {
        let (centre, reach) = (self.centre.map(i32::from), i32::from(self.radius).pow(2));
        let for_each_cell = |visit: &mut dyn FnMut(i32, &mut i16)| {
            for entity in chunks.clone() {
                let mut query = world.query_one::<(&Chunk, &mut Heights)>(entity);
                let Ok((chunk, heights)) = query.get() else { continue };
                for (cell, height) in chunk.cells().zip(&mut heights.0) {
                    visit(squared_distance(cell, centre), height);
                }
            }
        };
        let mut level = 0;
        for_each_cell(&mut |distance, height| level = if distance == 0 { *height } else { level });
        for_each_cell(&mut |distance, height| {
            if distance < reach {
                let closeness = 256 - 256 * distance / reach;
                let mound = (closeness * closeness / 512) as i16;
                *height = match self.tool {
                    Tool::Raise => height.saturating_add(mound),
                    Tool::Lower => height.saturating_sub(mound),
                    Tool::Flatten => level,
                };
            }
        });
    }
}

fn squared_distance(a: [i32; 2], b: [i32; 2]) -> i32 {
    (a[0] - b[0]).saturating_pow(2).saturating_add((a[1] - b[1]).saturating_pow(2))
}

#[derive(Debug, Persist)]
pub struct Protected;

#[derive(Default)]
pub struct Terrain {
    /// On the host, the edits in their order. `apply` refuses none that `permit` lets through.
    pub log: Vec<Brush>,
}

impl Rules for Terrain {
    type Backend = Hecs;
    type Region = Chunk;
    type Edit = Brush;
    type Effect = Tool;
    type Refusal = Protected;

    fn generate(&self, seed: Seed, chunk: Chunk, generation: &mut Generation<'_, Self>) {
        let mut heights = Heights([0; _]);
        for (cell, height) in chunk.cells().zip(&mut heights.0) {
            *height = [96, 40, 16, 6].map(|scale| hills(seed, cell, scale)).iter().sum();
        }
        generation.spawn((chunk, heights));
    }

    fn region_of(&self, world: &World, entity: Entity) -> Option<Chunk> {
        world.get::<&Chunk>(entity).ok().map(|chunk| *chunk)
    }

    fn touched(&self, brush: &Brush) -> impl Iterator<Item = Chunk> {
        let [columns, rows] = brush.centre.map(|centre| {
            let chunk = |offset: i32| (i32::from(centre) + offset).div_euclid(CHUNK) as i16;
            chunk(-i32::from(brush.radius))..=chunk(brush.radius.into())
        });
        let chunks = rows.flat_map(move |y| columns.clone().map(move |x| Chunk { x, y }));
        chunks.filter(|chunk| self.has_region(*chunk))
    }

    fn apply(&self, brush: &Brush, site: &mut Site<'_, Self>) -> Result<(), Protected> {
        brush.paint(site.world(), site.entities().iter().map(|(_, entity)| *entity));
        site.emit(brush.tool);
        Ok(())
    }

    fn has_region(&self, chunk: Chunk) -> bool {
        [chunk.x, chunk.y].iter().all(|chunk| (0..CHUNKS as i16).contains(chunk))
    }

    fn permit(&mut self, _: &World, id: EditId, brush: &Brush) -> Result<(), Protected> {
        let distance = squared_distance(brush.centre.map(i32::from), RESERVE);
        if distance < RESERVE_RADIUS.pow(2) && id.author() != PlayerId::HOST {
            return Err(Protected);
        }
        self.log.push(*brush);
        Ok(())
    }
}

/// One of many unrelated numbers below `end`.
pub fn random(key: impl AsRef<[u8]>, index: u64, end: i32) -> i32 {
    (PersistentId::derived(key, index).to_bits() % end as u64) as i32
}

/// Smoothly interpolated random heights, `scale` cells apart.
fn hills(seed: Seed, cell: [i32; 2], scale: i32) -> i16 {
    let corner = |right: i32, down: i32| {
        let index = (cell[0] / scale + right) << 20 | (cell[1] / scale + down) << 8 | scale;
        random(seed.0.to_le_bytes(), index as u64, scale * 8)
    };
    let blend = |from: i32, to: i32, position: i32| {
        let step = position % scale * 64 / scale;
        from + (to - from) * (step * step * (192 - 2 * step)) / 64i32.pow(3)
    };
    let [top, bottom] = [0, 1].map(|down| blend(corner(0, down), corner(1, down), cell[0]));
    blend(top, bottom, cell[1]) as i16
}
