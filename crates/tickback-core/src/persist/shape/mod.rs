//! Descriptions of saved types, from which bytes can be read without the types.
//!
//! They are part of the codec: every `Persist` type gives a shape, and shapes are saved by `Persist`.

mod describer;
mod notes;

pub use describer::{Describer, Description};
pub(crate) use notes::{Noted, Notes};

use crate::Persist;

/// A position in a table of shapes. Shapes refer to one another by it, so they can be recursive.
#[doc(hidden)]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Persist)]
pub struct ShapeId(u32);

impl ShapeId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

// The order of variants and fields below is part of the file format.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Persist)]
pub(crate) enum Scalar {
    Bool,
    U8,
    U16,
    U32,
    U64,
    U128,
    I8,
    I16,
    I32,
    I64,
    I128,
    F32,
    F64,
    Char,
    Id,
}

impl Scalar {
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::U32 | Self::I32 | Self::F32 | Self::Char => 4,
            Self::U64 | Self::I64 | Self::F64 | Self::Id => 8,
            Self::U128 | Self::I128 => 16,
        }
    }

    pub fn is_integer(self) -> bool {
        !matches!(self, Self::Bool | Self::F32 | Self::F64 | Self::Char | Self::Id)
    }
}

#[derive(Debug, Clone, Persist)]
pub(crate) enum Shape {
    Scalar(Scalar),
    NonZero(Scalar),
    Text {
        max_len: u32,
    },
    Opaque,
    Option(ShapeId),
    Array {
        item: ShapeId,
        len: u32,
    },
    List {
        item: ShapeId,
        max_len: u32,
    },
    Set(ShapeId),
    /// Holds the shape of an entry: a struct of a key and a value.
    Map(ShapeId),
    Boxed(ShapeId),
    Struct(Definition, Vec<Field>),
    Enum(Definition, Vec<Variant>),
    /// From version 2 on. It is stored as a list, and hashed by page.
    Paged(ShapeId),
}

/// The name is empty for a tuple and for a variant's fields.
#[derive(Debug, Clone, Persist)]
pub(crate) struct Definition {
    pub name: String,
    pub version: u32,
    pub hashed: bool,
}

#[doc(hidden)]
#[derive(Debug, Clone, Persist)]
pub struct Field {
    pub(crate) name: String,
    pub(crate) shape: ShapeId,
    pub(crate) hashed: bool,
    #[persist(skip)]
    pub(crate) former_names: &'static [&'static str],
    /// A cell followed by its tail.
    #[persist(skip)]
    pub(crate) default: Option<Vec<u8>>,
}

#[doc(hidden)]
#[derive(Debug, Clone, Persist)]
pub struct Variant {
    pub(crate) name: String,
    /// An anonymous struct.
    pub(crate) fields: ShapeId,
    #[persist(skip)]
    pub(crate) former_names: &'static [&'static str],
}

impl Shape {
    pub fn definition(&self) -> Option<&Definition> {
        match self {
            Self::Struct(definition, _) | Self::Enum(definition, _) => Some(definition),
            _ => None,
        }
    }

    pub fn version(&self) -> u32 {
        self.definition().map_or(1, |definition| definition.version)
    }

    pub fn is_hashed(&self) -> bool {
        self.definition().is_none_or(|definition| definition.hashed)
    }

    pub fn children(&self) -> Vec<ShapeId> {
        match self {
            Self::Scalar(_) | Self::NonZero(_) | Self::Text { .. } | Self::Opaque => Vec::new(),
            Self::Option(item)
            | Self::Array { item, .. }
            | Self::List { item, .. }
            | Self::Paged(item)
            | Self::Set(item)
            | Self::Map(item)
            | Self::Boxed(item) => vec![*item],
            Self::Struct(_, fields) => fields.iter().map(|field| field.shape).collect(),
            Self::Enum(_, variants) => variants.iter().map(|variant| variant.fields).collect(),
        }
    }
}

pub(crate) fn tag_size(variants: &[Variant]) -> usize {
    if variants.len() <= 256 { 1 } else { 2 }
}

/// Splits an enum's cell into the variant's index and the rest.
pub(crate) fn split_tag<'a>(variants: &[Variant], cell: &'a [u8]) -> (usize, &'a [u8]) {
    let (tag, rest) = cell.split_at(tag_size(variants));
    (tag.iter().rev().fold(0, |index, byte| index << 8 | usize::from(*byte)), rest)
}
