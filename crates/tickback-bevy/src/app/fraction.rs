//! How far between two ticks a frame is drawn.

use std::time::Duration;

use bevy_app::{
    App, FixedFirst, FixedLast, FixedPostUpdate, FixedPreUpdate, FixedUpdate, RunFixedMainLoop,
    RunFixedMainLoopSystems,
};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy_time::{Fixed, Time, run_fixed_main_schedule};

/// How far to draw from the tick before the last, at 0, to the last, at 1.
///
/// The plugin that advances a match keeps it, and it is up to date from
/// `RunFixedMainLoopSystems::AfterFixedMainLoop` on. It is 1 while the match waits, while there is
/// none, and if the match advances outside Bevy's fixed schedules.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// use tickback::bevy_0_20::TickFraction;
///
/// #[derive(Component)]
/// struct Needle { before: f32, now: f32, drawn: f32 }
///
/// fn draw(fraction: Res<TickFraction>, mut needles: Query<&mut Needle>) {
///     for mut needle in &mut needles {
///         needle.drawn = needle.before + (needle.now - needle.before) * fraction.get();
///     }
/// }
/// # bevy_ecs::system::assert_is_system(draw);
/// ```
#[derive(Resource, Debug, Clone, Copy, PartialEq)]
pub struct TickFraction(pub(crate) f32);

impl TickFraction {
    /// The fraction, from 0 to 1.
    pub const fn get(self) -> f32 {
        self.0
    }
}

impl Default for TickFraction {
    fn default() -> Self {
        Self(1.0)
    }
}

/// The fixed time of the last step that ran a tick. After a step that ran none, a fraction that went
/// on from 0 would draw the same stretch again.
#[derive(Resource, Default)]
struct LastTick(Option<Duration>);

/// The system that sets [`TickFraction`].
#[derive(SystemSet, Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct FractionSystems;

/// For a plugin that runs ticks in `schedule`, and calls [`note_tick`] for each.
pub(crate) fn keep_fraction(app: &mut App, schedule: InternedScheduleLabel) {
    app.init_resource::<TickFraction>();
    let fixed = [
        FixedFirst.intern(),
        FixedPreUpdate.intern(),
        FixedUpdate.intern(),
        FixedPostUpdate.intern(),
        FixedLast.intern(),
    ];
    if fixed.contains(&schedule) && !app.world().contains_resource::<LastTick>() {
        let set = set_fraction.in_set(FractionSystems).after(run_fixed_main_schedule);
        app.init_resource::<LastTick>()
            .add_systems(RunFixedMainLoop, set.in_set(RunFixedMainLoopSystems::FixedMainLoop));
    }
}

pub(crate) fn note_tick(world: &mut World) {
    let at = world.get_resource::<Time<Fixed>>().map(Time::elapsed);
    if let Some(mut last) = world.get_resource_mut::<LastTick>() {
        last.0 = at;
    }
}

fn set_fraction(
    time: Option<Res<Time<Fixed>>>,
    last: Res<LastTick>,
    mut fraction: ResMut<TickFraction>,
) {
    let moving = time.filter(|time| last.0 == Some(time.elapsed()));
    fraction.set_if_neq(TickFraction(moving.map_or(1.0, |time| time.overstep_fraction().min(1.0))));
}
