//! Bevy cannot move an entity to another world, so a parked one stays, disabled and without its id.

use bevy_ecs::prelude::*;

use crate::entities::{despawn, edit};
use crate::hierarchy::parent_of;
use crate::markers::{Aside, Parked};
use crate::{Bevy, Persistent};

/// A parked entity, and what was taken from it.
#[doc(hidden)]
pub struct Hidden {
    pub(crate) entity: Entity,
    id: Persistent,
    parent: Option<Entity>,
}

impl Bevy {
    /// As in a despawn, the entity leaves its parent and its persistent descendants go. Its
    /// transient ones are hidden with it.
    pub(crate) fn hide(&mut self, world: &mut World, entity: Entity) -> Hidden {
        let id = *world.get(entity).expect("the store parks only persistent entities");
        let hidden = Hidden { entity, id, parent: parent_of(world, entity) };
        self.prepare(world);
        edit(world, entity, |entity| _ = entity.insert((Parked, Aside)));
        edit(world, entity, |entity| _ = entity.remove::<(Persistent, ChildOf)>());
        self.collect_descendants(world, entity, |below| below.contains::<Persistent>());
        for &below in &self.descendants {
            match world.get::<Persistent>(below) {
                Some(_) => despawn(world, below),
                None => edit(world, below, |below| _ = below.insert(Parked)),
            }
        }
        hidden
    }

    pub(crate) fn reveal(
        &mut self,
        world: &mut World,
        Hidden { entity, id, parent }: Hidden,
    ) -> Entity {
        // The game may have despawned it through a handle that it kept.
        let entity =
            if world.get_entity(entity).is_ok() { entity } else { world.spawn(Aside).id() };
        self.collect_descendants(world, entity, |_| false);
        for &hidden in self.descendants.iter().chain([&entity]) {
            edit(world, hidden, |hidden| _ = hidden.remove::<Parked>());
        }
        edit(world, entity, |entity| _ = entity.insert(id));
        if let Some(parent) = parent.filter(|parent| world.get_entity(*parent).is_ok()) {
            edit(world, entity, |entity| _ = entity.insert(ChildOf(parent)));
        }
        entity
    }
}
