//! Where two files first differ.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::iter::Peekable;
use std::path::PathBuf;

use tickback::replay::{Log, Position, RecordKind, Records};
use tickback::{StateHash, Tick};

use crate::difference::Difference;
use crate::error::{About, Cause, Result};
use crate::source::{Moment, Source};

pub struct Comparison {
    /// How many pairs of states or recorded hashes were compared.
    pub compared: u64,
    pub parting: Option<Parting>,
    /// The first states that differ only outside the hash, which peers are free to do.
    pub unhashed: Option<Difference>,
}

impl Comparison {
    /// A difference outside the hash is where the files part only if there is no other.
    fn new(compared: u64, parting: Option<Parting>, unhashed: Option<Difference>) -> Self {
        let parting = parting.or_else(|| unhashed.clone().map(Parting::of_states));
        Self { compared, parting, unhashed }
    }

    /// Mentions the difference outside the hash, unless that is the parting itself.
    pub fn aside(&self) -> Option<String> {
        let is_news = self.parting.as_ref().is_some_and(|parting| !parting.is_unhashed());
        let unhashed = self.unhashed.as_ref().filter(|_| is_news)?;
        let (tick, change) = unhashed.tick.zip(unhashed.changes().next())?;
        Some(format!("outside the hash, they first differ at tick {tick}: {change}"))
    }
}

pub struct Parting {
    pub tick: Option<Tick>,
    pub reason: Reason,
    /// Of the first tick from the parting on at which both files store a state that differs.
    pub diff: Option<Difference>,
}

impl Parting {
    fn of_states(difference: Difference) -> Self {
        Self { tick: difference.tick, reason: Reason::State, diff: Some(difference) }
    }

    pub fn is_unhashed(&self) -> bool {
        self.diff.as_ref().is_some_and(|difference| !difference.is_hashed)
    }
}

#[derive(Clone, Copy)]
pub enum Reason {
    State,
    Hash(StateHash, StateHash),
    Inputs,
    Range([Option<(Tick, Tick)>; 2]),
}

impl Reason {
    pub fn name(self) -> &'static str {
        match self {
            Self::State => "state",
            Self::Hash(..) => "hash",
            Self::Inputs => "inputs",
            Self::Range(_) => "range",
        }
    }
}

impl fmt::Display for Parting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.reason {
            Reason::State if self.is_unhashed() => {
                f.write_str("no hashed difference, but the states differ outside the hash")?
            }
            Reason::State => f.write_str("the states differ")?,
            Reason::Hash(left, right) => {
                write!(f, "the recorded hashes differ ({left} -> {right})")?
            }
            Reason::Inputs => f.write_str("the inputs differ")?,
            Reason::Range(ranges) => {
                let [left, right] = ranges.map(|range| {
                    range.map_or("no ticks".into(), |(first, last)| {
                        format!("ticks {first} to {last}")
                    })
                });
                return write!(
                    f,
                    "no tick that both have differs in anything hashed, but one has {left} and the other {right}"
                );
            }
        }
        self.tick.map_or(Ok(()), |tick| write!(f, " at tick {tick}"))
    }
}

pub fn compare(
    [left, right]: [&mut Source; 2],
    progress: impl FnMut(u64, u64),
) -> Result<Comparison> {
    let (moment, tick) = match (left.log().cloned(), right.log().cloned()) {
        (Some(a), Some(b)) => return compare_replays([left, right], [a, b], progress),
        (None, None) => (
            Moment::End,
            left.ticks().filter(|_| left.ticks() == right.ticks()).map(|(tick, _)| tick),
        ),
        (is_replay, _) => {
            let (save, replay) =
                if is_replay.is_some() { (&*right, &mut *left) } else { (&*left, &mut *right) };
            let (tick, _) = save.ticks().ok_or(Cause::SaveWithoutTick).about(&save.path)?;
            if replay.state(&Moment::Tick(tick))?.shortfall.is_some() {
                return Err(Cause::NeedsGame(tick)).about(&replay.path);
            }
            (Moment::Tick(tick), Some(tick))
        }
    };
    let states = [left.state(&moment)?.snapshot, right.state(&moment)?.snapshot];
    Ok(match Difference::between(states, tick, true) {
        Some(found) if found.is_hashed => Comparison::new(1, Some(Parting::of_states(found)), None),
        unhashed => Comparison::new(1, None, unhashed),
    })
}

/// Only ticks with a record or a checkpoint are visited, so a long gap costs nothing.
fn compare_replays(
    [left, right]: [&mut Source; 2],
    logs: [Log; 2],
    mut progress: impl FnMut(u64, u64),
) -> Result<Comparison> {
    let ranges = [left.ticks(), right.ticks()];
    let overlap = ranges[0]
        .zip(ranges[1])
        .map(|(a, b)| (a.0.max(b.0), a.1.min(b.1)))
        .filter(|(first, last)| first <= last);
    let (mut compared, mut parting, mut unhashed) = (0, None::<Parting>, None);
    if let Some((first, last)) = overlap {
        let mut walks = [Walk::new(left, &logs[0], first), Walk::new(right, &logs[1], first)];
        let starts = logs.each_ref().map(Log::start);
        let has_whole_start =
            starts[0] == starts[1] || starts[0].max(starts[1]) == Some(Position::start_of(first));
        let mut next = Some(first);
        while let Some(tick) = next.filter(|tick| *tick <= last) {
            progress(tick.since(first), last.since(first));
            let [a, b] = [walks[0].take(tick)?, walks[1].take(tick)?];
            let mut part = |reason| {
                _ = parting.get_or_insert(Parting { tick: Some(tick), reason, diff: None })
            };
            if a.has_state && b.has_state {
                let (a, b) = (left.state(&Moment::Tick(tick))?, right.state(&Moment::Tick(tick))?);
                if a.shortfall.is_none() && b.shortfall.is_none() {
                    compared += 1;
                    let states = [a.snapshot, b.snapshot];
                    match Difference::between(states, Some(tick), unhashed.is_none()) {
                        Some(found) if found.is_hashed => {
                            part(Reason::State);
                            let parting =
                                parting.map(|parting| Parting { diff: Some(found), ..parting });
                            return Ok(Comparison::new(compared, parting, unhashed));
                        }
                        found => unhashed = unhashed.or(found),
                    }
                }
            }
            // Inputs are compared last, since a tick's state comes before its step.
            if let Some(((_, a), (_, b))) = a.hash.zip(b.hash).filter(|(a, b)| a.0 == b.0) {
                compared += 1;
                if a != b {
                    part(Reason::Hash(a, b));
                }
            }
            // The shorter file may start after some of its first tick's inputs, or end before its last's.
            if left.needs_game()
                && right.needs_game()
                && a.inputs != b.inputs
                && (tick > first || has_whole_start)
                && (tick < last || ranges[0] == ranges[1])
            {
                part(Reason::Inputs);
            }
            next = [walks[0].next_tick()?, walks[1].next_tick()?].into_iter().flatten().min();
        }
    }
    let by_range = || {
        let same_start = ranges[0].map(|range| range.0) == ranges[1].map(|range| range.0);
        let tick = overlap.filter(|_| same_start).map(|(_, last)| last.next()).or(ranges
            .into_iter()
            .flatten()
            .map(|range| range.0)
            .min());
        (ranges[0] != ranges[1]).then_some(Parting {
            tick,
            reason: Reason::Range(ranges),
            diff: None,
        })
    };
    Ok(Comparison::new(compared, parting.or_else(by_range), unhashed))
}

/// What a replay holds for one tick.
struct Held {
    has_state: bool,
    /// The first that was recorded.
    hash: Option<(Position, StateHash)>,
    /// A digest, since a tick can have any number of inputs.
    inputs: u64,
}

struct Walk {
    path: PathBuf,
    needs_game: bool,
    records: Peekable<Records>,
    checkpoints: Peekable<std::vec::IntoIter<Position>>,
}

impl Walk {
    fn new(source: &Source, log: &Log, first: Tick) -> Self {
        let (records, checkpoints) =
            (log.records_from(first).peekable(), log.checkpoints().into_iter().peekable());
        Self { path: source.path.clone(), needs_game: source.needs_game(), records, checkpoints }
    }

    fn next_record_tick(&mut self) -> Result<Option<Tick>> {
        self.records.next_if(std::result::Result::is_err).transpose().about(&self.path)?;
        Ok(self
            .records
            .peek()
            .and_then(|record| record.as_ref().ok())
            .map(|record| record.position.tick()))
    }

    fn next_tick(&mut self) -> Result<Option<Tick>> {
        Ok(self
            .next_record_tick()?
            .into_iter()
            .chain(self.checkpoints.peek().map(|position| position.tick()))
            .min())
    }

    fn take(&mut self, tick: Tick) -> Result<Held> {
        let (mut has_state, mut hash, mut inputs) = (!self.needs_game, None, DefaultHasher::new());
        while let Some(checkpoint) = self.checkpoints.next_if(|position| position.tick() <= tick) {
            has_state |= checkpoint.tick() == tick;
        }
        while self.next_record_tick()?.is_some_and(|next| next <= tick) {
            let Some(Ok(record)) = self.records.next() else { break };
            match record.kind {
                RecordKind::Outcome { .. } => has_state = true,
                RecordKind::Hash { hash: recorded, .. } => {
                    hash = hash.or(Some((record.position, recorded)))
                }
                RecordKind::Input { bytes, .. } => bytes.hash(&mut inputs),
                _ => {}
            }
        }
        Ok(Held { has_state, hash, inputs: inputs.finish() })
    }
}
