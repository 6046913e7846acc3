//! hecs's column serializer with bincode, fixed-width numbers and reused buffers.

use bincode::Options;
use hecs::serialize::column::{self, DeserializeContext, SerializeContext};
use hecs::{Archetype, ColumnBatchBuilder, ColumnBatchType, World};
use serde::de::SeqAccess;
use serde::ser::SerializeTuple;

use crate::plain_world::{SavedWorld, for_each_component};

#[derive(Default)]
struct Context(Vec<u8>);

impl SerializeContext for Context {
    fn component_count(&self, archetype: &Archetype) -> usize {
        archetype.component_types().len()
    }

    fn serialize_component_ids<S: SerializeTuple>(
        &mut self,
        archetype: &Archetype,
        mut out: S,
    ) -> Result<S::Ok, S::Error> {
        macro_rules! name {
            ($number:literal, $ty:ty) => {
                column::try_serialize_id::<$ty, u8, _>(archetype, &$number, &mut out)?
            };
        }
        for_each_component!(name);
        out.end()
    }

    fn serialize_components<S: SerializeTuple>(
        &mut self,
        archetype: &Archetype,
        mut out: S,
    ) -> Result<S::Ok, S::Error> {
        macro_rules! write {
            ($number:literal, $ty:ty) => {
                column::try_serialize::<$ty, _>(archetype, &mut out)?
            };
        }
        for_each_component!(write);
        out.end()
    }
}

impl DeserializeContext for Context {
    fn deserialize_component_ids<'de, A: SeqAccess<'de>>(
        &mut self,
        mut numbers: A,
    ) -> Result<ColumnBatchType, A::Error> {
        self.0.clear();
        while let Some(number) = numbers.next_element()? {
            self.0.push(number);
        }
        let mut types = ColumnBatchType::new();
        macro_rules! declare {
            ($number:literal, $ty:ty) => {
                if self.0.contains(&$number) {
                    types.add::<$ty>();
                }
            };
        }
        for_each_component!(declare);
        Ok(types)
    }

    fn deserialize_components<'de, A: SeqAccess<'de>>(
        &mut self,
        rows: u32,
        mut columns: A,
        batch: &mut ColumnBatchBuilder,
    ) -> Result<(), A::Error> {
        macro_rules! read {
            ($number:literal, $ty:ty) => {
                if self.0.contains(&$number) {
                    column::deserialize_column::<$ty, _>(rows, &mut columns, batch)?;
                }
            };
        }
        for_each_component!(read);
        Ok(())
    }
}

fn options() -> impl Options {
    bincode::options().with_fixint_encoding()
}

#[derive(Default)]
pub struct Serialized(Vec<u8>);

impl SavedWorld for Serialized {
    const KEEPS_HANDLES: bool = true;

    fn save(&mut self, world: &World) {
        self.0.clear();
        let mut out = bincode::Serializer::new(&mut self.0, options());
        column::serialize(world, &mut Context::default(), &mut out).expect("it serializes");
    }

    fn load(&self, world: &mut World) {
        let mut bytes = bincode::Deserializer::from_slice(&self.0, options());
        *world = column::deserialize(&mut Context::default(), &mut bytes).expect("it deserializes");
    }
}
