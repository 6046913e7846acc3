//! The live frame in each scene, and the standard world at every size, which keeps changing.
#![allow(missing_docs)]

use std::time::Duration;

use criterion::{
    BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use tickback_benches::live::{Frames, MemcpyFrames, Scene};
use tickback_benches::live_hecs::HecsGame;
use tickback_benches::timing::{Memcpy, time};
use tickback_benches::workloads::{Bench, Kind};

type Operation = fn(&mut Bench) -> Duration;

/// Without the tick, a large world would share all with its last snapshot, and only be compared.
fn after_tick(bench: &mut Bench, operation: Operation) -> Duration {
    bench.live_tick();
    operation(bench)
}

fn churn_restore<const PERCENT: usize>(bench: &mut Bench) -> Duration {
    bench.move_all();
    bench.churn(PERCENT);
    bench.restore_newest()
}

const OPERATIONS: [(&str, Operation); 7] = [
    ("capture", |bench| after_tick(bench, Bench::capture)),
    ("capture_and_hash", |bench| after_tick(bench, Bench::capture_and_hash)),
    ("hash", |bench| after_tick(bench, |bench| time(|| bench.hash()))),
    ("restore", |bench| after_tick(bench, Bench::restore_newest)),
    ("restore_churn_1", churn_restore::<1>),
    ("restore_churn_10", churn_restore::<10>),
    ("step", |bench| time(|| bench.step())),
];

fn standard_world(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("standard");
    group
        .sample_size(20)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    for entities in [1_000, 10_000, 100_000, 1_000_000] {
        let mut bench = Bench::new(Kind::Standard, entities);
        let mut memcpy = Memcpy::new(bench.raw_bytes());
        group.throughput(Throughput::Bytes(bench.raw_bytes() as u64));
        group.bench_function(BenchmarkId::new("memcpy", entities), |bencher| {
            bencher.iter_custom(|runs| (0..runs).map(|_| memcpy.save()).sum());
        });
        for (name, operation) in OPERATIONS {
            group.bench_function(BenchmarkId::new(name, entities), |bencher| {
                // An earlier operation may have left the newest snapshot far behind.
                bench.capture();
                bencher.iter_custom(|runs| (0..runs).map(|_| operation(&mut bench)).sum());
            });
        }
    }
    group.finish();
}

/// The status world changes as it ages, so it starts anew after this many frames.
const FRAMES: u64 = 300;

fn live_frame(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("live_frame");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for (name, scene) in [
        ("live", Scene::LIVE),
        ("busy", Scene::BUSY),
        ("small", Scene::SMALL),
        ("status", Scene::STATUS),
        ("status_by_id", Scene::STATUS),
    ] {
        let start = || match HecsGame::new(scene) {
            game if name.ends_with("by_id") => Frames::new(game.by_id(), scene),
            game => Frames::new(game, scene),
        };
        let (mut frames, mut played) = (start(), 0);
        let mut memcpy = MemcpyFrames::new(frames.game.snapshot_bytes());
        group.bench_function(BenchmarkId::new("memcpy", name), |bencher| {
            bencher.iter_custom(|runs| (0..runs).map(|_| memcpy.frame()).sum());
        });
        let mut frame = || {
            played += 1;
            if played % FRAMES == 0 {
                frames = start();
            }
            frames.frame()
        };
        group.bench_function(BenchmarkId::new("tickback", name), |bencher| {
            bencher.iter_custom(|runs| (0..runs).map(|_| frame()).sum());
        });
    }
    group.finish();
}

criterion_group!(benches, live_frame, standard_world);
criterion_main!(benches);
