//! The `Time` that the simulation sees, which depends only on the tick.

use std::time::Duration;

use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time};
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
    fn time_at(self, tick: Tick) -> Time<Fixed> {
        let nanos = self.0.as_nanos().saturating_mul(tick.0.into());
        let start = Duration::from_nanos_u128(nanos.min((Duration::MAX - self.0).as_nanos()));
        // Bevy refuses a timestep of zero.
        let mut time = Time::<Fixed>::from_duration(self.0.max(Duration::from_nanos(1)));
        time.advance_by(start);
        time.advance_by(self.0);
        time
    }
}

/// The clocks that the rest of the app sees.
pub(crate) type Clocks = (Option<Time>, Option<Time<Fixed>>);

fn exchange(world: &mut World, (generic, fixed): Clocks) -> Clocks {
    fn exchange<T: Default + Send + Sync + 'static>(
        world: &mut World,
        time: Option<Time<T>>,
    ) -> Option<Time<T>> {
        Some(std::mem::replace(&mut *world.get_resource_mut()?, time?))
    }
    (exchange(world, generic), exchange(world, fixed))
}

pub(crate) fn enter_tick(world: &mut World, tick: Tick) -> Clocks {
    let time = world.get_resource::<Timestep>().map(|timestep| timestep.time_at(tick));
    exchange(world, (time.map(|time| time.as_generic()), time))
}

pub(crate) fn leave_tick(world: &mut World, outer: Clocks) {
    exchange(world, outer);
}
