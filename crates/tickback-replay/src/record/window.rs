//! What a rolling log keeps.
//!
//! A log can start only at a checkpoint, so history goes a *stretch* at a time: a checkpoint, and the
//! entries up to the next.

use std::io;

use crate::Position;
use crate::log::Index;

#[derive(Debug, Clone, Copy)]
pub(super) struct Window {
    pub ticks: u64,
    pub bytes: u64,
}

impl Window {
    /// The bytes of entries after which a stretch ends, if its checkpoint has `checkpoint_bytes`.
    ///
    /// Longer stretches spend less on checkpoints, but more history goes at once. The history that
    /// is sure to be there is longest if a stretch is the geometric mean of checkpoint and budget.
    pub fn stretch_bytes(self, checkpoint_bytes: u64) -> io::Result<u64> {
        if checkpoint_bytes > self.bytes {
            let reason = format!(
                "one state takes {checkpoint_bytes} bytes, but the rolling log may have only {}",
                self.bytes
            );
            return Err(io::Error::new(io::ErrorKind::StorageFull, reason));
        }
        let mean = (u128::from(self.bytes) * u128::from(checkpoint_bytes)).isqrt();
        Ok(mean as u64 - checkpoint_bytes)
    }

    /// Drops the stretches that are too old or do not fit, but never the last. Returns the new
    /// start, if it has dropped anything.
    pub fn roll(self, index: &mut Index) -> Option<Position> {
        let end = index.end()?.tick();
        let chunks = index.entries.iter().chain(&index.checkpoints);
        let mut bytes: u64 = chunks.map(|chunk| chunk.head.chunk_len()).sum();
        let (mut entries, mut start, mut earlier_checkpoint) = (0, None, 0);
        for checkpoint in &index.checkpoints {
            let position = checkpoint.head.to;
            if bytes <= self.bytes && end.since(position.tick()) < self.ticks {
                break;
            }
            bytes -= std::mem::replace(&mut earlier_checkpoint, checkpoint.head.chunk_len());
            while let Some(chunk) = index.entries.get(entries).filter(|it| it.head.to <= position) {
                (bytes, entries) = (bytes - chunk.head.chunk_len(), entries + 1);
            }
            start = Some(position);
        }
        let start = start?;
        let checkpoints = index.checkpoints.partition_point(|chunk| chunk.head.to < start);
        index.entries.drain(..entries);
        index.checkpoints.drain(..checkpoints);
        (entries + checkpoints > 0).then_some(start)
    }
}
