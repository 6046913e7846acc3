//! Where the world stands in time, for what must not take a prediction for a fact.

use bevy_ecs::prelude::*;
use tickback_core::Tick;

/// It is kept up only in a world that has it.
#[derive(Resource, Default)]
#[cfg_attr(not(feature = "app"), allow(dead_code, reason = "only a plugin inserts it"))]
pub(crate) struct Progress {
    /// The tick that would run next. A restore does not tell.
    next: Option<Tick>,
    is_predicted: bool,
    final_ticks: u64,
}

#[cfg(feature = "app")]
impl Progress {
    pub fn next_tick(&self) -> Option<Tick> {
        self.next
    }

    /// Whether a driver has the world, and so may undo its last ticks.
    pub fn is_predicted(&self) -> bool {
        self.is_predicted
    }

    /// How many ticks that no driver could undo have run since the last call.
    pub fn take_final_ticks(&mut self) -> u64 {
        std::mem::take(&mut self.final_ticks)
    }
}

pub(crate) fn note_step(world: &mut World, tick: Tick, is_predicted: bool) {
    if let Some(progress) = world.get_resource_mut::<Progress>().map(Mut::into_inner) {
        (progress.next, progress.is_predicted) = (Some(tick.next()), is_predicted);
        progress.final_ticks += u64::from(!is_predicted);
    }
}

pub(crate) fn note_restore(world: &mut World) {
    if let Some(mut progress) = world.get_resource_mut::<Progress>() {
        *progress = Progress::default();
    }
}
