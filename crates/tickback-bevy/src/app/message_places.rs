//! Marks the places in a schedule at which a saved message can be written.

use std::any::TypeId;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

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

#[derive(Clone, Copy)]
pub(super) struct Place {
    /// It counts from 1.
    pub number: u32,
    /// Whether what the system before it wrote belongs to this place. That system can then read it
    /// in the next tick, as one that reads and then writes does in Bevy.
    pub follows_writer: bool,
}

/// Puts the systems that touch such messages in one line, with a marker before each that can write
/// one, another after it unless it is exclusive, and a last marker at the end.
pub(super) struct MarkPlaces {
    messages: Vec<ComponentId>,
    reach: fn(&mut World, Place),
    /// Those of earlier builds are used again. Each has its `follows_writer`.
    markers: Vec<(SystemKey, Arc<AtomicBool>)>,
}

impl MarkPlaces {
    pub fn new(messages: Vec<ComponentId>, reach: fn(&mut World, Place)) -> Self {
        Self { messages, reach, markers: Vec::new() }
    }

    fn marker(
        &mut self,
        graph: &mut ScheduleGraph,
        position: usize,
        follows_writer: bool,
    ) -> SystemKey {
        if position == self.markers.len() {
            let (reach, number) = (self.reach, position as u32 + 1);
            let flag = Arc::new(AtomicBool::new(false));
            let shared = flag.clone();
            let system = IntoSystem::into_system(move |world: &mut World| {
                reach(world, Place { number, follows_writer: shared.load(Ordering::Relaxed) })
            });
            let key = graph.systems.insert(Box::new(system), Vec::new());
            graph.ambiguous_with_all.insert(NodeId::System(key));
            self.markers.push((key, flag));
        }
        let (key, flag) = &self.markers[position];
        flag.store(follows_writer, Ordering::Relaxed);
        *key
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
            // It may run a whole schedule, whose readers have had what its writers wrote.
            let is_exclusive = matches!(access, Some(SystemAccess::Exclusive));
            let applies_commands =
                graph.systems[key].system_type() == TypeId::of::<ApplyDeferred>();
            if writes || applies_commands {
                line.push(self.marker(graph, places, false));
                places += 1;
            }
            line.extend((reads || writes || applies_commands || is_any_reading).then_some(key));
            if writes && !is_exclusive && !applies_commands {
                line.push(self.marker(graph, places, true));
                places += 1;
            }
        }
        if !line.is_empty() {
            line.push(self.marker(graph, places, false));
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
