//! Giving an entity the set of components that it was saved with, around required components.

use bevy_ecs::bundle::BundleScratch;
use bevy_ecs::component::ComponentId;
use bevy_ecs::lifecycle::REMOVE;
use bevy_ecs::prelude::*;
use tickback_core::backend::Blueprint;
use tickback_core::inspect::TypeIndex;

use crate::archetypes::{Archetypes, required_by};
use crate::binding::{self, Ops};
use crate::{ParentLink, Persistent};

/// Working memory, kept for its capacity.
pub(crate) struct Mender {
    bundle: BundleScratch,
    present: Vec<TypeIndex>,
    surplus: Vec<ComponentId>,
}

impl Mender {
    pub fn new(type_count: usize) -> Self {
        Self {
            bundle: BundleScratch::default(),
            present: Vec::with_capacity(type_count),
            surplus: Vec::with_capacity(type_count),
        }
    }

    /// Inserts what `entity` lacks of the blueprint, and `id`. A `ChildOf` has to wait for its
    /// parent, so a missing link is returned.
    pub fn insert_missing<'a>(
        &mut self,
        world: &mut World,
        entity: Entity,
        blueprint: &Blueprint<'_>,
        id: Option<Persistent>,
        archetypes: &Archetypes,
        ops: impl Fn(TypeIndex) -> Option<&'a Ops>,
    ) -> Option<ParentLink> {
        let found = world.get_entity(entity).ok()?;
        self.present.clear();
        let components = found.archetype().iter_components();
        self.present
            .extend(components.filter_map(|component| archetypes.type_of(world, component)));
        let missing = || blueprint.types().iter().copied().filter(|ty| !self.present.contains(ty));
        let components = missing().filter_map(|ty| Some((ty, ops(ty)?)));
        binding::insert(world, entity, &mut self.bundle, blueprint, components, id);
        let link = archetypes.link.filter(|link| missing().any(|ty| ty == *link))?;
        Some(blueprint.value(link))
    }

    /// Removes the saved and local types that the blueprint lacks. A requirement may have just
    /// added one. An unsaved component that came along with a saved one, and that only it requires,
    /// goes with it.
    pub fn remove_surplus(
        &mut self,
        world: &mut World,
        entity: Entity,
        blueprint: &Blueprint<'_>,
        archetypes: &Archetypes,
    ) {
        let Ok(found) = world.get_entity(entity) else { return };
        let (archetype, surplus) = (found.archetype(), &mut self.surplus);
        surplus.clear();
        surplus.extend(archetype.iter_components().filter(|component| {
            archetypes.type_of(world, *component).is_some_and(|ty| !blueprint.tolerates(ty))
        }));
        let saved = surplus.len();
        if saved == 0 {
            return;
        }
        let is_required_by =
            |holder, component| required_by(world, holder).any(|other| other == component);
        for component in archetype.iter_components() {
            let came_along = |component| {
                let added = |it| found.get_change_ticks_by_id(it).map(|ticks| ticks.added);
                let came_with = |holder: &ComponentId| {
                    is_required_by(*holder, component)
                        && added(*holder) == added(component)
                        && !archetypes.is_local(world, *holder)
                };
                archetypes.is_unsaved(world, component)
                    && surplus[..saved].iter().any(came_with)
                    && !is_removal_observed(world, component)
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
}

/// Then a plugin looks after it. The renderer panics if its marker goes and comes again.
fn is_removal_observed(world: &World, component: ComponentId) -> bool {
    let observers = world.observers().try_get_observers(REMOVE);
    observers.is_some_and(|observers| observers.component_observers().contains_key(&component))
}
