//! States kept in memory within a budget.

use tickback_core::__private::Footprint;
use tickback_core::{Snapshot, Tick};

use crate::Position;

/// Snapshots at an interval, thinned to a byte budget.
///
/// It works alone, and a [`Player`](crate::Player) that is given one keeps the states that it
/// computes from inputs. Past the budget it drops the checkpoint whose neighbours are closest, so
/// the rest stay evenly spread. The earliest is always kept.
///
/// Snapshots of a large world share what has not changed, if they are clones of an arena's or a
/// buffer's. Each then takes of the budget only what differs.
#[derive(Debug, Clone)]
pub struct Checkpoints {
    interval: u64,
    budget_bytes: usize,
    footprint: Footprint,
    held: Vec<(Position, Snapshot)>,
}

impl Checkpoints {
    /// An empty set that wants a checkpoint every `interval` ticks.
    pub fn new(interval: u64, budget_bytes: usize) -> Self {
        Self {
            interval: interval.max(1),
            budget_bytes,
            footprint: Footprint::default(),
            held: Vec::new(),
        }
    }

    /// Whether the nearest checkpoint in or before `tick` is a whole interval back.
    pub fn is_due(&self, tick: Tick) -> bool {
        self.nearest(Position::end_of(tick))
            .is_none_or(|(position, _)| tick.since(position.tick()) >= self.interval)
    }

    /// Keeps `snapshot` as the state at `position`, and thins.
    pub fn insert(&mut self, position: Position, snapshot: Snapshot) {
        self.footprint.add(&snapshot);
        let place = self.held.partition_point(|(other, _)| *other < position);
        if self.held.get(place).is_some_and(|(other, _)| *other == position) {
            self.remove(place);
        }
        self.held.insert(place, (position, snapshot));
        while self.byte_len() > self.budget_bytes
            && let Some(place) = least_missed(&self.held, |(position, _)| *position)
        {
            self.remove(place);
        }
    }

    /// The latest checkpoint at or before `position`.
    pub fn nearest(&self, position: Position) -> Option<(Position, &Snapshot)> {
        let earlier = self.held.partition_point(|(other, _)| *other <= position);
        self.held[..earlier].last().map(|(position, snapshot)| (*position, snapshot))
    }

    /// Drops the checkpoints from `position` on.
    pub fn truncate(&mut self, position: Position) {
        while self.held.last().is_some_and(|(other, _)| *other >= position) {
            self.remove(self.held.len() - 1);
        }
    }

    /// Where the checkpoints are, in order.
    pub fn positions(&self) -> impl ExactSizeIterator<Item = Position> {
        self.held.iter().map(|(position, _)| *position)
    }

    /// The size of all the snapshots. What they share counts once.
    pub fn byte_len(&self) -> usize {
        self.footprint.bytes()
    }

    fn remove(&mut self, place: usize) {
        self.footprint.remove(&self.held.remove(place).1);
    }
}

/// The checkpoint to drop next. Never the first, and the last only when no other is left.
pub(crate) fn least_missed<T>(held: &[T], position: impl Fn(&T) -> Position) -> Option<usize> {
    let last = held.len().checked_sub(1).filter(|last| *last > 0)?;
    let gap =
        |place: &usize| position(&held[place + 1]).tick().since(position(&held[place - 1]).tick());
    (1..last).min_by_key(gap).or(Some(last))
}
