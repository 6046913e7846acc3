//! Tables and rows of a snapshot.

use std::any::TypeId;
use std::fmt;

use foldhash::HashMap;

use super::archive::{ArchivedTable, HOLDS_UNSAVED};
use super::{Column, Snapshot, TypedColumn};
use crate::compare::same_ids;
use crate::inspect::{SavedType, TypeIndex, Value};
use crate::persist::paged::Hole;
use crate::{PersistentId, SchemaInfo};

/// The entities that have one set of components, in query order.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    schema: &'a SchemaInfo,
    archived: &'a ArchivedTable,
    /// No table that a game sees has any.
    holes: Option<&'a Vec<Hole>>,
}

impl<'a> Table<'a> {
    #[inline]
    pub(super) fn new(schema: &'a SchemaInfo, archived: &'a ArchivedTable) -> Self {
        Self { schema, archived, holes: None }
    }

    #[inline]
    pub(super) fn with_holes(self, holes: Option<&'a Vec<Hole>>) -> Self {
        Self { holes, ..self }
    }

    #[inline]
    pub(super) fn schema(self) -> &'a SchemaInfo {
        self.schema
    }

    /// The entities' ids, row by row.
    #[inline]
    pub fn ids(self) -> &'a [PersistentId] {
        bytemuck::cast_slice(&self.archived.ids)
    }

    /// The number of rows.
    #[inline]
    pub fn len(self) -> usize {
        self.archived.ids.len()
    }

    /// Whether it has no rows. An empty table records an archetype's place in the query order.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Whether its entities also had components that the schema does not know.
    #[inline]
    pub fn holds_unsaved(self) -> bool {
        self.archived.flags.to_native() & HOLDS_UNSAVED != 0
    }

    /// One column per component, sorted by name.
    #[inline]
    pub fn columns(self) -> impl ExactSizeIterator<Item = Column<'a>> + Clone {
        self.archived
            .columns
            .iter()
            .map(move |column| Column::new(self.schema, column, self.len(), self.holes))
    }

    /// The column of `T`, if the table has one. A local component has no values, and so no column.
    pub fn column<T: 'static>(self) -> Option<TypedColumn<'a, T>> {
        self.column_of(self.schema.index_of(TypeId::of::<T>())?)?.typed()
    }

    /// Whether its entities have the component or local component `T`.
    pub fn has<T: 'static>(self) -> bool {
        self.schema.index_of(TypeId::of::<T>()).is_some_and(|index| self.column_of(index).is_some())
    }

    /// The column of the type at `index`, if the table has one.
    #[inline]
    pub fn column_of(self, index: TypeIndex) -> Option<Column<'a>> {
        let columns = &self.archived.columns;
        let position =
            columns.binary_search_by_key(&index.0, |column| column.type_index.to_native());
        Some(Column::new(self.schema, &columns[position.ok()?], self.len(), self.holes))
    }

    /// The entity in row `index`.
    #[inline]
    pub fn row(self, index: usize) -> Option<Row<'a>> {
        (index < self.len()).then_some(Row { table: self, index })
    }

    /// The entities, row by row.
    pub fn rows(self) -> impl ExactSizeIterator<Item = Row<'a>> {
        (0..self.len()).map(move |index| Row { table: self, index })
    }

    #[inline]
    pub(crate) fn types(self) -> impl ExactSizeIterator<Item = TypeIndex> + Clone {
        self.archived.columns.iter().map(|column| TypeIndex(column.type_index.to_native()))
    }

    /// Each column's type and whole blocks, which begin with its cells.
    #[inline]
    pub(crate) fn column_data(self) -> impl Iterator<Item = (&'a SavedType, &'a [u8])> + Clone {
        let columns = self.types().zip(self.archived.columns.iter());
        columns.map(move |(ty, column)| (self.schema.get(ty), bytemuck::cast_slice(&column.data)))
    }

    /// The cell in `row` of the type at `index`, which has `size` bytes.
    #[inline]
    pub(crate) fn cell(self, index: TypeIndex, size: usize, row: usize) -> Option<&'a [u8]> {
        let column = self.archived.columns.iter().find(|column| column.type_index == index.0)?;
        bytemuck::cast_slice(&column.data).get(row * size..(row + 1) * size)
    }

    /// The other table has the same types.
    pub(crate) fn has_same_rows(self, other: Self) -> bool {
        same_ids(self.ids(), other.ids())
            && self.columns().zip(other.columns()).all(|(a, b)| a.bytes.has_same_bytes(&b.bytes))
    }

    #[inline]
    pub(crate) fn has_types(self, types: &[TypeIndex]) -> bool {
        self.types().eq(types.iter().copied())
    }
}

impl fmt::Debug for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.columns().map(|column| column.saved_type().name()).collect();
        write!(f, "{} rows of {names:?}", self.len())
    }
}

/// One entity in a snapshot.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    table: Table<'a>,
    index: usize,
}

impl<'a> Row<'a> {
    /// The entity's id.
    #[inline]
    pub fn id(self) -> PersistentId {
        self.table.ids()[self.index]
    }

    /// The table that holds it.
    #[inline]
    pub fn table(self) -> Table<'a> {
        self.table
    }

    /// Its position in the table.
    #[inline]
    pub fn index(self) -> usize {
        self.index
    }

    /// Decodes its `T`.
    pub fn get<T: 'static>(self) -> Option<T> {
        self.table.column()?.get(self.index)
    }

    /// Borrows its `T` from the snapshot, if [`TypedColumn::as_slice`] can.
    pub fn get_ref<T: 'static>(self) -> Option<&'a T> {
        self.table.column()?.as_slice()?.get(self.index)
    }

    /// The component saved under `name`, read in place.
    pub fn value(self, name: &str) -> Option<Value<'a>> {
        self.table.column_of(self.table.schema.find(name)?.index())?.value(self.index)
    }

    /// All its components, sorted by name. A local component's value is `()`.
    pub fn values(self) -> impl ExactSizeIterator<Item = (&'a SavedType, Value<'a>)> {
        self.table.columns().map(move |column| (column.ty, column.value_at(self.index)))
    }
}

impl fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} ", self.id())?;
        f.debug_map().entries(self.values().map(|(ty, value)| (ty.name(), value))).finish()
    }
}

/// Finds a snapshot's entities by id in constant time.
#[derive(Debug)]
pub struct SnapshotIndex<'a> {
    snapshot: &'a Snapshot,
    places: HashMap<PersistentId, (u32, u32)>,
}

impl<'a> SnapshotIndex<'a> {
    pub(super) fn new(snapshot: &'a Snapshot) -> Self {
        let mut places = HashMap::default();
        places.reserve(snapshot.entity_count());
        for (table_index, table) in (0..).zip(snapshot.tables()) {
            places.extend((0..).zip(table.ids()).map(|(row, id)| (*id, (table_index, row))));
        }
        Self { snapshot, places }
    }

    /// The entity with this id.
    pub fn get(&self, id: PersistentId) -> Option<Row<'a>> {
        let (table, row) = *self.places.get(&id)?;
        self.snapshot.table(table as usize).row(row as usize)
    }
}
