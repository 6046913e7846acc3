//! A strip of ground with huts on it. A region is four cells, and starts with one hut.

use std::cell::Cell;
use std::sync::LazyLock;

use hecs::{Entity, World};
use tickback::editing::{EditId, Generation, Rules, Seed, Site};
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;

use crate::game::Rng;

pub const CELLS: i32 = 4;
pub const SEED: Seed = Seed(11);
/// The world's regions are those nearer to 0 than this.
pub const EDGE: i32 = 1_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Persist)]
pub struct Ground {
    pub x: i32,
    pub height: i32,
}

#[derive(Debug, Clone, PartialEq, Persist)]
pub struct Hut {
    pub x: i32,
}

#[derive(Debug, Clone, PartialEq, Persist)]
pub struct Sign(pub String);

#[derive(Debug, Clone, PartialEq, Persist)]
pub enum Edit {
    Raise {
        x: i32,
        radius: u16,
        by: i32,
    },
    /// To the height at `x`, so it carries a fault from one region to the next.
    Flatten {
        x: i32,
        radius: u16,
    },
    Build {
        x: i32,
    },
    /// `hut` is `None` for whichever stands there.
    Move {
        hut: Option<PersistentId>,
        x: i32,
        to: i32,
    },
    Write {
        hut: Option<PersistentId>,
        x: i32,
        text: String,
    },
    Demolish {
        x: i32,
    },
    /// Moves a hut without declaring where to.
    Smuggle {
        x: i32,
        to: i32,
    },
}

#[derive(Debug, Clone, PartialEq, Persist)]
pub enum Refusal {
    Occupied,
    NoSuchHut,
    Forbidden(String),
}

#[derive(Default)]
pub struct Village {
    /// Added to the generated heights of odd regions.
    pub generator_fault: i32,
    /// One in so many edits is forbidden.
    pub censor: Option<(Rng, usize)>,
    pub censors_reason: String,
    /// How many entities `apply` has been given.
    pub entities_seen: Cell<usize>,
}

pub fn store() -> Store {
    static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
        let builder = Schema::builder().component::<Ground>().component::<Hut>();
        builder.component::<Sign>().build().unwrap()
    });
    Store::new(SCHEMA.clone(), WorldId(1))
}

pub fn region_at(x: i32) -> i32 {
    x.div_euclid(CELLS)
}

pub fn first_height(seed: Seed, x: i32) -> i32 {
    Rng(seed.0 ^ x as u64).below(100) as i32
}

fn hut_at(site: &Site<'_, Village>, x: i32) -> Option<(PersistentId, Entity)> {
    let is_there = |entity| site.world().get::<&Hut>(entity).is_ok_and(|hut| hut.x == x);
    site.entities().iter().copied().find(|(_, entity)| is_there(*entity))
}

fn find(site: &Site<'_, Village>, hut: Option<PersistentId>, x: i32) -> Result<Entity, Refusal> {
    let found = hut_at(site, x).map(|(_, entity)| entity);
    found.filter(|_| hut.is_none_or(|id| site.entity(id) == found)).ok_or(Refusal::NoSuchHut)
}

fn shape(site: &Site<'_, Village>, x: i32, radius: u16, mut change: impl FnMut(&mut i32)) {
    for (_, entity) in site.entities() {
        if let Ok(mut ground) = site.world().get::<&mut Ground>(*entity)
            && ground.x.abs_diff(x) <= u32::from(radius)
        {
            change(&mut ground.height);
        }
    }
}

impl Rules for Village {
    type Backend = Hecs;
    type Region = i32;
    type Edit = Edit;
    type Effect = &'static str;
    type Refusal = Refusal;

    fn generate(&self, seed: Seed, region: i32, generation: &mut Generation<'_, Self>) {
        for x in region * CELLS..(region + 1) * CELLS {
            let height = first_height(seed, x) + self.generator_fault * (region & 1);
            generation.spawn((Ground { x, height },));
        }
        generation.spawn((Hut { x: region * CELLS },));
    }

    fn region_of(&self, world: &World, entity: Entity) -> Option<i32> {
        let ground = world.get::<&Ground>(entity).map(|ground| ground.x);
        ground.or_else(|_| world.get::<&Hut>(entity).map(|hut| hut.x)).ok().map(region_at)
    }

    fn touched(&self, edit: &Edit) -> impl Iterator<Item = i32> {
        let (x, radius, to) = match *edit {
            Edit::Raise { x, radius, .. } | Edit::Flatten { x, radius } => (x, radius.into(), None),
            Edit::Move { x, to, .. } => (x, 0, Some(region_at(to))),
            Edit::Build { x }
            | Edit::Write { x, .. }
            | Edit::Demolish { x }
            | Edit::Smuggle { x, .. } => (x, 0, None),
        };
        (region_at(x.saturating_sub(radius))..=region_at(x.saturating_add(radius))).chain(to)
    }

    fn apply(&self, edit: &Edit, site: &mut Site<'_, Self>) -> Result<(), Refusal> {
        assert!(site.entities().is_sorted_by_key(|(id, _)| *id));
        self.entities_seen.update(|seen| seen + site.entities().len());
        site.emit("thud");
        match *edit {
            Edit::Raise { x, radius, by } => {
                shape(site, x, radius, |height| *height = height.wrapping_add(by));
            }
            Edit::Flatten { x, radius } => {
                let mut level = 0;
                shape(site, x, 0, |height| level = *height);
                shape(site, x, radius, |height| *height = level);
            }
            Edit::Build { x } => {
                // Before the check, so that a refusal has something to take back.
                site.spawn((Hut { x },));
                hut_at(site, x).map_or(Ok(()), |_| Err(Refusal::Occupied))?;
            }
            Edit::Move { hut, x, to } => {
                let entity = find(site, hut, x)?;
                hut_at(site, to).map_or(Ok(()), |_| Err(Refusal::Occupied))?;
                site.world_mut().insert_one(entity, Hut { x: to }).unwrap();
            }
            Edit::Smuggle { x, to } => {
                let entity = find(site, None, x)?;
                site.world_mut().insert_one(entity, Hut { x: to }).unwrap();
            }
            Edit::Write { hut, x, ref text } => {
                let entity = find(site, hut, x)?;
                site.world_mut().insert_one(entity, Sign(text.clone())).unwrap();
            }
            Edit::Demolish { x } => {
                let (id, _) = hut_at(site, x).ok_or(Refusal::NoSuchHut)?;
                assert!(site.despawn(id));
            }
        }
        Ok(())
    }

    fn has_region(&self, region: i32) -> bool {
        (1 - EDGE..EDGE).contains(&region)
    }

    fn permit(&mut self, _: &World, _: EditId, _: &Edit) -> Result<(), Refusal> {
        let is_forbidden = self.censor.as_mut().is_some_and(|(rng, odds)| rng.below(*odds) == 0);
        if is_forbidden { Err(Refusal::Forbidden(self.censors_reason.clone())) } else { Ok(()) }
    }
}
