//! Reads a value that another build stored outside any snapshot, such as an input.

use std::fmt;

use super::convert::{Converter, Refusal};
use super::typed::Typed;
use crate::inspect::Value;
use crate::persist::shape::{Describer, ShapeId};
use crate::persist::{DEFAULT_NESTING, Reader};
use crate::shape_table::Shapes;
use crate::value::check_value;
use crate::{Fingerprint, Limits, Persist, SchemaInfo, ValueError};

/// A copy of a type as it was. It supplies the names that a fingerprint only stands for.
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
pub struct FormerType {
    pub fingerprint: Fingerprint,
    describe: fn(&mut Describer) -> ShapeId,
}

impl FormerType {
    pub fn of<T: Persist>() -> Self {
        Self { fingerprint: Fingerprint::of::<T>(), describe: Describer::shape::<T> }
    }
}

/// From the bytes of a former type to a value of today's.
#[doc(hidden)]
pub struct ValueUpgrade {
    shapes: Shapes,
    shape: ShapeId,
    new: Typed,
}

impl ValueUpgrade {
    /// The migrations of `schema` apply.
    pub fn new<New: Persist>(old: FormerType, schema: &SchemaInfo) -> Result<Self, ValueError> {
        let mut describer = Describer::default();
        let shape = (old.describe)(&mut describer);
        let shapes = Shapes::new(describer.shapes).map_err(ValueError::new)?;
        Ok(Self { shapes, shape, new: Typed::of::<New>(schema).map_err(explained)? })
    }

    /// `New` is the type that this was made for. The bytes need not be trusted.
    pub fn decode<New: Persist>(&self, bytes: &[u8]) -> Result<New, ValueError> {
        let Self { shapes, shape, new } = self;
        let mut reader = Reader::untrusted(bytes, DEFAULT_NESTING);
        let cell = reader.take(shapes.size(*shape))?;
        check_value(shapes, *shape, cell, &mut reader)?;
        reader.finish()?;
        let value = Value { shapes, shape: *shape, cell, tail: &bytes[cell.len()..] };
        new.read(value, &mut Converter::new(Limits::default())).map_err(explained)
    }
}

fn explained((path, reason): Refusal) -> ValueError {
    ValueError::new(if path.is_empty() { reason } else { format!("`{path}`: {reason}") })
}

impl fmt::Debug for ValueUpgrade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ValueUpgrade").finish_non_exhaustive()
    }
}
