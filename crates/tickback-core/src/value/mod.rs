//! Saved values, read in place through their shapes and without the game's types.

mod check;
mod display;
mod path;
mod references;

pub(crate) use check::{check_value, walk};
pub(crate) use path::{Path, Step};
pub use references::remap_references;
pub(crate) use references::{remap_in_place, visit_references};

use crate::PersistentId;
use crate::compare::first_difference;
use crate::persist::sequence::read_len;
use crate::persist::shape::{Field, Scalar, Shape, ShapeId, split_tag};
use crate::persist::{array, stride};
use crate::shape_table::Shapes;

/// A saved value, read in place. It prints like Rust's `Debug`, with strings escaped.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub(crate) shapes: &'a Shapes,
    pub(crate) shape: ShapeId,
    pub(crate) cell: &'a [u8],
    /// Exactly this value's tail.
    pub(crate) tail: &'a [u8],
}

/// What a [`Value`] holds. A box is seen through.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum ValueKind<'a> {
    /// A `bool`.
    Bool(bool),
    /// An unsigned integer of any width.
    Unsigned(u128),
    /// A signed integer of any width.
    Signed(i128),
    /// An `f32`, with its exact bits.
    F32(f32),
    /// An `f64`, with its exact bits.
    F64(f64),
    /// A `char`.
    Char(char),
    /// A reference to an entity.
    Id(PersistentId),
    /// A string.
    Text(&'a str),
    /// Bytes that only the game's serde code can read.
    Opaque(&'a [u8]),
    /// An `Option`.
    Option(Option<Value<'a>>),
    /// An array or a list.
    List(Items<'a>),
    /// A set, in order.
    Set(Items<'a>),
    /// A map, in key order. Each item is a pair: see [`Value::as_pair`].
    Map(Items<'a>),
    /// A struct or a tuple, whose fields are named `0`, `1` and so on.
    Struct(Fields<'a>),
    /// An enum's variant by name, and its fields.
    Variant(&'a str, Fields<'a>),
}

impl<'a> Value<'a> {
    /// Looks inside.
    pub fn kind(self) -> ValueKind<'a> {
        let Self { shapes, cell, tail, .. } = self;
        let listed = |item| {
            let len = read_len(cell);
            let (cells, tail) = tail.split_at(len * stride(shapes.size(item)));
            Items {
                parts: Parts { shapes, cells, tail },
                item,
                len,
                step: stride(shapes.size(item)),
            }
        };
        match &shapes[self.shape] {
            Shape::Scalar(scalar) | Shape::NonZero(scalar) => read_scalar(*scalar, cell),
            Shape::Text { .. } => ValueKind::Text(str::from_utf8(tail).unwrap_or_default()),
            Shape::Opaque => ValueKind::Opaque(tail),
            Shape::Option(item) => ValueKind::Option((cell[0] == 1).then(|| Self {
                shape: *item,
                cell: &cell[1..],
                ..self
            })),
            Shape::Array { item, len } => ValueKind::List(Items {
                parts: Parts { shapes, cells: cell, tail },
                item: *item,
                len: *len as usize,
                step: shapes.size(*item),
            }),
            Shape::List { item, .. } | Shape::Paged(item) => ValueKind::List(listed(*item)),
            Shape::Set(item) => ValueKind::Set(listed(*item)),
            Shape::Map(entry) => ValueKind::Map(listed(*entry)),
            Shape::Boxed(_) => self.unboxed().kind(),
            Shape::Struct(..) => ValueKind::Struct(self.fields()),
            Shape::Enum(_, variants) => {
                let (index, cell) = split_tag(variants, cell);
                let variant = &variants[index];
                ValueKind::Variant(
                    &variant.name,
                    Self { shape: variant.fields, cell, ..self }.fields(),
                )
            }
        }
    }

    /// The field of a struct, or of an enum's current variant, with this name.
    pub fn field(self, name: &str) -> Option<Self> {
        match self.kind() {
            ValueKind::Struct(mut fields) | ValueKind::Variant(_, mut fields) => {
                fields.find(|(field, _)| *field == name).map(|(_, value)| value)
            }
            _ => None,
        }
    }

    /// The two halves of a map's entry, or of any struct with two fields.
    pub fn as_pair(self) -> Option<(Self, Self)> {
        match self.kind() {
            ValueKind::Struct(mut fields) if fields.len() == 2 => {
                Some((fields.next()?.1, fields.next()?.1))
            }
            _ => None,
        }
    }

    /// The saved name of a struct or an enum.
    pub fn type_name(self) -> Option<&'a str> {
        let definition = self.shapes[self.unboxed().shape].definition()?;
        Some(&*definition.name).filter(|name| !name.is_empty())
    }

    pub(crate) fn unboxed(mut self) -> Self {
        while let Shape::Boxed(item) = self.shapes[self.shape] {
            let size = self.shapes.size(item);
            self = Self {
                shape: item,
                cell: &self.tail[..size],
                tail: &self.tail[stride(size)..],
                ..self
            };
        }
        self
    }

    fn fields(self) -> Fields<'a> {
        let fields = match &self.shapes[self.shape] {
            Shape::Struct(_, fields) => fields.iter(),
            _ => [].iter(),
        };
        Fields { parts: Parts { shapes: self.shapes, cells: self.cell, tail: self.tail }, fields }
    }

    /// Only meaningful for two values of one shape.
    pub(crate) fn has_same_bytes(self, other: Value<'_>) -> bool {
        // What two snapshots share lies at one address.
        let are_same = |a: &[u8], b: &[u8]| std::ptr::eq(a, b) || a == b;
        are_same(self.cell, other.cell) && are_same(self.tail, other.tail)
    }
}

fn read_scalar<'a>(scalar: Scalar, cell: &[u8]) -> ValueKind<'a> {
    let mut wide = [0; 16];
    wide[..cell.len()].copy_from_slice(cell);
    let bits = u128::from_le_bytes(wide);
    match scalar {
        Scalar::Bool => ValueKind::Bool(bits != 0),
        Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64 | Scalar::U128 => {
            ValueKind::Unsigned(bits)
        }
        Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 | Scalar::I128 => {
            let unused = 128 - 8 * cell.len();
            ValueKind::Signed((bits << unused).cast_signed() >> unused)
        }
        Scalar::F32 => ValueKind::F32(f32::from_le_bytes(array(cell))),
        Scalar::F64 => ValueKind::F64(f64::from_le_bytes(array(cell))),
        Scalar::Char => ValueKind::Char(char::from_u32(bits as u32).unwrap_or_default()),
        Scalar::Id => ValueKind::Id(PersistentId::from_bits(bits as u64)),
    }
}

/// Cells side by side, and their tails side by side.
#[derive(Clone)]
struct Parts<'a> {
    shapes: &'a Shapes,
    cells: &'a [u8],
    tail: &'a [u8],
}

impl<'a> Parts<'a> {
    fn take(&mut self, shape: ShapeId, step: usize, is_last: bool) -> Value<'a> {
        let cell = &self.cells[..self.shapes.size(shape)];
        let tail_len = match is_last {
            true => self.tail.len(),
            false => check::tail_len(self.shapes, shape, cell, self.tail),
        };
        let (tail, rest) = self.tail.split_at(tail_len);
        (self.cells, self.tail) = (&self.cells[step..], rest);
        Value { shapes: self.shapes, shape, cell, tail }
    }
}

/// The items of an array, a list, a set or a map.
#[derive(Clone)]
pub struct Items<'a> {
    parts: Parts<'a>,
    item: ShapeId,
    len: usize,
    step: usize,
}

impl<'a> Items<'a> {
    /// The items in a page of a paged value.
    pub(crate) fn of_page(shapes: &'a Shapes, item: ShapeId, cells: &'a [u8]) -> Self {
        let step = shapes.size(item);
        Self { parts: Parts { shapes, cells, tail: &[] }, item, len: cells.len() / step, step }
    }

    /// Passes over the items that both have next, at the speed of `memcmp`, and counts them. It
    /// passes none if they have tails. Both are of one shape.
    pub(crate) fn skip_same(&mut self, other: &mut Items<'_>) -> usize {
        if self.step == 0 || self.parts.shapes.facts(self.item).has_tail {
            return 0;
        }
        let same = first_difference(self.parts.cells, other.parts.cells)
            .map_or(self.len.min(other.len), |offset| offset / self.step);
        (self.len, other.len) = (self.len - same, other.len - same);
        self.parts.cells = &self.parts.cells[same * self.step..];
        other.parts.cells = &other.parts.cells[same * self.step..];
        same
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Value<'a>;

    fn next(&mut self) -> Option<Value<'a>> {
        self.len = self.len.checked_sub(1)?;
        Some(self.parts.take(self.item, self.step, self.len == 0))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len, Some(self.len))
    }
}

impl ExactSizeIterator for Items<'_> {}

/// The fields of a struct or a variant, by name.
#[derive(Clone)]
pub struct Fields<'a> {
    parts: Parts<'a>,
    fields: std::slice::Iter<'a, Field>,
}

impl<'a> Fields<'a> {
    pub(crate) fn next_described(&mut self) -> Option<(&'a Field, Value<'a>)> {
        let field = self.fields.next()?;
        let size = self.parts.shapes.size(field.shape);
        Some((field, self.parts.take(field.shape, size, self.fields.len() == 0)))
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = (&'a str, Value<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        self.next_described().map(|(field, value)| (&*field.name, value))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.fields.size_hint()
    }
}

impl ExactSizeIterator for Fields<'_> {}

/// Whether two values of one type have the same bits.
pub fn have_same_bytes(left: Value<'_>, right: Value<'_>) -> bool {
    left.cell == right.cell && left.tail == right.tail
}
