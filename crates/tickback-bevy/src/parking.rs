//! Bevy cannot move an entity to another world, so a parked one stays, disabled and without its id.

use bevy_ecs::prelude::*;

use crate::Persistent;
use crate::descendants::Descendants;
use crate::entities::{despawn, edit};
use crate::hierarchy::parent_of;
use crate::ids::{IdIndex, Serial};
use crate::markers::{Aside, Parked};
use crate::relations::sever;

/// A parked entity, and what was taken from it.
#[doc(hidden)]
pub struct Hidden {
    pub(crate) entity: Entity,
    /// The world that the handles are of.
    pub(crate) home: Serial,
    pub(crate) id: Persistent,
    parent: Option<Entity>,
}

impl Hidden {
    /// Notes what [`hide`](Self::hide) will take from `entity`.
    pub(crate) fn of(world: &World, home: Serial, entity: Entity) -> Self {
        let id = *world.get(entity).expect("the store parks only persistent entities");
        Self { entity, home, id, parent: parent_of(world, entity) }
    }

    /// The game may have despawned it through a handle that it kept.
    pub(crate) fn is_in(&self, world: &World) -> bool {
        world.get_resource::<IdIndex>().is_some_and(|index| index.world == self.home)
            && world.get_entity(self.entity).is_ok()
    }

    /// As in a despawn, the entity leaves its relationships and what depends on it goes. Its
    /// transient children are hidden with it.
    pub(crate) fn hide(&self, world: &mut World, descendants: &mut Descendants) {
        let entity = self.entity;
        edit(world, entity, |entity| _ = entity.insert((Parked, Aside)));
        edit(world, entity, |entity| _ = entity.remove::<(Persistent, ChildOf)>());
        sever(world, entity);
        hide_below(world, entity, descendants);
    }

    pub(crate) fn reveal(self, world: &mut World, descendants: &mut Descendants) -> Entity {
        let Self { entity, id, parent, .. } = self;
        for &hidden in descendants.list(world, entity, |_| false).iter().chain([&entity]) {
            show(world, hidden);
        }
        edit(world, entity, |entity| _ = entity.insert(id));
        if let Some(parent) = parent.filter(|parent| world.get_entity(*parent).is_ok()) {
            edit(world, entity, |entity| _ = entity.insert(ChildOf(parent)));
        }
        entity
    }
}

/// Despawns the persistent descendants, and hides the others.
pub(crate) fn hide_below(world: &mut World, entity: Entity, descendants: &mut Descendants) {
    for &below in descendants.list(world, entity, |below| below.contains::<Persistent>()) {
        match world.get::<Persistent>(below) {
            Some(_) => despawn(world, below),
            None => edit(world, below, |below| _ = below.insert(Parked)),
        }
    }
}

pub(crate) fn show(world: &mut World, entity: Entity) {
    edit(world, entity, |entity| {
        entity.remove::<Parked>();
        // Propagation has passed it by while it was hidden, and looks only at what has changed.
        #[cfg(feature = "app")]
        if let Some(mut transform) = entity.get_mut::<bevy_transform::components::Transform>() {
            transform.set_changed();
        }
    });
}
