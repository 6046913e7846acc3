//! Copying a range of ticks into a file of its own.

use std::io::Write;
use std::ops::RangeInclusive;

use tickback_core::Tick;

use super::copy::NewFile;
use super::{Index, Log, ReadError, Reader, RecordKind};
use crate::Position;
use crate::format::{self, BatchEncoder, Chunk, Head, Kind, Layout, OF_OUTCOME, StoredKeys, Tag};

impl Log {
    /// Writes the part of `ticks` that the log has as a finished replay file, for `tickback trim`.
    ///
    /// Inputs need a state to start from, so their copy begins at the last stored one. The gaps of
    /// a recovered log stay gaps.
    ///
    /// # Errors
    /// If the log has none of the ticks, is damaged in them, or writing fails.
    #[doc(hidden)]
    pub fn write_ticks(
        &self,
        ticks: RangeInclusive<Tick>,
        out: impl Write,
    ) -> Result<(), ReadError> {
        let mut reader = Reader::new(self);
        let index = &*reader.begin();
        let (start, end) = index.start().zip(index.end()).ok_or(ReadError::NothingRecorded)?;
        let (first, last) = (start.tick().max(*ticks.start()), end.tick().min(*ticks.end()));
        if first > last {
            let target = Position::start_of(*ticks.start());
            return Err(ReadError::OutOfRange { target, start, end });
        }

        let file = NewFile::open(self.header(), out)?;
        let mut copy = Excerpt { index, reader, file, last, has_base: false, keys: Vec::new() };
        let (start, first_state) = copy.begin(first)?;
        let mut reached = start;
        let chunks = index.in_order().into_iter().filter(|chunk| chunk.head.to > start);
        for chunk in chunks.take_while(|chunk| chunk.head.from.tick() <= last) {
            if chunk.head.from > reached {
                refuse_damage(index.gap(Some(reached)))?;
            }
            if chunk.head.kind == Kind::Entries {
                copy.entries(chunk, start)?;
            } else if chunk.head.to > first_state {
                match copy.reader.checkpoint(index, chunk) {
                    Ok(_) => copy.file.add(chunk.head, &self.stored(index, chunk)?)?,
                    // The entries lead past it, so no tick is lost with it.
                    Err(ReadError::Damaged(_)) if chunk.head.from == reached => {}
                    Err(error) => return Err(error),
                }
            }
            reached = chunk.head.to;
        }
        if reached.tick() < last {
            refuse_damage(index.gap(Some(reached)))?;
        }
        copy.keys.sort();
        Ok(copy.file.close(&copy.keys)?)
    }
}

fn refuse_damage(gap: ReadError) -> Result<(), ReadError> {
    if matches!(gap, ReadError::Missing(_)) { Ok(()) } else { Err(gap) }
}

struct Excerpt<'a, W> {
    index: &'a Index,
    reader: Reader,
    file: NewFile<W>,
    last: Tick,
    /// Whether the copy holds the outcome that the next delta applies to.
    has_base: bool,
    keys: StoredKeys,
}

impl<W: Write> Excerpt<'_, W> {
    /// Returns the position after which records are copied, and that of the first state.
    fn begin(&mut self, tick: Tick) -> Result<(Position, Position), ReadError> {
        let (log, index) = (self.reader.log().clone(), self.index);
        let (before, first_entry) = (Position::start_of(tick), Position::new(tick, 1));
        let record = log.records_from(tick).flatten().find(|record| record.position > before);
        // Kept as an entry, the first outcome keeps its key.
        if record.is_some_and(|record| {
            record.position == first_entry && matches!(record.kind, RecordKind::Outcome { .. })
        }) {
            return Ok((before, first_entry));
        }

        // A rolling log, and the stretch after a gap, begin with a checkpoint within their tick.
        let within = index.checkpoints.get(index.checkpoints_through(before).len());
        let within = within.map(|chunk| chunk.head.to).filter(|position| position.tick() == tick);
        let target = match (self.reader.state_in(index, before), within) {
            (Ok(_), _) => before,
            (Err(_), Some(within)) => within,
            (Err(error), None) => return Err(error),
        };
        let state = self.reader.state_in(index, target)?;
        let (stored_at, at) =
            (state.stored_at, if state.is_exact { target } else { state.stored_at });
        let mut raw = format::encoded(&state.snapshot.state_hash());
        state.snapshot.write_bytes(&mut raw);
        self.has_base = at == stored_at && self.reader.held_outcome(index, at).is_ok();

        let flags = if self.has_base { OF_OUTCOME } else { 0 };
        let (mut head, mut stored) = (Head { flags, ..Head::at(Kind::Checkpoint, at) }, Vec::new());
        head.pack(&raw, Layout::Lz4, &mut stored);
        self.file.add(head, &stored)?;
        Ok((at, at))
    }

    /// Packs the records anew, so that no byte from outside the range gets into the copy.
    fn entries(&mut self, chunk: &Chunk, start: Position) -> Result<(), ReadError> {
        let from = chunk.head.from.max(start);
        let mut to = chunk.head.to.min(Position::start_of(self.last)).max(from);
        let (mut encoder, mut previous) = (BatchEncoder::default(), from);
        // A chunk that starts after the range only says that nothing happened until then.
        if chunk.head.first <= self.last {
            let batch = self.reader.batch(self.index, chunk)?;
            for item in batch.between(start, Position::end_of(self.last)) {
                let (later, key) = (item.position.tick().since(previous.tick()), batch.key(item));
                if item.tag == Tag::Delta && !self.has_base {
                    let state = self.reader.outcome(self.index, item.position)?;
                    encoder.push(Tag::Whole, later, item.hash, key, |out| state.write_bytes(out));
                } else {
                    let body = batch.body(item);
                    encoder.push(item.tag, later, item.hash, key, |out| out.extend(body));
                }
                self.has_base |= item.tag.is_outcome();
                self.keys.extend(key.map(|key| (key.to_vec(), item.position)));
                (previous, to) = (item.position, to.max(item.position));
            }
        }
        if to == from && encoder.byte_len() == 0 {
            return Ok(());
        }
        let first = chunk.head.first.clamp(from.tick(), to.tick());
        let (mut head, mut stored) =
            (Head { from, first, ..Head::at(Kind::Entries, to) }, Vec::new());
        encoder.finish(&mut head, &mut stored);
        Ok(self.file.add(head, &stored)?)
    }
}
