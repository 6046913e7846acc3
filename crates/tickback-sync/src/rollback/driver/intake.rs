//! What the peers tell a driver, and which ticks that proves wrong.

use tickback_core::backend::Backend;
use tickback_core::{Persist, Tick, encode_value};

use super::Driver;
use crate::rollback::{Effect, HashError, HashReport, InputError, PlayerId, RosterError};

impl<B: Backend, I: Persist + Clone, E: Effect> Driver<B, I, E> {
    /// Makes `tick` the player's first. Every peer must be told before that tick is final there;
    /// being told twice does no harm.
    ///
    /// Until its first tick is final, a driver also accepts earlier ticks, so that a late joiner can
    /// copy the host's [`seats`](Self::seats).
    ///
    /// # Errors
    /// If the tick is final, the player is already in the match, or the match is full.
    pub fn join(&mut self, player: PlayerId, tick: Tick) -> Result<(), RosterError> {
        if !self.roster.seats().any(|seat| (seat.player, seat.joins) == (player, tick)) {
            self.check_open(tick)?;
            self.roster.join(player, tick)?;
            self.timeline.reserve_players(self.roster.seats().count());
            self.mark_wrong(tick);
        }
        Ok(())
    }

    /// Makes `tick` the first without the player, under the same terms as [`join`](Self::join).
    /// The player's inputs from it on are ignored.
    ///
    /// # Errors
    /// If the tick is final, or the player has not joined before it or already leaves at another.
    pub fn leave(&mut self, player: PlayerId, tick: Tick) -> Result<(), RosterError> {
        if !self.roster.seats().any(|seat| (seat.player, seat.leaves) == (player, Some(tick))) {
            self.check_open(tick)?;
            self.roster.leave(player, tick)?;
            self.mark_wrong(tick);
        }
        Ok(())
    }

    /// Adds a player's input for a tick. Every player needs one for every tick; `None` says that the
    /// player did nothing. Inputs are compared by their bits, so -0 is not +0.
    ///
    /// # Errors
    /// If it conflicts with an earlier one, is too old or too far ahead, or the player is not in
    /// that tick or has been [given up](Self::give_up). A duplicate is no error.
    pub fn add_input(
        &mut self,
        player: PlayerId,
        tick: Tick,
        input: Option<I>,
    ) -> Result<(), InputError> {
        let seat = self.roster.find(player, tick).filter(|seat| self.roster.is_given_up(*seat));
        if seat.is_some_and(|seat| self.roster.received(seat, tick).is_none()) {
            return Err(InputError::NotPlaying { player, tick });
        }
        self.take_input(player, tick, input)
    }

    /// Whether [`add_input`](Self::add_input) would take a first input for a tick that has not run.
    pub(crate) fn lacks_input(&self, player: PlayerId, tick: Tick) -> bool {
        let is_open =
            |seat| !self.roster.is_given_up(seat) && self.roster.received(seat, tick).is_none();
        tick <= self.timeline.newest_accepted_tick()
            && self.roster.find(player, tick).is_some_and(is_open)
    }

    pub(super) fn take_input(
        &mut self,
        player: PlayerId,
        tick: Tick,
        input: Option<I>,
    ) -> Result<(), InputError> {
        let (oldest, newest) = (self.oldest_input_tick(), self.timeline.newest_accepted_tick());
        if tick < oldest {
            return Err(InputError::TooOld { player, tick, oldest });
        }
        if tick > newest {
            return Err(InputError::TooFarAhead { player, tick, newest });
        }
        let seat = self.roster.find(player, tick).ok_or(InputError::NotPlaying { player, tick })?;
        if let Some(earlier) = self.roster.received(seat, tick) {
            let is_duplicate = same_bits(earlier, input.as_ref(), &mut self.encoded);
            return if is_duplicate { Ok(()) } else { Err(InputError::Conflict { player, tick }) };
        }
        if tick < self.tick() {
            let predicted = self.timeline.used_inputs(tick).get(player);
            if !same_bits(predicted, input.as_ref(), &mut self.encoded) {
                self.mark_wrong(tick);
            }
        }
        self.roster.receive(seat, tick, input);
        Ok(())
    }

    /// Adds one of a peer's [`hash_reports`](crate::rollback::Advance::hash_reports). The first
    /// advance in which its tick is final here compares it.
    ///
    /// # Errors
    /// If this peer will never have, or no longer has, a hash to compare it with.
    pub fn add_hash(&mut self, peer: PlayerId, report: HashReport) -> Result<(), HashError> {
        let (tick, interval) = (report.tick, self.options.hash_interval);
        if !tick.0.is_multiple_of(interval) {
            return Err(HashError::OffInterval { tick, interval });
        }
        self.timeline.add_hash(peer, report)
    }

    pub(super) fn mark_wrong(&mut self, tick: Tick) {
        let tick = tick.max(self.confirmed_tick());
        if tick < self.tick() {
            self.wrong_from = Some(self.wrong_from.map_or(tick, |earlier| earlier.min(tick)));
        }
    }

    fn check_open(&self, tick: Tick) -> Result<(), RosterError> {
        let confirmed = self.confirmed_tick();
        if tick < confirmed && confirmed > self.start {
            return Err(RosterError::AlreadyConfirmed { tick, confirmed });
        }
        Ok(())
    }
}

/// `==` would take -0 for +0, and miss a wrong prediction. An input that cannot be encoded equals none.
fn same_bits<I: Persist>(a: Option<&I>, b: Option<&I>, scratch: &mut Vec<u8>) -> bool {
    let (Some(a), Some(b)) = (a, b) else { return a.is_none() && b.is_none() };
    scratch.clear();
    let Ok(len) = encode_value(a, scratch).map(|()| scratch.len()) else { return false };
    encode_value(b, scratch).is_ok() && scratch[..len] == scratch[len..]
}
