//! Things that a step causes outside the simulation.

use tickback_core::Tick;

/// A sound, a particle burst, an achievement: something a step causes that no restore can undo.
///
/// A step [emits](super::Step::emit) it every time its tick runs, and the game hears of it once,
/// through [`Advance::effects`](super::Advance::effects). A game without effects uses `()`.
///
/// ```
/// # use tickback::prelude::*;
/// # let mut store = Store::new(Schema::builder().build()?, WorldId(1));
/// # let mut world = hecs::World::new();
/// use tickback::rollback::{Driver, Effect, EffectStatus, PlayerId, RollbackOptions, Step};
///
/// #[derive(Clone)]
/// struct Shot { shooter: PlayerId, volume: f32 }
///
/// impl Effect for Shot {
///     type Key = PlayerId;
///     fn key(&self) -> PlayerId { self.shooter }
/// }
///
/// let ann = PlayerId(0);
/// let step = |_: &mut Store, _: &mut hecs::World, step: &mut Step<bool, Shot>| {
///     if step.inputs().get(ann) == Some(&true) {
///         step.emit(Shot { shooter: ann, volume: 0.8 });
///     }
/// };
/// let mut driver = Driver::new(&mut store, &mut world, RollbackOptions::default())?;
/// driver.join(ann, Tick(0))?;
/// driver.add_input(ann, Tick(0), Some(true))?;
/// driver.advance(&mut store, &mut world, step)?;
///
/// // The driver guesses that Ann fires again, and takes that shot back when she did not.
/// assert_eq!(driver.advance(&mut store, &mut world, step)?.delivered().count(), 1);
/// driver.add_input(ann, Tick(1), Some(false))?;
/// let advance = driver.settle(&mut store, &mut world, step)?;
/// assert_eq!(advance.effects()[0].status, EffectStatus::Cancelled);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Effect: Clone {
    /// What makes two effects the same one. Leave out details that a correction may nudge, such as
    /// a position or a volume.
    type Key: Ord;

    /// This effect's identity. Effects with equal keys are counted, never merged.
    fn key(&self) -> Self::Key;

    /// How many ticks a correction may move this effect for it to still be the same one. Give equal
    /// keys equal tolerances.
    fn tolerance_ticks(&self) -> u32 {
        0
    }

    /// Whether it cannot be taken back, and so is delivered only when its tick is final.
    fn waits_for_confirmation(&self) -> bool {
        false
    }
}

impl Effect for () {
    type Key = ();

    fn key(&self) {}
}

/// Links an effect's delivery to its cancellation or confirmation. One driver never reuses it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EffectId(pub(super) u64);

/// What has become of an effect. Each is `Delivered` once, and later `Cancelled` or `Confirmed` once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EffectStatus {
    /// Play it now.
    Delivered,
    /// It did not happen after all. Stop it, if it can be stopped.
    Cancelled,
    /// Its tick is final.
    Confirmed,
}

/// News of one effect.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct EffectEvent<E> {
    /// The same in all events of one effect.
    pub id: EffectId,
    /// What has become of it.
    pub status: EffectStatus,
    /// The tick that last emitted it.
    pub tick: Tick,
    /// The effect as it was last emitted.
    pub effect: E,
}

impl<E> EffectEvent<E> {
    #[doc(hidden)]
    pub fn new(serial: u64, tick: Tick, status: EffectStatus, effect: E) -> Self {
        Self { id: EffectId(serial), tick, status, effect }
    }
}
