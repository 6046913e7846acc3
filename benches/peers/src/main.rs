//! Tickback against other libraries on the rollback frame, as `name value` lines.
//!
//! A frame is one restore at 1% churn and then eight saves, of the standard world. The churn itself
//! is not timed.

mod bevy_adapter;
mod ggrs_peer;
mod hecs_clone;
mod hecs_serializer;
mod plain_world;

use std::time::Duration;

use tickback_benches::timing::{Lines, ratio};
use tickback_benches::workloads::{Bench, ENTITIES, Kind};

fn speedup(peer_frame: impl FnMut() -> Duration, hashes: bool) -> f64 {
    let mut bench = Bench::new(Kind::Standard, ENTITIES);
    ratio(9, 5, peer_frame, || bench.rollback_frame(hashes))
}

fn main() {
    let lines = Lines::from_arguments();
    lines.print("frame_speedup_vs_bevy_ggrs", || speedup(ggrs_peer::frames(true), true));
    lines.print("unhashed_frame_speedup_vs_bevy_ggrs", || speedup(ggrs_peer::frames(false), false));
    lines.print("frame_speedup_vs_hecs_clone", || speedup(hecs_clone::frames(), false));
    lines.print("frame_speedup_vs_hecs_serializer", || speedup(hecs_serializer::frames(), false));
    lines.print("bevy_frame_speedup_vs_bevy_ggrs", || {
        eprintln!("# bevy_ggrs 0.22 needs Bevy 0.19, so it runs on that and Tickback on 0.20");
        ratio(9, 5, ggrs_peer::frames(true), bevy_adapter::frames())
    });
}
