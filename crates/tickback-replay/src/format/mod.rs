//! The bytes of a replay file, as `docs/replay-format.md` gives them.

mod chunk;
mod damage;
mod header;
mod planes;
mod records;

pub(crate) use chunk::{
    CHUNK_MAGIC, Chunk, HAS_KEYS, HAS_OUTCOMES, HEAD_BYTES, Head, Kind, Layout, OF_OUTCOME,
    STARTS_CHAIN,
};
pub use damage::DamageKind;
pub use header::Header;
pub(crate) use records::{Batch, BatchEncoder, Item, Tag};
use tickback_core::{Persist, decode_value, encode_value};

use crate::Position;

pub(crate) const MAGIC: [u8; 8] = *b"TICKRPLY";
pub(crate) const VERSION: u32 = 1;
/// It differs only in what its schema can hold.
pub(crate) const NEWEST_VERSION: u32 = 2;
pub(crate) const PREAMBLE_BYTES: usize = 12;

/// Of the header's build, and of its label.
pub(crate) const MAX_TEXT_BYTES: usize = 4096;
pub(crate) const MAX_KEY_BYTES: usize = 1024;
pub(crate) const MAX_INPUT_BYTES: usize = 16 << 20;
/// Of all event keys together, counting [`KEY_OVERHEAD_BYTES`] for each.
pub(crate) const MAX_KEYS_BYTES: usize = 64 << 20;
pub(crate) const KEY_OVERHEAD_BYTES: usize = 16;

/// The payload of the keys chunk, sorted by key.
pub(crate) type StoredKeys = Vec<(Vec<u8>, Position)>;
/// The payload of the index chunk: each live chunk's offset and head.
pub(crate) type StoredIndex = Vec<(u64, Head)>;

/// The payload of the last chunk.
#[derive(Persist)]
#[persist(crate = tickback_core)]
pub(crate) struct Trailer {
    pub keys_offset: u64,
    pub index_offset: u64,
}

pub(crate) const TRAILER_BYTES: usize = HEAD_BYTES + 16;

pub(crate) fn encode(value: &impl Persist, out: &mut Vec<u8>) {
    encode_value(value, out).expect("the format's own types have no opaque part");
}

pub(crate) fn encoded(value: &impl Persist) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode(value, &mut bytes);
    bytes
}

pub(crate) fn decode<T: Persist>(bytes: &[u8]) -> Result<T, DamageKind> {
    decode_value(bytes).map_err(DamageKind::invalid)
}

/// Writes what starts a file. Nothing can be read without the header, so it is there twice.
pub(crate) fn encode_opening(header: &Header, out: &mut Vec<u8>) {
    out.extend(MAGIC.into_iter().chain(header.version().to_le_bytes()));
    let (mut head, mut stored) = (Head::new(Kind::Header), Vec::new());
    head.pack(header.as_bytes(), Layout::Lz4, &mut stored);
    for _ in 0..2 {
        head.frame(out.len() as u64, &stored, out);
    }
}

/// Writes what ends a file that is `offset` bytes long so far.
pub(crate) fn encode_closing(offset: u64, keys: &StoredKeys, index: &StoredIndex) -> Vec<u8> {
    let (mut out, mut stored) = (Vec::new(), Vec::new());
    let mut add = |kind, layout, raw: Vec<u8>| {
        let (mut head, at) = (Head::new(kind), offset + out.len() as u64);
        head.pack(&raw, layout, &mut stored);
        head.frame(at, &stored, &mut out);
        at
    };
    let keys_offset = add(Kind::Keys, Layout::Lz4, encoded(keys));
    let index_offset = add(Kind::Index, Layout::Lz4, encoded(index));
    add(Kind::Trailer, Layout::Stored, encoded(&Trailer { keys_offset, index_offset }));
    out
}
