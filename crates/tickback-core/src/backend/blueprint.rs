//! A snapshot's values on their way into a world.

use std::any::TypeId;
use std::ops::Range;

use super::{Values, ValuesMut};
use crate::bulk::Copier;
use crate::erased::{ColumnBytes, ValueOps};
use crate::inspect::{Column, Role, Row, TypeIndex};
use crate::{PersistentId, SchemaInfo};

const CHECKED: &str = "a snapshot's values were checked before the restore began";

/// Consecutive saved values of one type. Offsets count from the first of them.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    index: TypeIndex,
    ops: &'a dyn ValueOps,
    column: ColumnBytes<'a>,
    first_row: usize,
    pub(crate) copier: Copier,
}

impl<'a> Source<'a> {
    /// `schema` is the store's, since the snapshot's own may lack the types. A local has no values.
    #[inline]
    pub(crate) fn new(
        schema: &'a SchemaInfo,
        column: Column<'a>,
        first_row: usize,
    ) -> Option<Self> {
        let index = column.ty.index();
        Some(Self {
            index,
            ops: schema.get(index).ops()?,
            column: column.bytes,
            first_row,
            copier: Copier::CACHED,
        })
    }

    /// The type of the values.
    #[inline]
    pub fn type_index(&self) -> TypeIndex {
        self.index
    }

    /// Overwrites `values` with those from `offset` on, reusing their heap capacity.
    #[inline]
    pub fn overwrite(&self, offset: usize, values: ValuesMut<'_>) {
        self.ops
            .read_into(values, self.column, self.first_row + offset, self.copier)
            .expect(CHECKED);
    }

    /// Like [`overwrite`](Self::overwrite), but only where a value differs in any bit. Each run of
    /// positions in `values` that it overwrote goes to `changed`.
    pub fn overwrite_differing(
        &self,
        offset: usize,
        values: ValuesMut<'_>,
        changed: &mut dyn FnMut(Range<usize>),
    ) {
        self.ops
            .read_differing(values, self.column, self.first_row + offset, changed)
            .expect(CHECKED);
    }

    /// The position in `values` of the first that differs in any bit from those from `offset` on.
    pub fn first_difference(&self, offset: usize, values: Values<'_>) -> Option<usize> {
        self.ops.first_difference(values, self.column, self.first_row + offset)
    }

    /// Decodes the value at `offset`.
    ///
    /// # Panics
    /// If `T` is not the type of the values.
    #[inline]
    pub fn value<T: 'static>(&self, offset: usize) -> T {
        let (row, mut value) = (self.first_row + offset, None);
        self.ops
            .read(self.column.cell(row), self.column.tails_from(row), &mut value)
            .expect(CHECKED);
        value.expect("the backend asked for the type that it was bound to")
    }
}

/// What one entity should be made of.
#[derive(Clone, Copy)]
pub struct Blueprint<'a> {
    schema: &'a SchemaInfo,
    id: PersistentId,
    row: Option<Row<'a>>,
    types: &'a [TypeIndex],
}

impl<'a> Blueprint<'a> {
    #[inline]
    pub(crate) fn new(schema: &'a SchemaInfo, row: Row<'a>, types: &'a [TypeIndex]) -> Self {
        Self { schema, id: row.id(), row: Some(row), types }
    }

    /// For an entity that already has all of `types`.
    pub(crate) fn without_values(
        schema: &'a SchemaInfo,
        id: PersistentId,
        types: &'a [TypeIndex],
    ) -> Self {
        Self { schema, id, row: None, types }
    }

    /// The entity's id.
    #[inline]
    pub fn id(&self) -> PersistentId {
        self.id
    }

    /// Its saved and local types, sorted.
    #[inline]
    pub fn types(&self) -> &'a [TypeIndex] {
        self.types
    }

    /// Whether the entity may have `ty`. By id, a local component that it had then is up to the game.
    #[doc(hidden)]
    pub fn tolerates(&self, ty: TypeIndex) -> bool {
        let was_there = || self.row.is_some_and(|row| row.table().column_of(ty).is_some());
        self.types.contains(&ty) || (self.schema.get(ty).role() == Role::Local && was_there())
    }

    /// Makes a component that the entity lacks: decoded, or for a local one, from its factory.
    ///
    /// # Panics
    /// If `T` is not the type at `index`, or the entity was not to get one.
    #[inline]
    pub fn value<T: 'static>(&self, index: TypeIndex) -> T {
        if let Some(factory) =
            self.schema.get(index).rust.as_ref().and_then(|rust| rust.factory.as_ref())
        {
            let mut value = None;
            factory(self.id(), &mut value);
            return value.expect("the backend asked for the type that it was bound to");
        }
        let source = self
            .row
            .and_then(|row| Source::new(self.schema, row.table().column_of(index)?, row.index()));
        source.expect("the snapshot has every component that the entity lacks").value(0)
    }

    /// The saved bytes of the component at `index`, if its type is `rust_type` and is plain: without
    /// padding, destructor or invalid bit pattern. Any copy of them is then a value of that type, and
    /// unsafe code may rely on that. They need not be aligned.
    #[inline]
    pub fn plain_bytes(&self, index: TypeIndex, rust_type: TypeId) -> Option<&'a [u8]> {
        let (ty, row) = (self.schema.get(index), self.row?);
        let plain = ty.plain.or_else(|| ty.ops()?.plain_type());
        plain.filter(|plain| plain.id() == rust_type)?;
        row.table().cell(index, ty.size, row.index())
    }
}
