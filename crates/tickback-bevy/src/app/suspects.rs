//! Names the systems that may be behind a divergence.
//!
//! Bevy does not tell which systems have a `Local`, but it does tell what each can write.

use bevy_ecs::component::ComponentInfo;
use bevy_ecs::prelude::*;
use bevy_ecs::query::Access;
use bevy_ecs::schedule::graph::DiGraph;
use bevy_ecs::schedule::{
    FlattenedDependencies, NodeId, ScheduleBuildError, ScheduleBuildPass, ScheduleGraph, SystemKey,
    SystemSetKey,
};
use bevy_platform::hash::FixedHasher;
use indexmap::IndexSet;
use tickback_core::{Diff, SchemaInfo};

use super::audit::Unregistered;
use crate::Simulation;
use crate::excused::excuse;

/// The simulation's systems by name, apart from the exclusive ones.
#[derive(Resource)]
struct Writers(SchemaInfo, Vec<(String, Access)>);

pub(super) fn install(world: &mut World, schema: &SchemaInfo) {
    excuse::<Writers>(world);
    world.insert_resource(Writers(schema.clone(), Vec::new()));
    world.get_resource_or_init::<Schedules>().entry(Simulation).add_build_pass(ListWriters);
}

/// Lines to follow the error of a sync test. Only a build with debug assertions has any.
pub(crate) fn notes(world: &World, diff: &Diff) -> String {
    let mut notes =
        world.get_resource::<Unregistered>().map(ToString::to_string).unwrap_or_default();
    let Some(Writers(schema, systems)) = world.get_resource() else { return notes };
    let saved_name =
        |info: &ComponentInfo| Some(schema.get(schema.index_of(info.type_id()?)?).name());
    for (component, info) in world.components().iter_registered() {
        let Some(name) = saved_name(info) else { continue };
        let is_within = |rest: &str| rest.is_empty() || rest.starts_with(['.', '[']);
        let mut paths = diff.changes().iter().filter_map(|change| change.path());
        let writers = systems.iter().filter(|(_, access)| access.has_write(component));
        let writers: Vec<_> = writers.map(|(system, _)| format!("`{system}`")).collect();
        if !writers.is_empty() && paths.any(|path| path.strip_prefix(name).is_some_and(is_within)) {
            let writers = writers.join(", ");
            notes += &format!(
                "note: `{name}` is written by {writers}: no rollback resets a `Local` there\n"
            );
        }
    }
    notes
}

#[derive(Debug)]
struct ListWriters;

impl ScheduleBuildPass for ListWriters {
    type EdgeOptions = ();

    fn add_dependency(&mut self, _: NodeId, _: NodeId, _: Option<&()>) {}

    fn collapse_set(
        &mut self,
        _: SystemSetKey,
        _: &IndexSet<SystemKey, FixedHasher>,
        _: &DiGraph<NodeId>,
    ) -> impl Iterator<Item = (NodeId, NodeId)> {
        std::iter::empty()
    }

    fn build(
        &mut self,
        world: &mut World,
        graph: &mut ScheduleGraph,
        _: FlattenedDependencies<'_>,
    ) -> Result<(), ScheduleBuildError> {
        graph.initialize(world);
        let systems = graph.systems.iter().filter_map(|(key, system, _)| {
            let access = graph.systems.get(key)?.access().to_filtered_access_set();
            let access = access.combined_access();
            (!access.has_write_all()).then(|| (system.name().to_string(), access.clone()))
        });
        if let Some(mut writers) = world.get_resource_mut::<Writers>() {
            writers.1 = systems.collect();
        }
        Ok(())
    }
}
