//! Saved resources are the world's own.

use bevy_ecs::prelude::*;
use tickback_core::backend::{HoldsResource, ResourceHost, Source, Values};
use tickback_core::inspect::TypeIndex;

use crate::binding::{Binding, Ops};
use crate::{Bevy, Schema};

/// Reaches resources through the entities that Bevy keeps them on.
#[doc(hidden)]
pub struct WorldResources(Schema);

impl WorldResources {
    fn ops(&self, ty: TypeIndex) -> &Ops {
        self.0.binding(ty).0.as_ref().expect("a resource is a component")
    }

    fn holder(&self, world: &World, ty: TypeIndex) -> Option<Entity> {
        let component = world.components().get_valid_id(self.0.get(ty).rust_type()?)?;
        let entity = world.resource_entities().get(component)?;
        world.get_entity(entity).ok()?.contains_id(component).then_some(entity)
    }
}

impl ResourceHost<Bevy> for WorldResources {
    fn new(schema: &Schema) -> Self {
        Self(schema.clone())
    }

    fn read(&self, world: &World, ty: TypeIndex, visit: &mut dyn FnMut(Values<'_>)) {
        if let Some(gathered) = &self.0.binding(ty).1 {
            (gathered.read)(world, visit);
        } else if let Some(entity) = self.holder(world, ty) {
            (self.ops(ty).read_one)(world, entity, visit);
        }
    }

    fn write(&mut self, world: &mut World, source: Source<'_>) {
        if let Some(gathered) = &self.0.binding(source.type_index()).1 {
            return (gathered.write)(world, source);
        }
        let ops = self.ops(source.type_index());
        match self.holder(world, source.type_index()) {
            Some(entity) => _ = (ops.write_one)(world, entity, source, 0),
            None => ops.insert_resource.expect("the type is a resource")(world, source),
        }
        world.flush();
    }

    fn overwriting_runs_hooks(&self, ty: TypeIndex) -> bool {
        self.0.binding(ty).0.as_ref().is_some_and(|ops| !ops.is_mutable)
    }

    fn remove(&mut self, world: &mut World, ty: TypeIndex) {
        if let Some(entity) = self.holder(world, ty) {
            let component = (self.ops(ty).register)(world);
            world.entity_mut(entity).remove_by_id(component);
        }
    }
}

impl<T: Resource> HoldsResource<T> for Bevy {
    fn bind_resource() -> Binding {
        Binding(Some(Ops::of_resource::<T>()), None)
    }
}
