//! Turning time back, as a move in the game.
//!
//! Ticks go on counting up. The tape holds the state before each, and each state names the tick that
//! it came from. So a step that rewinds restores from the tape, and is predicted and rolled back like
//! any other. The tape needs no saving, since a resimulation writes it anew from where it starts.

use hecs::World;
use tickback::prelude::*;
use tickback::rollback::Step;

use super::play::play;
use super::{Event, Input, Rewind, Side};
use crate::Error;

/// How old a state may be. It is a rule, since what a tape still holds differs between peers.
const REACH: u64 = 600;
/// How many ticks of play one tick of rewinding undoes.
const SPEED: usize = 2;
const COST: u32 = 10;

/// The recent past.
#[derive(Debug)]
pub struct Tape(Arena);

impl Tape {
    /// A tape for a driver that rolls back by `window` ticks at most.
    pub fn new(store: &Store, world: &World, window: u32) -> Self {
        let bound = store.size_bound(world).with_spare_entities(4);
        Self(Arena::new(REACH as usize + window as usize + 1, bound))
    }

    /// The game's step function.
    ///
    /// # Errors
    /// If the world is not one of this game.
    pub fn step(
        &mut self,
        store: &mut Store,
        world: &mut World,
        step: &mut Step<Input, Event>,
    ) -> Result<(), Error> {
        let tick = step.tick();
        self.0.capture(tick, store, world)?;
        let mut rewind = *store.resource::<Rewind>()?;
        let holds =
            Side::BOTH.map(|side| step.inputs().get(side.player()).is_some_and(|it| it.rewind));
        let past = self.past(rewind.came_from, tick)?;
        let may_rewind = |side: &Side| holds[side.index()] && rewind.charge[side.index()] >= COST;
        rewind.by = Side::BOTH.into_iter().find(may_rewind).filter(|_| past.is_some());

        if let Some((side, past)) = rewind.by.zip(past) {
            store.restore(world, past, TransientPolicy::Keep)?;
            rewind.came_from = store.resource::<Rewind>()?.came_from;
            rewind.charge[side.index()] -= COST;
        } else {
            play(store, world, step)?;
            rewind.came_from = Some(tick);
            // Or a key that stays down would make time stutter on each drop of charge.
            for (charge, holds) in rewind.charge.iter_mut().zip(holds) {
                *charge = (*charge + u32::from(!holds)).min(Rewind::FULL);
            }
        }
        // The charges are the one thing that does not go back.
        *store.resource_mut()? = rewind;
        Ok(())
    }

    fn past(&self, mut link: Option<Tick>, now: Tick) -> Result<Option<&Snapshot>, Error> {
        let mut past = None;
        for _ in 0..SPEED {
            let Some(tick) = link.filter(|tick| now.since(*tick) <= REACH) else { break };
            let state = past.insert(self.0.get(tick)?);
            link = state.resource::<Rewind>().and_then(|rewind| rewind.came_from);
        }
        Ok(past)
    }
}
