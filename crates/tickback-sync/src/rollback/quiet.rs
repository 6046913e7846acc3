//! Silence for callbacks during resimulation.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A switch that is on while ticks are resimulated. Clones share it, also across threads.
///
/// Give a clone to code that calls out of the simulation (a physics callback, a logger), and let it
/// ask before it speaks. Events that the simulation polls, and [effects](super::Effect), are
/// produced as ever.
///
/// ```
/// use tickback::rollback::Quiet;
///
/// // In a game, clone `driver.quiet()`, which the driver turns on by itself.
/// let quiet = Quiet::new();
/// let for_logger = quiet.clone();
/// let log = |text: &str| for_logger.unless_quiet(|| println!("{text}"));
///
/// let guard = quiet.enter();
/// assert!(log("not printed").is_none());
/// drop(guard);
/// assert!(log("printed").is_some());
/// ```
#[derive(Debug, Clone, Default)]
pub struct Quiet(Arc<AtomicUsize>);

impl Quiet {
    /// A switch that is off.
    pub fn new() -> Self {
        Self::default()
    }

    /// Turns it on until the guard is dropped. Guards nest, and may be dropped in any order.
    pub fn enter(&self) -> QuietGuard {
        self.0.fetch_add(1, Ordering::AcqRel);
        QuietGuard(self.clone())
    }

    /// Whether any guard is alive.
    pub fn is_quiet(&self) -> bool {
        self.0.load(Ordering::Acquire) > 0
    }

    /// Runs `callback`, unless a guard is alive.
    pub fn unless_quiet<T>(&self, callback: impl FnOnce() -> T) -> Option<T> {
        (!self.is_quiet()).then(callback)
    }
}

/// Keeps a [`Quiet`] on.
#[derive(Debug)]
#[must_use = "the quiet ends when the guard is dropped"]
pub struct QuietGuard(Quiet);

impl Drop for QuietGuard {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Ordering::AcqRel);
    }
}
