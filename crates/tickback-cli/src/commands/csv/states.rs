//! The stored states in a range of ticks.

use std::ops::RangeInclusive;

use tickback::replay::ReadError;
use tickback::{Snapshot, Tick};

use crate::error::{About, Cause, Error, Result};
use crate::source::{Moment, Source};

pub struct States<'a> {
    pub source: &'a mut Source,
    /// Each with whether it gets rows. The others are read only to find what is lost.
    ticks: Vec<(Tick, bool)>,
}

impl<'a> States<'a> {
    pub fn new(source: &'a mut Source, wanted: &RangeInclusive<Tick>) -> Result<Self> {
        if source.log().is_none() && source.ticks().is_none() {
            let bound = [*wanted.start(), *wanted.end()]
                .into_iter()
                .find(|tick| !matches!(tick.0, 0 | u64::MAX));
            return match bound {
                Some(tick) => Err(Cause::SaveOfOtherTick(tick)).about(&source.path),
                None => Ok(Self { source, ticks: Vec::new() }),
            };
        }
        let range = source.overlap(wanted)?;
        let (first, last) = (*range.start(), *range.end());
        let stored = source.stored_ticks(&range)?;
        // Without inputs a state stands until the next, so the range has one from its start.
        let mut ticks = vec![(first, !source.needs_game()), (last, false)];
        // What is lost ends just before a stored state, or with the range.
        let ends = stored.iter().map(|tick| (tick.saturating_sub(1).max(first), false));
        ticks.extend(ends.chain(stored.iter().map(|tick| (*tick, true))));
        ticks.sort_by_key(|(tick, has_rows)| (*tick, !has_rows));
        ticks.dedup_by_key(|(tick, _)| *tick);
        Ok(Self { source, ticks })
    }

    /// Goes on while `visit` returns `true`. Returns the ticks that could not be read.
    pub fn visit(
        &mut self,
        mut progress: impl FnMut(u64, u64),
        mut visit: impl FnMut(Option<Tick>, &Snapshot) -> Result<bool>,
    ) -> Result<Vec<RangeInclusive<Tick>>> {
        let mut lost: Vec<RangeInclusive<Tick>> = Vec::new();
        if self.source.log().is_none() {
            let state = self.source.state(&Moment::End)?;
            return visit(state.tick, state.snapshot).map(|_| lost);
        }
        for (done, &(tick, has_rows)) in (0..).zip(&self.ticks) {
            progress(done, self.ticks.len() as u64);
            if lost.last().is_some_and(|lost| lost.contains(&tick)) {
                continue;
            }
            let span = match self.source.state(&Moment::Tick(tick)) {
                Ok(_) if !has_rows => continue,
                Ok(state) if state.shortfall.is_none() => {
                    match visit(Some(tick), state.snapshot)? {
                        true => continue,
                        false => break,
                    }
                }
                // The reader has fallen back from a damaged checkpoint.
                Ok(_) => None,
                Err(Error::File { cause: Cause::Replay(ReadError::Missing(span)), .. }) => {
                    Some(span)
                }
                Err(Error::File { cause: Cause::Replay(ReadError::Damaged(damage)), .. }) => {
                    damage.lost
                }
                Err(error) => return Err(error),
            };
            let (mut first, last) = span.map_or((tick, tick), RangeInclusive::into_inner);
            if let Some(earlier) = lost.pop_if(|earlier| first.saturating_sub(1) <= *earlier.end())
            {
                first = first.min(*earlier.start());
            }
            lost.push(first.min(tick)..=last.max(tick));
        }
        Ok(lost)
    }
}
