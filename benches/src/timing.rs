//! Ratios of two timings taken side by side, so that a machine's drift cancels out.

use std::fmt::Display;
use std::hint::black_box;
use std::time::{Duration, Instant};

use crate::workloads::SLOTS;

/// How long `work` takes.
pub fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    black_box(work());
    start.elapsed()
}

/// Runs each side `batch` times in turn, `rounds` times over. Each call returns the time that counts.
///
/// A batch lets each side settle into the caches as it would alone. The result is the median of the
/// rounds' ratios of `subject` to `baseline`.
pub fn ratio(
    rounds: usize,
    batch: usize,
    mut subject: impl FnMut() -> Duration,
    mut baseline: impl FnMut() -> Duration,
) -> f64 {
    let run = |side: &mut dyn FnMut() -> Duration| {
        median((0..batch).map(|_| side().as_secs_f64()).collect())
    };
    let mut round = || (run(&mut subject), run(&mut baseline));
    round();
    let times: Vec<(f64, f64)> = (0..rounds).map(|_| round()).collect();
    show(&times);
    median(times.iter().map(|(subject, baseline)| subject / baseline).collect())
}

fn median(values: Vec<f64>) -> f64 {
    percentile(values, 50)
}

pub fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() * percent / 100]
}

/// For a subject that changes as it runs: the ratio of each of its `rounds * batch` runs to the
/// median of the baseline's batch that follows it.
pub fn ratios(
    rounds: usize,
    batch: usize,
    mut subject: impl FnMut() -> Duration,
    mut baseline: impl FnMut() -> Duration,
) -> Vec<f64> {
    let round = |_| {
        let times: Vec<f64> = (0..batch).map(|_| subject().as_secs_f64()).collect();
        let baseline = median((0..batch).map(|_| baseline().as_secs_f64()).collect());
        times.into_iter().map(move |time| (time, baseline))
    };
    let times: Vec<(f64, f64)> = (0..rounds).flat_map(round).collect();
    show(&times);
    times.iter().map(|(subject, baseline)| subject / baseline).collect()
}

fn show(times: &[(f64, f64)]) {
    if std::env::var_os("TICKBACK_TIMES").is_some() {
        let (subject, baseline) = times.iter().copied().unzip();
        eprintln!("# {:.1} µs against {:.1} µs", median(subject) * 1e6, median(baseline) * 1e6);
    }
}

/// Prints the `name value` lines whose names contain any of the program's arguments, or all of them.
pub struct Lines(Vec<String>);

impl Lines {
    pub fn from_arguments() -> Self {
        Self(std::env::args().skip(1).collect())
    }

    pub fn print<T: Display>(&self, name: &str, measure: impl FnOnce() -> T) {
        if self.0.is_empty() || self.0.iter().any(|filter| name.contains(filter)) {
            println!("{name} {:.4}", measure());
        }
    }
}

/// The baseline: one block of live data, and as many saved copies as an arena has slots.
pub struct Memcpy {
    live: Vec<u8>,
    saved: Vec<Vec<u8>>,
    next: usize,
}

impl Memcpy {
    pub fn new(bytes: usize) -> Self {
        Self { live: vec![1; bytes], saved: vec![vec![2; bytes]; SLOTS], next: 0 }
    }

    pub fn save(&mut self) -> Duration {
        self.next = (self.next + 1) % SLOTS;
        time(|| black_box(&mut self.saved[self.next]).copy_from_slice(&self.live))
    }

    pub fn load(&mut self) -> Duration {
        self.next = (self.next + 1) % SLOTS;
        time(|| black_box(&mut self.live).copy_from_slice(&self.saved[self.next]))
    }
}
