//! The regions that a client wants checked or repaired.

use std::collections::{BTreeSet, VecDeque};

use crate::editing::message::Request;

pub(super) struct Requests<K> {
    /// In the order of asking, since a game asks for what is nearest first.
    unchecked: VecDeque<K>,
    is_unchecked: BTreeSet<K>,
    broken: BTreeSet<K>,
    in_flight: VecDeque<Request<K>>,
}

impl<K: Copy + Ord> Requests<K> {
    pub fn new() -> Self {
        let (unchecked, is_unchecked, broken, in_flight) = Default::default();
        Self { unchecked, is_unchecked, broken, in_flight }
    }

    pub fn is_empty(&self) -> bool {
        self.unchecked.is_empty() && self.broken.is_empty() && self.in_flight.is_empty()
    }

    pub fn has_room_for(&self, region: K, limit: usize) -> bool {
        self.unchecked.len() < limit || self.is_unchecked.contains(&region)
    }

    pub fn check(&mut self, region: K) {
        if self.is_unchecked.insert(region) {
            self.unchecked.push_back(region);
        }
    }

    fn repairs(&self) -> impl Iterator<Item = &[K]> {
        self.in_flight.iter().filter(|request| request.is_repair).map(|request| &*request.regions)
    }

    /// Asks for a repair of `region`, unless one is coming, and says whether it did.
    ///
    /// An edit can carry a fault from one of its regions to another. Repaired one at a time, the two
    /// would infect each other for as long as such edits go on. So what is being repaired of the
    /// edit's `neighbours` is asked for again, to arrive together with this one.
    pub fn repair(&mut self, region: K, neighbours: &[K]) -> bool {
        if self.broken.contains(&region) || self.repairs().any(|group| group.contains(&region)) {
            return false;
        }
        let groups = self.repairs().filter(|group| neighbours.iter().any(|k| group.contains(k)));
        let entangled: Vec<_> = groups.flatten().copied().collect();
        self.broken.extend(entangled);
        self.broken.insert(region)
    }

    /// The next request that fits `limit` regions in flight. Repairs go first, and together.
    pub fn next(&mut self, limit: usize) -> Option<&Request<K>> {
        let room = limit.saturating_sub(self.in_flight.iter().map(|sent| sent.regions.len()).sum());
        let is_repair = !self.broken.is_empty();
        let count =
            if is_repair { self.broken.len().min(limit) } else { self.unchecked.len().min(room) };
        if count == 0 || count > room {
            return None;
        }
        let take = || match is_repair {
            true => self.broken.pop_first(),
            false => self.unchecked.pop_front().inspect(|next| _ = self.is_unchecked.remove(next)),
        };
        let regions = std::iter::from_fn(take).take(count).collect();
        self.in_flight.push_back(Request { is_repair, regions });
        self.in_flight.back()
    }

    pub fn oldest(&self) -> Option<&Request<K>> {
        self.in_flight.front()
    }

    pub fn finish_oldest(&mut self) {
        self.in_flight.pop_front();
    }

    /// The answers were lost with a connection.
    pub fn ask_again(&mut self) {
        for request in std::mem::take(&mut self.in_flight) {
            match request.is_repair {
                true => self.broken.extend(request.regions),
                false => request.regions.into_iter().for_each(|region| self.check(region)),
            }
        }
    }
}
