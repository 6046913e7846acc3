//! Agreeing on when a crashed player leaves.
//!
//! Each peer may hold other inputs of that player, and may have made ticks final with them. So the
//! player must leave after the last input that any of them has. Each peer stops listening to the
//! player and tells the others what it holds. Once it has heard from all, it holds what they hold
//! together, and so will each of them. If another crashes meanwhile, all must be heard anew.
//! A peer that has heard from all also tells the result, since late joiners and recoveries may keep
//! the others from working it out.

use tickback_core::backend::Backend;
use tickback_core::{Persist, Tick};

use super::Driver;
use crate::rollback::roster::Standing;
use crate::rollback::{Effect, InputError, PlayerId, RosterError, Seat};

/// What one peer tells the others about players who are given up.
///
/// Send it with [`encode_value`](tickback_core::encode_value). It may be lost, late or repeated.
#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(crate = tickback_core, name = "tickback.departure_note")]
pub struct DepartureNote<I> {
    speakers: Vec<PlayerId>,
    /// Its sender's confirmed tick, while that still waits to hear from others.
    asks_from: Option<Tick>,
    /// It has all that its sender holds from this tick on.
    from: Tick,
    /// The start of its sender's input history.
    oldest: Tick,
    leavers: Vec<Leaver<I>>,
}

#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(crate = tickback_core, name = "tickback.leaver")]
struct Leaver<I> {
    player: PlayerId,
    /// It tells a player's stays apart, so that a late note does not drop one who has come back.
    joins: Tick,
    /// The first tick without the player, once its sender has heard from all.
    agreed: Option<Tick>,
    inputs: Vec<(Tick, Option<I>)>,
}

#[derive(Default)]
pub(super) struct Votes {
    /// The players who have told of all who are given up here.
    heard: Vec<PlayerId>,
    /// The earliest tick that a note has asked for since the last one was made here.
    asked_from: Option<Tick>,
}

impl<B: Backend, I: Persist + Clone, E: Effect> Driver<B, I, E> {
    /// Gives up a player who has crashed, or is to be thrown out. Any peer may, at any time.
    ///
    /// The peers that stay then exchange [notes](Self::departure_note), and the player leaves on all
    /// of them after the last input that any has received. The player may [join](Self::join) again.
    ///
    /// # Errors
    /// If the player has never joined, or has left long ago.
    pub fn give_up(&mut self, player: PlayerId) -> Result<(), RosterError> {
        let seats = self.roster.seats().enumerate().filter(|(_, seat)| seat.player == player);
        let stays = Vec::from_iter(seats.map(|(position, _)| position));
        if stays.is_empty() {
            return Err(RosterError::NotJoined { player, tick: self.tick() });
        }
        stays.into_iter().for_each(|seat| self.give_seat_up(seat));
        Ok(())
    }

    /// The players whose [notes](Self::departure_note) a departure is waiting for. Give up one who
    /// stays among them for too long: [`missing_players`](Self::missing_players) may never name a
    /// second who has crashed.
    pub fn missing_notes(&self) -> impl Iterator<Item = PlayerId> {
        let (is_open, confirmed) = (self.has_open_departure(), self.confirmed_tick());
        let is_awaited = move |(seat, standing): &(Seat, Standing)| {
            is_open
                && *standing == Standing::Heard
                && seat.leaves.is_none_or(|leaves| leaves > confirmed)
                && !self.votes.heard.contains(&seat.player)
        };
        self.roster.standings().filter(is_awaited).map(|(seat, _)| seat.player)
    }

    /// The note to send to all other peers in this frame, if there is one. Call it in every frame,
    /// with the players whose inputs this peer makes.
    pub fn departure_note(&mut self, local: &[PlayerId]) -> Option<DepartureNote<I>> {
        let (is_open, confirmed) = (self.has_open_departure(), self.confirmed_tick());
        let asked_from = self.votes.asked_from.take();
        if !is_open && asked_from.is_none() {
            return None;
        }
        // The guess usually spares the others a question.
        let guess = confirmed.saturating_sub(2 * self.options.window);
        let oldest = confirmed.saturating_sub(self.options.input_history);
        let from = asked_from.map_or(guess, |asked| asked.min(guess)).max(self.oldest_input_tick());
        let seats =
            self.roster.standings().enumerate().filter(|(seat, _)| self.roster.is_given_up(*seat));
        let leaver =
            |(position, (Seat { player, joins, leaves }, standing)): (_, (_, Standing))| {
                let agreed = leaves.filter(|_| standing == Standing::Dropped);
                let ticks = (from.0..=self.timeline.newest_accepted_tick().0).map(Tick);
                let held = |tick| Some((tick, self.roster.received(position, tick)?.cloned()));
                Leaver { player, joins, agreed, inputs: ticks.filter_map(held).collect() }
            };
        let leavers = seats.map(leaver).collect();
        self.count_votes(local);
        let asks_from = self.has_open_departure().then_some(confirmed);
        Some(DepartureNote { speakers: local.into(), asks_from, from, oldest, leavers })
    }

    /// Adds another peer's [note](Self::departure_note). It gives up the players that the note names.
    /// One from a peer that is given up itself is ignored.
    ///
    /// # Errors
    /// If its inputs conflict with those held here, are too far ahead, or do not reach back to the
    /// confirmed tick and never will. It then does not count towards the agreement.
    pub fn add_departure_note(&mut self, note: &DepartureNote<I>) -> Result<(), InputError> {
        let is_heard = |player: &PlayerId| {
            let stay = self.roster.standings().filter(|(seat, _)| seat.player == *player).last();
            stay.is_some_and(|(_, standing)| standing == Standing::Heard)
        };
        if note.speakers.is_empty() || !note.speakers.iter().all(is_heard) {
            return Ok(());
        }
        self.votes.asked_from = self.votes.asked_from.into_iter().chain(note.asks_from).min();
        for leaver in &note.leavers {
            self.pool(leaver, note.oldest)?;
        }
        let is_named = |seat: Seat| note.leavers.iter().any(|leaver| leaver.sits_in(seat));
        let mut open = self.roster.standings().filter(|(_, it)| *it == Standing::GivenUp);
        let names_all = open.all(|(seat, _)| is_named(seat));
        drop(open);
        if names_all && note.from <= self.confirmed_tick() {
            self.count_votes(&note.speakers);
        }
        Ok(())
    }

    fn pool(&mut self, leaver: &Leaver<I>, oldest: Tick) -> Result<(), InputError> {
        let (player, confirmed) = (leaver.player, self.confirmed_tick());
        let found = self.roster.standings().enumerate().find(|(_, (it, _))| leaver.sits_in(*it));
        let Some((position, (seat, Standing::Heard | Standing::GivenUp))) = found else {
            return Ok(());
        };
        self.give_seat_up(position);
        if confirmed < oldest {
            return Err(InputError::TooOld { player, tick: confirmed, oldest });
        }
        let counts = |tick: Tick| tick >= confirmed && seat.covers(tick);
        let mut inputs = leaver.inputs.iter().filter(|(tick, _)| counts(*tick));
        inputs.try_for_each(|(tick, input)| self.take_input(player, *tick, input.clone()))?;
        if let Some(leaves) = leaver.agreed
            && self.roster.drop_at(position, leaves, confirmed)
        {
            self.mark_wrong(leaves);
        }
        Ok(())
    }

    fn give_seat_up(&mut self, seat: usize) {
        if self.roster.give_up(seat, self.confirmed_tick()) {
            self.votes.heard.clear();
        }
    }

    fn has_open_departure(&self) -> bool {
        self.roster.standings().any(|(_, standing)| standing == Standing::GivenUp)
    }

    /// Drops those who are given up, once all who stay have been heard.
    fn count_votes(&mut self, speakers: &[PlayerId]) {
        let (confirmed, heard) = (self.confirmed_tick(), &mut self.votes.heard);
        heard.extend(speakers);
        heard.sort_unstable();
        heard.dedup();
        if self.missing_notes().next().is_none()
            && let Some(tick) = self.roster.drop_given_up(confirmed)
        {
            self.mark_wrong(tick);
        }
    }
}

impl<I> Leaver<I> {
    fn sits_in(&self, seat: Seat) -> bool {
        (self.player, self.joins) == (seat.player, seat.joins)
    }
}
