//! The stored states of a log.

use std::sync::Arc;

use tickback_core::__private::Playhead;
use tickback_core::{SchemaInfo, Snapshot, SnapshotBuffer, StateHash, UntrustedSnapshot};

use super::{Index, Log, ReadError};
use crate::format::{
    Batch, Chunk, DamageKind, HAS_OUTCOMES, Item, OF_OUTCOME, STARTS_CHAIN, Tag, decode,
};
use crate::{Position, Target};

/// The latest state that a log stores at or before a target.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct State<'a> {
    /// The state under the log's schema. Its recorded hash has been checked.
    pub snapshot: &'a Snapshot,
    /// The outcome or checkpoint that it comes from.
    pub stored_at: Position,
    /// The position of the target.
    pub target: Position,
    /// Whether it is the state at the target. If not, only the game can compute that, from inputs.
    pub is_exact: bool,
}

/// Reads a log's states without the game's types or a world.
///
/// It holds up to four states and two chunks. Reading forwards goes on from the last state, and
/// reading backwards from the checkpoint before it, which it keeps. The states of a large world
/// share what has not changed between them.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// # let options = tickback::replay::RecordOptions::new("my game 1.0");
/// # let mut recorder = tickback::replay::Recorder::in_memory(&store, options)?;
/// # for tick in 0..100 {
/// #     store.insert_resource(Score(tick))?;
/// #     recorder.record_outcome(Tick(tick), &mut store, &world)?;
/// # }
/// # let log = recorder.finish()?;
/// use tickback::replay::Reader;
///
/// let mut reader = Reader::new(&log);
/// let earlier = reader.state_at(Tick(40))?.snapshot.clone();
/// let later = reader.state_at(Tick(41))?.snapshot;
/// assert_eq!(earlier.diff(later).to_string(), "resource: Score.0: 40 -> 41\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Reader {
    log: Log,
    schema: SchemaInfo,
    epoch: u32,
    /// By offset, the most recently used last.
    batches: Vec<(u64, Arc<Batch>)>,
    playhead: Playhead,
    /// Where the playhead's origin is stored.
    origin: Option<Origin>,
    /// Where the playhead stands, if that is an outcome, to which the next delta applies.
    outcome_at: Option<Position>,
    /// A stored state is checked here, so that a damaged one leaves the playhead alone.
    incoming: SnapshotBuffer,
}

/// A state that the log stores whole, by the offset of its chunk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Origin {
    Checkpoint(u64),
    Outcome(u64, Position),
}

impl Reader {
    /// A reader of `log`.
    pub fn new(log: &Log) -> Self {
        Self::with_types(log, log.header().schema())
    }

    /// Gives snapshots that know the game's types, if `schema` is the log's.
    pub(crate) fn with_types(log: &Log, schema: &SchemaInfo) -> Self {
        let own = log.header().schema();
        Self {
            schema: if own.fingerprint() == schema.fingerprint() { schema } else { own }.clone(),
            playhead: Playhead::with_limits(log.limits()),
            log: log.clone(),
            epoch: 0,
            batches: Vec::new(),
            origin: None,
            outcome_at: None,
            incoming: SnapshotBuffer::new(),
        }
    }

    /// The log that it reads.
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// The position that `target` stands for.
    ///
    /// # Errors
    /// If the log has no such place, or is damaged there.
    pub fn resolve<'a>(&mut self, target: impl Into<Target<'a>>) -> Result<Position, ReadError> {
        let index = self.begin();
        self.resolve_in(&index, target.into())
    }

    /// The latest stored state at or before `target`.
    ///
    /// # Errors
    /// If the log has no such place, or the way there from every earlier checkpoint is damaged.
    pub fn state_at<'a>(&mut self, target: impl Into<Target<'a>>) -> Result<State<'_>, ReadError> {
        let index = self.begin();
        let target = self.resolve_in(&index, target.into())?;
        self.state_in(&index, target)
    }

    /// The index for one operation.
    pub(crate) fn begin(&mut self) -> Arc<Index> {
        let index = self.log.index();
        if std::mem::replace(&mut self.epoch, index.epoch) != index.epoch {
            self.batches.clear();
            (self.origin, self.outcome_at) = (None, None);
        }
        index
    }

    pub(crate) fn resolve_in(
        &mut self,
        index: &Index,
        target: Target<'_>,
    ) -> Result<Position, ReadError> {
        let (start, end) = index.start().zip(index.end()).ok_or(ReadError::NothingRecorded)?;
        let outside = |target| Err(ReadError::OutOfRange { target, start, end });
        match target {
            Target::Event(key) => self.resolve_in(index, self.log.find_event(key)?.into()),
            Target::Tick(tick) if tick < start.tick() || tick > end.tick() => {
                outside(Position::start_of(tick))
            }
            Target::Tick(tick) => {
                // A checkpoint of an outcome vouches for it, even where its chunk is damaged.
                let last = index.checkpoints_through(Position::end_of(tick)).last();
                let known =
                    last.filter(|chunk| chunk.head.has(OF_OUTCOME)).map(|chunk| chunk.head.to);
                let known = known.unwrap_or(start).max(Position::start_of(tick));
                Ok(self.last_outcome(index, known, Position::end_of(tick))?.unwrap_or(known))
            }
            Target::Position(position) if position < start || position > end => outside(position),
            Target::Position(position) => {
                let checkpoint = index.checkpoints_through(position).last();
                if position.sequence() == 0
                    || checkpoint.is_some_and(|chunk| chunk.head.to == position)
                {
                    return Ok(position);
                }
                let before = Position::new(position.tick(), position.sequence() - 1);
                for chunk in index.span(before, position)? {
                    if !self.batch(index, chunk)?.between(before, position).is_empty() {
                        return Ok(position);
                    }
                }
                Err(ReadError::NoSuchEntry(position))
            }
        }
    }

    pub(crate) fn state_in(
        &mut self,
        index: &Index,
        target: Position,
    ) -> Result<State<'_>, ReadError> {
        let mut checkpoints = index.checkpoints_through(target).iter().rev();
        let mut first_error = None;
        let stored_at = loop {
            let checkpoint = checkpoints.next();
            let after = checkpoint.map_or(Position::default(), |chunk| chunk.head.to);
            if let Some(position) = self.last_outcome(index, after, target)? {
                index.span(position, target)?;
                self.outcome(index, position)?;
                break position;
            }
            let Some(checkpoint) = checkpoint else {
                return Err(first_error.unwrap_or_else(|| index.gap(None)));
            };
            index.span(after, target)?;
            match self.stand_at(index, checkpoint) {
                Ok(()) => break after,
                Err(error @ ReadError::Damaged(_)) => first_error = Some(error),
                Err(error) => return Err(error),
            }
        };
        let snapshot = self.playhead.build().expect("the state was just read and checked");
        let is_exact = stored_at == target || self.log.header().input_fingerprint().is_none();
        Ok(State { snapshot, stored_at, target, is_exact })
    }

    /// Where the state lies that [`state_in`](Self::state_in) gives, if that is not damaged.
    pub(crate) fn last_stored(
        &mut self,
        index: &Index,
        target: Position,
    ) -> Result<Option<Position>, ReadError> {
        let checkpoint = index.checkpoints_through(target).last().map(|chunk| chunk.head.to);
        Ok(self.last_outcome(index, checkpoint.unwrap_or_default(), target)?.or(checkpoint))
    }

    /// Leaves the playhead at the checkpoint's state.
    fn stand_at(&mut self, index: &Index, chunk: &Chunk) -> Result<(), ReadError> {
        let is_there = chunk.head.has(OF_OUTCOME) && self.outcome_at == Some(chunk.head.to);
        if is_there { Ok(()) } else { self.start_chain_at(index, chunk) }
    }

    fn last_outcome(
        &mut self,
        index: &Index,
        after: Position,
        through: Position,
    ) -> Result<Option<Position>, ReadError> {
        let chunks = index.overlapping(after, through).iter().rev();
        for chunk in chunks.filter(|chunk| chunk.head.has(HAS_OUTCOMES)) {
            let batch = self.batch(index, chunk)?;
            if let Some(item) =
                batch.between(after, through).iter().rfind(|item| item.tag.is_outcome())
            {
                return Ok(Some(item.position));
            }
        }
        Ok(None)
    }

    /// The outcome at `position`, from the last one read or the nearest start of a chain before it.
    pub(crate) fn outcome(
        &mut self,
        index: &Index,
        position: Position,
    ) -> Result<&Snapshot, ReadError> {
        let held = self.outcome_at.filter(|held| *held <= position);
        if held != Some(position) {
            let checkpoints = index.checkpoints_through(position).iter().rev();
            let mut checkpoints = checkpoints
                .take_while(|chunk| Some(chunk.head.to) > held)
                .filter(|chunk| chunk.head.has(OF_OUTCOME) && chunk.head.to < position);
            let after = loop {
                let checkpoint = checkpoints.next();
                let base = checkpoint.map(|chunk| chunk.head.to).or(held);
                let chunks = index.overlapping(base.unwrap_or_default(), position);
                let whole = chunks.iter().rfind(|chunk| chunk.head.has(STARTS_CHAIN));
                match (whole.filter(|chunk| Some(chunk.head.from) >= base), checkpoint) {
                    (Some(chunk), _) => break self.start_chain_in(chunk, position),
                    (None, None) => break held.ok_or_else(|| index.gap(None))?,
                    (None, Some(chunk)) => match self.start_chain_at(index, chunk) {
                        Ok(()) => break chunk.head.to,
                        Err(ReadError::Damaged(_)) => {}
                        Err(error) => return Err(error),
                    },
                }
            };
            // A state on the way has not had its hash checked, so none is kept after a failure.
            self.follow_chain(index, after, position).inspect_err(|_| self.outcome_at = None)?;
        }
        self.held_outcome(index, position)
    }

    /// The outcome of `item`, from the one before it and never from a checkpoint.
    pub(crate) fn next_outcome(
        &mut self,
        index: &Index,
        chunk: &Chunk,
        batch: &Batch,
        item: &Item,
    ) -> Result<&Snapshot, ReadError> {
        self.apply(chunk, batch, item, true).map_err(|kind| index.damage(chunk, kind))?;
        self.held_outcome(index, item.position)
    }

    pub(crate) fn start_chain_at(&mut self, index: &Index, chunk: &Chunk) -> Result<(), ReadError> {
        if self.origin == Some(Origin::Checkpoint(chunk.offset)) {
            self.playhead.rewind();
        } else {
            self.checkpoint(index, chunk)?;
            self.playhead.start_at(&mut self.incoming);
            self.origin = Some(Origin::Checkpoint(chunk.offset));
        }
        self.outcome_at = chunk.head.has(OF_OUTCOME).then_some(chunk.head.to);
        Ok(())
    }

    /// Returns the position after which the chain to `target` goes on, in a chunk that starts one.
    fn start_chain_in(&mut self, chunk: &Chunk, target: Position) -> Position {
        match self.origin {
            Some(Origin::Outcome(offset, at)) if offset == chunk.offset && at <= target => {
                self.playhead.rewind();
                self.outcome_at = Some(at);
                at
            }
            _ => chunk.head.from,
        }
    }

    pub(super) fn break_chain(&mut self) {
        self.outcome_at = None;
    }

    /// The outcome last decoded, if it is the one at `position`.
    pub(super) fn held_outcome(
        &self,
        index: &Index,
        position: Position,
    ) -> Result<&Snapshot, ReadError> {
        let held = self.playhead.state().filter(|_| self.outcome_at == Some(position));
        held.ok_or_else(|| index.gap(self.outcome_at))
    }

    fn follow_chain(
        &mut self,
        index: &Index,
        after: Position,
        through: Position,
    ) -> Result<(), ReadError> {
        for chunk in index.span(after, through)?.iter().filter(|chunk| chunk.head.has(HAS_OUTCOMES))
        {
            let batch = self.batch(index, chunk)?;
            for item in batch.between(after, through).iter().filter(|item| item.tag.is_outcome()) {
                self.apply(chunk, &batch, item, item.position == through)
                    .map_err(|kind| index.damage(chunk, kind))?;
            }
        }
        Ok(())
    }

    /// Of the deltas, only one that `is_wanted` has its state built and checked.
    fn apply(
        &mut self,
        chunk: &Chunk,
        batch: &Batch,
        item: &Item,
        is_wanted: bool,
    ) -> Result<(), DamageKind> {
        let (body, had_base) = (batch.body(item), self.outcome_at.take().is_some());
        let check = |snapshot| check_state(&self.log, snapshot, item.position, item.hash);
        if item.tag == Tag::Whole {
            let stored = UntrustedSnapshot::new(body).with_limits(self.log.limits());
            check(stored.validate_into(&self.schema, &mut self.incoming)?)?;
            self.playhead.start_at(&mut self.incoming);
            self.origin = Some(Origin::Outcome(chunk.offset, item.position));
        } else if had_base {
            self.playhead.apply(body)?;
            if is_wanted {
                check(self.playhead.build()?)?;
            }
        } else {
            return Err(DamageKind::invalid("a delta has no outcome before it"));
        }
        self.outcome_at = Some(item.position);
        Ok(())
    }

    pub(crate) fn checkpoint(
        &mut self,
        index: &Index,
        chunk: &Chunk,
    ) -> Result<&Snapshot, ReadError> {
        let payload = self.log.payload(index, chunk)?;
        let Self { log, schema, incoming, .. } = self;
        let (hash, bytes) = payload.split_at(payload.len().min(8));
        let read = UntrustedSnapshot::new(bytes).with_limits(log.limits());
        let checked =
            read.validate_into(schema, incoming).map_err(DamageKind::from).and_then(|snapshot| {
                check_state(log, snapshot, chunk.head.to, decode(hash)?).map(|()| snapshot)
            });
        checked.map_err(|kind| index.damage(chunk, kind))
    }

    pub(crate) fn batch(&mut self, index: &Index, chunk: &Chunk) -> Result<Arc<Batch>, ReadError> {
        let batch = match self.batches.iter().position(|(offset, _)| *offset == chunk.offset) {
            Some(place) => self.batches.remove(place).1,
            None => Arc::new(self.log.batch(index, chunk)?),
        };
        if self.batches.len() == 2 {
            self.batches.remove(0);
        }
        self.batches.push((chunk.offset, batch.clone()));
        Ok(batch)
    }
}

fn check_state(
    log: &Log,
    snapshot: &Snapshot,
    position: Position,
    recorded: StateHash,
) -> Result<(), DamageKind> {
    let header = log.header();
    if (snapshot.world_id(), snapshot.is_scoped()) != (header.world_id(), header.scope().is_some())
    {
        return Err(DamageKind::invalid("a state is not of the header's world or scope"));
    }
    match snapshot.state_hash() {
        found if found == recorded => Ok(()),
        found => Err(DamageKind::Hash { position, recorded, found }),
    }
}
