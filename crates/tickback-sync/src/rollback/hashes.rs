//! Keeps the hashes and snapshots of compared ticks, and compares them with the peers'.

use std::collections::VecDeque;

use tickback_core::{Arena, StateHash, Tick};

use super::{Desync, HashError, HashReport, PlayerId};

pub(super) const KEPT_HASHES: usize = 256;
const MAX_WAITING: usize = 4096;
const USUAL_WAITING: usize = 256;

type Remote = (PlayerId, HashReport);

pub(super) struct HashCheck {
    pub interval: u64,
    /// The first tick that may be hashed next.
    next: Tick,
    local: VecDeque<HashReport>,
    retained: Option<Arena>,
    waiting: Vec<Remote>,
    /// The last few mismatches, so that a duplicated packet raises no second alarm.
    reported: VecDeque<Remote>,
    pub compared: u64,
    pub new_reports: Vec<HashReport>,
    pub new_desyncs: Vec<Desync>,
}

impl HashCheck {
    pub fn new(interval: u64, retained: Option<Arena>, most_at_once: usize) -> Self {
        Self {
            interval,
            next: Tick(0),
            local: VecDeque::with_capacity(KEPT_HASHES),
            retained,
            waiting: Vec::with_capacity(USUAL_WAITING),
            reported: VecDeque::new(),
            compared: 0,
            new_reports: Vec::with_capacity(most_at_once),
            new_desyncs: Vec::new(),
        }
    }

    /// Forgets everything, and goes on with the first tick from `tick` that lies a whole number of
    /// intervals after `origin`.
    pub fn reset(&mut self, origin: Tick, tick: Tick) {
        self.local.clear();
        self.retained.iter_mut().for_each(Arena::clear);
        self.reported.clear();
        let ticks = tick.since(origin).checked_next_multiple_of(self.interval);
        self.next = origin + ticks.unwrap_or(u64::MAX);
    }

    pub fn forget_waiting(&mut self) {
        self.waiting.clear();
    }

    pub fn add_remote(&mut self, peer: PlayerId, report: HashReport) -> Result<(), HashError> {
        let tick = report.tick;
        if report.version != StateHash::VERSION {
            return Err(HashError::Version {
                found: report.version,
                supported: StateHash::VERSION,
            });
        }
        if self.interval == 0 {
            return Err(HashError::OffInterval { tick, interval: 0 });
        }
        if tick < self.next && self.local_hash(tick).is_none() {
            return Err(HashError::NotHeld { tick });
        }
        if !self.waiting.contains(&(peer, report)) {
            if self.waiting.len() == MAX_WAITING {
                return Err(HashError::TooManyWaiting { limit: MAX_WAITING });
            }
            self.waiting.push((peer, report));
        }
        Ok(())
    }

    /// Hashes the final ticks that are due, and compares those that peers have sent.
    pub fn publish(&mut self, arena: &Arena, confirmed: Tick) {
        self.new_reports.clear();
        self.new_desyncs.clear();
        if self.interval == 0 {
            return;
        }
        // When every tick is captured these are the multiples of the interval. Under sparse saving
        // they are the ticks that ggrs picks.
        for (tick, snapshot) in arena.iter().take_while(|(tick, _)| *tick <= confirmed) {
            if tick >= self.next {
                self.next = tick + self.interval;
                let report = HashReport::new(tick, snapshot.state_hash());
                push_bounded(&mut self.local, report);
                self.new_reports.push(report);
                if let Some(retained) = &mut self.retained {
                    // Its slots grow as far as the arena's. Without the snapshot, the hash still counts.
                    let _ = retained.insert(tick, snapshot);
                }
            }
        }
        let mut waiting = std::mem::take(&mut self.waiting);
        let next = self.next;
        for (peer, report) in waiting.extract_if(.., |(_, report)| report.tick < next) {
            self.compare(peer, report);
        }
        self.waiting = waiting;
    }

    fn compare(&mut self, peer: PlayerId, remote: HashReport) {
        let Some(local_hash) = self.local_hash(remote.tick) else { return };
        self.compared += 1;
        if local_hash != remote.hash && !self.reported.contains(&(peer, remote)) {
            push_bounded(&mut self.reported, (peer, remote));
            self.new_desyncs.push(self.desync(peer, remote, local_hash));
        }
    }

    pub fn desync(&self, peer: PlayerId, remote: HashReport, local_hash: StateHash) -> Desync {
        let snapshot = self.retained.as_ref().and_then(|retained| retained.get(remote.tick).ok());
        let (tick, remote_hash) = (remote.tick, remote.hash);
        Desync { tick, peer, local_hash, remote_hash, snapshot: snapshot.cloned() }
    }

    pub fn retained(&self) -> Option<&Arena> {
        self.retained.as_ref()
    }

    fn local_hash(&self, tick: Tick) -> Option<StateHash> {
        self.local.iter().rfind(|report| report.tick == tick).map(|report| report.hash)
    }
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() == KEPT_HASHES {
        queue.pop_front();
    }
    queue.push_back(item);
}
