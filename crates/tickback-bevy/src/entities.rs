//! Changing an entity that a hook may have despawned already.

use bevy_ecs::prelude::*;

/// Changes an entity unless a hook has despawned it.
pub(crate) fn edit(
    world: &mut World,
    entity: Entity,
    change: impl FnOnce(&mut EntityWorldMut<'_>),
) {
    if let Ok(mut entity) = world.get_entity_mut(entity) {
        change(&mut entity);
    }
}

pub(crate) fn despawn(world: &mut World, entity: Entity) {
    if let Ok(entity) = world.get_entity_mut(entity) {
        entity.despawn();
    }
}
