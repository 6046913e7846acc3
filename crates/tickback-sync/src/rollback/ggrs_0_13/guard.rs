//! Keeps a peer-to-peer session of ggrs 0.13 out of the states in which it panics.
//!
//! | after a disconnect, ggrs | so |
//! |---|---|
//! | rolls back to the leaver's first missing input, and panics if that is the present frame | it advances only if that is known not to be so |
//! | tells the other peers in its next input, and one that has more of the leaver's inputs rolls back past its window | it never sends another input if any peer stays |
//!
//! `advance_frame` polls first, and could so disconnect a player unseen. But a peer that times out
//! has stalled the session long before, and a stalled session is only polled.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use ggrs::{
    Config, Frame, GgrsError, GgrsRequest, Message, NonBlockingSocket, P2PSession, PlayerHandle,
    SessionBuilder,
};

/// What is to become of a session.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    GoOn,
    /// No other peer is left, so a session without any can take its place.
    PlayAlone,
    Close,
}

#[derive(Default)]
pub(super) struct Guard {
    pub local: Vec<PlayerHandle>,
    pub remote: Vec<PlayerHandle>,
    pub spectators: usize,
    /// All remote players are gone, and ggrs copes with it.
    is_alone: bool,
    /// The current and the confirmed frame at which ggrs last could not advance.
    stalled_at: Option<(Frame, Frame)>,
}

/// ggrs has no statistics of a peer that it has disconnected, and says so in no other way.
fn is_disconnected<T: Config>(session: &P2PSession<T>, handle: PlayerHandle) -> bool {
    matches!(session.network_stats(handle), Err(GgrsError::NotSynchronized))
}

fn frames<T: Config>(session: &P2PSession<T>) -> (Frame, Frame) {
    (session.current_frame(), session.confirmed_frame())
}

impl Guard {
    pub fn new<T: Config>(session: &P2PSession<T>) -> Self {
        let (local, mut remote) = (session.local_player_handles(), session.remote_player_handles());
        remote.sort_unstable();
        Self { local, remote, spectators: session.num_spectators(), ..Self::default() }
    }

    pub fn lost<T: Config>(&self, session: &P2PSession<T>) -> impl Iterator<Item = PlayerHandle> {
        self.remote.iter().copied().filter(|handle| is_disconnected(session, *handle))
    }

    /// Polls, and sees to it that no news of a disconnect goes out afterwards.
    pub fn poll<T: Config>(&mut self, session: &mut P2PSession<T>) -> Verdict {
        if self.is_alone || self.lost(session).next().is_none() {
            let (current, confirmed) = frames(session);
            session.poll_remote_clients();
            // A peer that times out has sent nothing in this poll, so its last input is known.
            let is_safe = self.remote.len() == 1 && confirmed != current - 1;
            if self.lost(session).next().is_some() {
                self.is_alone |= is_safe;
            } else {
                // Inputs that have come since the stall may reach up to the present frame.
                self.stalled_at.take_if(|stalled_at| *stalled_at != frames(session));
            }
        }
        self.judge(session)
    }

    /// For a disconnect that may have come after any number of inputs.
    fn judge<T: Config>(&mut self, session: &P2PSession<T>) -> Verdict {
        let lost = self.lost(session).count();
        if self.is_alone || lost == 0 {
            return Verdict::GoOn;
        }
        if lost < self.remote.len() {
            return Verdict::Close;
        }
        // Spectators would lose a session that is replaced. After a stall it is all but sure to be safe.
        let has_stalled = self.stalled_at.is_some_and(|(at, confirmed)| confirmed < at - 1);
        self.is_alone = session.in_lockstep_mode()
            || (self.spectators > 0 && self.remote.len() == 1 && has_stalled);
        match (self.is_alone, self.spectators) {
            (true, _) => Verdict::GoOn,
            (false, 0) => Verdict::PlayAlone,
            (false, _) => Verdict::Close,
        }
    }

    /// Whether the requests that ggrs has just made, without a panic, can be served.
    pub fn admits<T: Config>(&mut self, session: &P2PSession<T>) -> bool {
        let lost = self.lost(session).count();
        self.is_alone |= lost > 0 && lost == self.remote.len();
        self.is_alone || lost == 0
    }

    /// Call it after a poll that says to go on. `None` if the session must be closed.
    pub fn advance<T: Config>(
        &mut self,
        session: &mut P2PSession<T>,
    ) -> Option<Result<Vec<GgrsRequest<T>>, GgrsError>> {
        let before = frames(session);
        if self.stalled_at == Some(before) {
            return Some(Err(GgrsError::PredictionThreshold));
        }
        // A peer that runs other code can still tell of a disconnect.
        let requests = match catch_unwind(AssertUnwindSafe(|| session.advance_frame())) {
            Ok(requests) => requests,
            Err(_) if self.lost(session).next().is_some() => return None,
            Err(panic) => resume_unwind(panic),
        };
        let has_stalled = requests.is_ok() && session.current_frame() == before.0;
        self.stalled_at = has_stalled.then_some(before);
        self.admits(session).then_some(requests)
    }

    /// A peer that is disconnected is sent no more inputs, and so no news of others.
    pub fn close<T: Config>(&self, session: &mut P2PSession<T>) {
        self.remote.iter().for_each(|handle| _ = session.disconnect_player(*handle));
    }
}

/// What ggrs takes for a player who is disconnected.
pub(super) fn blank<T: Config>() -> T::Input {
    T::Input::default()
}

/// A session like `old` that has come as far as `frame`, and in which every player is local.
pub(super) fn solitary<T: Config>(
    old: &P2PSession<T>,
    frame: Frame,
) -> Result<P2PSession<T>, GgrsError> {
    let players = old.num_players();
    let builder = SessionBuilder::<T>::new()
        .with_num_players(players)?
        // With a window of 1, ggrs advances only in every other call. Nothing is predicted here.
        .with_max_prediction_window(old.max_prediction().max(2));
    let mut session = (0..players)
        .try_fold(builder, |builder, handle| builder.add_player(ggrs::PlayerType::Local, handle))?
        .start_p2p_session(NoSocket::<T>(PhantomData))?;
    for _ in 0..frame {
        (0..players).try_for_each(|handle| session.add_local_input(handle, blank::<T>()))?;
        session.advance_frame()?;
    }
    Ok(session)
}

struct NoSocket<T>(PhantomData<fn() -> T>);

impl<T: Config> NonBlockingSocket<T::Address> for NoSocket<T> {
    fn send_to(&mut self, _: &Message, _: &T::Address) {}

    fn receive_all_messages(&mut self) -> Vec<(T::Address, Message)> {
        Vec::new()
    }
}
