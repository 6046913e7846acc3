//! The live frame's time, memory and allocations.

use std::cell::{LazyCell, RefCell};

use tickback::prelude::*;
use tickback_allocations::{count, live_bytes};
use tickback_benches::live::{Frames, Game, MemcpyFrames, Scene};
use tickback_benches::live_hecs::{HecsGame, Reference};
use tickback_benches::timing::{Lines, percentile, ratio, ratios, time};
use tickback_benches::workloads::{Position, Velocity, advance};

/// The status world's first frames, in which hundreds of component sets appear, in batches.
const STATUS_FRAMES: (usize, usize) = (30, 10);

fn steady_frame(scene: Scene) -> f64 {
    let mut frames = HecsGame::frames(scene);
    let mut memcpy = MemcpyFrames::new(frames.game.snapshot_bytes());
    ratio(41, 10, || frames.frame(), || memcpy.frame())
}

/// The baseline is the size of the first snapshot, so a directory that grows counts against us.
fn status_frames(mut frames: Frames<HecsGame>) -> Vec<f64> {
    let mut memcpy = MemcpyFrames::new(frames.game.snapshot_bytes());
    ratios(STATUS_FRAMES.0, STATUS_FRAMES.1, || frames.frame(), || memcpy.frame())
}

fn memory_in_snapshots(scene: Scene) -> f64 {
    let before = live_bytes();
    let mut frames = HecsGame::frames(scene);
    (0..20).for_each(|_| _ = frames.frame());
    (live_bytes() - before) as f64 / frames.game.snapshot_bytes() as f64
}

/// Of the restores and the captures, as with the time.
fn allocations_per_frame(mut frames: Frames<HecsGame>) -> f64 {
    let played = STATUS_FRAMES.0 * STATUS_FRAMES.1;
    (0..played).map(|_| frames.measure(|work| count(work))).sum::<u64>() as f64 / played as f64
}

/// The first query of each tick, which also pays for catching up with the tick before.
fn by_id_query(mut frames: Frames<HecsGame>) -> f64 {
    (0..STATUS_FRAMES.0 * STATUS_FRAMES.1 / 2).for_each(|_| _ = frames.frame());
    let frames = RefCell::new(frames);
    let after_a_tick = |query: fn(&mut HecsGame)| {
        let frames = &mut *frames.borrow_mut();
        frames.advance();
        time(|| query(&mut frames.game))
    };
    let by_id = |HecsGame { store, world, .. }: &mut HecsGame| {
        store.query_mut_by_id::<(&mut Position, &Velocity)>(world).for_each(advance);
    };
    // The list's changes are noted from its first use on, so it is kept up to date on both sides.
    let plain = || {
        let elapsed = after_a_tick(HecsGame::move_all);
        by_id(&mut frames.borrow_mut().game);
        elapsed
    };
    ratio(41, 10, || after_a_tick(by_id), plain)
}

pub fn print(lines: &Lines) {
    for (name, scene) in [("live", Scene::LIVE), ("busy", Scene::BUSY), ("small", Scene::SMALL)] {
        lines.print(&format!("{name}_frame_vs_memcpy"), || steady_frame(scene));
    }
    let status = LazyCell::new(|| status_frames(HecsGame::frames(Scene::STATUS)));
    lines.print("status_frame_vs_memcpy", || percentile(status.clone(), 50));
    lines.print("status_p95_frame_vs_memcpy", || percentile(status.clone(), 95));
    let by_id = || Frames::new(HecsGame::new(Scene::STATUS).by_id(), Scene::STATUS);
    lines.print("status_by_id_frame_vs_memcpy", || percentile(status_frames(by_id()), 50));
    lines.print("status_by_id_allocations_per_frame", || allocations_per_frame(by_id()));
    lines.print("by_id_query_vs_plain", || by_id_query(by_id()));
    let aiming = |by| Frames::new(HecsGame::with_targets(Scene::LIVE, by), Scene::LIVE);
    lines.print("entity_field_frame_vs_id_field", || {
        let [mut handles, mut ids] = [Reference::Handle, Reference::Id].map(aiming);
        ratio(41, 10, || handles.frame(), || ids.frame())
    });
    lines.print("entity_field_allocations_per_frame", || {
        allocations_per_frame(aiming(Reference::Handle))
    });
    lines.print("live_memory_in_snapshots", || memory_in_snapshots(Scene::LIVE));
    lines.print("status_memory_in_snapshots", || memory_in_snapshots(Scene::STATUS));
    lines.print("busy_allocations_per_frame", || {
        allocations_per_frame(HecsGame::frames(Scene::BUSY))
    });
    lines.print("status_allocations_per_frame", || {
        allocations_per_frame(HecsGame::frames(Scene::STATUS))
    });
}
