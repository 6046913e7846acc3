//! Bevy cannot move an entity to another world, so a parked one stays, disabled and without its id.

use bevy_ecs::prelude::*;

use crate::Persistent;
use crate::descendants::Descendants;
use crate::entities::{despawn, edit};
use crate::hierarchy::parent_of;
use crate::ids::{IdIndex, Serial};
use crate::markers::{Aside, Parked};

/// A parked entity, and what was taken from it.
#[doc(hidden)]
pub struct Hidden {
    pub(crate) entity: Entity,
    /// The world that the handles are of.
    pub(crate) home: Serial,
    id: Persistent,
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

    /// As in a despawn, the entity leaves its parent and its persistent descendants go. Its
    /// transient ones are hidden with it.
    pub(crate) fn hide(&self, world: &mut World, descendants: &mut Descendants) {
        let entity = self.entity;
        edit(world, entity, |entity| _ = entity.insert((Parked, Aside)));
        edit(world, entity, |entity| _ = entity.remove::<(Persistent, ChildOf)>());
        for &below in descendants.list(world, entity, |below| below.contains::<Persistent>()) {
            match world.get::<Persistent>(below) {
                Some(_) => despawn(world, below),
                None => edit(world, below, |below| _ = below.insert(Parked)),
            }
        }
    }

    pub(crate) fn reveal(self, world: &mut World, descendants: &mut Descendants) -> Entity {
        let Self { entity, id, parent, .. } = self;
        for &hidden in descendants.list(world, entity, |_| false).iter().chain([&entity]) {
            edit(world, hidden, |hidden| _ = hidden.remove::<Parked>());
        }
        edit(world, entity, |entity| _ = entity.insert(id));
        if let Some(parent) = parent.filter(|parent| world.get_entity(*parent).is_ok()) {
            edit(world, entity, |entity| _ = entity.insert(ChildOf(parent)));
        }
        entity
    }
}
