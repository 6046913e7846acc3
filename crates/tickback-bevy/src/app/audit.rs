//! Finds state that the simulation writes and the schema lacks.

use std::any::{TypeId, type_name};
use std::fmt;

use bevy_ecs::component::{ComponentId, ComponentInfo};
use bevy_ecs::prelude::*;
use bevy_ecs::resource::IsResource;
use bevy_time::{Fixed, Time};
use bevy_transform::components::Transform;
use foldhash::HashSet;
use tickback_core::{SchemaInfo, Tick};

use crate::archetypes::{is_ours, source_side};
use crate::clones::is_cloned;
use crate::excused::Excused;
use crate::ids::{Counters, IdIndex};
use crate::keepsakes::Keepsakes;
use crate::park_requests::ParkRequests;
use crate::tick_hooks::{self, Stage};
use crate::transform::is_derived_from_transform;
use crate::{ParentLink, Persistent, SimulationTick, changes};

/// The components and resources that the simulation has written, and that the schema lacks.
///
/// No rollback undoes those writes, so they are the first suspects in a desync. A build with debug
/// assertions looks for them after every tick, and logs a warning for each. A component counts if
/// it is changed, or inserted into a persistent entity that is older than the tick. A `ChildOf`
/// between persistent entities counts in a new one too. Types have names if bevy_ecs's feature
/// `debug` is on.
#[derive(Resource, Default)]
pub struct Unregistered {
    found: Vec<(String, Tick)>,
    schema: Option<SchemaInfo>,
    prefixes: Vec<&'static str>,
    /// Those that have been found, or are none of the audit's business.
    settled: HashSet<ComponentId>,
    moment: u64,
}

impl Unregistered {
    /// Each type's name, and the tick that first wrote it.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, Tick)> {
        self.found.iter().map(|(name, tick)| (name.as_str(), *tick))
    }

    fn is_covered(&self, world: &World, component: ComponentId, info: &ComponentInfo) -> bool {
        let is_known = |id| {
            let is_saved = |schema: &SchemaInfo| {
                let saved_as =
                    if id == TypeId::of::<ChildOf>() { TypeId::of::<ParentLink>() } else { id };
                schema.index_of(saved_as).is_some() || is_cloned(schema, id)
            };
            self.schema.as_ref().is_some_and(is_saved)
                || world.resource::<Excused>().0.contains(&id)
                || is_ours(id)
                || is_derived_from_transform(id)
        };
        let name = name_of(info);
        info.type_id().is_some_and(is_known)
            || source_side(world, component).is_some()
            || self.prefixes.iter().any(|prefix| name.starts_with(prefix))
    }

    fn report(&mut self, world: &World, component: ComponentId) {
        let Some(info) = world.components().get_info(component) else { return };
        if self.settled.insert(component) && !self.is_covered(world, component, info) {
            let (name, tick) = (name_of(info), world.resource::<SimulationTick>().get());
            log::warn!("{}", Finding(&name, tick));
            self.found.push((name, tick));
        }
    }
}

/// Bevy's own types that have a call of their own on a schema.
fn built_in() -> [(TypeId, &'static str, &'static str); 2] {
    [
        (TypeId::of::<Transform>(), type_name::<Transform>(), "transform"),
        (TypeId::of::<ChildOf>(), type_name::<ChildOf>(), "hierarchy"),
    ]
}

fn name_of(info: &ComponentInfo) -> String {
    let known = built_in().into_iter().find(|(id, ..)| info.type_id() == Some(*id));
    known.map_or_else(|| info.name().to_string(), |(_, name, _)| name.into())
}

struct Finding<'a>(&'a str, Tick);

impl fmt::Display for Finding<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(name, tick) = self;
        write!(f, "tick {tick} wrote `{name}`, which is not saved: register it")?;
        if let Some((.., call)) = built_in().into_iter().find(|(_, known, _)| known == name) {
            write!(f, " with `save_with(|schema| schema.{call}())`")?;
        }
        f.write_str(", or call `allow_unsaved`")
    }
}

/// One line for each, to follow an error's own.
impl fmt::Display for Unregistered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|(name, tick)| writeln!(f, "note: {}", Finding(name, tick)))
    }
}

impl fmt::Debug for Unregistered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

pub(super) fn allow_names(world: &mut World, prefix: &'static str) {
    world.get_resource_or_init::<Unregistered>().prefixes.push(prefix);
}

pub(super) fn install(world: &mut World, schema: &SchemaInfo) {
    let mut audit = world.get_resource_or_init::<Unregistered>();
    audit.schema = Some(schema.clone());
    // The renderer notes each sprite that comes or goes.
    audit.prefixes.push("bevy_extract::");
    world.get_resource_or_init::<Excused>().0.extend([
        TypeId::of::<Unregistered>(),
        TypeId::of::<IdIndex>(),
        TypeId::of::<Counters>(),
        TypeId::of::<Keepsakes>(),
        TypeId::of::<ParkRequests>(),
        TypeId::of::<Schedules>(),
        TypeId::of::<Time>(),
        TypeId::of::<Time<Fixed>>(),
        TypeId::of::<bevy_ecs::observer::ObservedBy>(),
    ]);
    let before = |world: &mut World| {
        let moment = changes::moment(world);
        world.resource_mut::<Unregistered>().moment = moment;
    };
    tick_hooks::add(world, Stage::Audit, before, inspect);
}

fn inspect(world: &mut World) {
    let mut audit = std::mem::take(&mut *world.resource_mut::<Unregistered>());
    let is_new = changes::is_after(world, audit.moment);
    let (persistent, resource) =
        (world.component_id::<Persistent>(), world.component_id::<IsResource>());
    let child_of = world.component_id::<ChildOf>();
    let has_persistent_parent = |child: Entity| {
        world.get::<ChildOf>(child).is_some_and(|it| world.get::<Persistent>(it.0).is_some())
    };
    for archetype in world.archetypes().iter().filter(|archetype| !archetype.is_empty()) {
        let has = |component: Option<_>| component.filter(|it| archetype.contains(*it));
        let Some(marker) = has(persistent).or(has(resource)) else { continue };
        for component in archetype.iter_components().filter(|it| *it != marker) {
            let is_written = |entity: Entity| {
                // A sync test can pass without it, but a save would lose it.
                let is_link = || Some(component) == child_of && has_persistent_parent(entity);
                let ticks = |it| world.entity(entity).get_change_ticks_by_id(it);
                ticks(component).zip(ticks(marker)).is_some_and(|(own, entity)| {
                    // What an entity is spawned with, and keeps as it is, returns with it.
                    let is_as_spawned = is_new(entity.added) && own.changed == own.added;
                    is_new(own.changed) && (!is_as_spawned || is_link())
                })
            };
            let mut entities = archetype.entities().iter().map(|entity| entity.id());
            if !audit.settled.contains(&component) && entities.any(is_written) {
                audit.report(world, component);
            }
        }
    }
    *world.resource_mut::<Unregistered>() = audit;
}
