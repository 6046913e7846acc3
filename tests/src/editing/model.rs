//! The village as two maps, with no ECS, regions or undo.

use std::collections::BTreeMap;
use std::ops::Range;

use hecs::World;
use tickback::PersistentId;
use tickback::editing::EditId;

use super::village::{CELLS, Edit, Ground, Hut, SEED, Sign, first_height, region_at};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Model {
    pub heights: BTreeMap<i32, i32>,
    /// The id and the sign of the hut in each cell that has one.
    pub huts: BTreeMap<i32, (PersistentId, Option<String>)>,
}

impl Model {
    pub fn generate(regions: Range<i32>) -> Self {
        let cells = regions.start * CELLS..regions.end * CELLS;
        let hut = |region: i32| {
            let key = [&b"r"[..], &region.to_le_bytes()].concat();
            (region * CELLS, (PersistentId::derived(key, CELLS as u64), None))
        };
        let heights = cells.map(|x| (x, first_height(SEED, x))).collect();
        Self { heights, huts: regions.map(hut).collect() }
    }

    pub fn read(world: &World) -> Self {
        let mut model = Self::default();
        for ground in &mut world.query::<&Ground>() {
            assert_eq!(model.heights.insert(ground.x, ground.height), None, "{ground:?} twice");
        }
        for (id, hut, sign) in &mut world.query::<(&PersistentId, &Hut, Option<&Sign>)>() {
            let entry = (*id, sign.map(|sign| sign.0.clone()));
            assert_eq!(model.huts.insert(hut.x, entry), None, "{hut:?} twice");
        }
        model
    }

    pub fn only(mut self, has_region: impl Fn(i32) -> bool) -> Self {
        self.heights.retain(|x, _| has_region(region_at(*x)));
        self.huts.retain(|x, _| has_region(region_at(*x)));
        self
    }

    /// Says whether the edit applies.
    pub fn apply(&mut self, id: EditId, edit: &Edit) -> bool {
        let around = |x: i32, radius: u16| x - i32::from(radius)..=x + i32::from(radius);
        let stands = |hut: Option<PersistentId>, x| {
            self.huts.get(&x).is_some_and(|(id, _)| hut.is_none_or(|hut| hut == *id))
        };
        match *edit {
            Edit::Raise { x, radius, by } => {
                self.heights.range_mut(around(x, radius)).for_each(|(_, height)| *height += by);
            }
            Edit::Flatten { x, radius } => {
                let level = self.heights[&x];
                self.heights.range_mut(around(x, radius)).for_each(|(_, height)| *height = level);
            }
            Edit::Build { x } if !stands(None, x) => _ = self.huts.insert(x, (id.spawned(0), None)),
            Edit::Move { hut, x, to } if stands(hut, x) && !stands(None, to) => {
                let hut = self.huts.remove(&x).unwrap();
                self.huts.insert(to, hut);
            }
            Edit::Write { hut, x, ref text } if stands(hut, x) => {
                self.huts.get_mut(&x).unwrap().1 = Some(text.clone());
            }
            Edit::Demolish { x } if stands(None, x) => _ = self.huts.remove(&x),
            _ => return false,
        }
        true
    }
}
