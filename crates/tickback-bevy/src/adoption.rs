//! Which entities match a filter of the schema and have no id.

use bevy_ecs::archetype::Archetype;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{ArchetypeFilter, WorldQuery};
use bevy_ecs::world::WorldId;
use tickback_core::SchemaInfo;
use tickback_core::backend::filters;

use crate::Persistent;
use crate::archetypes::archetype_at;
use crate::markers::{FosterParent, Parked};
use crate::transients::belongs_to_engine;

pub(crate) struct Filter {
    register: fn(&mut World),
    /// It is `None` until the filter's components are registered.
    matches: fn(&World, &Archetype) -> Option<bool>,
}

impl Filter {
    pub fn of<F: ArchetypeFilter>() -> Self {
        Self {
            register: |world| _ = F::init_state(world),
            matches: |world, archetype| {
                let state = F::get_state(world.components())?;
                Some(<F as WorldQuery>::matches_component_set(&state, &|id| archetype.contains(id)))
            },
        }
    }
}

#[derive(Default)]
pub(crate) struct Adoption {
    registered_in: Option<WorldId>,
    /// The world that the rest is about.
    world: Option<WorldId>,
    seen: usize,
    selected: Vec<usize>,
}

impl Adoption {
    pub fn register(&mut self, schema: &SchemaInfo, world: &mut World) {
        if self.registered_in.replace(world.id()) != Some(world.id()) {
            filters::<Filter>(schema).for_each(|filter| (filter.register)(world));
        }
    }

    pub fn find(&mut self, schema: &SchemaInfo, world: &World, found: &mut Vec<Entity>) {
        if self.world.replace(world.id()) != Some(world.id()) {
            self.seen = 0;
            self.selected.clear();
        }
        while self.seen < world.archetypes().len()
            && let Some(is_selected) = selects(schema, world, archetype_at(world, self.seen))
        {
            self.selected.extend(is_selected.then_some(self.seen));
            self.seen += 1;
        }
        for &index in &self.selected {
            let entities = archetype_at(world, index).entities().iter().map(|it| it.id());
            found.extend(entities.filter(|entity| !belongs_to_engine(world.entity(*entity))));
        }
    }
}

fn selects(schema: &SchemaInfo, world: &World, archetype: &Archetype) -> Option<bool> {
    let ours = [
        world.component_id::<Persistent>(),
        world.component_id::<Parked>(),
        world.component_id::<FosterParent>(),
    ];
    if ours.into_iter().flatten().any(|component| archetype.contains(component)) {
        return Some(false);
    }
    filters::<Filter>(schema).try_fold(false, |any, it| Some(any | (it.matches)(world, archetype)?))
}
