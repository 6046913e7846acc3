//! A save or a replay, told apart by its first bytes.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use tickback::replay::{Log, Position, ReadError, Reader, RecordKind, Target};
use tickback::{SaveFile, SchemaInfo, Snapshot, Tick};

use crate::error::{About, Cause, Result};
use crate::input::Input;
use crate::terminal::key_bytes;

pub const NEEDS_GAME: &str =
    "This replay has inputs, so only the game can compute the states between those that it stores.";

pub struct Source {
    pub path: PathBuf,
    pub input: Input,
    pub contents: Contents,
}

#[allow(clippy::large_enum_variant, reason = "a command opens one file or two")]
pub enum Contents {
    Save(SaveFile),
    Replay(Box<Reader>),
}

pub enum Moment {
    End,
    Tick(Tick),
    Position(Position),
    Event(String),
}

pub struct State<'a> {
    pub snapshot: &'a Snapshot,
    /// The tick that `snapshot` is of, if that is known.
    pub tick: Option<Tick>,
    /// If `snapshot` is an earlier state than was asked for: where it is from, and what was asked for.
    pub shortfall: Option<(Position, Position)>,
}

fn read(input: &Input, path: &Path) -> std::result::Result<Contents, Cause> {
    match input.head()?.first_chunk() {
        Some(b"TICKSNAP" | b"TICKDLTA") => Err(Cause::Bare),
        Some(&SaveFile::MAGIC) => input.save().map(Contents::Save),
        // A replay that is cut short within its first bytes is still known as one.
        _ => match input.log(path) {
            Ok(log) => Ok(Contents::Replay(Box::new(Reader::new(&log)))),
            Err(ReadError::Foreign) => Err(Cause::Foreign),
            Err(error) => Err(error.into()),
        },
    }
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let input = Input::open(path).about(path)?;
        Ok(Self { path: path.into(), contents: read(&input, path).about(path)?, input })
    }

    pub fn log(&self) -> Option<&Log> {
        match &self.contents {
            Contents::Save(_) => None,
            Contents::Replay(reader) => Some(reader.log()),
        }
    }

    /// The first and the last tick, if it knows any.
    pub fn ticks(&self) -> Option<(Tick, Tick)> {
        match &self.contents {
            Contents::Save(save) => save.tick().zip(save.tick()),
            Contents::Replay(reader) => reader.log().first_tick().zip(reader.log().last_tick()),
        }
    }

    /// The part of `wanted` that it has.
    pub fn overlap(&self, wanted: &RangeInclusive<Tick>) -> Result<RangeInclusive<Tick>> {
        let (first, last) = self.ticks().ok_or(ReadError::NothingRecorded).about(&self.path)?;
        let shared = first.max(*wanted.start())..=last.min(*wanted.end());
        if shared.is_empty() {
            Err(Cause::OutsideTicks(first, last)).about(&self.path)
        } else {
            Ok(shared)
        }
    }

    pub fn schema(&self) -> &SchemaInfo {
        match &self.contents {
            Contents::Save(save) => save.snapshot().schema(),
            Contents::Replay(reader) => reader.log().header().schema(),
        }
    }

    /// Whether the state at `position` is the one that stands for its whole tick.
    pub fn is_state_of_tick(&mut self, position: Position) -> bool {
        let Contents::Replay(reader) = &mut self.contents else { return true };
        reader.resolve(position.tick()).is_ok_and(|of_tick| of_tick == position)
    }

    /// Those of `ticks` for which a replay stores a state. Damage can still keep one from being read.
    pub fn stored_ticks(&mut self, ticks: &RangeInclusive<Tick>) -> Result<Vec<Tick>> {
        let Some(log) = self.log().cloned() else { return Ok(Vec::new()) };
        let mut stored: Vec<_> = (log.checkpoints().into_iter())
            .filter(|at| ticks.contains(&at.tick()))
            .filter(|at| at.sequence() == 0 || self.is_state_of_tick(*at))
            .map(Position::tick)
            .collect();
        for record in
            log.has_outcomes().then(|| log.records_from(*ticks.start())).into_iter().flatten()
        {
            match record {
                Ok(record) if record.position.tick() > *ticks.end() => break,
                Ok(record) if matches!(record.kind, RecordKind::Outcome { .. }) => {
                    stored.push(record.position.tick())
                }
                Ok(_) | Err(ReadError::Damaged(_)) => {}
                Err(error) => return Err(error).about(&self.path),
            }
        }
        stored.sort();
        stored.dedup();
        Ok(stored)
    }

    pub fn needs_game(&self) -> bool {
        self.log().is_some_and(|log| log.header().input_fingerprint().is_some())
    }

    pub fn state(&mut self, moment: &Moment) -> Result<State<'_>> {
        self.contents.state(moment).about(&self.path)
    }
}

impl Contents {
    fn state(&mut self, moment: &Moment) -> std::result::Result<State<'_>, Cause> {
        match (self, moment) {
            (Self::Save(_), Moment::Event(_) | Moment::Position(_)) => Err(Cause::SaveHasNoEvents),
            (Self::Save(save), Moment::Tick(tick)) if save.tick() != Some(*tick) => {
                Err(Cause::SaveOfOtherTick(*tick))
            }
            (Self::Save(save), _) => {
                Ok(State { snapshot: save.snapshot(), tick: save.tick(), shortfall: None })
            }
            (Self::Replay(reader), moment) => {
                let key;
                let target = match moment {
                    Moment::End => {
                        Target::Tick(reader.log().last_tick().ok_or(ReadError::NothingRecorded)?)
                    }
                    Moment::Tick(tick) => Target::Tick(*tick),
                    Moment::Position(position) => Target::Position(*position),
                    Moment::Event(text) => {
                        key = key_bytes(text);
                        Target::Event(&key)
                    }
                };
                let state = reader.state_at(target).map_err(|error| match error {
                    ReadError::OutOfRange { target, start, end, .. } => {
                        Cause::NoSuchTick(target.tick(), start.tick(), end.tick())
                    }
                    error => error.into(),
                })?;
                let tick =
                    if state.is_exact { state.target.tick() } else { state.stored_at.tick() };
                Ok(State {
                    snapshot: state.snapshot,
                    tick: Some(tick),
                    shortfall: (!state.is_exact).then_some((state.stored_at, state.target)),
                })
            }
        }
    }
}
