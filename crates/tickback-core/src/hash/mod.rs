//! The state hash. `docs/format.md` defines it; `kernel` is that definition in code.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod kernel;
mod partial;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::Range;

use twox_hash::XxHash3_64;

use crate::snapshot::ColumnBytes;
use crate::{Column, Issuer, Persist, PersistentId, SavedType, Snapshot};
use kernel::{Kernel, MAX_WORDS};

/// Rows hashed together. Their running sums stay in the first-level cache.
pub(crate) const CHUNK_ROWS: usize = 1024;

/// A 64-bit digest of a world's logical state: ids, components, resources and id counters.
///
/// It ignores row order, archetype layout, the ECS and the platform. It detects accidents; it is
/// not cryptographic, so it proves nothing against a cheating peer.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Persist)]
pub struct StateHash(u64);

impl StateHash {
    /// The version of the hash's definition.
    pub const VERSION: u32 = 1;

    /// The hash as a number, to send or to store.
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// The hash of the union of two disjoint parts of a world.
    #[must_use]
    pub const fn combine(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl fmt::Display for StateHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl fmt::Debug for StateHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What binds a value to its type's name.
pub(crate) struct TypeKeys {
    seed: u64,
    words: [u64; MAX_WORDS],
}

impl TypeKeys {
    pub fn new(name: &str) -> Self {
        let seed = XxHash3_64::oneshot(name.as_bytes());
        Self {
            seed,
            words: std::array::from_fn(|index| XxHash3_64::oneshot_with_seed(seed, &[index as u8])),
        }
    }
}

/// Adds up the terms of entities, a chunk of rows at a time, and of resources and counters.
pub(crate) struct Hasher {
    kernel: Kernel,
    total: u64,
    /// What every row of the chunk has in common: the seeds of its types.
    common: u64,
    sums: Sums,
}

/// Zero between chunks.
#[repr(align(64))]
struct Sums([u64; CHUNK_ROWS]);

impl Hasher {
    pub fn new() -> Self {
        Self { kernel: Kernel::fastest(), total: 0, common: 0, sums: Sums([0; CHUNK_ROWS]) }
    }

    /// Says that every row of the chunk has a `ty`.
    #[inline]
    pub fn add_presence(&mut self, ty: &SavedType) {
        self.common = self.common.wrapping_add(ty.keys.as_ref().map_or(0, |keys| keys.seed));
    }

    /// Adds the `rows` of `column` to the chunk's rows from `first` on.
    #[inline]
    pub fn add_values(
        &mut self,
        ty: &SavedType,
        column: ColumnBytes<'_>,
        rows: Range<usize>,
        first: usize,
    ) {
        let Some(keys) = &ty.keys else { return };
        let sums = &mut self.sums.0[first..][..rows.len()];
        let mut add_each = |term: &dyn Fn(usize) -> u64| {
            sums.iter_mut()
                .zip(rows.clone())
                .for_each(|(sum, row)| *sum = sum.wrapping_add(term(row)));
        };
        if ty.shapes.facts(ty.shape).holds_unhashed {
            return add_each(&|row| {
                partial::hash(Column { ty, bytes: column }.value_at(row), keys.seed)
            });
        }
        if ty.has_tail {
            add_each(&|row| XxHash3_64::oneshot_with_seed(!keys.seed, column.tail(row)));
        }
        if ty.size > 8 * MAX_WORDS {
            add_each(&|row| XxHash3_64::oneshot_with_seed(keys.seed, column.cell(row)));
        } else if ty.size > 0 {
            self.kernel.add_cells(
                sums,
                &column.cells[rows.start * ty.size..],
                ty.size,
                &keys.words,
            );
        }
    }

    #[inline]
    pub fn finish_chunk(&mut self, ids: &[PersistentId]) {
        let common = std::mem::take(&mut self.common);
        let terms = self.kernel.finish_rows(&mut self.sums.0[..ids.len()], ids, common);
        self.total = self.total.wrapping_add(terms);
    }

    /// Ends a chunk of one row that holds a resource. No entity has this id.
    pub fn finish_resource(&mut self) {
        self.finish_chunk(&[PersistentId::from_bits(0)]);
    }

    pub fn finish(&mut self, counters: impl Iterator<Item = (Issuer, u64)>) -> StateHash {
        let term = |(issuer, next): (Issuer, u64)| {
            XxHash3_64::oneshot_with_seed(issuer.0.into(), &next.to_le_bytes())
        };
        StateHash(counters.map(term).fold(self.total, u64::wrapping_add))
    }
}

/// Splits `0..rows` into chunks.
pub(crate) fn chunks(rows: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows).step_by(CHUNK_ROWS).map(move |start| start..rows.min(start + CHUNK_ROWS))
}

impl Snapshot {
    /// The state hash, equal to that of the world when it was captured. It does not allocate.
    pub fn state_hash(&self) -> StateHash {
        let mut hasher = Hasher::new();
        for table in self.tables() {
            for rows in chunks(table.len()) {
                for Column { ty, bytes } in table.columns() {
                    hasher.add_presence(ty);
                    hasher.add_values(ty, bytes, rows.clone(), 0);
                }
                hasher.finish_chunk(&table.ids()[rows]);
            }
        }
        for Column { ty, bytes } in self.resources().filter(|column| column.ty.is_hashed()) {
            hasher.add_presence(ty);
            hasher.add_values(ty, bytes, 0..1, 0);
            hasher.finish_resource();
        }
        hasher.finish(self.counters())
    }
}
