//! The frame around every part of a file.

use std::sync::Arc;

use tickback_core::{DecodeError, Limits, Persist, Tick};
use twox_hash::XxHash3_64;

use super::{DamageKind, MAX_KEYS_BYTES, decode, encode};
use crate::Position;

pub(crate) const CHUNK_MAGIC: [u8; 4] = *b"\xf1CHK";
pub(crate) const HEAD_BYTES: usize = 80;
const CHECKED_BYTES: usize = HEAD_BYTES - 8;
/// LZ4 cannot expand a byte into more than this many.
const MAX_EXPANSION: u64 = 255;

/// An entries chunk holds an outcome.
pub(crate) const HAS_OUTCOMES: u8 = 1;
/// An entries chunk's first outcome is whole, not a delta.
pub(crate) const STARTS_CHAIN: u8 = 2;
/// An entries chunk holds an event key.
pub(crate) const HAS_KEYS: u8 = 4;
/// A checkpoint is a copy of the outcome at its position, so later deltas apply to it.
pub(crate) const OF_OUTCOME: u8 = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Persist)]
#[persist(crate = tickback_core)]
pub(crate) enum Kind {
    Header,
    Entries,
    Checkpoint,
    Cut,
    Keys,
    Index,
    Trailer,
}

/// How a payload is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Persist)]
#[persist(crate = tickback_core)]
pub(crate) enum Layout {
    Stored,
    Lz4,
}

/// The order of fields is part of the file format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Persist)]
#[persist(crate = tickback_core)]
pub(crate) struct Head {
    pub kind: Kind,
    pub flags: u8,
    pub layout: Layout,
    pub stored_len: u32,
    pub raw_len: u32,
    /// Where the log ended before this chunk.
    pub from: Position,
    /// No record lies before this tick.
    pub first: Tick,
    /// Where the log ends with this chunk.
    pub to: Position,
    /// How often the log had been truncated.
    pub epoch: u32,
    /// The last position that the latest truncation kept. Every chunk repeats it, so damage to
    /// one cannot bring dropped history back.
    pub kept: Option<Position>,
    pub checksum: u64,
}

impl Head {
    pub fn new(kind: Kind) -> Self {
        Self::at(kind, Position::default())
    }

    pub fn at(kind: Kind, position: Position) -> Self {
        Self {
            kind,
            flags: 0,
            layout: Layout::Stored,
            stored_len: 0,
            raw_len: 0,
            from: position,
            first: position.tick(),
            to: position,
            epoch: 0,
            kept: None,
            checksum: 0,
        }
    }

    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// The length of the whole chunk.
    pub fn chunk_len(&self) -> u64 {
        HEAD_BYTES as u64 + u64::from(self.stored_len)
    }

    /// Puts the stored form of `raw` into `stored`, and describes it.
    pub fn pack(&mut self, raw: &[u8], layout: Layout, stored: &mut Vec<u8>) {
        self.layout = Layout::Stored;
        if layout == Layout::Lz4 {
            stored.resize(lz4_flex::block::get_maximum_output_size(raw.len()), 0);
            if let Ok(len) = lz4_flex::block::compress_into(raw, stored)
                && len < raw.len()
            {
                stored.truncate(len);
                self.layout = Layout::Lz4;
            }
        }
        if self.layout == Layout::Stored {
            stored.clear();
            stored.extend_from_slice(raw);
        }
        (self.raw_len, self.stored_len) = (raw.len() as u32, stored.len() as u32);
        self.checksum = XxHash3_64::oneshot(stored);
    }

    /// Appends the chunk. Its head checks out only at `offset`, so a scan is not misled by a
    /// replay inside a recorded value.
    pub fn frame(&self, offset: u64, stored: &[u8], out: &mut Vec<u8>) {
        let start = out.len();
        out.extend(CHUNK_MAGIC);
        encode(self, out);
        let checksum = XxHash3_64::oneshot_with_seed(offset, &out[start..]);
        out.extend(checksum.to_le_bytes());
        out.extend_from_slice(stored);
    }

    pub fn parse(bytes: &[u8; HEAD_BYTES], offset: u64) -> Result<Self, DamageKind> {
        let (checked, checksum) = bytes.split_at(CHECKED_BYTES);
        if !checked.starts_with(&CHUNK_MAGIC)
            || XxHash3_64::oneshot_with_seed(offset, checked).to_le_bytes() != checksum
        {
            return Err(DamageKind::Checksum);
        }
        let head: Self = decode(&checked[CHUNK_MAGIC.len()..])?;
        head.check().map(|()| head)
    }

    pub fn check(&self) -> Result<(), DamageKind> {
        let is_ordered = self.from <= self.to
            && (self.from.tick()..=self.to.tick()).contains(&self.first)
            && (self.kind == Kind::Entries || self.from == self.to);
        let lengths_fit = match self.layout {
            Layout::Stored => self.raw_len == self.stored_len,
            Layout::Lz4 => {
                self.stored_len < self.raw_len
                    && u64::from(self.raw_len) <= u64::from(self.stored_len) * MAX_EXPANSION
            }
        };
        if is_ordered && lengths_fit {
            Ok(())
        } else {
            Err(DamageKind::invalid("a chunk's positions or lengths contradict each other"))
        }
    }

    /// A delta can be larger than its snapshot, and the keys have a limit of their own.
    pub fn check_size(&self, limits: Limits) -> Result<(), DamageKind> {
        let limit = 2 * limits.snapshot_bytes() as u64 + MAX_KEYS_BYTES as u64 + 16;
        match u64::from(self.raw_len) {
            bytes if bytes > limit => Err(DamageKind::OverLimit { bytes, limit }),
            _ => Ok(()),
        }
    }

    pub fn check_stored(&self, stored: &[u8]) -> Result<(), DamageKind> {
        if XxHash3_64::oneshot(stored) == self.checksum {
            Ok(())
        } else {
            Err(DamageKind::Checksum)
        }
    }

    /// The payload, from stored bytes that have been checked.
    pub fn unpack(&self, stored: Vec<u8>) -> Result<Vec<u8>, DamageKind> {
        if self.layout == Layout::Stored {
            return Ok(stored);
        }
        let mut raw = Self::room(self.raw_len)?;
        match lz4_flex::block::decompress_into(&stored, &mut raw) {
            Ok(len) if len == raw.len() => Ok(raw),
            _ => Err(DamageKind::invalid("a chunk does not decompress to its declared length")),
        }
    }

    pub fn room(len: u32) -> Result<Vec<u8>, DamageKind> {
        let (mut bytes, len) = (Vec::new(), len as usize);
        bytes.try_reserve_exact(len).map_err(|_| DecodeError::OutOfMemory(len))?;
        bytes.resize(len, 0);
        Ok(bytes)
    }
}

/// A chunk that a log knows of. A truncation may have moved `head.to` back.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Chunk {
    pub offset: u64,
    pub head: Head,
    /// The stored bytes, for a log in memory.
    pub held: Option<Arc<[u8]>>,
}
