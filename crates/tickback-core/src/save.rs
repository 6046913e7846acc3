//! A snapshot together with its schema.

use crate::envelope::{Envelope, check_version};
use crate::persist::Reader;
use crate::schema::PAGED_FORMAT_VERSION;
use crate::snapshot::readable;
use crate::{
    DecodeError, Limits, LoadOptions, Loaded, MigrateError, Persist, SchemaInfo, Snapshot,
    SnapshotBuffer, StateHash, Tick, ValueError, encode_value,
};

const ENVELOPE: Envelope = Envelope { magic: SaveFile::MAGIC, name: "save file" };
const MAX_LABEL_BYTES: usize = 4096;
/// LZ4 cannot expand a byte into more than this many.
const MAX_EXPANSION: u64 = 255;

/// Starts the payload. The order of fields is part of the file format.
#[derive(Persist)]
struct Header {
    compression: Compression,
    archive_len: u32,
    state_hash: StateHash,
    tick: Option<Tick>,
    label: String,
    schema: Vec<u8>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Persist)]
enum Compression {
    #[default]
    None,
    Lz4,
}

/// How a save file is written.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// use tickback::{SaveFile, SaveOptions};
///
/// let options = SaveOptions::default().with_compression(true).with_tick(Tick(600));
/// let bytes = SaveFile::encode(&store.capture(&world)?, &options.with_label("before the boss"))?;
///
/// let file = SaveFile::parse(&bytes)?;
/// assert_eq!((file.tick(), file.label()), (Some(Tick(600)), "before the boss"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct SaveOptions {
    compression: Compression,
    tick: Option<Tick>,
    label: String,
    limits: Limits,
}

impl SaveOptions {
    /// Sets whether the snapshot is compressed, with LZ4. By default it is not.
    pub fn with_compression(self, is_compressed: bool) -> Self {
        Self {
            compression: if is_compressed { Compression::Lz4 } else { Compression::None },
            ..self
        }
    }

    /// Records the tick that the snapshot is of.
    pub fn with_tick(self, tick: Tick) -> Self {
        Self { tick: Some(tick), ..self }
    }

    /// Records a text of up to 4,096 bytes, such as the game's version or the player's name for the save.
    pub fn with_label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    /// Sets the limits that the file will be read with. A snapshot past them is not written.
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }
}

/// A checked save file: a snapshot with the schema that it was written under.
///
/// It can be read as it is, without the game's types, or be [loaded](Self::load) under the schema
/// of a later build.
///
/// These calls work on bytes. `tickback::file` writes and opens files on disk.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// use tickback::{LoadOptions, SaveFile, SaveOptions};
///
/// store.insert_resource(Score(120))?;
/// let bytes = SaveFile::encode(&store.capture(&world)?, &SaveOptions::default())?;
/// store.insert_resource(Score(0))?;
///
/// let loaded = SaveFile::parse(&bytes)?.load(store.schema(), LoadOptions::default())?;
/// store.restore(&mut world, &loaded.snapshot, TransientPolicy::Despawn)?;
/// assert_eq!(store.resource::<Score>()?.0, 120);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct SaveFile {
    snapshot: Snapshot,
    compression: Compression,
    tick: Option<Tick>,
    label: String,
}

impl SaveFile {
    /// The first bytes of every save file.
    pub const MAGIC: [u8; 8] = *b"TICKSAVE";
    /// How many bytes [`declared_len`](Self::declared_len) needs.
    pub const HEADER_BYTES: usize = crate::envelope::HEADER_BYTES;
    /// The version of the format that this release writes, unless the
    /// [schema needs a later one](SchemaInfo::format_version).
    pub const VERSION: u32 = 1;

    /// The bytes of a save file of `snapshot`. If it has more tables than the limits allow, the
    /// empty ones are left out, and a restore then reports the order of archetypes as lost.
    ///
    /// # Errors
    /// If the file could not be read back: the snapshot or the label is past a limit, or serde
    /// cannot read an opaque value that it wrote.
    pub fn encode(snapshot: &Snapshot, options: &SaveOptions) -> Result<Vec<u8>, DecodeError> {
        let SaveOptions { compression, tick, label, limits } = options.clone();
        check_label(&label)?;
        let snapshot = readable(snapshot, limits)?;
        let archive = snapshot.archive_bytes();
        let (archive_len, state_hash) = (archive.len() as u32, snapshot.state_hash());
        let header = Header {
            compression,
            archive_len,
            state_hash,
            tick,
            label,
            schema: snapshot.schema().as_bytes().into(),
        };
        let mut bytes = Vec::new();
        ENVELOPE.seal(snapshot.schema().format_version(), &mut bytes, |out| {
            encode_value(&header, out).expect("a header has no opaque part");
            match compression {
                Compression::None => out.extend_from_slice(archive),
                Compression::Lz4 => out.extend_from_slice(&lz4_flex::block::compress(archive)),
            }
        });
        Self::declared_len(&bytes, limits).map(|_| bytes)
    }

    /// Checks and reads the bytes of a save file, within the default limits.
    ///
    /// # Errors
    /// Names the first thing that is wrong.
    pub fn parse(bytes: &[u8]) -> Result<Self, DecodeError> {
        Self::parse_with_limits(bytes, Limits::default())
    }

    /// Like [`parse`](Self::parse), within `limits`.
    ///
    /// # Errors
    /// Names the first thing that is wrong.
    pub fn parse_with_limits(bytes: &[u8], limits: Limits) -> Result<Self, DecodeError> {
        Self::declared_len(bytes, limits)?;
        let (version, payload) = ENVELOPE.open_any(bytes)?;
        check_version(version, version.clamp(Self::VERSION, PAGED_FORMAT_VERSION))?;
        let (header, stored) = split_header(payload)
            .map_err(|error| DecodeError::malformed(format!("header: {error}")))?;
        let Header { compression, archive_len, state_hash, tick, label, schema } = header;
        check_label(&label)?;
        let schema = SchemaInfo::from_bytes(&schema)?;
        check_version(version, schema.format_version())?;
        let len = limits.check_bytes(archive_len.into())?;
        let wrong_len = || DecodeError::malformed("the snapshot is not of its declared length");
        match compression {
            Compression::None if len != stored.len() => return Err(wrong_len()),
            Compression::Lz4 if len as u64 > stored.len() as u64 * MAX_EXPANSION => {
                return Err(wrong_len());
            }
            _ => {}
        }

        let mut buffer = SnapshotBuffer::new();
        let snapshot = buffer.load_archive(&schema, len, limits, |room| {
            match compression {
                Compression::None => room.copy_from_slice(stored),
                Compression::Lz4
                    if lz4_flex::block::decompress_into(stored, room)
                        .is_ok_and(|found| found == len) => {}
                Compression::Lz4 => return Err(wrong_len()),
            }
            Ok(())
        })?;
        if snapshot.state_hash() != state_hash {
            return Err(DecodeError::malformed(
                "the snapshot does not have its recorded state hash",
            ));
        }
        Ok(Self {
            snapshot: buffer.into_snapshot().expect("validation succeeded"),
            compression,
            tick,
            label,
        })
    }

    /// The length of the file that starts with `header`, so that a foreign or oversized one need
    /// not be read.
    ///
    /// # Errors
    /// If it is not the start of a save file within the limits.
    pub fn declared_len(header: &[u8], limits: Limits) -> Result<u64, DecodeError> {
        let found = ENVELOPE.declared_len(header)?;
        // The schema, the label, and what LZ4 adds to data that it cannot compress.
        let limit = limits.snapshot_bytes() as u64 * 257 / 255 + (5 << 20);
        if found > limit {
            Err(DecodeError::OverLimit { unit: "bytes of file", found, limit })
        } else {
            Ok(found)
        }
    }

    /// The snapshot under the file's own schema, for reading without the game's types.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// Like [`snapshot`](Self::snapshot), by value.
    pub fn into_snapshot(self) -> Snapshot {
        self.snapshot
    }

    /// The tick that was recorded with it.
    pub fn tick(&self) -> Option<Tick> {
        self.tick
    }

    /// The label that was recorded with it. It is the writer's text: escape it before showing it.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Whether the file was compressed.
    pub fn is_compressed(&self) -> bool {
        self.compression != Compression::None
    }

    /// The snapshot under `schema`, ready to restore. See [`Snapshot::migrate`].
    ///
    /// # Errors
    /// Names the type and the field that cannot be loaded.
    pub fn load(&self, schema: &SchemaInfo, options: LoadOptions) -> Result<Loaded, MigrateError> {
        self.snapshot.migrate(schema, options)
    }
}

fn split_header(payload: &[u8]) -> Result<(Header, &[u8]), ValueError> {
    let mut reader = Reader::untrusted(payload, 1);
    let header = Header::read(reader.take(Header::SIZE)?, &mut reader)?;
    Ok((header, reader.take(reader.remaining())?))
}

fn check_label(label: &str) -> Result<(), DecodeError> {
    let (found, limit) = (label.len() as u64, MAX_LABEL_BYTES as u64);
    if found > limit {
        Err(DecodeError::OverLimit { unit: "bytes of label", found, limit })
    } else {
        Ok(())
    }
}
