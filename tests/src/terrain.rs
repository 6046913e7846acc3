//! A world with paged values at every depth. The fixtures of version 2 hold it.

use std::path::Path;

use hecs::World;
use tickback::Paged;
use tickback::prelude::*;
use tickback::replay::{RecordOptions, Recorder};

use crate::scenery::Dice;

#[derive(Debug, Clone, Copy, PartialEq, Persist)]
pub struct Voxel {
    pub is_solid: bool,
    pub light: u16,
}

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(name = "chunk")]
pub struct Chunk(pub Paged<Voxel>);

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(name = "terrain")]
pub struct Terrain {
    pub name: String,
    pub tiles: Paged<u8>,
    pub layers: Vec<Option<Paged<u32>>>,
}

pub fn schema() -> Schema {
    Schema::builder().component::<Chunk>().resource::<Terrain>().build().unwrap()
}

fn chunk(len: usize) -> Chunk {
    Chunk((0..len).map(|at| Voxel { is_solid: at % 3 == 0, light: (at % 7) as u16 }).collect())
}

pub fn new_terrain(tiles: usize) -> (Store, World) {
    let (mut store, mut world) = (Store::new(schema(), WorldId(2)), World::new());
    [0, 5, 342, 900].into_iter().for_each(|len| _ = store.spawn(&mut world, (chunk(len),)));
    let layers = vec![None, Some((0..300).collect()), Some((0..256).collect())];
    let tiles = (0..tiles).map(|at| (at % 251) as u8).collect();
    store.insert_resource(Terrain { name: "cave".into(), tiles, layers }).unwrap();
    (store, world)
}

/// One tick. It depends on nothing but the state and the seed.
pub fn step(store: &mut Store, world: &mut World, seed: u64) {
    let dice = &mut Dice(seed);
    for _ in 0..dice.below(5) {
        let mut ids: Vec<_> = world.query_mut::<&PersistentId>().into_iter().copied().collect();
        ids.sort_unstable();
        let (id, value) = (ids[dice.below(ids.len())], dice.below(200) as u8);
        match dice.below(10) {
            0 if ids.len() > 2 => assert!(store.despawn(world, id)),
            0 | 1 => _ = store.spawn(world, (chunk(dice.below(1200)),)),
            2 => {
                let entity = store.entity(world, id).unwrap();
                let voxels = &mut world.get::<&mut Chunk>(entity).unwrap().0;
                match voxels.get_mut(dice.below(900)) {
                    Some(voxel) => voxel.light += 1,
                    None => voxels.push(Voxel { is_solid: true, light: value.into() }),
                }
            }
            _ => edit_terrain(&mut store.resource_mut().unwrap(), dice, value),
        }
    }
}

fn edit_terrain(Terrain { name, tiles, layers }: &mut Terrain, dice: &mut Dice, value: u8) {
    let at = dice.below(tiles.len());
    match dice.below(16) {
        0 => tiles.resize(1 + dice.below(70_000), value),
        1 => tiles.resize([1024, 1025, 8192, 8193, 65_536][dice.below(5)], value),
        2 => tiles.push(value),
        3 => {
            let end = tiles.len().min(at + 3000);
            tiles[at..end].fill(value);
        }
        4 => name.push('s'),
        5 => layers.rotate_left(1),
        6 => layers[0] = layers[1].clone(),
        7 => layers[2].get_or_insert_with(|| (0..999).collect())[at % 256] += 1,
        _ => tiles[at] = value,
    }
}

/// The states of the first 30 ticks.
pub fn states() -> Vec<Snapshot> {
    let (mut store, mut world) = new_terrain(3000);
    let state = |tick| {
        let state = store.capture(&world).unwrap();
        step(&mut store, &mut world, tick);
        state
    };
    (0..30).map(state).collect()
}

/// Records those states as outcomes, from the live world.
pub fn record(path: &Path) {
    let (mut store, mut world) = new_terrain(3000);
    let options = RecordOptions::new("fixture").with_checkpoint_interval(20);
    let mut recorder: Recorder = Recorder::create(path, &store, options).unwrap();
    for tick in 0..30 {
        recorder.record_outcome(Tick(tick), &mut store, &world).unwrap();
        step(&mut store, &mut world, tick);
    }
    recorder.finish().unwrap();
}
