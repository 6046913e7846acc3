//! Telling new ticks from those that run again, and passing each to the tracks.

use std::fmt;
use std::time::Duration;

use tickback_core::__private::Blend;
use tickback_core::backend::Backend;
use tickback_core::{PersistentId, Store, Tick};

use super::cue::Cue;
use super::options::PresentOptions;
use super::sample::{NotSaved, Sample, Sampler};
use super::tracks::{Before, Tracks};

/// Works out what to draw of one saved component, as a `V` for each entity that has it.
///
/// Call [`after_step`](Self::after_step) whenever a tick has run, for the first time or again, and
/// [`update`](Self::update) once a frame. It tells a rollback by the ticks' numbers, so it works
/// under any loop.
///
/// ```
/// use std::time::Duration;
/// use tickback::prelude::*;
/// use tickback::presentation::{PresentOptions, Presenter};
///
/// #[derive(Persist)]
/// struct Ship { x: f32 }
///
/// let mut store = Store::new(Schema::builder().component::<Ship>().build()?, WorldId(1));
/// let mut world = hecs::World::new();
/// let ship = store.spawn(&mut world, (Ship { x: 0.0 },));
/// let options = PresentOptions::default().with_teleport_distance(50.0);
/// let mut places = Presenter::new(&store, |ship: &Ship| ship.x, options)?;
/// places.snap(&store, &world);
///
/// // A step. Under a driver, end the step function with the same call.
/// world.query_mut::<&mut Ship>().into_iter().for_each(|ship| ship.x += 8.0);
/// places.after_step(&store, &world, Tick(0));
///
/// // A frame that falls a quarter of the way through the tick.
/// places.update(0.25, Duration::from_millis(4));
/// assert_eq!(places.get(ship), Some(&2.0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Presenter<B: Backend, V> {
    sampler: Sampler<B, V>,
    /// The last that was taken. While the world is one tick short of the newest, it is of that tick.
    sample: Sample<V>,
    spare: Sample<V>,
    tracks: Tracks<V>,
    /// `None` while whichever tick comes next follows what is shown.
    ticks: Option<Ticks>,
    /// The ticks have jumped since the last frame, so there is none to compare a correction at.
    has_jumped: bool,
}

#[derive(Debug, Clone, Copy)]
struct Ticks {
    /// The later of the two that are drawn between.
    newest: Tick,
    /// Where the world stands. It is behind during a resimulation.
    world: Tick,
    /// A frame was drawn while the world was behind, so it is not catching up.
    is_abandoned: bool,
}

impl Ticks {
    fn at(tick: Tick) -> Self {
        Self { newest: tick, world: tick, is_abandoned: false }
    }
}

impl<B: Backend, V: Blend + Clone + PartialEq> Presenter<B, V> {
    /// A presenter of what `view` takes from the component `C`. It has no entities until a step or a
    /// [`snap`](Self::snap).
    ///
    /// # Errors
    /// If `C` is not a saved component of the store's schema.
    pub fn new<C: 'static>(
        store: &Store<B>,
        view: impl Fn(&C) -> V + Send + Sync + 'static,
        options: PresentOptions,
    ) -> Result<Self, NotSaved> {
        Ok(Self {
            sampler: Sampler::new(store.schema(), view)?,
            sample: Sample::with_capacity(options.capacity()),
            spare: Sample::with_capacity(options.capacity()),
            tracks: Tracks::new(options),
            ticks: None,
            has_jumped: false,
        })
    }

    /// Lets the game say that an entity was teleported, however near, by changing a number that
    /// `count` reads from any saved component. An entity without that component counts 0.
    ///
    /// Since the number is saved, rollbacks, replays and an authority's states all carry it. A
    /// correction that changes it snaps.
    ///
    /// # Errors
    /// If `C` is not a saved component of the store's schema.
    pub fn with_teleport_count<C: 'static>(
        mut self,
        count: impl Fn(&C) -> u32 + Send + Sync + 'static,
    ) -> Result<Self, NotSaved> {
        self.sampler.count_by(count)?;
        Ok(self)
    }

    /// Call it each time that the step of `tick` has run, in a resimulation too. Of a resimulation it
    /// reads only the last two ticks.
    pub fn after_step(&mut self, store: &Store<B>, world: &B::World, tick: Tick) {
        let reached = tick.next();
        let follows = |ticks: Ticks| ticks.newest == tick && !ticks.is_abandoned;
        if self.ticks.is_none_or(follows) {
            self.sampler.take(store, world, &mut self.sample);
            self.tracks.advance(&self.sample);
            self.ticks = Some(Ticks::at(reached));
        } else {
            self.correct(store, world, reached, true);
        }
    }

    /// Call it when a state from elsewhere, such as a server's, has put the world at `tick`, before
    /// any resimulation. What that changes is a correction. A rollback to a state that this world
    /// has had needs no call.
    pub fn after_restore(&mut self, store: &Store<B>, world: &B::World, tick: Tick) {
        self.correct(store, world, tick, false);
    }

    /// Shows the world as it is, with nothing to blend or ease from. Call it at the start of a match,
    /// and after a load or a seek.
    pub fn snap(&mut self, store: &Store<B>, world: &B::World) {
        self.sampler.take(store, world, &mut self.sample);
        self.tracks.snap(&self.sample);
        (self.ticks, self.has_jumped) = (None, false);
    }

    /// Works out this frame's values, `fraction` of the way from the last tick but one to the last.
    /// `elapsed` is the time since the frame before.
    ///
    /// The fraction is kept between 0 and 1, and NaN is 1. It never goes back until a new tick has
    /// run, so the picture holds still while a driver waits.
    pub fn update(&mut self, fraction: f32, elapsed: Duration) {
        let fraction = bounded(fraction).max(self.tracks.fraction());
        if let Some(ticks) = &mut self.ticks {
            ticks.is_abandoned = ticks.world < ticks.newest;
        }
        if std::mem::take(&mut self.has_jumped) {
            self.tracks.ease_from_drawn(fraction);
        }
        self.tracks.draw(fraction, elapsed);
    }

    /// Follows a replay's playback, in place of [`after_step`](Self::after_step) and
    /// [`update`](Self::update).
    pub fn follow(&mut self, store: &Store<B>, world: &B::World, cue: Cue) {
        match cue {
            Cue::Jumped => self.snap(store, world),
            Cue::Stepped(tick) => self.after_step(store, world, tick),
            Cue::Draw(fraction) => {
                self.tracks.drop_errors();
                self.tracks.draw(bounded(fraction), Duration::ZERO);
            }
        }
    }

    /// Shows whatever has changed outside any step as it is.
    #[doc(hidden)]
    pub fn after_edits(&mut self, store: &Store<B>, world: &B::World) {
        self.sampler.take(store, world, &mut self.sample);
        match self.ticks {
            Some(ticks) if ticks.world < ticks.newest => self.jump_to(ticks.world),
            _ => self.tracks.snap_changed(&self.sample),
        }
    }

    /// The world has come to `tick` otherwise than by the next new step.
    fn correct(&mut self, store: &Store<B>, world: &B::World, tick: Tick, has_stepped: bool) {
        let ticks = self.ticks.filter(|ticks| tick <= ticks.newest && !ticks.is_abandoned);
        let Some(ticks) = ticks else {
            self.sampler.take(store, world, &mut self.sample);
            return self.jump_to(tick);
        };
        if tick.next() == ticks.newest {
            self.sampler.take(store, world, &mut self.sample);
        } else if tick == ticks.newest {
            std::mem::swap(&mut self.sample, &mut self.spare);
            self.sampler.take(store, world, &mut self.sample);
            let before = match has_stepped {
                true if ticks.world.next() == tick => Before::Read(&self.spare),
                true => Before::Unchanged,
                false => Before::Unknown,
            };
            self.tracks.revise(&self.sample, &before);
        }
        self.ticks = Some(Ticks { world: tick, ..ticks });
    }

    fn jump_to(&mut self, tick: Tick) {
        self.tracks.relocate(&self.sample);
        (self.ticks, self.has_jumped) = (Some(Ticks::at(tick)), true);
    }
}

impl<B: Backend, V> Presenter<B, V> {
    /// What to draw for an entity, if it had the component at the last tick.
    pub fn get(&self, id: PersistentId) -> Option<&V> {
        self.tracks.get(id)
    }

    /// Replaces what is drawn, where `other` gives a value, until the next update.
    #[doc(hidden)]
    pub fn draw_instead(&mut self, other: impl Fn(PersistentId) -> Option<V>) {
        self.tracks.draw_instead(other);
    }

    /// What to draw for each entity that had the component at the last tick. The order is arbitrary,
    /// and changes when one vanishes.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (PersistentId, &V)> {
        self.tracks.ids().iter().copied().zip(self.tracks.drawn())
    }

    /// Whether corrections are eased, as they are at first.
    pub fn is_smoothing(&self) -> bool {
        self.tracks.is_smoothing()
    }

    /// Switches the easing of corrections on or off. Off, those under way end with the next update.
    /// Blending between ticks goes on either way.
    pub fn set_smoothing(&mut self, is_on: bool) {
        self.tracks.set_smoothing(is_on);
    }
}

impl<B: Backend, V> fmt::Debug for Presenter<B, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Presenter")
            .field("tick", &self.ticks.map(|ticks| ticks.newest))
            .field("entities", &self.tracks.ids().len())
            .field("is_smoothing", &self.is_smoothing())
            .finish_non_exhaustive()
    }
}

fn bounded(fraction: f32) -> f32 {
    if fraction.is_nan() { 1.0 } else { fraction.clamp(0.0, 1.0) }
}
