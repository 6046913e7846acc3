//! The rollback loop, over any transport.

mod departure;
mod intake;
mod recovery;

use std::fmt;

pub use departure::DepartureNote;
use departure::Votes;
use tickback_core::backend::Backend;
use tickback_core::{Persist, Snapshot, Store, Tick};

use super::roster::Roster;
use super::timeline::Timeline;
use super::{Advance, AdvanceError, Effect, Guess, PlayerId, Quiet, RollbackOptions, Seat, Step};

/// Runs a step function ahead of the inputs, and corrects the world when they arrive.
///
/// Give it every player's inputs, local ones too, in any order, and call
/// [`advance`](Self::advance) once a frame. Change saved state only in the step: a rollback undoes
/// any other change.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// use tickback::rollback::{Driver, PlayerId, RollbackOptions, Step};
///
/// fn step(store: &mut Store, _: &mut hecs::World, step: &mut Step<u64>) {
///     let points: u64 = step.inputs().iter().filter_map(|(_, input)| input).sum();
///     store.resource_mut::<Score>().unwrap().0 += points;
/// }
///
/// let (local, remote) = (PlayerId(0), PlayerId(1));
/// let mut driver = Driver::new(&mut store, &mut world, RollbackOptions::default())?;
/// driver.join(local, Tick(0))?;
/// driver.join(remote, Tick(0))?;
///
/// // Tick 0 runs without the remote player's input.
/// driver.add_input(local, Tick(0), Some(1))?;
/// driver.advance(&mut store, &mut world, step)?;
/// assert_eq!(store.resource::<Score>()?.0, 1);
///
/// // When that comes, tick 0 runs again.
/// driver.add_input(remote, Tick(0), Some(10))?;
/// driver.settle(&mut store, &mut world, step)?;
/// assert_eq!(store.resource::<Score>()?.0, 11);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Driver<B: Backend, I, E = ()> {
    timeline: Timeline<B, I, E>,
    roster: Roster<I>,
    votes: Votes,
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
            votes: Votes::default(),
            start: options.start,
            options,
            wrong_from: None,
            is_interrupted: false,
            encoded: Vec::with_capacity(2 * size_of::<I>()),
        })
    }

    /// Captures the world again, unless the driver holds a tick that is not final.
    #[doc(hidden)]
    pub fn retake_start(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
    ) -> Result<(), AdvanceError> {
        if self.tick() == self.confirmed_tick() && self.wrong_from.is_none() {
            self.timeline.capture(store, world)?;
        }
        Ok(())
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
        self.roster.seats().filter(|seat| seat.leaves != Some(seat.joins))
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

    fn oldest_input_tick(&self) -> Tick {
        self.confirmed_tick().saturating_sub(self.options.input_history).max(self.start)
    }
}

impl<B: Backend, I, E> fmt::Debug for Driver<B, I, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Driver")
            .field("tick", &self.timeline.now)
            .field("confirmed_tick", &self.timeline.confirmed)
            .finish_non_exhaustive()
    }
}
