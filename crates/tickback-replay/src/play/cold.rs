//! The cold-against-hot check.

use std::fmt;

use tickback_core::backend::Backend;
use tickback_core::{Diff, RestoreOptions, StateHash, Store, Tick};

use super::stage::Stage;
use crate::format::{Chunk, Kind, OF_OUTCOME, Tag};
use crate::log::Index;
use crate::{PlayError, Player, Position, ReadError, Reader, Replayer, SeekError};

/// What replaying a whole log from its start found.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ColdCheck {
    /// How many hashes and checkpoints the replay was compared with.
    pub comparisons: u64,
    /// Where it first differed from them.
    pub divergence: Option<Divergence>,
}

/// The first place where a replay from the start (cold) differs from what was recorded (hot).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Divergence {
    /// Where the first hash or checkpoint differs.
    pub position: Position,
    /// The hash of the replayed state.
    pub cold: StateHash,
    /// The recorded hash.
    pub hot: StateHash,
    /// Cold on the left and hot on the right, at the first checkpoint from there on that differs.
    /// A hash holds no state, so this is `None` if there is no such checkpoint.
    pub diff: Option<(Position, Diff)>,
}

impl Divergence {
    /// The first tick that differs.
    pub fn tick(&self) -> Tick {
        self.position.tick()
    }
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { position, cold, hot, diff } = self;
        write!(f, "diverged at {position}: the replay has hash {cold}, the recording {hot}")?;
        match diff {
            Some((position, diff)) => write!(f, "\nat {position}:\n{diff}"),
            None => Ok(()),
        }
    }
}

impl<R> Player<R> {
    /// Replays the whole log from its first state, using no later checkpoint, and compares the world
    /// with every recorded hash and checkpoint. Give it a fresh world, so that nothing unsaved helps.
    ///
    /// # Errors
    /// If the log cannot be played to its end, or holds nothing to compare with.
    pub fn check_cold<B: Backend>(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
    ) -> Result<ColdCheck, SeekError>
    where
        R: Replayer<B>,
    {
        // This is another world than the one that the player has moved so far.
        self.follow_truncation(&self.log().index());
        let position = self.position;
        let mut reader = Reader::with_types(self.log(), store.schema());
        let result = self.play(store, world, |stage, _, index, _| {
            let mut check = ColdCheck::default();
            replay(stage, &mut reader, index, &mut check)?;
            if check.comparisons == 0 { Err(PlayError::NothingToCompare) } else { Ok(check) }
        });
        (self.position, self.left_with) = (position, None);
        result
    }
}

fn replay<B: Backend, R: Replayer<B>>(
    stage: &mut Stage<'_, B, R>,
    reader: &mut Reader,
    index: &Index,
    check: &mut ColdCheck,
) -> Result<(), PlayError> {
    let (start, end) = index.start().zip(index.end()).ok_or(ReadError::NothingRecorded)?;
    index.span(start, end)?;
    let (mut has_started, mut stored_at) = (false, start);
    for chunk in index.in_order() {
        if chunk.head.kind == Kind::Checkpoint {
            if has_started {
                stage.check_way(stored_at, chunk.head.to)?;
                compare_checkpoint(stage, reader, index, chunk, check)?;
            } else {
                let first = reader.checkpoint(index, chunk)?;
                stage.restore(first, chunk.head.to, RestoreOptions::default())?;
                if chunk.head.has(OF_OUTCOME) {
                    reader.start_chain_at(index, chunk)?;
                }
            }
            (has_started, stored_at) = (true, chunk.head.to);
            if check.divergence.as_ref().is_some_and(|divergence| divergence.diff.is_some()) {
                break;
            }
            continue;
        }
        let batch = reader.batch(index, chunk)?;
        for item in &batch.items {
            if has_started {
                stage.check_way(stored_at, item.position)?;
                stage.step_to(item.position.tick())?;
            }
            match item.tag {
                Tag::Whole | Tag::Delta => {
                    let outcome = reader.next_outcome(index, chunk, &batch, item)?;
                    stage.restore(outcome, item.position, RestoreOptions::default())?;
                    (has_started, stored_at) = (true, item.position);
                }
                _ if !has_started => return Err(index.gap(None).into()),
                Tag::Input => stage.apply(item.position, batch.body(item))?,
                Tag::Hash => {}
            }
            if item.tag != Tag::Input && item.position > start && stage.has_recorded_schema() {
                check.note(item.position, stage.hash()?, item.hash);
            }
        }
    }
    Ok(())
}

fn compare_checkpoint<B: Backend, R: Replayer<B>>(
    stage: &mut Stage<'_, B, R>,
    reader: &mut Reader,
    index: &Index,
    chunk: &Chunk,
    check: &mut ColdCheck,
) -> Result<(), PlayError> {
    let position = chunk.head.to;
    if Some(position) == index.start() {
        return Ok(());
    }
    stage.step_to(position.tick())?;
    let hot = reader.checkpoint(index, chunk)?;
    let hot = stage.options.load(hot, stage.store.schema(), stage.store.world_id())?;
    let cold = stage.capture()?;
    if let Some(divergence) = check.note(position, cold.state_hash(), hot.state_hash()) {
        divergence.diff = Some((position, stage.store.diff(&cold, &hot)));
    }
    Ok(())
}

impl ColdCheck {
    /// Returns the first divergence if these hashes differ.
    fn note(
        &mut self,
        position: Position,
        cold: StateHash,
        hot: StateHash,
    ) -> Option<&mut Divergence> {
        self.comparisons += 1;
        (cold != hot)
            .then(|| self.divergence.get_or_insert(Divergence { position, cold, hot, diff: None }))
    }
}
