//! The game's side of autosaving.

use std::fmt;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tickback_core::backend::Backend;
use tickback_core::{SaveOptions, Snapshot, SnapshotBuffer, Store, Tick};

use super::handoff::Handoff;
use super::writer::Writer;
use super::{AutosaveError, AutosaveOptions, Report};

/// Saves on a thread of its own, and keeps the last few files. The game decides when.
///
/// It holds two snapshots: the one that is being written, and one that waits. When the disk is
/// slower than the game, a new save [replaces](Report::replaced) the one that waits. So a save never
/// blocks, and the newest is always written.
///
/// Dropping it waits until that is done.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// use std::time::Duration;
/// use tickback::autosave::{AutosaveOptions, Autosaver};
///
/// # let folder = tempfile::tempdir()?;
/// let mut autosaver = Autosaver::new(&AutosaveOptions::new(folder.path()))?;
/// autosaver.save(Tick(3_600), &mut store, &world);
///
/// // A game does not wait, but looks for reports in every frame.
/// autosaver.wait(Duration::from_secs(60));
/// assert!(autosaver.next_report().is_some_and(|report| report.result().is_ok()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Autosaver {
    handoff: Arc<Handoff>,
    options: Arc<SaveOptions>,
    thread: Option<JoinHandle<()>>,
}

impl Autosaver {
    /// Starts the thread. It touches no file until the first save, whose number follows those that
    /// are in the folder then.
    ///
    /// # Errors
    /// If the name is invalid, or no thread can be started.
    pub fn new(options: &AutosaveOptions) -> Result<Self, AutosaveError> {
        let buffer = || options.bound.map(SnapshotBuffer::with_bound).unwrap_or_default();
        let (writer, handoff) = (Writer::new(options, buffer())?, Arc::new(Handoff::new(buffer())));
        let shared = handoff.clone();
        let thread = thread::Builder::new().name("tickback autosave".into());
        let thread = thread.spawn(move || writer.run(&shared)).map_err(AutosaveError::Thread)?;
        Ok(Self { handoff, options: Arc::new(options.save.clone()), thread: Some(thread) })
    }

    /// Captures the world, to be written with `tick`. A [report](Self::next_report) tells how that
    /// went, and also if the capture failed.
    ///
    /// It costs what [`Store::capture_into`] does, and like that trusts the notes on what seldom
    /// changes. After warm-up and within the [bound](AutosaveOptions::with_bound), it allocates nothing.
    pub fn save<B: Backend>(
        &mut self,
        tick: impl Into<Option<Tick>>,
        store: &mut Store<B>,
        world: &B::World,
    ) {
        self.handoff
            .submit(tick.into(), &self.options, |it| store.capture_into(world, it).map(drop));
    }

    /// Like [`save`](Self::save), for a snapshot that exists, such as a rollback driver's confirmed
    /// one. It copies what the snapshot does not share.
    pub fn save_snapshot(&mut self, tick: impl Into<Option<Tick>>, snapshot: &Snapshot) {
        self.handoff.submit(tick.into(), &self.options, |buffer| {
            buffer.copy_from(snapshot);
            Ok(())
        });
    }

    /// Replaces the [options](AutosaveOptions::with_save_options) for later saves, as for a new label.
    pub fn set_save_options(&mut self, options: SaveOptions) {
        self.options = Arc::new(options);
    }

    /// Takes the oldest report, without waiting.
    ///
    /// Up to 64 are held. Past that the oldest plain success is dropped, or else the oldest report.
    pub fn next_report(&mut self) -> Option<Report> {
        self.handoff.next_report()
    }

    /// Waits until every save so far has its report, and says whether that happened within `timeout`.
    /// With `Duration::ZERO` it only asks.
    #[must_use]
    pub fn wait(&mut self, timeout: Duration) -> bool {
        self.handoff.wait(timeout)
    }

    /// Drops it without waiting, for a disk that hangs. The thread goes on for as long as the process
    /// does. If that ends first, the earlier saves are whole.
    pub fn abandon(mut self) {
        self.thread = None;
    }
}

impl Drop for Autosaver {
    fn drop(&mut self) {
        self.handoff.close();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl fmt::Debug for Autosaver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Autosaver").field("options", &self.options).finish_non_exhaustive()
    }
}
