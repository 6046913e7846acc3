//! The conformance suite, once for each way in which Bevy can store a component.

use std::marker::PhantomData;

use bevy_ecs::component::{Immutable, Mutable, StorageType};
use bevy_ecs::prelude::*;
use tickback::bevy_0_20::Bevy;
use tickback::bevy_0_20::prelude::*;
use tickback::{RestoredOrder, Saved, SchemaBuilder};
use tickback_conformance::{Sample, Subject};

trait Storage: 'static {
    type Held<T: Sample>: Component + Persist;

    const ORDER: RestoredOrder;

    fn wrap<T: Sample>(value: T) -> Self::Held<T>;
    fn unwrap<T: Sample>(held: &Self::Held<T>) -> T;
}

macro_rules! storage {
    ($name:ident: $mutability:ty, $order:ident, $storage:expr) => {
        mod $name {
            use super::*;

            #[derive(Persist)]
            struct Held<T>(T);

            impl<T: Sample> Component for Held<T> {
                const STORAGE_TYPE: StorageType = $storage;
                type Mutability = $mutability;
            }

            struct Kind;

            impl Storage for Kind {
                type Held<T: Sample> = Held<T>;

                const ORDER: RestoredOrder = RestoredOrder::$order;

                fn wrap<T: Sample>(value: T) -> Held<T> {
                    Held(value)
                }

                fn unwrap<T: Sample>(held: &Held<T>) -> T {
                    held.0.clone()
                }
            }

            tickback_conformance::conformance_tests!(OnBevy<Kind>);
        }
    };
}

storage!(tables: Mutable, WithinArchetypes, StorageType::Table);
storage!(immutable: Immutable, WithinArchetypes, StorageType::Table);
storage!(sparse_sets: Mutable, Unpromised, StorageType::SparseSet);
// The smaller types are sparse, so the larger ones lie in tables that archetypes share.
storage!(shared_tables: Mutable, Unpromised, match size_of::<T>() {
    0..=4 | 24 => StorageType::SparseSet,
    _ => StorageType::Table,
});

#[derive(Resource, Persist)]
struct Global<T: Sample>(T);

struct OnBevy<K>(PhantomData<K>);

impl<K: Storage> Subject for OnBevy<K> {
    type Backend = Bevy;

    const ORDER: RestoredOrder = K::ORDER;

    fn new_world() -> World {
        World::new()
    }

    fn register<T: Sample>(schema: SchemaBuilder<Bevy>, name: &str) -> SchemaBuilder<Bevy> {
        schema.component_as(Saved::<K::Held<T>>::named(name))
    }

    fn register_local<T: Sample>(
        schema: SchemaBuilder<Bevy>,
        name: &str,
        factory: fn(PersistentId) -> T,
    ) -> SchemaBuilder<Bevy> {
        schema.local(name, move |id| K::wrap(factory(id)))
    }

    fn register_resource<T: Sample>(
        schema: SchemaBuilder<Bevy>,
        name: &str,
    ) -> SchemaBuilder<Bevy> {
        schema.resource_as(Saved::<Global<T>>::named(name))
    }

    fn spawn(world: &mut World, id: PersistentId) -> Entity {
        world.spawn(Persistent::new(id)).id()
    }

    fn spawn_transient(world: &mut World) -> Entity {
        world.spawn(Transient).id()
    }

    fn despawn(world: &mut World, entity: Entity) {
        assert!(world.despawn(entity));
    }

    fn is_alive(world: &World, entity: Entity) -> bool {
        world.get_entity(entity).is_ok()
    }

    fn query(world: &mut World) -> Vec<(PersistentId, Entity)> {
        let mut query = world.query::<(&Persistent, Entity)>();
        query.iter(world).map(|(persistent, entity)| (persistent.id(), entity)).collect()
    }

    fn get<T: Sample>(world: &World, entity: Entity) -> Option<T> {
        world.entity(entity).get().map(K::unwrap)
    }

    fn set<T: Sample>(world: &mut World, entity: Entity, value: Option<T>) {
        match value {
            Some(value) => _ = world.entity_mut(entity).insert(K::wrap(value)),
            None => _ = world.entity_mut(entity).remove::<K::Held<T>>(),
        }
    }

    fn resource<T: Sample>(_: &Store, world: &World) -> Option<T> {
        world.get_resource::<Global<T>>().map(|global| global.0.clone())
    }

    fn set_resource<T: Sample>(_: &mut Store, world: &mut World, value: Option<T>) {
        match value {
            Some(value) => world.insert_resource(Global(value)),
            None => _ = world.remove_resource::<Global<T>>(),
        }
    }
}
