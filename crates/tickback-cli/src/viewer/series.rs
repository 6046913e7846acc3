//! One number over time.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tickback::Tick;

use super::query::Query;
use crate::error::Result;
use crate::source::{Moment, Source};
use crate::{fields, json};

/// Up to so many states are all charted. Reading on from one to the next is cheap.
const MAX_UNSAMPLED: u64 = 1000;
const SAMPLES: u64 = 240;
/// A long task is answered in parts, so that the page's other questions get a turn.
const TURN: Duration = Duration::from_millis(80);

/// The ticks whose states a file knows.
pub enum Known {
    /// All in its range, of which these checkpoints are the quickest to read.
    All(Vec<Tick>),
    Only(Vec<Tick>),
}

impl Known {
    pub fn of(source: &mut Source) -> Result<Self> {
        if source.needs_game() {
            return source.stored_ticks(&(Tick(0)..=Tick(u64::MAX))).map(Self::Only);
        }
        let checkpoints = source.log().map(|log| log.checkpoints()).unwrap_or_default();
        Ok(Self::All(checkpoints.into_iter().map(|position| position.tick()).collect()))
    }

    pub fn marks(&self) -> &[Tick] {
        let (Self::All(ticks) | Self::Only(ticks)) = self;
        ticks
    }
}

/// Evenly spread numbers below `count`, with both ends.
fn spread(count: u64) -> impl Iterator<Item = u64> {
    let taken = if count <= MAX_UNSAMPLED { count } else { SAMPLES + 1 };
    (0..taken).map(move |step| {
        (u128::from(step) * u128::from(count - 1) / u128::from((taken - 1).max(1))) as u64
    })
}

/// The ticks to chart between `from` and `to`, and how many states are known there.
pub fn samples(source: &Source, known: &Known, query: &Query) -> Value {
    let Ok(range) = source.overlap(&(query.tick("from")..=query.tick("to"))) else {
        return json!({ "ticks": [], "total": 0 });
    };
    let (first, last) = (*range.start(), *range.end());
    let marks: Vec<_> = known.marks().iter().copied().filter(|tick| range.contains(tick)).collect();
    let of_marks = spread(marks.len() as u64).map(|index| marks[index as usize]);
    let count = last.since(first).saturating_add(1);
    let (mut ticks, total): (Vec<_>, _) = match known {
        Known::Only(_) => (of_marks.collect(), marks.len() as u64),
        Known::All(_) if count > MAX_UNSAMPLED && marks.len() as u64 >= SAMPLES => {
            ([first].into_iter().chain(of_marks).chain([last]).collect(), count)
        }
        Known::All(_) => (spread(count).map(|offset| first + offset).collect(), count),
    };
    ticks.dedup();
    json!({ "ticks": ticks.into_iter().map(json::tick).collect::<Value>(), "total": total })
}

/// The number, or else `"absent"`, `"not finite"`, `"lost"` or `"unknown"`.
fn value_at(source: &mut Source, tick: Tick, query: &Query) -> Value {
    let snapshot = match source.state(&Moment::Tick(tick)) {
        Ok(state) if state.shortfall.is_none() => state.snapshot,
        Ok(_) => return json!("unknown"),
        Err(_) => return json!("lost"),
    };
    let values = match query.entity() {
        Some(id) => snapshot.find(id).map(fields::components),
        None => Some(fields::resources(snapshot)),
    };
    match values.and_then(|values| fields::number(fields::find(&values, query.text("path"))?)) {
        Some(number) if number.is_finite() => json!(number),
        Some(_) => json!("not finite"),
        None => json!("absent"),
    }
}

/// The values at as many of the `ticks` as a turn allows, and at one at least.
pub fn values(source: &mut Source, query: &Query) -> Value {
    let start = Instant::now();
    let ticks = query.text("ticks").split(',').enumerate();
    let ticks = ticks.take_while(|(index, _)| *index == 0 || start.elapsed() < TURN);
    ticks
        .map(|(_, tick)| {
            tick.parse().map_or(json!("unknown"), |tick| value_at(source, Tick(tick), query))
        })
        .collect()
}

/// Looks through every stored state for the number, from state `skip` on: `found` at a tick, or
/// else `done` of `total`.
pub fn scan(source: &mut Source, stored: &[Tick], query: &Query) -> Value {
    let start = Instant::now();
    for (index, tick) in stored.iter().enumerate().skip(query.number("skip")) {
        if value_at(source, *tick, query).is_number() {
            return json!({ "found": json::tick(*tick) });
        }
        if start.elapsed() > TURN {
            return json!({ "done": index + 1, "total": stored.len() });
        }
    }
    json!({ "done": stored.len(), "total": stored.len() })
}
