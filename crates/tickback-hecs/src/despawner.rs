//! Despawning by hecs's own, faster way wherever no destructor can upset it.

use std::any::TypeId;

use hecs::{Entity, World};
use tickback_core::PersistentId;

use crate::{Schema, rows};

/// Remembers the verdict on the last component set, since a restore goes archetype by archetype.
pub(crate) struct Despawner {
    types: Vec<TypeId>,
    has_destructor: bool,
}

impl Despawner {
    pub fn new(schema: &Schema) -> Self {
        Self { types: Vec::with_capacity(schema.types().len() + 1), has_destructor: false }
    }

    #[inline]
    pub fn despawn(&mut self, world: &mut World, entity: Entity, schema: &Schema) {
        let found = world.entity(entity).expect("the store passes only live entities");
        let is_known = found.len() <= self.types.capacity();
        if is_known && !found.component_types().eq(self.types.iter().copied()) {
            self.types.clear();
            self.types.extend(found.component_types());
            self.has_destructor = self.types.iter().any(|id| match schema.index_of(*id) {
                Some(ty) => schema.binding(ty).mover.needs_drop,
                None => *id != TypeId::of::<PersistentId>(),
            });
        }
        if is_known && !self.has_destructor {
            world.despawn(entity).expect("it is alive");
        } else {
            rows::despawn(world, entity);
        }
    }
}
