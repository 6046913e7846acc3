//! Reads saved values as any Rust type, registered or not, by the rules of loading.

use std::any::{TypeId, type_name};

use super::convert::{Converter, Refusal, refuse};
use super::pair::Goal;
use crate::inspect::Value;
use crate::persist::shape::{Describer, ShapeId};
use crate::persist::{Reader, decode_with};
use crate::schema::Migration;
use crate::shape_table::Shapes;
use crate::value::Path;
use crate::{Persist, SchemaInfo};

/// A type with a table of shapes of its own, and a schema's migrations within that table.
pub(super) struct Typed {
    /// The saved name, and then the former ones.
    pub names: Vec<String>,
    pub version: u32,
    shapes: Shapes,
    shape: ShapeId,
    migrations: Vec<Migration>,
    /// Whether a value that comes out shorter than its bytes has lost a key.
    keeps_len: bool,
}

impl Typed {
    pub fn of<T: Persist>(schema: &SchemaInfo) -> Result<Self, Refusal> {
        let mut describer = Describer::default();
        let shape = describer.shape::<T>();
        let keeps_len = describer.saw_typed_rule && !describer.saw_opaque;
        let migrations = schema.migrations().iter();
        let migrations = migrations.map(|step| step.described_by(&mut describer)).collect();
        let shapes = Shapes::new(describer.shapes)
            .or_else(|reason| refuse(&Path::root(type_name::<T>()), reason))?;
        let names = match schema.index_of(TypeId::of::<T>()).map(|index| schema.get(index)) {
            Some(ty) => {
                let former = ty.rust.iter().flat_map(|rust| &rust.former_names).cloned();
                [ty.name().into()].into_iter().chain(former).collect()
            }
            None => [T::LABEL.name]
                .iter()
                .chain(T::LABEL.former_names)
                .map(|&name| name.into())
                .collect(),
        };
        Ok(Self { names, version: T::LABEL.version, shapes, shape, migrations, keeps_len })
    }

    pub fn name(&self) -> &str {
        &self.names[0]
    }

    /// `bytes` are an encoded value of this type.
    pub fn view<'a>(&'a self, bytes: &'a [u8]) -> Value<'a> {
        let (cell, tail) = bytes.split_at(self.shapes.size(self.shape));
        Value { shapes: &self.shapes, shape: self.shape, cell, tail }
    }

    /// `T` is the type that this was made of.
    pub fn read<T: Persist>(
        &self,
        value: Value<'_>,
        converter: &mut Converter,
    ) -> Result<T, Refusal> {
        let goal = Goal { shapes: &self.shapes, migrations: &self.migrations };
        let (root, mut bytes) = (Path::root(self.name()), Vec::new());
        converter.convert(value, goal, self.shape, &root, &mut bytes)?;
        let value: T =
            decode_with(Reader::rewritten(&bytes)).or_else(|error| refuse(&root, error))?;
        if self.keeps_len && value.tail_len().is_ok_and(|len| T::SIZE + len < bytes.len()) {
            return refuse(&root, "two keys of a map or a set became equal");
        }
        Ok(value)
    }
}
