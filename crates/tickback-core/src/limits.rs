//! Bounds on input from outside.

use crate::DecodeError;
use crate::persist::DEFAULT_NESTING;

/// Offsets in an archive are signed 32-bit numbers.
pub(crate) const MAX_ARCHIVE_BYTES: usize = i32::MAX as usize - 63;

/// How large untrusted input may be. Each length is checked before anything is allocated for it.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Health(u32);
/// # let schema = Schema::builder().component::<Health>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// use tickback::{Limits, UntrustedSnapshot};
///
/// for _ in 0..101 {
///     store.spawn(&mut world, (Health(10),));
/// }
/// let packet = store.capture(&world)?.to_bytes();
///
/// let limits = Limits::default().with_entities(100).with_snapshot_bytes(1 << 20);
/// assert!(UntrustedSnapshot::new(&packet).with_limits(limits).validate(store.schema()).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    bytes: usize,
    entities: usize,
    tables: usize,
    nesting: u32,
}

impl Default for Limits {
    /// 1 GiB a snapshot, 16 million entities, 16,384 tables, nesting 64.
    fn default() -> Self {
        Self { bytes: 1 << 30, entities: 16_000_000, tables: 16_384, nesting: DEFAULT_NESTING }
    }
}

impl Limits {
    /// Sets the size of a snapshot after decompression. The format itself ends just under 2 GiB.
    #[must_use]
    pub fn with_snapshot_bytes(self, bytes: usize) -> Self {
        Self { bytes: bytes.min(MAX_ARCHIVE_BYTES), ..self }
    }

    /// Sets the number of entities in a snapshot.
    #[must_use]
    pub fn with_entities(self, entities: usize) -> Self {
        Self { entities, ..self }
    }

    /// Sets the number of archetype tables in a snapshot.
    #[must_use]
    pub fn with_tables(self, tables: usize) -> Self {
        Self { tables, ..self }
    }

    /// Sets how many boxes and collections may lie inside one another. Each level takes stack.
    #[must_use]
    pub fn with_nesting(self, nesting: u32) -> Self {
        Self { nesting, ..self }
    }

    /// The size of a snapshot after decompression.
    pub fn snapshot_bytes(&self) -> usize {
        self.bytes
    }

    /// The number of entities in a snapshot.
    pub fn entities(&self) -> usize {
        self.entities
    }

    /// How many boxes and collections may lie inside one another.
    pub fn nesting(&self) -> u32 {
        self.nesting
    }

    pub(crate) fn check_bytes(&self, found: u64) -> Result<usize, DecodeError> {
        check("bytes", found, self.bytes)
    }

    pub(crate) fn check_entities(&self, found: u64) -> Result<usize, DecodeError> {
        check("entities", found, self.entities)
    }

    pub(crate) fn check_tables(&self, found: u64) -> Result<usize, DecodeError> {
        check("tables", found, self.tables)
    }
}

fn check(unit: &'static str, found: u64, limit: usize) -> Result<usize, DecodeError> {
    let limit = limit as u64;
    if found > limit {
        Err(DecodeError::OverLimit { unit, found, limit })
    } else {
        Ok(found as usize)
    }
}
