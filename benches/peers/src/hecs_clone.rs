//! Cloning a hecs world through `ColumnBatch`. It loses handles and transients, so it does less
//! than a restore must.

use std::time::Duration;

use hecs::{ColumnBatchType, World};
use tickback_benches::timing::time;
use tickback_benches::workloads::SLOTS;

use crate::plain_world::{PlainWorld, for_each_component};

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

pub fn frames() -> impl FnMut() -> Duration {
    let (mut live, mut saved) = (PlainWorld::new(true), [(); SLOTS].map(|()| World::new()));
    clone_into(&live.world, &mut saved[0]);
    move || {
        live.churn();
        time(|| {
            clone_into(&saved[0], &mut live.world);
            saved.iter_mut().for_each(|slot| clone_into(&live.world, slot));
        })
    }
}
