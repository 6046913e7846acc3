//! The inputs of one client, until their ticks come.

use std::collections::BTreeMap;

use tickback_core::Tick;

use crate::player::PlayerId;
use crate::prediction::limits::INPUT_LEAD;
use crate::prediction::packets::Sight;
use crate::rollback::{Guess, Predictor};

/// After so many ticks of silence, a player stops doing what it last did.
const LONGEST_REPEAT: u64 = 30;

pub(super) fn repeat_for_a_while<I: Clone>(guess: Guess<'_, I>) -> Option<I> {
    guess.last.filter(|_| guess.age <= Some(LONGEST_REPEAT)).cloned()
}

pub(super) struct InputQueue<I> {
    waiting: BTreeMap<Tick, (Option<I>, Option<Sight>)>,
    /// The newest whose tick has come.
    last: Option<(Tick, Option<I>, Option<Sight>)>,
}

impl<I> Default for InputQueue<I> {
    fn default() -> Self {
        Self { waiting: BTreeMap::new(), last: None }
    }
}

impl<I: Clone> InputQueue<I> {
    /// The first input for a tick stands. A late one serves only for guessing.
    pub fn add(&mut self, now: Tick, tick: Tick, input: Option<I>, sight: Option<Sight>) {
        if tick < now {
            if self.last.as_ref().is_none_or(|(last, ..)| *last < tick) {
                self.last = Some((tick, input, sight));
            }
        } else if tick <= now + INPUT_LEAD {
            self.waiting.entry(tick).or_insert((input, sight));
        }
    }

    pub fn take(
        &mut self,
        player: PlayerId,
        tick: Tick,
        predictor: &Predictor<I>,
    ) -> (Option<I>, Option<Sight>) {
        if let Some((input, sight)) = self.waiting.remove(&tick) {
            self.last = Some((tick, input.clone(), sight));
            return (input, sight);
        }
        let Some((since, last, sight)) = &self.last else { return (None, None) };
        let age = Some(tick.since(*since));
        (predictor(Guess { player, tick, last: last.as_ref(), age }), *sight)
    }
}
