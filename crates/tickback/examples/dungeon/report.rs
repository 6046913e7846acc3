//! The table of what the frames cost.

use std::time::Duration;

use crate::measure::Frame;

/// Each figure is ranked on its own, so those of one column need not come from one frame.
pub fn print_costs(frames: &[Frame]) {
    let microseconds = |time: Duration| time.as_secs_f64() * 1e6;
    let row = |label: &str, figure: &dyn Fn(&Frame) -> f64| {
        let mut figures: Vec<_> = frames.iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        if let (Some(median), Some(worst)) = (figures.get(figures.len() / 2), figures.last()) {
            let mean = figures.iter().sum::<f64>() / figures.len() as f64;
            println!("{label:<44}{median:>8.0}{worst:>8.0}{mean:>10.1}");
        }
    };
    println!("{:<44}{:>8}{:>8}{:>10}", "per frame", "median", "worst", "mean");
    row("ticks run", &|frame| frame.ticks_run as f64);
    row("snapshot, kB", &|frame| frame.snapshot_bytes as f64 / 1e3);
    row("Tickback's restore, captures and hashes, µs", &|frame| microseconds(frame.tickback.time));
    row("memcpy of as many snapshots, µs", &|frame| microseconds(frame.memcpy));
    row("the game's steps, µs", &|frame| microseconds(frame.steps.time));
    row("allocations by Tickback", &|frame| frame.tickback.allocations as f64);
    row("allocations in the game's steps", &|frame| frame.steps.allocations as f64);
    if cfg!(debug_assertions) {
        println!("\nThis is a debug build. For times that mean something, add --release.");
    }
}
