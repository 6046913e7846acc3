//! The calls that add to a log, on the game's thread.

use std::any::TypeId;

use tickback_core::backend::Backend;
use tickback_core::{Persist, Scope, Snapshot, Store, Tick, encode_value};

use super::subject::Subject;
use super::writer::{Job, Task};
use super::{RecordError, Recorder};
use crate::Position;
use crate::format::MAX_INPUT_BYTES;

impl Recorder {
    /// Adds the world's state as an outcome of `tick`, and as a checkpoint if one is due.
    ///
    /// # Errors
    /// If the tick is out of order, the capture fails, or the writer has failed or is behind.
    pub fn record_outcome<B: Backend>(
        &mut self,
        tick: Tick,
        store: &mut Store<B>,
        world: &B::World,
    ) -> Result<Position, RecordError> {
        self.outcome(tick, None, false, (store, world))
    }

    /// Like [`record_outcome`](Self::record_outcome), for a state that is already captured.
    ///
    /// # Errors
    /// Also if the snapshot is of another schema or world.
    pub fn record_outcome_from(
        &mut self,
        tick: Tick,
        snapshot: &Snapshot,
    ) -> Result<Position, RecordError> {
        self.outcome(tick, None, false, snapshot)
    }

    /// Adds an input to `tick`. Playback hands it to the game's [`Replayer`](crate::Replayer).
    ///
    /// # Errors
    /// If the tick is out of order, no state has been recorded yet, the type is not the declared
    /// one, the input is over 16 MiB, or the writer has failed or is behind.
    pub fn record_input<I: Persist>(
        &mut self,
        tick: Tick,
        input: &I,
    ) -> Result<Position, RecordError> {
        self.input(tick, None, input)
    }

    /// Says that an input-driven game has reached `tick`, and takes the hash and the checkpoint that
    /// are due. Call it at the start of every tick, before that tick's inputs.
    ///
    /// # Errors
    /// If the log has no inputs, or as for [`record_outcome`](Self::record_outcome).
    pub fn record_tick<B: Backend>(
        &mut self,
        tick: Tick,
        store: &mut Store<B>,
        world: &B::World,
    ) -> Result<Position, RecordError> {
        self.reach(tick, false, (store, world))
    }

    /// Like [`record_tick`](Self::record_tick), for a state that is already captured.
    ///
    /// # Errors
    /// Also if the snapshot is of another schema or world.
    pub fn record_tick_from(
        &mut self,
        tick: Tick,
        snapshot: &Snapshot,
    ) -> Result<Position, RecordError> {
        self.reach(tick, false, snapshot)
    }

    /// Like [`record_tick`](Self::record_tick), but takes a checkpoint whether one is due or not.
    /// It may come between a tick's entries.
    ///
    /// # Errors
    /// As for [`record_tick`](Self::record_tick).
    pub fn checkpoint<B: Backend>(
        &mut self,
        tick: Tick,
        store: &mut Store<B>,
        world: &B::World,
    ) -> Result<Position, RecordError> {
        self.reach(tick, true, (store, world))
    }

    /// Says that something other than inputs and steps has changed the world, such as a loaded save.
    /// The next [`record_tick`](Self::record_tick) then adds the state as an outcome.
    pub fn note_jump(&mut self) {
        self.has_jumped = true;
    }

    /// Gives the next entry an event key of up to 1,024 bytes, which no other entry may have.
    /// Keeping the key allocates.
    pub fn keyed<'a>(&'a mut self, key: &'a (impl AsRef<[u8]> + ?Sized)) -> Keyed<'a> {
        Keyed { recorder: self, key: key.as_ref() }
    }

    fn outcome(
        &mut self,
        tick: Tick,
        key: Option<&[u8]>,
        is_forced: bool,
        mut subject: impl Subject,
    ) -> Result<Position, RecordError> {
        self.check_subject(&subject)?;
        let position = self.next_position(tick, true)?;
        let is_checkpoint = is_forced || self.is_checkpoint_due(tick);
        self.submit(
            Task::Outcome { position, is_checkpoint },
            position,
            key,
            true,
            |job, scope| job.state.as_mut().map_or(Ok(()), |buffer| subject.capture(scope, buffer)),
        )?;
        if is_checkpoint {
            self.last_checkpoint = Some(tick);
        }
        self.has_jumped = false;
        Ok(position)
    }

    fn input<I: Persist>(
        &mut self,
        tick: Tick,
        key: Option<&[u8]>,
        input: &I,
    ) -> Result<Position, RecordError> {
        if self.options.input.is_none_or(|(declared, _)| declared != TypeId::of::<I>()) {
            return Err(RecordError::UndeclaredInput);
        }
        self.end.ok_or(RecordError::NoStartingState)?;
        let position = self.next_position(tick, true)?;
        self.submit(Task::Input(position), position, key, false, |job, _| {
            encode_value(input, &mut job.bytes)?;
            let bytes = job.bytes.len() - job.key_len.unwrap_or(0);
            RecordError::check_size("the input", bytes, MAX_INPUT_BYTES)
        })?;
        Ok(position)
    }

    fn reach(
        &mut self,
        tick: Tick,
        is_forced: bool,
        mut subject: impl Subject,
    ) -> Result<Position, RecordError> {
        self.options.input.ok_or(RecordError::UndeclaredInput)?;
        if self.has_jumped {
            return self.outcome(tick, None, is_forced, subject);
        }
        self.check_subject(&subject)?;
        let position = self.next_position(tick, false)?;
        let is_checkpoint = is_forced || self.is_checkpoint_due(tick);
        let interval = self.options.hash_interval;
        let is_hashed = interval > 0 && is_due(self.last_hash, tick, interval);
        let hash = is_hashed.then(|| subject.hash(self.options.scope.as_ref())).transpose()?;
        self.submit(Task::Reach(position, hash), position, None, is_checkpoint, |job, scope| {
            job.state.as_mut().map_or(Ok(()), |buffer| subject.capture(scope, buffer))
        })?;
        if is_checkpoint {
            self.last_checkpoint = Some(tick);
        }
        if is_hashed {
            self.last_hash = Some(tick);
        }
        Ok(position)
    }

    /// Says that the game has reached `tick`, so that playback runs the step before it.
    pub(super) fn reach_unhashed(&mut self, tick: Tick) -> Result<(), RecordError> {
        let position = self.next_position(tick, false)?;
        self.submit(Task::Reach(position, None), position, None, false, |_, _| Ok(()))
    }

    fn is_checkpoint_due(&self, tick: Tick) -> bool {
        let window = self.options.window.map_or(u64::MAX, |window| window.ticks);
        is_due(self.last_checkpoint, tick, self.options.checkpoint_interval.min(window))
            || self.queue.wants_checkpoint()
    }

    fn check_key(&mut self, key: &[u8]) -> Result<(), RecordError> {
        if self.options.window.is_some() {
            self.keys.drop_through(self.log.index().rolled_through());
            // The entry that has the key may be about to go.
            if self.keys.check_free(key).is_err() {
                self.queue.complete(Task::Publish)?;
                self.keys.drop_through(self.log.index().rolled_through());
            }
        }
        self.keys.check_free(key)
    }

    fn check_subject(&self, subject: &impl Subject) -> Result<(), RecordError> {
        let (header, (schema, world)) = (self.log.header(), subject.identity());
        let (expected, found) = (header.schema().fingerprint(), schema.fingerprint());
        if found != expected {
            return Err(RecordError::WrongSchema { expected, found });
        }
        let (expected, found) = (header.world_id(), world);
        if found == expected { Ok(()) } else { Err(RecordError::WrongWorld { expected, found }) }
    }

    fn next_position(&self, tick: Tick, is_entry: bool) -> Result<Position, RecordError> {
        match self.end.unwrap_or_default() {
            end if tick < end.tick() => Err(RecordError::OutOfOrder { tick, end }),
            end => end.then(tick, is_entry).ok_or(RecordError::TickFull(tick)),
        }
    }

    fn submit(
        &mut self,
        task: Task,
        position: Position,
        key: Option<&[u8]>,
        has_state: bool,
        fill: impl FnOnce(&mut Job, Option<&Scope>) -> Result<(), RecordError>,
    ) -> Result<(), RecordError> {
        key.map_or(Ok(()), |key| self.check_key(key))?;
        let mut job = self.queue.reserve(task, has_state, self.options.when_behind)?;
        job.key_len = key.map(<[u8]>::len);
        job.bytes.extend_from_slice(key.unwrap_or_default());
        if let Err(error) = fill(&mut job, self.options.scope.as_ref()) {
            self.queue.give_back(job);
            return Err(error);
        }
        self.queue.send(job)?;
        key.inspect(|key| self.keys.insert(key, position));
        self.end = Some(position);
        Ok(())
    }
}

fn is_due(last: Option<Tick>, tick: Tick, interval: u64) -> bool {
    last.is_none_or(|last| tick.since(last) >= interval)
}

/// A recorder whose next entry carries an event key. Each call also fails if the key is taken.
#[derive(Debug)]
#[must_use = "the key is kept only with an entry"]
pub struct Keyed<'a> {
    recorder: &'a mut Recorder,
    key: &'a [u8],
}

impl Keyed<'_> {
    /// Adds an outcome with the key.
    ///
    /// # Errors
    /// As for [`Recorder::record_outcome`].
    pub fn record_outcome<B: Backend>(
        self,
        tick: Tick,
        store: &mut Store<B>,
        world: &B::World,
    ) -> Result<Position, RecordError> {
        self.recorder.outcome(tick, Some(self.key), false, (store, world))
    }

    /// Adds a captured outcome with the key.
    ///
    /// # Errors
    /// As for [`Recorder::record_outcome_from`].
    pub fn record_outcome_from(
        self,
        tick: Tick,
        snapshot: &Snapshot,
    ) -> Result<Position, RecordError> {
        self.recorder.outcome(tick, Some(self.key), false, snapshot)
    }

    /// Adds an input with the key.
    ///
    /// # Errors
    /// As for [`Recorder::record_input`].
    pub fn record_input<I: Persist>(self, tick: Tick, input: &I) -> Result<Position, RecordError> {
        self.recorder.input(tick, Some(self.key), input)
    }
}
