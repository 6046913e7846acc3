//! Runs Bevy's fixed schedules by a [`Pacer`].

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use bevy_app::{App, First, FixedMain, Plugin, RunFixedMainLoop, RunFixedMainLoopSystems};
use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time, TimeSystems, Virtual, run_fixed_main_schedule};
use tickback_sync::pacing::{Pacer, PacingOptions, Statistics};

use super::fraction::FractionSystems;
use crate::Timestep;

/// Lets a [`Pacer`] say how often the fixed schedules run, so that a match stays in step with its peers.
///
/// It keeps [`Pacing`] and [`PacingStatistics`], and goes by `Time<Virtual>`. Under ggrs that is all
/// it takes, and no more frames are skipped. Under a [`DriverPlugin`](crate::DriverPlugin), the game
/// carries the pacer's notes.
///
/// If the options name an input delay, it replaces the match's. It changes only in a tick whose
/// [`LocalInputs`](crate::LocalInputs) are those of the last, so that no press is lost or doubled.
///
/// ```
/// use tickback::bevy_0_20::{DriverPlugin, PacingPlugin, TickbackPlugin};
/// use tickback::pacing::PacingOptions;
///
/// bevy_app::App::new().add_plugins((
///     TickbackPlugin::default(),
///     DriverPlugin::<u8>::default(),
///     PacingPlugin::new(PacingOptions::default().with_input_delay(1..=4)),
/// ));
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct PacingPlugin {
    options: PacingOptions,
}

impl PacingPlugin {
    /// A plugin with other options than the default.
    pub fn new(options: PacingOptions) -> Self {
        Self { options }
    }
}

impl Plugin for PacingPlugin {
    fn build(&self, app: &mut App) {
        // A guess. The first frame has the last word.
        let timestep = app.world().get_resource().map_or(Duration::ZERO, |it: &Timestep| it.get());
        let pacer = Pacer::new(timestep, self.options.clone());
        let around = (
            run_due_steps.before(run_fixed_main_schedule),
            hand_back.after(run_due_steps).after(run_fixed_main_schedule).before(FractionSystems),
        );
        app.insert_resource(Pacing { pacer, options: self.options.clone(), timestep, due: 0 })
            .init_resource::<PacingStatistics>()
            .init_resource::<Time<Fixed>>()
            .add_systems(First, begin_frame.after(TimeSystems))
            .add_systems(RunFixedMainLoop, around.in_set(RunFixedMainLoopSystems::FixedMainLoop));
    }
}

/// The [`PacingPlugin`]'s pacer, to exchange [notes](Pacer::note_for) with or to [steer](Pacer::steer).
///
/// The plugin updates it in `First` and shows it each advance. Every new match gets a new one.
#[derive(Resource, Debug)]
pub struct Pacing {
    pacer: Pacer,
    options: PacingOptions,
    timestep: Duration,
    due: u32,
}

impl Pacing {
    pub(crate) fn reset(&mut self) {
        self.pacer = Pacer::new(self.timestep, self.options.clone());
    }
}

impl Deref for Pacing {
    type Target = Pacer;

    fn deref(&self) -> &Pacer {
        &self.pacer
    }
}

impl DerefMut for Pacing {
    fn deref_mut(&mut self) -> &mut Pacer {
        &mut self.pacer
    }
}

/// The [`Statistics`] as of this frame's ticks, for an overlay. The [`PacingPlugin`] keeps them.
#[derive(Resource, Debug, Default)]
pub struct PacingStatistics(Statistics);

impl Deref for PacingStatistics {
    type Target = Statistics;

    fn deref(&self) -> &Statistics {
        &self.0
    }
}

fn begin_frame(
    mut pacing: ResMut<Pacing>,
    fixed: Res<Time<Fixed>>,
    time: Option<Res<Time<Virtual>>>,
) {
    if pacing.timestep != fixed.timestep() {
        pacing.timestep = fixed.timestep();
        pacing.reset();
    }
    pacing.due = time.map_or(0, |time| pacing.update(time.delta()));
}

/// The timestep, while [`Time<Fixed>`] has one that never passes.
#[derive(Resource)]
struct SetAside(Duration);

/// Bevy's own loop adds the whole of each frame to its account, and cannot be told to run fewer
/// steps than that pays for. So the steps run here, and that loop is left with none.
fn run_due_steps(world: &mut World) {
    let due = std::mem::take(&mut world.resource_mut::<Pacing>().due);
    let _ = world.try_schedule_scope(FixedMain, |world, schedule| {
        for _ in 0..due {
            let mut fixed = world.resource_mut::<Time<Fixed>>();
            let timestep = fixed.timestep();
            fixed.advance_by(timestep);
            let generic = fixed.as_generic();
            *world.resource_mut::<Time>() = generic;
            schedule.run(world);
        }
    });
    let mut fixed = world.resource_mut::<Time<Fixed>>();
    let timestep = fixed.timestep();
    fixed.set_timestep(Duration::MAX);
    world.insert_resource(SetAside(timestep));
}

fn hand_back(
    (pacing, timestep): (Res<Pacing>, Res<SetAside>),
    mut fixed: ResMut<Time<Fixed>>,
    mut statistics: ResMut<PacingStatistics>,
) {
    fixed.set_timestep(timestep.0);
    fixed.discard_overstep(Duration::MAX);
    fixed.accumulate_overstep(timestep.0.mul_f64(pacing.fraction().into()));
    statistics.0.clone_from(pacing.statistics());
}
