//! A snapshot as it is held: its own archive beside the parts that it shares. Nothing here joins them.

use super::{Column, Parts, PiecedTable, Room, Sharing, Snapshot, Storage, Table};
use crate::inspect::TypeIndex;
use crate::persist::paged::Hole;

impl Snapshot {
    #[inline]
    pub(crate) fn parts(&self) -> Option<&Parts> {
        self.sharing.as_ref().map(|sharing| &*sharing.parts)
    }

    #[inline]
    fn holes(&self) -> Option<&Vec<Hole>> {
        self.parts().map(|parts| &parts.holes)
    }

    /// The archive of what it does not share.
    #[inline]
    pub(crate) fn own_bytes(&self) -> &[u8] {
        self.own.bytes()
    }

    /// A table that it shares has no rows here.
    #[inline]
    pub(crate) fn own_table(&self, index: usize) -> Table<'_> {
        Table::new(&self.schema, &self.own.root().tables[index]).with_holes(self.holes())
    }

    #[inline]
    pub(crate) fn own_tables(&self) -> impl ExactSizeIterator<Item = Table<'_>> + Clone {
        let holes = self.holes();
        self.own
            .root()
            .tables
            .iter()
            .map(move |table| Table::new(&self.schema, table).with_holes(holes))
    }

    #[inline]
    pub(crate) fn own_resources(&self) -> impl ExactSizeIterator<Item = Column<'_>> + Clone {
        self.own
            .root()
            .resources
            .iter()
            .map(|column| Column::new(&self.schema, column, 1, self.holes()))
    }

    #[inline]
    pub(crate) fn pieced_table(&self, index: usize) -> PiecedTable<'_> {
        PiecedTable::new(self.own_table(index), self.parts().and_then(|parts| parts.table(index)))
    }

    #[inline]
    pub(crate) fn pieced_tables(&self) -> impl ExactSizeIterator<Item = PiecedTable<'_>> + Clone {
        let parts = self.parts();
        self.own_tables().enumerate().map(move |(index, table)| {
            PiecedTable::new(table, parts.and_then(|parts| parts.table(index)))
        })
    }

    pub(crate) fn held_resource(&self, ty: TypeIndex) -> Option<Column<'_>> {
        let own = self.own_resources().find(|column| column.ty.index() == ty);
        own.or_else(|| self.parts()?.column(ty, &self.schema))
    }

    /// Those of [`resources`](Self::resources).
    #[inline]
    pub(crate) fn held_resources(&self) -> impl Iterator<Item = Column<'_>> + Clone {
        let mut own = self.own_resources().peekable();
        self.schema.resources().filter_map(move |ty| {
            let column = own.next_if(|column| column.ty.index() == ty.index());
            column.or_else(|| self.parts()?.column(ty.index(), &self.schema))
        })
    }

    /// A copy in `storage`, which shares the same parts and would be joined in `room`.
    pub(super) fn copy_into(&self, storage: Storage, room: impl FnOnce() -> Room) -> Self {
        let sharing = self.sharing.as_ref().map(|it| Sharing::new(it.parts.clone(), room()));
        let copy = Self::new(&self.schema, self.own.copy_into(storage), self.limits);
        Self { sharing, clones: self.clones.clone(), ..copy }
    }

    /// Whether the two are equal, if that can be told without joining either.
    pub(super) fn has_same_parts(&self, other: &Self) -> Option<bool> {
        let (own, others) = (self.parts()?, other.parts()?);
        let are_alike = own.tables.iter().map(|it| it.0).eq(others.tables.iter().map(|it| it.0))
            && own.resources.iter().map(|it| it.0).eq(others.resources.iter().map(|it| it.0));
        let mut are_same = are_alike.then(|| self.own_bytes() == other.own_bytes())?;
        for &(index, _) in &own.tables {
            are_same =
                are_same && self.pieced_table(index).has_same_rows(other.pieced_table(index))?;
        }
        for ((ty, a), (_, b)) in own.resources.iter().zip(&others.resources) {
            let (left, right) = (self.held_resource(*ty)?, other.held_resource(*ty)?);
            are_same = are_same && (a.is_same(b) || left.bytes.has_same_bytes(&right.bytes));
        }
        let mut holes = own.holes.iter().zip(&others.holes);
        Some(are_same && holes.all(|(a, b)| a.pages.has_same_bytes(&b.pages)))
    }
}

/// For each table, whether it holds unsaved components, and its rows in runs. Unlike
/// [`Snapshot::tables`], it copies nothing of what the snapshot shares.
pub fn pieces(
    snapshot: &Snapshot,
) -> impl Iterator<Item = (bool, impl Iterator<Item = Table<'_>>)> {
    let tables = snapshot.pieced_tables();
    tables.map(|table| (table.holds_unsaved(), table.pieces().map(|(_, piece)| piece)))
}
