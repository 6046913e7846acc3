//! A recording, and reading it without the game's types.

mod audit;
mod copy;
mod error;
mod index;
mod reader;
mod records;
mod scan;
mod source;
mod trim;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub use audit::Audit;
pub use error::{Damage, ReadError};
pub(crate) use index::Index;
use parking_lot::{Mutex, RwLock};
pub use reader::{Reader, State};
pub use records::{Record, RecordKind, Records};
use source::Source;
use tickback_core::{Limits, Tick};

use crate::format::{self, Batch, Chunk, DamageKind, HAS_KEYS, HAS_OUTCOMES, Kind, StoredKeys};
use crate::medium::{BytesMedium, FileMedium};
use crate::{Header, Medium, Position};

/// An event key, and the entry that carries it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The game's own bytes.
    pub key: Vec<u8>,
    /// The entry.
    pub position: Position,
}

#[derive(Default)]
pub(crate) struct Keys {
    pub positions: BTreeMap<Vec<u8>, Position>,
    /// Set if the keys had to be gathered from chunks, and one was damaged.
    damage: Option<Damage>,
}

/// A recording: entries ordered by [`Position`], with checkpoints, hashes and event keys.
///
/// It is a handle that is cheap to clone and may go to any thread. One from a
/// [`Recorder`](crate::Recorder) grows as chunks are written. One that was opened shows the file as
/// it was then. It holds the index in memory, about 100 bytes a chunk, and reads the rest on demand.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// use tickback::replay::{Log, RecordOptions, Recorder};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("match.replay");
/// let mut recorder = Recorder::create(&path, &store, RecordOptions::new("my game 1.0"))?;
/// recorder.record_outcome(Tick(0), &mut store, &world)?;
/// recorder.keyed("goal").record_outcome(Tick(250), &mut store, &world)?;
/// recorder.finish()?;
///
/// let log = Log::open(&path)?;
/// assert_eq!((log.first_tick(), log.last_tick()), (Some(Tick(0)), Some(Tick(250))));
/// assert_eq!(log.find_event("goal")?.tick(), Tick(250));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Log(Arc<Shared>);

struct Shared {
    header: Header,
    limits: Limits,
    /// `None` for a log in memory, whose index holds the chunks.
    medium: Option<Box<dyn Medium>>,
    /// `None` while a recorder may add to the medium.
    opened_len: Option<u64>,
    /// A read works on the index as it was when it began.
    index: RwLock<Arc<Index>>,
    /// Loaded on first use.
    keys: Mutex<Option<Keys>>,
    keys_offset: Option<u64>,
}

impl Log {
    /// The first bytes of every replay file.
    pub const MAGIC: [u8; 8] = format::MAGIC;
    /// The version of the format that this release writes, unless the
    /// [schema needs a later one](tickback_core::SchemaInfo::format_version).
    pub const VERSION: u32 = format::VERSION;

    /// Opens a file within the default limits. It reads the header and the index, or scans the
    /// chunks' heads if the index is missing or damaged.
    ///
    /// # Errors
    /// If reading fails, the file is empty, foreign or newer, or both copies of its header are damaged.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ReadError> {
        Self::open_with_limits(path, Limits::default())
    }

    /// Like [`open`](Self::open), within `limits`.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn open_with_limits(path: impl AsRef<Path>, limits: Limits) -> Result<Self, ReadError> {
        Self::from_medium(FileMedium::open(path.as_ref())?, limits)
    }

    /// Like [`open`](Self::open), for the bytes of a file.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self, ReadError> {
        Self::from_bytes_with_limits(bytes, Limits::default())
    }

    /// Like [`from_bytes`](Self::from_bytes), within `limits`.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn from_bytes_with_limits(
        bytes: impl Into<Vec<u8>>,
        limits: Limits,
    ) -> Result<Self, ReadError> {
        Self::from_medium(BytesMedium(RwLock::new(bytes.into())), limits)
    }

    /// Like [`open`](Self::open), for storage of your own.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn from_medium(medium: impl Medium, limits: Limits) -> Result<Self, ReadError> {
        let source = Source { medium: &medium, len: medium.byte_len()?, limits };
        let header = source.header()?;
        let (index, keys_offset) = match source.index()? {
            Ok((index, keys_offset)) => (index, Some(keys_offset)),
            Err(_) => (scan::scan(source, scan::Depth::Heads)?, None),
        };
        Ok(Self(Arc::new(Shared {
            header,
            limits,
            opened_len: Some(source.len),
            medium: Some(Box::new(medium)),
            index: RwLock::new(Arc::new(index)),
            keys: Mutex::new(None),
            keys_offset,
        })))
    }

    pub(crate) fn for_recording(
        header: Header,
        limits: Limits,
        medium: Option<Box<dyn Medium>>,
    ) -> Self {
        Self(Arc::new(Shared {
            header,
            limits,
            medium,
            opened_len: None,
            index: RwLock::default(),
            keys: Mutex::new(Some(Keys::default())),
            keys_offset: None,
        }))
    }

    /// This finished log, to be recorded on in `medium`, and the length of its file without the closing.
    pub(crate) fn reopened(&self, medium: Box<dyn Medium>) -> Result<(Self, u64), ReadError> {
        let len = self.0.keys_offset.ok_or_else(|| Damage::new(0, DamageKind::CutShort))?;
        let log = Self::for_recording(self.header().clone(), self.limits(), Some(medium));
        *log.0.keys.lock() = Some(self.load_keys()?);
        log.edit_index(|index| {
            *index = Index { is_finished: false, ..Index::clone(&self.index()) }
        });
        Ok((log, len))
    }

    /// The schema, the build and the rest of what the log says about itself.
    pub fn header(&self) -> &Header {
        &self.0.header
    }

    /// The position of the first state, unless the log is empty.
    pub fn start(&self) -> Option<Position> {
        self.0.index.read().start()
    }

    /// The last position, unless the log is empty.
    pub fn end(&self) -> Option<Position> {
        self.0.index.read().end()
    }

    /// The tick of [`start`](Self::start).
    pub fn first_tick(&self) -> Option<Tick> {
        self.start().map(Position::tick)
    }

    /// The tick of [`end`](Self::end).
    pub fn last_tick(&self) -> Option<Tick> {
        self.end().map(Position::tick)
    }

    /// Whether the recording was finished and its index is intact.
    pub fn is_finished(&self) -> bool {
        self.0.index.read().is_finished
    }

    /// Whether any outcome was recorded. If not, the only stored states are the checkpoints.
    pub fn has_outcomes(&self) -> bool {
        self.index().entries.iter().any(|chunk| chunk.head.has(HAS_OUTCOMES))
    }

    /// Where the checkpoints are, in order.
    pub fn checkpoints(&self) -> Vec<Position> {
        self.index().checkpoints.iter().map(|chunk| chunk.head.to).collect()
    }

    /// The stored size of the checkpoints.
    pub fn checkpoint_bytes(&self) -> u64 {
        self.index().checkpoints.iter().map(|chunk| chunk.head.chunk_len()).sum()
    }

    /// The stored size of the entries and hashes.
    pub fn entry_bytes(&self) -> u64 {
        self.index().entries.iter().map(|chunk| chunk.head.chunk_len()).sum()
    }

    /// The event keys in the order of their entries, without any that damage has destroyed.
    ///
    /// # Errors
    /// If the storage fails.
    pub fn events(&self) -> Result<Vec<Event>, ReadError> {
        let event = |(key, position): (&Vec<u8>, &Position)| Event {
            key: key.clone(),
            position: *position,
        };
        let mut events: Vec<_> =
            self.with_keys(|keys| keys.positions.iter().map(event).collect())?;
        events.sort_by_key(|event| event.position);
        Ok(events)
    }

    /// The entry that carries `key`.
    ///
    /// # Errors
    /// If none does, or damage may have destroyed it.
    pub fn find_event(&self, key: impl AsRef<[u8]>) -> Result<Position, ReadError> {
        let key = key.as_ref();
        self.with_keys(|keys| {
            keys.positions.get(key).copied().ok_or_else(|| match &keys.damage {
                Some(damage) => damage.clone().into(),
                None => ReadError::NoSuchEvent(key.into()),
            })
        })?
    }

    pub(crate) fn with_keys<T>(&self, visit: impl FnOnce(&mut Keys) -> T) -> Result<T, ReadError> {
        let mut slot = self.0.keys.lock();
        let keys = match slot.take() {
            Some(keys) => keys,
            None => self.load_keys()?,
        };
        Ok(visit(slot.insert(keys)))
    }

    fn load_keys(&self) -> Result<Keys, ReadError> {
        if let Some(stored) = self.stored_keys()? {
            return Ok(Keys { positions: stored.into_iter().collect(), damage: None });
        }
        let (index, mut keys) = (self.index(), Keys::default());
        for chunk in index.entries.iter().filter(|chunk| chunk.head.has(HAS_KEYS)) {
            match self.batch(&index, chunk) {
                Ok(batch) => keys.positions.extend(
                    batch
                        .items
                        .iter()
                        .filter_map(|item| Some((batch.key(item)?.into(), item.position))),
                ),
                Err(ReadError::Damaged(damage)) => keys.damage = Some(damage),
                Err(error) => return Err(error),
            }
        }
        Ok(keys)
    }

    fn stored_keys(&self) -> Result<Option<StoredKeys>, ReadError> {
        let (Some(source), Some(offset)) = (self.source()?, self.0.keys_offset) else {
            return Ok(None);
        };
        Ok(source.value(offset, Kind::Keys)?.ok())
    }

    pub(crate) fn limits(&self) -> Limits {
        self.0.limits
    }

    pub(crate) fn medium(&self) -> Option<&dyn Medium> {
        self.0.medium.as_deref()
    }

    pub(crate) fn index(&self) -> Arc<Index> {
        self.0.index.read().clone()
    }

    pub(crate) fn edit_index<T>(&self, edit: impl FnOnce(&mut Index) -> T) -> T {
        edit(Arc::make_mut(&mut self.0.index.write()))
    }

    fn source(&self) -> Result<Option<Source<'_>>, ReadError> {
        let Some(medium) = self.medium() else { return Ok(None) };
        let len = self.0.opened_len.map_or_else(|| medium.byte_len(), Ok)?;
        Ok(Some(Source { medium, len, limits: self.0.limits }))
    }

    fn stored(&self, index: &Index, chunk: &Chunk) -> Result<Vec<u8>, ReadError> {
        match self.source()? {
            Some(source) => source.listed(chunk)?.map_err(|kind| index.damage(chunk, kind)),
            None => Ok(chunk.held.as_deref().unwrap_or_default().into()),
        }
    }

    fn payload(&self, index: &Index, chunk: &Chunk) -> Result<Vec<u8>, ReadError> {
        chunk.head.unpack(self.stored(index, chunk)?).map_err(|kind| index.damage(chunk, kind))
    }

    fn batch(&self, index: &Index, chunk: &Chunk) -> Result<Batch, ReadError> {
        Batch::decode(&chunk.head, self.payload(index, chunk)?)
            .map_err(|kind| index.damage(chunk, kind))
    }
}

impl fmt::Debug for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Log")
            .field("start", &self.start())
            .field("end", &self.end())
            .finish_non_exhaustive()
    }
}
