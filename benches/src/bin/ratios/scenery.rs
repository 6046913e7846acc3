//! Worlds of which most stands still: their frames, memory, recording and seeking.

use std::path::Path;
use std::time::Duration;

use hecs::World;
use tempfile::TempDir;
use tickback::prelude::*;
use tickback::replay::{Log, PlayOptions, Player, RecordOptions, Recorder};
use tickback::{Fork, SizeBound};
use tickback_allocations::live_bytes;
use tickback_benches::live::{Frames, MemcpyFrames, Scene};
use tickback_benches::live_hecs::HecsGame;
use tickback_benches::timing::{Lines, ratio, time};
use tickback_benches::workloads::{Position, Random, Velocity, advance};

const BUILD: &str = "benches";
const CHECKPOINT_TICKS: u64 = 300;
const FIVE_MINUTES: u64 = 5 * 60 * 60;

fn declared(scene: Scene) -> Frames<HecsGame> {
    Frames::new(HecsGame::declared(scene), scene)
}

fn frame_vs_actors(mut frames: Frames<HecsGame>) -> f64 {
    let mut actors = HecsGame::frames(Scene::ACTORS);
    ratio(41, 10, || frames.frame(), || actors.frame())
}

/// The slots, and the pieces that the store keeps for them, used or spare.
fn arena_in_snapshots() -> f64 {
    let mut frames = Frames::unprepared(HecsGame::new(Scene::SCENERY).sharing(), Scene::SCENERY);
    // A bound that covers no wall prepares all else that a restore needs, which is not the arena's.
    let HecsGame { store, world, .. } = &mut frames.game;
    store.warm_up(world, SizeBound::for_capacity(store.schema(), Scene::SCENERY.entities / 10));
    let before = live_bytes();
    frames.prepare();
    (0..20).for_each(|_| _ = frames.frame());
    (live_bytes() - before) as f64 / frames.game.snapshot_bytes() as f64
}

/// Records outcomes on the calling thread, so the time is that of the game and the writer together.
/// Each call plays the ticks from one checkpoint to the next.
fn recording(mut frames: Frames<HecsGame>, path: &Path) -> impl FnMut() -> Duration + use<> {
    let options = RecordOptions::new(BUILD).threadless();
    let mut recorder = Recorder::create(path, &frames.game.store, options).expect("it is writable");
    move || {
        let tick = |_| {
            let tick = frames.step();
            let HecsGame { store, world, .. } = &mut frames.game;
            time(|| recorder.record_outcome(tick, store, world).expect("it is recorded"))
        };
        (0..CHECKPOINT_TICKS).map(tick).sum()
    }
}

/// The replay stays open, and one world goes from tick to tick, as under a timeline.
fn grid_seek_vs_restore(path: &Path) -> f64 {
    let mut record = recording(HecsGame::frames(Scene::GRID), path);
    (0..FIVE_MINUTES / CHECKPOINT_TICKS).for_each(|_| _ = record());
    drop(record);
    let (log, mut random) = (Log::open(path).expect("it opens"), Random(2));
    let HecsGame { mut store, mut world, .. } = HecsGame::new(Scene::GRID);
    let mut player = Player::new(&log, &store, PlayOptions::new(BUILD)).expect("it is ours");
    let first = log.start().expect("it is not empty").tick();
    let seek = || {
        let tick = first + random.below(FIVE_MINUTES as usize) as u64;
        time(|| player.seek(&mut store, &mut world, tick, TransientPolicy::Keep).expect("it is in"))
    };
    // Two states that share nothing, as those from a file.
    let mut frames = HecsGame::frames(Scene::GRID);
    let mut states = [(); 2].map(|()| {
        frames.step();
        frames.game.store.capture(&frames.game.world).expect("it is sound")
    });
    let HecsGame { mut store, mut world, .. } = HecsGame::new(Scene::GRID);
    let restore = || {
        states.reverse();
        time(|| {
            _ = store.restore(&mut world, &states[0], TransientPolicy::Keep).expect("it is ours")
        })
    };
    ratio(9, 21, seek, restore)
}

/// Each reset undoes eight ticks in which the actors move and one wall changes.
fn fork_resets(scene: Scene) -> impl FnMut() -> Duration {
    let mut frames = declared(scene);
    let origin = frames.game.store.capture(&frames.game.world).expect("it is sound");
    let mut fork = Fork::new(&frames.game.store, World::new(), &origin).expect("it is ours");
    let (ids, mut random) = (Vec::from_iter(origin.ids()), Random(3));
    move || {
        let (store, world) = fork.parts_mut();
        for _ in 0..8 {
            world.query_mut::<(&mut Position, &Velocity)>().into_iter().for_each(advance);
            let entity =
                store.entity_to_change(world, ids[random.below(ids.len())]).expect("it is alive");
            world.get::<&mut Position>(entity).expect("all have one").0 = random.floats();
        }
        time(|| fork.reset().expect("it is ours"))
    }
}

pub fn print(lines: &Lines) {
    lines.print("scenery_frame_vs_memcpy", || {
        let mut frames = HecsGame::frames(Scene::SCENERY);
        let mut memcpy = MemcpyFrames::new(frames.game.snapshot_bytes());
        ratio(21, 10, || frames.frame(), || memcpy.frame())
    });
    lines.print("declared_scenery_frame_vs_actors", || frame_vs_actors(declared(Scene::SCENERY)));
    lines.print("paged_grid_frame_vs_actors", || frame_vs_actors(HecsGame::frames(Scene::GRID)));
    lines.print("scenery_arena_in_snapshots", arena_in_snapshots);
    lines.print("declared_scenery_reset_vs_actors", || {
        ratio(41, 10, fork_resets(Scene::SCENERY), fork_resets(Scene::ACTORS))
    });
    let directory = || TempDir::new().expect("there is a temporary directory");
    for (name, scene) in [("declared_scenery", Scene::SCENERY), ("paged_grid", Scene::GRID)] {
        lines.print(&format!("{name}_record_vs_actors"), || {
            let directory = directory();
            let path = |name: &str| directory.path().join(name);
            let actors = recording(HecsGame::frames(Scene::ACTORS), &path("actors"));
            ratio(11, 1, recording(declared(scene), &path("subject")), actors)
        });
    }
    lines.print("grid_seek_vs_restore", || grid_seek_vs_restore(&directory().path().join("grid")));
}
