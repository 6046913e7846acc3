//! A million ticks in each order. `docs/architecture.md` has the command.

use tickback::QueryOrder;
use tickback_allocations::live_bytes;
use tickback_soak::{KNOWN_HASHES, KNOWN_TICK, Soak};

const TICKS: u64 = 1_000_000;
const STAGE: u64 = TICKS / 10;
/// What is held varies with the state. A byte leaked by each rollback would be nine times this.
const MAX_GROWTH_BYTES: isize = 32 << 10;

#[test]
#[ignore = "takes a minute in a release build"]
fn a_million_ticks_in_exact_order_keep_the_hash_and_the_memory() {
    play(KNOWN_HASHES[0]);
}

#[test]
#[ignore = "takes a minute in a release build"]
fn a_million_ticks_by_id_keep_the_hash_and_the_memory() {
    play(KNOWN_HASHES[1]);
}

fn play((order, known): (QueryOrder, u64)) {
    let (before, mut soak) = (live_bytes(), Soak::new(order));
    assert_eq!(soak.play_until(KNOWN_TICK), known);
    let mut held = [0; (TICKS / STAGE) as usize];
    for (end, bytes) in (1..).map(|stage| stage * STAGE).zip(&mut held) {
        let hash = soak.play_until(end);
        *bytes = live_bytes() - before;
        println!("{order:?}, tick {end}: hash {hash:016x}, {bytes} bytes held");
    }
    let counts = soak.counts();
    println!("{order:?}: {counts:?}");
    assert!(held.iter().all(|bytes| bytes - held[0] <= MAX_GROWTH_BYTES), "{held:?}");
    assert!(counts.rollbacks > TICKS / 4 && counts.deaths > TICKS, "{counts:?}");
    assert_eq!(counts.cold_paths > 100, order == QueryOrder::Exact, "{counts:?}");
}
