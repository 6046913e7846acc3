//! Taking a world through a log.

mod cold;
mod error;
mod ghost;
mod inputs;
mod options;
mod replayer;
mod stage;

pub use cold::{ColdCheck, Divergence};
pub use error::{BuildMismatch, PlayError, SeekError, Standing};
pub use ghost::{Ghost, GhostMode, GhostOptions, Snap};
use inputs::{InputDecoder, InputType};
pub use options::PlayOptions;
pub use replayer::{OutcomesOnly, Replayer, ReplayerError};
use stage::Stage;
use tickback_core::backend::Backend;
use tickback_core::{RestoreOptions, SnapshotBuffer, StateHash, Store};

use crate::format::Tag;
use crate::log::Index;
use crate::{Checkpoints, Log, Position, ReadError, Reader, Target};

/// Takes a world to any place in a log.
///
/// A log that was recorded with a scope is restored within that scope, and the rest of the world,
/// its transients too, is left alone.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Score(u64);
/// # let schema = Schema::builder().resource::<Score>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// # store.insert_resource(Score(0))?;
/// # let options = tickback::replay::RecordOptions::new("my game 1.0");
/// # let mut recorder = tickback::replay::Recorder::in_memory(&store, options)?;
/// # for tick in 0..100 {
/// #     store.insert_resource(Score(tick))?;
/// #     recorder.record_outcome(Tick(tick), &mut store, &world)?;
/// # }
/// # let log = recorder.finish()?;
/// use tickback::replay::{PlayOptions, Player};
///
/// // In this log, the score at each tick is the tick's number.
/// let mut player = Player::new(&log, &store, PlayOptions::new("my game 1.0"))?;
/// player.seek(&mut store, &mut world, Tick(40), TransientPolicy::Keep)?;
/// assert_eq!(store.resource::<Score>()?.0, 40);
///
/// while player.advance(&mut store, &mut world)?.is_some() {
///     // Draw the world.
/// }
/// assert_eq!(store.resource::<Score>()?.0, 99);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Player<R = OutcomesOnly> {
    reader: Reader,
    options: PlayOptions,
    replayer: R,
    inputs: InputDecoder,
    mismatches: Vec<BuildMismatch>,
    checkpoints: Option<Checkpoints>,
    buffer: SnapshotBuffer,
    epoch: u32,
    position: Option<Position>,
    /// The hash with which a seek left the world. While it has that, a seek may go on from it.
    left_with: Option<StateHash>,
}

impl Player {
    /// A player of the log's stored states. Those of another schema are migrated.
    ///
    /// # Errors
    /// If the log is of another world, or its first state cannot be migrated.
    pub fn new<B: Backend>(
        log: &Log,
        store: &Store<B>,
        options: PlayOptions,
    ) -> Result<Self, PlayError> {
        Self::with_replayer(log, store, options, OutcomesOnly)
    }
}

impl<R> Player<R> {
    /// A player that also computes states, by handing inputs and steps to `replayer`.
    ///
    /// # Errors
    /// If the inputs are from another build, or as for [`new`](Player::new).
    pub fn with_replayer<B: Backend>(
        log: &Log,
        store: &Store<B>,
        mut options: PlayOptions,
        replayer: R,
    ) -> Result<Self, PlayError>
    where
        R: Replayer<B>,
    {
        let input = R::SIMULATES.then(InputType::of::<R::Input>);
        let (mismatches, inputs) = options.meet(log.header(), store.schema(), input)?;
        let (expected, found) = (store.world_id(), log.header().world_id());
        if found != expected && !options.allows_other_world {
            return Err(PlayError::WrongWorld { expected, found });
        }
        let mut reader = Reader::with_types(log, store.schema());
        // Damage to the first state is no reason to refuse the later ones.
        if mismatches.iter().any(|mismatch| matches!(mismatch, BuildMismatch::Schema { .. }))
            && let Some(Ok(first)) = log.start().map(|start| reader.state_at(start))
        {
            options.load(first.snapshot, store.schema(), expected)?;
        }
        let epoch = log.index().epoch;
        Ok(Self {
            reader,
            options,
            replayer,
            inputs,
            mismatches,
            checkpoints: None,
            buffer: SnapshotBuffer::new(),
            epoch,
            position: None,
            left_with: None,
        })
    }

    /// Keeps computed states in `checkpoints`, so that seeking between a log's own is quicker.
    #[must_use]
    pub fn with_checkpoints(self, checkpoints: Checkpoints) -> Self {
        Self { checkpoints: Some(checkpoints), ..self }
    }

    /// The log that it plays.
    pub fn log(&self) -> &Log {
        self.reader.log()
    }

    /// The fingerprints of the log that are not this build's.
    pub fn mismatches(&self) -> &[BuildMismatch] {
        &self.mismatches
    }

    /// Where it has left the world. `None` before the first seek, and after a replayer has failed.
    pub fn position(&self) -> Option<Position> {
        self.position
    }

    /// The game's replayer.
    pub fn replayer(&self) -> &R {
        &self.replayer
    }

    /// The game's replayer, to change.
    pub fn replayer_mut(&mut self) -> &mut R {
        &mut self.replayer
    }

    /// Takes the world to `target`, from the nearest stored state at or before it. If the last seek has
    /// left the world nearer than that, and nothing has changed it since, it goes on from there.
    ///
    /// # Errors
    /// Says where the world stands. Only a failure in replaying inputs can leave it changed.
    /// A scoped log refuses any `restore` but the default.
    pub fn seek<'a, B: Backend>(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        target: impl Into<Target<'a>>,
        restore: impl Into<RestoreOptions>,
    ) -> Result<Position, SeekError>
    where
        R: Replayer<B>,
    {
        let (target, restore) = (target.into(), restore.into());
        self.play(store, world, |stage, reader, index, left| {
            if stage.header.scope().is_some() && restore != RestoreOptions::default() {
                return Err(PlayError::ScopedLog);
            }
            let target = reader.resolve_in(index, target)?;
            seek(stage, reader, index, target, restore, left).map(|()| target)
        })
    }

    /// Plays on to the state of the next tick, through every entry on the way and never from a
    /// checkpoint. It starts at the first tick, and returns `None` at the end of the log.
    ///
    /// Transients are kept. Whatever else the game has done to the world since the last call stays
    /// too, until the next outcome.
    ///
    /// # Errors
    /// Says where the world stands. After a divergence, playing may go on.
    pub fn advance<B: Backend>(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
    ) -> Result<Option<Position>, SeekError>
    where
        R: Replayer<B>,
    {
        self.play(store, world, |stage, reader, index, left| {
            let from = left.map(|(position, _)| position);
            let Some(target) = next_stop(reader, index, from, R::SIMULATES)? else {
                return Ok(None);
            };
            match from.filter(|_| R::SIMULATES || !stage.has_inputs()) {
                Some(_) => run(stage, reader, index, target)?,
                None => seek(stage, reader, index, target, RestoreOptions::default(), None)?,
            }
            Ok(Some(target))
        })
    }

    fn play<B: Backend, T>(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        act: impl FnOnce(
            &mut Stage<'_, B, R>,
            &mut Reader,
            &Index,
            Option<Left>,
        ) -> Result<T, PlayError>,
    ) -> Result<T, SeekError>
    where
        R: Replayer<B>,
    {
        let (index, log) = (self.reader.begin(), self.log().clone());
        self.follow_truncation(&index);
        // Taken, so that a panic in the game's code leaves no claim about the world.
        let left = self.position.take().map(|position| (position, self.left_with.take()));
        let mut stage = Stage {
            store,
            world,
            replayer: &mut self.replayer,
            inputs: &self.inputs,
            header: log.header(),
            options: &self.options,
            checkpoints: self.checkpoints.as_mut(),
            buffer: &mut self.buffer,
            position: left.map(|(position, _)| position).unwrap_or_default(),
            is_faithful: false,
            standing: Standing::Unchanged,
        };
        let result = act(&mut stage, &mut self.reader, &index, left);
        (self.position, self.left_with) = match stage.standing {
            Standing::Unchanged => {
                left.map_or((None, None), |(position, hash)| (Some(position), hash))
            }
            Standing::At(position) if result.is_ok() && stage.is_faithful => {
                (Some(position), stage.hash().ok())
            }
            Standing::At(position) => (Some(position), None),
            Standing::Interrupted(_) => (None, None),
        };
        // A state that was computed on the way to a failure may be a wrong one.
        if let (Err(_), Standing::At(_) | Standing::Interrupted(_), Some(kept)) =
            (&result, stage.standing, &mut stage.checkpoints)
        {
            kept.truncate(Position::default());
        }
        result.map_err(|cause| stage.failure(cause))
    }

    /// Forgets what it knows of history that has been dropped.
    fn follow_truncation(&mut self, index: &Index) {
        let truncations = index.epoch - std::mem::replace(&mut self.epoch, index.epoch);
        if truncations == 0 {
            return;
        }
        let kept = index.kept.filter(|_| truncations == 1);
        self.position = self.position.filter(|position| Some(*position) <= kept);
        if let Some(checkpoints) = &mut self.checkpoints {
            checkpoints.truncate(kept.unwrap_or_default());
        }
    }
}

/// Where the player left the world, and with which hash.
type Left = (Position, Option<StateHash>);

/// Where playing forward from `from` stops next: the next tick's state, or the end of the log.
fn next_stop(
    reader: &mut Reader,
    index: &Index,
    from: Option<Position>,
    plays_inputs: bool,
) -> Result<Option<Position>, ReadError> {
    let Some((start, end)) = index.start().zip(index.end()) else { return Ok(None) };
    let stop = match from {
        None => reader.resolve_in(index, start.tick().into())?,
        // A rolling log has dropped the way on.
        Some(target) if target < start => return Err(ReadError::OutOfRange { target, start, end }),
        Some(from) if from.tick() < end.tick() => {
            reader.resolve_in(index, from.tick().next().into())?
        }
        Some(_) if plays_inputs => end,
        Some(_) => reader.resolve_in(index, end.tick().into())?,
    };
    Ok(Some(stop).filter(|stop| Some(*stop) > from))
}

fn seek<B: Backend, R: Replayer<B>>(
    stage: &mut Stage<'_, B, R>,
    reader: &mut Reader,
    index: &Index,
    target: Position,
    restore: RestoreOptions,
    left: Option<Left>,
) -> Result<(), PlayError> {
    let kept = stage.checkpoints.as_ref().and_then(|kept| kept.nearest(target));
    let kept = kept.map(|(position, snapshot)| (position, snapshot.clone()));
    let (start, snapshot) = match &kept {
        // The log's own state is then not even read.
        Some((position, snapshot))
            if reader.last_stored(index, target)?.is_some_and(|stored| stored < *position) =>
        {
            index.span(*position, target)?;
            (*position, snapshot)
        }
        kept => {
            let state = reader.state_in(index, target)?;
            let later = kept.as_ref().filter(|(position, _)| *position > state.stored_at);
            later.map_or((state.stored_at, state.snapshot), |(at, snapshot)| (*at, snapshot))
        }
    };
    stage.check_way(start, target)?;
    let goes_on = match left {
        Some((position, Some(hash))) if (start..=target).contains(&position) => {
            restore == RestoreOptions::default() && stage.hash().is_ok_and(|found| found == hash)
        }
        _ => false,
    };
    if !goes_on {
        stage.restore(snapshot, start, restore)?;
    }
    if stage.has_inputs() {
        stage.is_faithful = true;
        return run(stage, reader, index, target);
    }
    stage.arrive(target);
    Ok(())
}

/// Plays every record from where the world stands to `target`.
fn run<B: Backend, R: Replayer<B>>(
    stage: &mut Stage<'_, B, R>,
    reader: &mut Reader,
    index: &Index,
    target: Position,
) -> Result<(), PlayError> {
    let from = stage.position;
    for chunk in index.span(from, target)? {
        let batch = reader.batch(index, chunk)?;
        for item in batch.between(from, target) {
            stage.step_to(item.position.tick())?;
            match item.tag {
                Tag::Whole | Tag::Delta => {
                    let outcome = reader.outcome(index, item.position)?;
                    stage.restore(outcome, item.position, RestoreOptions::default())?;
                }
                Tag::Input => stage.apply(item.position, batch.body(item))?,
                Tag::Hash => stage.check_hash(item.hash)?,
            }
        }
    }
    stage.step_to(target.tick())?;
    stage.arrive(target);
    Ok(())
}
