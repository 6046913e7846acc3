//! How to record.

use std::any::TypeId;

use tickback_core::__private::check_encoded;
use tickback_core::{DecodeError, Fingerprint, Persist, Scope, SizeBound};

use super::RecordError;
use super::window::Window;

pub(super) type CheckInput = fn(&[u8]) -> Result<(), DecodeError>;

/// What recording does when the writer thread's queue is full.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WhenBehind {
    /// Waits for room.
    #[default]
    Block,
    /// Records nothing and returns [`RecordError::Behind`](crate::RecordError::Behind).
    Fail,
}

/// The options of a [`Recorder`](crate::Recorder).
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// use tickback::replay::{RecordOptions, Recorder};
///
/// // For a kill cam: the last five seconds at 60 Hz, in at most 1 MiB.
/// let options = RecordOptions::new("my game 1.0").with_rolling_window(300, 1 << 20);
/// let mut recorder = Recorder::in_memory(&store, options)?;
/// for tick in (0..1000).map(Tick) {
///     recorder.record_outcome(tick, &mut store, &world)?;
/// }
/// let first = recorder.finish()?.first_tick().unwrap();
/// assert!(Tick(0) < first && first <= Tick(700));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct RecordOptions {
    pub(super) build: String,
    pub(super) label: String,
    pub(super) input: Option<(TypeId, Fingerprint)>,
    pub(super) check_input: CheckInput,
    pub(super) scope: Option<Scope>,
    pub(super) checkpoint_interval: u64,
    pub(super) hash_interval: u64,
    pub(super) checkpoint_budget: u64,
    pub(super) memory_limit: u64,
    pub(super) window: Option<Window>,
    pub(super) has_thread: bool,
    pub(super) when_behind: WhenBehind,
    pub(super) queued_states: usize,
    pub(super) size_bound: Option<SizeBound>,
}

impl RecordOptions {
    /// The defaults for the game's `build`: a text of up to 4,096 bytes, such as a commit hash, that
    /// changes whenever the simulation does.
    pub fn new(build: impl Into<String>) -> Self {
        Self {
            build: build.into(),
            label: String::new(),
            input: None,
            check_input: |_| Ok(()),
            scope: None,
            checkpoint_interval: 300,
            hash_interval: 1,
            checkpoint_budget: 64 << 20,
            memory_limit: 1 << 30,
            window: None,
            has_thread: !cfg!(target_family = "wasm"),
            when_behind: WhenBehind::default(),
            queued_states: 8,
            size_bound: None,
        }
    }

    /// Declares that the game's step and inputs of type `I` drive the log. A game without inputs
    /// declares `()`. Otherwise the log holds only outcomes.
    pub fn with_inputs<I: Persist>(self) -> Self {
        let input = Some((TypeId::of::<I>(), Fingerprint::of::<I>()));
        Self { input, check_input: check_encoded::<I>, ..self }
    }

    /// Records only what `scope` covers.
    pub fn with_scope(self, scope: Scope) -> Self {
        Self { scope: Some(scope), ..self }
    }

    /// Stores a text of up to 4,096 bytes in the header.
    pub fn with_label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    /// Sets the ticks between checkpoints: 300 by default, at least 1.
    pub fn with_checkpoint_interval(self, ticks: u64) -> Self {
        Self { checkpoint_interval: ticks.max(1), ..self }
    }

    /// Sets the ticks between the hashes of [`record_tick`](crate::Recorder::record_tick): 1 by
    /// default, and 0 for none. An outcome or a checkpoint always has its hash.
    pub fn with_hash_interval(self, ticks: u64) -> Self {
        Self { hash_interval: ticks, ..self }
    }

    /// Sets the compressed size to which a log in memory thins its checkpoints: 64 MiB by default.
    /// The first is always kept.
    pub fn with_checkpoint_budget(self, bytes: u64) -> Self {
        Self { checkpoint_budget: bytes, ..self }
    }

    /// Sets the compressed size of the entries at which a log in memory stops with an error: 1 GiB
    /// by default.
    pub fn with_memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: bytes, ..self }
    }

    /// Makes a log in memory roll: it keeps at least the last `ticks` ticks, or as many of them as fit
    /// in `bytes` after compression, and drops what is older. [`save`](crate::Recorder::save) writes
    /// it as an ordinary replay.
    ///
    /// It takes checkpoints as often as it needs them, and thins none. Recording stops with an error
    /// if a single state is larger than `bytes`. A recorder that writes a file refuses this option.
    pub fn with_rolling_window(self, ticks: u64, bytes: u64) -> Self {
        Self { window: Some(Window { ticks: ticks.max(1), bytes }), ..self }
    }

    /// Encodes and writes within each call, with no writer thread. On wasm that is the default.
    pub fn threadless(self) -> Self {
        Self { has_thread: false, ..self }
    }

    /// Sets how many states may wait for the writer thread, 8 by default, and what happens beyond
    /// that. Up to 256 records of any kind may wait.
    pub fn with_queue(self, states: usize, when_behind: WhenBehind) -> Self {
        Self { queued_states: states.clamp(1, super::queue::MAX_JOBS), when_behind, ..self }
    }

    /// Allocates the queue's buffers at once for states within `bound`. Otherwise they grow on use.
    pub fn with_bound(self, bound: SizeBound) -> Self {
        Self { size_bound: Some(bound), ..self }
    }

    pub(super) fn refuse_window(&self) -> Result<(), RecordError> {
        self.window.map_or(Ok(()), |_| Err(RecordError::RollingFile))
    }
}
