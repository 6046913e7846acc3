//! What the driver does when ggrs has disconnected a player.

use ggrs::{Config, GgrsError, GgrsRequest, InputStatus, P2PSession};
use tickback_core::backend::Backend;
use tickback_core::{Store, Tick};

use super::guard::{Guard, Verdict, blank, solitary};
use super::{GgrsDriver, ServeError};
use crate::rollback::{Effect, Step};

impl<B: Backend, I: Clone, E: Effect> GgrsDriver<B, I, E> {
    pub(super) fn poll_peers<T: Config>(&mut self, session: &mut P2PSession<T>) -> Verdict {
        if self.halt.is_some() {
            self.close(session);
            session.poll_remote_clients();
            return Verdict::Close;
        }
        let verdict = self.guard.poll(session);
        if verdict == Verdict::Close {
            self.close(session);
        }
        verdict
    }

    /// The requests of one frame. There are none while it waits.
    pub(super) fn advance_peers<T: Config<Input = I>>(
        &mut self,
        session: &mut P2PSession<T>,
        store: &mut Store<B>,
        world: &mut B::World,
        step: &mut impl FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>),
    ) -> Result<Option<Vec<GgrsRequest<T>>>, ServeError> {
        if self.poll_peers(session) == Verdict::PlayAlone {
            // The old session's last events are the game's to read first.
            if std::mem::replace(&mut self.is_parting, true) {
                self.play_alone(session, store, world, step)?;
            }
            return Ok(None);
        }
        self.check_running()?;
        for handle in self.guard.local.iter().filter(|handle| self.seats.has_left(**handle)) {
            session.add_local_input(*handle, blank::<T>())?;
        }
        match self.guard.advance(session) {
            Some(Err(GgrsError::NotSynchronized | GgrsError::PredictionThreshold)) => Ok(None),
            Some(requests) => Ok(Some(requests?)),
            None => Err(self.close(session)),
        }
    }

    pub(super) fn halt_for_lost<T: Config>(&mut self, session: &P2PSession<T>) -> ServeError {
        let lost = self.guard.lost(session).filter_map(|handle| self.players().get(handle));
        let players = lost.copied().collect();
        self.halt.get_or_insert(ServeError::PlayersLeft { players }).clone()
    }

    fn close<T: Config>(&mut self, session: &mut P2PSession<T>) -> ServeError {
        let error = self.halt_for_lost(session);
        self.guard.close(session);
        error
    }

    /// The leavers go at the first tick that is not final. Later ones run again without them.
    fn play_alone<T: Config<Input = I>>(
        &mut self,
        session: &mut P2PSession<T>,
        store: &mut Store<B>,
        world: &mut B::World,
        step: &mut impl FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>),
    ) -> Result<(), ServeError> {
        let Self { timeline, seats, guard, .. } = self;
        let (leaves, now) = (timeline.confirmed, timeline.now);
        let alone = solitary(session, session.current_frame())?;
        guard.remote.iter().for_each(|handle| seats.leave(*handle, leaves));
        // Under sparse saving, that may be a tick that is final already.
        let saved = timeline.arena.iter().rfind(|(tick, _)| *tick <= leaves);
        if let Some((from, _)) = saved.filter(|_| leaves < now) {
            timeline.roll_back(store, world, from)?;
            for tick in (from.0..now.0).map(Tick) {
                let used = timeline.used_inputs(tick);
                let input = |player| used.get(player).cloned().unwrap_or_else(blank::<T>);
                let inputs = seats.players().iter().map(|it| (input(*it), InputStatus::Confirmed));
                let inputs = inputs.collect();
                timeline.run(store, world, |out| seats.fill(tick, inputs, out), step);
                timeline.capture(store, world)?;
            }
        }
        *session = alone;
        (self.guard, self.is_parting) = (Guard::new(session), false);
        Ok(())
    }
}
