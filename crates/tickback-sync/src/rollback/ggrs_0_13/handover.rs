//! Going on with a new session and other players.

use std::fmt;

use ggrs::Config;
use tickback_core::__private::readable;
use tickback_core::backend::Backend;
use tickback_core::{DecodeError, Persist, Store, Tick, UntrustedSnapshot};

use super::seats::Seats;
use super::{GgrsDriver, ServeError, Session};
use crate::rollback::{Advance, Effect, PlayerId};

/// A final state of the match, and the players who go on from it.
///
/// One peer makes it, and sends it to all others with [`encode_value`](tickback_core::encode_value).
#[derive(Clone, PartialEq, Eq, Persist)]
#[persist(crate = tickback_core, name = "tickback.handover")]
pub struct Handover {
    tick: Tick,
    /// Those who were in the tick before.
    earlier: Vec<PlayerId>,
    players: Vec<PlayerId>,
    snapshot: Vec<u8>,
}

impl Handover {
    /// The first tick of the new session.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The player that each handle of the new session stands for.
    pub fn players(&self) -> &[PlayerId] {
        &self.players
    }
}

impl fmt::Debug for Handover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handover")
            .field("tick", &self.tick)
            .field("players", &self.players)
            .finish_non_exhaustive()
    }
}

fn invalid(reason: &str) -> ServeError {
    ServeError::Handover(DecodeError::Malformed(reason.into()))
}

fn check_distinct(players: &[PlayerId]) -> Result<(), ServeError> {
    let mut sorted = players.to_vec();
    sorted.sort_unstable();
    let are_distinct = sorted.is_sorted_by(|a, b| a < b);
    if are_distinct { Ok(()) } else { Err(invalid("it names a player twice")) }
}

impl<B: Backend, I: Clone, E: Effect> GgrsDriver<B, I, E> {
    /// This peer's newest final state, for `players` to [play on](Self::play_on) from. Their order
    /// is that of the new session's handles. They may be fewer than before, or others.
    ///
    /// # Errors
    /// If a player is named twice, or the others could not read the state.
    pub fn handover(&self, store: &Store<B>, players: &[PlayerId]) -> Result<Handover, ServeError> {
        check_distinct(players)?;
        let (tick, state) =
            self.confirmed_snapshot().ok_or_else(|| invalid("no state could be captured"))?;
        let snapshot = readable(state, store.limits()).map_err(ServeError::Handover)?.to_bytes();
        Ok(Handover { tick, earlier: self.seats.before(tick), players: players.into(), snapshot })
    }

    /// Takes the world to a handover, and goes on with a new session of its players. Every peer and
    /// spectator calls it with the same one: its maker too, and a newcomer on an empty world.
    ///
    /// In the first tick the step sees who has [left](crate::rollback::Inputs::left) and who has
    /// [joined](crate::rollback::Inputs::joined). Effects that were not final are cancelled. If this
    /// peer had made later ticks final, they are played and confirmed again.
    ///
    /// # Errors
    /// If the handover is damaged, of another game, or for another number of players. Nothing has
    /// changed then.
    pub fn play_on(
        &mut self,
        session: &impl Session<Config: Config<Input = I>>,
        store: &mut Store<B>,
        world: &mut B::World,
        handover: &Handover,
    ) -> Result<Advance<'_, B, I, E>, ServeError> {
        let Handover { tick, earlier, players, snapshot } = handover;
        let (expected, found) = (players.len(), session.players());
        if expected != found {
            return Err(ServeError::PlayerCount { expected, found });
        }
        check_distinct(players)?;
        if tick.0 > u64::MAX / 2 {
            return Err(invalid("its tick is out of range"));
        }
        let untrusted = UntrustedSnapshot::new(snapshot).with_limits(store.limits());
        let state = untrusted.validate(store.schema()).map_err(ServeError::Handover)?;
        self.timeline.replace_world(store, world, &state)?;
        self.begin(session, store, world, Seats::new(*tick, earlier.clone(), players.clone()));
        Ok(self.timeline.restart(store, world, *tick, true))
    }
}
