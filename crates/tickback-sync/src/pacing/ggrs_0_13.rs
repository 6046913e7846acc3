//! Pacing under ggrs 0.13, which measures its peers itself and delays inputs itself.

use std::time::Duration;

use ggrs::{Config, Frame, GgrsError, P2PSession, PlayerHandle};

use super::Pacer;
use crate::player::PlayerId;

impl Pacer {
    /// Takes each peer's lead and round trip from a ggrs session, so that no notes are needed. Call it
    /// before each advance, and ignore the session's recommendations to wait.
    ///
    /// `players` are the driver's [`players`](crate::rollback::ggrs_0_13::GgrsDriver::players). ggrs
    /// knows nothing in the first second, and counts whole ticks. Notes are finer, and count instead
    /// where there are any.
    pub fn observe_session<T: Config>(&mut self, session: &P2PSession<T>, players: &[PlayerId]) {
        for handle in session.remote_player_handles() {
            if let (Some(player), Ok(stats)) = (players.get(handle), session.network_stats(handle))
            {
                // Each side's figure is off by the same error in the round trip, which cancels here.
                let lead =
                    f64::from(stats.local_frames_behind) - f64::from(stats.remote_frames_behind);
                let ping = Duration::from_millis(stats.ping.try_into().unwrap_or(u64::MAX));
                self.report(*player, lead / 2.0, ping);
            }
        }
    }
}

/// Adds local inputs to a session, and moves the session's input delay to a pacer's.
///
/// ggrs lengthens a delay by repeating an input, and shortens it by dropping one. So this waits for a
/// tick in which every local input is the same as in the last: a held input then lasts a tick more or
/// less, and no press is doubled or lost. Make one for each session, before its first advance.
///
/// A host of spectators keeps its first delay, since ggrs may panic there at a change.
///
/// ```
/// use tickback::pacing::ggrs_0_13::DelayedInputs;
/// use tickback::pacing::Pacer;
///
/// fn before_advance<T: ggrs::Config<Input = u8>>(
///     session: &mut ggrs::P2PSession<T>,
///     inputs: &mut DelayedInputs<u8>,
///     pacer: &Pacer,
///     buttons: u8,
/// ) -> Result<(), ggrs::GgrsError> {
///     inputs.add(session, pacer, |_handle| buttons)
/// }
/// ```
#[derive(Debug, Clone)]
pub struct DelayedInputs<I> {
    /// The session's delay, and the last frame that has had inputs. Both are unknown at first.
    state: Option<(u32, Frame)>,
    last: Vec<I>,
}

impl<I> Default for DelayedInputs<I> {
    fn default() -> Self {
        Self { state: None, last: Vec::new() }
    }
}

impl<I: Copy + PartialEq> DelayedInputs<I> {
    /// Adds the `input` of each local handle, in place of `add_local_input`.
    ///
    /// If the pacer's options name no input delay, the session keeps its own.
    ///
    /// # Errors
    /// If ggrs refuses an input or a delay.
    pub fn add<T: Config<Input = I>>(
        &mut self,
        session: &mut P2PSession<T>,
        pacer: &Pacer,
        input: impl FnMut(PlayerHandle) -> I,
    ) -> Result<(), GgrsError> {
        let mut handles = session.local_player_handles();
        handles.sort_unstable();
        let inputs: Vec<I> = handles.iter().copied().map(input).collect();
        for (handle, input) in handles.iter().zip(&inputs) {
            session.add_local_input(*handle, *input)?;
        }

        let (frame, wanted) = (session.current_frame(), pacer.input_delay());
        // The driver replaces a session whose peers have all gone with one that has no delay.
        let may_change =
            session.num_spectators() == 0 && !session.remote_player_handles().is_empty();
        let delay = match self.state {
            _ if !pacer.sets_input_delay() => return Ok(()),
            None if frame == 0 => wanted,
            // ggrs does not tell its delay, so there is no knowing what a change would do.
            None => return Ok(()),
            // ggrs has this frame's inputs already. After two changes with no input between them,
            // it would send the peers other inputs than it uses itself.
            Some((_, last_frame)) if last_frame == frame => return Ok(()),
            // Its first frame may have been offered many inputs, of which it took any one.
            Some((delay, 1..)) if may_change && inputs == self.last => {
                wanted.clamp(delay.saturating_sub(1), delay + 1)
            }
            Some((delay, _)) => delay,
        };
        if self.state.is_none_or(|(old, _)| old != delay) {
            handles
                .iter()
                .try_for_each(|handle| session.set_input_delay(*handle, delay as usize))?;
        }
        (self.state, self.last) = (Some((delay, frame)), inputs);
        Ok(())
    }
}
