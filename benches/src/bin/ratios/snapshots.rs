//! Capture, restore, hash, validation and deltas.

use std::time::Duration;

use tickback::__private::{HashKernel, state_hash_by};
use tickback::StateHash;
use tickback::{SnapshotBuffer, UntrustedSnapshot};
use tickback_allocations::count;
use tickback_benches::timing::{Lines, Memcpy, ratio, time};
use tickback_benches::workloads::{
    Bench, ENTITIES, Items, Kind, Name, SLOTS, STANDARD_BYTES_PER_ENTITY,
};
use twox_hash::XxHash3_64;

const MILLION: usize = 1_000_000;

fn against_memcpy(
    kind: Kind,
    entities: usize,
    subject: fn(&mut Bench) -> Duration,
    baseline: fn(&mut Memcpy) -> Duration,
) -> f64 {
    let mut bench = Bench::new(kind, entities);
    let mut memcpy = Memcpy::new(bench.raw_bytes());
    if entities < MILLION {
        return ratio(41, 4 * SLOTS, || subject(&mut bench), || baseline(&mut memcpy));
    }
    // Tables this large would be shared if they stood still.
    let mut moved = |call: fn(&mut Bench) -> Duration| {
        bench.move_all();
        call(&mut bench)
    };
    (0..SLOTS).for_each(|_| _ = moved(Bench::capture));
    ratio(5, SLOTS, || moved(subject), || baseline(&mut memcpy))
}

/// A slot keeps id columns that have not changed. Here they all have, and the id map has work too.
fn churn_capture(bench: &mut Bench) -> Duration {
    bench.churn(1);
    bench.capture()
}

fn churn_restore(bench: &mut Bench) -> Duration {
    bench.churn(1);
    bench.restore()
}

pub fn print(lines: &Lines) {
    for (prefix, kind) in [
        ("", Kind::Standard),
        ("mixed_", Kind::Mixed),
        ("heap_", Kind::Heap),
        ("fragmented_", Kind::Fragmented),
    ] {
        lines.print(&format!("{prefix}capture_vs_memcpy"), || {
            against_memcpy(kind, ENTITIES, Bench::capture, Memcpy::save)
        });
        lines.print(&format!("{prefix}restore_vs_memcpy"), || {
            against_memcpy(kind, ENTITIES, Bench::restore, Memcpy::load)
        });
    }
    lines.print("capture_mut_vs_memcpy", || {
        against_memcpy(Kind::Standard, ENTITIES, Bench::capture_mut, Memcpy::save)
    });
    lines.print("fragmented_capture_mut_vs_memcpy", || {
        against_memcpy(Kind::Fragmented, ENTITIES, Bench::capture_mut, Memcpy::save)
    });
    let standard = |entities, subject, baseline| {
        move || against_memcpy(Kind::Standard, entities, subject, baseline)
    };
    lines.print("capture_1m_vs_memcpy", standard(MILLION, Bench::capture, Memcpy::save));
    lines.print("churn_capture_vs_memcpy", standard(ENTITIES, churn_capture, Memcpy::save));
    lines.print("churn_restore_vs_memcpy", standard(ENTITIES, churn_restore, Memcpy::load));
    lines.print("churn_restore_1m_vs_memcpy", standard(MILLION, churn_restore, Memcpy::load));
    lines.print(
        "capture_and_hash_vs_memcpy",
        standard(ENTITIES, Bench::capture_and_hash, Memcpy::save),
    );

    let bench = || Bench::new(Kind::Standard, ENTITIES);
    let raw_bytes = ENTITIES * STANDARD_BYTES_PER_ENTITY;
    let hash_vs_xxh3 = |hash: &dyn Fn(&mut Bench) -> StateHash| {
        let (mut bench, bytes) = (bench(), vec![1; raw_bytes]);
        ratio(
            41,
            32,
            || time(|| hash(&mut bench)),
            || time(|| XxHash3_64::oneshot(std::hint::black_box(&bytes))),
        )
    };
    lines.print("hash_vs_xxh3", || hash_vs_xxh3(&Bench::hash));
    for kernel in HashKernel::available() {
        lines.print(&format!("hash_{}_vs_xxh3", kernel.name()), || {
            hash_vs_xxh3(&|bench| {
                state_hash_by(kernel, &mut bench.store, &bench.world).expect("nothing is opaque")
            })
        });
    }
    lines.print("validate_vs_memcpy", || {
        let (bench, mut memcpy) = (bench(), Memcpy::new(raw_bytes));
        let (bytes, mut buffers) =
            (bench.newest().to_bytes(), [(); SLOTS].map(|()| SnapshotBuffer::new()));
        let validate = || {
            buffers.rotate_left(1);
            time(|| {
                UntrustedSnapshot::new(&bytes)
                    .validate_into(bench.store.schema(), &mut buffers[0])
                    .expect("it is sound")
                    .byte_len()
            })
        };
        ratio(41, 32, validate, || memcpy.save())
    });
    lines.print("snapshot_bytes_vs_raw", || bench().newest().byte_len() as f64 / raw_bytes as f64);
    lines.print("delta_bytes_vs_snapshot", || {
        let mut bench = bench();
        let base = bench.newest().clone();
        bench.move_some(1);
        bench.capture();
        bench.newest().delta_from(&base).expect("one schema").len() as f64 / base.byte_len() as f64
    });

    // The game's own first spawns and queries allocate in hecs, so each count starts after one round.
    lines.print("steady_allocations", || {
        let mut bench = bench();
        bench.churn(1);
        count(|| (0..1000).for_each(|_| _ = bench.rollback_frame(true)))
    });
    lines.print("step_steady_allocations", || {
        let mut bench = bench();
        bench.step();
        count(|| (0..1000).for_each(|_| _ = bench.step()))
    });
    lines.print("heap_steady_allocations", heap_allocations);
}

/// Counts all but the game's own edits and spawns, which make new strings and lists.
fn heap_allocations() -> u64 {
    let mut bench = Bench::new(Kind::Heap, ENTITIES);
    let frame = |frame: usize| {
        for (name, items) in bench.world.query_mut::<(&mut Name, &mut Items)>() {
            name.0.truncate(frame % 24);
            name.0.push('x');
            items.0.truncate(frame % 8);
            items.0.push(frame as u32);
        }
        let mut parked = 0;
        let parking = count(|| parked = bench.despawn_some(1));
        bench.spawn_some(parked);
        parking
            + count(|| {
                bench.hash();
                bench.restore();
                (0..SLOTS).for_each(|_| _ = bench.capture_and_hash());
            })
    };
    (0..1000).map(frame).sum()
}
