//! Playing a log by the clock: at any speed, in either direction, and between its ticks.

use std::time::Duration;

use tickback_core::backend::Backend;
use tickback_core::{RestoreOptions, Store, Tick};
use tickback_sync::presentation::Cue;

use crate::{Player, Position, Replayer, SeekError, Standing};

/// Further ahead than this, a seek is likely to be quicker than playing every tick.
const MOST_STEPS: u64 = 64;

/// The moment that a viewer is watching, and how fast it moves. It has no clock of its own.
///
/// It keeps the world at the first tick that is not before that moment, and gives
/// [`Cue`]s with which a presenter draws the moment itself.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// # let options = tickback::replay::RecordOptions::new("my game 1.0");
/// # let mut recorder = tickback::replay::Recorder::in_memory(&store, options)?;
/// # for tick in 0..100 {
/// #     store.insert_resource(Score(tick))?;
/// #     recorder.record_outcome(Tick(tick), &mut store, &world)?;
/// # }
/// # let log = recorder.finish()?;
/// use std::time::Duration;
/// use tickback::replay::{PlayOptions, Playback, Player};
///
/// // In this log, the score at each tick is the tick's number.
/// let timestep = Duration::from_secs(1) / 60;
/// let mut player = Player::new(&log, &store, PlayOptions::new("my game 1.0"))?;
/// let mut playback = Playback::new(timestep);
/// playback.seek(Tick(50));
/// playback.set_speed(-2.0);
/// for score in [50, 48, 46] {
///     playback.update(&mut player, &mut store, &mut world, timestep, |_store, _world, _cue| {
///         // Pass these to each presenter's `follow`.
///     })?;
///     assert_eq!(store.resource::<Score>()?.0, score);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Playback {
    timestep: Duration,
    speed: f32,
    tick: Tick,
    /// How far the moment is before `tick`, from 0 to under 1.
    short: f64,
    /// The moment was set by a seek, and is yet to be shown.
    is_sought: bool,
    shown: Shown,
}

/// What the presenters have been told.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Shown {
    Nothing,
    /// The world is here, and they have only this tick.
    One(Position),
    /// They have the tick before as well.
    Two(Position),
    /// The world could not be taken to this tick.
    Failed(Tick),
}

impl Playback {
    /// Plays from the start of a log whose ticks are `timestep` long, at the speed of the game.
    pub fn new(timestep: Duration) -> Self {
        let (tick, shown) = (Tick(0), Shown::Nothing);
        Self { timestep, speed: 1.0, tick, short: 0.0, is_sought: true, shown }
    }

    /// How many times faster than the game it plays.
    pub fn speed(&self) -> f32 {
        self.speed
    }

    /// Sets the speed. 0 pauses, as does NaN, and a negative one plays in reverse.
    pub fn set_speed(&mut self, speed: f32) {
        self.speed = if speed.is_nan() { 0.0 } else { speed };
    }

    /// The tick at which an update leaves the world. The moment is that, or less than a tick before.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// Has the next update show exactly `tick`, or the nearest that the log holds.
    pub fn seek(&mut self, tick: Tick) {
        (self.tick, self.short, self.is_sought, self.shown) = (tick, 0.0, true, Shown::Nothing);
    }

    /// Moves the moment on by `elapsed`, takes the world there, and passes what it did to `follow`.
    /// At either end of the log it stays, and it goes on when the log grows.
    ///
    /// # Errors
    /// If the player fails. Playback is then paused, until it is given a speed or a seek.
    pub fn update<B: Backend, R: Replayer<B>>(
        &mut self,
        player: &mut Player<R>,
        store: &mut Store<B>,
        world: &mut B::World,
        elapsed: Duration,
        mut follow: impl FnMut(&Store<B>, &mut B::World, Cue),
    ) -> Result<(), SeekError> {
        let Some((start, end)) = player.log().start().zip(player.log().end()) else {
            return Ok(());
        };
        if !std::mem::take(&mut self.is_sought) {
            self.pass(elapsed);
        }
        if self.tick <= start.tick() || self.tick > end.tick() {
            (self.tick, self.short) = (self.tick.max(start.tick()).min(end.tick()), 0.0);
        }
        if self.shown == Shown::Failed(self.tick) {
            return Ok(());
        }
        if let Err(error) = self.go(player, store, world, &mut follow) {
            (self.speed, self.shown) = (0.0, Shown::Failed(self.tick));
            if error.standing != Standing::Unchanged {
                follow(store, world, Cue::Jumped);
            }
            return Err(error);
        }
        follow(store, world, Cue::Draw((1.0 - self.short) as f32));
        Ok(())
    }

    pub(crate) fn forget_world(&mut self) {
        if !matches!(self.shown, Shown::Failed(_)) {
            self.shown = Shown::Nothing;
        }
    }

    fn pass(&mut self, elapsed: Duration) {
        let ticks = elapsed.div_duration_f64(self.timestep) * f64::from(self.speed);
        if ticks.is_nan() {
            return;
        }
        let ahead = ticks.clamp(i64::MIN as f64, i64::MAX as f64) - self.short;
        self.tick = Tick(self.tick.0.saturating_add_signed(ahead.ceil() as i64));
        self.short = ahead.ceil() - ahead;
    }

    fn go<B: Backend, R: Replayer<B>>(
        &mut self,
        player: &mut Player<R>,
        store: &mut Store<B>,
        world: &mut B::World,
        follow: &mut impl FnMut(&Store<B>, &mut B::World, Cue),
    ) -> Result<(), SeekError> {
        let first_needed = self.tick.saturating_sub(u64::from(self.short > 0.0));
        let usable = match self.shown {
            Shown::Two(at) if at.tick() <= self.tick => Some(at),
            Shown::One(at) if at.tick() <= first_needed => Some(at),
            _ => None,
        };
        // Something else may have moved the player.
        let usable = usable.filter(|at| player.position() == Some(*at));
        let mut at = match usable.filter(|at| self.tick.since(at.tick()) <= MOST_STEPS) {
            Some(at) => at,
            None => {
                let at = player.seek(store, world, first_needed, RestoreOptions::default())?;
                self.shown = Shown::One(at);
                follow(store, world, Cue::Jumped);
                at
            }
        };
        while at.tick() < self.tick {
            let Some(next) = player.advance(store, world)? else { break };
            self.shown = Shown::Two(next);
            follow(store, world, Cue::Stepped(at.tick()));
            at = next;
        }
        Ok(())
    }
}
