//! Which chunks make up a log.

use std::ops::RangeInclusive;

use tickback_core::Tick;

use super::{Damage, ReadError};
use crate::Position;
use crate::format::{Chunk, DamageKind, Head, Kind, STARTS_CHAIN, StoredIndex};

#[derive(Debug, Clone, Default)]
pub(crate) struct Index {
    /// In order and not overlapping. Where one does not start at the end of the last, a part is lost.
    pub entries: Vec<Chunk>,
    pub checkpoints: Vec<Chunk>,
    /// How often the log has been truncated, and the last position that was kept the last time.
    pub epoch: u32,
    pub kept: Option<Position>,
    /// What a scan had to skip, with where the log ended before it.
    pub skipped: Vec<(Option<Position>, Damage)>,
    pub is_finished: bool,
}

impl Index {
    pub fn from_stored(stored: StoredIndex) -> Result<Self, DamageKind> {
        let mut index = Self { is_finished: true, ..Self::default() };
        for (offset, head) in stored {
            head.check()?;
            index.push(Chunk { offset, head, held: None })?;
        }
        Ok(index)
    }

    pub fn to_stored(&self) -> StoredIndex {
        self.in_order().into_iter().map(|chunk| (chunk.offset, chunk.head)).collect()
    }

    /// The chunks in the order of writing.
    pub fn in_order(&self) -> Vec<&Chunk> {
        let mut chunks: Vec<_> = self.entries.iter().chain(&self.checkpoints).collect();
        chunks.sort_by_key(|chunk| (chunk.head.from, chunk.head.to, chunk.offset));
        chunks
    }

    pub fn push(&mut self, chunk: Chunk) -> Result<(), DamageKind> {
        if self.end().is_some_and(|end| chunk.head.from < end) {
            return Err(DamageKind::invalid("a chunk is out of order"));
        }
        match chunk.head.kind {
            Kind::Entries => self.entries.push(chunk),
            Kind::Checkpoint => {
                self.checkpoints.pop_if(|last| last.head.to == chunk.head.to);
                self.checkpoints.push(chunk);
            }
            _ => return Err(DamageKind::invalid("a chunk is of a kind that holds no history")),
        }
        Ok(())
    }

    /// Drops everything after `kept`.
    pub fn cut(&mut self, epoch: u32, kept: Option<Position>) {
        (self.epoch, self.kept) = (epoch, kept);
        while self.checkpoints.pop_if(|last| Some(last.head.to) > kept).is_some() {}
        while self.entries.pop_if(|last| Some(last.head.from) >= kept).is_some() {}
        if let (Some(Chunk { head, .. }), Some(kept)) = (self.entries.last_mut(), kept) {
            head.to = head.to.min(kept);
            head.first = head.first.min(head.to.tick());
        }
    }

    pub fn start(&self) -> Option<Position> {
        let first_state = |Chunk { head, .. }: &Chunk| match head.has(STARTS_CHAIN) {
            true if head.from == Position::start_of(head.first) => Position::new(head.first, 1),
            _ => head.from,
        };
        let checkpoint = self.checkpoints.first().map(|chunk| chunk.head.to);
        self.entries.first().map(first_state).into_iter().chain(checkpoint).min()
    }

    pub fn end(&self) -> Option<Position> {
        self.entries
            .last()
            .into_iter()
            .chain(self.checkpoints.last())
            .map(|chunk| chunk.head.to)
            .max()
    }

    /// The position of the first state, if its entry is not in the log, as after a rolling log has
    /// dropped it.
    pub fn rolled_through(&self) -> Option<Position> {
        let first = self.checkpoints.first()?.head.to;
        self.entries.first().is_none_or(|chunk| chunk.head.from >= first).then_some(first)
    }

    /// The checkpoints at or before `position`.
    pub fn checkpoints_through(&self, position: Position) -> &[Chunk] {
        &self.checkpoints[..self.checkpoints.partition_point(|chunk| chunk.head.to <= position)]
    }

    /// The chunks that may hold records after `after`, up to and including `through`.
    pub fn overlapping(&self, after: Position, through: Position) -> &[Chunk] {
        if after >= through {
            return &[];
        }
        let may_hold = |head: &Head| head.from < through && head.first <= through.tick();
        let chunks = &self.entries[..self.entries.partition_point(|chunk| may_hold(&chunk.head))];
        &chunks[chunks.partition_point(|chunk| chunk.head.to <= after)..]
    }

    /// Like [`overlapping`](Self::overlapping), if nothing in between is lost.
    pub fn span(&self, after: Position, through: Position) -> Result<&[Chunk], ReadError> {
        let mut reached = after;
        let later = &self.entries[self.entries.partition_point(|chunk| chunk.head.to <= after)..];
        for Chunk { head, .. } in later {
            if reached >= through || head.from > reached {
                break;
            }
            reached = head.to;
        }
        if reached >= through {
            Ok(self.overlapping(after, through))
        } else {
            Err(self.gap(Some(reached)))
        }
    }

    /// Why the log does not go on from `reached`, or has no state to start from.
    pub fn gap(&self, reached: Option<Position>) -> ReadError {
        let start = self.start().unwrap_or_default();
        let first = reached.map_or(start.tick(), |reached| reached.tick().next());
        let resume = Position::end_of(reached.unwrap_or(start).tick());
        let lost = self.lost(first, resume);
        match self.skipped.iter().rfind(|(before, _)| *before <= reached) {
            Some((_, damage)) => Damage { lost, ..damage.clone() }.into(),
            None => ReadError::Missing(lost.unwrap_or(resume.tick()..=resume.tick())),
        }
    }

    /// The ticks from `first` up to the first checkpoint at or after `resume`.
    fn lost(&self, first: Tick, resume: Position) -> Option<RangeInclusive<Tick>> {
        let next = self.checkpoints.partition_point(|chunk| chunk.head.to < resume);
        let last = match self.checkpoints.get(next) {
            Some(checkpoint) => Tick(checkpoint.head.to.tick().0.checked_sub(1)?),
            None => self.end()?.tick(),
        };
        (first <= last).then_some(first..=last)
    }

    pub fn damage(&self, chunk: &Chunk, kind: DamageKind) -> ReadError {
        // The way past any other checkpoint leads through the entries.
        let is_needed = chunk.head.kind == Kind::Entries || Some(chunk.head.to) == self.start();
        let resume = match chunk.head.kind {
            Kind::Entries => chunk.head.to,
            _ => Position::end_of(chunk.head.first),
        };
        let lost = self.lost(chunk.head.first, resume).filter(|_| is_needed);
        Damage { offset: chunk.offset, kind, lost }.into()
    }
}
