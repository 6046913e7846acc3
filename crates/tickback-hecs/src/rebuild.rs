//! The cold path: hecs never drops or reorders archetypes, so another order takes another world.

use hecs::{ColumnBatchType, Entity, World};
use tickback_core::PersistentId;
use tickback_core::inspect::TypeIndex;

use crate::Schema;

pub(crate) fn create_archetype(world: &mut World, schema: &Schema, types: &[TypeIndex]) {
    let mut batch = ColumnBatchType::new();
    batch.add::<PersistentId>();
    for ty in types {
        batch.add_dynamic(schema.binding(*ty).info);
    }
    world.spawn_column_batch(batch.into_batch(0).build().expect("a batch of no rows is complete"));
}

/// Moves every entity, with its handle and in its order, into a world that has these archetypes first.
pub(crate) fn rebuild(world: &mut World, schema: &Schema, order: &[&[TypeIndex]]) {
    let mut rebuilt = World::new();
    order.iter().for_each(|types| create_archetype(&mut rebuilt, schema, types));

    // `spawn_at` scans the free handles, which is quadratic. Spawning pops them from the end, so
    // the same effect comes from putting the live handles there. The free ones keep their
    // generations, so a stale handle stays stale.
    world.flush();
    let live: Vec<Entity> = world.iter().map(|entity| entity.entity()).collect();
    let handles: Vec<Entity> = world.freelist().chain(live.iter().rev().copied()).collect();
    rebuilt.set_freelist(&handles);
    for entity in live {
        let moved = rebuilt.spawn(world.take(entity).expect("it is alive"));
        debug_assert_eq!(moved, entity);
    }
    *world = rebuilt;
}
