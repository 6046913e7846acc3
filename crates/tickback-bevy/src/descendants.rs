//! Walking down from an entity through `Children`.

use bevy_ecs::prelude::*;

use crate::hierarchy::children_of;

/// Working memory, kept for its capacity.
#[derive(Default)]
pub(crate) struct Descendants(Vec<Entity>);

impl Descendants {
    /// Lists the descendants of `root`, but none below one for which `stops` holds.
    pub fn list(
        &mut self,
        world: &World,
        root: Entity,
        stops: impl Fn(EntityRef<'_>) -> bool,
    ) -> &[Entity] {
        self.0.clear();
        self.0.extend(children_of(world, root));
        let mut next = 0;
        while let Some(&entity) = self.0.get(next) {
            // An entity has one parent, so the only cycle that can be met runs through the root.
            if entity != root && world.get_entity(entity).is_ok_and(|entity| !stops(entity)) {
                self.0.extend(children_of(world, entity));
            }
            next += 1;
        }
        &self.0
    }
}
