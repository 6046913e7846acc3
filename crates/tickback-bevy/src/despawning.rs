//! Despawning in a restore, where Bevy's recursive despawn would take survivors along.

use bevy_ecs::prelude::*;

use crate::Persistent;
use crate::descendants::Descendants;
use crate::entities::{despawn, edit};
use crate::hierarchy::{Hierarchy, children_of};
use crate::ids::IdIndex;
use crate::markers::Aside;
use crate::relations::dependants;
use crate::transients::belongs_to_engine;

pub(crate) struct Despawner {
    /// Whether the schema saves `ChildOf`, so that an orphan has to stay the child of something.
    saves_links: bool,
    /// Parents that the restore has set aside, to despawn at the end of the pass.
    doomed: Vec<Entity>,
    /// Parking borrows it, so that only one list has to grow.
    pub descendants: Descendants,
}

impl Despawner {
    pub fn new(saves_links: bool) -> Self {
        Self { saves_links, doomed: Vec::new(), descendants: Descendants::default() }
    }

    /// A parent waits until its surviving children have moved to their saved parents.
    pub fn despawn_in_restore(&mut self, world: &mut World, entity: Entity) {
        let mut survivors = Vec::new();
        dependants(world, entity, |source, link| {
            survivors.extend(world.get::<Persistent>(source).map(|_| (source, link)));
        });
        for (source, link) in survivors {
            edit(world, source, |source| _ = source.remove_by_id(link));
        }
        if world.get_entity(entity).is_err() || children_of(world, entity).is_empty() {
            return despawn(world, entity);
        }
        if let Some(&persistent) = world.get::<Persistent>(entity) {
            world.resource_mut::<IdIndex>().leave(persistent.id(), entity);
        }
        world.entity_mut(entity).insert(Aside);
        self.doomed.push(entity);
    }

    pub fn forget_doomed(&mut self) {
        self.doomed.clear();
    }

    /// Says whether there were any.
    pub fn despawn_doomed(&mut self, world: &mut World, hierarchy: &mut Hierarchy) -> bool {
        let were_any = !self.doomed.is_empty();
        while let Some(entity) = self.doomed.pop() {
            self.despawn_sparing(world, entity, hierarchy);
        }
        were_any
    }

    /// Despawns `root` and its descendants, apart from the persistent ones and the engine's.
    pub fn despawn_sparing(&mut self, world: &mut World, root: Entity, hierarchy: &mut Hierarchy) {
        let is_persistent =
            |entity: EntityRef<'_>| entity.contains::<Persistent>() && !entity.contains::<Aside>();
        let is_spared = |entity: EntityRef<'_>| is_persistent(entity) || belongs_to_engine(entity);
        for &entity in self.descendants.list(world, root, is_spared).iter().rev() {
            let Ok(found) = world.get_entity(entity) else { continue };
            if is_persistent(found) && self.saves_links {
                hierarchy.foster(world, entity);
            } else if is_persistent(found) || belongs_to_engine(found) {
                world.entity_mut(entity).remove::<ChildOf>();
            }
        }
        despawn(world, root);
    }
}
