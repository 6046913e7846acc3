//! The saved messages that waited before each of a client's last ticks.
//!
//! No server sends them, so without this a rollback would offer those of its newest tick to its
//! oldest. That is mispredicted in turn, and so on for as long as the messages vary.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;
use tickback_core::{SnapshotBuffer, Tick};

use super::messages;
use crate::Store;

/// A client rolls back at most twice its largest window.
const DEPTH: usize = 512;

#[derive(Default)]
pub(super) struct MessageHistory(VecDeque<(Tick, SnapshotBuffer)>);

impl MessageHistory {
    /// Call it before each step. The first of a rollback gets the messages that it had before.
    pub fn enter(
        &mut self,
        store: &mut Store,
        world: &mut World,
        tick: Tick,
        is_resimulation: bool,
    ) -> Result {
        let Some(scope) = messages::waiting(world) else { return Ok(()) };
        let kept = self.0.partition_point(|(other, _)| *other < tick);
        let undone = self.0.drain(kept..).next();
        if let Some((_, buffer)) = undone.filter(|(other, _)| is_resimulation && *other == tick)
            && let Some(waiting) = buffer.get()
        {
            store.restore_scoped(world, waiting, &scope).map_err(BevyError::error)?;
        }
        let oldest = (self.0.len() == DEPTH).then(|| self.0.pop_front()).flatten();
        let mut buffer = oldest.map(|(_, buffer)| buffer).unwrap_or_default();
        store.capture_scoped(world, &scope, &mut buffer).map_err(BevyError::error)?;
        self.0.push_back((tick, buffer));
        Ok(())
    }
}
