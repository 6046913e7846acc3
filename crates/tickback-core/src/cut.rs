//! What is worth sharing, and in which pieces.

use std::ops::Range;

use crate::SchemaInfo;
use crate::bound::{row_bytes, table_overhead};
use crate::inspect::{Role, SavedType, TypeIndex};
use crate::snapshot::layout::ROOT_BYTES;

/// A smaller table is copied about as fast as it is compared, since it stays in the cache.
pub(crate) const SHARED_FROM_BYTES: usize = 256 << 10;
/// What one changed value costs to copy and hash.
const PIECE_BYTES: usize = 4 << 10;

/// How far the game has promised to note the changes to a table or a resource.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Declared {
    /// At most for some of its columns.
    No,
    /// For every value. Its entities come and go as they like.
    Values,
    Entities,
}

impl Declared {
    pub fn of<'a>(types: impl Iterator<Item = &'a SavedType> + Clone) -> Self {
        let types = || types.clone();
        if types().any(SavedType::marks_seldom_changed) {
            Self::Entities
        } else if types().any(SavedType::is_seldom_changed)
            && types().all(|ty| ty.is_seldom_changed() || ty.row_bytes() == 0)
        {
            Self::Values
        } else {
            Self::No
        }
    }
}

/// How a table is cut.
#[derive(Clone, Copy)]
pub(crate) struct Cut {
    pub rows: usize,
    /// The memory that a piece starts with.
    pub bytes: usize,
}

impl Cut {
    /// For a table that now has so many rows and bytes of tails.
    pub fn of(schema: &SchemaInfo, types: &[TypeIndex], rows: usize, tails_len: usize) -> Self {
        let has_tails = types.iter().any(|ty| schema.get(*ty).has_tail);
        // Some rows have longer tails than the average, and tails grow.
        let tail =
            if has_tails { (tails_len + tails_len / 4).div_ceil(rows.max(1)) + 8 } else { 0 };
        let row = row_bytes(schema, types) + tail;
        // The hash goes fastest over a multiple of 16 rows.
        let rows = match PIECE_BYTES / row {
            _ if types.iter().any(|ty| schema.get(*ty).role() == Role::Resource) => 1,
            few @ ..16 => few.max(1),
            many => many / 16 * 16,
        };
        Self { rows, bytes: rows * row + frame_bytes(types) }
    }

    /// The rows of a piece, in a table of `len`.
    #[inline]
    pub fn rows_of(self, piece: usize, len: usize) -> Range<usize> {
        piece * self.rows..len.min((piece + 1) * self.rows)
    }
}

/// The most that a piece takes besides its rows.
pub(crate) fn frame_bytes(types: &[TypeIndex]) -> usize {
    table_overhead(types) + ROOT_BYTES
}
