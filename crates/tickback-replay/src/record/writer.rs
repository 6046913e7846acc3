//! From recorded states and inputs to chunks.

use std::borrow::Cow;
use std::io;

use tickback_core::__private::{readable, write_joined_in};
use tickback_core::delta::DeltaEncoder;
use tickback_core::{DecodeError, Snapshot, SnapshotBuffer, StateHash};

use super::error::Failure;
use super::file::OwnFile;
use super::options::{CheckInput, RecordOptions};
use super::window::Window;
use crate::checkpoints::least_missed;
use crate::format::{self, BatchEncoder, Chunk, Head, Kind, Layout, OF_OUTCOME, Tag};
use crate::{Log, Position};

/// A chunk spans fewer ticks than this, which bounds what a crash loses and a reader waits for.
const CHUNK_TICKS: u64 = 60;

#[derive(Debug, Clone, Copy)]
pub(super) enum Task {
    Outcome {
        position: Position,
        is_checkpoint: bool,
    },
    Input(Position),
    /// The game has come this far. The job's state, if it has one, is a checkpoint.
    Reach(Position, Option<StateHash>),
    Publish,
    Flush,
    Cut(Option<Position>),
    /// Unless it is asked for, a log with nothing in it replaces no file.
    Finish {
        is_asked_for: bool,
    },
}

/// A task with the buffers that it borrows from the queue.
pub(super) struct Job {
    pub task: Task,
    /// The event key, if `key_len` says that there is one, and then the input.
    pub bytes: Vec<u8>,
    pub key_len: Option<usize>,
    pub state: Option<SnapshotBuffer>,
}

impl Job {
    pub fn is_checkpoint(&self) -> bool {
        match self.task {
            Task::Outcome { is_checkpoint, .. } => is_checkpoint,
            _ => self.state.is_some(),
        }
    }
}

pub(super) struct Writer {
    log: Log,
    /// Until the log is finished.
    file: Option<OwnFile>,
    check_input: CheckInput,
    checkpoint_budget: u64,
    memory_limit: u64,
    window: Option<Window>,
    /// The `entry_bytes` at which a rolling log needs its next checkpoint.
    stretch_bytes: Option<u64>,
    has_asked_for_checkpoint: bool,
    /// The bytes written. In memory it only tells chunks apart.
    offset: u64,
    /// The size of the entries in memory; in a rolling log, of those since the last checkpoint.
    entry_bytes: u64,
    end: Option<Position>,
    pub durable: Option<Position>,
    /// The head of the chunk being filled.
    open: Option<Head>,
    /// The position of its last record.
    last_record: Position,
    batch: BatchEncoder,
    keys: Vec<(Vec<u8>, Position)>,
    epoch: u32,
    kept: Option<Position>,
    /// The outcome that the next is encoded against. It is empty where a chain must start.
    previous: SnapshotBuffer,
    encoder: DeltaEncoder,
    // Working memory, kept for its capacity.
    joined: SnapshotBuffer,
    raw: Vec<u8>,
    stored: Vec<u8>,
    framed: Vec<u8>,
}

impl Writer {
    pub fn new(log: Log, mut file: Option<OwnFile>, options: &RecordOptions) -> io::Result<Self> {
        let mut framed = Vec::new();
        let known = log.medium().map_or(Ok(0), |medium| medium.byte_len())?;
        if known == 0 {
            format::encode_opening(log.header(), &mut framed);
            log.medium().map_or(Ok(()), |medium| medium.append(&framed))?;
        }
        file.as_mut().filter(|file| !file.replaces).map_or(Ok(()), OwnFile::place)?;
        Ok(Self {
            end: log.end(),
            log,
            file,
            check_input: options.check_input,
            checkpoint_budget: options.checkpoint_budget,
            memory_limit: options.memory_limit,
            window: options.window,
            stretch_bytes: None,
            has_asked_for_checkpoint: false,
            offset: known + framed.len() as u64,
            entry_bytes: 0,
            durable: None,
            open: None,
            last_record: Position::default(),
            batch: BatchEncoder::default(),
            keys: Vec::new(),
            epoch: 0,
            kept: None,
            previous: options.size_bound.map(SnapshotBuffer::with_bound).unwrap_or_default(),
            encoder: DeltaEncoder::default(),
            joined: SnapshotBuffer::new(),
            raw: Vec::new(),
            stored: Vec::new(),
            framed,
        })
    }

    pub fn run(&mut self, job: &mut Job) -> Result<(), Failure> {
        if let Task::Outcome { position, .. } | Task::Input(position) | Task::Reach(position, _) =
            job.task
            && let Err(source) = self.make_readable(job)
        {
            self.finish(false)?;
            return Err(Failure::Unreadable(position, source));
        }
        Ok(self.write_job(job)?)
    }

    fn make_readable(&self, job: &mut Job) -> Result<(), DecodeError> {
        if let Task::Input(_) = job.task {
            (self.check_input)(&job.bytes[job.key_len.unwrap_or(0)..])?;
        }
        if let Some(buffer) = &mut job.state
            && let Some(state) = buffer.get()
            && let Cow::Owned(stored) = readable(state, self.log.limits())?
        {
            buffer.copy_from(&stored);
        }
        Ok(())
    }

    fn write_job(&mut self, job: &mut Job) -> io::Result<()> {
        let (key, input) = job.bytes.split_at(job.key_len.unwrap_or(0));
        let key = job.key_len.map(|_| key);
        match job.task {
            Task::Outcome { position, is_checkpoint } => {
                let buffer = job.state.as_mut().expect("an outcome comes with a state");
                let state = buffer.get().expect("the capture succeeded");
                let (hash, ticks_later) = (state.state_hash(), self.begin_record(position, key)?);
                match self.previous.get() {
                    Some(base) => self.batch.push(Tag::Delta, ticks_later, hash, key, |out| {
                        let encoded = self.encoder.encode_body(base, state, out);
                        encoded.expect("the recorder checks the schema");
                    }),
                    None => self.batch.push(Tag::Whole, ticks_later, hash, key, |out| {
                        write_joined_in(&mut self.joined, state, out)
                    }),
                }
                self.seal_if_full()?;
                if is_checkpoint || self.needs_checkpoint() {
                    self.checkpoint(position, state, hash, OF_OUTCOME)?;
                }
                std::mem::swap(&mut self.previous, buffer);
            }
            Task::Input(position) => {
                let (ticks_later, none) = (self.begin_record(position, key)?, StateHash::default());
                self.batch
                    .push(Tag::Input, ticks_later, none, key, |out| out.extend_from_slice(input));
            }
            Task::Reach(position, hash) => {
                self.reach(position, hash, job.state.as_ref().and_then(SnapshotBuffer::get))?;
            }
            Task::Publish => self.seal()?,
            Task::Flush => self.seal().and_then(|()| self.sync())?,
            Task::Cut(kept) => self.cut(kept)?,
            Task::Finish { is_asked_for } => self.finish(is_asked_for)?,
        }
        self.seal_if_full()
    }

    fn seal_if_full(&mut self) -> io::Result<()> {
        let bytes = self.entry_bytes + self.batch.byte_len();
        let may_end_stretch =
            !self.needs_checkpoint() && self.stretch_bytes.is_some_and(|most| bytes >= most);
        if self.batch.is_full() || may_end_stretch { self.seal() } else { Ok(()) }
    }

    /// A little early, since compressed chunks would only creep up to the end of the stretch.
    fn needs_checkpoint(&self) -> bool {
        self.stretch_bytes.is_some_and(|most| self.entry_bytes >= most - most / 4)
    }

    /// Says, once, that a rolling log needs a checkpoint for which only the game has the state.
    pub fn asks_for_checkpoint(&mut self) -> bool {
        self.needs_checkpoint() && !std::mem::replace(&mut self.has_asked_for_checkpoint, true)
    }

    fn reach(
        &mut self,
        position: Position,
        hash: Option<StateHash>,
        checkpoint: Option<&Snapshot>,
    ) -> io::Result<()> {
        // The first state is a checkpoint, which needs no chunk to lead to it.
        if self.end.is_some() {
            match hash {
                Some(hash) => {
                    let ticks_later = self.begin_record(position, None)?;
                    self.batch.push(Tag::Hash, ticks_later, hash, None, |_| {});
                }
                None if self.end < Some(position) => self.extend(position)?,
                None => {}
            }
        }
        self.end = Some(position);
        if let Some(state) = checkpoint {
            self.checkpoint(position, state, hash.unwrap_or_else(|| state.state_hash()), 0)?;
            // Reading on from this checkpoint must not need an outcome from before it.
            self.previous.clear();
        }
        Ok(())
    }

    /// Makes the open chunk end at `position`.
    fn extend(&mut self, position: Position) -> io::Result<()> {
        if self.open.is_some_and(|head| position.tick().since(head.first) >= CHUNK_TICKS) {
            self.seal()?;
        }
        let from = self.end.replace(position).unwrap_or(Position::start_of(position.tick()));
        if self.open.is_none() {
            self.last_record = from;
        }
        let head = self.open.get_or_insert(Head { from, ..Head::at(Kind::Entries, position) });
        head.to = position;
        Ok(())
    }

    /// Returns the ticks since the chunk's last record.
    fn begin_record(&mut self, position: Position, key: Option<&[u8]>) -> io::Result<u64> {
        self.extend(position)?;
        self.keys.extend(key.map(|key| (key.to_vec(), position)));
        Ok(position.tick().since(std::mem::replace(&mut self.last_record, position).tick()))
    }

    fn seal(&mut self) -> io::Result<()> {
        let Some(mut head) = self.open.take() else { return Ok(()) };
        self.batch.finish(&mut head, &mut self.stored);
        self.entry_bytes += head.chunk_len();
        if self.log.medium().is_none() && self.entry_bytes > self.memory_limit {
            let reason =
                format!("the log in memory is over its limit of {} bytes", self.memory_limit);
            return Err(io::Error::new(io::ErrorKind::StorageFull, reason));
        }
        self.add(head)
    }

    fn checkpoint(
        &mut self,
        position: Position,
        state: &Snapshot,
        hash: StateHash,
        flags: u8,
    ) -> io::Result<()> {
        self.seal()?;
        self.raw.clear();
        format::encode(&hash, &mut self.raw);
        write_joined_in(&mut self.joined, state, &mut self.raw);
        let mut head = Head { flags, ..Head::at(Kind::Checkpoint, position) };
        head.pack(&self.raw, Layout::Lz4, &mut self.stored);
        if let Some(window) = self.window {
            self.stretch_bytes = Some(window.stretch_bytes(head.chunk_len())?);
            (self.entry_bytes, self.has_asked_for_checkpoint) = (0, false);
        }
        self.add(head)?;
        if self.log.medium().is_none() && self.window.is_none() {
            let mut bytes = self.log.checkpoint_bytes();
            self.log.edit_index(|index| {
                while bytes > self.checkpoint_budget
                    && let Some(place) = least_missed(&index.checkpoints, |chunk| chunk.head.to)
                {
                    bytes -= index.checkpoints.remove(place).head.chunk_len();
                }
            });
        }
        Ok(())
    }

    /// Writes the chunk in `stored`, and then shows it to readers.
    fn add(&mut self, head: Head) -> io::Result<()> {
        let chunk = self.write(head)?;
        self.place()?;
        let start = self.log.edit_index(|index| {
            index.push(chunk).map(|()| self.window.and_then(|window| window.roll(index)))
        });
        let start = start.map_err(io::Error::other)?;
        let listed = self.log.with_keys(|keys| {
            keys.positions.extend(self.keys.drain(..));
            if let Some(start) = start {
                keys.positions.retain(|_, position| *position > start);
            }
        });
        listed.map_err(io::Error::other)
    }

    fn place(&mut self) -> io::Result<()> {
        self.file.as_mut().map_or(Ok(()), OwnFile::place)
    }

    fn write(&mut self, head: Head) -> io::Result<Chunk> {
        head.check_size(self.log.limits()).map_err(io::Error::other)?;
        let (head, offset) = (Head { epoch: self.epoch, kept: self.kept, ..head }, self.offset);
        self.offset += head.chunk_len();
        let Some(medium) = self.log.medium() else {
            return Ok(Chunk { offset, head, held: Some(self.stored[..].into()) });
        };
        self.framed.clear();
        head.frame(offset, &self.stored, &mut self.framed);
        medium.append(&self.framed)?;
        Ok(Chunk { offset, head, held: None })
    }

    fn sync(&mut self) -> io::Result<()> {
        self.log.medium().map_or(Ok(()), |medium| medium.sync())?;
        self.durable = self.end;
        Ok(())
    }

    fn cut(&mut self, kept: Option<Position>) -> io::Result<()> {
        self.seal()?;
        self.epoch =
            self.epoch.checked_add(1).ok_or_else(|| io::Error::other("too many truncations"))?;
        (self.kept, self.end, self.durable) = (kept, kept, self.durable.min(kept));
        self.previous.clear();
        let mut head = Head::new(Kind::Cut);
        head.pack(&[], Layout::Stored, &mut self.stored);
        // Twice, so that a truncation with nothing recorded after it survives damage too.
        self.write(head)?;
        self.write(head)?;
        self.place()?;
        let dropped =
            self.log.with_keys(|keys| keys.positions.retain(|_, position| Some(*position) <= kept));
        self.log.edit_index(|index| index.cut(self.epoch, kept));
        let index = self.log.index();
        let stretch = self.window.and(index.checkpoints.last()).map(|chunk| chunk.head.to);
        let counted = index.entries.iter().filter(|chunk| Some(chunk.head.to) > stretch);
        self.entry_bytes = counted.map(|chunk| chunk.head.chunk_len()).sum();
        self.has_asked_for_checkpoint = false;
        dropped.map_err(io::Error::other)
    }

    fn finish(&mut self, is_asked_for: bool) -> io::Result<()> {
        self.seal()?;
        if let Some(medium) = self.log.medium() {
            let keys = self.log.with_keys(|keys| keys.positions.clone().into_iter().collect());
            let (keys, index) = (keys.map_err(io::Error::other)?, self.log.index().to_stored());
            medium.append(&format::encode_closing(self.offset, &keys, &index))?;
        }
        self.sync()?;
        if is_asked_for {
            self.place()?;
        }
        self.file = None;
        self.log.edit_index(|index| index.is_finished = true);
        Ok(())
    }
}
