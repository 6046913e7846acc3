//! Cloning a hecs world through `ColumnBatch`. It loses handles and transients, so it does less
//! than a restore must.

use hecs::{ColumnBatchType, World};

use crate::plain_world::{SavedWorld, for_each_component};

/// Clearing `target` keeps its storage, which is faster than making a new world.
fn clone_into(source: &World, target: &mut World) {
    target.clear();
    for archetype in source.archetypes().filter(|archetype| !archetype.is_empty()) {
        let mut types = ColumnBatchType::new();
        macro_rules! declare {
            ($number:literal, $ty:ty) => {
                if archetype.has::<$ty>() {
                    types.add::<$ty>();
                }
            };
        }
        for_each_component!(declare);
        let batch = types.into_batch(archetype.len());
        macro_rules! copy {
            ($number:literal, $ty:ty) => {
                if let (Some(column), Some(mut writer)) =
                    (archetype.get::<&$ty>(), batch.writer::<$ty>())
                {
                    column.iter().for_each(|value| _ = writer.push(*value));
                }
            };
        }
        for_each_component!(copy);
        target.spawn_column_batch(batch.build().expect("every column is full"));
    }
}

#[derive(Default)]
pub struct Cloned(World);

impl SavedWorld for Cloned {
    const KEEPS_HANDLES: bool = false;

    fn save(&mut self, world: &World) {
        clone_into(world, &mut self.0);
    }

    fn load(&self, world: &mut World) {
        clone_into(&self.0, world);
    }
}
