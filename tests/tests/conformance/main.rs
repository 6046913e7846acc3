//! The conformance suite, on hecs.

use hecs::{Entity, World};
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::{RestoredOrder, Saved, SchemaBuilder};
use tickback_conformance::{Sample, Subject, conformance_tests};

struct OnHecs;

conformance_tests!(OnHecs);

impl Subject for OnHecs {
    type Backend = Hecs;

    const ORDER: RestoredOrder = RestoredOrder::Exact;

    fn new_world() -> World {
        World::new()
    }

    fn register<T: Sample>(schema: SchemaBuilder<Hecs>, name: &str) -> SchemaBuilder<Hecs> {
        schema.component_as(Saved::<T>::named(name))
    }

    fn register_local<T: Sample>(
        schema: SchemaBuilder<Hecs>,
        name: &str,
        factory: fn(PersistentId) -> T,
    ) -> SchemaBuilder<Hecs> {
        schema.local(name, factory)
    }

    fn register_resource<T: Sample>(
        schema: SchemaBuilder<Hecs>,
        name: &str,
    ) -> SchemaBuilder<Hecs> {
        schema.resource_as(Saved::<T>::named(name))
    }

    fn spawn(world: &mut World, id: PersistentId) -> Entity {
        world.spawn((id,))
    }

    fn spawn_transient(world: &mut World) -> Entity {
        world.spawn(())
    }

    fn despawn(world: &mut World, entity: Entity) {
        world.despawn(entity).unwrap();
    }

    fn is_alive(world: &World, entity: Entity) -> bool {
        world.contains(entity)
    }

    fn query(world: &mut World) -> Vec<(PersistentId, Entity)> {
        let query = world.query_mut::<(&PersistentId, Entity)>();
        query.into_iter().map(|(id, entity)| (*id, entity)).collect()
    }

    fn get<T: Sample>(world: &World, entity: Entity) -> Option<T> {
        world.entity(entity).unwrap().get::<&T>().as_deref().cloned()
    }

    fn set<T: Sample>(world: &mut World, entity: Entity, value: Option<T>) {
        match value {
            Some(value) => world.insert_one(entity, value).unwrap(),
            None => _ = world.remove_one::<T>(entity),
        }
    }

    fn resource<T: Sample>(store: &Store, _: &World) -> Option<T> {
        store.resource::<T>().ok().as_deref().cloned()
    }

    fn set_resource<T: Sample>(store: &mut Store, _: &mut World, value: Option<T>) {
        match value {
            Some(value) => _ = store.insert_resource(value).unwrap(),
            None => _ = store.remove_resource::<T>(),
        }
    }
}
