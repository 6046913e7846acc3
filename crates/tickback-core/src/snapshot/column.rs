//! Columns of a snapshot, with and without their Rust type.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;

use super::ColumnBytes;
use super::archive::ArchivedColumn;
use crate::SchemaInfo;
use crate::inspect::{SavedType, TypeIndex, Value};
use crate::persist::paged::Hole;
use crate::shape_table::Shapes;

/// The values of one type in a table, or a resource.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    pub(crate) ty: &'a SavedType,
    pub(crate) bytes: ColumnBytes<'a>,
}

impl<'a> Column<'a> {
    #[inline]
    pub(super) fn new(
        schema: &'a SchemaInfo,
        archived: &'a ArchivedColumn,
        rows: usize,
        holes: Option<&'a Vec<Hole>>,
    ) -> Self {
        let ty = schema.get(TypeIndex(archived.type_index.to_native()));
        let data = bytemuck::cast_slice(&archived.data);
        let bytes = ColumnBytes::new(data, ty, rows, archived.tails_len.to_native() as usize);
        Self { ty, bytes: ColumnBytes { holes: holes.filter(|_| ty.holds_paged), ..bytes } }
    }

    /// The type of its values.
    pub fn saved_type(self) -> &'a SavedType {
        self.ty
    }

    /// The bytes that its values take.
    pub fn byte_len(self) -> usize {
        self.bytes.byte_len()
    }

    /// The value in `row`, read in place. A resource is in row 0.
    pub fn value(self, row: usize) -> Option<Value<'a>> {
        (row < self.bytes.rows).then(|| self.value_at(row))
    }

    /// The same column with its Rust type, if that is `T`.
    pub fn typed<T: 'static>(self) -> Option<TypedColumn<'a, T>> {
        let is_t = self.ty.rust_type() == Some(TypeId::of::<T>()) && self.ty.ops().is_some();
        is_t.then_some(TypedColumn { column: self, marker: PhantomData })
    }

    /// Those that describe its bytes.
    pub(crate) fn shapes(self) -> &'a Shapes {
        self.bytes.holes.and(self.ty.shapes.with_stubs()).unwrap_or(&self.ty.shapes)
    }

    pub(crate) fn value_at(self, row: usize) -> Value<'a> {
        let (shapes, shape) = (self.shapes(), self.ty.shape);
        Value { shapes, shape, cell: self.bytes.cell(row), tail: self.bytes.tail(row) }
    }
}

impl fmt::Debug for Column<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} values of {}", self.bytes.rows, self.ty.name())
    }
}

/// A view of the values of `T` in a table. Making it copies nothing.
#[derive(Debug)]
pub struct TypedColumn<'a, T> {
    column: Column<'a>,
    marker: PhantomData<fn() -> T>,
}

impl<T> Clone for TypedColumn<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for TypedColumn<'_, T> {}

impl<'a, T: 'static> TypedColumn<'a, T> {
    /// The snapshot's own bytes as a slice, for a *plain* `T` aligned to at most 16.
    ///
    /// A type is plain if it is made of numbers and ids with no padding, and lies in memory in the
    /// order of its fields. `#[repr(C)]` makes sure of the order.
    pub fn as_slice(self) -> Option<&'a [T]> {
        let Column { ty, bytes } = self.column;
        ty.ops()?.plain_values(bytes.cells, bytes.rows)?.downcast()
    }

    /// Decodes the value in `row`. It is `None` past the end, or if serde fails on an opaque part.
    ///
    /// A snapshot has no world, so an `Entity` in the value finds nothing. [`Column::value`] gives
    /// its id.
    pub fn get(self, row: usize) -> Option<T> {
        let Value { cell, .. } = self.column.value(row)?;
        let (mut value, _context) = (None, self.column.ty.detached());
        self.column.ty.ops()?.read(cell, self.column.bytes.tails_from(row), &mut value).ok()?;
        value
    }

    /// Decodes the values one by one.
    pub fn iter(self) -> impl Iterator<Item = T> {
        (0..).map_while(move |row| self.get(row))
    }

    /// The same column without its type, whose strings and lists can be borrowed.
    pub fn untyped(self) -> Column<'a> {
        self.column
    }
}
