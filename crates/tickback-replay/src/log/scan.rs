//! Rebuilding the index from the chunks themselves.

use std::io;

use super::source::Source;
use super::{Damage, Index};
use crate::format::{Chunk, DamageKind, Head, Kind, PREAMBLE_BYTES};

/// Which payloads a scan checks. The others are checked when they are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    /// Only those at the end, where a crash leaves torn writes.
    Heads,
    Payloads,
}

pub(super) fn scan(source: Source<'_>, depth: Depth) -> io::Result<Index> {
    let (mut index, mut offset) = (Index::default(), PREAMBLE_BYTES as u64);
    let mut ends_in_trailer = false;
    while offset < source.len {
        let before = index.end();
        let (added, next) = match source.head(offset)? {
            Ok(head) => {
                ends_in_trailer = head.kind == Kind::Trailer;
                let checked = match depth {
                    Depth::Heads => Ok(()),
                    Depth::Payloads => source.stored(offset, &head)?.map(drop),
                };
                (checked.and(add(&mut index, offset, head)), offset + head.chunk_len())
            }
            Err(DamageKind::CutShort) => {
                ends_in_trailer = false;
                break;
            }
            Err(kind) => {
                ends_in_trailer = false;
                (Err(kind), source.next_head(offset)?.unwrap_or(source.len))
            }
        };
        if let Err(kind) = added {
            index.skipped.push((before, Damage::new(offset, kind)));
        }
        offset = next;
    }
    if depth == Depth::Heads {
        drop_torn_end(source, &mut index)?;
    }
    if !ends_in_trailer {
        index
            .skipped
            .push((index.end(), Damage::new(offset.min(source.len), DamageKind::CutShort)));
    }
    Ok(index)
}

fn add(index: &mut Index, offset: u64, head: Head) -> Result<(), DamageKind> {
    if !matches!(head.kind, Kind::Entries | Kind::Checkpoint | Kind::Cut) {
        return Ok(());
    }
    match head.epoch.checked_sub(index.epoch) {
        None => return Err(DamageKind::invalid("a chunk is from before a truncation")),
        Some(0) => {}
        Some(1) => index.cut(head.epoch, head.kept),
        // A truncation is lost without trace, and may have dropped any of what came before.
        Some(_) => index.cut(head.epoch, None),
    }
    if head.kind == Kind::Cut { Ok(()) } else { index.push(Chunk { offset, head, held: None }) }
}

fn drop_torn_end(source: Source<'_>, index: &mut Index) -> io::Result<()> {
    loop {
        let offset = |chunks: &[Chunk]| chunks.last().map(|chunk| chunk.offset);
        let chunks = match offset(&index.entries) > offset(&index.checkpoints) {
            true => &mut index.entries,
            false => &mut index.checkpoints,
        };
        let Some(last) = chunks.last() else { return Ok(()) };
        let Err(DamageKind::Checksum) = source.listed(last)? else { return Ok(()) };
        let damage = Damage::new(last.offset, DamageKind::Checksum);
        chunks.pop();
        index.skipped.push((index.end(), damage));
    }
}
