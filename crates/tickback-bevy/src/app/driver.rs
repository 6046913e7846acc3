//! Runs the [`Simulation`](crate::Simulation) schedule under Tickback's own rollback driver.

use std::fmt;
use std::marker::PhantomData;

use bevy_app::{App, FixedUpdate, Plugin};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use tickback_core::{Persist, Tick};
use tickback_sync::rollback::{AdvanceError, Driver, Effect, PlayerId, RollbackOptions};

use super::news::{LocalInputs, add_news};
use super::pacer::Pacing;
use super::pacing::{Ticket, begin_match, expect_match, follow_timestep, set_fixed_timestep};
use super::recording::Recording;
use crate::{Bevy, StoreWorldExt, run_step};

/// Advances the [`DriverMatch`], while there is one, each time its schedule runs.
///
/// By default that is `FixedUpdate`, whose timestep it sets to Tickback's. `I` is a player's input
/// and `E` an effect. It writes [`EffectMessage`](crate::EffectMessage),
/// [`EntityMessage`](crate::EntityMessage) and [`DesyncMessage`](crate::DesyncMessage).
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # #[derive(Resource, Persist, Default)]
/// # struct Score(u64);
/// use bevy_app::{App, FixedUpdate};
/// use tickback::bevy_0_20::prelude::*;
/// use tickback::bevy_0_20::{CurrentStep, DriverMatch, DriverPlugin, LocalInputs};
/// use tickback::rollback::{PlayerId, RollbackOptions};
///
/// fn add_points(step: Res<CurrentStep<u64>>, mut score: ResMut<Score>) {
///     score.0 += step.inputs().iter().filter_map(|(_, points)| points).sum::<u64>();
/// }
///
/// let mut app = App::new();
/// app.add_plugins((TickbackPlugin::default(), DriverPlugin::<u64>::default()))
///     .init_resource::<Score>()
///     .save_resource::<Score>()
///     .add_systems(Simulation, add_points);
///
/// let (world, local, remote) = (app.world_mut(), PlayerId(0), PlayerId(1));
/// let mut game = DriverMatch::<u64>::new(world, RollbackOptions::default())?;
/// game.driver_mut().join(local, Tick(0))?;
/// game.driver_mut().join(remote, Tick(0))?;
/// world.insert_resource(game.with_local_players([local], 0));
///
/// // In a game, systems before `DriverSystems` do these two things, and Bevy runs the schedule.
/// world.resource_mut::<LocalInputs<u64>>().set(local, 1);
/// world.resource_mut::<DriverMatch<u64>>().driver_mut().add_input(remote, Tick(0), Some(10))?;
/// world.run_schedule(FixedUpdate);
/// assert_eq!(world.resource::<Score>().0, 11);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct DriverPlugin<I, E = ()> {
    schedule: InternedScheduleLabel,
    types: PhantomData<fn() -> (I, E)>,
}

impl<I, E> Default for DriverPlugin<I, E> {
    fn default() -> Self {
        Self { schedule: FixedUpdate.intern(), types: PhantomData }
    }
}

impl<I, E> DriverPlugin<I, E> {
    /// Advances in `schedule`, and leaves the fixed timestep alone unless that is `FixedUpdate`.
    pub fn with_schedule(self, schedule: impl ScheduleLabel) -> Self {
        Self { schedule: schedule.intern(), ..self }
    }
}

impl<I: Persist + Clone + Send + Sync, E: Effect + Send + Sync + 'static> Plugin
    for DriverPlugin<I, E>
{
    fn build(&self, app: &mut App) {
        add_news::<I, E>(app);
        follow_timestep(app, self.schedule);
        expect_match::<DriverMatch<I, E>>(app);
        let advance = |world: &mut World| {
            world
                .try_resource_scope(|world, mut it: Mut<'_, DriverMatch<I, E>>| it.advance(world))
                .unwrap_or(Ok(()))
        };
        app.add_systems(self.schedule, advance.in_set(DriverSystems));
    }

    fn finish(&self, app: &mut App) {
        set_fixed_timestep(app.world_mut());
    }
}

/// The system that advances a [`DriverMatch`] or a [sync test](crate::SyncTestPlugin). Set
/// [`LocalInputs`] and add the peers' inputs before it, and send this peer's after it.
#[derive(SystemSet, Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct DriverSystems;

/// A match under a [`Driver`], with a transport of the game's own. Insert it as a resource, and
/// remove it to end the match.
#[derive(Resource)]
pub struct DriverMatch<I: Send + Sync + 'static, E: Send + Sync + 'static = ()> {
    driver: Driver<Bevy, I, E>,
    local: Vec<PlayerId>,
    delay: u64,
    recording: Recording<I, E>,
    has_started: bool,
    has_waited: bool,
    _ticket: Ticket,
}

impl<I: Persist + Clone + Send + Sync, E: Effect + Send + Sync + 'static> DriverMatch<I, E> {
    /// Starts from the world as it is at the first advance, so `Startup` may still fill it. It has
    /// no players yet: let them [`join`](Driver::join), and name the
    /// [local ones](Self::with_local_players).
    ///
    /// # Errors
    /// If the world cannot be captured.
    ///
    /// # Panics
    /// If the world has no store, or its [`DriverPlugin`] is for other types.
    #[track_caller]
    pub fn new(world: &mut World, options: RollbackOptions) -> Result<Self, AdvanceError> {
        let _ticket = begin_match::<Self>(world);
        let driver = world.with_store(|store, world| Driver::new(store, world, options))?;
        Ok(Self {
            driver,
            local: Vec::new(),
            delay: 0,
            recording: Recording::default(),
            has_started: false,
            has_waited: false,
            _ticket,
        })
    }

    /// Takes these players' inputs from [`LocalInputs`], each for `delay` ticks ahead. A player whose
    /// input has not been set has none.
    #[must_use]
    pub fn with_local_players(
        self,
        players: impl IntoIterator<Item = PlayerId>,
        delay: u32,
    ) -> Self {
        Self { local: players.into_iter().collect(), delay: delay.into(), ..self }
    }

    /// Records the match's inputs into a replay at `path`, until the match is dropped. `build` names
    /// this build of the game. A later failure goes to Bevy's error handler, and the match goes on.
    ///
    /// # Errors
    /// If the file cannot be made.
    #[cfg(feature = "replay")]
    pub fn record(
        &mut self,
        world: &mut World,
        path: impl AsRef<std::path::Path>,
        build: &str,
    ) -> Result<(), tickback_replay::RecordError> {
        self.recording.start(world, path.as_ref(), build)
    }

    /// The driver, for the inputs and hashes to send.
    pub fn driver(&self) -> &Driver<Bevy, I, E> {
        &self.driver
    }

    /// The driver, to add players and the peers' inputs and hashes.
    pub fn driver_mut(&mut self) -> &mut Driver<Bevy, I, E> {
        &mut self.driver
    }

    /// A longer delay gives one input to two ticks, and a shorter one drops it. So it changes only
    /// when the input is a repeat.
    fn follow_delay(&mut self, wanted: u64, inputs: &LocalInputs<I>) {
        if wanted == self.delay {
            return;
        }
        let (next, driver) = (self.driver.tick() + self.delay, &mut self.driver);
        let (last, mut is_first) = (next.saturating_sub(1), true);
        for &player in &self.local {
            if driver.input(player, next).is_some() {
                return;
            }
            if driver.input(player, last).is_some() {
                is_first = false;
                // This changes nothing: it is a duplicate or a conflict.
                if driver.add_input(player, last, inputs.0.get(&player).cloned()).is_err() {
                    return;
                }
            }
        }
        let step = wanted.clamp(self.delay.saturating_sub(1), self.delay + 1);
        self.delay = if is_first { wanted } else { step };
    }

    /// The network can cause an error, so none gets the default severity, which panics.
    fn advance(&mut self, world: &mut World) -> Result {
        if let Some(pacing) = world.get_resource::<Pacing>().filter(|it| it.sets_input_delay()) {
            self.follow_delay(pacing.input_delay().into(), world.resource());
        }
        let (driver, inputs) = (&mut self.driver, world.resource::<LocalInputs<I>>());
        for tick in (driver.tick().0..=driver.tick().0 + self.delay).map(Tick) {
            for &player in &self.local {
                let mut seats = driver.seats().filter(|seat| seat.player == player);
                let plays = seats
                    .any(|seat| seat.joins <= tick && seat.leaves.is_none_or(|end| tick < end));
                drop(seats);
                if plays && driver.input(player, tick).is_none() {
                    driver
                        .add_input(player, tick, inputs.0.get(&player).cloned())
                        .map_err(BevyError::error)?;
                }
            }
        }
        world.with_store(|store, world| {
            if !self.has_started {
                driver.retake_start(store, world).map_err(BevyError::error)?;
                self.has_started = true;
            }
            let advance = driver.advance(store, world, run_step).map_err(BevyError::error)?;
            self.recording.announce(&advance, world);
            self.recording.take_error()
        })?;
        self.check_first_wait(world.resource())
    }

    /// A match that was not told who is local would otherwise stand still without a word.
    fn check_first_wait(&mut self, inputs: &LocalInputs<I>) -> Result {
        if self.has_waited || !self.driver.last_advance().is_waiting() {
            return Ok(());
        }
        self.has_waited = true;
        match self.driver.missing_players().find(|player| inputs.0.contains_key(player)) {
            Some(PlayerId(player)) if self.local.is_empty() => Err(BevyError::warning(format!(
                "the match waits for player {player}, whose `LocalInputs` it does not read: \
                 if that player is local, call `DriverMatch::with_local_players`"
            ))),
            _ => Ok(()),
        }
    }
}

impl<I, E> fmt::Debug for DriverPlugin<I, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DriverPlugin").field("schedule", &self.schedule).finish()
    }
}

impl<I: Send + Sync, E: Send + Sync> fmt::Debug for DriverMatch<I, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DriverMatch").field("local", &self.local).finish_non_exhaustive()
    }
}
