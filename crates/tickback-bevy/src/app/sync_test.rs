//! Plays a game under a sync test, in place of a match.

use std::fmt;
use std::marker::PhantomData;

use bevy_app::{App, FixedUpdate, Plugin};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use tickback_sync::rollback::{
    Effect, EffectEvent, EffectStatus, Inputs, PlayerId, RollbackOptions, SyncTest, SyncTestError,
};

use super::driver::DriverSystems;
use super::fraction::note_tick;
use super::news::{EffectMessage, LocalInputs, add_news};
use super::pacing::{follow_timestep, set_fixed_timestep};
use super::suspects::notes;
use crate::{StoreWorldExt, run_step};

/// Runs the simulation in `FixedUpdate` under a [`SyncTest`], from the first fixed update on.
///
/// Each player whose [`LocalInputs`] are set takes part. The first tick that differs ends the test
/// with an error that names the entity and the field. Bevy's error handler gets it, and by default
/// panics.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # #[derive(Resource, Persist, Default)]
/// # struct Score(u64);
/// use bevy_app::{App, FixedUpdate};
/// use tickback::bevy_0_20::SyncTestPlugin;
/// use tickback::bevy_0_20::prelude::*;
///
/// // With a `Local` in place of the tick, the test would fail and name `Score`.
/// fn add_points(tick: Res<SimulationTick>, mut score: ResMut<Score>) {
///     score.0 += tick.get().0;
/// }
///
/// let mut app = App::new();
/// app.add_plugins((TickbackPlugin::default(), SyncTestPlugin::<()>::default()))
///     .init_resource::<Score>()
///     .save_resource::<Score>()
///     .add_systems(Simulation, add_points);
/// for _tick in 0..10 {
///     app.world_mut().run_schedule(FixedUpdate);
/// }
/// assert_eq!(app.world().resource::<Score>().0, 45);
/// ```
#[must_use]
pub struct SyncTestPlugin<I, E = ()> {
    options: RollbackOptions,
    types: PhantomData<fn() -> (I, E)>,
}

impl<I, E> Default for SyncTestPlugin<I, E> {
    fn default() -> Self {
        Self::new(RollbackOptions::default())
    }
}

impl<I, E> SyncTestPlugin<I, E> {
    /// A test with another window, bound or policy for transients than the default.
    pub fn new(options: RollbackOptions) -> Self {
        Self { options, types: PhantomData }
    }
}

impl<I: Clone + Send + Sync + 'static, E: Effect + Send + Sync + 'static> Plugin
    for SyncTestPlugin<I, E>
{
    fn build(&self, app: &mut App) {
        add_news::<I, E>(app);
        follow_timestep(app, FixedUpdate.intern());
        let mut run = Run::<I, E> {
            options: Some(self.options.clone()),
            test: None,
            players: Vec::new(),
            effects: 0,
        };
        let advance = move |world: &mut World| -> Result {
            run.advance(world).map_err(|error| {
                run.test = None;
                match &error {
                    SyncTestError::Diverged(found) => {
                        format!("{error}{}", notes(world, &found.diff)).into()
                    }
                    _ => error.into(),
                }
            })
        };
        app.add_systems(FixedUpdate, advance.in_set(DriverSystems));
    }

    fn finish(&self, app: &mut App) {
        set_fixed_timestep(app.world_mut());
    }
}

struct Run<I, E> {
    /// Until it starts.
    options: Option<RollbackOptions>,
    /// Until it fails.
    test: Option<SyncTest<I, E>>,
    players: Vec<PlayerId>,
    effects: u64,
}

impl<I: Clone + Send + Sync + 'static, E: Effect + Send + Sync + 'static> Run<I, E> {
    fn advance(&mut self, world: &mut World) -> Result<(), SyncTestError> {
        let mut inputs = Inputs::new();
        for (&player, input) in &world.resource::<LocalInputs<I>>().0 {
            inputs = if self.players.contains(&player) {
                inputs.with_player(player, Some(input.clone()))
            } else {
                self.players.push(player);
                inputs.with_joined(player, Some(input.clone()))
            };
        }
        world.with_store(|store, world| {
            if let Some(options) = self.options.take() {
                self.test = Some(SyncTest::new(store, world, options)?);
            }
            let Some(test) = &mut self.test else { return Ok(()) };
            let tick = test.tick();
            for effect in test.advance(store, world, inputs, run_step)? {
                let events = [EffectStatus::Delivered, EffectStatus::Confirmed];
                let events = events
                    .map(|status| EffectEvent::new(self.effects, tick, status, effect.clone()));
                self.effects += 1;
                world.write_message_batch(events.map(EffectMessage));
            }
            note_tick(world);
            Ok(())
        })
    }
}

impl<I, E> fmt::Debug for SyncTestPlugin<I, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SyncTestPlugin").field("options", &self.options).finish()
    }
}
