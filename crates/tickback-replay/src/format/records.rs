//! The payload of an entries chunk.

use std::ops::Range;

use tickback_core::{Persist, StateHash};

use super::planes::{self, ARRANGEMENTS};
use super::{
    DamageKind, HAS_KEYS, HAS_OUTCOMES, Head, Layout, MAX_KEY_BYTES, STARTS_CHAIN, decode, encode,
};
use crate::Position;

const MAX_RECORDS: usize = 4096;
/// A chunk is closed once it has this many bytes.
const FULL_BYTES: usize = 256 << 10;
/// Trying every arrangement costs several compressions, so the best is kept for this many chunks.
const CHUNKS_PER_TRIAL: u32 = 8;
const LINE_BYTES: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Persist)]
#[persist(crate = tickback_core)]
pub(crate) enum Tag {
    Whole,
    Delta,
    Input,
    Hash,
}

impl Tag {
    pub fn is_outcome(self) -> bool {
        matches!(self, Self::Whole | Self::Delta)
    }

    /// The flags of a chunk after a record with this tag.
    fn added_to(self, flags: u8, has_key: bool) -> u8 {
        let when = |condition, flag| if condition { flag } else { 0 };
        flags
            | when(self.is_outcome(), HAS_OUTCOMES)
            | when(self == Self::Whole && flags & HAS_OUTCOMES == 0, STARTS_CHAIN)
            | when(has_key, HAS_KEYS)
    }
}

/// One record in the chunk's table. The order of fields is part of the file format.
#[derive(Persist)]
#[persist(crate = tickback_core)]
struct Line {
    tag: Tag,
    ticks_later: u64,
    body_len: u32,
    key_len: Option<u16>,
}

/// A decoded record.
#[derive(Debug)]
pub(crate) struct Item {
    pub position: Position,
    pub tag: Tag,
    /// Zero for an input.
    pub hash: StateHash,
    key: Option<Range<usize>>,
    body: Range<usize>,
}

/// The records of one chunk.
#[derive(Debug)]
pub(crate) struct Batch {
    pub items: Vec<Item>,
    bytes: Vec<u8>,
    bodies_start: usize,
}

struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Cursor<'_> {
    fn skip(&mut self, len: usize) -> Result<Range<usize>, DamageKind> {
        if len > self.bytes.len() - self.at {
            return Err(DamageKind::invalid("a record runs past the end of its chunk"));
        }
        self.at += len;
        Ok(self.at - len..self.at)
    }

    fn read<T: Persist>(&mut self, len: usize) -> Result<T, DamageKind> {
        decode(&self.bytes[self.skip(len)?])
    }
}

impl Batch {
    /// Leaves out the records past `head.to`, which a truncation has dropped.
    pub fn decode(head: &Head, mut bytes: Vec<u8>) -> Result<Self, DamageKind> {
        let unsound = || DamageKind::invalid("a chunk's records do not fit its head");
        let mut cursor = Cursor { bytes: &bytes, at: 0 };
        let (arrangement, count): (u8, u16) = cursor.read(3)?;
        if arrangement >= ARRANGEMENTS || usize::from(count) > MAX_RECORDS {
            return Err(unsound());
        }
        let lines: Vec<Line> =
            (0..count).map(|_| cursor.read(LINE_BYTES)).collect::<Result<_, _>>()?;

        let (mut position, mut flags, mut bodies_len) = (head.from, 0, 0usize);
        let mut items = Vec::with_capacity(lines.len());
        for Line { tag, ticks_later, body_len, key_len } in lines {
            let tick = position.tick() + ticks_later;
            position = position.then(tick, tag != Tag::Hash).ok_or_else(unsound)?;
            let is_bare = body_len == 0 && key_len.is_none();
            if tick < head.first
                || (tag == Tag::Hash && !is_bare)
                || key_len.is_some_and(|len| usize::from(len) > MAX_KEY_BYTES)
            {
                return Err(unsound());
            }
            flags = tag.added_to(flags, key_len.is_some());
            let hash = if tag == Tag::Input { StateHash::default() } else { cursor.read(8)? };
            let key = key_len.map(|len| cursor.skip(len.into())).transpose()?;
            let start = bodies_len;
            bodies_len = start.checked_add(body_len as usize).ok_or_else(unsound)?;
            items.push(Item { position, tag, hash, key, body: start..bodies_len });
        }
        let bodies_start = cursor.skip(bodies_len)?.start;
        let reaches_end = head.to.sequence() == 0 || position >= head.to;
        if cursor.at != bytes.len() || flags != head.flags || !reaches_end {
            return Err(unsound());
        }
        let mut bodies: Vec<_> = items.iter().map(|item| item.body.clone()).collect();
        planes::restore(arrangement, &mut bytes[bodies_start..], &mut bodies);
        items.retain(|item| item.position <= head.to);
        Ok(Self { items, bytes, bodies_start })
    }

    pub fn key(&self, item: &Item) -> Option<&[u8]> {
        item.key.clone().map(|key| &self.bytes[key])
    }

    pub fn body(&self, item: &Item) -> &[u8] {
        &self.bytes[self.bodies_start..][item.body.clone()]
    }

    /// The records after `after`, up to and including `through`.
    pub fn between(&self, after: Position, through: Position) -> &[Item] {
        let end = self.items.partition_point(|item| item.position <= through);
        let items = &self.items[..end];
        &items[items.partition_point(|item| item.position <= after)..]
    }
}

/// Collects records until they are packed into a chunk.
#[derive(Default)]
pub(crate) struct BatchEncoder {
    flags: u8,
    lines: Vec<u8>,
    extras: Vec<u8>,
    bytes: Vec<u8>,
    bodies: Vec<Range<usize>>,
    arrangement: u8,
    chunks_until_trial: u32,
    // Working memory, kept for its capacity.
    spoiled: Vec<u8>,
    raw: Vec<u8>,
    trial: Vec<u8>,
}

impl BatchEncoder {
    pub fn is_full(&self) -> bool {
        self.bodies.len() >= MAX_RECORDS || self.bytes.len() + self.extras.len() >= FULL_BYTES
    }

    /// The size of the records so far, before compression.
    pub fn byte_len(&self) -> u64 {
        (self.lines.len() + self.extras.len() + self.bytes.len()) as u64
    }

    pub fn push(
        &mut self,
        tag: Tag,
        ticks_later: u64,
        hash: StateHash,
        key: Option<&[u8]>,
        write_body: impl FnOnce(&mut Vec<u8>),
    ) {
        let start = self.bytes.len();
        write_body(&mut self.bytes);
        self.bodies.push(start..self.bytes.len());
        let (body_len, key_len) =
            ((self.bytes.len() - start) as u32, key.map(|key| key.len() as u16));
        encode(&Line { tag, ticks_later, body_len, key_len }, &mut self.lines);
        if tag != Tag::Input {
            encode(&hash, &mut self.extras);
        }
        self.extras.extend_from_slice(key.unwrap_or_default());
        self.flags = tag.added_to(self.flags, key.is_some());
    }

    /// Packs the records into `stored`, and starts anew.
    pub fn finish(&mut self, head: &mut Head, stored: &mut Vec<u8>) {
        head.flags = std::mem::take(&mut self.flags);
        // A few records say little about the chunks to come.
        if self.bodies.len() < 8 {
            self.pack(0, head, stored);
        } else if let Some(left) = self.chunks_until_trial.checked_sub(1) {
            self.chunks_until_trial = left;
            self.pack(self.arrangement, head, stored);
        } else {
            let mut trial = std::mem::take(&mut self.trial);
            for arrangement in 0..ARRANGEMENTS {
                let mut other = *head;
                self.pack(arrangement, &mut other, &mut trial);
                if arrangement == 0 || trial.len() < stored.len() {
                    (self.arrangement, *head) = (arrangement, other);
                    std::mem::swap(stored, &mut trial);
                }
            }
            (self.trial, self.chunks_until_trial) = (trial, CHUNKS_PER_TRIAL - 1);
        }
        self.lines.clear();
        self.extras.clear();
        self.bytes.clear();
        self.bodies.clear();
    }

    fn pack(&mut self, arrangement: u8, head: &mut Head, stored: &mut Vec<u8>) {
        self.raw.clear();
        encode(&(arrangement, self.bodies.len() as u16), &mut self.raw);
        self.raw.extend_from_slice(&self.lines);
        self.raw.extend_from_slice(&self.extras);
        self.spoiled.clone_from(&self.bytes);
        planes::arrange(arrangement, &mut self.spoiled, &mut self.bodies, &mut self.raw);
        head.pack(&self.raw, Layout::Lz4, stored);
    }
}
