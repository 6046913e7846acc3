//! Recording, the size of replays, and seeking in a long one.

use std::cell::{LazyCell, RefCell};
use std::f32::consts::TAU;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hecs::World;
use tempfile::TempDir;
use tickback::Scope;
use tickback::prelude::*;
use tickback::replay::{Log, PlayOptions, Player, RecordOptions, Recorder};
use tickback_benches::timing::{Lines, ratio, time};
use tickback_benches::workloads::{
    Bench, ENTITIES, Kind, Position, Random, Rotation, SLOTS, schema,
};

const BUILD: &str = "benches";
const TICKS_PER_MINUTE: u64 = 60 * 60;

pub fn print(lines: &Lines) {
    let directory = LazyCell::new(|| TempDir::new().expect("there is a temporary directory"));
    let path = |name: &str| directory.path().join(name);
    lines.print("record_vs_capture", || record_vs_capture(&path("record")));
    lines.print("record_steady_allocations", || steady_allocations(&path("record")));
    lines.print("replay_bytes_vs_snapshots", || bytes_vs_snapshots(&path("size")));
    lines.print("performer_outcome_kb_per_minute", || performer_kb(&path("performer"), false));
    lines.print("performer_driver_kb_per_minute", || performer_kb(&path("performer"), true));

    let long = LazyCell::new(|| record_long([path("6 minutes"), path("hour")]));
    lines.print("seek_hour_vs_6_minutes", || {
        let [(short, short_ticks), (hour, hour_ticks)] = &*long;
        let (mut in_hour, mut in_short) = (seeker(hour, *hour_ticks), seeker(short, *short_ticks));
        ratio(7, 11, &mut in_hour, &mut in_short)
    });
    lines.print("seek_hour_peak_mb", || {
        let mut seek = seeker(&long[1].0, long[1].1);
        let peaks = (0..10).map(|_| tickback_allocations::peak_bytes(|| _ = seek()));
        peaks.max().unwrap_or(0) as f64 / 1e6
    });
}

fn recorder(path: &Path, store: &Store, options: RecordOptions) -> Recorder {
    Recorder::create(path, store, options).expect("the file can be written")
}

fn record(recorder: &mut Recorder, bench: &mut Bench) -> Duration {
    let tick = recorder.end().map_or(Tick(0), |end| end.tick().next());
    time(|| recorder.record_outcome(tick, &mut bench.store, &bench.world).expect("it is recorded"))
}

fn file_bytes(path: &Path) -> f64 {
    std::fs::metadata(path).expect("it was written").len() as f64
}

/// Both sides run in frames, as in a game: 1% moves, the call is timed, and the rest of the frame is
/// idle. With no frames, this would time the writer thread, for which the recorder would wait.
fn record_vs_capture(path: &Path) -> f64 {
    let bench = RefCell::new(Bench::new(Kind::Standard, ENTITIES));
    let mut recorder = recorder(path, &bench.borrow().store, RecordOptions::new(BUILD));
    let frame = |call: &mut dyn FnMut(&mut Bench) -> Duration| {
        std::thread::sleep(Duration::from_millis(1));
        bench.borrow_mut().move_some(1);
        call(&mut bench.borrow_mut())
    };
    ratio(
        9,
        4 * SLOTS,
        || frame(&mut |bench| record(&mut recorder, bench)),
        || frame(&mut Bench::capture),
    )
}

/// On the game's thread, over 600 ticks with spawns, despawns and two checkpoints.
fn steady_allocations(path: &Path) -> u64 {
    let mut bench = Bench::new(Kind::Standard, ENTITIES);
    let bound = bench.store.size_bound(&bench.world).with_spare_entities(ENTITIES / 10);
    let mut recorder = recorder(path, &bench.store, RecordOptions::new(BUILD).with_bound(bound));
    let mut tick = |_| {
        bench.churn(1);
        tickback_allocations::count(|| _ = record(&mut recorder, &mut bench))
    };
    (0..60).for_each(|warming| _ = tick(warming));
    (0..600).map(tick).sum()
}

fn bytes_vs_snapshots(path: &Path) -> f64 {
    let mut bench = Bench::new(Kind::Standard, ENTITIES);
    let mut recorder =
        recorder(path, &bench.store, RecordOptions::new(BUILD).with_checkpoint_interval(300));
    for _ in 0..900 {
        bench.move_some(1);
        record(&mut recorder, &mut bench);
    }
    recorder.finish().expect("it is written");
    file_bytes(path) / (900 * bench.newest().byte_len()) as f64
}

/// A minute of 16 parts at 30 Hz, or of the 3 that drive the others. Every number changes on every
/// tick, as the sum of a slow sway and a quicker gesture of up to 1.5 Hz.
fn performer_kb(path: &Path, only_drivers: bool) -> f64 {
    let (mut store, mut world) = (Store::new(schema(Kind::Standard), WorldId(1)), World::new());
    let parts =
        [(); 16].map(|()| store.spawn(&mut world, (Position([0.0; 3]), Rotation([0.0; 4]))));
    let mut options = RecordOptions::new(BUILD);
    if only_drivers {
        options = options.with_scope(Scope::entities(parts[..3].iter().copied()));
    }
    let mut recorder = recorder(path, &store, options);
    for tick in 0..30 * 60 {
        // The same seed on every tick gives each number the same waves.
        let (seconds, mut random) = (tick as f32 / 30.0, Random(1));
        let mut wave = || {
            let [sway, gesture, phase] = random.floats().map(|number| number / 1024.0);
            let angle = |hertz: f32| TAU * (hertz * seconds + phase);
            0.5 * angle(0.05 + 0.25 * sway).sin() + 0.15 * angle(0.5 + gesture).sin()
        };
        for (position, rotation) in world.query_mut::<(&mut Position, &mut Rotation)>() {
            position.0 = [wave(), 1.0 + wave(), wave()];
            let turn = [wave(), wave(), wave(), 1.0];
            let length = turn.iter().map(|part| part * part).sum::<f32>().sqrt();
            rotation.0 = turn.map(|part| part / length);
        }
        recorder.record_outcome(Tick(tick), &mut store, &world).expect("it is recorded");
    }
    let audit = recorder.finish().expect("it is written").verify(|_, _| ()).expect("it is read");
    assert!(audit.is_sound() && audit.outcomes == 30 * 60, "every state has its recorded hash");
    file_bytes(path) / 1000.0
}

/// Six minutes and an hour of 1,000 entities, of which 1% move on each tick.
fn record_long([short, hour]: [PathBuf; 2]) -> [(PathBuf, u64); 2] {
    [(short, 6 * TICKS_PER_MINUTE), (hour, 60 * TICKS_PER_MINUTE)].map(|(path, ticks)| {
        let mut bench = Bench::new(Kind::Standard, 1_000);
        let mut recorder = recorder(&path, &bench.store, RecordOptions::new(BUILD).threadless());
        for _ in 0..ticks {
            bench.move_some(1);
            record(&mut recorder, &mut bench);
        }
        recorder.finish().expect("it is written");
        (path, ticks)
    })
}

/// Opens the file and seeks a fresh world to a random tick. Both files get the same distances from a
/// checkpoint, since that decides what a seek costs.
fn seeker(path: &Path, ticks: u64) -> impl FnMut() -> Duration {
    let mut random = Random(2);
    move || {
        let tick = Tick((300 * random.below(ticks as usize / 300) + random.below(300)) as u64);
        let (mut store, mut world) = (Store::new(schema(Kind::Standard), WorldId(1)), World::new());
        time(|| {
            let log = Log::open(path).expect("it opens");
            let mut player =
                Player::new(&log, &store, PlayOptions::new(BUILD)).expect("it is ours");
            player.seek(&mut store, &mut world, tick, TransientPolicy::Keep).expect("it is there")
        })
    }
}
