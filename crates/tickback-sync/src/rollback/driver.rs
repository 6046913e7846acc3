//! The rollback loop, over any transport.

use std::fmt;

use tickback_core::backend::Backend;
use tickback_core::{Persist, Snapshot, Store, Tick, encode_value};

use super::roster::Roster;
use super::timeline::Timeline;
use super::{
    Advance, AdvanceError, Effect, Guess, HashError, HashReport, InputError, PlayerId, Quiet,
    RollbackOptions, RosterError, Seat, Step,
};

/// Runs a step function ahead of the inputs, and corrects the world when they arrive.
///
/// Give it every player's inputs, local ones too, in any order, and call
/// [`advance`](Self::advance) once a frame. Change saved state only in the step: a rollback undoes
/// any other change.
pub struct Driver<B: Backend, I, E = ()> {
    timeline: Timeline<B, I, E>,
    roster: Roster<I>,
    options: RollbackOptions,
    /// The tick from which this driver has had every input.
    start: Tick,
    /// The earliest tick that must run again.
    wrong_from: Option<Tick>,
    /// An error or a panic kept the last call from reporting.
    is_interrupted: bool,
    /// For comparing inputs, kept for its capacity.
    encoded: Vec<u8>,
}

impl<B: Backend, I: Persist + Clone, E: Effect> Driver<B, I, E> {
    /// Warms the store up and starts a match, with no players yet, from the world as it is.
    ///
    /// # Errors
    /// If the world cannot be captured.
    pub fn new(
        store: &mut Store<B>,
        world: &mut B::World,
        options: RollbackOptions,
    ) -> Result<Self, AdvanceError> {
        // The window's ticks, the present, and the tick that is handed out as it becomes final.
        let mut timeline = Timeline::new(store, world, &options, options.window as usize + 2);
        timeline.capture(store, world)?;
        timeline.hashes.reset(Tick(0), options.start);
        let held_ticks = options.input_history + options.window + options.input_lead + 2;
        Ok(Self {
            timeline,
            roster: Roster::new(held_ticks as usize, options.max_players),
            start: options.start,
            options,
            wrong_from: None,
            is_interrupted: false,
            encoded: Vec::with_capacity(2 * size_of::<I>()),
        })
    }

    /// Sets the rule for missing inputs. By default a player's last input is repeated.
    #[must_use]
    pub fn with_prediction(
        mut self,
        rule: impl Fn(Guess<'_, I>) -> Option<I> + Send + Sync + 'static,
    ) -> Self {
        self.roster.predictor = Box::new(rule);
        self
    }

    /// Makes `tick` the player's first. Every peer must be told before that tick is final there;
    /// being told twice does no harm.
    ///
    /// Until its first tick is final, a driver also accepts earlier ticks, so that a late joiner can
    /// copy the host's [`seats`](Self::seats).
    ///
    /// # Errors
    /// If the tick is final, the player is already in the match, or the match is full.
    pub fn join(&mut self, player: PlayerId, tick: Tick) -> Result<(), RosterError> {
        if !self.seats().any(|seat| (seat.player, seat.joins) == (player, tick)) {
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
        if !self.seats().any(|seat| (seat.player, seat.leaves) == (player, Some(tick))) {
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
    /// that tick. A duplicate is no error.
    pub fn add_input(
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

    /// Adds one of a peer's [`hash_reports`](Advance::hash_reports). The first advance in which its
    /// tick is final here compares it.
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

    /// Rolls back once to the earliest wrong prediction, if there is one, and resimulates. Then it
    /// runs one new tick, unless the window is full.
    ///
    /// # Errors
    /// If the world cannot be captured or restored. The next call tries the failed tick again, and
    /// goes no further.
    pub fn advance(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        step: impl FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>),
    ) -> Result<Advance<'_, B, I, E>, AdvanceError> {
        // One more tick would push out ticks that have yet to be handed out.
        if self.is_interrupted {
            return self.settle(store, world, step);
        }
        let next = self.tick().next();
        let complete = self.roster.complete_until(self.confirmed_tick(), next);
        let is_waiting = next.since(complete) > self.options.window;
        self.run_until(if is_waiting { self.tick() } else { next }, is_waiting, store, world, step)
    }

    /// Like [`advance`](Self::advance), but runs no new tick. For a pause, or the end of a match.
    ///
    /// # Errors
    /// As for `advance`.
    pub fn settle(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        step: impl FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>),
    ) -> Result<Advance<'_, B, I, E>, AdvanceError> {
        self.run_until(self.tick(), false, store, world, step)
    }

    /// Takes the authority's final `snapshot` of `tick` as the truth, after a desync or to join late.
    ///
    /// From a tick in the past it resimulates to the present with the inputs that it holds, and
    /// repeats no effect. To a tick in the future it skips. Effects of ticks before `tick` that were
    /// not final yet are cancelled.
    ///
    /// # Errors
    /// If the snapshot is older than the input history, too large, or of another world or schema:
    /// nothing has changed then. Otherwise as for [`advance`](Self::advance).
    pub fn recover(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        tick: Tick,
        snapshot: &Snapshot,
        step: impl FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>),
    ) -> Result<Advance<'_, B, I, E>, AdvanceError> {
        let (oldest, confirmed) = (self.oldest_input_tick(), self.confirmed_tick());
        if tick < oldest {
            return Err(AdvanceError::SnapshotTooOld { tick, oldest });
        }
        self.timeline.adopt(store, world, tick, snapshot)?;
        self.timeline.hashes.reset(Tick(0), tick.max(confirmed));
        self.wrong_from = None;
        if tick > confirmed {
            self.start = tick;
        }
        self.settle(store, world, step)
    }

    /// Starts a new match at `tick`, with no players yet, from the world as it is. Effects that were
    /// not final are cancelled. Keep the old match's packets away from the new one.
    ///
    /// # Errors
    /// If the world cannot be captured. The old match is then as it was.
    pub fn restart(
        &mut self,
        store: &mut Store<B>,
        world: &B::World,
        tick: Tick,
    ) -> Result<Advance<'_, B, I, E>, AdvanceError> {
        // Tick 0 replaces all that the arena holds, and fails before it touches anything.
        self.timeline.arena.capture(Tick(0), store, world)?;
        self.timeline.arena.clear();
        self.timeline.arena.capture(tick, store, world)?;
        self.timeline.hashes.reset(Tick(0), tick);
        self.roster.clear();
        (self.start, self.wrong_from, self.is_interrupted) = (tick, None, false);
        Ok(self.timeline.restart(store, world, tick))
    }

    /// What the last call reported, for code that runs after it.
    pub fn last_advance(&self) -> Advance<'_, B, I, E> {
        Advance { timeline: &self.timeline }
    }

    /// The tick that the world is at: the next to run.
    pub fn tick(&self) -> Tick {
        self.timeline.now
    }

    /// The first tick that is not final. The state before its step is.
    pub fn confirmed_tick(&self) -> Tick {
        self.timeline.confirmed
    }

    /// The [`confirmed_tick`](Self::confirmed_tick) and the state at it, for a peer to
    /// [`recover`](Self::recover) from. It is `None` only after a recovery has failed halfway.
    pub fn confirmed_snapshot(&self) -> Option<(Tick, &Snapshot)> {
        let tick = self.confirmed_tick();
        Some((tick, self.timeline.arena.get(tick).ok()?))
    }

    /// The snapshot of a compared tick, while it is retained.
    pub fn retained_snapshot(&self, tick: Tick) -> Option<&Snapshot> {
        self.timeline.hashes.retained()?.get(tick).ok()
    }

    /// How many of the peers' hashes have been compared. While it is 0, no desync could be found.
    pub fn hashes_compared(&self) -> u64 {
        self.timeline.hashes.compared
    }

    /// Who joins and leaves when, back to the end of the input history.
    pub fn seats(&self) -> impl Iterator<Item = Seat> {
        self.roster.seats()
    }

    /// The input that was added for a player and a tick, if it is held: to resend, or for a joiner.
    pub fn input(&self, player: PlayerId, tick: Tick) -> Option<Option<&I>> {
        self.roster.received(self.roster.find(player, tick)?, tick)
    }

    /// The players whose inputs the confirmed tick is waiting for.
    pub fn missing_players(&self) -> impl Iterator<Item = PlayerId> {
        self.roster.missing(self.confirmed_tick())
    }

    /// The switch that is on while this driver restores and resimulates.
    pub fn quiet(&self) -> &Quiet {
        &self.timeline.quiet
    }

    fn run_until(
        &mut self,
        end: Tick,
        is_waiting: bool,
        store: &mut Store<B>,
        world: &mut B::World,
        mut step: impl FnMut(&mut Store<B>, &mut B::World, &mut Step<I, E>),
    ) -> Result<Advance<'_, B, I, E>, AdvanceError> {
        self.is_interrupted = true;
        if let Some(tick) = self.wrong_from {
            self.timeline.roll_back(store, world, tick)?;
        }
        let confirmed = self.confirmed_tick();
        let floor = confirmed.saturating_sub(1);
        while self.timeline.world_tick < end {
            let tick = self.timeline.world_tick;
            // Until it is captured, so that a failure or a panic makes it run again.
            self.wrong_from = Some(tick);
            let fill = |inputs: &mut _| self.roster.fill(tick, floor, inputs);
            self.timeline.run(store, world, fill, &mut step);
            self.timeline.capture(store, world)?;
        }
        (self.wrong_from, self.is_interrupted) = (None, false);
        self.roster.forget_before(self.oldest_input_tick());
        let complete = self.roster.complete_until(confirmed, end);
        Ok(self.timeline.publish(store, world, complete, is_waiting))
    }

    fn mark_wrong(&mut self, tick: Tick) {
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

    fn oldest_input_tick(&self) -> Tick {
        self.confirmed_tick().saturating_sub(self.options.input_history).max(self.start)
    }
}

/// `==` would take -0 for +0, and miss a wrong prediction. An input that cannot be encoded equals none.
fn same_bits<I: Persist>(a: Option<&I>, b: Option<&I>, scratch: &mut Vec<u8>) -> bool {
    let (Some(a), Some(b)) = (a, b) else { return a.is_none() && b.is_none() };
    scratch.clear();
    let Ok(len) = encode_value(a, scratch).map(|()| scratch.len()) else { return false };
    encode_value(b, scratch).is_ok() && scratch[..len] == scratch[len..]
}

impl<B: Backend, I, E> fmt::Debug for Driver<B, I, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Driver")
            .field("tick", &self.timeline.now)
            .field("confirmed_tick", &self.timeline.confirmed)
            .finish_non_exhaustive()
    }
}
