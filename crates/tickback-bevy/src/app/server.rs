//! Runs the [`Simulation`](crate::Simulation) schedule as the authority of predicting clients.

use std::collections::VecDeque;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bevy_app::{App, FixedPostUpdate, FixedUpdate, Plugin};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use tickback_core::Persist;
use tickback_sync::prediction::{Server, ServerEffect};
use tickback_sync::rollback::PlayerId;

use super::DriverSystems;
use super::fraction::note_tick;
use super::pacing::{follow_timestep, set_fixed_timestep};
use crate::{StoreWorldExt, run_step};

/// For how many sends the packets wait to be taken.
const WAITING_SENDS: usize = 16;

/// Advances the [`ServerMatch`], while there is one, in `FixedUpdate`, and makes its packets in
/// `FixedPostUpdate`. Set the players' scopes in between, after [`DriverSystems`].
///
/// `I` is a player's input and `E` an effect. Errors go to Bevy's error handler, and the match goes on.
///
/// ```
/// # use bevy_app::{App, FixedUpdate};
/// # use bevy_ecs::prelude::*;
/// use tickback::bevy_0_20::{DriverSystems, ServerMatch, ServerPlugin, TickbackPlugin};
/// use tickback::Scope;
/// use tickback::prediction::{Server, ServerOptions};
///
/// fn show_all(mut server: ResMut<ServerMatch<u8>>) -> Result {
///     for player in Vec::from_iter(server.players()) {
///         server.set_scope(player, [Scope::all_entities()])?;
///     }
///     Ok(())
/// }
///
/// App::new()
///     .add_plugins((TickbackPlugin::default(), ServerPlugin::<u8>::default()))
///     .insert_resource(ServerMatch::<u8>::new(Server::new(ServerOptions::default())))
///     .add_systems(FixedUpdate, show_all.after(DriverSystems));
/// ```
#[must_use]
pub struct ServerPlugin<I, E = ()>(PhantomData<fn() -> (I, E)>);

impl<I, E> Default for ServerPlugin<I, E> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<I: Persist + Clone + Send + Sync, E: ServerEffect + Send + Sync> Plugin
    for ServerPlugin<I, E>
{
    fn build(&self, app: &mut App) {
        follow_timestep(app, FixedUpdate.intern());
        let advance = |world: &mut World| {
            world.try_resource_scope(|world, mut it: Mut<'_, ServerMatch<I, E>>| {
                world.with_store(|store, world| _ = it.server.advance(store, world, run_step));
                note_tick(world);
            });
        };
        let send = |world: &mut World| {
            let send =
                |world: &mut World, mut it: Mut<'_, ServerMatch<I, E>>| it.make_packets(world);
            world.try_resource_scope(send).unwrap_or(Ok(()))
        };
        app.add_systems(FixedUpdate, advance.in_set(DriverSystems))
            .add_systems(FixedPostUpdate, send);
    }

    fn finish(&self, app: &mut App) {
        set_fixed_timestep(app.world_mut());
    }
}

/// A [`Server`] for its [`ServerPlugin`] to run. Insert it as a resource, connect the players, and
/// pass on what they send.
#[derive(Resource)]
pub struct ServerMatch<I: Send + Sync + 'static, E: Send + Sync + 'static = ()> {
    server: Server<I, E>,
    waiting: VecDeque<Vec<(PlayerId, Vec<u8>)>>,
}

impl<I: Persist + Clone + Send + Sync, E: ServerEffect + Send + Sync> ServerMatch<I, E> {
    /// A match that goes on from the world as it is.
    pub fn new(server: Server<I, E>) -> Self {
        Self { server, waiting: VecDeque::new() }
    }

    /// The packets to send, over any channel. Take them in every frame: only those of the last 16
    /// ticks are kept.
    pub fn take_packets(&mut self) -> impl Iterator<Item = (PlayerId, Vec<u8>)> {
        self.waiting.drain(..).flatten()
    }

    fn make_packets(&mut self, world: &mut World) -> Result {
        let mut packets = Vec::new();
        let keep = |player, packet: &[u8]| packets.push((player, packet.into()));
        let result = world.with_store(|store, world| self.server.send(store, world, keep));
        if self.waiting.len() == WAITING_SENDS {
            self.waiting.pop_front();
        }
        self.waiting.push_back(packets);
        result.map_err(BevyError::error)
    }
}

impl<I: Send + Sync, E: Send + Sync> Deref for ServerMatch<I, E> {
    type Target = Server<I, E>;

    fn deref(&self) -> &Server<I, E> {
        &self.server
    }
}

impl<I: Send + Sync, E: Send + Sync> DerefMut for ServerMatch<I, E> {
    fn deref_mut(&mut self) -> &mut Server<I, E> {
        &mut self.server
    }
}

impl<I, E> fmt::Debug for ServerPlugin<I, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ServerPlugin")
    }
}

impl<I: Send + Sync, E: Send + Sync> fmt::Debug for ServerMatch<I, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ServerMatch").field(&self.server).finish()
    }
}
