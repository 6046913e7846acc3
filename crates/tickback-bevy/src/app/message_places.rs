//! Marks the places in a schedule at which a saved message can be written.

use std::any::TypeId;
use std::fmt;

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::graph::DiGraph;
use bevy_ecs::schedule::{
    FlattenedDependencies, NodeId, ScheduleBuildError, ScheduleBuildPass, ScheduleGraph, SystemKey,
    SystemSetKey,
};
use bevy_ecs::system::SystemAccess;
use bevy_platform::hash::FixedHasher;
use indexmap::IndexSet;

/// Puts the systems that touch such messages in one line, with a marker before each that can write
/// one, and a last marker at the end. Places count from 1.
pub(super) struct MarkPlaces {
    messages: Vec<ComponentId>,
    reach: fn(&mut World, u32),
    /// Those of earlier builds are used again.
    markers: Vec<SystemKey>,
}

impl MarkPlaces {
    pub fn new(messages: Vec<ComponentId>, reach: fn(&mut World, u32)) -> Self {
        Self { messages, reach, markers: Vec::new() }
    }

    fn marker(&mut self, graph: &mut ScheduleGraph, position: usize) -> SystemKey {
        if position == self.markers.len() {
            let (reach, place) = (self.reach, position as u32 + 1);
            let system = IntoSystem::into_system(move |world: &mut World| reach(world, place));
            self.markers.push(graph.systems.insert(Box::new(system), Vec::new()));
            graph.ambiguous_with_all.insert(NodeId::System(self.markers[position]));
        }
        self.markers[position]
    }

    /// Whether it can read one, and whether it can write one.
    fn touches(&self, access: &SystemAccess) -> (bool, bool) {
        let (access, mut messages) =
            (access.to_filtered_access_set(), self.messages.iter().copied());
        let access = access.combined_access();
        (messages.clone().any(|it| access.has_read(it)), messages.any(|it| access.has_write(it)))
    }
}

impl ScheduleBuildPass for MarkPlaces {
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
        mut order: FlattenedDependencies<'_>,
    ) -> Result<(), ScheduleBuildError> {
        // Bevy's own pass has just added the systems that apply commands.
        graph.initialize(world);
        let of_sets = graph.system_sets.iter().flat_map(|(.., conditions)| conditions);
        let mut conditions = graph.systems.iter().flat_map(|(.., it)| it).chain(of_sets);
        // A condition reads at the first system that it guards, which may be any.
        let is_any_reading = conditions.any(|condition| self.touches(&condition.access).0);
        drop(conditions);
        let (mut line, mut places) = (Vec::new(), 0);
        for key in order.toposort().map_err(ScheduleBuildError::FlatDependencySort)?.to_vec() {
            let access = graph.systems.get(key).map(|system| system.access());
            let (reads, writes) = access.map_or((false, false), |access| self.touches(access));
            let applies_commands =
                graph.systems[key].system_type() == TypeId::of::<ApplyDeferred>();
            if writes || applies_commands {
                line.push(self.marker(graph, places));
                places += 1;
            }
            line.extend((reads || writes || applies_commands || is_any_reading).then_some(key));
        }
        if !line.is_empty() {
            line.push(self.marker(graph, places));
        }
        line.windows(2).for_each(|pair| order.add_edge(pair[0], pair[1]));
        Ok(())
    }
}

impl fmt::Debug for MarkPlaces {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MarkPlaces").finish_non_exhaustive()
    }
}
