//! The `Time` that the simulation sees, which depends only on the tick.

use std::time::Duration;

use bevy_ecs::prelude::*;
use bevy_time::Time;
use tickback_core::Tick;

/// How long one tick is. The plugin inserts it.
#[derive(Resource, Debug, Clone, Copy, PartialEq, Eq)]
pub struct Timestep(pub(crate) Duration);

impl Timestep {
    /// The length of a tick.
    pub const fn get(self) -> Duration {
        self.0
    }

    /// As in Bevy's fixed schedules, the elapsed time includes the step that is running.
    fn time_at(self, tick: Tick) -> Time {
        let nanos = self.0.as_nanos().saturating_mul(tick.0.into());
        let start = Duration::from_nanos_u128(nanos.min((Duration::MAX - self.0).as_nanos()));
        let mut time = Time::default();
        time.advance_by(start);
        time.advance_by(self.0);
        time
    }
}

/// Returns the time that the rest of the app sees.
pub(crate) fn enter_tick(world: &mut World, tick: Tick) -> Option<Time> {
    let time = world.get_resource::<Timestep>()?.time_at(tick);
    Some(std::mem::replace(&mut *world.get_resource_mut::<Time>()?, time))
}

pub(crate) fn leave_tick(world: &mut World, outer: Option<Time>) {
    if let Some((outer, mut time)) = outer.zip(world.get_resource_mut::<Time>()) {
        *time = outer;
    }
}
