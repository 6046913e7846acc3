//! The unsaved components of a despawned entity: all that Bevy could clone, and all markers.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::ptr::NonNull;

use bevy_ecs::bundle::BundleScratch;
use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::{ComponentCloneBehavior, ComponentId, ComponentInfo};
use bevy_ecs::observer::ObservedBy;
use bevy_ecs::prelude::*;
use bevy_ecs::ptr::OwningPtr;
use bevy_ecs::world::DeferredWorld;
use foldhash::HashMap;
use tickback_core::SchemaInfo;
use tickback_core::inspect::Role;

use super::shelter::Shelter;
use crate::archetypes::is_ours;
use crate::binding::write_bundle;
use crate::markers::InterruptedInsert;

#[derive(Default)]
pub(super) struct Kept {
    /// Each with its clone's entity in the type's shelter. A marker needs none.
    values: Vec<(ComponentId, Option<Entity>)>,
    /// When the saved components were added, if a revival is not to count as that.
    added: Vec<(ComponentId, Tick)>,
}

impl Kept {
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }
}

#[derive(Default)]
pub(super) struct Cloner {
    pub schema: Option<SchemaInfo>,
    pub forgotten: Vec<TypeId>,
    shelters: HashMap<ComponentId, Shelter>,
}

impl Cloner {
    fn role(&self, info: &ComponentInfo) -> Option<Role> {
        let schema = self.schema.as_ref()?;
        Some(schema.get(schema.index_of(info.type_id()?)?).role())
    }

    fn is_left_out(&self, info: &ComponentInfo) -> bool {
        let is_listed =
            |id| is_ours(id) || id == TypeId::of::<ObservedBy>() || self.forgotten.contains(&id);
        matches!(info.clone_behavior(), ComponentCloneBehavior::Ignore)
            || info.relationship_accessor().is_some()
            || info.type_id().is_some_and(is_listed)
    }

    pub fn clone_unsaved(
        &mut self,
        world: &mut DeferredWorld<'_>,
        entity: Entity,
        keeps_ticks: bool,
    ) -> Kept {
        let mut kept = Kept::default();
        for position in 0..world.entity(entity).archetype().component_count() {
            let component = world.entity(entity).archetype().components()[position];
            let info = world.components().get_info(component).expect("an entity has it");
            if self.role(info) == Some(Role::Component) {
                let ticks = world.entity(entity).get_change_ticks_by_id(component);
                kept.added.extend(ticks.filter(|_| keeps_ticks).map(|it| (component, it.added)));
            } else if self.is_left_out(info) {
                continue;
            } else if info.layout().size() == 0 && info.drop().is_none() {
                kept.values.push((component, None));
            } else {
                let shelter = self
                    .shelters
                    .entry(component)
                    .or_insert_with(|| Shelter::new(world, component));
                let cell =
                    world.as_unsafe_world_cell().get_entity(entity).expect("it is still there");
                // SAFETY: the world is borrowed exclusively, and the shelter is that of the
                // component. Even an immutable value may be moved away and back.
                let clone = unsafe {
                    let mut value =
                        cell.get_mut_assume_mutable_by_id(component).expect("it has one");
                    shelter.clone_in(value.bypass_change_detection().reborrow())
                };
                kept.values.extend(clone.map(|clone| (component, Some(clone))));
            }
        }
        kept
    }

    /// Whether an entity has a local component is up to the snapshot. Only its value is given back.
    pub fn give_back(&mut self, world: &mut World, entity: Entity, mut kept: Kept) {
        let is_wanted = |world: &World, component| {
            let info = world.components().get_info(component).expect("an entity had it");
            let has_room =
                |it: EntityRef<'_>| it.contains_id(component) || self.role(info).is_none();
            world.get_entity(entity).is_ok_and(has_room)
                && world.component_id::<InterruptedInsert>().is_none()
        };
        let unwanted =
            kept.values.extract_if(.., |(component, _)| !is_wanted(world, *component)).collect();
        self.discard(Kept { values: unwanted, added: Vec::new() });

        let mut scratch = BundleScratch::default();
        let mut writer = scratch.writer();
        for (component, clone) in kept.values {
            let layout = world.components().get_info(component).expect("an entity had it").layout();
            // SAFETY: the value is of the component, whose layout this is.
            let mut push = |value: OwningPtr<'_>| unsafe {
                writer.push_component_by_id(component, value, layout)
            };
            match clone {
                Some(clone) => {
                    if let Some(shelter) = self.shelters.get_mut(&component) {
                        shelter.give_back(clone, push);
                    }
                }
                None => {
                    let place = NonNull::without_provenance(
                        layout.align().try_into().expect("it is not 0"),
                    );
                    // SAFETY: it has no bytes, and stands for the one that went with the entity.
                    push(unsafe { OwningPtr::new(place) });
                }
            }
        }
        // SAFETY: every component was pushed with its id in this world, where no write has been
        // interrupted.
        unsafe { write_bundle(world, entity, writer) };

        let Ok(cell) = world.as_unsafe_world_cell().get_entity(entity) else { return };
        for (component, added) in kept.added {
            // SAFETY: the world is borrowed exclusively, and only the value's ticks change.
            if let Ok(mut value) = unsafe { cell.get_mut_assume_mutable_by_id(component) } {
                value.set_last_added(added);
                value.set_changed();
            }
        }
    }

    pub fn discard(&mut self, kept: Kept) {
        for (component, clone) in kept.values {
            if let Some((clone, shelter)) = clone.zip(self.shelters.get_mut(&component)) {
                shelter.discard(clone);
            }
        }
    }
}
