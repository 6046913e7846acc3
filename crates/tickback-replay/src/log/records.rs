//! Going through a log's records.

use std::sync::Arc;

use tickback_core::{StateHash, Tick};

use super::{Index, Log, ReadError};
use crate::Position;
use crate::format::{Batch, Tag};

/// An entry, or a hash that was recorded between entries.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// The entry's position. A hash has that of the state which it is of.
    pub position: Position,
    /// The entry's event key.
    pub key: Option<Vec<u8>>,
    /// What it is.
    pub kind: RecordKind,
}

/// What a [`Record`] holds.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum RecordKind {
    /// A resulting state. [`Reader::state_at`](crate::Reader::state_at) gives it.
    #[non_exhaustive]
    Outcome {
        /// Its state hash.
        hash: StateHash,
    },
    /// An input.
    #[non_exhaustive]
    Input {
        /// The value, as [`decode_value`](tickback_core::decode_value) reads it.
        bytes: Vec<u8>,
    },
    /// The hash that the game's state had.
    #[non_exhaustive]
    Hash {
        /// The state hash.
        hash: StateHash,
    },
}

/// The records of a log in order, one chunk in memory at a time.
///
/// A damaged chunk gives one error, and iteration goes on after it. Gaps are passed over:
/// [`Log::verify`] lists them.
#[derive(Debug)]
pub struct Records {
    log: Log,
    index: Arc<Index>,
    from: Position,
    next_chunk: usize,
    batch: Option<Batch>,
    next_item: usize,
}

impl Log {
    /// The records from the start of `tick` on.
    pub fn records_from(&self, tick: Tick) -> Records {
        let (index, from) = (self.index(), Position::start_of(tick));
        let next_chunk = index.entries.partition_point(|chunk| chunk.head.to < from);
        Records { log: self.clone(), index, from, next_chunk, batch: None, next_item: 0 }
    }

    /// All records.
    pub fn records(&self) -> Records {
        self.records_from(Tick(0))
    }
}

impl Iterator for Records {
    type Item = Result<Record, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(batch) = &self.batch
                && let Some(item) = batch.items.get(self.next_item)
            {
                self.next_item += 1;
                let kind = match item.tag {
                    Tag::Whole | Tag::Delta => RecordKind::Outcome { hash: item.hash },
                    Tag::Input => RecordKind::Input { bytes: batch.body(item).into() },
                    Tag::Hash => RecordKind::Hash { hash: item.hash },
                };
                let key = batch.key(item).map(Vec::from);
                return Some(Ok(Record { position: item.position, key, kind }));
            }
            let chunk = self.index.entries.get(self.next_chunk)?;
            self.next_chunk += 1;
            match self.log.batch(&self.index, chunk) {
                Ok(batch) => {
                    self.next_item = batch.items.partition_point(|item| item.position < self.from);
                    self.batch = Some(batch);
                }
                Err(error) => return Some(Err(error)),
            }
        }
    }
}
