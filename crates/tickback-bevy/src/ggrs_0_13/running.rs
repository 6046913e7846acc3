//! A session and its driver, and one advance of them.

use std::fmt;

use bevy_ecs::prelude::*;
use ggrs::{Config, GgrsEvent, P2PSession, SpectatorSession, SyncTestSession};
use tickback_core::Tick;
use tickback_sync::pacing::ggrs_0_13::DelayedInputs;
use tickback_sync::rollback::ggrs_0_13::{GgrsDriver, Handover, ServeError};
use tickback_sync::rollback::{Effect, RollbackOptions};

use super::{BevyConfig, DesyncMessage, LocalInputs, SessionMessage};
use crate::app::pacing::{Ticket, begin_match};
use crate::app::recording::Recording;
use crate::{Bevy, Pacing, StoreWorldExt, run_step};

/// Any kind of ggrs session. Each converts into it.
#[expect(clippy::large_enum_variant, reason = "a match has one")]
#[non_exhaustive]
pub enum GgrsSession<T: Config> {
    /// A player's.
    P2p(P2PSession<T>),
    /// A spectator's.
    Spectator(SpectatorSession<T>),
    /// ggrs's own determinism test, in which every player is local.
    SyncTest(SyncTestSession<T>),
}

macro_rules! convert {
    ($($variant:ident($session:ident)),*) => {$(
        impl<T: Config> From<$session<T>> for GgrsSession<T> {
            fn from(session: $session<T>) -> Self {
                Self::$variant(session)
            }
        }
    )*};
}

convert!(P2p(P2PSession), Spectator(SpectatorSession), SyncTest(SyncTestSession));

macro_rules! with_session {
    ($any:expr, |$session:ident| $work:expr) => {
        match $any {
            GgrsSession::P2p($session) => $work,
            GgrsSession::Spectator($session) => $work,
            GgrsSession::SyncTest($session) => $work,
        }
    };
}

/// A match under ggrs. Insert it with `World::insert_non_send`, since sessions need not be `Send`,
/// and remove it to end the match.
pub struct GgrsMatch<T: Config, E = ()> {
    session: GgrsSession<T>,
    driver: GgrsDriver<Bevy, T::Input, E>,
    frames_to_skip: u32,
    delayed: DelayedInputs<T::Input>,
    error: Option<ServeError>,
    pub(super) recording: Recording<T::Input, E>,
    _ticket: Ticket,
}

impl<T: BevyConfig, E: Effect + Send + Sync + 'static> GgrsMatch<T, E> {
    /// Starts from the world as it is, with a session that has not advanced yet.
    ///
    /// # Panics
    /// If the world has no store, or its [`GgrsPlugin`](super::GgrsPlugin) is for other types.
    #[track_caller]
    pub fn new(
        world: &mut World,
        session: impl Into<GgrsSession<T>>,
        options: RollbackOptions,
    ) -> Self {
        let (session, _ticket) = (session.into(), begin_match::<Self>(world));
        let driver = world.with_store(|store, world| {
            with_session!(&session, |session| GgrsDriver::new(session, store, world, options))
        });
        Self {
            session,
            driver,
            frames_to_skip: 0,
            delayed: DelayedInputs::default(),
            error: None,
            recording: Recording::default(),
            _ticket,
        }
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
    ) -> Result<(), tickback_replay::RecordError>
    where
        T::Input: tickback_core::Persist,
    {
        self.recording.start(world, path.as_ref(), build)
    }

    /// Goes on with a new session from the world as it is, as [`GgrsDriver::restart`] does.
    ///
    /// # Panics
    /// If the world has no store.
    pub fn restart(&mut self, world: &mut World, session: impl Into<GgrsSession<T>>, tick: Tick) {
        self.replace_session(session.into());
        world.with_store(|store, world| {
            crate::watchers::snap(store, world);
            let driver = &mut self.driver;
            let advance = with_session!(&self.session, |it| driver.restart(it, store, world, tick));
            self.recording.announce(&advance, world);
        });
    }

    /// Goes on with a new session from a handover, as [`GgrsDriver::play_on`] does.
    ///
    /// # Errors
    /// As for that call. The old session then stays.
    ///
    /// # Panics
    /// If the world has no store.
    pub fn play_on(
        &mut self,
        world: &mut World,
        session: impl Into<GgrsSession<T>>,
        handover: &Handover,
    ) -> Result<(), ServeError> {
        let (session, driver) = (session.into(), &mut self.driver);
        world.with_store(|store, world| {
            let advance = with_session!(&session, |it| driver.play_on(it, store, world, handover));
            advance.map(|advance| self.recording.announce(&advance, world))
        })?;
        self.replace_session(session);
        Ok(())
    }

    /// The session, for its statistics.
    pub fn session(&self) -> &GgrsSession<T> {
        &self.session
    }

    /// The session, to disconnect a player or change a delay. The plugin advances it.
    pub fn session_mut(&mut self) -> &mut GgrsSession<T> {
        &mut self.session
    }

    /// The driver. Right after [`GgrsSystems`](super::GgrsSystems), its
    /// [`last_advance`](GgrsDriver::last_advance) has the newly confirmed ticks.
    pub fn driver(&self) -> &GgrsDriver<Bevy, T::Input, E> {
        &self.driver
    }

    /// The driver, to [add hashes](GgrsDriver::add_hash) to.
    pub fn driver_mut(&mut self) -> &mut GgrsDriver<Bevy, T::Input, E> {
        &mut self.driver
    }

    /// The error that has stopped the match. [`play_on`](Self::play_on) or [`restart`](Self::restart)
    /// gets it going again.
    pub fn error(&self) -> Option<&ServeError> {
        self.error.as_ref()
    }

    pub(super) fn poll(&mut self) {
        with_session!(&mut self.session, |session| self.driver.poll(session));
    }

    pub(super) fn advance(&mut self, world: &mut World) -> Result<(), ServeError> {
        let result = if self.error.is_some() || self.frames_to_skip > 0 {
            self.idle(world);
            Ok(())
        } else {
            self.add_local_inputs(world).and_then(|()| self.serve(world))
        };
        if let Err(error) = &result {
            self.error = Some(error.clone());
            // Or `last_advance` would repeat the previous report to this frame's systems.
            self.idle(world);
        }
        self.forward_events(world);
        result
    }

    fn replace_session(&mut self, session: GgrsSession<T>) {
        (self.session, self.frames_to_skip, self.error) = (session, 0, None);
        self.delayed = DelayedInputs::default();
    }

    fn idle(&mut self, world: &mut World) {
        self.frames_to_skip = self.frames_to_skip.saturating_sub(1);
        self.poll();
        world.with_store(|store, world| {
            self.recording.announce(&self.driver.wait(store, world), world)
        });
    }

    fn add_local_inputs(&mut self, world: &mut World) -> Result<(), ServeError> {
        let players = self.driver.players();
        if let GgrsSession::P2p(session) = &self.session
            && let Some(mut pacing) = world.get_resource_mut::<Pacing>()
        {
            pacing.observe_session(session, players);
        }
        let inputs = world.resource::<LocalInputs<T::Input>>();
        let input = |handle: usize| {
            players.get(handle).and_then(|player| inputs.0.get(player)).copied().unwrap_or_default()
        };
        Ok(match &mut self.session {
            GgrsSession::P2p(session) if let Some(pacing) = world.get_resource::<Pacing>() => {
                self.delayed.add(session, pacing, input)
            }
            GgrsSession::P2p(session) => (session.local_player_handles().into_iter())
                .try_for_each(|handle| session.add_local_input(handle, input(handle))),
            GgrsSession::SyncTest(session) => (0..session.num_players())
                .try_for_each(|handle| session.add_local_input(handle, input(handle))),
            GgrsSession::Spectator(_) => Ok(()),
        }?)
    }

    fn serve(&mut self, world: &mut World) -> Result<(), ServeError> {
        world.with_store(|store, world| {
            let driver = &mut self.driver;
            let advance =
                with_session!(&mut self.session, |it| driver.advance(it, store, world, run_step))?;
            self.recording.announce(&advance, world);
            Ok(())
        })
    }

    fn forward_events(&mut self, world: &mut World) {
        let events: Vec<_> = match &mut self.session {
            GgrsSession::P2p(session) => session.events().collect(),
            GgrsSession::Spectator(session) => session.events().collect(),
            GgrsSession::SyncTest(_) => Vec::new(),
        };
        for event in events {
            if let GgrsEvent::WaitRecommendation { skip_frames } = event
                && !world.contains_resource::<Pacing>()
            {
                self.frames_to_skip = skip_frames;
            }
            if let GgrsSession::P2p(session) = &self.session
                && let Some(desync) = self.driver.desync(session, &event)
            {
                world.write_message(DesyncMessage(desync));
            }
            world.write_message(SessionMessage(event));
        }
    }
}

impl<T: Config> fmt::Debug for GgrsSession<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let frame = with_session!(self, |session| session.current_frame());
        f.debug_struct("GgrsSession").field("frame", &frame).finish_non_exhaustive()
    }
}

impl<T: Config, E> fmt::Debug for GgrsMatch<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GgrsMatch")
            .field("driver", &self.driver)
            .field("error", &self.error)
            .finish_non_exhaustive()
    }
}
