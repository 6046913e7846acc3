//! What one call of a driver did.

use std::fmt;

use tickback_core::backend::Backend;
use tickback_core::{EntityChange, Snapshot, StateHash, Tick};

use super::timeline::Timeline;
use super::{Desync, EffectEvent, EffectStatus, HashReport, Inputs};

/// The news since the driver's last report. It borrows the driver, so reading it allocates nothing.
///
/// ```
/// # use tickback::prelude::*;
/// # let mut store = Store::new(Schema::builder().build()?, WorldId(1));
/// # let mut world = hecs::World::new();
/// # use tickback::rollback::{Driver, PlayerId, RollbackOptions};
/// # let mut driver = Driver::<_, u8>::new(&mut store, &mut world, RollbackOptions::default())?;
/// # let player = PlayerId(0);
/// # driver.join(player, Tick(0))?;
/// # let step = |_: &mut Store, _: &mut hecs::World, _: &mut tickback::rollback::Step<u8>| {};
/// driver.advance(&mut store, &mut world, step)?;
/// driver.add_input(player, Tick(0), Some(7))?;
///
/// // The late input makes tick 0 run again and become final. Tick 1 runs on a guess.
/// let advance = driver.advance(&mut store, &mut world, step)?;
/// assert_eq!(advance.rolled_back_to(), Some(Tick(0)));
/// assert!(advance.confirmed().map(|confirmed| confirmed.tick()).eq([Tick(0)]));
/// assert_eq!((advance.confirmed_tick(), advance.tick()), (Tick(1), Tick(2)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Advance<'a, B: Backend, I, E = ()> {
    pub(super) timeline: &'a Timeline<B, I, E>,
}

impl<'a, B: Backend, I, E> Advance<'a, B, I, E> {
    /// The tick that the world is now at: the next to run.
    pub fn tick(&self) -> Tick {
        self.timeline.now
    }

    /// The first tick that is not final.
    pub fn confirmed_tick(&self) -> Tick {
        self.timeline.confirmed
    }

    /// Whether no new tick could run, because inputs are missing for a whole window. Try again next frame.
    pub fn is_waiting(&self) -> bool {
        self.timeline.reported.is_waiting
    }

    /// How many ticks ran for the first time. Only a ggrs spectator that catches up runs several.
    pub fn new_ticks(&self) -> u64 {
        self.timeline.reported.new_ticks
    }

    /// The tick that was restored, if there was a rollback.
    pub fn rolled_back_to(&self) -> Option<Tick> {
        self.timeline.reported.rolled_back_to
    }

    /// Whether an authority's snapshot or a restart has replaced the state, so that the ticks
    /// confirmed from here on need not follow from those before.
    pub fn has_recovered(&self) -> bool {
        self.timeline.reported.has_recovered
    }

    /// Whether the match goes on from a tick before some that were reported as final.
    #[doc(hidden)]
    pub fn revises_final_ticks(&self) -> bool {
        self.timeline.reported.revises_final_ticks
    }

    /// The state at the confirmed tick, unless ggrs's sparse saving left it out.
    #[doc(hidden)]
    pub fn confirmed_state(&self) -> Option<&'a Snapshot> {
        self.timeline.arena.get(self.timeline.confirmed).ok()
    }

    /// How many ticks ran again.
    pub fn resimulated_ticks(&self) -> u64 {
        self.timeline.reported.resimulated_ticks
    }

    /// Cancellations, then deliveries, then confirmations. The last two are in the order of emission.
    pub fn effects(&self) -> &'a [EffectEvent<E>] {
        &self.timeline.ledger.events
    }

    /// The effects to play now: those of [`effects`](Self::effects) that are delivered.
    pub fn delivered(&self) -> impl Iterator<Item = &'a E> + use<'a, B, I, E> {
        let events = self.effects().iter();
        events.filter(|event| event.status == EffectStatus::Delivered).map(|event| &event.effect)
    }

    /// The net change of the persistent entities, in id order. The first report lists them all.
    pub fn entities(&self) -> &'a [EntityChange<B::Entity>] {
        self.timeline.watch.changes()
    }

    /// The ticks that have become final, oldest first. Each is handed out once, so a recorder can
    /// take them from here. A recovery leaves out the ticks that it skips.
    pub fn confirmed(&self) -> impl Iterator<Item = ConfirmedTick<'a, I>> + use<'a, B, I, E> {
        let (timeline, ticks) = (self.timeline, &self.timeline.reported.confirmed);
        (ticks.start.0..ticks.end.0).map(Tick).map(move |tick| ConfirmedTick {
            tick,
            inputs: timeline.used_inputs(tick),
            snapshot: timeline.arena.get(tick).ok(),
        })
    }

    /// The hashes to send to the other peers.
    pub fn hash_reports(&self) -> &'a [HashReport] {
        &self.timeline.hashes.new_reports
    }

    /// The peers' hashes that turned out to differ from this peer's.
    pub fn desyncs(&self) -> &'a [Desync] {
        &self.timeline.hashes.new_desyncs
    }
}

impl<B: Backend, I, E: fmt::Debug> fmt::Debug for Advance<'_, B, I, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Advance")
            .field("tick", &self.tick())
            .field("progress", &self.timeline.reported)
            .field("effects", &self.effects())
            .field("entities", &self.entities())
            .field("desyncs", &self.desyncs())
            .finish_non_exhaustive()
    }
}

/// A tick that no input can change any more.
#[derive(Debug)]
pub struct ConfirmedTick<'a, I> {
    tick: Tick,
    inputs: &'a Inputs<I>,
    snapshot: Option<&'a Snapshot>,
}

impl<'a, I> ConfirmedTick<'a, I> {
    /// Its number.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The inputs of its step.
    pub fn inputs(&self) -> &'a Inputs<I> {
        self.inputs
    }

    /// The state before its step. It is `None` only for a tick that ggrs's sparse saving left out.
    pub fn snapshot(&self) -> Option<&'a Snapshot> {
        self.snapshot
    }

    /// The state hash of the [`snapshot`](Self::snapshot), computed by this call.
    pub fn state_hash(&self) -> Option<StateHash> {
        self.snapshot.map(Snapshot::state_hash)
    }
}
