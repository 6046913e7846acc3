//! The state hash. `docs/format.md` defines it; `portable` is that definition in code.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod columns;
mod groups;
mod kernel;
mod partial;
mod portable;
#[cfg(target_arch = "x86_64")]
mod sweep;
#[cfg(test)]
mod tests;
#[cfg(any(all(target_arch = "aarch64", target_feature = "neon"), target_feature = "simd128"))]
mod vector128;

use std::convert::Infallible;
use std::fmt;
use std::ops::Range;

use arrayvec::ArrayVec;
use twox_hash::XxHash3_64;

use crate::inspect::{Column, Role, SavedType, Table};
use crate::schema::MAX_WORDS;
use crate::snapshot::{ColumnBytes, Parts};
use crate::{Issuer, Persist, PersistentId, Snapshot};
use columns::{SWEPT_WORDS, ShortColumn, SweptColumn};
use groups::PendingCopy;
pub use kernel::Kernel;

/// Rows hashed together. Their running sums stay in the first-level cache.
pub(crate) const CHUNK_ROWS: usize = 1024;
/// Up to so many rows, a table is hashed faster after it has been copied than while.
pub(crate) const SHORT_ROWS: usize = 256;
/// A wider table goes column by column.
const SWEPT_COLUMNS: usize = 24;
/// A resource is hashed as a table of one row. No entity has this id.
pub(crate) const RESOURCE_ROW: &[PersistentId] = &[PersistentId::from_bits(0)];

/// A 64-bit digest of a world's logical state: ids, components, resources and id counters.
///
/// It ignores row order, archetype layout, the ECS and the platform. It detects accidents; it is
/// not cryptographic, so it proves nothing against a cheating peer.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// let before = store.state_hash(&world)?;
/// assert_eq!(before, store.capture(&world)?.state_hash());
///
/// store.resource_mut::<Score>()?.0 += 1;
/// assert_ne!(before, store.state_hash(&world)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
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

/// Adds up the terms of entities, a chunk of rows at a time, and of resources and counters.
pub(crate) struct Hasher {
    kernel: Kernel,
    total: u64,
    /// Zeroing them takes as long as hashing a short table, so each waits until it is needed.
    sums: Option<Sums<CHUNK_ROWS>>,
    short_sums: Option<Sums<SHORT_ROWS>>,
}

/// Zero between chunks.
#[repr(align(64))]
struct Sums<const ROWS: usize>([u64; ROWS]);

#[inline]
fn zeroed<const ROWS: usize>(sums: &mut Option<Sums<ROWS>>) -> &mut [u64] {
    &mut sums.get_or_insert_with(|| Sums([0; ROWS])).0
}

impl Hasher {
    #[inline]
    pub fn new() -> Self {
        Self::with_kernel(Kernel::fastest())
    }

    #[inline]
    pub fn with_kernel(kernel: Kernel) -> Self {
        Self { kernel, total: 0, sums: None, short_sums: None }
    }

    /// Adds the entities `ids`, which have the types in `columns`. For each chunk of rows,
    /// `add_rows` is to add each column's values, from the chunk's first row on.
    #[inline]
    pub fn add_table<'t, C, E>(
        &mut self,
        ids: &[PersistentId],
        columns: impl Iterator<Item = (&'t SavedType, C)> + Clone,
        mut add_rows: impl FnMut(&mut Self, &'t SavedType, C, Range<usize>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut start = 0;
        for ids in ids.chunks(CHUNK_ROWS) {
            let mut seeds = 0u64;
            for (ty, column) in columns.clone() {
                seeds = seeds.wrapping_add(ty.keys.as_ref().map_or(0, |keys| keys.seed));
                add_rows(self, ty, column, start..start + ids.len())?;
            }
            let terms = self.kernel.finish_rows(zeroed(&mut self.sums), ids, seeds);
            self.add_terms(terms);
            start += ids.len();
        }
        Ok(())
    }

    /// Adds a table and copies it in one pass, or says that it cannot and does neither.
    ///
    /// Each column comes with its target, and `cells_of` gives its values if they are plain and in
    /// one run. `id_target` may be empty.
    #[inline]
    pub fn sweep<'a>(
        &mut self,
        ids: &[PersistentId],
        id_target: &mut [u8],
        columns: impl Iterator<Item = (&'a SavedType, &'a mut [u8])>,
        cells_of: impl Fn(&SavedType) -> Option<&'a [u8]>,
    ) -> bool {
        if !self.kernel.can_sweep() {
            return false;
        }
        let (mut swept, mut seeds) = (ArrayVec::<_, SWEPT_COLUMNS>::new(), 0u64);
        for (ty, target) in columns {
            seeds = seeds.wrapping_add(ty.keys.as_ref().map_or(0, |keys| keys.seed));
            if ty.row_bytes() == 0 && !ty.is_walked {
                continue;
            }
            let words = ty.size / 4;
            let fits = ty.size == 4 * words && words <= SWEPT_WORDS && !ty.is_walked;
            let Some(cells) = (fits && !swept.is_full()).then(|| cells_of(ty)).flatten() else {
                return false;
            };
            let keys = ty.keys.as_ref().map_or(&[0; MAX_WORDS], |keys| &keys.words);
            swept.push(SweptColumn { keys, words, cells, target });
        }
        let terms = self.kernel.sweep(ids, id_target, &mut swept, seeds);
        self.add_terms(terms.unwrap_or(0));
        terms.is_some()
    }

    /// Adds a table that lies in `archive`. It is fastest for one of at most `SHORT_ROWS`.
    #[inline]
    fn add_short_table(&mut self, table: Table<'_>, archive: &[u8]) {
        let rows = table.len();
        let onwards = |part: &[u8]| &archive[part.as_ptr().addr() - archive.as_ptr().addr()..];
        let can_overrun = |(ty, data): (&SavedType, &[u8])| {
            let is_multiplied = ty.size <= 4 * MAX_WORDS && !ty.has_tail && !ty.is_walked;
            !ty.is_hashed() || (is_multiplied && onwards(data).len() >= (rows + 3) * ty.size + 16)
        };
        let columns = table.column_data().filter_map(|(ty, data)| {
            Some(ShortColumn { keys: ty.keys.as_ref()?, size: ty.size, cells: onwards(data) })
        });
        // The directory and the root follow the ids, and are longer than they need.
        let ids = onwards(bytemuck::cast_slice(table.ids()));
        let terms = (rows <= SHORT_ROWS && table.column_data().all(can_overrun))
            .then(|| self.kernel.short_table(zeroed(&mut self.short_sums), rows, ids, columns));
        match terms.flatten() {
            Some(terms) => self.add_terms(terms),
            None => self.add_saved_table(table.ids(), table.columns()),
        }
    }

    fn add_saved_table<'a>(
        &mut self,
        ids: &[PersistentId],
        columns: impl Iterator<Item = Column<'a>> + Clone,
    ) {
        let columns = columns.map(|Column { ty, bytes }| (ty, bytes));
        let Ok(()) = self.add_table(ids, columns, |hasher, ty, bytes, rows| {
            hasher.add_values(ty, bytes, rows, 0);
            Ok::<_, Infallible>(())
        });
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
        let sums = &mut zeroed(&mut self.sums)[first..][..rows.len()];
        let mut add_each = |term: &dyn Fn(usize) -> u64| {
            for (sum, row) in sums.iter_mut().zip(rows.clone()) {
                *sum = sum.wrapping_add(term(row));
            }
        };
        if ty.is_walked {
            return add_each(&|row| {
                partial::hash(Column { ty, bytes: column }.value_at(row), keys.seed)
            });
        }
        if ty.has_tail {
            add_each(&|row| XxHash3_64::oneshot_with_seed(!keys.seed, column.tail(row)));
        }
        if ty.size > 4 * MAX_WORDS {
            add_each(&|row| XxHash3_64::oneshot_with_seed(keys.seed, column.cell(row)));
        } else if ty.size > 0 {
            let cells = &column.cells[rows.start * ty.size..];
            self.kernel.add_cells(sums, cells, ty.size, &keys.words, PendingCopy::default());
        }
    }

    /// Adds the `cells` of a type without tails to the chunk's rows from `first` on, and copies
    /// them to `target`. Returns how many there were.
    #[inline]
    pub fn add_and_copy(
        &mut self,
        ty: &SavedType,
        cells: &[u8],
        first: usize,
        target: &mut [u8],
    ) -> usize {
        let rows = cells.len() / ty.size;
        match &ty.keys {
            Some(keys) if ty.size <= 4 * MAX_WORDS && !ty.is_walked => {
                let (sums, copy) = (zeroed(&mut self.sums), PendingCopy::new(cells, target));
                self.kernel.add_cells(
                    &mut sums[first..][..rows],
                    cells,
                    ty.size,
                    &keys.words,
                    copy,
                );
            }
            _ => {
                target.copy_from_slice(cells);
                self.add_values(ty, ColumnBytes::new(cells, ty, rows, 0), 0..rows, first);
            }
        }
        rows
    }

    #[inline]
    pub fn add_terms(&mut self, terms: u64) {
        self.total = self.total.wrapping_add(terms);
    }

    /// What has been added so far. It starts anew.
    pub fn take_terms(&mut self) -> u64 {
        std::mem::take(&mut self.total)
    }

    /// The terms of a piece of a table, or of a resource. They are not added.
    pub fn terms_of(&mut self, piece: Table<'_>) -> u64 {
        let before = std::mem::take(&mut self.total);
        if !piece.columns().any(|it| it.ty.role() == Role::Resource && !it.ty.is_hashed()) {
            self.add_saved_table(piece.ids(), piece.columns());
        }
        std::mem::replace(&mut self.total, before)
    }

    /// Adds the short tables at these positions, what is shared, the resources and the counters.
    pub fn finish_snapshot(
        &mut self,
        snapshot: &Snapshot,
        short_tables: impl Iterator<Item = usize>,
    ) -> StateHash {
        for table in short_tables {
            self.add_short_table(snapshot.own_table(table), snapshot.own_bytes());
        }
        for shared in snapshot.parts().into_iter().flat_map(Parts::all) {
            self.add_terms(shared.hash());
        }
        for column in snapshot.own_resources().filter(|column| column.ty.is_hashed()) {
            self.add_saved_table(RESOURCE_ROW, std::iter::once(column));
        }
        self.finish(snapshot.counters())
    }

    pub fn finish(&mut self, counters: impl Iterator<Item = (Issuer, u64)>) -> StateHash {
        let term = |(issuer, next): (Issuer, u64)| {
            XxHash3_64::oneshot_with_seed(issuer.0.into(), &next.to_le_bytes())
        };
        StateHash(counters.map(term).fold(self.total, u64::wrapping_add))
    }
}

impl Snapshot {
    /// The state hash, equal to that of the world when it was captured. It does not allocate.
    pub fn state_hash(&self) -> StateHash {
        let mut hasher = Hasher::new();
        for table in self.own_tables().filter(|table| table.len() > SHORT_ROWS) {
            hasher.add_saved_table(table.ids(), table.columns());
        }
        let is_short = |table: &usize| (1..=SHORT_ROWS).contains(&self.own_table(*table).len());
        hasher.finish_snapshot(self, (0..self.own_tables().len()).filter(is_short))
    }
}
