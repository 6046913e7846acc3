//! Runs the [`Simulation`](crate::Simulation) schedule ahead of a server.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bevy_app::{App, FixedUpdate, Plugin, RunFixedMainLoop, RunFixedMainLoopSystems};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use tickback_core::Persist;
use tickback_sync::prediction::{Client, ClientError, ClientOptions, Mismatch, ServerEffect};
use tickback_sync::rollback::PlayerId;

use super::fraction::{FractionSystems, note_tick};
use super::message_history::MessageHistory;
use super::news::add_news;
use super::pacing::{Ticket, begin_match, expect_match, follow_timestep, set_fixed_timestep};
use super::{DriverSystems, EffectMessage, EntityMessage, LocalInputs, Pacing, TickFraction};
use crate::watchers::ServersView;
use crate::{Bevy, StoreWorldExt, run_step};

/// Advances the [`ClientMatch`], while there is one, in `FixedUpdate`, with its player's
/// [`LocalInputs`].
///
/// It writes [`EffectMessage`], [`EntityMessage`] and [`MismatchMessage`]. With a
/// [`PacingPlugin`](crate::PacingPlugin) it keeps its lead by stretching time. A
/// [`PresentPlugin`](crate::PresentPlugin) eases its corrections, and draws what it does not predict
/// between the server's states.
///
/// ```
/// # use bevy_app::App;
/// use tickback::bevy_0_20::{ClientMatch, ClientPlugin, PacingPlugin, TickbackPlugin};
/// use tickback::{prediction::ClientOptions, rollback::PlayerId};
///
/// let mut app = App::new();
/// app.add_plugins((TickbackPlugin::default(), ClientPlugin::<u8>::default(), PacingPlugin::default()));
/// let client = ClientMatch::<u8>::new(app.world_mut(), PlayerId(1), ClientOptions::default())?;
/// app.insert_resource(client);
/// # Ok::<(), tickback_sync::prediction::ClientError>(())
/// ```
#[must_use]
pub struct ClientPlugin<I, E = ()>(PhantomData<fn() -> (I, E)>);

impl<I, E> Default for ClientPlugin<I, E> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<I: Persist + Clone + Send + Sync, E: ServerEffect + Send + Sync> Plugin
    for ClientPlugin<I, E>
{
    fn build(&self, app: &mut App) {
        add_news::<I, E>(app);
        follow_timestep(app, FixedUpdate.intern());
        expect_match::<ClientMatch<I, E>>(app);
        let advance = |world: &mut World| {
            let advance = |world: &mut World, mut it: Mut<'_, ClientMatch<I, E>>| it.advance(world);
            world.try_resource_scope(advance).unwrap_or(Ok(()))
        };
        let look =
            look::<I, E>.in_set(RunFixedMainLoopSystems::FixedMainLoop).after(FractionSystems);
        app.add_message::<MismatchMessage>()
            .init_resource::<ServersView>()
            .add_systems(FixedUpdate, advance.in_set(DriverSystems))
            .add_systems(RunFixedMainLoop, look);
    }

    fn finish(&self, app: &mut App) {
        set_fixed_timestep(app.world_mut());
    }
}

fn look<I: Persist + Clone + Send + Sync, E: ServerEffect + Send + Sync>(
    client: Option<ResMut<ClientMatch<I, E>>>,
    fraction: Res<TickFraction>,
    mut view: ResMut<ServersView>,
) {
    view.0 = client.and_then(|mut client| client.view(fraction.get()));
}

/// A prediction was corrected.
#[derive(Message, Debug, Clone)]
pub struct MismatchMessage(pub Mismatch);

/// A [`Client`] for its [`ClientPlugin`] to run. Insert it as a resource, pass on what the server
/// sends, and send its [`packet`](Client::packet) after [`DriverSystems`].
#[derive(Resource)]
pub struct ClientMatch<I: Send + Sync + 'static, E: Send + Sync + 'static = ()> {
    client: Client<Bevy, I, E>,
    messages: MessageHistory,
    _ticket: Ticket,
}

impl<I: Persist + Clone + Send + Sync, E: ServerEffect + Send + Sync> ClientMatch<I, E> {
    /// A client for the player that the server connects it as.
    ///
    /// # Errors
    /// As for [`Client::new`].
    ///
    /// # Panics
    /// If the world has no store, or its [`ClientPlugin`] is for other types.
    #[track_caller]
    pub fn new(
        world: &mut World,
        player: PlayerId,
        options: ClientOptions,
    ) -> Result<Self, ClientError> {
        let _ticket = begin_match::<Self>(world);
        let client = world.with_store(|store, _| Client::new(store, player, options))?;
        Ok(Self { client, messages: MessageHistory::default(), _ticket })
    }

    /// The network can cause an error, so none gets the default severity, which panics.
    fn advance(&mut self, world: &mut World) -> Result {
        let input = world.resource::<LocalInputs<I>>().0.get(&self.client.player()).cloned();
        let mut entered = Ok(());
        world
            .with_store(|store, world| {
                let advance = self.client.advance(store, world, input, |store, world, step| {
                    if entered.is_ok() {
                        entered =
                            self.messages.enter(store, world, step.tick(), step.is_resimulation());
                    }
                    run_step(store, world, step);
                })?;
                if !advance.is_waiting() {
                    note_tick(world);
                }
                world.write_message_batch(advance.entities().iter().copied().map(EntityMessage));
                world.write_message_batch(advance.effects().iter().cloned().map(EffectMessage));
                world.write_message_batch(advance.mismatch().cloned().map(MismatchMessage));
                if let Some(mut pacing) = world.get_resource_mut::<Pacing>() {
                    pacing.observe_client(&advance);
                }
                Ok::<_, ClientError>(())
            })
            .map_err(BevyError::error)?;
        entered
    }
}

impl<I: Send + Sync, E: Send + Sync> Deref for ClientMatch<I, E> {
    type Target = Client<Bevy, I, E>;

    fn deref(&self) -> &Client<Bevy, I, E> {
        &self.client
    }
}

impl<I: Send + Sync, E: Send + Sync> DerefMut for ClientMatch<I, E> {
    fn deref_mut(&mut self) -> &mut Client<Bevy, I, E> {
        &mut self.client
    }
}

impl<I, E> fmt::Debug for ClientPlugin<I, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ClientPlugin")
    }
}

impl<I: Send + Sync, E: Send + Sync> fmt::Debug for ClientMatch<I, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ClientMatch").field(&self.client).finish()
    }
}
