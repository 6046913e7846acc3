//! From the time gone by to the ticks to run.

use std::time::Duration;

use tickback_core::backend::Backend;
use tickback_core::{Persist, Tick};

use super::delay::Delay;
use super::note::Position;
use super::peers::Peers;
use super::route::Here;
use super::stretch::correction;
use super::{PacingNote, PacingOptions, Statistics};
use crate::player::PlayerId;
use crate::prediction::ClientAdvance;
use crate::rollback::{Advance, Driver, Effect};

const SHORTEST_TIMESTEP: Duration = Duration::from_micros(1);
/// For a timestep or a frame. It keeps all sums far from overflowing.
const LONGEST: Duration = Duration::from_secs(3600);
const FARTHEST_STEER: f32 = 1e6;

/// Turns the time that has gone by into ticks, and stretches it to stay in step with others.
///
/// Begin each frame with [`update`](Self::update), and run as many ticks as it says. With peers,
/// also [`observe`](Self::observe) each advance and exchange [notes](Self::note_for). Under a
/// server, [`observe_client`](Self::observe_client). Make a new one for each match.
///
/// ```
/// use tickback::pacing::{Pacer, PacingOptions};
/// use std::time::Duration;
///
/// let mut pacer = Pacer::new(Duration::from_millis(20), PacingOptions::default());
/// assert_eq!(pacer.update(Duration::from_millis(50)), 2);
/// assert_eq!(pacer.fraction(), 0.5);
///
/// // Three ticks ahead, so the next ten seconds have three fewer.
/// pacer.steer(3.0);
/// let ticks: u32 = (0..1000).map(|_| pacer.update(Duration::from_millis(10))).sum();
/// assert_eq!(ticks, 497);
/// ```
#[derive(Debug, Clone)]
pub struct Pacer {
    timestep: Duration,
    options: PacingOptions,
    /// The sum of all frames, unstretched.
    now: Duration,
    /// Stretched time that does not make a whole tick yet.
    carry: Duration,
    /// Where the driver was last seen.
    tick: Tick,
    /// The ticks of this frame that have not been seen to run.
    due: u64,
    is_waiting: bool,
    /// The ticks that stretching has added so far.
    gained: f64,
    /// What is left of the last [`steer`](Self::steer).
    steered_ahead: f64,
    peers: Peers,
    delay: Delay,
    statistics: Statistics,
}

impl Pacer {
    /// A pacer for ticks of `timestep`, which is kept between a microsecond and an hour.
    pub fn new(timestep: Duration, options: PacingOptions) -> Self {
        Self {
            timestep: timestep.clamp(SHORTEST_TIMESTEP, LONGEST),
            now: Duration::ZERO,
            carry: Duration::ZERO,
            tick: Tick(0),
            due: 0,
            is_waiting: false,
            gained: 0.0,
            steered_ahead: 0.0,
            peers: Peers::default(),
            delay: Delay::new(&options),
            statistics: Statistics::default(),
            options,
        }
    }

    /// Begins a frame, `elapsed` after the last, and says how many ticks to run in it.
    ///
    /// That is never more than [the bound](PacingOptions::with_max_ticks_per_frame). A tick that the
    /// driver waits through is not owed later.
    #[must_use = "these ticks are not handed out again"]
    pub fn update(&mut self, elapsed: Duration) -> u32 {
        let elapsed = elapsed.min(LONGEST);
        self.now = self.now.saturating_add(elapsed);
        self.peers.forget_silent(self.micros());

        let most = self.timestep * self.options.max_ticks_per_frame;
        let stretched = self.stretch(elapsed.min(most), most);
        let time = (self.carry + stretched).as_nanos();
        let ticks = (time / self.timestep.as_nanos()) as u32;
        self.carry = Duration::from_nanos((time % self.timestep.as_nanos()) as u64);
        self.due = ticks.into();
        self.is_waiting &= ticks == 0;

        let journey = self.peers.longest_journey().map(|micros| micros / self.timestep_micros());
        self.delay.follow(self.now, journey, &self.options);
        self.statistics.count_frame(self.now, elapsed, stretched);
        self.statistics.set_peers(self.peers.statistics(self.gained));
        ticks
    }

    /// How far to draw from the tick before the last, at 0, to the last, at 1. Read it after the
    /// frame's ticks. It stays at 1 while the driver waits, so that the picture stands still.
    pub fn fraction(&self) -> f32 {
        if self.is_waiting { 1.0 } else { self.carry.div_duration_f32(self.timestep) }
    }

    /// Says that this peer is `ticks_ahead` of where it should be, or behind if that is negative.
    ///
    /// The pacer closes that gap once, over the next second or so. Each call replaces what is left of
    /// the last, so call it with every new measurement. A value that is not finite is ignored.
    pub fn steer(&mut self, ticks_ahead: f32) {
        if ticks_ahead.is_finite() {
            self.steered_ahead = ticks_ahead.clamp(-FARTHEST_STEER, FARTHEST_STEER).into();
        }
    }

    /// Takes in what a driver has done. Call it once for each [`Advance`].
    pub fn observe<B: Backend, I, E>(&mut self, advance: &Advance<'_, B, I, E>) {
        let has_run = advance.new_ticks() > 0;
        self.tick = advance.tick();
        self.due = self.due.saturating_sub(advance.new_ticks() + u64::from(advance.is_waiting()));
        self.is_waiting = !has_run && (self.is_waiting || advance.is_waiting());
        let predicted = advance.tick().since(advance.confirmed_tick());
        self.statistics.count_advance(advance.new_ticks(), advance.is_waiting(), predicted);
        if advance.rolled_back_to().is_some() && !advance.has_recovered() {
            self.statistics.count_rollback(advance.resimulated_ticks());
        }
    }

    /// Takes in what a [client](crate::prediction::Client) has done, and steers so that its inputs
    /// reach the server just in time. Call it once for each [`ClientAdvance`].
    pub fn observe_client<H, E>(&mut self, advance: &ClientAdvance<'_, H, E>) {
        self.steer(advance.lead());
        self.is_waiting = advance.is_waiting();
        self.statistics.count_advance(
            advance.new_ticks(),
            self.is_waiting,
            advance.predicted_ticks(),
        );
        if advance.mismatch().is_some() {
            self.statistics.count_rollback(advance.resimulated_ticks());
        }
    }

    /// The note to send to `peer` in this frame. Send one with each packet of inputs, or at least five
    /// a second.
    pub fn note_for(&self, peer: PlayerId) -> PacingNote {
        PacingNote::new(self.micros(), self.position(), self.peers.echo(peer, self.micros()))
    }

    /// Reads a note from `peer`, after the [`update`](Self::update) of the frame in which it came.
    ///
    /// One that is overtaken or makes no sense is ignored, and so is any peer past the 256th. Add
    /// none from a spectator, or the match slows down for it.
    pub fn add_note(&mut self, peer: PlayerId, note: &PacingNote) {
        self.peers.read(peer, note, self.here());
    }

    /// For how many ticks ahead to add local inputs. It moves by one tick at a time, and at most
    /// twice a second.
    pub fn input_delay(&self) -> u32 {
        self.delay.ticks()
    }

    /// The ticks for which a local player needs an input before the driver's next advance.
    ///
    /// That is usually one. It is none after a wait or when the delay shrinks, and more at the start
    /// or when it grows. Read the controls once for each, and keep a press until it has been read:
    /// then none is lost or doubled.
    pub fn input_ticks<B: Backend, I: Persist + Clone, E: Effect>(
        &self,
        driver: &Driver<B, I, E>,
        player: PlayerId,
    ) -> impl Iterator<Item = Tick> + use<B, I, E> {
        let lacks = |tick: &u64| driver.lacks_input(player, Tick(*tick));
        let ahead = driver.tick().0..(driver.tick() + self.input_delay().into()).next().0;
        let first = ahead.clone().find(lacks).unwrap_or(ahead.end);
        let end = (first..ahead.end).find(|tick| !lacks(tick)).unwrap_or(ahead.end);
        (first..end).map(Tick)
    }

    /// Figures for an overlay.
    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }

    /// Whether the options name an input delay.
    #[doc(hidden)]
    pub fn sets_input_delay(&self) -> bool {
        self.options.input_delay.is_some()
    }

    #[cfg(feature = "ggrs-0-13")]
    pub(super) fn report(&mut self, peer: PlayerId, lead: f64, round_trip: Duration) {
        self.peers.report(peer, lead, round_trip.as_micros() as f64, self.here());
    }

    /// Stretches a frame, to `most` at the longest, and books what that gains.
    fn stretch(&mut self, elapsed: Duration, most: Duration) -> Duration {
        let ahead = self.steered_ahead + self.peers.ahead_of_mean(self.gained);
        let (timestep, seconds) = (self.timestep.as_secs_f64(), elapsed.as_secs_f64());
        let added = correction(ahead * timestep, seconds, timestep, self.options.max_stretch);
        let change = Duration::from_secs_f64(added.abs());
        let stretched = if added < 0.0 { elapsed.saturating_sub(change) } else { elapsed + change };
        let stretched = stretched.min(most);

        let gained = (stretched.as_secs_f64() - seconds) / timestep;
        self.gained += gained;
        // It only ever shrinks: what is gained for the peers' sake is not to be undone.
        let steered = self.steered_ahead;
        self.steered_ahead = (steered + gained).clamp(steered.min(0.0), steered.max(0.0));
        stretched
    }

    fn here(&self) -> Here {
        Here {
            now: self.micros(),
            position: self.position(),
            timestep: self.timestep_micros(),
            gained: self.gained,
        }
    }

    /// Where this frame ends, whether or not its ticks have run yet.
    fn position(&self) -> Position {
        Position {
            tick: self.tick + self.due,
            fraction: self.carry.div_duration_f64(self.timestep),
        }
    }

    fn micros(&self) -> u64 {
        self.now.as_micros().try_into().unwrap_or(u64::MAX)
    }

    fn timestep_micros(&self) -> f64 {
        self.timestep.as_secs_f64() * 1e6
    }
}
