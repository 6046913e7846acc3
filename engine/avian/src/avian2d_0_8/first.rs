//! Runs one system before all others of a schedule, whatever order the game has given them.

use std::any::TypeId;

use bevy::ecs::schedule::graph::{DiGraph, Direction};
use bevy::ecs::schedule::{
    FlattenedDependencies, NodeId, ScheduleBuildError, ScheduleBuildPass, ScheduleGraph, SystemKey,
    SystemSetKey,
};
use bevy::platform::hash::FixedHasher;
use bevy::prelude::*;
use indexmap::IndexSet;

#[derive(Debug)]
pub(super) struct RunsFirst(pub TypeId);

impl ScheduleBuildPass for RunsFirst {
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
        _: &mut World,
        graph: &mut ScheduleGraph,
        mut order: FlattenedDependencies<'_>,
    ) -> Result<(), ScheduleBuildError> {
        let found = graph.systems.iter().find(|(_, system, _)| system.system_type() == self.0);
        let Some((first, ..)) = found else { return Ok(()) };
        // Another pass, such as that for saved messages, may have put it into a line.
        let earlier: Vec<_> = order.neighbors_directed(first, Direction::Incoming).collect();
        let later: Vec<_> = order.neighbors_directed(first, Direction::Outgoing).collect();
        for before in earlier {
            order.remove_edge(before, first);
            later.iter().for_each(|after| order.add_edge(before, *after));
        }
        let others: Vec<_> = order.nodes().filter(|system| *system != first).collect();
        others.into_iter().for_each(|system| order.add_edge(first, system));
        Ok(())
    }
}
