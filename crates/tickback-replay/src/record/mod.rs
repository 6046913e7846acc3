//! Appending to a log.

mod confirmed;
mod entries;
mod error;
mod file;
mod keys;
mod options;
mod queue;
mod subject;
mod window;
mod writer;

use std::fmt;
use std::io;
use std::path::Path;

use confirmed::LastState;
pub use entries::Keyed;
pub use error::RecordError;
use file::OwnFile;
use keys::TakenKeys;
pub use options::{RecordOptions, WhenBehind};
use queue::Queue;
use tickback_core::backend::Backend;
use tickback_core::{Limits, Store, Tick};
use writer::{Task, Writer};

use crate::format::MAX_TEXT_BYTES;
use crate::{Audit, Header, Log, Medium, Position, Reader, Target};

/// Records one world into a [`Log`].
///
/// The game's thread only captures into a recycled buffer. A writer thread hashes, encodes,
/// compresses and writes. Dropping the recorder finishes the log, but hides any error in that.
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
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("match.replay");
/// let mut recorder = Recorder::create(&path, &store, RecordOptions::new("my game 1.0"))?;
/// for tick in (0..100).map(Tick) {
///     recorder.record_outcome(tick, &mut store, &world)?;
///     store.resource_mut::<Score>()?.0 += 1;
/// }
/// let log = recorder.finish()?;
/// assert_eq!(log.last_tick(), Some(Tick(99)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Recorder {
    log: Log,
    queue: Queue,
    options: RecordOptions,
    end: Option<Position>,
    last_checkpoint: Option<Tick>,
    last_hash: Option<Tick>,
    keys: TakenKeys,
    /// The next state does not follow from the inputs so far.
    has_jumped: bool,
    last_state: LastState,
    is_finished: bool,
}

impl Recorder {
    /// Records the world of `store` into memory.
    ///
    /// # Errors
    /// If the options do not fit the schema or a limit, or the thread cannot start.
    pub fn in_memory<B: Backend>(
        store: &Store<B>,
        options: RecordOptions,
    ) -> Result<Self, RecordError> {
        Self::new(store, options, |header, limits| {
            Ok((None, Log::for_recording(header, limits, None)))
        })
    }

    /// Records into a file at `path`. One that is there stays whole until the new one has a state to
    /// read, and is then replaced at once. Its readers go on reading it.
    ///
    /// # Errors
    /// If the file cannot be written, another recorder in any process is writing to it
    /// (`io::ErrorKind::ResourceBusy`), or as for [`in_memory`](Self::in_memory).
    pub fn create<B: Backend>(
        path: impl AsRef<Path>,
        store: &Store<B>,
        options: RecordOptions,
    ) -> Result<Self, RecordError> {
        Self::in_file(path.as_ref(), store, options, false)
    }

    /// Records on in the file at `path`, after its last intact tick, which [`end`](Self::end) gives.
    /// It starts the file if there is none.
    ///
    /// The first state recorded is stored whole, so it need not follow from the last. To go on from
    /// that one, seek to it in the [`log`](Self::log). This call checks and copies the file, and the
    /// copy takes its place as with [`create`](Self::create).
    ///
    /// # Errors
    /// If the file is no replay, or has another schema, world id, build, input type or scope. It is
    /// then untouched. Otherwise as for `create`.
    pub fn append<B: Backend>(
        path: impl AsRef<Path>,
        store: &Store<B>,
        options: RecordOptions,
    ) -> Result<Self, RecordError> {
        Self::in_file(path.as_ref(), store, options, true)
    }

    fn in_file<B: Backend>(
        path: &Path,
        store: &Store<B>,
        options: RecordOptions,
        appends: bool,
    ) -> Result<Self, RecordError> {
        options.refuse_window()?;
        Self::new(store, options, |header, limits| {
            OwnFile::open(path, header, limits, appends).map(|(file, log)| (Some(file), log))
        })
    }

    /// Records a file into storage of your own.
    ///
    /// # Errors
    /// If the medium fails or is not empty, or as for [`in_memory`](Self::in_memory).
    pub fn on_medium<B: Backend>(
        medium: impl Medium,
        store: &Store<B>,
        options: RecordOptions,
    ) -> Result<Self, RecordError> {
        options.refuse_window()?;
        Self::new(store, options, |header, limits| match medium.byte_len()? {
            0 => Ok((None, Log::for_recording(header, limits, Some(Box::new(medium))))),
            _ => {
                Err(io::Error::new(io::ErrorKind::AlreadyExists, "the medium is not empty").into())
            }
        })
    }

    fn new<B: Backend>(
        store: &Store<B>,
        options: RecordOptions,
        open: impl FnOnce(Header, Limits) -> Result<(Option<OwnFile>, Log), RecordError>,
    ) -> Result<Self, RecordError> {
        tickback_core::__private::check_has_bytes(store.schema())
            .map_err(RecordError::Unsavable)?;
        RecordError::check_size("the build", options.build.len(), MAX_TEXT_BYTES)?;
        RecordError::check_size("the label", options.label.len(), MAX_TEXT_BYTES)?;
        let (texts, input) =
            ([&*options.build, &options.label], options.input.map(|input| input.1));
        let header =
            Header::new(store.schema(), store.world_id(), texts, input, options.scope.as_ref())?;
        let (file, log) = open(header, store.limits())?;
        let mut keys = TakenKeys::default();
        log.events()?.iter().for_each(|event| keys.insert(&event.key, event.position));
        Ok(Self {
            queue: Queue::new(Writer::new(log.clone(), file, &options)?, &options)?,
            options,
            end: log.end(),
            last_checkpoint: log.checkpoints().last().map(|position| position.tick()),
            last_hash: None,
            keys,
            has_jumped: log.end().is_some(),
            last_state: LastState::default(),
            is_finished: false,
            log,
        })
    }

    /// The log, for this or another thread to read. It trails the recorder by up to 60 ticks and
    /// the queue, until [`publish`](Self::publish) is called.
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// The last position recorded.
    pub fn end(&self) -> Option<Position> {
        self.end
    }

    /// Waits until readers of the log see all that was recorded. A file then has it too, safe from a
    /// crash of the game but not of the system.
    ///
    /// # Errors
    /// If writing has failed.
    pub fn publish(&mut self) -> Result<(), RecordError> {
        self.complete(Task::Publish)
    }

    /// Waits until all that was recorded would survive a loss of power, and returns the last such
    /// position. A log in memory only publishes.
    ///
    /// # Errors
    /// If writing has failed. [`durable`](Self::durable) then says what is safe.
    pub fn flush(&mut self) -> Result<Option<Position>, RecordError> {
        self.complete(Task::Flush).map(|()| self.durable())
    }

    /// Writes all that the log holds now as a finished replay file, which replaces any at `path` at
    /// once. Recording goes on. The result is that of [`Log::write_intact`].
    ///
    /// It works after recording has stopped with an error too, and saves what came before that.
    ///
    /// # Errors
    /// If the file cannot be written, or a recorder is writing to it. One that was there is untouched.
    pub fn save(&mut self, path: impl AsRef<Path>) -> Result<Audit, RecordError> {
        match self.publish() {
            // Every other call reports these, and a crash report is wanted all the more.
            Ok(()) | Err(RecordError::Write(_) | RecordError::Unreadable { .. }) => {}
            Err(error) => return Err(error),
        }
        file::save(&self.log, path.as_ref()).map_err(RecordError::Save)
    }

    /// Has the writer thread flush, without waiting for it.
    ///
    /// # Errors
    /// If writing has failed or the writer is behind.
    pub fn start_flush(&mut self) -> Result<(), RecordError> {
        self.add_last_state(self.options.when_behind)?;
        let job = self.queue.reserve(Task::Flush, false, self.options.when_behind)?;
        self.queue.send(job)
    }

    /// The last position that a completed flush has made durable.
    pub fn durable(&self) -> Option<Position> {
        self.queue.durable()
    }

    /// Drops the entries, event keys, hashes and checkpoints from `position` on. Recording goes on
    /// from there. A file keeps their bytes, and only marks them as dropped.
    ///
    /// # Errors
    /// If writing has failed, or the log cannot be read.
    pub fn truncate(&mut self, position: Position) -> Result<(), RecordError> {
        self.publish()?;
        if Some(position) > self.end {
            return Ok(());
        }
        if Some(position) <= self.log.start() {
            return self.cut(None);
        }
        let mut kept = Position::start_of(match position.sequence() {
            0 => position.tick().saturating_sub(1),
            _ => position.tick(),
        });
        for record in self.log.records_from(kept.tick()) {
            match record?.position {
                later if later >= position => break,
                earlier => kept = earlier,
            }
        }
        self.cut(Some(kept).max(self.log.start()))
    }

    /// Like [`truncate`](Self::truncate), but keeps `target` and drops what follows it. Use it to
    /// record on from where a seek has left the world.
    ///
    /// # Errors
    /// If writing has failed, or the log has no such place.
    pub fn truncate_after<'a>(&mut self, target: impl Into<Target<'a>>) -> Result<(), RecordError> {
        self.publish()?;
        let kept = Some(Reader::new(&self.log).resolve(target)?);
        if kept == self.end { Ok(()) } else { self.cut(kept) }
    }

    fn cut(&mut self, kept: Option<Position>) -> Result<(), RecordError> {
        self.queue.complete(Task::Cut(kept))?;
        self.keys.drop_after(kept);
        self.last_state.forget();
        self.last_checkpoint = self.log.index().checkpoints.last().map(|chunk| chunk.head.first);
        (self.end, self.last_hash) = (kept, None);
        Ok(())
    }

    /// Writes the index, flushes, ends the writer thread, and returns the log.
    ///
    /// # Errors
    /// If writing has failed, or a state could not be read back.
    pub fn finish(mut self) -> Result<Log, RecordError> {
        self.is_finished = true;
        self.complete(Task::Finish { is_asked_for: true }).map(|()| self.log.clone())
    }

    /// Does `task` even if the last state cannot be added.
    fn complete(&mut self, task: Task) -> Result<(), RecordError> {
        let added = self.add_last_state(WhenBehind::Block);
        self.queue.complete(task).and(added)
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if !self.is_finished {
            let _ = self.complete(Task::Finish { is_asked_for: false });
        }
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").field("end", &self.end).finish_non_exhaustive()
    }
}
