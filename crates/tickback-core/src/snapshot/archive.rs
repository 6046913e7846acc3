//! The rkyv types of a snapshot, and aligned storage for them.
#![allow(unsafe_code)]

use bytemuck::{Pod, Zeroable};
use rkyv::{Archive, Deserialize, Serialize};

use super::outline::Stamp;
use crate::DecodeError;

// Any crate in a build can switch rkyv's layout by a feature. Stored bytes must not follow it.
const _: () = assert!(
    size_of::<rkyv::primitive::ArchivedUsize>() == 4
        && align_of::<rkyv::primitive::ArchivedU64>() == 8
        && is_little_endian(),
    "Tickback's format needs rkyv's default layout. Some crate in this build turns on rkyv's \
     `unaligned`, `big_endian`, `pointer_width_16` or `pointer_width_64` feature: find it with \
     `cargo tree -e features -i rkyv` and turn that off."
);

const fn is_little_endian() -> bool {
    let one = rkyv::primitive::ArchivedU16::from_native(1);
    // SAFETY: an archived `u16` is two initialised bytes.
    unsafe { std::mem::transmute::<rkyv::primitive::ArchivedU16, [u8; 2]>(one)[0] == 1 }
}

pub(crate) const ARCHIVE_VERSION: u32 = 1;
/// In `Root::flags`.
pub(crate) const SCOPED: u32 = 1;
/// In `Table::flags`.
pub(crate) const HOLDS_UNSAVED: u32 = 1;

#[derive(Archive, Serialize, Deserialize)]
pub(crate) struct Root {
    pub version: u32,
    pub flags: u32,
    pub world: u64,
    pub fingerprint: u64,
    pub counters: Vec<Counter>,
    pub tables: Vec<Table>,
    pub resources: Vec<Column>,
}

#[derive(Archive, Serialize, Deserialize)]
pub(crate) struct Counter {
    pub issuer: u64,
    pub next: u64,
}

#[derive(Archive, Serialize, Deserialize)]
pub(crate) struct Table {
    pub flags: u32,
    pub ids: Vec<Word>,
    pub columns: Vec<Column>,
}

/// `data` is the cells; then, for a type with tails, each row's tail end and the tails.
#[derive(Archive, Serialize, Deserialize)]
pub(crate) struct Column {
    pub type_index: u32,
    pub tails_len: u32,
    pub data: Vec<Block>,
}

#[derive(Archive, Serialize, Deserialize)]
#[rkyv(attr(repr(align(8))), derive(Clone, Copy, Pod, Zeroable))]
pub(crate) struct Word([u8; 8]);

#[derive(Archive, Serialize, Deserialize)]
#[rkyv(attr(repr(align(16))), derive(Clone, Copy, Pod, Zeroable))]
pub(crate) struct Block([u8; 16]);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// Aligned bytes that only grow.
#[derive(Default)]
pub(crate) struct Storage {
    lines: Vec<CacheLine>,
    /// The outline whose ids, entries and padding the bytes hold. Any write but the writer's clears it.
    pub(super) stamp: Option<Stamp>,
}

impl Storage {
    pub fn with_capacity(bytes: usize) -> Self {
        let mut storage = Self::default();
        storage.grow_to(bytes);
        storage
    }

    pub fn capacity(&self) -> usize {
        size_of_val(&*self.lines)
    }

    /// Filling the new bytes makes the system map them now, and not during a frame.
    pub fn grow_to(&mut self, bytes: usize) {
        let lines = bytes.div_ceil(size_of::<CacheLine>());
        if lines > self.lines.len() {
            self.lines.reserve_exact(lines - self.lines.len());
            self.lines.resize(lines, CacheLine::zeroed());
        }
    }

    pub fn try_grow_to(&mut self, bytes: usize) -> Result<(), DecodeError> {
        let missing = bytes.div_ceil(size_of::<CacheLine>()).saturating_sub(self.lines.len());
        self.lines.try_reserve_exact(missing).map_err(|_| DecodeError::OutOfMemory(bytes))?;
        self.grow_to(bytes);
        Ok(())
    }

    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.stamp = None;
        bytemuck::cast_slice_mut(&mut self.lines)
    }
}

/// Bytes that are known to be an archive of a [`Root`].
pub(crate) struct RootArchive {
    storage: Storage,
    len: usize,
}

impl RootArchive {
    /// # Safety
    /// The first `len` bytes must be a valid archive of a `Root`.
    pub unsafe fn new_unchecked(storage: Storage, len: usize) -> Self {
        Self { storage, len }
    }

    /// Gives the storage back with the error.
    pub fn new(mut storage: Storage, len: usize) -> Result<Self, (Storage, DecodeError)> {
        // The types are not recursive, so validation needs no depth limit.
        match rkyv::access::<ArchivedRoot, rkyv::rancor::Failure>(&storage.bytes_mut()[..len]) {
            Ok(_) => Ok(Self { storage, len }),
            Err(_) => Err((
                storage,
                DecodeError::malformed("an offset or a length in the archive is out of place"),
            )),
        }
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.storage.lines)[..self.len]
    }

    #[inline]
    pub fn root(&self) -> &ArchivedRoot {
        // SAFETY: both constructors establish this, and the bytes cannot be changed afterwards.
        unsafe { rkyv::access_unchecked(self.bytes()) }
    }

    pub fn copy_into(&self, mut storage: Storage) -> Self {
        storage.grow_to(self.len);
        storage.bytes_mut()[..self.len].copy_from_slice(self.bytes());
        Self { storage, len: self.len }
    }

    pub fn capacity(&self) -> usize {
        self.storage.capacity()
    }

    pub fn into_storage(self) -> Storage {
        self.storage
    }
}
