//! Matches the effects that a client has predicted with those that its server reports.

use std::collections::VecDeque;

use tickback_core::Tick;

use crate::prediction::ServerEffect;
use crate::prediction::limits::EFFECTS;
use crate::rollback::{EffectEvent, EffectStatus};
use crate::view::Control;

/// Delivered, and not yet matched by the other end.
struct Played<E> {
    serial: u64,
    tick: Tick,
    effect: E,
    /// Its tick was undone, and has not emitted it again. It is not cancelled yet, since the server
    /// may still report it, and it would then play twice.
    is_undone: bool,
}

impl<E: ServerEffect> Played<E> {
    fn is(&self, tick: Tick, effect: &E) -> bool {
        self.tick.0.abs_diff(tick.0) <= u64::from(self.effect.tolerance_ticks())
            && self.effect.key() == effect.key()
    }

    fn is_over(&self, end: Tick) -> bool {
        self.tick + u64::from(self.effect.tolerance_ticks()) < end
    }

    fn cancelled(self) -> EffectEvent<E> {
        EffectEvent::new(self.serial, self.tick, EffectStatus::Cancelled, self.effect)
    }
}

pub(super) struct Effects<E> {
    played: Vec<Played<E>>,
    /// Those that the server reported first, while a step could still emit them.
    unforeseen: VecDeque<Played<E>>,
    /// The world is of an earlier tick than it is taken for, so its steps emit at the wrong ticks.
    pub is_out_of_time: bool,
    /// Of entities that are drawn in the past, until the picture gets there.
    early: VecDeque<(Tick, E)>,
    serials: u64,
    pub events: Vec<EffectEvent<E>>,
}

impl<E> Default for Effects<E> {
    fn default() -> Self {
        let (played, unforeseen, early, events) = Default::default();
        Self { played, unforeseen, is_out_of_time: false, early, serials: 0, events }
    }
}

impl<E: ServerEffect> Effects<E> {
    fn deliver(&mut self, tick: Tick, effect: &E) -> u64 {
        self.serials += 1;
        self.events.push(EffectEvent::new(
            self.serials,
            tick,
            EffectStatus::Delivered,
            effect.clone(),
        ));
        self.serials
    }

    fn confirm(&mut self, serial: Option<u64>, tick: Tick, effect: E) {
        let serial = serial.unwrap_or_else(|| self.deliver(tick, &effect));
        self.events.push(EffectEvent::new(serial, tick, EffectStatus::Confirmed, effect));
    }

    /// Pairing each key's effects in tick order makes as many pairs as can be made.
    fn earliest(&self, is_wanted: impl Fn(&Played<E>) -> bool) -> Option<usize> {
        let wanted = self.played.iter().enumerate().filter(|(_, played)| is_wanted(played));
        wanted.min_by_key(|(_, played)| played.tick).map(|(index, _)| index)
    }

    pub fn predict(&mut self, tick: Tick, effect: E, control: &Control) {
        let is_foreign = effect.subject().is_some_and(|id| !control.covers(id));
        if is_foreign || effect.waits_for_confirmation() || self.is_out_of_time {
            return;
        }
        let earlier = self.earliest(|played| played.is_undone && played.is(tick, &effect));
        let serial = match earlier {
            Some(index) => self.played.remove(index).serial,
            // If it is another after all, the server's report delivers it.
            None if self.unforeseen.iter().any(|it| it.is(tick, &effect)) => return,
            None => self.deliver(tick, &effect),
        };
        self.played.push(Played { serial, tick, effect, is_undone: false });
        if self.played.len() > EFFECTS {
            self.events.push(self.played.remove(0).cancelled());
        }
    }

    pub fn undo_from(&mut self, tick: Tick) {
        self.played.iter_mut().for_each(|played| played.is_undone |= played.tick >= tick);
    }

    /// Takes all that the server has emitted since the last call, and before `end`.
    pub fn settle(
        &mut self,
        reported: impl Iterator<Item = (Tick, E)>,
        end: Tick,
        control: &Control,
    ) {
        for (tick, effect) in reported {
            let played = self.earliest(|played| played.is(tick, &effect));
            let serial = played.map(|index| self.played.remove(index).serial);
            if serial.is_some() {
                self.confirm(serial, tick, effect);
            } else if effect.subject().is_none_or(|id| control.covers(id)) {
                let serial = self.deliver(tick, &effect);
                self.confirm(Some(serial), tick, effect.clone());
                self.unforeseen.push_back(Played { serial, tick, effect, is_undone: false });
            } else {
                self.early.push_back((tick, effect));
            }
        }
        self.events.extend(self.played.extract_if(.., |it| it.is_over(end)).map(Played::cancelled));
        self.unforeseen.retain(|it| !it.is_over(end));
        self.unforeseen.drain(..self.unforeseen.len().saturating_sub(EFFECTS));
    }

    /// The picture shows `shown`, and so what the ticks before it did.
    pub fn show(&mut self, shown: Tick) {
        while let Some((tick, _)) = self.early.front()
            && (*tick < shown || self.early.len() > EFFECTS)
            && let Some((tick, effect)) = self.early.pop_front()
        {
            self.confirm(None, tick, effect);
        }
    }

    /// The server will report no more of these ticks.
    pub fn end_session(&mut self) {
        self.events.extend(self.played.drain(..).map(Played::cancelled));
        self.unforeseen.clear();
        self.show(Tick(u64::MAX));
    }
}
