//! A snapshot's table as it is held: in one piece, or in many that it shares.

use super::{Row, SharedTable, Table};
use crate::inspect::TypeIndex;
use crate::pool::Pooled;

/// Reading through it never joins the snapshot.
#[derive(Clone, Copy)]
pub(crate) struct PiecedTable<'a> {
    /// It has no rows if the table is shared.
    own: Table<'a>,
    shared: Option<&'a Pooled<SharedTable>>,
}

impl<'a> PiecedTable<'a> {
    #[inline]
    pub(super) fn new(own: Table<'a>, shared: Option<&'a Pooled<SharedTable>>) -> Self {
        Self { own, shared }
    }

    #[inline]
    pub fn shared(self) -> Option<&'a Pooled<SharedTable>> {
        self.shared
    }

    /// The table, unless it is shared.
    #[inline]
    pub fn whole(self) -> Option<Table<'a>> {
        self.shared.is_none().then_some(self.own)
    }

    #[inline]
    pub fn len(self) -> usize {
        self.shared.map_or(self.own.len(), |shared| shared.rows())
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn holds_unsaved(self) -> bool {
        self.own.holds_unsaved()
    }

    #[inline]
    pub fn types(self) -> impl ExactSizeIterator<Item = TypeIndex> + Clone {
        self.own.types()
    }

    #[inline]
    pub fn has_types(self, types: &[TypeIndex]) -> bool {
        self.own.has_types(types)
    }

    /// The row belongs to its piece: its table and its index are the piece's.
    #[inline]
    pub fn row(self, index: usize) -> Option<Row<'a>> {
        let Some(shared) = self.shared else { return self.own.row(index) };
        self.piece(index / shared.piece_rows())?.1.row(index % shared.piece_rows())
    }

    /// A piece with the number of its first row.
    #[inline]
    pub fn piece(self, index: usize) -> Option<(usize, Table<'a>)> {
        let Some(shared) = self.shared else { return (index == 0).then_some((0, self.own)) };
        Some((index * shared.piece_rows(), shared.piece(index)?.table(self.own.schema())))
    }

    /// Each piece with the number of its first row.
    #[inline]
    pub fn pieces(self) -> impl Iterator<Item = (usize, Table<'a>)> + Clone {
        (0..).map_while(move |index| self.piece(index))
    }

    /// Whether the two have the same rows, if that can be told piece by piece.
    pub fn has_same_rows(self, other: Self) -> Option<bool> {
        let (own, others) = self.shared.zip(other.shared)?;
        (own.piece_rows() == others.piece_rows()).then(|| {
            own.unshared(others).all(|index| {
                let pieces = self.piece(index).zip(other.piece(index));
                pieces.is_some_and(|((_, a), (_, b))| a.has_same_rows(b))
            })
        })
    }
}
