//! Runs the [`Simulation`](crate::Simulation) schedule under a ggrs 0.13 session.
//!
//! Add [`GgrsPlugin`] beside [`TickbackPlugin`](crate::TickbackPlugin), insert a [`GgrsMatch`] as
//! non-send data, and keep [`LocalInputs`] up to date. Systems of the simulation use
//! [`CurrentStep`](crate::CurrentStep); all others read this module's messages.

mod running;

use std::fmt;
use std::marker::PhantomData;

use bevy_app::{App, FixedUpdate, Plugin, PreUpdate};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use ggrs::{Config, GgrsEvent};
use tickback_sync::rollback::Effect;

pub use running::{GgrsMatch, GgrsSession};

use crate::app::news::add_news;
use crate::app::pacing::{expect_match, follow_timestep, set_fixed_timestep};
use crate::app::suspects::notes;
pub use crate::app::{DesyncMessage, EffectMessage, EntityMessage, LocalInputs};

/// A ggrs `Config` whose types can be kept in a Bevy world. It is implemented for all such.
pub trait BevyConfig: Config<Input: Send + Sync, Address: Send + Sync> {}

impl<T: Config<Input: Send + Sync, Address: Send + Sync>> BevyConfig for T {}

/// Advances the [`GgrsMatch`], while there is one, each time its schedule runs.
///
/// By default that is `FixedUpdate`, whose timestep it sets to Tickback's. It also polls the session
/// in every `PreUpdate`.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # #[derive(Resource, Persist, Default)]
/// # struct Score(u64);
/// use bevy_app::{App, FixedUpdate};
/// use tickback::bevy_0_20::ggrs_0_13::{GgrsMatch, GgrsPlugin, GgrsSystems, LocalInputs};
/// use tickback::bevy_0_20::{CurrentStep, prelude::*};
/// use tickback::rollback::{PlayerId, RollbackOptions};
///
/// struct Types;
///
/// impl ggrs::Config for Types {
///     type Input = u64;
///     type InputPredictor = ggrs::PredictRepeatLast;
///     type State = ();
///     type Address = std::net::SocketAddr;
/// }
///
/// fn read_keys(mut inputs: ResMut<LocalInputs<u64>>) {
///     inputs.set(PlayerId(0), 5);
/// }
///
/// fn add_points(step: Res<CurrentStep<u64>>, mut score: ResMut<Score>) {
///     score.0 += step.inputs().get(PlayerId(0)).unwrap_or(&0);
/// }
///
/// let mut app = App::new();
/// app.add_plugins((TickbackPlugin::default(), GgrsPlugin::<Types>::default()))
///     .init_resource::<Score>()
///     .save_resource::<Score>()
///     .add_systems(FixedUpdate, read_keys.before(GgrsSystems))
///     .add_systems(Simulation, add_points);
///
/// let session = ggrs::SessionBuilder::<Types>::new().start_synctest_session()?;
/// let game = GgrsMatch::<Types>::new(app.world_mut(), session, RollbackOptions::default());
/// app.world_mut().insert_non_send(game);
/// app.world_mut().run_schedule(FixedUpdate);
/// assert_eq!(app.world().resource::<Score>().0, 5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct GgrsPlugin<T, E = ()> {
    schedule: InternedScheduleLabel,
    types: PhantomData<fn() -> (T, E)>,
}

impl<T, E> Default for GgrsPlugin<T, E> {
    fn default() -> Self {
        Self { schedule: FixedUpdate.intern(), types: PhantomData }
    }
}

impl<T, E> GgrsPlugin<T, E> {
    /// Advances in `schedule`, and leaves the fixed timestep alone unless that is `FixedUpdate`.
    pub fn with_schedule(self, schedule: impl ScheduleLabel) -> Self {
        Self { schedule: schedule.intern(), ..self }
    }
}

impl<T: BevyConfig, E: Effect + Send + Sync + 'static> Plugin for GgrsPlugin<T, E> {
    fn build(&self, app: &mut App) {
        add_news::<T::Input, E>(app);
        follow_timestep(app, self.schedule);
        expect_match::<GgrsMatch<T, E>>(app);
        app.add_message::<SessionMessage<T>>()
            .add_systems(PreUpdate, poll::<T, E>)
            .add_systems(self.schedule, advance::<T, E>.in_set(GgrsSystems));
    }

    fn finish(&self, app: &mut App) {
        set_fixed_timestep(app.world_mut());
    }
}

impl<T, E> fmt::Debug for GgrsPlugin<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GgrsPlugin").field("schedule", &self.schedule).finish()
    }
}

/// Frames may be shorter than ticks, and a lockstep session stalls on late acknowledgements.
fn poll<T: BevyConfig, E: Effect + Send + Sync + 'static>(
    running: Option<NonSendMut<GgrsMatch<T, E>>>,
) {
    if let Some(mut running) = running {
        running.bypass_change_detection().poll();
    }
}

/// The network can cause an error, so none gets the default severity, which panics.
fn advance<T: BevyConfig, E: Effect + Send + Sync + 'static>(world: &mut World) -> Result {
    let Some(mut running) = world.remove_non_send::<GgrsMatch<T, E>>() else { return Ok(()) };
    let result = running.advance(world).map_err(|error| match running.driver().divergence() {
        Some((tick, diff)) => {
            let notes = notes(world, diff);
            BevyError::error(format!(
                "{error}\ntick {tick} ran differently after a rollback\n{diff}{notes}"
            ))
        }
        None => BevyError::error(error),
    });
    let result = result.and(running.recording.take_error());
    world.insert_non_send(running);
    result
}

/// The system that advances the match. Set [`LocalInputs`] before it.
#[derive(SystemSet, Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct GgrsSystems;

/// One of ggrs's own events. The plugin already follows its recommendations to wait, unless a
/// [`PacingPlugin`](crate::PacingPlugin) closes the gap.
#[derive(Message, Debug)]
pub struct SessionMessage<T: BevyConfig>(pub GgrsEvent<T>);
