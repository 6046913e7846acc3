//! Checked chunks from a medium.

use std::io;

use tickback_core::{Limits, Persist};

use super::{Damage, Index, ReadError};
use crate::format::{
    CHUNK_MAGIC, Chunk, DamageKind, HEAD_BYTES, Head, Kind, MAGIC, NEWEST_VERSION, PREAMBLE_BYTES,
    TRAILER_BYTES, Trailer, VERSION, decode,
};
use crate::{Header, Medium};

const SEARCH_BYTES: usize = 16 << 10;

/// A failure of the medium says nothing about the file, so it is never taken for damage.
pub(crate) type Checked<T> = io::Result<Result<T, DamageKind>>;

/// Returns the damage, if there is any, as the value of a successful read.
macro_rules! sound {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(damage) => return Ok(Err(damage)),
        }
    };
}

/// The first `len` bytes of a medium.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub medium: &'a dyn Medium,
    pub len: u64,
    pub limits: Limits,
}

impl Source<'_> {
    pub fn bare_head(self, offset: u64) -> Checked<Head> {
        if self.len.saturating_sub(offset) < HEAD_BYTES as u64 {
            return Ok(Err(DamageKind::CutShort));
        }
        let mut bytes = [0; HEAD_BYTES];
        self.medium.read_at(offset, &mut bytes)?;
        Ok(Head::parse(&bytes, offset))
    }

    /// The head at `offset`, if its whole chunk lies within the file.
    pub fn head(self, offset: u64) -> Checked<Head> {
        let (head, left) = (sound!(self.bare_head(offset)?), self.len - offset);
        Ok(if head.chunk_len() <= left { Ok(head) } else { Err(DamageKind::CutShort) })
    }

    /// The stored bytes behind the head at `offset`.
    pub fn stored(self, offset: u64, head: &Head) -> Checked<Vec<u8>> {
        sound!(head.check_size(self.limits));
        let mut stored = sound!(Head::room(head.stored_len));
        self.medium.read_at(offset + HEAD_BYTES as u64, &mut stored)?;
        Ok(head.check_stored(&stored).map(|()| stored))
    }

    /// The stored bytes of a chunk that an index lists.
    pub fn listed(self, chunk: &Chunk) -> Checked<Vec<u8>> {
        let (head, Head { first, to, .. }) = (sound!(self.head(chunk.offset)?), chunk.head);
        if (Head { first, to, ..head }) != chunk.head
            || head.to < to
            || head.first.min(to.tick()) != first
        {
            return Ok(Err(DamageKind::invalid("a chunk is not the one that the index lists")));
        }
        self.stored(chunk.offset, &head)
    }

    fn payload(self, offset: u64, kind: Kind) -> Checked<Vec<u8>> {
        let head = sound!(self.head(offset)?);
        if head.kind != kind {
            return Ok(Err(DamageKind::invalid("a chunk is not of the expected kind")));
        }
        Ok(head.unpack(sound!(self.stored(offset, &head)?)))
    }

    pub fn value<T: Persist>(self, offset: u64, kind: Kind) -> Checked<T> {
        Ok(decode(&sound!(self.payload(offset, kind)?)))
    }

    /// The offset of the first sound head after `offset`.
    pub fn next_head(self, offset: u64) -> io::Result<Option<u64>> {
        let (mut window, mut start) = (vec![0; SEARCH_BYTES], offset + 1);
        while self.len.saturating_sub(start) >= HEAD_BYTES as u64 {
            let window = &mut window[..(self.len - start).min(SEARCH_BYTES as u64) as usize];
            self.medium.read_at(start, window)?;
            for (at, bytes) in (start..).zip(window.array_windows::<HEAD_BYTES>()) {
                if bytes.starts_with(&CHUNK_MAGIC) && Head::parse(bytes, at).is_ok() {
                    return Ok(Some(at));
                }
            }
            start += (window.len() - HEAD_BYTES + 1) as u64;
        }
        Ok(None)
    }

    pub fn header(self) -> Result<Header, ReadError> {
        let mut preamble = [0; PREAMBLE_BYTES];
        let known = self.len.min(PREAMBLE_BYTES as u64) as usize;
        self.medium.read_at(0, &mut preamble[..known])?;
        let [.., a, b, c, d] = preamble;
        let found = u32::from_le_bytes([a, b, c, d]);
        match found {
            _ if known == 0 => return Err(ReadError::EmptyFile),
            _ if !MAGIC.starts_with(&preamble[..known.min(MAGIC.len())]) => {
                return Err(ReadError::Foreign);
            }
            _ if !(VERSION..=NEWEST_VERSION).contains(&found) && known == PREAMBLE_BYTES => {
                return Err(ReadError::Version { found, supported: NEWEST_VERSION });
            }
            _ => {}
        }
        let read = |offset| {
            self.payload(offset, Kind::Header).map(|bytes| bytes.and_then(Header::from_bytes))
        };
        let offset = PREAMBLE_BYTES as u64;
        let of_its_version = |header: Header| match header.version() {
            supported if supported == found => Ok(header),
            supported => Err(ReadError::Version { found, supported }),
        };
        let damage = match read(offset)? {
            Ok(header) => return of_its_version(header),
            Err(kind) => Damage::new(offset, kind),
        };
        let copy = self.next_head(offset)?.map(read).transpose()?;
        copy.and_then(Result::ok).map_or(Err(damage.into()), of_its_version)
    }

    /// The stored index, and the offset of the keys.
    pub fn index(self) -> Checked<(Index, u64)> {
        let offset = self.len.saturating_sub(TRAILER_BYTES as u64);
        let trailer: Trailer = sound!(self.value(offset, Kind::Trailer)?);
        let stored = sound!(self.value(trailer.index_offset, Kind::Index)?);
        Ok(Index::from_stored(stored).map(|index| (index, trailer.keys_offset)))
    }
}
