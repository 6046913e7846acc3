//! Matches the effects of resimulated ticks with those that were already delivered.

use std::cmp::Ordering;

use tickback_core::Tick;

use super::{Effect, EffectEvent, EffectId, EffectStatus};

struct Entry<E> {
    tick: Tick,
    effect: E,
    /// Set once it has been delivered.
    id: Option<EffectId>,
}

impl<E: Effect> Entry<E> {
    /// The last tick in which it could turn up again.
    fn last_chance(&self) -> Tick {
        self.tick + u64::from(self.effect.tolerance_ticks())
    }

    fn distance(&self, other: &Self) -> u64 {
        self.tick.0.abs_diff(other.tick.0)
    }

    fn can_become(&self, other: &Self) -> bool {
        self.distance(other) <= u64::from(self.effect.tolerance_ticks())
            && self.effect.key() == other.effect.key()
    }

    fn event(&self, status: EffectStatus) -> Option<EffectEvent<E>> {
        Some(EffectEvent { id: self.id?, status, tick: self.tick, effect: self.effect.clone() })
    }
}

/// It holds only the effects of ticks that are not final, and orphans for their tolerance.
pub(super) struct Ledger<E> {
    /// In the order of emission.
    open: Vec<Entry<E>>,
    /// Delivered in ticks that were undone, and not seen again yet.
    orphans: Vec<Entry<E>>,
    /// Positions in `open`, kept for the capacity.
    undelivered: Vec<usize>,
    next_id: u64,
    pub events: Vec<EffectEvent<E>>,
}

impl<E: Effect> Ledger<E> {
    pub fn new(capacity: usize) -> Self {
        Self {
            open: Vec::with_capacity(capacity),
            orphans: Vec::with_capacity(capacity),
            undelivered: Vec::with_capacity(capacity),
            next_id: 0,
            events: Vec::with_capacity(3 * capacity),
        }
    }

    pub fn record(&mut self, tick: Tick, effects: impl Iterator<Item = E>) {
        self.open.extend(effects.map(|effect| Entry { tick, effect, id: None }));
    }

    pub fn undo_from(&mut self, tick: Tick) {
        let kept = self.open.partition_point(|entry| entry.tick < tick);
        self.orphans.extend(self.open.drain(kept..).filter(|entry| entry.id.is_some()));
    }

    /// Undoes the ticks before `tick`, which will never run with their true inputs.
    pub fn undo_before(&mut self, tick: Tick) {
        let undone = self.open.partition_point(|entry| entry.tick < tick);
        self.orphans.extend(self.open.drain(..undone).filter(|entry| entry.id.is_some()));
    }

    /// Replaces the events with the news since the last call. `now` is the next tick to run, and
    /// `may_return` is false when a match has ended.
    pub fn publish(&mut self, now: Tick, confirmed: Tick, may_return: bool) {
        self.events.clear();
        if !self.orphans.is_empty() {
            self.adopt_orphans(now);
        }
        let is_over = |orphan: &mut Entry<E>| {
            orphan.id.is_none() || !may_return || orphan.last_chance() < now
        };
        let cancelled = self.orphans.extract_if(.., is_over);
        self.events.extend(cancelled.filter_map(|orphan| orphan.event(EffectStatus::Cancelled)));

        for entry in self.open.iter_mut().filter(|entry| entry.id.is_none()) {
            if entry.tick < confirmed || !entry.effect.waits_for_confirmation() {
                entry.id = Some(EffectId(self.next_id));
                self.next_id += 1;
                self.events.extend(entry.event(EffectStatus::Delivered));
            }
        }
        let finals = self.open.partition_point(|entry| entry.tick < confirmed);
        let finals = self.open.drain(..finals);
        self.events.extend(finals.filter_map(|entry| entry.event(EffectStatus::Confirmed)));
    }

    /// Hands orphans' ids to the undelivered effects that continue them.
    ///
    /// Pairing each key's effects in tick order makes as many pairs as can be made. A closer partner
    /// is preferred only where that costs no pair.
    fn adopt_orphans(&mut self, now: Tick) {
        let Self { open, orphans, undelivered, .. } = self;
        orphans.sort_unstable_by_key(|orphan| (orphan.effect.key(), orphan.tick, orphan.id));
        undelivered.clear();
        undelivered.extend((0..open.len()).filter(|index| {
            open[*index].id.is_none() && !open[*index].effect.waits_for_confirmation()
        }));
        undelivered.sort_unstable_by_key(|index| (open[*index].effect.key(), *index));

        let (mut old, mut new) = (0, 0);
        while old < orphans.len() && new < undelivered.len() {
            let (orphan, heir) = (&orphans[old], &open[undelivered[new]]);
            let next_orphan = orphans.get(old + 1);
            let next_heir = undelivered.get(new + 1).map(|index| &open[*index]);
            let next_two_pair = next_orphan.zip(next_heir).is_some_and(|(a, b)| a.can_become(b));
            let distance = orphan.distance(heir);
            let orphan_gives_way = |next: &Entry<E>| {
                next.can_become(heir) && next.distance(heir) < distance && next.last_chance() < now
            };
            let heir_gives_way =
                |next: &Entry<E>| orphan.can_become(next) && orphan.distance(next) < distance;
            let order = if !orphan.can_become(heir) {
                (orphan.effect.key(), orphan.tick).cmp(&(heir.effect.key(), heir.tick))
            } else if !next_two_pair && next_orphan.is_some_and(orphan_gives_way) {
                Ordering::Less
            } else if !next_two_pair && next_heir.is_some_and(heir_gives_way) {
                Ordering::Greater
            } else {
                open[undelivered[new]].id = orphans[old].id.take();
                Ordering::Equal
            };
            old += usize::from(order.is_le());
            new += usize::from(order.is_ge());
        }
    }
}
