//! Relationships of any type, reached through Bevy's description of their components.

use std::any::TypeId;

use bevy_ecs::component::{ComponentId, ComponentInfo};
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::RelationshipAccessor;

use crate::entities::{despawn, edit};
use crate::hierarchy::children_of;

/// The entity's sides of relationships other than the hierarchy.
fn sides(
    world: &World,
    entity: Entity,
) -> impl Iterator<Item = (ComponentId, &RelationshipAccessor)> {
    let is_hierarchy = |info: &ComponentInfo| {
        [TypeId::of::<ChildOf>(), TypeId::of::<Children>()].map(Some).contains(&info.type_id())
    };
    let archetype = world.entities().get_spawned(entity).ok().map(|it| it.archetype_id);
    let components = archetype.into_iter().flat_map(|id| world.archetypes()[id].iter_components());
    components.filter_map(move |component| {
        let info = world.components().get_info(component)?;
        Some((component, info.relationship_accessor().filter(|_| !is_hierarchy(info))?))
    })
}

/// Visits those that a despawn of `target` would take along by a relationship other than the
/// hierarchy, each with its component for it.
pub(crate) fn dependants(
    world: &World,
    target: Entity,
    mut visit: impl FnMut(Entity, ComponentId),
) {
    for (component, side) in sides(world, target) {
        if let RelationshipAccessor::RelationshipTarget {
            iter,
            linked_spawn: true,
            relationship,
            ..
        } = side
            && let Ok(value) = world.entity(target).get_by_id(component)
        {
            // SAFETY: the accessor is that of the value's component.
            #[allow(unsafe_code)]
            unsafe { iter(value) }.for_each(|source| visit(source, *relationship));
        }
    }
}

/// Visits those that a despawn of `target` would take along directly.
pub(crate) fn linked_sources(world: &World, target: Entity, mut visit: impl FnMut(Entity)) {
    children_of(world, target).iter().copied().for_each(&mut visit);
    dependants(world, target, |source, _| visit(source));
}

/// Does to its relationships other than the hierarchy what a despawn does.
pub(crate) fn sever(world: &mut World, entity: Entity) {
    let mut doomed = Vec::new();
    dependants(world, entity, |source, _| doomed.push(source));
    let components: Vec<_> = sides(world, entity).map(|(component, _)| component).collect();
    if !components.is_empty() {
        edit(world, entity, |entity| _ = entity.remove_by_ids(&components));
    }
    doomed.into_iter().filter(|source| *source != entity).for_each(|it| despawn(world, it));
}
