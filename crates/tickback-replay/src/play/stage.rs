//! Applying records to a world, and knowing where that leaves it.

use tickback_core::backend::Backend;
use tickback_core::{RestoreOptions, Snapshot, SnapshotBuffer, StateHash, Store, Tick};

use super::inputs::InputDecoder;
use crate::{Checkpoints, Header, PlayError, PlayOptions, Position, Replayer, SeekError, Standing};

/// A world for the length of one call.
pub(super) struct Stage<'a, B: Backend, R> {
    pub store: &'a mut Store<B>,
    pub world: &'a mut B::World,
    pub replayer: &'a mut R,
    pub inputs: &'a InputDecoder,
    pub header: &'a Header,
    pub options: &'a PlayOptions,
    pub checkpoints: Option<&'a mut Checkpoints>,
    /// Memory in which checkpoints are captured.
    pub buffer: &'a mut SnapshotBuffer,
    /// Whether the world is known to hold nothing but what the log gives.
    pub is_faithful: bool,
    pub position: Position,
    pub standing: Standing,
}

impl<B: Backend, R: Replayer<B>> Stage<'_, B, R> {
    pub fn failure(&self, cause: PlayError) -> SeekError {
        SeekError { cause, standing: self.standing }
    }

    pub fn arrive(&mut self, position: Position) {
        (self.position, self.standing) = (position, Standing::At(position));
    }

    pub fn has_inputs(&self) -> bool {
        self.header.input_fingerprint().is_some()
    }

    pub fn restore(
        &mut self,
        snapshot: &Snapshot,
        position: Position,
        options: RestoreOptions,
    ) -> Result<(), PlayError> {
        let snapshot = self.options.load(snapshot, self.store.schema(), self.store.world_id())?;
        match &self.options.scope {
            Some(scope) => self.store.restore_scoped(self.world, &snapshot, scope)?,
            None => self.store.restore(self.world, &snapshot, options)?,
        };
        self.arrive(position);
        self.replayer.restored(self.store, self.world);
        Ok(())
    }

    pub fn apply(&mut self, position: Position, input: &[u8]) -> Result<(), PlayError> {
        let input =
            self.inputs.decode(input).map_err(|source| PlayError::Input { position, source })?;
        self.standing = Standing::Interrupted(self.position);
        self.replayer
            .apply(self.store, self.world, position, input)
            .map_err(PlayError::Replayer)?;
        self.arrive(position);
        Ok(())
    }

    /// Refuses to simulate from `from` to `target` if that cannot be done, or takes too long.
    pub fn check_way(&self, from: Position, target: Position) -> Result<(), PlayError> {
        let (steps, limit) = (target.tick().since(from.tick()), self.options.max_steps);
        if !self.has_inputs() || from == target {
            Ok(())
        } else if !R::SIMULATES {
            Err(PlayError::NeedsReplayer { target, stored_at: from })
        } else if steps > limit {
            Err(PlayError::TooFar { steps, limit })
        } else {
            Ok(())
        }
    }

    /// Runs the steps up to the start of `tick`.
    pub fn step_to(&mut self, tick: Tick) -> Result<(), PlayError> {
        while self.has_inputs() && self.position.tick() < tick {
            let from = self.position.tick();
            self.standing = Standing::Interrupted(self.position);
            self.replayer.step(self.store, self.world, from).map_err(PlayError::Replayer)?;
            self.arrive(Position::start_of(from.next()));
            if self.is_faithful
                && self.checkpoints.as_ref().is_some_and(|kept| kept.is_due(from.next()))
            {
                let snapshot = self.capture_shared()?;
                if let Some(kept) = &mut self.checkpoints {
                    kept.insert(self.position, snapshot);
                }
            }
        }
        Ok(())
    }

    /// A snapshot that shares with the other checkpoints what has not changed.
    fn capture_shared(&mut self) -> Result<Snapshot, PlayError> {
        if self.options.scope.is_some() {
            return self.capture();
        }
        let snapshot = self.store.capture_into(self.world, self.buffer)?.clone();
        // It must not hold on to pieces once the checkpoint is dropped.
        self.buffer.clear();
        Ok(snapshot)
    }

    /// It reads the whole world, and trusts no note.
    pub fn capture(&mut self) -> Result<Snapshot, PlayError> {
        Ok(match &self.options.scope {
            Some(scope) => {
                self.store.capture_scoped(self.world, scope, &mut Default::default())?.clone()
            }
            None => self.store.capture(self.world)?,
        })
    }

    pub fn hash(&mut self) -> Result<StateHash, PlayError> {
        Ok(match &self.options.scope {
            Some(scope) => self.store.scoped_hash(self.world, scope)?,
            None => self.store.state_hash(self.world)?,
        })
    }

    /// Whether the world's hash means the same as a recorded one.
    pub fn has_recorded_schema(&self) -> bool {
        self.header.schema().fingerprint() == self.store.schema().fingerprint()
    }

    pub fn check_hash(&mut self, recorded: StateHash) -> Result<(), PlayError> {
        if !(self.options.checks_hashes && self.has_recorded_schema()) {
            return Ok(());
        }
        match self.hash()? {
            found if found == recorded => Ok(()),
            found => Err(PlayError::Diverged { position: self.position, recorded, found }),
        }
    }
}
