//! Spawning, mending and despawning, around required components and recursive despawn.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::Allow;
use tickback_core::backend::Blueprint;

use crate::archetypes::required_by;
use crate::entities::{despawn, edit};
use crate::hierarchy::children_of;
use crate::ids::IdIndex;
use crate::markers::{Aside, Parked};
use crate::transients::belongs_to_engine;
use crate::{Bevy, Persistent, binding};

impl Bevy {
    /// Inserts what `entity` lacks of the blueprint, and `id`. A `ChildOf` waits for its parent.
    pub(crate) fn insert_missing(
        &mut self,
        world: &mut World,
        entity: Entity,
        blueprint: &Blueprint<'_>,
        id: Option<Persistent>,
    ) {
        let Ok(found) = world.get_entity(entity) else { return };
        self.present.clear();
        let components = found.archetype().iter_components();
        self.present
            .extend(components.filter_map(|component| self.archetypes.type_of(world, component)));
        let missing = || blueprint.types().iter().copied().filter(|ty| !self.present.contains(ty));
        let components = missing().filter_map(|ty| Some((ty, self.schema.binding(ty).0.as_ref()?)));
        binding::insert(world, entity, &mut self.bundle, blueprint, components, id);
        if let Some(link) = self.archetypes.link.filter(|link| missing().any(|ty| ty == *link)) {
            self.hierarchy.want(world, entity, blueprint.value(link));
        }
    }

    /// Removes the saved and local types that the blueprint lacks. A requirement may have just
    /// added one. The unsaved components that only they required go with them, as they came.
    pub(crate) fn remove_surplus(
        &mut self,
        world: &mut World,
        entity: Entity,
        blueprint: &Blueprint<'_>,
    ) {
        let Ok(found) = world.get_entity(entity) else { return };
        let (archetype, surplus) = (found.archetype(), &mut self.components);
        surplus.clear();
        surplus.extend(archetype.iter_components().filter(|component| {
            self.archetypes
                .type_of(world, *component)
                .is_some_and(|ty| !blueprint.types().contains(&ty))
        }));
        let saved = surplus.len();
        if saved == 0 {
            return;
        }
        let is_required_by =
            |holder, component| required_by(world, holder).any(|other| other == component);
        for component in archetype.iter_components() {
            let came_along = |component| {
                self.archetypes.is_unsaved(world, component)
                    && surplus[..saved].iter().any(|holder| is_required_by(*holder, component))
            };
            let stays = |holder| !surplus[..saved].contains(&holder) && !came_along(holder);
            if came_along(component)
                && !archetype
                    .iter_components()
                    .any(|holder| stays(holder) && is_required_by(holder, component))
            {
                surplus.push(component);
            }
        }
        world.entity_mut(entity).remove_by_ids(surplus);
    }

    /// A parent waits until its surviving children have moved to their saved parents.
    pub(crate) fn despawn_in_restore(&mut self, world: &mut World, entity: Entity) {
        if children_of(world, entity).is_empty() {
            return despawn(world, entity);
        }
        if let Some(&persistent) = world.get::<Persistent>(entity) {
            world.resource_mut::<IdIndex>().leave(persistent.id(), entity);
        }
        world.entity_mut(entity).insert(Aside);
        self.doomed.push(entity);
    }

    /// Says whether there were any.
    pub(crate) fn despawn_doomed(&mut self, world: &mut World) -> bool {
        let were_any = !self.doomed.is_empty();
        while let Some(entity) = self.doomed.pop() {
            self.despawn_sparing(world, entity);
        }
        were_any
    }

    /// Despawns `root` and its descendants, apart from the persistent ones and the engine's.
    pub(crate) fn despawn_sparing(&mut self, world: &mut World, root: Entity) {
        let is_persistent =
            |entity: EntityRef<'_>| entity.contains::<Persistent>() && !entity.contains::<Aside>();
        self.collect_descendants(world, root, |entity| {
            is_persistent(entity) || belongs_to_engine(entity)
        });
        while let Some(entity) = self.descendants.pop() {
            let Ok(found) = world.get_entity(entity) else { continue };
            if is_persistent(found) && self.archetypes.link.is_some() {
                self.hierarchy.foster(world, entity);
            } else if is_persistent(found) || belongs_to_engine(found) {
                world.entity_mut(entity).remove::<ChildOf>();
            }
        }
        despawn(world, root);
    }

    /// Lists the descendants of `root`, but none below one for which `stops` holds.
    pub(crate) fn collect_descendants(
        &mut self,
        world: &World,
        root: Entity,
        stops: impl Fn(EntityRef<'_>) -> bool,
    ) {
        self.descendants.clear();
        self.descendants.extend(children_of(world, root));
        let mut next = 0;
        while let Some(&entity) = self.descendants.get(next) {
            // An entity has one parent, so the only cycle that can be met runs through the root.
            if entity != root && world.get_entity(entity).is_ok_and(|entity| !stops(entity)) {
                self.descendants.extend(children_of(world, entity));
            }
            next += 1;
        }
    }

    /// Undoes what a panic in the middle of a restore left behind.
    pub(crate) fn recover(&mut self, world: &mut World) {
        self.hierarchy.forget_moves();
        self.despawn_doomed(world);
        let mut aside =
            world.query_filtered::<Entity, (With<Aside>, Without<Parked>, Allow<Disabled>)>();
        for entity in aside.iter(world).collect::<Vec<_>>() {
            edit(world, entity, |entity| _ = entity.remove::<Aside>());
        }
    }
}
